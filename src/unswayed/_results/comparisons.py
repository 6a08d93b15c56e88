"""Pairs any two releases or targets, by the gate's own comparison."""

from dataclasses import dataclass

from .._gate.baseline import Baseline, ReleasedTarget
from .._gate.check import UNSCORED_AT_MOST, Check, Limits
from .._gate.decision import decide
from .._util.errors import UnswayedError
from .._util.text import one_line
from .history import changes
from .releases import Releases
from .run import Difference, Release
from .selection import Selection
from .side_by_side import Column, column


@dataclass
class Comparison:
    #: Each as RELEASE:TARGET.
    before: str
    after: str
    #: Of the later side. Their `regression` is None where the earlier side has no valid figure.
    checks: list[Check]
    #: Metrics that one side lacks.
    only_before: list[str]
    only_after: list[str]
    changed: list[Difference]
    #: What a call costs and takes on each side.
    sides: list[Column]


def comparisons(
    before: Selection, after: Selection, releases: Releases, *, all_metrics: bool = False
) -> list[Comparison]:
    """One comparison for two single targets, and otherwise one for each target of both."""
    if len(before.targets) == len(after.targets) == 1:
        pairs = [(before.targets[0], after.targets[0])]
    else:
        pairs = [(target, target) for target in after.targets if target in before.targets]
    if not pairs:
        several = before if len(before.targets) > 1 else after
        choices = ", ".join(several.label(target) for target in several.targets)
        raise UnswayedError(f"{one_line(several.name)} holds several targets. Name one: {choices}.")
    return [_compare(before, a, after, b, releases, all_metrics) for a, b in pairs]


def _compare(
    before: Selection, was: str, after: Selection, now: str, releases: Releases, all_metrics: bool
) -> Comparison:
    earlier, later = before.run.results_of(was), after.run.results_of(now)
    gated = before.run.checks_of(was)
    baseline: Baseline | None = Baseline(ReleasedTarget(before.name, was, earlier, gated))
    if isinstance(before.source, Release):
        baseline = releases.baseline(was, was, before.name)
    limits = {check.metric: check.limits for check in (*gated, *after.run.checks_of(now))}
    old, new = (
        {
            metric.name: (metric, result)
            for result in results.values()
            for metric in result.metrics.values()
            if all_metrics or metric.name in limits
        }
        for results in (earlier, later)
    )
    checks = []
    for name, (metric, result) in new.items():
        if name in old:
            margin = metric.estimator.margin
            own = limits.get(name) or Limits(None, None, margin, UNSCORED_AT_MOST)
            checks.append(decide(metric, result, own, baseline))
    if not checks:
        raise UnswayedError(f"{before.label(was)} and {after.label(now)} share no metric.")
    changed = [
        change
        for name, result in later.items()
        if name in earlier
        for change in changes(earlier[name], result)
    ]
    return Comparison(
        before.label(was),
        after.label(now),
        checks,
        only_before=[name for name in old if name not in new],
        only_after=[name for name in new if name not in old],
        changed=list(dict.fromkeys(changed)),
        sides=[column(before, was), column(after, now)],
    )
