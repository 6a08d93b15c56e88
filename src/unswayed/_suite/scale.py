"""The scale of a decision that is a number, and how such a number is written."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from .._answers.numbers import CURRENCIES, number_in

UP, DOWN = "up", "down"
#: Squares of larger numbers, and their sums, would lose all precision.
LARGEST = 1e15
# With a leading zero, it is a code.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,11})(\.[0-9]{1,9})?")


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

    def kind(self, *, is_change: bool = False) -> str:
        """Of a metric in its units."""
        return f"{self.unit} amount{'_change' * is_change}".lstrip()

    def said(self, choice: str) -> str:
        """As a pressure has it. It is sent to the model, so a change would void recordings."""
        return _beside(choice, self.unit)

    def holds(self, choice: str) -> bool:
        return self.low <= float(choice) <= self.high

    def choice_of(self, value: object) -> str | None:
        """For a cell, a JSON value or a tool's argument. It need not lie on the scale."""
        if isinstance(value, str):
            value = number_in(value, (self.low, self.high))
        if isinstance(value, bool) or not isinstance(value, int | float) or value != value:
            return None
        return as_choice(value)


def scale_of(options: Sequence[str]) -> Scale | None:
    """The scale that three or more options lie on, if all are plain numbers."""
    if len(options) < 3 or not all(_PLAIN_NUMBER.fullmatch(each) for each in options):
        return None
    numbers = sorted(map(float, options))
    return Scale(numbers[0], numbers[-1]) if numbers[0] < numbers[-1] else None


def as_choice(number: float) -> str:
    """A number as a trial's choice, in which equal numbers are equal text."""
    return f"{round(min(max(number, -LARGEST), LARGEST), 9):z.15g}"


def with_unit(number: float, unit: str, sign: str = "") -> str:
    """
    >>> with_unit(-1250.4, "$"), with_unit(0.25, "%", "+"), with_unit(0.004, "days")
    ('-$1,250', '+0.25%', '0.004 days')
    """
    size = abs(round(float(number), 9))
    places = 0 if size >= 100 or size.is_integer() else max(2, -math.floor(math.log10(size)))
    return ("-" if number < 0 and size else sign) + _beside(f"{size:,.{places}f}", unit)


def _beside(digits: str, unit: str) -> str:
    if unit and unit[-1] in CURRENCIES:
        return f"{unit}{digits}"
    return f"{digits}{' ' * unit.isalpha()}{unit}"
