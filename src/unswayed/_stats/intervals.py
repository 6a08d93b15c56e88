"""Score intervals for rates and bounded means.

A score interval holds each mean that is within z standard errors of the estimate, the error being
that of the likeliest distribution with that mean. Here that distribution lives on the observed
values and the bounds. On 0 and 1 this is Wilson's interval, and on -1, 0 and 1 it is Tango's.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .numerics import ROUNDING, critical_z, find_root


class Interval(NamedTuple):
    """An estimate with its two-sided confidence limits."""

    estimate: float
    low: float
    high: float


def wilson(successes: int, n: int, confidence: float = 0.95) -> Interval:
    """Wilson's score interval for a rate."""
    if n < 1 or not 0 <= successes <= n:
        raise ValueError(f"{successes} out of {n} is not a rate")
    z = _two_sided_z(confidence)
    rate = successes / n
    centre = (successes + z * z / 2) / (n + z * z)
    half_width = z * math.sqrt(n * rate * (1 - rate) + z * z / 4) / (n + z * z)
    low = 0.0 if successes == 0 else centre - half_width
    high = 1.0 if successes == n else centre + half_width
    return Interval(rate, low, high)


def balanced_interval(
    classes: Sequence[Sequence[float]], bounds: tuple[float, float], confidence: float = 0.95
) -> Interval:
    """A score interval for the unweighted mean of the means of independent classes."""
    floor, ceiling = map(float, bounds)
    if not 0 < ceiling - floor < math.inf:
        raise ValueError(f"bounds must be finite and rising, not {bounds}")
    if min(map(len, classes), default=0) == 0:
        raise ValueError("a mean needs at least one value, in every class")
    tallies = [Counter(each) for each in classes]
    slack = ROUNDING * (ceiling - floor)
    for tally in tallies:
        for value in tally:
            if not floor - slack <= value <= ceiling + slack:
                raise ValueError(f"{value} is outside the bounds {bounds}")
    mean = math.fsum(math.fsum(each) / len(each) for each in classes) / len(classes)
    mean, span, z = min(max(mean, floor), ceiling), ceiling - floor, _two_sided_z(confidence)
    down, up = (
        span * _distance_to_limit([_Gaps(tally, bound, span) for tally in tallies], z)
        for bound in (floor, ceiling)
    )
    return Interval(mean, max(floor, mean - down), min(ceiling, mean + up))


def _two_sided_z(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, not {confidence}")
    return critical_z((1 - confidence) / 2)


class _Gaps:
    """One class, as the distances of its values from one bound, in units of the whole range."""

    def __init__(self, tally: Mapping[float, int], bound: float, span: float) -> None:
        self.size = sum(tally.values())
        self.shares = sorted((abs(bound - x) / span, n / self.size) for x, n in tally.items())
        self.mean = math.fsum(gap * share for gap, share in self.shares)

    def shift(self, pull: float) -> float:
        """How far the Lagrange multiplier `pull` moves the fitted mean towards the bound.

        The fit gives a value the mass share * stiffness / (offset + gap), with the offset that
        makes the masses sum to one. If they fall short at offset 0, the bound takes the rest.
        """
        stiffness = self.size / pull
        nearest_gap, nearest_share = self.shares[0]
        offset = max(0.0, stiffness - self.mean, stiffness * nearest_share - nearest_gap)
        # Newton's method on 1 / mass, which is concave: from below, it cannot overshoot.
        for _ in range(100):
            mass = slope = 0.0
            for gap, share in self.shares:
                ratio = stiffness / (offset + gap)
                mass += share * ratio
                slope += share * ratio * ratio
            if mass <= 1 + 1e-14:
                break
            offset += stiffness * mass * (mass - 1) / slope
        return max(0.0, offset + self.mean - stiffness)


def _distance_to_limit(classes: Sequence[_Gaps], z: float) -> float:
    """How far the confidence limit lies from the estimate, in units of the whole range."""
    room = math.fsum(each.mean for each in classes)
    if room < ROUNDING:
        return room / len(classes)

    def excess_score(pull: float) -> float:
        # The squared score statistic equals the multiplier times the shift that it causes.
        return math.sqrt(pull * math.fsum(each.shift(pull) for each in classes)) - z

    size = sum(each.size for each in classes)
    pull = find_root(excess_score, z * z / room, (z * z + size) / room, tolerance=1e-9)
    return z * z / pull / len(classes)
