"""The smallest regression that a gated check could catch."""

import math
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from functools import cache

from ..._calls.reply import MISSING
from ..._engine.metric import Metric
from ..._engine.result import ExperimentResult
from ..._gate.baseline import ReleasedTarget
from ..._gate.check import Check
from ..._judging.rating import UNRATED
from ..._stats import detectable_change, detectable_shift

POWER = 0.8
#: The share of answers taken to change by chance from one recording to the next.
ASSUMED_NOISE = 0.1
#: The standard deviation taken for a scenario's change in score, in points.
ASSUMED_SPREAD = 1.0

_detectable_change = cache(detectable_change)


@dataclass(frozen=True)
class Sensitivity:
    check: Check
    scenarios: int
    #: Whether replies that are not yet known decide how many scenarios count.
    upper_bound: bool
    #: None if the check is too small to catch any.
    smallest: float | None


def sensitivity(
    check: Check,
    result: ExperimentResult,
    alpha: float,
    baseline: ReleasedTarget | None,
    missing: Container[str],
) -> Sensitivity:
    metric = result.metrics[check.metric.partition(".")[2]]
    awaited = sum(why == UNRATED or MISSING in why for why in metric.unscored.values())
    n = metric.n + awaited
    stood_in = any(trial.cassette in missing for trial in result.trials())
    alpha /= _ways_tested(check, metric, baseline)
    effective = _as_if_unweighted(metric) or n
    if metric.is_score:
        smallest = detectable_shift(effective, alpha, ASSUMED_SPREAD, POWER)
    else:
        answers = 2 if metric.kind == "rate_change" else 1
        smallest = _detectable_change(effective, alpha, answers * ASSUMED_NOISE, POWER)
    # A worsening that is shown to be inside the margin passes, however significant.
    smallest = smallest and max(smallest, check.limits.margin)
    return Sensitivity(check, n, stood_in or bool(awaited), smallest)


def _ways_tested(check: Check, metric: Metric, baseline: ReleasedTarget | None) -> int:
    """Among how many comparisons the gate shares the check's chance of a false alarm."""
    one_limit = (check.limits.at_least is None) != (check.limits.at_most is None)
    ways = 2 if metric.better == "zero" or not (metric.better or one_limit) else 1
    for earlier in baseline.checks if baseline else ():
        if baseline and earlier.metric == check.metric and earlier.allowed:
            ways *= 1 + (earlier.allowed_in != baseline.release)
            ways *= 1 + ("unscored" in earlier.allowed)
    return ways


def _as_if_unweighted(metric: Metric) -> int:
    """For a balanced metric, how many equally weighted scenarios would be as precise."""
    sizes = Counter(metric.classes.values()).values()
    return round(len(sizes) ** 2 / math.fsum(1 / size for size in sizes)) if sizes else 0
