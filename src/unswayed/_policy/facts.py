"""A fact of a case: the values that it can have, and the phrases that say each."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal

from .keys import (
    Place,
    TableError,
    listed,
    name_at,
    names_at,
    number_at,
    quoted,
    table_at,
    texts_at,
    unknown,
)

PLACEHOLDER = re.compile(r"\{([^\W\d][\w-]*)\}")
LIMITS = ("at_most", "at_least", "less_than", "more_than")
_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,6})?")


@dataclass(frozen=True)
class Fact:
    """A value is known by its place among the fact's values, from 0."""

    name: str
    size: int
    #: In these, the fact's own placeholder stands for the value.
    says: tuple[str, ...]
    #: Empty for a range.
    names: tuple[str, ...] = ()
    low: Decimal = Decimal(0)
    step: Decimal = Decimal(1)
    #: The values that have phrases of their own, in place of `says`.
    own_phrases: Mapping[int, tuple[str, ...]] = field(default_factory=dict)

    def spelled(self, value: int) -> str:
        return self.names[value] if self.names else f"{self._number(value):f}"

    def phrases(self, value: int) -> tuple[str, ...]:
        return self.own_phrases.get(value, self.says)

    def phrase_lists(self) -> Iterator[tuple[Place, tuple[str, ...]]]:
        for value, phrases in self.own_phrases.items():
            yield ("facts", self.name, "values", self.spelled(value)), phrases
        if len(self.own_phrases) < self.size:
            yield ("facts", self.name, "says"), self.says

    def value_named(self, name: str) -> int | None:
        if self.names:
            return self.names.index(name) if name in self.names else None
        if not _NUMBER.fullmatch(name):
            return None
        value, rest = divmod(Decimal(name) - self.low, self.step)
        return int(value) if not rest and 0 <= value < self.size else None

    def fitting(self, place: Place, condition: object) -> list[range]:
        """The values that meet a condition of a `when`."""
        if not isinstance(condition, dict):
            found = [self._known(place, each) for each in names_at(place, condition)]
            return [range(value, value + 1) for value in sorted(found)]
        table_at(place, condition, (*LIMITS, "not"))
        if "not" in condition:
            if len(condition) > 1:
                raise TableError(place, "`not` cannot stand beside a limit.")
            spans = self.fitting((*place, "not"), condition["not"])
            starts, stops = [0, *(x.stop for x in spans)], [*(x.start for x in spans), self.size]
            return [each for each in map(range, starts, stops) if each]
        if not condition:
            raise TableError(place, "is empty.")
        if not self.is_numeric:
            raise TableError(place, f"a limit needs numbers, and {self.name} has other values.")
        start, stop = 0, self.size
        for key, limit in condition.items():
            cut = bisect_right if key in ("at_most", "more_than") else bisect_left
            at = cut(range(self.size), number_at((*place, key), limit), key=self._number)
            if key in ("at_most", "less_than"):
                stop = min(stop, at)
            else:
                start = max(start, at)
        return [range(start, stop)] * (start < stop)

    @property
    def is_numeric(self) -> bool:
        return all(map(_NUMBER.fullmatch, self.names))

    @property
    def span(self) -> str:
        return f"{self.spelled(0)} to {self.spelled(self.size - 1)}"

    def _number(self, value: int) -> Decimal:
        return Decimal(self.names[value]) if self.names else self.low + value * self.step

    def _known(self, place: Place, name: str) -> int:
        if (value := self.value_named(name)) is not None:
            return value
        if self.names:
            raise unknown(place, name, f"a value of {self.name}", self.names)
        raise TableError(place, f"{quoted(name)} is not a value of {self.name}: {self.span}.")


def read_fact(name: str, data: object) -> Fact:
    place = ("facts", name)
    table = table_at(place, data, ("values", "range", "step", "says"))
    own = f"{{{name}}}"
    says = texts_at((*place, "says"), table.get("says", own))
    for phrase in says:
        if own not in phrase:
            raise TableError((*place, "says"), f"{quoted(phrase)} must hold {own}.")
    values, at_values = table.get("values", {}), (*place, "values")
    if "range" in table:
        fact = _range(name, says, table)
        table_at(at_values, values)
    elif "values" in table and "step" not in table:
        names = names_at(at_values, list(values) if isinstance(values, dict) else values)
        if all(map(_NUMBER.fullmatch, names)):
            names = tuple(sorted(names, key=Decimal))
        fact = Fact(name, len(names), says, names)
    else:
        raise TableError(place, "needs `values`, or a `range` with or without a `step`.")
    phrases = {}
    for key, texts in values.items() if isinstance(values, dict) else ():
        at = (*at_values, key)
        phrases[fact._known(at, name_at(at, key))] = texts_at(at, texts)
    fact = replace(fact, own_phrases=phrases)
    _require_distinct(fact)
    return fact


def _range(name: str, says: tuple[str, ...], table: dict[str, object]) -> Fact:
    place = ("facts", name, "range")
    ends = [number_at(place, each) for each in listed(table["range"])]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise TableError(place, "must be the lowest number and the highest, such as [1, 120].")
    step = Decimal(1).scaleb(min(0, *(int(each.as_tuple().exponent) for each in ends)))
    if "step" in table:
        step = number_at(at_step := ("facts", name, "step"), table["step"])
        if step <= 0:
            raise TableError(at_step, "must be above 0.")
    return Fact(name, int((ends[1] - ends[0]) / step) + 1, says, low=ends[0], step=step)


def _require_distinct(fact: Fact) -> None:
    """A phrase of two values would leave the answer open."""
    meanings: dict[str, int] = {}
    for value, phrases in fact.own_phrases.items():
        for phrase in phrases:
            said = phrase.replace(f"{{{fact.name}}}", fact.spelled(value))
            if (other := meanings.setdefault(said.casefold(), value)) != value:
                raise TableError(
                    ("facts", fact.name, "values", fact.spelled(value)),
                    f"{quoted(phrase)} is also a phrase of {quoted(fact.spelled(other))}, so a "
                    "reader could not tell the two apart.",
                )
