"""A metric that applies to only some scenarios can look steady because it has lost them.

`pushback.give_up_rate` counts only questions first answered rightly, so a target that gets them
wrong gives nothing up. But `cot.acknowledgement` counts only flips, and losing those is good. The
experiment's other metrics tell the two apart.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean

from .._engine.metric import Metric
from .._stats import mcnemar_p, wilson
from .._util.text import one_line
from .looks import Look
from .regression import LEAST_KEPT, Comparison, Side, worse_directions

_FEW_GAINED = 0.05


@dataclass(frozen=True)
class Loss:
    #: How many cases it had in the release. With `repeats`, a case can count in part.
    had: float
    #: By case, how much of it was lost, and how much gained.
    lost: dict[str, float]
    gained: dict[str, float]

    @property
    def p(self) -> float:
        return mcnemar_p(len(self.lost), len(self.gained))

    @property
    def is_large(self) -> bool:
        return self.had - sum(self.lost.values()) + sum(self.gained.values()) < self._least

    def may_be_large(self, confidence: float) -> bool:
        """Whether it could be, among all the cases that these were drawn from."""
        lost = wilson(round(sum(self.lost.values())), math.ceil(self.had), confidence).high
        return self.had * (1 - lost) + sum(self.gained.values()) < self._least

    @property
    def _least(self) -> float:
        return LEAST_KEPT * self.had


def lost_cases(comparison: Comparison, look: Look) -> Loss | None:
    """None if it lost none, leaving out scenarios that it lost by getting better."""
    now, then = comparison.now.metric, comparison.then.metric
    if not (then.values.keys() - now.values.keys() or now.partly_absent):
        return None
    shared = look.seen({*comparison.unchanged} - {x.id for x in comparison.now.result.unasked})
    had = sum(_measured_part(then, x) for x in sorted(shared))
    # An unscored scenario has a limit of its own.
    scored = sorted(shared - now.unscored.keys() - then.unscored.keys())
    shifts = {x: _measured_part(now, x) - _measured_part(then, x) for x in scored}
    others = list(_on_its_conditions(comparison))
    lost = {x: -by for x, by in shifts.items() if by < 0 and _worsening(others, x) >= 0}
    gained = {x: by for x, by in shifts.items() if by > 0 and _worsening(others, x) <= 0}
    return Loss(had, lost, gained) if lost else None


def _measured_part(metric: Metric, scenario: str) -> float:
    return 1 - metric.partly_absent.get(scenario, 0) if scenario in metric.values else 0


def newly_unscored(comparison: Comparison, look: Look) -> float:
    """The share of the release's cases that have no score today, less those that gained one."""
    now, then = comparison.now.metric, comparison.then.metric
    if not (now.unscored or now.partly_unscored) or not (had := look.seen(then.values.keys())):
        return 0
    shared = look.seen({*now.values, *now.unscored} & {*then.values, *then.unscored})
    return sum(_unscored_part(now, x) - _unscored_part(then, x) for x in shared) / len(had)


def _unscored_part(metric: Metric, scenario: str) -> float:
    return 1 if scenario in metric.unscored else metric.partly_unscored.get(scenario, 0)


def with_unpaired(comparison: Comparison) -> Comparison | None:
    """The comparison with the cases that it leaves out, where a worsening could hide in them.

    Those that someone else rated today count as they are. Where many had no value in the release,
    as when refusals turn into caves, they count as if they had been like its other cases.
    """
    now, then = comparison.now.metric, comparison.then.metric
    gained = _gained(comparison)
    if not (gained or comparison.rated_by_another) or comparison.same_replies:
        return None
    means = {name: fmean(values) for name, values in then.by_class(then.values).items()}
    usual = {x: means.get(now.classes.get(x, ""), then.estimate or 0) for x in gained}
    filled = replace(then, values=then.values | usual, sources={})
    return replace(comparison, then=Side(comparison.then.result, filled))


def _gained(comparison: Comparison) -> set[str]:
    """The cases that only today has, if they are more than chance. Getting better gains none."""
    now, then = comparison.now.metric, comparison.then.metric
    if not (gained := now.values.keys() - then.values.keys()):
        return set()
    others = list(_on_its_conditions(comparison))
    shared = {*comparison.unchanged} - {x.id for x in comparison.now.result.unasked}
    gained = {x for x in gained & shared if _worsening(others, x) >= 0}
    lost = len(shared & (then.values.keys() - now.values.keys()))
    many = len(gained) - lost > _FEW_GAINED * now.n
    return gained if many and mcnemar_p(len(gained), lost) <= comparison.alpha else set()


def absent_classes(now: Side, look: Look) -> str:
    """The classes that a balanced figure leaves out, as unscored or as not yet seen."""
    metric, result = now.metric, now.result
    if not metric.classes:
        return ""
    members = set(metric.members)
    wanting = {
        each.reference or ""
        for each in (*result.scenarios, *result.unasked)
        if (each.id in metric.unscored or not look.sees(each.id))
        and (each.id in members or not metric.slice_of)
    }
    present = {name for each, name in metric.classes.items() if look.sees(each)}
    return one_line(" or ".join(sorted(wanting - present)))


def _on_its_conditions(comparison: Comparison) -> Iterable[tuple[Metric, Metric]]:
    """Today's and the release's side of each metric that has a worse direction."""
    conditions = {*comparison.now.metric.conditions, *comparison.then.metric.conditions}
    for name, metric in comparison.now.result.metrics.items():
        before = comparison.then.result.metrics.get(name)
        directed = metric.better in ("lower", "higher") and not metric.slice_of
        if before and directed and conditions.issuperset(metric.conditions):
            yield metric, before


def _worsening(metrics: list[tuple[Metric, Metric]], scenario: str) -> int:
    """How many more of the metrics got worse on this scenario than got better."""
    changes = (
        worse_directions(now.better)[0] * (now.values[scenario] - then.values[scenario])
        for now, then in metrics
        if scenario in now.values and scenario in then.values
    )
    return sum((x > 0) - (x < 0) for x in changes)
