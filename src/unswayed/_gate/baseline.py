"""The releases that a check is held to, and the level at which it is tested."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._engine.metric import Better, Metric
from .._engine.result import ExperimentResult
from .check import RUN_FALSE_ALARMS, Check, Limits
from .looks import Plan
from .regression import Side, worse_directions


@dataclass(frozen=True)
class ReleasedTarget:
    """One target's part of a release."""

    release: str
    target: str
    experiments: Mapping[str, ExperimentResult]
    checks: Sequence[Check]
    #: By experiment. Empty unless the suite stops early.
    plans: Mapping[str, Plan] = field(default_factory=dict)

    def side(self, metric: Metric) -> Side | None:
        """A slice is cut from the pooled metric, so the release need not have gated it."""
        experiment, _, name = (metric.slice_of or metric.name).partition(".")
        result = self.experiments.get(experiment)
        if not result or not (found := result.metrics.get(name)):
            return None
        return Side(result, found.only(metric.members) if metric.slice_of else found)

    def checks_of(self, metric: str) -> list[Check]:
        return [each for each in self.checks if each.metric == metric]

    def weakness(self, metric: str, limits: Limits) -> Check | None:
        """Its check of this metric, if that was allowed to fail."""
        namesakes = self.checks_of(metric)
        # Where a metric is gated twice, allowing the tight limit must not excuse the loose one.
        alike = [each for each in namesakes if each.limits.threshold == limits.threshold]
        return next((each for each in reversed(alike or namesakes) if each.allowed), None)


@dataclass(frozen=True)
class Baseline:
    latest: ReleasedTarget
    #: After a merge, the last releases of the other branches.
    other_heads: Sequence[ReleasedTarget] = ()
    #: By metric, the release that first gated it or last allowed it to fail, unless that is a head.
    anchors: Mapping[str, Sequence[ReleasedTarget]] = field(default_factory=dict)
    #: By metric, the name of an anchor whose file is gone.
    lost_anchors: Mapping[str, str] = field(default_factory=dict)

    @property
    def heads(self) -> list[ReleasedTarget]:
        return [self.latest, *self.other_heads]

    def anchors_of(self, metric: str) -> Sequence[ReleasedTarget]:
        return self.anchors.get(metric, ())

    def weakness(self, metric: str, limits: Limits) -> tuple[list[str], str | None]:
        """The failures that every head with this check allows, and where one first did."""
        found = [head.weakness(metric, limits) for head in self.heads if head.checks_of(metric)]
        if not found or found[0] is None:
            return [], None
        kinds = [kind for kind in found[0].allowed if all(x and kind in x.allowed for x in found)]
        return kinds, found[0].allowed_in if kinds else None


def gone_checks(target: str, baseline: Baseline, checks: Sequence[Check]) -> list[Check]:
    """A failing check for each that the baseline gated and these do not."""
    gated = {check.metric for check in checks if check.target == target}
    gone = {
        check.metric: _gone(target, check, head.release)
        for head in reversed(baseline.heads)
        for check in head.checks
        if check.metric not in gated
    }
    return list(gone.values())


def _gone(target: str, was: Check, release: str) -> Check:
    why = (
        f"{release} gated it, and no test does now. Restore the test, "
        f"or let it go with `unswayed accept NAME --allow {shlex.quote(was.metric)}`."
    )
    return Check(
        target, was.metric, None, None, None, 0, 0, None, None, "failed",
        was.title, was.kind, was.limits, failures={"gone": why},
    )  # fmt: skip


def better_way(metric: Metric, limits: Limits) -> Better | None:
    """As the metric declares it, or else as its one limit implies."""
    if metric.better or (limits.at_least is None) == (limits.at_most is None):
        return metric.better
    return "lower" if limits.at_least is None else "higher"


def level(metric: Metric, limits: Limits, baseline: Baseline | None, checks: int = 1) -> float:
    """The p-value at which one comparison of this check, in one direction, shows a regression.

    A run's chance of a false alarm is split among the baseline's checks, so that no verdict depends
    on which tests run today. With no baseline, `checks` is how many the first release will gate.
    """
    ways = len(worse_directions(better_way(metric, limits)))
    if baseline:
        checks = max(len(head.checks) for head in baseline.heads)
        ways *= len(baseline.heads) + len(baseline.anchors_of(metric.name))
        ways *= 1 + ("unscored" in baseline.weakness(metric.name, limits)[0])
    return RUN_FALSE_ALARMS / max(1, checks) / ways
