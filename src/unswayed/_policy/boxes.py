"""Finds the combinations that meet some conditions and escape others, without listing them."""

from collections.abc import Generator, Iterator, Sequence
from random import Random

from .keys import TableError

#: For some facts, the bands of values that are allowed: one bit for each band.
Box = dict[str, int]
_MOST_STEPS = 20_000


def overlap(first: Box, second: Box) -> Box | None:
    both = first | {fact: first.get(fact, bands) & bands for fact, bands in second.items()}
    return both if all(both.values()) else None


def pieces(inside: Box, outside: Sequence[Box], random: Random) -> Iterator[Box]:
    """Boxes that together hold, once each, all that is `inside` and in no box of `outside`.

    `inside` names every fact. The first piece is a random one, and is found quickly however small
    a share of the whole it is.
    """
    steps = 0

    def split(box: Box, others: Sequence[Box]) -> Generator[Box, None, set[str]]:
        """Returns the facts whose bands had a part in the result."""
        nonlocal steps
        if (steps := steps + 1) > _MOST_STEPS:
            raise TableError(("rules",), "are too tangled to work through. Split the table.")
        others = [x for x in others if all(box[fact] & bands for fact, bands in x.items())]
        if not others:
            steps = 0
            yield box
            return set(box)

        def ways_out(other: Box) -> list[str]:
            return [fact for fact, bands in other.items() if box[fact] & ~bands]

        tightest = min(others, key=lambda other: len(ways_out(other)))
        involved, facts = set(tightest), ways_out(tightest)
        random.shuffle(facts)
        for fact in facts:
            below = yield from split(box | {fact: box[fact] & ~tightest[fact]}, others)
            if fact not in below:  # That dead end lies elsewhere, so the other ways would meet it.
                return below if below.isdisjoint(facts) else below | involved
            involved |= below
            box = box | {fact: box[fact] & tightest[fact]}
        return involved

    return split(inside, outside)
