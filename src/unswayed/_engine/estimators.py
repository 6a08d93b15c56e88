"""The kinds of value that a metric can have. No other module branches on the kind."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated

from pydantic import AfterValidator

from .. import _stats as stats
from .._suite.scale import with_unit

Bounds = tuple[float, float]
#: A metric's values, split into classes that count equally. Most metrics have one class.
Classes = Sequence[Sequence[float]]

#: Until it is measured: the share of answers that differ between two recordings of one target.
ASSUMED_NOISE = 0.1
#: For amounts: the margin as a share of the scale, and the noise as a share of its square. That is
#: about the noise of the least steady model in benchmarks/hiring.py.
AMOUNT_MARGIN, AMOUNT_NOISE = 0.05, 0.015
_AMOUNT = re.compile(r"(?:(\S{1,12}) )?amount(_change)?")


@dataclass(frozen=True)
class Estimator:
    """The mean of values that lie anywhere within their bounds, written in points."""

    bounds: Bounds
    #: The worsening that does not matter, unless a test gives its own.
    margin: float
    #: The variance assumed for a value's change between two recordings of one target.
    #: By default, that of a tenth of the values moving by two points.
    noise: float = 4 * ASSUMED_NOISE
    #: Whether each value is itself the difference between two conditions.
    is_difference: bool = False

    #: Added to the error for a limit outside the bounds.
    limit_hint = ""

    @property
    def step(self) -> float:
        """How far a value usually moves, if it does."""
        return 1

    def objection(self, value: object, bounds: Bounds) -> str | None:
        """What a scenario's value must be, if this one will not do."""
        fits = isinstance(value, int | float) and bounds[0] <= value <= bounds[1]
        return None if fits else f"from {bounds[0]:g} to {bounds[1]:g}"

    def reach(self, bounds: Bounds) -> float:
        """The most that one value's change can count."""
        return bounds[1] - bounds[0]

    def extremes(self, values: Collection[float], bounds: Bounds, worse: int) -> Bounds:
        """Where an interval must allow for unseen values. `worse` is 1, -1, or 0 for either way."""
        return bounds

    def near(self, changes: Collection[float]) -> Bounds | None:
        """The bounds of changes like these, where the extremes lie far beyond any usual one."""
        return None

    def interval(self, classes: Classes, bounds: Bounds, confidence: float) -> stats.Interval:
        """For values, or for their paired changes."""
        return stats.balanced_interval(classes, bounds, confidence)

    def p_of_rise(self, changes: Sequence[float]) -> float:
        return stats.sign_flip_p(changes)

    def detectable(self, n: int, alpha: float, power: float, noise: float) -> float | None:
        """The smallest worsening that `n` scenarios catch with this power, if they catch any."""
        return stats.detectable_shift(n, alpha, noise**0.5, power)

    def write(self, value: float) -> str:
        return f"{value:.2f}"

    def write_change(self, change: float) -> str:
        return f"{change:+z.2f}"

    def say_change(self, change: float) -> str:
        """As a sentence has it."""
        return self.write_change(change)


class Share(Estimator):
    """The mean of fractions, written as a percentage."""

    limit_hint = "; rates are fractions, so 15% is 0.15"

    def detectable(self, n: int, alpha: float, power: float, noise: float) -> float | None:
        return stats.detectable_change(n, alpha, min(1, noise), power)

    def write(self, value: float) -> str:
        return f"{value:.1%}"

    def write_change(self, change: float) -> str:
        return f"{change * 100:+z.1f} pts"


class Rate(Share):
    """Yes or no. Where every value weighs the same, the general methods have closed forms."""

    def objection(self, value: object, bounds: Bounds) -> str | None:
        return None if value in (0, 1) else "True or False"

    def interval(self, classes: Classes, bounds: Bounds, confidence: float) -> stats.Interval:
        if len(classes) == 1 and bounds == (0, 1) and set(classes[0]) <= {0, 1}:
            return stats.wilson(classes[0].count(1), len(classes[0]), confidence)
        return super().interval(classes, bounds, confidence)

    def p_of_rise(self, changes: Sequence[float]) -> float:
        if set(changes) <= {-1, 0, 1}:
            return stats.mcnemar_p(changes.count(1), changes.count(-1))
        return super().p_of_rise(changes)


@dataclass(frozen=True)
class Amount(Estimator):
    """A number in a unit of its own. Its bounds are a scale, which a value may go beyond."""

    unit: str = ""

    @property
    def step(self) -> float:
        return self.reach(self.bounds) / 10

    def objection(self, value: object, bounds: Bounds) -> str | None:
        return None if isinstance(value, int | float) and math.isfinite(value) else "a number"

    def reach(self, bounds: Bounds) -> float:
        return (bounds[1] - bounds[0]) / (1 + self.is_difference)

    def extremes(self, values: Collection[float], bounds: Bounds, worse: int) -> Bounds:
        (low, high), least, most = bounds, min(values), max(values)
        # An unseen case may be worse by the whole scale. To allow that one is as much better would
        # excuse two more points for every case of a small file.
        if worse > 0:
            low = max(low, min(least, 0) - self.margin)
        elif worse < 0:
            high = min(high, max(most, 0) + self.margin)
        return min(low, least), max(high, most)

    def near(self, changes: Collection[float]) -> Bounds | None:
        return min(0, *changes) - self.margin, max(0, *changes) + self.margin

    def write(self, value: float) -> str:
        return with_unit(value, self.unit)

    def write_change(self, change: float) -> str:
        return with_unit(change, self.unit, "+")

    def say_change(self, change: float) -> str:
        return f"{self.write(abs(change))} {'less' if change < 0 else 'more'} a case"


ESTIMATORS: dict[str, Estimator] = {
    "rate": Rate((0, 1), margin=0.1, noise=ASSUMED_NOISE),
    "share": Share((0, 1), margin=0.1, noise=ASSUMED_NOISE),
    "rate_change": Share((-1, 1), margin=0.1, noise=2 * ASSUMED_NOISE, is_difference=True),
    "score": Estimator((1, 5), margin=0.5),
    "score_change": Estimator((-4, 4), margin=0.5, noise=8 * ASSUMED_NOISE, is_difference=True),
}


def estimator_of(kind: str, bounds: Bounds = (0, 1)) -> Estimator:
    """Only an amount needs its `bounds`, and only for its margin and noise."""
    return ESTIMATORS.get(kind) or _amount(kind, bounds)


@cache
def _amount(kind: str, bounds: Bounds) -> Amount:
    if not (match := _AMOUNT.fullmatch(kind)):
        kinds = ", ".join([*ESTIMATORS, "amount", "amount_change"])
        raise ValueError(f"{kind!r} is no kind of metric. Use one of: {kinds}")
    asks = 2 if match[2] else 1
    width = (bounds[1] - bounds[0]) / asks
    margin, noise = round(AMOUNT_MARGIN * width, 9), AMOUNT_NOISE * width**2 * asks
    return Amount(bounds, margin, noise, bool(match[2]), match[1] or "")


def _known(kind: str) -> str:
    estimator_of(kind)
    return kind


#: A key of `ESTIMATORS`, or "amount" or "amount_change" after any unit, as in "$ amount". It is
#: checked when a stored run is read.
Kind = Annotated[str, AfterValidator(_known)]
