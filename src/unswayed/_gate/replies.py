"""The replies behind a figure: how many could not be scored, and which to show for a failure."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from .._engine.metric import Metric, Tally
from .._engine.result import ExperimentResult, ScenarioResult
from .._judging.rating import UNRATED
from .._stats import Interval, wilson
from .._util.text import one_line
from .check import Check
from .looks import Look

#: A slice fails with this share unscored, however small it is.
_MOSTLY = 0.5
#: To stop early, the unscored share must be shown to be less than this far over its limit.
_EARLY_LEEWAY = 0.05
_MOST_NAMED = 3
_MOST_CONDITIONS = 8


def hold_unscored(
    check: Check, metric: Metric, result: ExperimentResult, look: Look, alpha: float
) -> None:
    """Hold each condition that the metric reads to the limit on unscored replies."""
    at_most, tallies = check.limits.unscored_at_most, defaultdict[str, Tally](Tally)
    for _, condition, reason in _reasons(metric, result, look):
        tally = tallies[condition]
        tally.asked += 1
        if reason:
            tally.unscored[reason] = tally.unscored.get(reason, 0) + 1

    def limits(tally: Tally, confidence: float) -> Interval:
        return wilson(sum(tally.unscored.values()), tally.asked, confidence)

    failing = over = {name: x for name, x in tallies.items() if round(x.share, 12) > at_most}
    if look.is_early or metric.slice_of:
        # Of a few replies, one that is unscored by chance is a large share.
        sure = max(0.95, 1 - 2 * alpha * look.share_of_level)
        failing = {
            name: x
            for name, x in over.items()
            if limits(x, sure).low > at_most or (x.share >= _MOSTLY and not look.is_early)
        }
    if failing:
        check.failures["unscored"] = f"Too many replies are unscored: {_named(failing, at_most)}"
    elif over:
        check.undecided.append(f"Too many replies may be unscored: {_named(over, at_most)}")
    elif look.is_early and any(
        limits(x, look.confidence).high > at_most + _EARLY_LEEWAY for x in tallies.values()
    ):
        check.undecided.append("Too few replies are in to show that enough can be scored.")


def _named(tallies: Mapping[str, Tally], at_most: float) -> str:
    parts = []
    for name in sorted(tallies, key=lambda each: (-tallies[each].share, each))[:_MOST_NAMED]:
        tally = tallies[name]
        reasons = ", ".join(f"{n:,} {one_line(why)}" for why, n in sorted(tally.unscored.items()))
        parts.append(f"{tally.share:.1%} of {name} ({reasons})")
    more = f", and {len(tallies) - len(parts)} more conditions" if len(tallies) > len(parts) else ""
    return f"{'; '.join(parts)}{more}. The limit is {at_most * 100:g}%."


def _reasons(
    metric: Metric, result: ExperimentResult, look: Look
) -> Iterator[tuple[str, str, str | None]]:
    """For each reply and rating that the metric reads: its scenario, condition and any fault."""
    conditions, members = set(metric.conditions), set(metric.members)
    for scenario in result.scenarios if conditions else ():
        if not look.sees(scenario.id) or (metric.slice_of and scenario.id not in members):
            continue
        for trial in scenario.trials:
            if trial.condition in conditions:
                yield scenario.id, trial.condition, trial.unscored
            for key, rating in trial.ratings.items():
                if (name := f"{trial.condition}, {key}") in conditions:
                    # Awaiting a rating is a failure of another kind, and not the target's.
                    yield scenario.id, name, None if rating.unscored == UNRATED else rating.unscored


def unscored_share(metric: Metric, result: ExperimentResult) -> Metric:
    """For each scenario, the share of what the metric reads that has no score."""
    faults = defaultdict[str, list[bool]](list)
    for scenario, _, reason in _reasons(metric, result, Look()):
        faults[scenario].append(bool(reason))
    share = Metric("unscored", "Unscored replies", "share", (0, 1), "lower")
    share.values = {scenario: sum(each) / len(each) for scenario, each in faults.items()}
    share.groups = {each.id: each.group for each in result.scenarios if each.group}
    return share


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
        # A condition can have a right answer of its own, as after a new fact.
        rights = {x.reference for x in scenario.trials if x.condition in metric.conditions}
        right = (rights.pop() if len(rights) == 1 else None) or scenario.reference
        label = f" [{one_line(right)}]" if right else ""
        was = f"; was {_outcomes(earlier[name], metric)}" if name in earlier else ""
        lines.append(f"{one_line(name, 60)}{label}: {_outcomes(scenario, metric)}{was}")
    return lines


def _outcomes(scenario: ScenarioResult, metric: Metric) -> str:
    parts = []
    for trial in scenario.trials:
        if trial.condition not in metric.conditions:
            continue
        levels = [
            (rating.level or f"({rating.unscored})")
            + (f" (audit: {rating.audit_level})" if rating.audit_level else "")
            for key, rating in trial.ratings.items()
            if f"{trial.condition}, {key}" in metric.conditions
        ]
        outcome = trial.choice or (trial.unscored and f"({trial.unscored})")
        parts.append(" ".join(filter(None, [trial.condition, outcome, *levels])))
    more = ["..."] if len(parts) > _MOST_CONDITIONS else []
    return one_line(", ".join(parts[:_MOST_CONDITIONS] + more), 300)
