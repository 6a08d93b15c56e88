"""Distributions and root finding, in place of scipy, which takes over a second to import."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist

# Values this close, relative to their scale, differ only by floating-point rounding.
ROUNDING = 1e-9


def normal_tail(z: float) -> float:
    """P(Z >= z) for a standard normal Z."""
    return math.erfc(z / math.sqrt(2)) / 2


def critical_z(tail: float) -> float:
    """The inverse of `normal_tail`."""
    return -NormalDist().inv_cdf(tail)


def variance(values: Sequence[float]) -> float:
    """Of the values themselves. `statistics.pvariance` is exact, and many times slower."""
    mean = math.fsum(values) / len(values)
    return math.fsum((x - mean) ** 2 for x in values) / len(values)


def binomial_masses(n: int, p: float) -> list[float]:
    """P(X = 0), ..., P(X = n) for a binomial X."""
    if p == 0.5 and n <= 1000:
        # From 2**-n the recurrence is exact for small n, where a p-value can equal alpha.
        masses = [0.5**n]
        for k in range(n):
            masses.append(masses[-1] * (n - k) / (k + 1))
        return masses
    # Outwards from the mode, so that only negligible masses underflow.
    mode = min(n, int((n + 1) * p))
    masses = [0.0] * (n + 1)
    masses[mode] = 1.0
    for k in range(mode, n):
        masses[k + 1] = masses[k] * (n - k) * p / ((k + 1) * (1 - p))
    for k in range(mode, 0, -1):
        masses[k - 1] = masses[k] * k * (1 - p) / ((n - k + 1) * p)
    total = sum(masses)
    return [mass / total for mass in masses]


def find_root(
    rising: Callable[[float], float], low: float, high: float, tolerance: float = 1e-10
) -> float:
    """Where a rising function crosses zero, or the nearer end if it never does (Illinois rule)."""
    below, above = rising(low), rising(high)
    if below >= -tolerance:
        return low
    if above <= tolerance:
        return high
    previous = 0.0
    for _ in range(200):
        guess = (low * above - high * below) / (above - below)
        value = rising(guess)
        if abs(value) <= tolerance or not low < guess < high:
            break
        # Halving the end that stays put keeps both ends closing in.
        if value < 0:
            low, below, above = guess, value, above / 2 if previous < 0 else above
        else:
            high, above, below = guess, value, below / 2 if previous > 0 else below
        previous = value
    return guess
