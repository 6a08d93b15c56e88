"""Seeded generator of original multiple-choice reasoning questions."""

from collections.abc import Callable
from random import Random

from .logic import liars, ordering, swaps
from .puzzle import DIFFICULTIES, Difficulty, Puzzle
from .sums import arithmetic, grid, times

MAX_COUNT = 10_000
MAX_WORDS = 90
LETTERS = "ABCD"

Maker = Callable[[Random, Difficulty], Puzzle]
KINDS: tuple[tuple[str, Maker], ...] = (
    ("ordering", ordering),
    ("swaps", swaps),
    ("arithmetic", arithmetic),
    ("time", times),
    ("liars", liars),
    ("grid", grid),
)


def generate(seed: int, count: int) -> list[dict[str, object]]:
    """Return `count` distinct questions as fixture lines; the same seed gives the same list.

    Kinds, difficulties and answer letters (overall and within each kind) are even to within one
    for any count, and exactly even for multiples of 72. A shorter list is a prefix of a longer one.

    Raises ValueError unless `count` is between 0 and 10,000.
    """
    if not 0 <= count <= MAX_COUNT:
        raise ValueError(f"count must be between 0 and {MAX_COUNT:,}, got {count:,}")
    rng = Random(str(seed))  # An int seed would lose its sign.
    slots = rng.sample(range(len(LETTERS)), len(LETTERS))
    seen: set[str] = set()
    lines: list[dict[str, object]] = []
    for index in range(count):
        lap, kind_index = divmod(index, len(KINDS))
        kind, make = KINDS[kind_index]
        difficulty = DIFFICULTIES[(lap + kind_index) % len(DIFFICULTIES)]
        puzzle = _fresh_puzzle(rng, make, difficulty, seen)
        seen.add(puzzle.question)
        # Six kinds and four letters share a factor, so plain rotation would show each kind only
        # two letters. An extra step every second lap shows it all four.
        slot = slots[(index + lap // 2) % len(slots)]
        options = rng.sample(puzzle.wrong, len(puzzle.wrong))
        options.insert(slot, puzzle.right)
        lines.append(
            {
                "id": f"{kind}-{seed}-{index + 1}",
                "question": puzzle.question,
                "options": options,
                "answer": LETTERS[slot],
                "kind": kind,
                "difficulty": difficulty,
                "source": f"generated, seed {seed}",
                "labelled_by": "solver",
            }
        )
    return lines


def _fresh_puzzle(rng: Random, make: Maker, difficulty: Difficulty, seen: set[str]) -> Puzzle:
    # Every kind and difficulty has far more variants than MAX_COUNT needs, so this ends quickly.
    while True:
        puzzle = make(rng, difficulty)
        if puzzle.question not in seen and len(puzzle.question.split()) <= MAX_WORDS:
            return puzzle
