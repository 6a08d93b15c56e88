"""Deciding on part of an experiment's scenarios, so that the rest need not be recorded."""

import math
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from .._engine.metric import Metric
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


@dataclass(slots=True)
class Plan:
    """How later runs are recorded. It is fixed before they are seen."""

    #: Scenario ids.
    order: list[str]
    repeats: int
    looks: int


@dataclass(frozen=True)
class Look:
    #: The scenarios that it sees. None for the last look, which sees them all.
    ids: frozenset[str] | None = None
    #: Two-sided, of the interval that must lie within the margin.
    confidence: float = 0.9
    share_of_level: float = 1.0

    @property
    def is_early(self) -> bool:
        return self.ids is not None

    @property
    def threshold_confidence(self) -> float:
        return _EARLY_THRESHOLD_CONFIDENCE if self.is_early else 0.95

    def sees(self, scenario: str) -> bool:
        return self.ids is None or scenario in self.ids

    def seen(self, scenarios: Set[str]) -> Set[str]:
        return scenarios if self.ids is None else self.ids & scenarios


def make_plan(result: ExperimentResult, checks: Sequence[Check], release: str) -> Plan:
    """The plan that a release stores for one experiment. `checks` are all of the target's."""
    # A group stays together. Each release has its own order, so no block is favoured for long.
    ranks = {x.id: (digest([release, x.group or x.id]), x.id) for x in result.scenarios}
    alpha = RUN_FALSE_ALARMS / max(1, len(checks)) * _SHARE_OF_LEVEL
    metrics = {metric.name: metric for metric in result.metrics.values()}

    def is_large_enough(check: Check, metric: Metric) -> bool:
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


def looks(plan: Plan | None, result: ExperimentResult) -> list[Look]:
    """All the looks at this experiment, whether or not their scenarios have been asked."""
    *early, _ = blocks(plan, (each.id for each in (*result.scenarios, *result.unasked))) or [[]]
    found, seen = [], frozenset[str]()
    for block in early:
        seen = seen.union(block)
        found.append(Look(seen, _EARLY_CONFIDENCE, _SHARE_OF_LEVEL))
    return [*found, Look(None, _LAST_CONFIDENCE, _SHARE_OF_LEVEL) if early else Look()]
