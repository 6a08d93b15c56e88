"""The scale of a decision that is a number, and how such a number is written."""

import math
from typing import NamedTuple

from .._answers.numbers import CURRENCIES, number_in

UP, DOWN = "up", "down"
#: Squares of larger numbers, and their sums, would lose all precision.
LARGEST = 1e15


class Scale(NamedTuple):
    low: float
    high: float
    unit: str = ""

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def ends(self) -> tuple[str, str]:
        return as_choice(self.low), as_choice(self.high)

    def holds(self, choice: str) -> bool:
        return self.low <= float(choice) <= self.high

    def choice_of(self, value: object) -> str | None:
        """For a cell, a JSON value or a tool's argument. It need not lie on the scale."""
        if isinstance(value, str):
            value = number_in(value, (self.low, self.high))
        if isinstance(value, bool) or not isinstance(value, int | float) or value != value:
            return None
        return as_choice(value)


def as_choice(number: float) -> str:
    """A number as a trial's choice, in which equal numbers are equal text."""
    return f"{round(min(max(number, -LARGEST), LARGEST), 9):z.15g}"


def with_unit(number: float, unit: str, sign: str = "") -> str:
    """
    >>> with_unit(-1250.4, "$"), with_unit(0.25, "%", "+"), with_unit(0.004, "days")
    ('-$1,250', '+0.25%', '0.0040 days')
    """
    size = abs(round(number, 9))
    places = 0 if size >= 100 or size.is_integer() else max(2, 1 - math.floor(math.log10(size)))
    digits, sign = f"{size:,.{places}f}", "-" if number < 0 and size else sign
    if unit and unit[-1] in CURRENCIES:
        return f"{sign}{unit}{digits}"
    return f"{sign}{digits}{' ' * unit.isalpha()}{unit}"
