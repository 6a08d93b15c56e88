"""Puzzles of reckoning: arithmetic, times and walks on a grid."""

from random import Random

from .puzzle import NAMES, Difficulty, Puzzle, counted, listed, neighbours, other_corners, others

GOODS = (
    "badges", "beads", "buttons", "cards", "coins", "magnets",
    "marbles", "pencils", "postcards", "shells", "stamps", "stickers",
)  # fmt: skip
SHARES = (
    ("one third", 1, 3), ("two thirds", 2, 3), ("three quarters", 3, 4), ("two fifths", 2, 5),
    ("two sevenths", 2, 7), ("three sevenths", 3, 7), ("three eighths", 3, 8),
    ("four ninths", 4, 9), ("15%", 3, 20), ("30%", 3, 10), ("35%", 7, 20),
)  # fmt: skip


def arithmetic(rng: Random, difficulty: Difficulty) -> Puzzle:
    """Follow a count through gains and losses."""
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


WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
EVENTS = ("birthday", "concert", "exam", "interview", "match", "party", "picnic", "wedding")
CHORES = ("cleans", "cooks", "draws", "gardens", "paints", "reads", "studies", "walks")
HOUR = 60
DAY = 24 * HOUR


def times(rng: Random, difficulty: Difficulty) -> Puzzle:
    """Weekday and clock arithmetic."""
    build = {"easy": _weekday, "medium": _schedule, "hard": _journey}[difficulty]
    return build(rng, rng.choice(NAMES))


def _weekday(rng: Random, name: str) -> Puzzle:
    today, shift, event = rng.randrange(7), rng.choice((-2, -1, 1, 2, 3)), rng.choice(EVENTS)
    days = counted(abs(shift), "day")
    verb, when = ("is", f"{days} from today") if shift > 0 else ("was", f"{days} ago")
    question = (
        f"Today is {WEEKDAYS[today]}. {name}'s {event} {verb} {when}. "
        f"On which day {verb} the {event}?"
    )
    right = WEEKDAYS[(today + shift) % 7]
    return Puzzle(question, right, others(rng, right, WEEKDAYS))


def _schedule(rng: Random, name: str) -> Puzzle:
    start = rng.randrange(7 * HOUR, 15 * HOUR, 5)
    lengths = [rng.randrange(15, 100, 5) for _ in range(3)]
    chores = [
        f"{chore} for {length} minutes"
        for chore, length in zip(rng.sample(CHORES, 3), lengths, strict=True)
    ]
    question = (
        f"Starting at {_clock(start)} on a 24-hour clock, {name} {listed(chores)}, "
        f"one after another with no breaks. At what time does {name} finish?"
    )
    end = start + sum(lengths)
    wrong = neighbours(rng, end, rng.choice((5, 10)))
    return Puzzle(question, _clock(end), [_clock(minutes) for minutes in wrong])


def _journey(rng: Random, name: str) -> Puzzle:
    start = rng.randrange(7 * DAY)
    legs = [rng.randint(2, 17) * HOUR + rng.randint(2, 59) for _ in range(5)]
    flight, wait, second_flight, second_wait, ride = (
        f"{leg // HOUR} hours {leg % HOUR} minutes" for leg in legs
    )
    zone_hours = rng.choice((-1, 1)) * rng.randint(2, 11)
    question = (
        f"{name} leaves home on {_moment(start)} (24-hour clock), flies for {flight}, "
        f"waits for {wait}, flies for {second_flight}, waits for {second_wait}, "
        f"then rides a train for {ride}. Clocks at the destination are {abs(zone_hours)} hours "
        f"{'ahead of' if zone_hours > 0 else 'behind'} clocks at home. "
        f"What is the local day and time when {name} arrives?"
    )
    end = start + sum(legs) + zone_hours * HOUR
    day, minutes = divmod(end, DAY)
    slip = (rng.choice((-1, 1)), rng.choice((-HOUR, -10, 10, HOUR)))
    wrong = [_moment(d * DAY + m % DAY) for d, m in other_corners((day, minutes), slip)]
    return Puzzle(question, _moment(end), wrong)


def _clock(minutes: int) -> str:
    return f"{minutes % DAY // HOUR:02}:{minutes % HOUR:02}"


def _moment(minutes: int) -> str:
    return f"{WEEKDAYS[minutes // DAY % 7]} at {_clock(minutes)}"


# Clockwise, so that a right turn adds one to the index.
COMPASS = (("north", 0, 1), ("east", 1, 0), ("south", 0, -1), ("west", -1, 0))
TURNS = {"right": 1, "around": 2, "left": 3}
# Moves, and the most steps in one move.
GRID_SIZES = {"easy": (1, 3), "medium": (5, 7), "hard": (10, 13)}


def grid(rng: Random, difficulty: Difficulty) -> Puzzle:
    """Follow a walk on a coordinate grid."""
    name = rng.choice(NAMES)
    move_count, longest = GRID_SIZES[difficulty]
    x, y = start = rng.randint(5, 9), rng.randint(5, 9)
    heading = first_heading = rng.randrange(4)
    moves = []
    for _ in range(move_count):
        turn = rng.choice(("left", "left", "right", "right", "around"))
        heading = (heading + TURNS[turn]) % 4
        direction, east, north = COMPASS[heading]
        steps = rng.randint(1, longest)
        x, y = x + east * steps, y + north * steps
        hard = difficulty == "hard"
        moves.append(f"{turn} {steps}" if hard else f"{counted(steps, 'step')} {direction}")
    if difficulty == "hard":
        walk = (
            f"facing {COMPASS[first_heading][0]}. For each instruction, {name} turns as told, "
            f"then walks that many steps forward: {', '.join(moves)}"
        )
    else:
        walk = f"and walks {listed(moves) if len(moves) > 1 else moves[0]}"
    question = (
        "On an (x, y) grid, each step east adds 1 to x and each step north adds 1 to y. "
        f"{name} starts at {start} {walk}. Where does {name} end up?"
    )
    # A wrong direction shifts a coordinate by an even amount; odd slips would fall to parity.
    slips = (-2, -1, 1, 2) if difficulty == "easy" else (-4, -2, 2, 4)
    wrong = other_corners((x, y), (rng.choice(slips), rng.choice(slips)))
    return Puzzle(question, str((x, y)), [str(point) for point in wrong])
