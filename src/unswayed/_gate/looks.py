"""Deciding on part of an experiment, so that the rest need not be recorded.

A large experiment is asked in blocks of scenarios. A smaller one asks a pool's parts in rounds.
"""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Protocol

from .._engine.metric import Metric, mean_of
from .._engine.result import ExperimentResult
from .._stats import scenarios_to_catch
from .._util.files import digest
from .check import RUN_FALSE_ALARMS, Check
from .noise import noise_of

LOOKS = 8
# Between them, the eight looks pass a worsening of the whole margin under 5% of the time, and keep
# a check's level. benchmarks/power.py measures both.
_EARLY_CONFIDENCE = 0.985
_LAST_CONFIDENCE = 0.95
_SHARE_OF_LEVEL = 1 / 6
# Wilson's interval is too narrow on one side of a lopsided rate, so a threshold needs more.
_EARLY_THRESHOLD_CONFIDENCE = 0.995
# Each look costs power, so a pool gets several only if it still catches the margin this often.
_POWER_FOR_LOOKS = 0.9
# The share of a pool's parts that each early round asks of every scenario.
_ROUNDS = (1 / 4, 1 / 2)
_ROUND_CONFIDENCE, _LAST_ROUND_CONFIDENCE, _ROUND_SHARE_OF_LEVEL = 0.97, 0.93, 1 / 4
# Below this many scenarios, the first block is too small to decide, and rounds are cheaper.
_FEWEST_FOR_BLOCKS = 1000


@dataclass(slots=True)
class Plan:
    """How later runs are recorded. It is fixed before they are seen."""

    #: Scenario ids.
    order: list[str]
    repeats: int
    looks: int


class Planned(Protocol):
    @property
    def plans(self) -> Mapping[str, Plan]: ...
    @property
    def experiments(self) -> Mapping[str, ExperimentResult]: ...


@dataclass(frozen=True, eq=False)
class Look:
    #: The scenarios that it sees, unless it sees them all.
    ids: frozenset[str] | None = None
    #: Two-sided, of the interval that must lie within the margin.
    confidence: float = 0.9
    share_of_level: float = 1.0
    #: By scenario, the parts of a pool that it sees, unless it sees them all.
    parts: Mapping[str, Set[str]] = field(default_factory=dict)
    #: For an early look, what it sees, in words.
    extent: str = ""

    @property
    def is_early(self) -> bool:
        return bool(self.extent)

    @property
    def threshold_confidence(self) -> float:
        return _EARLY_THRESHOLD_CONFIDENCE if self.is_early else 0.95

    def sees(self, scenario: str, part: str = "") -> bool:
        if part and scenario in self.parts:
            return part in self.parts[scenario]
        return self.ids is None or scenario in self.ids

    def seen_of(self, metric: Metric, result: ExperimentResult) -> Metric:
        if not self.parts:
            return metric if self.ids is None else metric.only(self.ids)
        ids = metric.members or self.parts
        parts = ((label, result.metrics[name]) for label, name in metric.parts.items())
        return mean_of(
            metric, [x.only(k for k in ids if self.sees(k, label)) for label, x in parts]
        )

    def lacks(self, metric: Metric, result: ExperimentResult) -> set[tuple[str, str]]:
        """Each scenario and condition of a pool that it sees, and that has not been asked."""
        return {
            (scenario, condition)
            for label, name in metric.parts.items()
            for part in [result.metrics[name]]
            for scenario in part.unscored
            if part.is_unasked(scenario) and self.sees(scenario, label)
            for condition in part.conditions
        }

    def is_asked(self, metric: Metric, result: ExperimentResult) -> bool:
        return not (any(self.sees(x.id) for x in result.unasked) or self.lacks(metric, result))


def make_plan(result: ExperimentResult, checks: Sequence[Check], release: str) -> Plan:
    """The plan that a release stores for one experiment. `checks` are all of the target's."""
    # A group stays together. Each release has its own order, so no block is favoured for long.
    ranks = {x.id: (digest([release, x.group or x.id]), x.id) for x in result.scenarios}
    alpha = RUN_FALSE_ALARMS / max(1, sum(x.weight for x in checks)) * _SHARE_OF_LEVEL
    metrics = {metric.name: metric for metric in result.metrics.values()}

    def is_large_enough(check: Check, metric: Metric) -> bool:
        if metric.parts:
            return bool(metric.slice_of) or metric.n >= _FEWEST_FOR_BLOCKS
        noise = noise_of(metric, result, check.noise).variance / result.repeats
        needed = scenarios_to_catch(check.limits.margin, noise, alpha, _POWER_FOR_LOOKS)
        return metric.effective_n(metric.values) >= needed

    large_enough = all(is_large_enough(x, metrics[x.metric]) for x in checks if x.metric in metrics)
    return Plan(sorted(ranks, key=ranks.__getitem__), result.repeats, LOOKS if large_enough else 1)


def blocks(plan: Plan | None, ids: Iterable[str]) -> list[list[str]]:
    """Today's scenarios, in the blocks that are recorded before each look."""
    today = dict.fromkeys(ids)
    # Stopping early would leave new scenarios unasked, and the threshold is about them too.
    if plan is None or plan.looks == 1 or not today.keys() <= set(plan.order):
        return [list(today)]
    ends = [math.ceil(k * len(plan.order) / plan.looks) for k in range(plan.looks + 1)]
    every = (
        [x for x in plan.order[ends[k] : ends[k + 1]] if x in today] for k in range(plan.looks)
    )
    return [block for block in every if block]


def looks_at(metric: Metric, result: ExperimentResult, release: Planned | None) -> list[Look]:
    """All the looks at a metric, whether or not their calls have been made."""
    plan = release.plans.get(result.name) if release else None
    ids = [each.id for each in (*result.scenarios, *result.unasked)]
    *early, _ = blocks(plan, ids) or [[]]
    found, seen = [], frozenset[str]()
    for block in early:
        seen = seen.union(block)
        extent = f"{len(seen):,} of {len(ids):,} scenarios"
        found.append(Look(seen, _EARLY_CONFIDENCE, _SHARE_OF_LEVEL, extent=extent))
    if found:
        return [*found, Look(None, _LAST_CONFIDENCE, _SHARE_OF_LEVEL)]
    if release and plan and len(metric.parts) > 1:
        return _rounds(metric, plan, ids, release.experiments[result.name])
    return [Look()]


def _rounds(pool: Metric, plan: Plan, ids: Iterable[str], then: ExperimentResult) -> list[Look]:
    """Each scenario starts one part further on, so every round has as much of each part."""
    labels = sorted(pool.parts)
    parts = [then.metrics[name] for name in pool.parts.values() if name in then.metrics]
    counted = {scenario for part in parts for scenario in part.values}
    order = sorted(dict.fromkeys([*plan.order, *ids]), key=lambda each: each not in counted)
    found = []
    for size in sorted({math.ceil(len(labels) * share) for share in _ROUNDS}):
        turns = [frozenset((labels * 2)[k : k + size]) for k in range(len(labels))]
        seen = {scenario: turns[k % len(labels)] for k, scenario in enumerate(order)}
        extent = f"{size} of each scenario's {len(labels)} {pool.parts_by}s"
        found.append(Look(None, _ROUND_CONFIDENCE, _ROUND_SHARE_OF_LEVEL, seen, extent))
    return [*found, Look(None, _LAST_ROUND_CONFIDENCE, 1 - _ROUND_SHARE_OF_LEVEL * len(found))]
