"""Holds a check to its threshold, and to its limit on unscored replies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from .._engine.metric import Metric, Tally
from .._engine.trial import UNBOUGHT
from .._judging.rating import UNRATED
from .._stats import binomial_p
from .._util.text import count, one_line
from . import figures
from .check import Check, Regression, Threshold
from .comparison import Test
from .ledger import Side
from .looks import Look

_MOST_NAMED = 3


def hold_to_threshold(
    check: Check,
    metric: Metric,
    look: Look,
    alpha: float,
    tests: Sequence[tuple[Regression, Sequence[Test]]],
    *,
    was_met: bool,
) -> None:
    """`tests` are those of its comparisons, and `was_met` whether the baseline met this limit."""
    limits = check.limits
    if limits.threshold == (None, None):
        if not (check.comparisons or check.failures or check.part_of):
            check.undecided.append("With no threshold and nothing to compare, it cannot fail yet.")
        return
    if metric.invalid or metric.estimate is None:
        check.threshold = Threshold("invalid") if check.failures else None
        return
    _, low, high = metric.interval(metric.values, look.threshold_confidence)
    verdict = limits.verdict(low, high)
    # Every look, slice and rerun is one more chance of a false alarm for an unchanged target.
    if verdict == "fail" and (was_met or metric.slice_of or look.is_early):
        sure = max(look.threshold_confidence, 1 - 2 * alpha * look.share_of_level)
        _, low, high = metric.interval(metric.values, sure)
        verdict = limits.verdict(low, high)
    check.threshold = Threshold(verdict)
    required, misses = figures.limit(limits, metric.kind), not limits.admit(metric.estimate)
    near = f"It must be {required}. It {figures.meets(check)} that, but maybe only by chance."
    compared = any(each for _, each in tests)
    if verdict == "fail":
        check.failures["threshold"] = f"It must be {required}, and its whole interval misses that."
    elif misses and ("threshold" in check.allowed or not (compared or metric.slice_of)):
        check.failures["threshold"] = near
    elif "threshold" in check.allowed:
        return
    elif misses and any(each[0].is_worse for _, each in tests if each):
        check.undecided.append(f"It must be {required}. It has got worse, and now misses that.")
    elif any(_could_miss(check, x, fill, low, high) for x, each in tests for fill in each[1:]):
        check.undecided.append(f"It must be {required}. The cases not compared could hide a miss.")
    elif verdict == "inconclusive" and (
        (look.is_early and (misses or not was_met)) or not (compared or metric.slice_of)
    ):
        check.undecided.append(near)
    elif misses and not metric.slice_of:
        check.notes.append(f"{near} So it is not held against this run.")
    if not (look.is_early or metric.slice_of):
        ends = (metric.interval(dict.fromkeys(metric.values, bound)) for bound in metric.bounds)
        if all(limits.verdict(each.low, each.high) != "fail" for each in ends):
            too_few = count(metric.n, "scenario")
            check.notes.append(f"With {too_few}, it is too small for its interval ever to fail.")


def _could_miss(check: Check, found: Regression, fill: Test, low: float, high: float) -> bool:
    """Whether the figure that a fill implies would not have been let through."""
    figure = (found.before or 0) + fill.change.estimate
    shift, limits = figure - (check.estimate or 0), check.limits
    clearly = limits.verdict(low + shift, high + shift) == "fail"
    return not limits.admit(figure) and (fill.is_worse or clearly) and not found.same_replies


def hold_unscored(check: Check, now: Side, look: Look, alpha: float) -> None:
    """A condition fails if more of its replies are unscored than the limit and chance explain."""
    at_most, tallies = check.limits.unscored_at_most, defaultdict[str, Tally](Tally)
    for _, condition, reason in reasons(now, look):
        tally = tallies[condition]
        tally.asked += 1
        if reason:
            tally.unscored[reason] = tally.unscored.get(reason, 0) + 1
    level = alpha * look.share_of_level / max(1, len(tallies))
    over = [
        name
        for name, x in tallies.items()
        if x.share > at_most
        and (not check.n or binomial_p(sum(x.unscored.values()), x.asked, at_most) <= level)
    ]
    parts = []
    for name in sorted(over, key=lambda each: (-tallies[each].share, each))[:_MOST_NAMED]:
        why = (f"{n:,} {one_line(x)}" for x, n in sorted(tallies[name].unscored.items()))
        parts.append(f"{tallies[name].share:.1%} of {name} ({', '.join(why)})")
    if parts:
        more = f", and {len(over) - len(parts)} more conditions" * (len(over) > len(parts))
        check.failures["unscored"] = (
            f"Too many replies are unscored: {'; '.join(parts)}{more}. "
            f"The limit is {at_most * 100:g}%."
        )


def reasons(now: Side, look: Look) -> Iterator[tuple[str, str, str | None]]:
    """For each reply and rating that the metric reads: its scenario, condition and any fault."""
    part_of = {x: label for label, part in now.parts.items() for x in part.conditions}
    members = set(now.metric.members)
    for scenario in now.result.scenarios if part_of else ():
        for trial in scenario.trials if not members or scenario.id in members else ():
            part = part_of.get(trial.condition)
            if part is None or trial.unscored == UNBOUGHT or not look.sees(scenario.id, part):
                continue
            yield scenario.id, trial.condition, trial.unscored
            for key, rating in trial.ratings.items():
                if (name := f"{trial.condition}, {key}") in part_of:
                    # Awaiting a rating is a failure of another kind, and not the target's.
                    yield scenario.id, name, None if rating.unscored == UNRATED else rating.unscored


def absent_classes(now: Side, look: Look) -> str:
    """The classes that a balanced figure leaves out, as unscored or as not yet seen."""
    metric, members = now.metric, set(now.metric.members)
    if not metric.classes:
        return ""
    wanting = {
        each.reference or ""
        for each in (*now.result.scenarios, *now.result.unasked)
        if (each.id in metric.unscored or not look.sees(each.id))
        and (each.id in members or not members)
    }
    present = {name for each, name in metric.classes.items() if look.sees(each)}
    return one_line(" or ".join(sorted(wanting - present)))
