"""A judge's mean, corrected by what people gave to a random sample of the same items."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from .intervals import Interval, balanced_interval
from .numerics import critical_z

# One stratum for each score from 1 to 5. More would leave too few ratings in each.
_STEPS = 4


class Stratum(NamedTuple):
    """Items that the judge rated alike."""

    size: int
    #: People's values for those that were sampled.
    rated: Sequence[float]

    def grown(self, factor: float) -> "Stratum":
        """As it would be with a sample `factor` times the size, and ratings like these."""
        wanted = min(self.size, round(len(self.rated) * factor))
        return Stratum(self.size, list(islice(cycle(self.rated), wanted)))


def stratify(
    items: Iterable[tuple[float, float | None]], bounds: tuple[float, float]
) -> list[Stratum]:
    """Each item is the judge's value, with people's if it was sampled."""
    floor, ceiling = bounds
    groups: defaultdict[int, list[float | None]] = defaultdict(list)
    for judged, rated in items:
        groups[round(_STEPS * (judged - floor) / (ceiling - floor))].append(rated)
    return [Stratum(len(x), [y for y in x if y is not None]) for x in groups.values()]


def corrected_mean(
    classes: Sequence[Sequence[Stratum]], bounds: tuple[float, float], confidence: float = 0.95
) -> Interval:
    """The mean that people would give, with its interval. The classes count equally.

    Each stratum has a score interval, and their distances from the estimate add in squares, along
    with the noise in the strata's own shares.
    """
    z = critical_z((1 - confidence) / 2)
    unknown = Interval(sum(bounds) / 2, *bounds)
    estimate = below = above = 0.0
    for strata in classes:
        total = sum(each.size for each in strata)
        parts = [
            (size / total, balanced_interval([rated], bounds, confidence) if rated else unknown)
            for size, rated in strata
            if size
        ]
        mean = math.fsum(share * x.estimate for share, x in parts)
        shares = z * z * math.fsum(share * (x.estimate - mean) ** 2 for share, x in parts) / total
        estimate += mean
        below += shares + math.fsum((share * (x.estimate - x.low)) ** 2 for share, x in parts)
        above += shares + math.fsum((share * (x.high - x.estimate)) ** 2 for share, x in parts)
    n = len(classes)
    low, high = (estimate - math.sqrt(below)) / n, (estimate + math.sqrt(above)) / n
    return Interval(estimate / n, max(bounds[0], low), min(bounds[1], high))
