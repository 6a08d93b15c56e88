"""The smallest regression that a gated check could catch."""

import math
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

from ..._calls.reply import MISSING
from ..._engine.metric import Metric
from ..._engine.result import ExperimentResult
from ..._gate.baseline import Baseline, level
from ..._gate.check import Check
from ..._judging.rating import UNRATED

POWER = 0.8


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
    baseline: Baseline | None,
    checks: int,
    missing: Container[str],
) -> Sensitivity:
    metric = result.metrics[check.metric.partition(".")[2]]
    awaited = sum(why == UNRATED or MISSING in why for why in metric.unscored.values())
    n = metric.n + awaited
    stood_in = any(trial.cassette in missing for trial in result.trials())
    alpha = level(metric, check.limits, baseline, checks)
    smallest = metric.estimator.detectable(_as_if_unweighted(metric) or n, alpha, POWER)
    # A worsening that is shown to be inside the margin passes, however significant.
    smallest = smallest and max(smallest, check.limits.margin)
    return Sensitivity(check, n, stood_in or bool(awaited), smallest)


def _as_if_unweighted(metric: Metric) -> int:
    """For a balanced metric, how many equally weighted scenarios would be as precise."""
    sizes = Counter(metric.classes.values()).values()
    return round(len(sizes) ** 2 / math.fsum(1 / size for size in sizes)) if sizes else 0
