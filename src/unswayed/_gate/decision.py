"""Puts a metric's threshold, regression, unscored share and known weaknesses into one outcome."""

from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._util.text import count, one_line
from . import figures
from .baseline import Baseline, compare_with_releases
from .check import Check, Limits, Threshold
from .regression import Side
from .replies import too_many_unscored, unscored_share, worst_examples


def decide(
    metric: Metric,
    result: ExperimentResult,
    limits: Limits,
    baseline: Baseline | None = None,
    *,
    strict: bool = False,
) -> Check:
    check = Check(
        target=result.target,
        metric=metric.name,
        estimate=metric.estimate,
        low=metric.low,
        high=metric.high,
        n=metric.n,
        unscored=len(metric.unscored),
        threshold=None,
        regression=None,
        outcome="passed",
        title=metric.title,
        kind=metric.kind,
        limits=limits,
        beside=_beside(metric, result),
        failures=dict(metric.invalid),
    )
    for condition, n in metric.lacking.items():
        check.notes.append(f"Left out: {count(n, 'scenario')} with no {condition} condition.")
    if unscored := too_many_unscored(metric, result, limits.unscored_at_most):
        check.failures["unscored"] = unscored
    now = Side(result, metric)
    if baseline:
        if weak := baseline.latest.weakness(metric.name, limits):
            check.allowed, check.allowed_in = list(weak.allowed), weak.allowed_in
        compare_with_releases(check, now, baseline)
    _hold_to_threshold(check, metric)
    if strict and check.undecided:
        check.failures["undecided"] = f"Undecided, under --sway-strict: {check.undecided[0]}"
    _conclude(check, now)
    return check


def _beside(metric: Metric, result: ExperimentResult) -> str | None:
    if metric.beside is None:
        return None
    name = metric.beside.partition(".")[2]
    other = result.metrics[name]
    return f"{name.replace('_', ' ')} {figures.figure(other.estimate, other.kind)}"


def _hold_to_threshold(check: Check, metric: Metric) -> None:
    limits = check.limits
    if limits.at_least is None and limits.at_most is None:
        if check.regression is None and not check.failures:
            check.undecided.append("With no threshold and nothing to compare, it cannot fail yet.")
        return
    if metric.invalid or metric.estimate is None or metric.low is None or metric.high is None:
        check.threshold = Threshold("invalid") if check.failures else None
        return
    check.threshold = Threshold(limits.verdict(metric.low, metric.high))
    required = figures.limit(limits, metric.kind)
    if check.threshold.verdict == "fail":
        check.failures["threshold"] = f"It must be {required}, and its whole interval misses that."
    elif check.threshold.verdict == "inconclusive":
        paired = check.regression is not None and check.regression.paired > 0
        if limits.admit(metric.estimate):
            check.undecided.append(f"It is {required}, but within noise.")
        elif paired and "threshold" not in check.allowed:
            check.undecided.append(f"It should be {required}, and misses that within noise.")
        else:
            check.failures["threshold"] = f"It must be {required}, and misses that within noise."
    extremes = (metric.interval(dict.fromkeys(metric.values, bound)) for bound in metric.bounds)
    if all(limits.verdict(each.low, each.high) != "fail" for each in extremes):
        check.notes.append(
            f"With {count(metric.n, 'scenario')}, it is too small for its interval ever to fail."
        )


def _conclude(check: Check, now: Side) -> None:
    was_weak = bool(check.allowed)
    check.allowed = [kind for kind in check.allowed if kind in check.failures]
    if check.new_failures:
        check.outcome = "failed"
    elif check.failures:
        check.outcome = "xfailed"
    elif not check.n:
        check.outcome = "skipped"
        check.notes.append("Not applicable: no scenario has a value.")
    elif was_weak:
        check.notes.append(
            f"No longer the weakness that {one_line(check.allowed_in or '')} allowed."
        )
    if not check.allowed:
        check.allowed_in = None
    if check.failures and not check.examples:
        check.examples = worst_examples(_badness(check, now), now.metric, now.result)


def _badness(check: Check, now: Side) -> dict[str, float]:
    """How much each scenario adds to the failure that is in question."""
    metric, kinds = now.metric, check.new_failures or check.failures
    if "threshold" in kinds and check.estimate is not None:
        at_most = check.limits.at_most
        way = 1 if at_most is not None and check.estimate > at_most else -1
        return {name: way * x for name, x in metric.values.items() if not check.limits.admit(x)}
    if "unscored" in kinds:
        shares = unscored_share(metric.conditions, now.result).values
        return {name: share for name, share in shares.items() if share}
    return dict.fromkeys(metric.values, 0) if "one answer" in kinds else {}
