"""The rules of a table: which one decides a case, and which cases each one decides."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from .boxes import Box, overlap, pieces
from .facts import Fact
from .keys import Place

#: A fact's value, by the fact's name.
Values = Mapping[str, int]
#: Stands beside a fact in a search, for its value after a change. No fact can have this name.
_CHANGED = ""


@dataclass(frozen=True, eq=False)
class Rule:
    place: Place
    name: str
    #: It fits if any one of these does. Each holds the values that fit, by fact.
    when: Sequence[Mapping[str, Sequence[range]]]
    #: None for facts that cannot go together.
    answer: str | None
    quote: str = ""


@dataclass(frozen=True)
class Clause:
    """One way for a rule to fit. Of all the clauses that fit, the first decides."""

    index: int
    rule: Rule
    box: Box


class Rules:
    def __init__(self, facts: Mapping[str, Fact], rules: Sequence[Rule]) -> None:
        self.all = rules
        whens = [(rule, when) for rule in rules for when in rule.when]
        #: By fact, its values in runs that no rule tells apart. A named value is a band alone.
        self.bands: dict[str, list[range]] = {}
        for name, fact in facts.items():
            spans = (span for _, when in whens for span in when.get(name, ()))
            ends = (end for span in spans for end in (span.start, span.stop))
            cuts = sorted({0, fact.size, *range(len(fact.names)), *ends})
            self.bands[name] = [range(*pair) for pair in pairwise(cuts)]
        self.clauses = [
            Clause(index, rule, {name: self._bits(name, spans) for name, spans in when.items()})
            for index, (rule, when) in enumerate(whens)
        ]
        #: The facts that an answer can hang on.
        self.deciding = [x for x in facts if any(x in when for rule, when in whens if rule.answer)]
        self._everything = {name: (1 << len(bands)) - 1 for name, bands in self.bands.items()}

    def band_of(self, fact: str, value: int) -> int:
        return bisect_right(self.bands[fact], value, key=lambda band: band.start) - 1

    def bands_in(self, box: Box, fact: str) -> list[range]:
        return [band for n, band in enumerate(self.bands[fact]) if box[fact] >> n & 1]

    def first_values(self, box: Box) -> dict[str, int]:
        return {fact: self.bands_in(box, fact)[0].start for fact in self.bands}

    def decide(self, values: Values) -> Rule:
        return self._first_fit({x: 1 << self.band_of(x, value) for x, value in values.items()})

    def changes(self, values: Values, fact: str) -> list[range]:
        """The other values of one fact that would give another answer."""
        point = {x: 1 << self.band_of(x, value) for x, value in values.items()}
        same = (None, self._first_fit(point).answer)
        bands = enumerate(self.bands[fact])
        return [x for n, x in bands if self._first_fit(point | {fact: 1 << n}).answer not in same]

    def decided_by(self, clause: Clause, random: Random) -> Iterator[Box]:
        inside = overlap(self._everything, clause.box)
        return pieces(inside, self._before(clause), random) if inside else iter(())

    def near_miss(
        self, clause: Clause, other: Clause, fact: str, move: tuple[int, int] | None, random: Random
    ) -> Box | None:
        """Cases that `clause` decides, and that `other` would if only `fact` changed.

        `move` fixes the fact's band before the change and after it.
        """

        def changed(box: Box) -> Box:
            return {_CHANGED if name == fact else name: bands for name, bands in box.items()}

        inside: Box | None = self._everything | {_CHANGED: self._everything[fact]}
        fixed = {fact: 1 << move[0], _CHANGED: 1 << move[1]} if move else {}
        for box in (fixed, clause.box, changed(other.box)):
            inside = inside and overlap(inside, box)
        if not inside:
            return None
        outside = [*self._before(clause), *map(changed, self._before(other))]
        return next(pieces(inside, outside, random), None)

    def _before(self, clause: Clause) -> list[Box]:
        return [each.box for each in self.clauses[: clause.index]]

    def _first_fit(self, point: Box) -> Rule:
        """The last rule has no conditions, so one always fits."""
        return next(x.rule for x in self.clauses if all(point[k] & v for k, v in x.box.items()))

    def _bits(self, fact: str, spans: Sequence[range]) -> int:
        ends = ((self.band_of(fact, x.start), self.band_of(fact, x.stop - 1)) for x in spans)
        bits = 0
        for first, last in ends:
            bits |= (2 << last) - (1 << first)
        return bits
