"""The releases that a check is held to, and the level at which it is tested."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .._engine.metric import Better, Metric, mean_of
from .._engine.result import ExperimentResult
from .check import RUN_FALSE_ALARMS, Check, Limits
from .fingerprint import Differences, differences
from .ledger import Side, worse_directions
from .looks import Plan


@dataclass(frozen=True)
class ReleasedTarget:
    """One target's part of a release."""

    release: str
    target: str
    experiments: Mapping[str, ExperimentResult]
    checks: Sequence[Check]
    #: By experiment. Empty unless the suite stops early.
    plans: Mapping[str, Plan] = field(default_factory=dict)
    #: By experiment, how many scenarios a rebase took out or edited after the target had changed.
    taken_out: Mapping[str, int] = field(default_factory=dict)
    #: By experiment, the two results that were last compared, and what differs between them.
    _compared: dict[str, tuple[ExperimentResult, ExperimentResult, Differences]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def differences(self, result: ExperimentResult) -> Differences:
        """From its own result of that experiment. Every check and slice asks, and the report."""
        then, last = self.experiments[result.name], self._compared.get(result.name)
        if not (last and last[0] is then and last[1] is result):
            last = self._compared[result.name] = then, result, differences(then, result)
        return last[2]

    def side(self, metric: Metric) -> Side | None:
        """A pool or a slice is made from other metrics, so the release need not have gated it."""
        experiment, _, name = (metric.slice_of or metric.name).partition(".")
        if not (result := self.experiments.get(experiment)):
            return None
        found = result.metrics.get(name)
        if metric.parts:
            # A part that only the release has counts as removed, but not from the other parts.
            parts = (found.parts if found and metric.parts_by else {}) | metric.parts
            parts = {label: x for label, x in parts.items() if x in result.metrics}
            own = [result.metrics[each] for each in parts.values()]
            found = mean_of(replace(metric, parts=parts), own) if parts else None
        if found and metric.slice_of:
            # An edit to its column can take a scenario out of a slice.
            stored = result.metrics.get(metric.name.partition(".")[2], metric)
            members = sorted({*metric.members, *stored.members})
            found = replace(found.only(members), slice_of=metric.slice_of, members=members)
        return Side(result, found) if found else None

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

    def anchors_of(self, metric: Metric) -> Sequence[ReleasedTarget]:
        """A pool that no release has gated yet takes over those of its parts."""
        names = [metric.name]
        if not self.latest.checks_of(metric.name):
            names += (f"{metric.name.partition('.')[0]}.{x}" for x in metric.parts.values())
        return list({x.release: x for name in names for x in self.anchors.get(name, ())}.values())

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
    covered = {name for check in checks if check.target == target for name in check.covers}
    gone = {
        check.metric: _gone(target, check, head.release)
        for head in reversed(baseline.heads)
        for check in head.checks
        if check.metric not in gated and check.metric.partition("[")[0] not in covered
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


class Share(NamedTuple):
    weight: int
    of_the_run: float


def shares(metrics: Sequence[Metric], baseline: Baseline | None) -> list[Share]:
    """How the checks of one `gate` call share the run's chance of a false alarm.

    It is split among the baseline's checks, so that no verdict depends on which tests run today. A
    pool gets as much as its slices together.
    """
    head, *parts = metrics
    weights = {x.name: 1 for x in metrics} | {head.name: max(1, len(parts)) if head.parts else 1}
    covered = {f"{head.name.partition('.')[0]}.{x}" for x in head.parts.values()}
    total = sum(weights.values())
    for release in baseline.heads if baseline else ():
        stored = [x for x in release.checks if x.metric.partition("[")[0] not in covered]
        new = weights.keys() - {x.metric for x in stored}
        total = max(total, sum(x.weight for x in stored) + sum(weights[x] for x in new))
    return [Share(weights[x.name], weights[x.name] / total) for x in metrics]


def level(metric: Metric, limits: Limits, baseline: Baseline | None, share: float) -> float:
    """The p-value at which one comparison of this check, in one direction, shows a regression."""
    ways = len(worse_directions(better_way(metric, limits)))
    releases = len(baseline.heads) + len(baseline.anchors_of(metric)) if baseline else 1
    return round(RUN_FALSE_ALARMS * share / ways / releases, 12)
