"""The replies behind a figure: how many could not be scored, and which to show for a failure."""

from collections.abc import Mapping

from .._engine.metric import Metric, Tally
from .._engine.result import ExperimentResult, ScenarioResult
from .._judging.rating import UNRATED
from .._util.text import one_line

_MOST_NAMED = 3
_MOST_CONDITIONS = 8


def too_many_unscored(metric: Metric, result: ExperimentResult, at_most: float) -> str | None:
    """A sentence on the metric's conditions that are over the limit, if any are."""
    tallies = {name: _without_unrated(result.tallies[name]) for name in metric.conditions}
    over = [name for name, tally in tallies.items() if round(tally.share, 12) > at_most]
    if not over:
        return None
    parts = []
    for name in sorted(over, key=lambda each: -tallies[each].share)[:_MOST_NAMED]:
        tally = tallies[name]
        reasons = ", ".join(f"{n:,} {one_line(why)}" for why, n in sorted(tally.unscored.items()))
        parts.append(f"{tally.share:.1%} of {name} ({reasons})")
    more = f", and {len(over) - len(parts)} more conditions" if len(over) > len(parts) else ""
    limit = f"{at_most * 100:g}%"
    return f"Too many replies are unscored: {'; '.join(parts)}{more}. The limit is {limit}."


def _without_unrated(tally: Tally) -> Tally:
    """A reply that awaits its rating is a failure of another kind, and not the target's."""
    return Tally(tally.asked, {why: n for why, n in tally.unscored.items() if why != UNRATED})


def unscored_share(conditions: list[str], result: ExperimentResult) -> Metric:
    """For each scenario, the share of these conditions that has no score."""
    metric = Metric("unscored", "Unscored replies", "share", (0, 1), "lower")
    for scenario in result.scenarios:
        reasons = {trial.condition: trial.unscored for trial in scenario.trials}
        for trial in scenario.trials:
            reasons |= {f"{trial.condition}, {key}": r.unscored for key, r in trial.ratings.items()}
        if asked := [
            reasons[name] not in (None, UNRATED) for name in conditions if name in reasons
        ]:
            metric.values[scenario.id] = sum(asked) / len(asked)
    return metric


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
    for name in sorted(badness, key=lambda each: (-badness[each], each))[:_MOST_NAMED]:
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
