"""Holds one check to each of its releases, and says in words what that showed."""

from dataclasses import replace
from typing import NamedTuple

from .._util.text import count
from . import figures
from .baseline import Baseline, better_way
from .check import Check, Limits, Regression
from .comparison import Comparison, Test
from .examples import worst_examples
from .ledger import Entry, Ledger, Side, worse_directions
from .looks import Look
from .noise import FEWEST_FOR_NOISE

_APART = "Undo that edit, and make it apart from the change to the target."
_WAYS_OUT = {
    "removed": _APART,
    "edited": _APART,
    "asked differently": _APART,
    "rated by another": "Have the same rater rate both runs.",
    "read by a model": "Nothing checks the reader model, so read those replies in the report.",
}


class HeldTo(NamedTuple):
    comparison: Comparison
    is_anchor: bool


def held_to(
    now: Side, limits: Limits, baseline: Baseline, alpha: float, *, is_part: bool
) -> list[HeldTo]:
    """The heads, the latest first, and then the anchors. Each has a figure to compare with."""
    held, better = list[HeldTo](), better_way(now.metric, limits)
    anchors = baseline.anchors_of(now.metric)
    for place, released in enumerate([*baseline.heads, *anchors]):
        if not (then := released.side(now.metric)) or then.metric.lacks_scores:
            continue
        comparison = Comparison(now, then, released.release, better, limits, alpha, is_part)
        comparison.differences = released.differences(now.result)
        if is_anchor := place >= len(baseline.heads):
            # Edits pile up over many releases, and each was watched when it was made.
            inputs = [x for x in comparison.differences.inputs if x.part == "target"]
            own = Ledger.of(now, then, replace(comparison.differences, inputs=inputs))
            comparison.ledger = own.with_edits_from(held[0].comparison.ledger) if held else own
        elif n := released.taken_out.get(now.result.name):
            lost = [Entry(f"\0{k}", "", "removed", None, None) for k in range(n)]
            comparison.ledger = replace(comparison.ledger, entries=comparison.ledger.entries + lost)
        if comparison.mismatch or comparison.ledger.has_values:
            held.append(HeldTo(comparison, is_anchor))
    return held


def hold(check: Check, held: HeldTo, look: Look) -> tuple[Regression, list[Test]] | None:
    """Gives the verdict and the tests behind it, which the threshold needs too."""
    comparison, since = held.comparison, held.comparison.release
    # Scorers change over many releases, and that alone must not fail a sound check.
    if held.is_anchor and not check.allowed and (cause := comparison.mismatch):
        check.notes.append(f"Not compared with its anchor, {since}: {cause}.")
        return None
    found, tests = comparison.at(look)
    if _has_gone_flat(comparison) and not (held.is_anchor or check.part_of):
        check.failures.setdefault(
            "one answer",
            f"Every scenario now gets {figures.figure(check.estimate, check.kind)}, though they "
            f"differed in {since}. Read the replies in the report.",
        )
    found.improved &= check.failures.keys().isdisjoint({"unscored", "one answer"})
    if not (held.is_anchor or check.regression):
        check.regression = found
        check.notes += filter(None, [figures.left_out(check)])
    elif held.is_anchor and not check.since_allowed:
        check.since_allowed = found
    else:
        check.other_comparisons.append(found)
    if held.is_anchor:
        changed = comparison.differences
        found.borrowed = sum(map(look.sees, changed.added | changed.edited))
        since += ", which first allowed it" if check.allowed else ", its anchor"

    if found.cause:
        why = f"It cannot be compared with {found.release}: {found.cause}."
        check.failures.setdefault("comparison", why)
    elif found.verdict == "fail" and "regression" not in check.failures:
        _fail(check, found, since, comparison, tests[0])
    elif found.verdict == "inconclusive":
        check.undecided.append(_why_undecided(check, found, since, comparison, tests))
        needs = comparison.needs(found, tests)
        if not check.needs or (needs.scenarios or 0) > (check.needs.scenarios or 0):
            check.needs = needs
    return found, tests


def _has_gone_flat(comparison: Comparison) -> bool:
    """A target that stops telling cases apart cannot be swayed, and may keep its mean."""
    if comparison.now.metric.better or len(pairs := comparison.ledger.pairs) < FEWEST_FOR_NOISE:
        return False
    then, now = map(set, zip(*pairs.values(), strict=True))
    return len(now) == 1 and len(then) > 2


def _fail(check: Check, found: Regression, since: str, pairing: Comparison, seen: Test) -> None:
    change = figures.change_in_words(seen.change.estimate, check.kind)
    low, high = (figures.change(x, check.kind) for x in seen.change[1:])
    check.failures["regression"] = (
        f"It regressed since {since}: {change} over {count(found.paired, 'paired scenario')} "
        f"({found.confidence * 100:g}% interval {low} to {high}, p={found.p:.2g}; "
        f"the margin is {figures.size(check.limits.margin, check.kind)})."
    )
    way = max(worse_directions(pairing.better), key=lambda each: each * seen.change.estimate)
    worse = {scenario: way * x for scenario, x in seen.changes.items() if way * x > 0}
    check.examples = worst_examples(worse, pairing.now, pairing.then)


def _why_undecided(
    check: Check, found: Regression, since: str, comparison: Comparison, tests: list[Test]
) -> str:
    worst = "any worsening"
    if found.worst is not None:
        worst = f"a worsening of {figures.size(found.worst, check.kind)}"
    states = comparison.ledger.one_sided
    if "asked differently" in states:
        edit = min(comparison.differences.of("test", "scorer"))
        return f"The target has changed since {since}, and so has {edit}. {_APART}"
    if tests and not states and tests[0].worst >= (bound := found.resolution or 0):
        name = "margin" if bound == check.limits.margin else "resolution"
        return (
            f"{count(found.paired, 'paired scenario')} cannot rule out {worst} since {since}. "
            f"The {name} is {figures.size(bound, check.kind)}."
        )
    ways_out = dict.fromkeys(way for state, way in _WAYS_OUT.items() if state in states)
    return " ".join(
        [f"The cases that were not compared with {since} could hide {worst}.", *ways_out]
    )
