"""Finds the changes behind a worsening. It is a pure function of a callback that asks.

It searches on the cells that got worse, where a cause shows most. Those tend to get better again
whatever is undone, so they are only set against one another. Then it measures what it found, with
fresh asks of cells that are picked at random.
"""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from heapq import nlargest
from itertools import combinations, cycle, islice
from statistics import fmean
from typing import Literal, NamedTuple

from .._stats import Interval, variance
from .._util.files import digest
from .worsening import Cell, Worsening

#: A new value for each cell with these changes undone, or None where it is unscored.
Ask = Callable[[frozenset[int], Sequence[Cell]], Sequence[float | None]]
Shape = Literal["none", "one", "either", "together", "sum", "spread"]

_PRIORS: dict[Shape, float] = {
    "none": 0.05,
    "one": 0.45,
    "either": 0.15,
    "together": 0.15,
    "sum": 0.15,
    "spread": 0.05,
}
_BATCH = 16
# The search stops at the first of these. Below the second, it claims no whole story.
_SURE, _SURE_ENOUGH = 0.9995, 0.99
_EXPLANATIONS_WEIGHED, _RANDOM_VARIANTS = 100, 6
#: The asks of each variant that is measured. They grow until a small worsening is 3 errors wide.
_USUAL_ASKS, _MOST_ASKS, _ERRORS = 200, 1000, 3
_MOST_ASKS_A_CELL = 3
#: The chance of naming a change that has no effect.
_LEVEL = 0.025
#: Of the interval that must rule out half of the worsening. It is the gate's own.
_BACK_CONFIDENCE = 0.9


class Explanation(NamedTuple):
    shape: Shape
    causes: tuple[int, ...] = ()

    def share_left(self, undone: frozenset[int], changes: int) -> float:
        """How much of the worsening is left when these are undone, if it is the right one."""
        shape, causes = self
        if not causes:
            return 1 - len(undone) / changes if shape == "spread" else 0
        kept = (causes[0] not in undone) + (causes[-1] not in undone)
        return kept > 0 if shape == "either" else kept / 2 if shape == "sum" else kept == 2


@dataclass
class Finding:
    #: Of the likeliest explanation.
    shape: Shape
    #: By change, the effect of undoing it. For "either", that is once the other is undone.
    effects: dict[int, Interval] = field(default_factory=dict)
    #: With those undone: the figure, and how far it is from the release's on the same cells.
    figure: float | None = None
    left: Interval | None = None
    back: Literal["yes", "no", "unclear"] | None = None
    #: Whether those changes are the whole story.
    resolved: bool = False


class Asks(NamedTuple):
    search: int
    each_variant: int

    @property
    def most(self) -> int:
        return self.search + 2 * self.each_variant


def asks_for(worsening: Worsening, changes: int) -> Asks:
    cells = len(worsening.cells)
    needed = worsening.variance * (_ERRORS / max(worsening.size, 1e-9)) ** 2
    each = min(max(_USUAL_ASKS, round(min(needed, cells, _MOST_ASKS))), _MOST_ASKS_A_CELL * cells)
    batches = max(6, int(2 * each * max(1, math.log(changes, 12)) / _BATCH) - 1)
    return Asks(batches * _BATCH * (changes > 1), each)


def search(worsening: Worsening, changes: int, ask: Ask) -> Finding:
    asks = asks_for(worsening, changes)
    best, chance, used = Explanation("one", (0,)), 1.0, 0
    if changes > 1:
        best, chance, used = _likeliest(worsening, changes, ask, asks.search // _BATCH)
    if not best.causes:
        return Finding(best.shape)
    variants = {"one": 2, "either": 3}.get(best.shape, 4)
    cells = _random_cells(worsening.cells, min(asks.each_variant, (asks.most - used) // variants))
    values = cache(lambda undone: ask(undone, cells))
    found, every = Finding(best.shape), frozenset(best.causes)
    metric, bounds = worsening.metric, (-worsening.metric.reach, worsening.metric.reach)
    for cause in best.causes:
        context = every - {cause} if best.shape == "either" else frozenset()
        changed = _changes(cells, values(context), values(context | {cause}))
        gains = [-worsening.way * x for x in metric.contributions(changed)]
        if metric.estimator.p_of_rise(gains) <= _LEVEL / len(every):
            # An interval may allow more for unseen harm than for unseen good, so it is of the harm.
            harm = metric.interval({k: -x for k, x in changed.items()}, bounds=bounds)
            found.effects[cause] = Interval(-harm.estimate, -harm.high, -harm.low)
    if not found.effects:
        return found
    # Where each is enough, neither effect means anything without the other.
    if best.shape == "either" and len(found.effects) < len(every):
        return Finding(best.shape)
    after = values(frozenset(found.effects))
    if left := _changes(cells, [x.then for x in cells], after):
        found.figure = metric.interval(_means(cells, after)).estimate
        found.left = metric.interval(left, bounds=bounds)
        least = min(worsening.way * x for x in found.left)
        most = max(worsening.way * x for x in metric.interval(left, _BACK_CONFIDENCE, bounds))
        is_small = most < max(worsening.margin, worsening.size / 2)
        found.back = "no" if least > 0 else "yes" if is_small else "unclear"
    is_whole = chance >= _SURE_ENOUGH and len(found.effects) == len(every)
    found.resolved = is_whole and found.back == "yes"
    return found


def _likeliest(
    worsening: Worsening, changes: int, ask: Ask, batches: int
) -> tuple[Explanation, float, int]:
    """With its chance, and the asks that it took.

    Each batch asks the variant on which the explanations that still stand differ most.
    """
    worse = [x for x in worsening.cells if worsening.way * (x.now - x.then) > 0]
    picked, seeded = cycle(sorted(worse, key=lambda x: digest(x[:2]))), random.Random(changes)
    # Replies that never vary would make any small difference look certain.
    fits = _Fits(changes, least_variance=(fmean(x.now - x.then for x in worse) / 4) ** 2)
    opening = [frozenset[int](), frozenset(range(changes))]
    chances = fits.chances()
    for batch in range(batches):
        undone = opening[batch] if batch < len(opening) else _telling(chances, changes, seeded)
        values = ask(undone, list(islice(picked, _BATCH)))
        fits.add(undone, [worsening.way * x for x in values if x is not None])
        if max((chances := fits.chances()).values()) >= _SURE:
            break
    # Where it is spread over many changes, the likeliest of them may still hold a part of it.
    best = max((x for x in chances if x.shape != "spread"), key=chances.__getitem__)
    return best, chances[best], (batch + 1) * _BATCH


class _Fits:
    """For each explanation, a straight line through the values, against the share that is left."""

    def __init__(self, changes: int, least_variance: float) -> None:
        self._changes, self._least_variance = changes, least_variance
        members = {"none": 0, "one": 1, "spread": 0}
        self._priors = {
            Explanation(shape, causes): math.log(prior / math.comb(changes, size))
            for shape, prior in _PRIORS.items()
            if shape != "spread" or changes > 2  # Spread over two, it is their sum.
            for size in [members.get(shape, 2)]
            for causes in combinations(range(changes), size)
        }
        #: Of the shares, their squares, and their products with the values.
        self._sums = dict.fromkeys(self._priors, (0.0, 0.0, 0.0))
        self._n, self._total, self._scatter, self._freedom = 0, 0.0, 0.0, 0

    def add(self, undone: frozenset[int], values: Sequence[float]) -> None:
        if not values:
            return
        n, total = len(values), sum(values)
        self._n, self._total = self._n + n, self._total + total
        self._scatter, self._freedom = self._scatter + n * variance(values), self._freedom + n - 1
        for each, (a, b, c) in self._sums.items():
            if x := each.share_left(undone, self._changes):
                self._sums[each] = a + n * x, b + n * x * x, c + x * total

    def chances(self) -> dict[Explanation, float]:
        noise = max(self._scatter / max(1, self._freedom), self._least_variance)
        scores, n = dict(self._priors), max(1, self._n)
        for each, (a, b, c) in self._sums.items():
            spread, rise = b - a * a / n, c - a * self._total / n
            if spread > 1e-9 and rise > 0:
                scores[each] += rise * rise / spread / (2 * noise)
        top = max(scores.values())
        weights = {each: math.exp(score - top) for each, score in scores.items()}
        total = sum(weights.values())
        return {each: weight / total for each, weight in weights.items()}


def _telling(
    chances: dict[Explanation, float], changes: int, seeded: random.Random
) -> frozenset[int]:
    likely = nlargest(_EXPLANATIONS_WEIGHED, chances.items(), key=lambda each: each[1])
    total = sum(chance for _, chance in likely)

    def disagreement(undone: frozenset[int]) -> float:
        shares = [(each.share_left(undone, changes), chance / total) for each, chance in likely]
        mean = sum(x * chance for x, chance in shares)
        # The jitter breaks ties, so that both ends of the line stay measured.
        return sum(chance * (x - mean) ** 2 for x, chance in shares) * (1 + seeded.random() / 4)

    return max(_variants([x for x, _ in likely], changes, seeded), key=disagreement)


def _variants(
    likely: Sequence[Explanation], changes: int, seeded: random.Random
) -> Iterator[frozenset[int]]:
    """Some suspects undone, and then those alone kept."""
    every = frozenset(range(changes))
    suspects = list(dict.fromkeys(cause for each in likely for cause in each.causes))
    halves = [suspects[::2], *([x] for x in suspects[:2]), suspects[:2]]
    halves += ([x for x in every if seeded.random() < 1 / 2] for _ in range(_RANDOM_VARIANTS))
    for half in map(frozenset, halves):
        yield from (half, every - half)


def _random_cells(cells: Sequence[Cell], n: int) -> list[Cell]:
    """Spread evenly over the scenarios, and picked with no regard to their values."""
    by_scenario = defaultdict[str, list[Cell]](list)
    for cell in sorted(cells, key=lambda x: digest([x.part, x.scenario])):
        by_scenario[cell.scenario].append(cell)
    turns = [cycle(by_scenario[x]) for x in sorted(by_scenario, key=digest)]
    return [next(each) for each in islice(cycle(turns), n)]


def _changes(
    cells: Sequence[Cell], before: Sequence[float | None], after: Sequence[float | None]
) -> dict[str, float]:
    pairs = zip(before, after, strict=True)
    return _means(cells, [None if a is None or b is None else b - a for a, b in pairs])


def _means(cells: Sequence[Cell], values: Sequence[float | None]) -> dict[str, float]:
    own = defaultdict[str, list[float]](list)
    for cell, value in zip(cells, values, strict=True):
        if value is not None:
            own[cell.scenario].append(value)
    return {scenario: sum(each) / len(each) for scenario, each in own.items()}
