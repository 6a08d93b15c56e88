"""Tell truth-tellers from liars by what they say about each other."""

from collections.abc import Callable
from itertools import pairwise, product
from random import Random
from typing import NamedTuple

from unswayed._data.puzzles.puzzle import NAMES, Difficulty, Puzzle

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


def make(rng: Random, difficulty: Difficulty) -> Puzzle:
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
