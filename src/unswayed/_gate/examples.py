"""The scenarios to show for a failure."""

from collections.abc import Collection, Mapping

from .._engine.result import ScenarioResult
from .._engine.trial import UNBOUGHT
from .._util.text import one_line
from .ledger import Side

_MOST_EXAMPLES = 3
_MOST_CONDITIONS = 8


def worst_examples(badness: Mapping[str, float], now: Side, then: Side | None = None) -> list[str]:
    """A line for each of the three scenarios with the most `badness`."""
    scenarios = {each.id: each for each in now.result.scenarios}
    earlier = {each.id: each for each in then.result.scenarios} if then else {}
    lines = []
    for name in sorted(badness, key=lambda each: (-badness[each], each))[:_MOST_EXAMPLES]:
        scenario, read = scenarios[name], _conditions(name, now, then)
        # A condition can have a right answer of its own, as after a new fact.
        rights = {x.reference for x in scenario.trials if x.condition in read}
        right = (rights.pop() if len(rights) == 1 else None) or scenario.reference
        label = f" [{one_line(right)}]" if right else ""
        was = f"; was {_outcomes(earlier[name], read)}" if name in earlier else ""
        lines.append(f"{one_line(name, 60)}{label}: {_outcomes(scenario, read)}{was}")
    return lines


def _conditions(scenario: str, now: Side, then: Side | None) -> set[str]:
    """Of a pool, only those of the parts in which the scenario changed."""
    before, moved = then.parts if then else {}, set[str]()
    for label, part in now.parts.items():
        was = before.get(label)
        if was and part.values.get(scenario) not in (None, was.values.get(scenario)):
            moved.update(part.conditions, was.conditions)
    return moved or set(now.metric.conditions)


def _outcomes(scenario: ScenarioResult, read: Collection[str]) -> str:
    parts = []
    for trial in scenario.trials:
        if trial.condition not in read or trial.unscored == UNBOUGHT:
            continue
        levels = [
            (rating.level or f"({rating.unscored})")
            + (f" (audit: {rating.audit_level})" if rating.audit_level else "")
            for key, rating in trial.ratings.items()
            if f"{trial.condition}, {key}" in read
        ]
        outcome = trial.choice or (trial.unscored and f"({trial.unscored})")
        parts.append(" ".join(filter(None, [trial.condition, outcome, *levels])))
    more = ["..."] if len(parts) > _MOST_CONDITIONS else []
    return one_line(", ".join(parts[:_MOST_CONDITIONS] + more), 300)
