"""A metric against its fixed limits."""

from .._engine.metric import Metric
from .check import Limits, Verdict


def threshold_verdict(low: float, high: float, limits: Limits) -> Verdict:
    """Pass or fail only when the whole interval lies on one side."""
    if limits.admit(low) and limits.admit(high):
        return "pass"
    too_high = limits.at_most is not None and low > limits.at_most
    too_low = limits.at_least is not None and high < limits.at_least
    return "fail" if too_high or too_low else "inconclusive"


def could_fail(metric: Metric, limits: Limits) -> bool:
    """Whether the worst possible replies would fail, with this many scenarios."""
    worst = (metric.interval(dict.fromkeys(metric.values, bound)) for bound in metric.bounds)
    return any(threshold_verdict(each.low, each.high, limits) == "fail" for each in worst)
