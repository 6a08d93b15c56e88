"""The share of replies that could not be scored, which no figure may hide behind."""

from .._engine.metric import Metric, Tally
from .._engine.result import ExperimentResult
from .._judging.rating import UNRATED
from .._util.text import one_line

_MOST_NAMED = 3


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
