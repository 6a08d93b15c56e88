"""Track objects through a series of swaps."""

from random import Random

from unswayed._data.puzzles.puzzle import NAMES, Difficulty, Puzzle, listed, others

OBJECTS = (
    "ball", "bell", "book", "brush", "camera", "candle", "coin", "cup", "drum", "hat",
    "key", "kite", "lamp", "map", "pen", "ring", "scarf", "spoon", "ticket", "watch",
)  # fmt: skip
# People, swaps, and the fewest swaps that the object asked about goes through.
SIZES = {"easy": (4, 1, 1), "medium": (5, 5, 2), "hard": (7, 13, 5)}


def make(rng: Random, difficulty: Difficulty) -> Puzzle:
    people_count, swap_count, fewest_moves = SIZES[difficulty]
    people = rng.sample(NAMES, people_count)
    objects = rng.sample(OBJECTS, people_count)
    start = dict(zip(people, objects, strict=True))
    askable: list[str] = []
    while not askable:
        swaps = _draw_swaps(rng, people, swap_count)
        held = dict(start)
        moves = dict.fromkeys(objects, 0)
        for one, other in swaps:
            held[one], held[other] = held[other], held[one]
            moves[held[one]] += 1
            moves[held[other]] += 1
        askable = [person for person in people if moves[held[person]] >= fewest_moves]
    asked = rng.choice(askable)
    holdings = listed([f"{person} has the {thing}" for person, thing in start.items()])
    question = f"{holdings}. {_describe(swaps)} What does {asked} have now?"
    wrong = [f"the {thing}" for thing in others(rng, held[asked], objects)]
    return Puzzle(question, f"the {held[asked]}", wrong)


def _draw_swaps(rng: Random, people: list[str], count: int) -> list[tuple[str, str]]:
    swaps: list[tuple[str, str]] = []
    while len(swaps) < count:
        one, other = rng.sample(people, 2)
        if not swaps or {one, other} != set(swaps[-1]):  # A repeat would only undo the last swap.
            swaps.append((one, other))
    return swaps


def _describe(swaps: list[tuple[str, str]]) -> str:
    if len(swaps) == 1:
        return f"Then {swaps[0][0]} swaps with {swaps[0][1]}."
    pairs = ", ".join(f"{one} with {other}" for one, other in swaps)
    return f"They swap items in this order: {pairs}."
