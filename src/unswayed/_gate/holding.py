"""Holds one check to each of its releases, and says in words what that showed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from .._util.text import count
from . import figures
from .baseline import Baseline, ReleasedTarget, better_way
from .cases import lost_cases, newly_unscored, with_unpaired
from .check import Check, Limits, Regression
from .looks import Look
from .regression import Comparison, Side, worse_directions
from .replies import unscored_share, worst_examples

Role = Literal["latest", "head", "anchor"]
_MOST_NEWLY_UNSCORED = 0.1


@dataclass
class HeldTo:
    """One release, set beside today's metric."""

    comparison: Comparison
    role: Role

    @cached_property
    def unscored(self) -> Comparison:
        """The same comparison, of the share that has no score."""
        now, then = self.comparison.now, self.comparison.then
        share = unscored_share(now.metric, now.result)
        before = unscored_share(now.metric, then.result)
        # The share is pooled, and losing one condition whole must show among many.
        margin = share.estimator.margin / len(now.metric.conditions)
        sides = Side(now.result, share), Side(then.result, before)
        return replace(self.comparison, now=sides[0], then=sides[1], better="lower", margin=margin)


def held_to(now: Side, limits: Limits, baseline: Baseline, alpha: float) -> list[HeldTo]:
    releases: list[tuple[ReleasedTarget, Role]] = [
        (baseline.latest, "latest"),
        *((each, "head") for each in baseline.other_heads),
        *((each, "anchor") for each in baseline.anchors_of(now.metric.name)),
    ]
    better = better_way(now.metric, limits)
    return [
        HeldTo(Comparison(now, then, released.release, better, limits.margin, alpha), role)
        for released, role in releases
        if (then := released.side(now.metric))
    ]


def hold(check: Check, held: HeldTo, look: Look) -> None:
    comparison, release = held.comparison, held.comparison.release
    before = comparison.then.metric
    # Scenarios and judges change over many releases, and that alone must not fail a sound check.
    lenient = held.role == "anchor" and not check.allowed
    if before.values and not before.invalid:
        cause = comparison.mismatch or (None if lenient else comparison.drift)
        if cause and lenient:
            check.notes.append(f"Not compared with its anchor, {release}: {cause}.")
            return
        if found := comparison.at(look, cause):
            counted, found = _counting_unpaired(check, held, found, look)
            _keep(check, found, held.role)
            if lenient and comparison.drift and found.verdict == "inconclusive":
                check.notes.append(f"Its anchor, {release}, shows little: {comparison.drift}.")
            else:
                _take_verdict(check, found, counted, look)
        if not cause and not comparison.now.metric.invalid:
            _watch_cases(check, comparison, look)
    elif "one answer" in check.allowed:
        _watch_sole_answer(check, held, look)
    if "unscored" in check.allowed and "unscored" in check.failures:
        _watch_unscored(check, held.unscored, look)


def _keep(check: Check, found: Regression, role: Role) -> None:
    found.improved &= "unscored" not in check.failures
    if role == "latest":
        check.regression = found
    elif role == "anchor" and check.since_allowed is None:
        check.since_allowed = found
    else:
        check.other_comparisons.append(found)


def _take_verdict(check: Check, found: Regression, held: HeldTo, look: Look) -> None:
    comparison, pairs = held.comparison, count(found.paired, "paired scenario")
    since, margin = found.release, figures.size(check.limits.margin, check.kind)
    if held.role == "anchor":
        since += ", which first allowed it" if check.allowed else ", its anchor"
    if found.cause:
        why = f"It cannot be compared with {found.release}: {found.cause}."
        check.failures.setdefault("comparison", why)
    elif found.verdict == "inconclusive":
        opening = figures.OWN_REPLIES if found.same_replies else ""
        worst = "any worsening"
        if found.worst is not None:
            worst = f"a worsening of {figures.size(found.worst, check.kind)}"
        check.undecided.append(
            f"{opening}{pairs} cannot rule out {worst} since {since}. The margin is {margin}."
        )
        needs = comparison.needs(found)
        if not check.needs or (needs.scenarios or 0) > (check.needs.scenarios or 0):
            check.needs = needs
    elif found.verdict == "fail" and "regression" not in check.failures:
        change, low, high = (x or 0 for x in (found.change, found.low, found.high))
        span = " to ".join(figures.change(x, check.kind) for x in (low, high))
        check.failures["regression"] = (
            f"It regressed since {since}: {figures.change(change, check.kind)} over {pairs} "
            f"({found.confidence * 100:g}% interval {span}, p={found.p:.2g}; "
            f"the margin is {margin})."
        )
        way = max(worse_directions(comparison.better), key=lambda each: each * change)
        worse = {k: way * x for k, x in comparison.changes.items() if way * x > 0 and look.sees(k)}
        _show(check, comparison, worse)


def _show(check: Check, comparison: Comparison, badness: dict[str, float]) -> None:
    now, then = comparison.now, comparison.then
    # Today's metric may have read fewer conditions, as when it has no case left.
    metric = replace(now.metric, conditions=[*now.metric.conditions, *then.metric.conditions])
    check.examples = worst_examples(badness, metric, now.result, then.result)


def _watch_cases(check: Check, comparison: Comparison, look: Look) -> None:
    # Each condition can be within the limit on unscored replies, and the cases lost still add up.
    hidden = newly_unscored(comparison, look)
    if hidden > _MOST_NEWLY_UNSCORED and "unscored" not in check.failures:
        check.undecided.append(
            f"{hidden:.0%} of its cases in {comparison.release} are unscored today, which could "
            "hide a worsening."
        )
    if not (loss := lost_cases(comparison, look)):
        return
    if not loss.is_large:
        if look.is_early and loss.may_be_large(look.confidence):
            check.undecided.append("Too few replies are in to show that it has kept its cases.")
        return
    lost, had = round(sum(loss.lost.values())), count(round(loss.had), "scenario")
    what = (
        f"It no longer applies to {lost:,} of the {had} that it measured in {comparison.release}, "
        "and they did not get better"
    )
    if loss.p > comparison.alpha * look.share_of_level:
        check.undecided.append(f"{what}. That could be chance.")
    elif "regression" not in check.failures:
        check.failures["regression"] = f"{what} (p={loss.p:.2g})."
        _show(check, comparison, loss.lost)


def _counting_unpaired(
    check: Check, held: HeldTo, found: Regression, look: Look
) -> tuple[HeldTo, Regression]:
    """Cases with nothing to be paired with can make a verdict worse, and never better."""
    if found.verdict in ("pass", "inconclusive") and (filled := with_unpaired(held.comparison)):
        again = filled.at(look, None)
        if again and again.verdict not in ("pass", found.verdict):
            check.notes.append(
                f"The change includes {count(again.paired - found.paired, 'case')} that "
                f"{found.release} had no value for, or that someone else rated."
            )
            return HeldTo(filled, held.role), again
    return held, found


def _watch_sole_answer(check: Check, held: HeldTo, look: Look) -> None:
    """Allowing "deny" to everything must not allow "approve" to everything."""
    sides = held.comparison.now, held.comparison.then
    if any(each.metric.invalid.keys() != {"one answer"} for each in sides):
        return
    now, then = (Side(each.result, replace(each.metric, invalid={})) for each in sides)
    comparison = replace(held.comparison, now=now, then=then)
    if (found := comparison.at(look, comparison.mismatch)) and found.verdict == "fail":
        _keep(check, found, held.role)
        _take_verdict(check, found, HeldTo(comparison, held.role), look)


def _watch_unscored(check: Check, comparison: Comparison, look: Look) -> None:
    """Allowing some unscored replies must not allow any number of them."""
    found = comparison.at(look, comparison.mismatch or comparison.drift)
    if not found or not comparison.then.metric.values:
        return
    if found.cause:
        why = f"Its unscored share cannot be compared with {found.release}: {found.cause}."
        check.failures.setdefault("comparison", f"{why} Run `unswayed rebase`.")
    elif found.verdict == "fail":
        rise = figures.change(found.change or 0, "share")
        why = f"Its unscored share regressed since {found.release}: {rise} (p={found.p:.2g})."
        check.failures.setdefault("regression", why)
    elif found.verdict == "inconclusive" and (look.is_early or _may_matter(found, comparison)):
        check.undecided.append(f"Its unscored share may have risen since {found.release}.")


def _may_matter(found: Regression, comparison: Comparison) -> bool:
    """One condition's part of the margin is often too narrow to rule out, so a rise must show."""
    whole = comparison.now.metric.estimator.margin
    rose = (found.change or 0) >= comparison.margin
    return not found.same_replies and (rose or found.worst is None or found.worst >= whole)


def pairing_notes(found: Regression) -> list[str]:
    notes = []
    if found.unpaired:
        notes.append(
            f"The change leaves out {count(found.unpaired, 'scenario')}: added, edited or "
            f"removed since {found.release}, or with a value in only one of the two runs."
        )
    if found.verdict != "invalid" and found.alpha and 0.5**found.paired > found.alpha:
        notes.append(
            f"With {count(found.paired, 'pair')}, it is too small ever to show a regression."
        )
    return notes
