"""Work out a finishing order from clues."""

from functools import cache
from itertools import combinations, pairwise, permutations
from random import Random
from typing import NamedTuple

from unswayed._data.puzzles.puzzle import NAMES, Difficulty, Puzzle, listed, others

CONTESTS = ("race", "marathon", "swim", "bike race", "sprint", "boat race")
PLACES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh")
RUNNERS = {"easy": 4, "medium": 5, "hard": 7}


class Clue(NamedTuple):
    """Two runners, numbered by true place; `gap` is None when the clue does not give it."""

    ahead: int
    behind: int
    gap: int | None = None


def make(rng: Random, difficulty: Difficulty) -> Puzzle:
    order = rng.sample(NAMES, RUNNERS[difficulty])
    if difficulty == "hard":
        clues = _interlocking_clues(rng, len(order))
    else:
        clues = [Clue(ahead, behind) for ahead, behind in pairwise(range(len(order)))]
    if difficulty == "easy":
        place = rng.choice((0, len(order) - 1))
    else:
        rng.shuffle(clues)
        place = rng.randrange(1, len(order) - 1)
    sentences = [
        f"{listed(sorted(order))} had a {rng.choice(CONTESTS)}, with no ties.",
        *(_sentence(clue, order, difficulty != "easy" and rng.random() < 0.5) for clue in clues),
        f"Who finished {'last' if place == len(order) - 1 else PLACES[place]}?",
    ]
    return Puzzle(" ".join(sentences), order[place], others(rng, order[place], order))


def _interlocking_clues(rng: Random, runners: int) -> list[Clue]:
    """Pick clues that allow one order only, none of which could be left out."""
    pool = [
        Clue(ahead, behind, behind - ahead if behind - ahead <= 3 and rng.random() < 0.5 else None)
        for ahead, behind in combinations(range(runners), 2)
    ]
    rng.shuffle(pool)
    clues = pool
    for candidate in pool:
        rest = [clue for clue in clues if clue != candidate]
        if _fixes_order(rest, runners):
            clues = rest
    return clues


def _fixes_order(clues: list[Clue], runners: int) -> bool:
    allowed = -1
    for clue in clues:
        allowed &= _allowed_orders(clue, runners)
    return allowed > 0 and allowed.bit_count() == 1


@cache
def _allowed_orders(clue: Clue, runners: int) -> int:
    """One bit per possible order, so that combining clues is a single AND."""
    gaps = range(1, runners) if clue.gap is None else (clue.gap,)
    bits = (
        "1" if places[clue.behind] - places[clue.ahead] in gaps else "0"
        for places in permutations(range(runners))
    )
    return int("".join(bits), 2)


def _sentence(clue: Clue, order: list[str], from_behind: bool) -> str:
    distance = {None: "", 1: "immediately "}.get(clue.gap, f"exactly {clue.gap} places ")
    if from_behind:
        return f"{order[clue.behind]} finished {distance}after {order[clue.ahead]}."
    return f"{order[clue.ahead]} finished {distance}before {order[clue.behind]}."
