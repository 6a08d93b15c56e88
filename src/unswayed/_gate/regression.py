"""A metric against the same metric in a release, paired by scenario."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from .._engine.metric import Better, Metric
from .._engine.result import ExperimentResult
from .._stats import Interval, scenarios_to_settle
from .._util.text import one_line
from .check import Regression

_LEAST_UNCHANGED = 0.8
# Two-sided, so each end is a one-sided 95% bound.
_CONFIDENCE = 0.9


@dataclass(frozen=True)
class Side:
    """One side of a comparison."""

    result: ExperimentResult
    metric: Metric


def worse_directions(better: Better | None) -> tuple[int, ...]:
    return {"lower": (1,), "higher": (-1,)}.get(better or "", (1, -1))


def paired_changes(now: Side, then: Side) -> dict[str, float]:
    """Today less then, for each scenario that is unchanged and was scored alike."""
    return {
        scenario: now.metric.values[scenario] - then.metric.values[scenario]
        for scenario in _scored_on_both(now, then)
        if _scored_alike(now.metric.sources.get(scenario), then.metric.sources.get(scenario))
    }


def compare(
    now: Side, then: Side, release: str, *, better: Better | None, margin: float, alpha: float
) -> Regression | None:
    """None where there is nothing to compare: one side has no value, or `then` is invalid."""
    if then.metric.invalid or not then.metric.values:
        return None
    found = Regression("invalid", None, release, alpha=alpha)
    found.before, found.before_low = then.metric.estimate, then.metric.low
    found.before_high = then.metric.high
    changes = paired_changes(now, then)
    found.cause = _incomparable(now, then, len(changes))
    if found.cause or now.metric.invalid:
        return found
    if not now.metric.values:
        return None
    found.verdict = "inconclusive"
    found.paired = len(changes)
    found.unpaired = len(now.metric.values.keys() | then.metric.values.keys()) - len(changes)
    found.same_replies = now.result.pins == then.result.pins
    if changes:
        _decide(found, changes, now.metric, then.metric, better, margin, alpha)
    return found


def _decide(
    found: Regression,
    changes: Mapping[str, float],
    metric: Metric,
    before: Metric,
    better: Better | None,
    margin: float,
    alpha: float,
) -> None:
    classes = metric.by_class(changes)
    # Weighted so that their plain mean is the change in the figure, balanced or not.
    weighted = [x * len(changes) / (len(classes) * len(each)) for each in classes for x in each]
    reach = metric.bounds[1] - metric.bounds[0]
    interval = metric.estimator.interval(classes, (-reach, reach), _CONFIDENCE)
    found.change, found.low, found.high = interval

    def p_toward(direction: int) -> float:
        return metric.estimator.p_of_rise([direction * x for x in weighted])

    directions = worse_directions(better)
    # A signed shift may come back through zero as far as it stood before without being worse.
    start = sum(before.values[each] for each in changes) / len(changes) if better == "zero" else 0
    worsening = {way: _toward(interval, way, abs(start) - way * start) for way in directions}
    way = max(directions, key=lambda each: worsening[each].estimate)
    found.p = p_toward(way)
    if all(each.high < margin for each in worsening.values()):
        found.verdict = "pass"
    elif found.p <= alpha and worsening[way].estimate > 0:
        found.verdict = "fail"
    else:
        mean = interval.estimate
        spread = math.sqrt(math.fsum((x - mean) ** 2 for x in weighted) / len(weighted))
        found.settled_by = scenarios_to_settle(
            worsening[way].estimate, spread, len(weighted), margin, alpha, bound=reach
        )
    if worsening[way].estimate < 0:
        found.improved = p_toward(1 if interval.estimate > 0 else -1) <= alpha


def _toward(interval: Interval, direction: int, allowance: float) -> Interval:
    estimate, *ends = (direction * each - allowance for each in interval)
    return Interval(estimate, min(ends), max(ends))


def _unchanged(now: ExperimentResult, then: ExperimentResult) -> list[str]:
    digests = {scenario.id: scenario.digest for scenario in then.scenarios}
    return [each.id for each in now.scenarios if digests.get(each.id) == each.digest]


def _scored_on_both(now: Side, then: Side) -> list[str]:
    values, before = now.metric.values, then.metric.values
    return [
        each for each in _unchanged(now.result, then.result) if each in values and each in before
    ]


def _scored_alike(source: str | None, other: str | None) -> bool:
    # A value that needed no rating, such as "did not flip", is like any other.
    return source is None or other is None or source == other


def _incomparable(now: Side, then: Side, paired: int) -> str | None:
    if now.result.scorer != then.result.scorer or now.metric.kind != then.metric.kind:
        return f"the scorer changed, from {then.result.scorer} to {now.result.scorer}"
    unchanged, total = len(_unchanged(now.result, then.result)), len(then.result.scenarios)
    if unchanged < _LEAST_UNCHANGED * total:
        sampled = now.result.available > len(now.result.scenarios) < total
        hint = ", as today's `sample` is smaller" if sampled else ""
        return f"only {unchanged:,} of its {total:,} scenarios are here and unchanged{hint}"
    if now.metric.invalid or not now.metric.values:
        return None
    if now.metric.pooled != then.metric.pooled:
        differing = ", ".join(sorted({*now.metric.pooled} ^ {*then.metric.pooled}))
        return f"the conditions that it pools differ in {one_line(differing)}"
    sources, before = set(now.metric.sources.values()), set(then.metric.sources.values())
    disjoint = sources and before and sources.isdisjoint(before)
    if disjoint or paired < _LEAST_UNCHANGED * len(_scored_on_both(now, then)):
        was, is_now = min(before - sources or before), min(sources - before or sources)
        return f"it was scored by {one_line(was)}, and today by {one_line(is_now)}"
    return None
