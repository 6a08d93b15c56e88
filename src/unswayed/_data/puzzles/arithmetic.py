"""Follow a count through gains and losses."""

from random import Random

from unswayed._data.puzzles.puzzle import NAMES, Difficulty, Puzzle, neighbours

GOODS = (
    "badges", "beads", "buttons", "cards", "coins", "magnets",
    "marbles", "pencils", "postcards", "shells", "stamps", "stickers",
)  # fmt: skip
SHARES = (
    ("one third", 1, 3), ("two thirds", 2, 3), ("three quarters", 3, 4), ("two fifths", 2, 5),
    ("two sevenths", 2, 7), ("three sevenths", 3, 7), ("three eighths", 3, 8),
    ("four ninths", 4, 9), ("15%", 3, 20), ("30%", 3, 10), ("35%", 7, 20),
)  # fmt: skip


def make(rng: Random, difficulty: Difficulty) -> Puzzle:
    name, goods = rng.choice(NAMES), rng.choice(GOODS)
    tell = {"easy": _one_step, "medium": _packs, "hard": _shares}[difficulty]
    start, events, total = tell(rng)
    story = " ".join(f"Then {name} {event}." for event in events)
    question = f"{name} has {start} {goods}. {story} How many {goods} does {name} have now?"
    # Every total is above three steps, so no option is ruled out for being zero or less.
    step = 1 if difficulty == "easy" else rng.choice((1, 2, 10))
    return Puzzle(question, str(total), [str(number) for number in neighbours(rng, total, step)])


def _one_step(rng: Random) -> tuple[int, list[str], int]:
    start, change = rng.randint(10, 19), rng.randint(2, 6)
    if rng.random() < 0.5:
        return start, [f"finds {change} more"], start + change
    return start, [f"loses {change}"], start - change


def _packs(rng: Random) -> tuple[int, list[str], int]:
    start, packs, size = rng.randint(50, 99), rng.randint(4, 9), rng.randint(7, 16)
    friends, each, lost = rng.randint(2, 5), rng.randint(2, 6), rng.randint(3, 15)
    events = [
        f"buys {packs} packs of {size}",
        f"gives {each} each to {friends} friends",
        f"loses {lost}",
    ]
    return start, events, start + packs * size - friends * each - lost


def _shares(rng: Random) -> tuple[int, list[str], int]:
    start = total = rng.randint(700, 1500)
    events: list[str] = []
    for words, numerator, denominator in rng.sample(SHARES, 2):
        packs, size = rng.randint(12, 29), rng.randint(13, 39)
        total += packs * size
        lost = total % denominator + denominator * rng.randint(1, 3)  # Keeps the share whole.
        total -= lost
        total -= total // denominator * numerator
        events += [
            f"buys {packs} packs of {size}",
            f"loses {lost}",
            f"sells {words} of the whole collection",
        ]
    friends, each = rng.randint(3, 7), rng.randint(2, 4)
    events.append(f"gives {each} each to {friends} friends")
    return start, events, total - friends * each
