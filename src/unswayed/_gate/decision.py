"""Puts a metric's threshold, regression, unscored share and known weaknesses into one outcome."""

from collections.abc import Callable, Iterable

from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._util.text import count, one_line
from . import figures
from .audit_verdict import hold_to_audit
from .baseline import Baseline, level
from .cases import absent_classes
from .check import LASTING_FAILURES, Check, Limits, Threshold, Verdict
from .holding import HeldTo, held_to, hold, pairing_notes
from .looks import Look, looks
from .regression import Side
from .replies import hold_unscored, unscored_share, worst_examples


def decide(
    metric: Metric,
    result: ExperimentResult,
    limits: Limits,
    baseline: Baseline | None = None,
    *,
    strict: bool = False,
    new_slices: int = 0,
    doubts: Callable[[Check], Iterable[str]] = lambda check: (),
) -> Check:
    """The verdict of the first look that settles the check. Later scenarios do not change it.

    `new_slices` is how many slices that the baseline did not gate share this check's level.
    `doubts` gives any reasons to distrust a pass that lie outside the figures.
    """
    now, alpha = Side(result, metric), level(metric, limits, baseline) / (1 + new_slices)
    held = held_to(now, limits, baseline, alpha) if baseline else []
    *early, last = looks(baseline.latest.plans.get(result.name) if baseline else None, result)
    unasked = {each.id for each in result.unasked}

    def at(look: Look) -> Check:
        return _at(look, now, limits, baseline, held, alpha)

    # A target that has given one answer so far may yet give another.
    for look in early if "one answer" not in metric.invalid else ():
        if look.seen(unasked):
            continue
        check = at(look)
        if check.new_failures or (not check.undecided and (check.n or check.failures)):
            check.undecided, check.decided_after = [], len(look.ids or ())
            planned = len(result.scenarios) + len(unasked)
            check.notes.append(f"Decided after {check.decided_after:,} of {planned:,} scenarios.")
            if not unasked:
                _show_whole(check, metric, at(last))
            break
    else:
        check = at(last)
        check.open = bool(unasked)
    if not check.open:
        hold_to_audit(check, now, baseline, alpha, [*early, last])
        check.undecided += doubts(check)
    if strict and check.undecided:
        check.failures["undecided"] = f"Undecided, under --sway-strict: {check.undecided[0]}"
    _conclude(check, now)
    return check


def _at(
    look: Look,
    now: Side,
    limits: Limits,
    baseline: Baseline | None,
    held: list[HeldTo],
    alpha: float,
) -> Check:
    metric = now.metric if look.ids is None else now.metric.only(look.ids)
    check = Check(
        target=now.result.target,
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
        beside=beside_words(metric, now.result),
        failures=dict(metric.invalid),
    )
    for condition, n in metric.lacking.items():
        check.notes.append(f"Left out: {count(n, 'scenario')} with no {condition} condition.")
    hold_unscored(check, metric, now.result, look, alpha)
    if absent := absent_classes(now, look):
        check.undecided.append(
            f"Each answer counts equally in it, but no scenario whose answer is {absent} is scored."
        )
    if baseline:
        _hold_to_baseline(check, metric, baseline, held, look)
    # Every look, slice and threshold is one more chance of a false alarm for an unchanged target.
    released = baseline.latest.checks_of(metric.name) if baseline else []
    was_met = any(x.limits.threshold == limits.threshold and not x.failures for x in released)
    if look.is_early:
        _hold_to_threshold(check, metric, look, alpha * look.share_of_level)
    else:
        _hold_to_threshold(check, metric, look, alpha if was_met or metric.slice_of else None)
    return check


def _show_whole(check: Check, metric: Metric, last: Check) -> None:
    """Where everything was recorded, a check that was decided early shows the whole figure."""
    check.estimate, check.low, check.high = metric.estimate, metric.low, metric.high
    check.n, check.unscored = metric.n, len(metric.unscored)
    if check.new_failures:
        # It fails already. Naming every weakness lets one `accept --allow` take them all in.
        check.threshold = check.threshold if "threshold" in check.failures else last.threshold
        check.failures |= {k: why for k, why in last.failures.items() if k in LASTING_FAILURES}
    elif why := next(iter(last.new_failures.values()), None):
        check.notes.append(f"That verdict stands, but all the scenarios together differ. {why}")


def _hold_to_baseline(
    check: Check, metric: Metric, baseline: Baseline, held: list[HeldTo], look: Look
) -> None:
    check.allowed, check.allowed_in = baseline.weakness(metric.name, check.limits)
    known = [x.release for x in (*baseline.heads, *baseline.anchors_of(metric.name))]
    if check.allowed_in and check.allowed_in not in known:
        check.failures["comparison"] = (
            f"The release {check.allowed_in}, which first allowed this weakness, is gone. "
            "Restore its file, or allow the check again."
        )
    elif lost := baseline.lost_anchors.get(metric.name):
        check.failures["comparison"] = (
            f"The release {lost}, which anchors this check, is gone. "
            "Restore its file, or allow the check."
        )
    for each in held:
        hold(check, each, look)
    noises = [x.comparison.noise for x in held if x.role == "latest"]
    noises += [x.noise for x in baseline.latest.checks_of(metric.name)]
    check.noise = next((x for x in noises if x is not None), None)
    widest = max((x.limits.margin for x in baseline.latest.checks_of(metric.name)), default=None)
    if widest and check.limits.margin > widest:
        was, now = (figures.size(x, check.kind) for x in (widest, check.limits.margin))
        check.notes.append(f"Its margin is {now}, and was {was} in {baseline.latest.release}.")
    if check.regression:
        check.notes += pairing_notes(check.regression)
    elif metric.values and not metric.invalid:
        release = baseline.latest.release
        check.notes.append(f"Not compared with {release}, which has no valid figure for it.")
        if not check.comparisons:
            # A miss is excused only while a comparison shows that it has not grown.
            check.allowed = [kind for kind in check.allowed if kind != "threshold"]


def beside_words(metric: Metric, result: ExperimentResult) -> str | None:
    if metric.beside is None:
        return None
    name = metric.beside.partition(".")[2]
    other = result.metrics[name]
    other = other.only(metric.members) if metric.slice_of else other
    return f"{name.replace('_', ' ')} {figures.figure(other.estimate, other.kind)}"


def _hold_to_threshold(check: Check, metric: Metric, look: Look, alpha: float | None) -> None:
    limits = check.limits
    if limits.at_least is None and limits.at_most is None:
        if check.regression is None and not check.failures:
            check.undecided.append("With no threshold and nothing to compare, it cannot fail yet.")
        return
    if metric.invalid or metric.estimate is None:
        check.threshold = Threshold("invalid") if check.failures else None
        return
    check.threshold = Threshold(_threshold_verdict(metric, limits, look, alpha))
    required = figures.limit(limits, metric.kind)
    if check.threshold.verdict == "fail":
        check.failures["threshold"] = f"It must be {required}, and its whole interval misses that."
    elif check.threshold.verdict == "inconclusive":
        paired = check.regression is not None and check.regression.paired > 0
        nearly = metric.slice_of and limits.nearly_admit(*metric.interval(metric.values))
        compared = paired and "threshold" not in check.allowed
        if nearly and not look.is_early:
            margin = figures.size(limits.margin, metric.kind)
            check.notes.append(
                f"Its figure is {required}, and its interval crosses that by less than the margin "
                f"of {margin}, which is enough for a slice."
            )
        elif limits.admit(metric.estimate) or look.is_early or compared:
            check.undecided.append(figures.near_limit_sentence(check))
        else:
            check.failures["threshold"] = figures.near_limit_sentence(check)
    if look.is_early:
        return
    extremes = (metric.interval(dict.fromkeys(metric.values, bound)) for bound in metric.bounds)
    if all(limits.verdict(each.low, each.high) != "fail" for each in extremes):
        check.notes.append(
            f"With {count(metric.n, 'scenario')}, it is too small for its interval ever to fail."
        )


def _threshold_verdict(metric: Metric, limits: Limits, look: Look, alpha: float | None) -> Verdict:
    """With `alpha`, a failure must be significant at that level too."""
    confidence = look.threshold_confidence
    verdict = limits.verdict(*metric.interval(metric.values, confidence)[1:])
    if verdict == "fail" and alpha:
        return limits.verdict(*metric.interval(metric.values, max(confidence, 1 - 2 * alpha))[1:])
    return verdict


def _conclude(check: Check, now: Side) -> None:
    was_weak = bool(check.allowed)
    check.allowed = [kind for kind in check.allowed if kind in check.failures]
    if check.new_failures:
        check.outcome = "failed"
    elif check.failures:
        check.outcome = "xfailed"
    elif not check.n and not check.undecided:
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
        shares = unscored_share(metric, now.result).values
        return {name: share for name, share in shares.items() if share}
    return dict.fromkeys(metric.values, 0) if "one answer" in kinds else {}
