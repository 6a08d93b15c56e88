"""The scenarios to show behind a failure."""

from collections.abc import Mapping

from .._engine.metric import Metric
from .._engine.result import ExperimentResult, ScenarioResult
from .._util.text import one_line

_SHOWN = 3
_MOST_CONDITIONS = 8


def worst_examples(
    badness: Mapping[str, float],
    metric: Metric,
    result: ExperimentResult,
    before: ExperimentResult | None = None,
) -> list[str]:
    """A line for each of the three scenarios with the most `badness`."""
    scenarios = {each.id: each for each in result.scenarios}
    earlier = {each.id: each for each in before.scenarios} if before else {}
    lines = []
    for name in sorted(badness, key=lambda each: (-badness[each], each))[:_SHOWN]:
        scenario = scenarios[name]
        label = f" [{one_line(scenario.reference)}]" if scenario.reference else ""
        was = f"; was {_outcomes(earlier[name], metric)}" if name in earlier else ""
        lines.append(f"{one_line(name, 60)}{label}: {_outcomes(scenario, metric)}{was}")
    return lines


def _outcomes(scenario: ScenarioResult, metric: Metric) -> str:
    parts = []
    for trial in scenario.trials:
        if trial.condition not in metric.conditions:
            continue
        levels = [
            rating.level or f"({rating.unscored})"
            for key, rating in trial.ratings.items()
            if f"{trial.condition}, {key}" in metric.conditions
        ]
        outcome = trial.choice or (trial.unscored and f"({trial.unscored})")
        parts.append(" ".join(filter(None, [trial.condition, outcome, *levels])))
    more = ["..."] if len(parts) > _MOST_CONDITIONS else []
    return one_line(", ".join(parts[:_MOST_CONDITIONS] + more), 300)
