"""Tests and the effect size of paired differences.

The sign-flip test asks how often random signs give a sum as large as the observed one. They do when
the magnitudes made negative total no more than those observed negative: the `allowance`.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate

from .numerics import ROUNDING, binomial_masses, find_root, normal_tail

# These budgets keep an exact count to a millisecond or two.
_MAX_HALF_OUTCOMES = 2500
_MAX_GRID_WORK = 60_000_000
# On a coarser grid, rounding the magnitudes would cost noticeable power.
_MIN_MEAN_GRID_STEPS = 8


def mcnemar_p(worse: int, better: int) -> float:
    """The exact one-sided p-value: P(X >= worse) in `worse + better` tosses of a fair coin."""
    if min(worse, better) < 0:
        raise ValueError(f"counts cannot be negative: {worse} worse, {better} better")
    if worse == 0:
        return 1.0
    return min(1.0, sum(binomial_masses(worse + better, 0.5)[: better + 1]))


def binomial_p(successes: int, n: int, chance: float) -> float:
    """The exact one-sided p-value: P(X >= successes) in `n` tries of this chance."""
    return min(1.0, sum(binomial_masses(n, chance)[successes:]))


def effect_size(differences: Sequence[float]) -> float | None:
    """Paired Cohen's d: the mean over the sample standard deviation. None without spread."""
    n = len(differences)
    if n < 2:
        return None
    mean = math.fsum(differences) / n
    spread = math.sqrt(math.fsum((value - mean) ** 2 for value in differences) / (n - 1))
    return mean / spread if spread > ROUNDING * abs(mean) else None


def sign_flip_p(differences: Sequence[float]) -> float:
    """The one-sided p-value: P(sum of randomly signed magnitudes >= the observed sum)."""
    signed = _tally_scaled(differences)
    if not any(value > 0 for value in signed):
        return 1.0
    magnitudes: Counter[float] = Counter()
    for value, count in signed.items():
        magnitudes[abs(value)] += count
    allowance = math.fsum(-value * count for value, count in signed.items() if value < 0)

    if halves := _split_if_enumerable(magnitudes):
        return _enumerated_p(*halves, allowance)
    if step := _grid_step(magnitudes):
        return _grid_p(signed, step)
    return _saddlepoint_p(magnitudes, allowance)


def _tally_scaled(differences: Sequence[float]) -> Counter[float]:
    """Count the non-zero differences, scaled into -1..1 and rid of floating-point dust."""
    if not all(map(math.isfinite, differences)):
        raise ValueError("differences must be finite")
    largest = max(map(abs, differences), default=0.0)
    scaled: Counter[float] = Counter()
    for value, count in sorted(Counter(differences).items()):
        if abs(value) > ROUNDING * largest:
            scaled[round(value / largest * 2**44) / 2**44] += count
    return scaled


def _split_if_enumerable(
    magnitudes: Counter[float],
) -> tuple[Counter[float], Counter[float]] | None:
    """Deal the magnitudes into two halves, if the outcomes of each are few enough to list."""
    halves: tuple[Counter[float], Counter[float]] = (Counter(), Counter())
    outcomes = [1, 1]
    for magnitude, count in magnitudes.most_common():
        smaller = outcomes.index(min(outcomes))
        halves[smaller][magnitude] = count
        outcomes[smaller] *= count + 1
        if outcomes[smaller] > _MAX_HALF_OUTCOMES and len(halves[smaller]) > 1:
            return None
    return halves


def _subset_totals(magnitudes: Mapping[float, int], limit: float) -> list[tuple[float, float]]:
    """Each total up to `limit` that a random subset can have, with its probability."""
    outcomes = [(0.0, 1.0)]
    for magnitude, count in magnitudes.items():
        outcomes = [
            (reached, chance * mass)
            for taken, mass in enumerate(binomial_masses(count, 0.5))
            for total, chance in outcomes
            if (reached := total + taken * magnitude) <= limit
        ]
    return outcomes


def _enumerated_p(first: Counter[float], second: Counter[float], allowance: float) -> float:
    """Exact for a few distinct magnitudes of any size, by meeting in the middle."""
    limit = allowance + ROUNDING
    totals, chances = zip(*sorted(_subset_totals(first, limit)), strict=True)
    cumulative = [0.0, *accumulate(chances)]
    p: float = sum(
        chance * cumulative[bisect_right(totals, limit - total)]
        for total, chance in _subset_totals(second, limit)
    )
    return min(1.0, p)


def _grid_step(magnitudes: Counter[float]) -> float | None:
    """An affordable step that divides every magnitude, or else one fine enough to round to."""
    n = magnitudes.total()
    affordable_steps = _MAX_GRID_WORK / n**2
    finest = math.fsum(size * count for size, count in magnitudes.items()) / affordable_steps
    smallest = min(magnitudes)
    for parts in range(1, min(int(smallest / finest), 100) + 1):
        step = smallest / parts
        if all(abs(math.remainder(size, step)) < ROUNDING for size in magnitudes):
            return step
    if affordable_steps < _MIN_MEAN_GRID_STEPS * n:
        return None
    return finest


def _grid_p(signed: Mapping[float, int], step: float) -> float:
    """Exact for the magnitudes rounded to `step`. Rounding ignores signs, so it stays valid."""
    steps = [(round(value / step), count) for value, count in signed.items()]
    allowance = sum(-size * count for size, count in steps if size < 0)
    n = sum(signed.values())
    # One big integer holds a counter per total, which moves the convolution's inner loop into C.
    # The counters run from the allowance down, so totals beyond it fall off the low end.
    counter_bits = n + 1
    counters = 1 << (allowance * counter_bits)
    for size, count in steps:
        for _ in range(count):
            counters += counters >> (abs(size) * counter_bits)
    subsets = counters % ((1 << counter_bits) - 1)  # The counters' sum, as in casting out nines.
    return subsets / (1 << n)


def _saddlepoint_p(magnitudes: Mapping[float, int], allowance: float) -> float:
    """Barndorff-Nielsen's saddlepoint approximation, corrected towards the cautious side."""
    sizes = sorted(magnitudes.items())
    total, variance, cubes = (
        math.fsum(count * size**power for size, count in sizes) for power in (1, 2, 3)
    )
    # Half a typical jump of the sum. Weighting by variance lets a few large magnitudes set it.
    continuity = cubes / variance
    observed = total - 2 * allowance - continuity
    z = observed / math.sqrt(variance)
    if z < 0.1:
        return normal_tail(z)  # The formula below is 0/0 at the centre, and p is large anyway.

    def excess_mean(tilt: float) -> float:
        return sum(count * size * math.tanh(tilt * size) for size, count in sizes) / observed - 1

    high = 2 * observed / variance
    while excess_mean(high) < 0:
        high *= 2
    tilt = find_root(excess_mean, observed / variance, high)
    cumulant = curvature = 0.0
    for size, count in sizes:
        decay = math.exp(-2 * tilt * size)  # cosh itself would overflow.
        cumulant += count * (tilt * size + math.log((1 + decay) / 2))
        curvature += count * size * size * 4 * decay / (1 + decay) ** 2
    root_deviance = math.sqrt(2 * (tilt * observed - cumulant))
    wald = tilt * math.sqrt(curvature)
    return normal_tail(root_deviance + math.log(wald / root_deviance) / root_deviance)
