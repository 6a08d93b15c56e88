"""Puzzles of deduction: orderings, liars and swaps."""

from collections.abc import Callable
from functools import cache
from itertools import combinations, pairwise, permutations, product
from random import Random
from typing import NamedTuple

from .puzzle import NAMES, Difficulty, Puzzle, listed, others

CONTESTS = ("race", "marathon", "swim", "bike race", "sprint", "boat race")
PLACES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh")
RUNNERS = {"easy": 4, "medium": 5, "hard": 7}


class Clue(NamedTuple):
    """Two runners, numbered by true place; `gap` is None when the clue does not give it."""

    ahead: int
    behind: int
    gap: int | None = None


def ordering(rng: Random, difficulty: Difficulty) -> Puzzle:
    """Work out a finishing order from clues."""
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


RULE = "Each person either always tells the truth or always lies."


class Form(NamedTuple):
    """A claim about two people, and whether it holds given which of them are truthful."""

    template: str
    holds: Callable[[bool, bool], bool]


FORMS = (
    Form("{} and {} both lie", lambda one, other: not one and not other),
    Form("{} and {} both tell the truth", lambda one, other: one and other),
    Form("Exactly one of {} and {} lies", lambda one, other: one != other),
    Form("At least one of {} and {} lies", lambda one, other: not one or not other),
    Form("At most one of {} and {} lies", lambda one, other: one or other),
    # Without this form, claims that fit "nobody lies" would always fit "everybody lies" too.
    Form("Either both or neither of {} and {} lie", lambda one, other: one == other),
)


def liars(rng: Random, difficulty: Difficulty) -> Puzzle:
    """Tell truth-tellers from liars by what they say about each other."""
    people = rng.sample(NAMES, {"easy": 2, "medium": 6, "hard": 5}[difficulty])
    # Drawing the solution before the claims makes all four options equally likely.
    truthful = {person: rng.random() < 0.5 for person in people}
    if difficulty == "hard":
        sentences = _web(rng, truthful)
        one, other = rng.sample(people, 2)
    else:
        sentences = _chain(truthful)
        if difficulty == "medium":
            rng.shuffle(sentences)
        one, other = people[len(people) // 2 - 1], people[-1]
    options = {
        (True, True): f"both {one} and {other}",
        (True, False): f"only {one}",
        (False, True): f"only {other}",
        (False, False): f"neither {one} nor {other}",
    }
    right = options.pop((truthful[one], truthful[other]))
    question = " ".join([RULE, *sentences, f"Of {one} and {other}, who tells the truth?"])
    return Puzzle(question, right, list(options.values()))


def _chain(truthful: dict[str, bool]) -> list[str]:
    """State one person's nature, then have each of the rest describe the person before."""
    first = next(iter(truthful))
    return [f"We know that {first} {_step_sizes(truthful[first])}."] + [
        f'{speaker} says, "{subject} {_step_sizes(truthful[subject] == truthful[speaker])}."'
        for subject, speaker in pairwise(truthful)
    ]


def _web(rng: Random, truthful: dict[str, bool]) -> list[str]:
    """Give nobody's nature away: draw a claim for each person until only one solution fits."""
    people, natures = list(truthful), list(truthful.values())
    while True:
        worlds = list(product((False, True), repeat=len(people)))
        sentences = []
        for speaker, name in enumerate(people):
            one, other = rng.sample([i for i in range(len(people)) if i != speaker], 2)
            form = rng.choice(
                [f for f in FORMS if f.holds(natures[one], natures[other]) == natures[speaker]]
            )
            worlds = [w for w in worlds if form.holds(w[one], w[other]) == w[speaker]]
            sentences.append(f'{name} says, "{form.template.format(people[one], people[other])}."')
        if len(worlds) == 1:
            return sentences


def _step_sizes(truthful: bool) -> str:
    return "tells the truth" if truthful else "lies"


OBJECTS = (
    "ball", "bell", "book", "brush", "camera", "candle", "coin", "cup", "drum", "hat",
    "key", "kite", "lamp", "map", "pen", "ring", "scarf", "spoon", "ticket", "watch",
)  # fmt: skip
# People, swaps, and the fewest swaps that the object asked about goes through.
SWAPS_SIZES = {"easy": (4, 1, 1), "medium": (5, 5, 2), "hard": (7, 13, 5)}


def swaps(rng: Random, difficulty: Difficulty) -> Puzzle:
    """Track objects through a series of swaps."""
    people_count, swap_count, fewest_moves = SWAPS_SIZES[difficulty]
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
