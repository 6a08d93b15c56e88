"""A metric against the same metric in one release, paired by scenario."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from .._engine.metric import Better, Metric
from .._engine.result import ExperimentResult
from .._stats import Interval, scenarios_to_settle, variance
from .._util.text import count, one_line
from .check import Needs, Regression
from .looks import Look
from .noise import FEWEST_FOR_NOISE

#: The share of a release's scenarios, or of a metric's cases, that a comparison needs.
LEAST_KEPT = 0.8
_MOST_REPEATS = 20
# Equal means can differ by this much in floating point, and a sign test would count it.
_ROUNDING = 1e-12
# `settled_by` scenarios settle a check only half of the time, so advice asks for more.
_HEADROOM = 1.5
# For a signed shift: how often one that only changed its sign may be called a regression, and how
# much of the chance of a false pass goes to showing that it crossed zero.
_MIRROR_LEVEL = 0.025
_CROSSING_SHARE = 0.1


@dataclass(frozen=True)
class Side:
    """One side of a comparison."""

    result: ExperimentResult
    metric: Metric


def worse_directions(better: Better | None) -> tuple[int, ...]:
    return {"lower": (1,), "higher": (-1,)}.get(better or "", (1, -1))


def paired_changes(now: Side, then: Side) -> dict[str, float]:
    return Pairing(now, then).changes


@dataclass
class Pairing:
    now: Side
    then: Side

    @cached_property
    def unchanged(self) -> list[str]:
        """The scenarios that both sides have, asked today or not."""
        digests = {scenario.id: scenario.digest for scenario in self.then.result.scenarios}
        today = (*self.now.result.scenarios, *self.now.result.unasked)
        return [each.id for each in today if digests.get(each.id) == each.digest]

    @cached_property
    def _scored_on_both(self) -> list[str]:
        values, before = self.now.metric.values, self.then.metric.values
        return [each for each in self.unchanged if each in values and each in before]

    @cached_property
    def changes(self) -> dict[str, float]:
        """Today less then, for each scenario that is unchanged and was scored alike."""
        now, then = self.now.metric, self.then.metric
        return {
            each: change if abs(change := now.values[each] - then.values[each]) > _ROUNDING else 0.0
            for each in self._scored_on_both
            # A value that needed no rating, such as "did not flip", is like any other.
            if each not in now.sources or then.sources.get(each) in (None, now.sources[each])
        }

    @property
    def rated_by_another(self) -> int:
        return len(self._scored_on_both) - len(self.changes)

    @cached_property
    def _unpaired(self) -> set[str]:
        return (
            self.now.metric.values.keys() | self.then.metric.values.keys()
        ) - self.changes.keys()

    @cached_property
    def mismatch(self) -> str | None:
        """Why the two sides do not measure the same thing, if they do not."""
        now, then = self.now, self.then
        if now.result.scorer != then.result.scorer or now.metric.kind != then.metric.kind:
            return f"the scorer changed, from {then.result.scorer} to {now.result.scorer}"
        if now.result.repeats != then.result.repeats:
            was = count(then.result.repeats, "time")
            return f"it asked each scenario {was}, and today `repeats` is {now.result.repeats}"
        if now.metric.invalid or not now.metric.values:
            return None
        if now.metric.pooled != then.metric.pooled:
            differing = ", ".join(sorted({*now.metric.pooled} ^ {*then.metric.pooled}))
            return f"the conditions that it pools differ in {one_line(differing)}"
        sources, before = set(now.metric.sources.values()), set(then.metric.sources.values())
        disjoint = sources and before and sources.isdisjoint(before)
        if disjoint or len(self.changes) < LEAST_KEPT * len(self._scored_on_both):
            was, is_now = min(before - sources or before), min(sources - before or sources)
            return f"it was scored by {one_line(was)}, and today by {one_line(is_now)}"
        return None

    @property
    def drift(self) -> str | None:
        """How too few of the release's scenarios are left, if so."""
        now, total = self.now.result, len(self.then.result.scenarios)
        if (kept := len(self.unchanged)) >= LEAST_KEPT * total:
            return None
        sampled = now.available > len(now.scenarios) + len(now.unasked) < total
        hint = ", as today's `sample` is smaller" if sampled else ""
        return f"only {kept:,} of its {total:,} scenarios are here and unchanged{hint}"

    @cached_property
    def _shared_replies(self) -> set[str]:
        """Today's cassettes that the release rests on too."""
        if self.now.result.pins == self.then.result.pins:
            return set(self.now.result.pins)
        # A cassette's name starts with its model's, which may have been renamed.
        before = {(name.partition("/")[2], x) for name, x in self.then.result.pins.items()}
        today = self.now.result.pins.items()
        return {name for name, x in today if (name.partition("/")[2], x) in before}

    @property
    def same_replies(self) -> bool:
        sizes = (len(each.result.pins) for each in (self.now, self.then))
        return len(self._shared_replies) >= min(sizes)

    @cached_property
    def noise(self) -> float | None:
        """The variance of a scenario's change, were it asked once. It takes two recordings."""
        metric, result = self.now.metric, self.now.result
        if self.mismatch or self.same_replies or len(self.changes) < FEWEST_FOR_NOISE:
            return None
        # An edit to one prompt leaves the other conditions' replies as they were.
        read = (x.cassette for x in result.trials() if x.condition in metric.conditions)
        if not self._shared_replies.isdisjoint(read):
            return None
        return metric.variance(self.changes) * result.repeats


@dataclass
class Comparison(Pairing):
    release: str
    better: Better | None
    margin: float
    #: The check's level, before any look takes its share.
    alpha: float

    def at(self, look: Look, cause: str | None) -> Regression | None:
        """None where today has no value to compare. With a `cause`, the verdict is invalid."""
        now, then = self.now.metric, self.then.metric
        found = Regression("invalid", None, self.release, cause=cause)
        found.alpha = self.alpha * look.share_of_level
        found.before, found.before_low, found.before_high = then.estimate, then.low, then.high
        if cause or now.invalid:
            return found
        if not now.values:
            return None
        changes = {each: self.changes[each] for each in sorted(look.seen(self.changes.keys()))}
        found.verdict, found.paired = "inconclusive", len(changes)
        found.unpaired = len(look.seen(self._unpaired))
        found.same_replies = self.same_replies
        if changes:
            self._test(found, changes, look)
        return found

    def _test(self, found: Regression, changes: Mapping[str, float], look: Look) -> None:
        metric, alpha = self.now.metric, self.alpha * look.share_of_level
        interval = metric.interval(changes, look.confidence, (-metric.reach, metric.reach))
        found.change, found.low, found.high = interval
        found.confidence = look.confidence
        worsening = {way: _toward(interval, way) for way in worse_directions(self.better)}
        sums: dict[str, float] = {}
        if self.better == "zero":
            # A shift is further from zero by the lesser of now - then and now + then, each taken
            # in the direction in which it ends up.
            sums = {each: metric.values[each] + self.then.metric.values[each] for each in changes}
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
        worse_by = worsening[way].estimate
        found.p = p_toward(way, changes)
        found.worst = max(each.high for each in worsening.values())
        is_worse = worse_by > 0 and found.p <= alpha and lies_toward(way)
        if found.worst < self.margin:
            found.verdict, found.worse_within_margin = "pass", is_worse
        elif is_worse:
            found.verdict = "fail"
        elif not look.is_early:
            found.settled_by = self._settled_by(worse_by, alpha)
        if worse_by < 0:
            moved = 1 if interval.estimate > 0 else -1
            found.improved = p_toward(moved, changes) <= alpha and lies_toward(-moved)

    def _settled_by(self, worse_by: float, alpha: float, more_repeats: float = 1) -> int | None:
        parts = self.now.metric.contributions(self.changes)
        # Repeats average out chance, but not that a real change falls on some scenarios only.
        whole = variance(parts)
        real = min(whole, abs(worse_by) * max(0, 1 - abs(worse_by)))
        spread = math.sqrt(real + (whole - real) / more_repeats)
        least = len(parts) if more_repeats == 1 else 0
        reach = self.now.metric.reach
        units = scenarios_to_settle(worse_by, spread, least, self.margin, alpha, bound=reach)
        return units and math.ceil(units * len(self.changes) / len(parts))

    def needs(self, found: Regression) -> Needs:
        """What should settle an inconclusive verdict of the last look."""
        if not found.settled_by or found.change is None or found.alpha is None:
            return Needs()
        worse_by = max(way * found.change for way in worse_directions(self.better))
        repeats = self.now.result.repeats
        enough = (
            more
            for more in range(repeats + 1, _MOST_REPEATS + 1)
            if (self._settled_by(worse_by, found.alpha, more / repeats) or math.inf) * _HEADROOM
            <= found.paired
        )
        scenarios = _HEADROOM * found.settled_by * len(self.unchanged) / found.paired
        return Needs(math.ceil(scenarios), next(enough, None))


def _toward(interval: Interval, direction: int) -> Interval:
    estimate, *ends = (direction * each for each in interval)
    return Interval(estimate, min(ends), max(ends))
