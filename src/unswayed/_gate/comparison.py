"""A metric against the same metric in one release: the paired test, on what its ledger holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from .._engine.metric import Better, Metric
from .._stats import Interval, least_margin, scenarios_to_settle, variance
from .._util.text import count, one_line
from .check import Limits, Needs, Regression
from .fingerprint import Differences, differences
from .ledger import Ledger, Pairs, Side, worse_directions
from .looks import Look
from .noise import FEWEST_FOR_NOISE

_MOST_REPEATS = 20
# Equal means can differ by this much in floating point, and a sign test would count it.
_ROUNDING = 1e-12
# `settled_by` scenarios settle a check only half of the time, so advice asks for more.
_HEADROOM = 1.5
# For a signed shift: how often one that only changed its sign may be called a regression, and how
# much of the chance of a false pass goes to showing that it crossed zero.
_MIRROR_LEVEL = 0.025
_CROSSING_SHARE = 0.1
# A slice of a pool need only rule out this many margins, since the pool rules out one.
_MARGINS_FOR_A_PART = 4
# There are many slices, so an unchanged target must pass each nearly always, at twice the noise.
_SLICE_PASSES, _SLICE_STEP = 0.995, 0.05


def changes_of(pairs: Pairs) -> dict[str, float]:
    return {
        x: now - then if abs(now - then) > _ROUNDING else 0.0 for x, (then, now) in pairs.items()
    }


def resolution_of(
    metric: Metric, limits: Limits, n: float, repeats: int, *, is_part: bool
) -> float:
    """The worsening that a pass must rule out. A slice's follows from its `n` scenarios."""
    given = max(limits.margin, limits.resolution or 0)
    if not (is_part and (limits.resolution or metric.parts)):
        return given
    asks, step = metric.asks * repeats, _SLICE_STEP * metric.reach
    least = least_margin(n, 2 * metric.estimator.noise, metric.reach, asks, _SLICE_PASSES)
    floor = limits.margin * _MARGINS_FOR_A_PART if metric.parts and metric.slice_of else 0
    return min(round(max(math.ceil(least / step) * step, given, floor), 9), metric.reach)


@dataclass
class Pairing:
    now: Side
    then: Side

    @cached_property
    def differences(self) -> Differences:
        return differences(self.then.result, self.now.result)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger.of(self.now, self.then, self.differences)

    @cached_property
    def changes(self) -> dict[str, float]:
        """Today less then, by scenario."""
        return changes_of(self.ledger.pairs)

    @cached_property
    def mismatch(self) -> str | None:
        """Why the two sides do not measure the same thing, if they do not."""
        now, then = self.now, self.then
        if now.result.scorer != then.result.scorer or now.metric.kind != then.metric.kind:
            return f"the scorer changed, from {then.result.scorer} to {now.result.scorer}"
        if now.result.repeats != then.result.repeats:
            was = count(then.result.repeats, "time")
            return f"it asked each scenario {was}, and today `repeats` is {now.result.repeats}"
        if now.metric.invalid or not (now.metric.values and then.metric.values):
            return None
        if now.metric.pooled != then.metric.pooled:
            differing = ", ".join(sorted({*now.metric.pooled} ^ {*then.metric.pooled}))
            return f"the conditions that it pools differ in {one_line(differing)}"
        sources, before = set(now.metric.sources.values()), set(then.metric.sources.values())
        if sources and before and sources.isdisjoint(before):
            return (
                f"it was scored by {one_line(min(before))}, and today by {one_line(min(sources))}"
            )
        return None

    @cached_property
    def weights(self) -> Metric:
        """Today's metric, with the classes and groups of the cases that only the release has."""
        today = {x for part in self.now.parts.values() for x in part.values}
        classes, groups = dict(self.now.metric.classes), dict(self.now.metric.groups)
        for own, before in ((classes, self.then.metric.classes), (groups, self.then.metric.groups)):
            own |= {x: name for x, name in before.items() if x not in today}
        return replace(self.now.metric, classes=classes, groups=groups)

    @cached_property
    def noise(self) -> float | None:
        """The variance of a scenario's change, were it asked once. It takes two recordings."""
        if self.mismatch or len(self.changes) < FEWEST_FOR_NOISE:
            return None
        # An edit to one prompt leaves the other conditions' replies as they were.
        if self.differences.same_replies_in.intersection(self.now.metric.conditions):
            return None
        parts = sum(x.state == "compared" for x in self.ledger.entries) / len(self.changes)
        asks = min(parts, self.now.metric.asks) * self.now.result.repeats
        return self.weights.variance(self.changes) * asks


class Test(NamedTuple):
    """The paired test of one set of values: those that were seen, or one of the fills."""

    changes: dict[str, float]
    change: Interval
    #: By the estimate, and at most.
    worse_by: float
    worst: float
    #: At most, if no unseen case is far worse than those seen. A failure must not rest on one.
    worst_seen: float
    p: float
    is_worse: bool
    is_better: bool


@dataclass
class Comparison(Pairing):
    release: str
    better: Better | None
    limits: Limits
    #: The check's level, before any look takes its share.
    alpha: float
    #: Whether it is one of the checks that a gate adds to the one that it was given.
    is_part: bool = False

    @cached_property
    def resolution(self) -> float:
        n = self.weights.effective_n({x.scenario for x in self.ledger.entries})
        repeats = self.now.result.repeats
        return resolution_of(self.now.metric, self.limits, n, repeats, is_part=self.is_part)

    def at(self, look: Look) -> tuple[Regression, list[Test]]:
        """The verdict, with the test of the pairs, if there are any, and of each fill."""
        then, margin = self.then.metric, self.limits.margin
        found = Regression("invalid", None, self.release, cause=self.mismatch)
        found.alpha = self.alpha * look.share_of_level
        found.before, found.before_low, found.before_high = then.estimate, then.low, then.high
        if found.cause or self.now.metric.lacks_scores:
            return found, []
        ledger = self.ledger.at(look)
        found.verdict, found.cases, found.paired = "inconclusive", ledger.counts, len(ledger.pairs)
        found.resolution = margin if look.is_early and not self.is_part else self.resolution
        seen = [self._test(ledger.pairs, look)] if ledger.pairs else []
        filled = [self._test(x, look) for x in ledger.fills(self.now.metric.bounds, self.better)]
        if not (tests := seen + filled):
            return found, []
        found.worst = max(each.worst for each in filled or seen)
        found.same_replies = ledger.same_target and not any(any(x.changes.values()) for x in tests)
        # A fill cannot fail a check, but one that would have failed it is no pass.
        regressed = [x.is_worse and x.worst_seen >= margin for x in tests]
        if found.same_replies or not (any(regressed) or found.worst >= found.resolution):
            found.verdict = "pass"
        if not seen:
            return found, []
        found.change, found.low, found.high = seen[0].change
        before = {x: pair[0] for x, pair in ledger.pairs.items()}
        found.paired_before = fmean(self.weights.contributions(before))
        found.p, found.confidence = seen[0].p, look.confidence
        if regressed[0]:
            found.verdict = "fail"
        elif found.verdict == "pass":
            found.worse_within_margin, found.improved = seen[0].is_worse, seen[0].is_better
        elif not (look.is_early or ledger.one_sided):
            found.settled_by = self._settled_by(tests, found.alpha)
        return found, tests

    def _test(self, pairs: Pairs, look: Look) -> Test:
        metric, alpha = self.weights, self.alpha * look.share_of_level
        changes = changes_of(pairs)
        interval = metric.interval(changes, look.confidence, (-metric.reach, metric.reach))
        worsening = {way: _toward(interval, way) for way in worse_directions(self.better)}
        sums: dict[str, float] = {}
        if self.better == "zero":
            # A shift is further from zero by the lesser of now - then and now + then, each taken
            # in the direction in which it ends up.
            sums = {scenario: sum(pair) for scenario, pair in pairs.items()}
            low, high = metric.bounds
            confidence = 1 - (1 - look.confidence) * _CROSSING_SHARE
            total = metric.interval(sums, confidence, (2 * low, 2 * high))
            for way, change in worsening.items():
                worsening[way] = Interval(*map(min, change, _toward(total, way)))

        def p_toward(way: int, values: Mapping[str, float]) -> float:
            return metric.estimator.p_of_rise([way * x for x in metric.contributions(values)])

        def lies_toward(way: int) -> bool:
            return not sums or p_toward(way, sums) <= _MIRROR_LEVEL * look.share_of_level

        way = max(worsening, key=lambda each: worsening[each].estimate)
        worse_by, p = worsening[way].estimate, p_toward(way, changes)
        moved = 1 if interval.estimate > 0 else -1
        worst = worst_seen = max(each.high for each in worsening.values())
        if p <= alpha and (near := metric.estimator.near(changes.values())):
            seen = _toward(metric.interval(changes, look.confidence, near), way)
            worst_seen = min(worst, seen.high)
        return Test(
            changes,
            interval,
            worse_by,
            worst,
            worst_seen,
            p,
            is_worse=worse_by > 0 and p <= alpha and lies_toward(way),
            is_better=worse_by < 0 and p_toward(moved, changes) <= alpha and lies_toward(-moved),
        )

    def _settled_by(self, tests: list[Test], alpha: float, more_repeats: float = 1) -> int | None:
        test = max(tests, key=lambda each: each.worst)
        # More of the same would hide as much, and a fill cannot fail.
        if test.worse_by - tests[0].worse_by > self.resolution / 2:
            return None
        parts = self.weights.contributions(test.changes)
        # Repeats average out chance, but not that a real change falls on some scenarios only.
        whole, size = variance(parts), abs(test.worse_by)
        step = self.now.metric.estimator.step
        real = min(whole, size * max(0, step - size)) / len(self.now.parts)
        spread = math.sqrt(real + (whole - real) / more_repeats)
        least, reach = len(parts) if more_repeats == 1 else 0, self.now.metric.reach
        units = scenarios_to_settle(
            test.worse_by, spread, least, self.resolution, alpha, bound=reach
        )
        return units and math.ceil(units * len(test.changes) / len(parts))

    def needs(self, found: Regression, tests: list[Test]) -> Needs:
        """What should settle an inconclusive verdict of the last look."""
        result, ledger = self.now.result, self.ledger
        if ledger.one_sided == {"added"} or (ledger.same_target and not tests):
            return Needs(len(result.scenarios))
        if not found.settled_by or found.alpha is None:
            return Needs()
        enough = (
            more
            for more in range(result.repeats + 1, _MOST_REPEATS + 1)
            if (self._settled_by(tests, found.alpha, more / result.repeats) or math.inf) * _HEADROOM
            <= found.paired
        )
        scenarios = _HEADROOM * found.settled_by * len(result.scenarios) / found.paired
        return Needs(math.ceil(scenarios), next(enough, None))


def _toward(interval: Interval, direction: int) -> Interval:
    estimate, *ends = (direction * each for each in interval)
    return Interval(estimate, min(ends), max(ends))
