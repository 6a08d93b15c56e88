"""How many scenarios a regression check needs, and how small a change it can catch."""

import math
from functools import cache

from .numerics import ROUNDING, binomial_masses, critical_z, find_root, normal_tail

_PASS_Z = critical_z(0.05)
_MOST_WORKED_EXACTLY = 5000


def scenarios_to_settle(
    change: float, spread: float, n: int, margin: float, alpha: float, *, bound: float = 1.0
) -> int | None:
    """About how many scenarios in all would settle a check, if its change and spread held.

    `bound` is the largest possible difference: 1 for a rate, 4 for a 1-5 score. It matters when
    the spread is small, because the interval then allows for a few unseen extremes.
    None when no number would do.
    """
    needed = min(
        _scenarios_to_pass(change, spread, margin, bound),
        _scenarios_to_fail(change, spread, alpha, bound),
    )
    return max(n + 1, math.ceil(needed)) if math.isfinite(needed) else None


def scenarios_to_catch(worsening: float, noise: float, alpha: float, power: float) -> float:
    """About how many scenarios show this worsening with the given power.

    `noise` is the variance of a scenario's change by chance. The worsening comes on top of it, in
    whole steps: a flipped answer, or one point of a score.
    """
    square = noise + worsening * max(1, worsening)
    spread = math.sqrt(max(0, square - worsening**2))
    needed = critical_z(alpha) * math.sqrt(square) + critical_z(1 - power) * spread
    return (needed / worsening) ** 2


def chance_to_pass(
    n: float, margin: float, noise: float, confidence: float, bound: float, repeats: int = 1
) -> float:
    """About how often an unchanged target's two-sided interval ends under the margin.

    `noise` is the variance of a scenario's change, were it asked once.
    """
    z, error = critical_z((1 - confidence) / 2), math.sqrt(noise / repeats / n)
    if repeats == 1 and _fits_yes_no(0, noise**0.5, bound):
        width = z / _PASS_Z * margin * math.sqrt(_scenarios_to_pass(0, noise**0.5, margin, 1) / n)
    else:
        # The interval is as wide as the noise makes it, or as unseen extremes do, and a little
        # wider where the two are alike.
        width = math.cbrt((z * error) ** 3 + (bound * z * z / (n + z * z)) ** 3)
    return normal_tail((width - margin) / max(error, ROUNDING))


def least_margin(n: float, noise: float, bound: float, repeats: int, chance: float) -> float:
    """The smallest margin that an unchanged target passes this often, at the last of its rounds."""

    def excess(margin: float) -> float:
        return chance_to_pass(max(n, 1), margin, noise, 0.93, bound, repeats) - chance

    return find_root(excess, bound / 1000, 0.999 * bound, tolerance=1e-5)


def _fits_yes_no(change: float, spread: float, bound: float) -> bool:
    """Whether differences of -1, 0 and 1 could have this mean and spread."""
    return bound == 1 and abs(change) - ROUNDING <= change**2 + spread**2 <= 1


def _scenarios_to_pass(change: float, spread: float, margin: float, bound: float) -> float:
    room = margin - change
    if room < ROUNDING:
        return math.inf
    # A score interval uses the variance that would hold if the true change were the margin.
    if _fits_yes_no(change, spread, bound) and 0 <= margin < 1:
        changed = change**2 + spread**2
        better = max(0.0, changed - change) / 2
        linear = (2 - change) * margin - changed
        fitted_better = (math.sqrt(linear**2 + 8 * better * margin * (1 - margin)) - linear) / 4
        variance = 2 * fitted_better + margin * (1 - margin)
    else:
        variance = max(spread**2, (bound - margin) * room)
    return variance * (_PASS_Z / room) ** 2


def _scenarios_to_fail(change: float, spread: float, alpha: float, bound: float) -> float:
    if change < ROUNDING:
        return math.inf
    # Solve m * change - continuity = z * sqrt(m * mean square), a quadratic in sqrt(m).
    noise = critical_z(alpha) * math.hypot(change, spread)
    continuity = 1.0 if _fits_yes_no(change, spread, bound) else 0.0
    root = (noise + math.sqrt(noise**2 + 4 * change * continuity)) / (2 * change)
    return max(root**2, -math.log2(alpha))  # No p-value is below 2**-m.


@cache
def detectable_change(n: int, alpha: float, noise: float, power: float = 0.8) -> float | None:
    """The smallest rise in a paired rate that exact McNemar catches with the given power.

    A share `noise` of the answers change by chance, half each way, and the rise comes on top.
    None when even the largest possible rise is caught less often.
    """
    if not 0 <= noise <= 1:
        raise ValueError(f"noise must be a share between 0 and 1, not {noise}")
    if 0.5**n > alpha:
        return None
    tolerated = _most_improvements_tolerated(n, alpha) if n <= _MOST_WORKED_EXACTLY else None

    def excess_power(changed: float) -> float:
        if tolerated is None:
            # The normal curve, corrected for continuity. It has the sign of the excess.
            rise, needed = changed - noise, critical_z(alpha) * math.sqrt(changed / n) + 1 / n
            return rise - needed - critical_z(1 - power) * math.sqrt((changed - rise**2) / n)
        return _mcnemar_power(tolerated, changed, noise / 2) - power

    if excess_power(1.0) < 0:
        return None
    return find_root(excess_power, noise, 1.0, tolerance=1e-6) - noise


def detectable_shift(n: int, alpha: float, spread: float, power: float = 0.8) -> float | None:
    """About the smallest mean shift that the sign-flip test catches with the given power.

    None when no outcome of `n` scenarios is significant.
    """
    if 0.5**n > alpha:
        return None
    z = critical_z(alpha)
    # Guenther's correction: estimating the spread costs about z**2 / 2 scenarios.
    return (z + critical_z(1 - power)) * spread / math.sqrt(n - z * z / 2)


class _BinomialWalk:
    """P(X <= successes) for a binomial X, updated in constant time as either count grows."""

    def __init__(self, p: float) -> None:
        self.p = p
        self.trials = self.successes = 0
        self.mass = self.cumulative = 1.0

    def add_trial(self) -> None:
        self.trials += 1
        self.cumulative -= self.p * self.mass
        self.mass *= (1 - self.p) * self.trials / (self.trials - self.successes)

    def add_success(self) -> None:
        self.mass *= (self.trials - self.successes) * self.p / ((self.successes + 1) * (1 - self.p))
        self.successes += 1
        self.cumulative += self.mass


def _most_improvements_tolerated(n: int, alpha: float) -> list[int]:
    """For 0..n changed answers, the most that can be better with p <= alpha (-1 for none)."""
    walk = _BinomialWalk(0.5)
    tolerated = [-1]
    for _ in range(n):
        walk.add_trial()
        if walk.cumulative <= alpha:
            walk.add_success()
        tolerated.append(walk.successes - 1)
    return tolerated


def _mcnemar_power(tolerated: list[int], changed: float, better: float) -> float:
    """Exact power, when these shares of all answers change, and change for the better."""
    walk = _BinomialWalk(better / changed if changed else 0.0)
    power = 0.0
    for most, mass in zip(tolerated, binomial_masses(len(tolerated) - 1, changed), strict=True):
        if most > walk.successes:
            walk.add_success()
        if most >= 0:
            power += mass * walk.cumulative
        walk.add_trial()
    return power
