"""What a check is held to from past releases, and what comparing with them says of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._engine.metric import Better, Metric
from .._engine.result import ExperimentResult
from .._util.text import count
from . import figures
from .check import RUN_FALSE_ALARMS, Check, Limits, Regression
from .regression import Side, compare, paired_changes, worse_directions
from .replies import unscored_share, worst_examples


@dataclass(frozen=True)
class ReleasedTarget:
    """One target's part of a release."""

    release: str
    target: str
    experiments: Mapping[str, ExperimentResult]
    checks: Sequence[Check]

    def side(self, metric: Metric) -> Side | None:
        experiment, _, name = metric.name.partition(".")
        result = self.experiments.get(experiment)
        return Side(result, result.metrics[name]) if result and name in result.metrics else None

    def weakness(self, metric: str, limits: Limits) -> Check | None:
        """Its check of this metric, if that was allowed to fail."""
        namesakes = [each for each in self.checks if each.metric == metric]
        # Where a metric is gated twice, allowing the tight limit must not excuse the loose one.
        alike = [each for each in namesakes if each.limits.threshold == limits.threshold]
        return next((each for each in reversed(alike or namesakes) if each.allowed), None)


@dataclass(frozen=True)
class Baseline:
    latest: ReleasedTarget
    #: By name, the releases that first allowed the latest one's weaknesses.
    first_allowed: Mapping[str, ReleasedTarget] = field(default_factory=dict)


def gone_checks(target: str, baseline: Baseline, checks: Sequence[Check]) -> list[Check]:
    """A failing check for each that the baseline gated and these do not."""
    gated = {check.metric for check in checks if check.target == target}
    gone = {check.metric: check for check in baseline.latest.checks if check.metric not in gated}
    return [_gone(target, check, baseline.latest.release) for check in gone.values()]


def _gone(target: str, was: Check, release: str) -> Check:
    why = (
        f"{release} gated it, and no test does now. Restore the test, "
        f"or let it go with `unswayed accept NAME --allow {was.metric}`."
    )
    return Check(
        target, was.metric, None, None, None, 0, 0, None, None, "failed",
        was.title, was.kind, was.limits, failures={"gone": why},
    )  # fmt: skip


def _better(metric: Metric, limits: Limits) -> Better | None:
    if metric.better or (limits.at_least is None) == (limits.at_most is None):
        return metric.better
    return "lower" if limits.at_least is None else "higher"


def level(metric: Metric, limits: Limits, baseline: Baseline | None, checks: int = 1) -> float:
    """The p-value at which one comparison of this check, in one direction, shows a regression.

    A run's chance of a false alarm is split among the baseline's checks, so that no verdict depends
    on which tests run today. With no baseline, `checks` is how many the first release will gate.
    """
    ways = len(worse_directions(_better(metric, limits)))
    if baseline:
        checks = len(baseline.latest.checks)
        if weak := baseline.latest.weakness(metric.name, limits):
            ways *= 1 + (weak.allowed_in != baseline.latest.release)
            ways *= 1 + ("unscored" in weak.allowed)
    return RUN_FALSE_ALARMS / max(1, checks) / ways


def compare_with_releases(check: Check, now: Side, baseline: Baseline) -> None:
    releases = [baseline.latest]
    if check.allowed_in and check.allowed_in != baseline.latest.release:
        if first := baseline.first_allowed.get(check.allowed_in):
            releases.append(first)
        else:
            check.failures["comparison"] = (
                f"The release {check.allowed_in}, which first allowed this weakness, is gone. "
                "Restore its file, or allow the check again."
            )
    watch_unscored = "unscored" in check.allowed and "unscored" in check.failures
    alpha = level(now.metric, check.limits, baseline)
    better = _better(now.metric, check.limits)
    for released in releases:
        if (then := released.side(now.metric)) is None:
            continue
        found = compare(
            now, then, released.release, better=better, margin=check.limits.margin, alpha=alpha
        )
        if released is baseline.latest:
            check.regression = found
        else:
            check.since_allowed = found
        if found:
            found.improved &= "unscored" not in check.failures
            _take_regression(check, found, now, then, better)
        if watch_unscored:
            _watch_unscored(check, now, then, released.release, alpha)
    for found in (check.regression, check.since_allowed):
        if found and found.verdict == "inconclusive":
            check.undecided.append(_undecided(check, found))
            break
    if check.regression:
        check.notes += _pairing_notes(check.regression)
    elif now.metric.values and not now.metric.invalid:
        release = baseline.latest.release
        check.notes.append(f"Not compared with {release}, which has no valid figure for it.")


def _take_regression(
    check: Check, found: Regression, now: Side, then: Side, better: Better | None
) -> None:
    if found.cause:
        why = f"It cannot be compared with {found.release}: {found.cause}."
        check.failures.setdefault("comparison", why)
    if found.verdict != "fail" or "regression" in check.failures:
        return
    assert found.change is not None
    first = ", which first allowed it" if found is check.since_allowed else ""
    bounds = " to ".join(figures.change(x or 0, check.kind) for x in (found.low, found.high))
    check.failures["regression"] = (
        f"It regressed since {found.release}{first}: {figures.change(found.change, check.kind)} "
        f"over {count(found.paired, 'paired scenario')} (90% interval {bounds}, p={found.p:.2g}; "
        f"the margin is {figures.size(check.limits.margin, check.kind)})."
    )
    way = max(worse_directions(better), key=lambda each: each * (found.change or 0))
    worse = {name: way * x for name, x in paired_changes(now, then).items() if way * x > 0}
    check.examples = worst_examples(worse, now.metric, now.result, then.result)


def _watch_unscored(check: Check, now: Side, then: Side, release: str, alpha: float) -> None:
    """Allowing some unscored replies must not allow any number of them."""
    shares = [Side(x.result, unscored_share(now.metric.conditions, x.result)) for x in (now, then)]
    # The share is pooled, and losing one condition whole must show among many.
    margin = shares[0].metric.estimator.margin / len(now.metric.conditions)
    found = compare(shares[0], shares[1], release, better="lower", margin=margin, alpha=alpha)
    if found and found.cause:
        why = f"Its unscored share cannot be compared with {release}: {found.cause}."
        check.failures.setdefault("comparison", f"{why} Run `unswayed rebase`.")
    elif found and found.verdict == "fail":
        rise = figures.change(found.change or 0, "share")
        why = f"Its unscored share regressed since {release}: {rise} (p={found.p:.2g})."
        check.failures.setdefault("regression", why)


def _undecided(check: Check, found: Regression) -> str:
    margin = figures.size(check.limits.margin, check.kind)
    needed = f" About {found.settled_by:,} would settle it." if found.settled_by else ""
    opening = "The replies are the baseline's own, but " if found.same_replies else ""
    pairs = count(found.paired, "paired scenario")
    return (
        f"{opening}{pairs} cannot rule out a worsening of {margin} since {found.release}.{needed}"
    )


def _pairing_notes(found: Regression) -> list[str]:
    notes = []
    if found.unpaired:
        notes.append(f"Not paired with {found.release}: {count(found.unpaired, 'scenario')}.")
    if found.verdict != "invalid" and found.alpha and 0.5**found.paired > found.alpha:
        notes.append(
            f"With {count(found.paired, 'pair')}, it is too small ever to show a regression."
        )
    return notes
