"""Whether a worsening lies in some values of a column, by more than chance would make it seem."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from .._stats.numerics import ROUNDING, find_root, normal_tail, variance
from .columns import FEWEST_CASES, RARE
from .worsening import Cell, Worsening

#: The chance of naming a pattern where there is none, over everything that a run tries. The tests
#: are approximate, so it leaves room below 5%.
LEVEL = 0.03
_STEEPEST_TILT = 30


class Split(NamedTuple):
    """One way to sort cells. It need not cover them all."""

    column: str
    values: Mapping[Cell, str]


class Pattern(NamedTuple):
    column: str
    values: list[str]
    inside: list[Cell]
    #: Corrected for all that was tried.
    p: float


def find_pattern(worsening: Worsening, splits: Sequence[Split], level: float) -> Pattern | None:
    """The surest pattern. Each column has an equal share of `level`, however many splits it has."""
    splits = [x for x in splits if len(set(x.values.values())) > 1]
    tries = Counter(x.column for x in splits)
    found = (
        each._replace(p=each.p * len(tries) * tries[split.column])
        for split in splits
        for each in _patterns(worsening, split)
    )
    return min((x for x in found if x.p <= level), key=lambda x: x.p, default=None)


def _patterns(worsening: Worsening, split: Split) -> Iterator[Pattern]:
    """The worst value, the worst two, and so on. Each stands for every set of as many values."""
    cells = defaultdict[str, list[Cell]](list)
    for cell, value in split.values.items():
        cells[value].append(cell)
    means = {k: worsening.way * fmean([x.now - x.then for x in own]) for k, own in cells.items()}
    named = [k for k in sorted(cells) if len({x.scenario for x in cells[k]}) >= FEWEST_CASES]
    named = sorted((x for x in named if x != RARE), key=lambda each: -means[each])
    for size in range(1, min(len(named) + 1, len(cells))):
        worst = named[:size]
        if means[worst[-1]] <= 0:
            return
        inside = [cell for value in worst for cell in cells[value]]
        outside = [cell for value in cells if value not in worst for cell in cells[value]]
        sides = _by_group(worsening, inside), _by_group(worsening, outside)
        if min(map(len, sides)) < FEWEST_CASES:
            continue
        # The first is sound for few and lopsided values, and the second where one side is noisier.
        p = max(_p_if_shuffled(*sides), _p_of_welch(*sides))
        tried = math.comb(len(named), size) * (len(cells) - 1)
        yield Pattern(split.column, sorted(worst), inside, p * tried)


def _by_group(worsening: Worsening, cells: Sequence[Cell]) -> list[float]:
    """The mean worsening of each scenario, or of each group of related ones."""
    changes, groups = defaultdict[str, list[float]](list), worsening.metric.groups
    for scenario, _, then, now in cells:
        changes[groups.get(scenario, scenario)].append(now - then)
    return [worsening.way * sum(each) / len(each) for each in changes.values()]


def _p_if_shuffled(inside: Sequence[float], outside: Sequence[float]) -> float:
    """How often values that are picked at random add up to as much, by the saddlepoint."""
    tally = Counter([*inside, *outside])
    n, spread = tally.total(), max(tally) - min(tally)
    if spread < ROUNDING:
        return 1
    mean, share = (sum(inside) + sum(outside)) / n, len(inside) / n
    residuals = [((x - mean) / spread, k) for x, k in tally.items()]
    seen = (sum(inside) - len(inside) * mean) / spread

    def excess(tilt: float) -> float:
        odds = ((x * k, share * math.exp(tilt * x)) for x, k in residuals)
        return sum(total * x / (1 - share + x) for total, x in odds) - seen

    tilt = find_root(excess, 0, _STEEPEST_TILT, tolerance=1e-3)
    cumulant = sum(k * math.log(1 - share + share * math.exp(tilt * x)) for x, k in residuals)
    return normal_tail(math.sqrt(2 * max(0, tilt * seen - cumulant)))


def _p_of_welch(inside: Sequence[float], outside: Sequence[float]) -> float:
    error = math.sqrt(sum(variance(each) / (len(each) - 1) for each in (inside, outside)))
    t = max(0, fmean(inside) - fmean(outside)) / (error or ROUNDING)
    # Wallace's bound on Student's tail, at the fewest degrees of freedom that Welch's can have.
    freedom = min(len(inside), len(outside)) - 1
    return normal_tail(math.sqrt((freedom - 1 / 2) * math.log1p(t * t / freedom)))
