"""Decides the checks of one `gate` call together, look by look."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._util.errors import UnswayedError
from .._util.text import count, one_line
from . import figures
from .audit_verdict import hold_to_audit
from .baseline import Baseline, level, shares
from .check import LASTING_FAILURES, Check, Limits
from .examples import worst_examples
from .ledger import Side
from .limits import absent_classes, hold_to_threshold, hold_unscored, reasons
from .looks import Look, looks_at
from .regression import HeldTo, held_to, hold


def decide(
    metric: Metric,
    result: ExperimentResult,
    limits: Limits,
    baseline: Baseline | None = None,
    *,
    strict: bool = False,
) -> Check:
    return decide_all([(metric, limits)], result, baseline, strict=strict)[0]


def decide_all(
    gated: Sequence[tuple[Metric, Limits]],
    result: ExperimentResult,
    baseline: Baseline | None = None,
    *,
    strict: bool = False,
) -> list[Check]:
    """The first metric is the one that was gated. The others are its slices and companions.

    They pass together or not at all, so a look ends the recording when all pass or any fails. Later
    scenarios change no verdict. If the checks wait for calls that were not made, they are `open`.
    """
    members = []
    for (metric, limits), share in zip(gated, shares([x for x, _ in gated], baseline), strict=True):
        now, alpha = Side(result, metric), level(metric, limits, baseline, share.of_the_run)
        whole = None if metric is gated[0][0] else gated[0][0].name
        held = held_to(now, limits, baseline, alpha, is_part=bool(whole)) if baseline else []
        members.append(_Member(now, limits, baseline, held, alpha, share.weight, whole))
    every = looks_at(gated[0][0], result, baseline.latest if baseline else None)
    asked = [look for look in every if all(look.is_asked(x.now.metric, result) for x in members)]
    checks: list[Check] = []
    # A target that has given one answer so far may yet give another.
    for look in (x for x in asked if not (x.is_early and "one answer" in gated[0][0].invalid)):
        failed = {x.metric: x for x in checks if x.new_failures}
        checks = [failed.get(x.now.metric.name) or x.at(look) for x in members]
        # After a failure nothing more is bought, but what is recorded anyway judges the others.
        if not any(x.new_failures or x.undecided or _is_empty(x) for x in checks):
            break
    else:
        if every[-1] not in asked and not any(x.new_failures for x in checks):
            checks = [x.at(every[-1]) for x in members]
            for check in checks:
                check.open = True
            return checks
    for member, check in zip(members, checks, strict=True):
        if check.decided_after and every[-1] in asked:
            _show_whole(check, member.at(every[-1]))
        hold_to_audit(check, member.now, baseline, member.alpha, every)
        _conclude(check, member, strict=strict)
    return checks


def _is_empty(check: Check) -> bool:
    return not (check.n or check.failures)


@dataclass
class _Member:
    now: Side
    limits: Limits
    baseline: Baseline | None
    held: list[HeldTo]
    alpha: float
    weight: int
    part_of: str | None

    def at(self, look: Look) -> Check:
        result, baseline = self.now.result, self.baseline
        metric = look.seen_of(self.now.metric, result)
        check = Check(
            target=result.target,
            metric=metric.name,
            estimate=metric.estimate,
            low=metric.low,
            high=metric.high,
            n=metric.n,
            unscored=len(metric.unscored),
            threshold=None,
            regression=None,
            outcome="passed",
            title=metric.title,
            kind=metric.kind,
            limits=self.limits,
            beside=beside_words(metric, result),
            failures=dict(metric.invalid),
            weight=self.weight,
            part_of=self.part_of,
            covers=[f"{result.name}.{x}" for x in metric.parts.values() if not metric.slice_of],
        )
        for condition, n in metric.lacking.items():
            check.notes.append(f"Left out: {count(n, 'scenario')} with no {condition} condition.")
        if look.is_early:
            check.decided_after = len(look.ids or result.scenarios)
            check.notes += [] if self.part_of else [f"Decided after {look.extent}."]
        if metric.gated_with:
            # It rests on the same replies as the metric that brings it, which answers for them.
            check.failures.pop("one answer", None)
        else:
            hold_unscored(check, self.now, look, self.alpha)
        if metric.values and not (look.is_early or self.part_of or metric.gated_with):
            _require_enough(check, metric, self.alpha * look.share_of_level)
        if absent := absent_classes(self.now, look):
            check.undecided.append(
                f"Each answer counts equally in it, but no scenario whose answer is {absent} is "
                "scored."
            )
        released = baseline.latest.checks_of(metric.name) if baseline else []
        if baseline:
            _take_over(check, metric, baseline)
        tests = [found for each in self.held if (found := hold(check, each, look))]
        noises = [*(x.comparison.noise for x in self.held[:1]), *(x.noise for x in released)]
        check.noise = next((x for x in noises if x is not None), None)
        if baseline and not check.comparisons and metric.values and not metric.invalid:
            release = baseline.latest.release
            check.notes.append(f"Not compared with {release}, which has no valid figure for it.")
            # A miss is excused only while a comparison shows that it has not grown.
            check.allowed = [kind for kind in check.allowed if kind != "threshold"]
        same = (x for x in released if x.limits.threshold == self.limits.threshold)
        was_met = any("threshold" not in x.failures for x in same)
        hold_to_threshold(check, metric, look, self.alpha, tests, was_met=was_met)
        if check.regression and check.regression.same_replies:
            # The baseline was accepted with these very replies, and all that they leave open.
            check.undecided, check.needs = [], None
        return check


def _require_enough(check: Check, metric: Metric, alpha: float) -> None:
    """No outcome of too few units is significant, so such a check could never regress."""
    units = len(metric.contributions(metric.values))
    if 0.5**units > alpha >= 0.5**metric.n:
        raise UnswayedError(
            f"its {metric.n:,} cases are in {count(units, 'group')}, which count once each, so it "
            "could never show a regression. Copies of one case are a group. If a `group` column "
            'means something else, set group = "" in the experiment\'s `columns`'
        )
    if 0.5**units > alpha:
        check.notes.append(
            f"With {count(units, 'case')}, it is too small ever to show a regression."
        )


def _take_over(check: Check, metric: Metric, baseline: Baseline) -> None:
    """What the baseline allowed, unless the release that it rests on is gone."""
    check.allowed, check.allowed_in = baseline.weakness(metric.name, check.limits)
    known = [x.release for x in (*baseline.heads, *baseline.anchors_of(metric))]
    if check.allowed_in and check.allowed_in not in known:
        check.failures["comparison"] = (
            f"The release {check.allowed_in}, which first allowed this weakness, is gone. "
            "Restore its file, or allow the check again."
        )
    elif lost := baseline.lost_anchors.get(metric.name):
        check.failures["comparison"] = (
            f"The release {lost}, which anchors this check, is gone. "
            "Restore its file, or allow the check."
        )
    widest = max((x.limits.margin for x in baseline.latest.checks_of(metric.name)), default=None)
    if widest and check.limits.margin > widest:
        was, now = (figures.size(x, check.kind) for x in (widest, check.limits.margin))
        check.notes.append(f"Its margin is {now}, and was {was} in {baseline.latest.release}.")


def _show_whole(check: Check, last: Check) -> None:
    """Where everything was recorded, a check that was decided early shows the whole figure."""
    check.estimate, check.low, check.high = last.estimate, last.low, last.high
    check.n, check.unscored, check.beside = last.n, last.unscored, last.beside
    if check.regression and check.regression.same_replies and last.regression:
        check.notes, check.regression, check.threshold = last.notes, last.regression, last.threshold
    if check.new_failures:
        # It fails already. Naming every weakness lets one `accept --allow` take them all in.
        check.threshold = check.threshold if "threshold" in check.failures else last.threshold
        check.failures |= {k: why for k, why in last.failures.items() if k in LASTING_FAILURES}
    elif why := next(iter(last.new_failures.values()), None):
        check.notes.append(f"That verdict stands, but all the scenarios together differ. {why}")


def beside_words(metric: Metric, result: ExperimentResult) -> str | None:
    if metric.beside is None:
        return None
    name = metric.beside.partition(".")[2]
    other = result.metrics[name]
    other = other.only(metric.members) if metric.slice_of else other
    # Of a condition that was not bought, only the scenarios that needed no call have values.
    if any(x.is_unasked(k) for x in Side(result, other).parts.values() for k in x.unscored):
        return None
    return f"{name.replace('_', ' ')} {figures.figure(other.estimate, other.kind)}"


def _conclude(check: Check, member: _Member, *, strict: bool) -> None:
    # One that is left open at an early look is so only because another check has failed.
    if strict and check.undecided and check.comparisons and not check.decided_after:
        check.failures["undecided"] = f"Undecided: {check.undecided[0]}"
    was_weak = bool(check.allowed)
    check.allowed = [kind for kind in check.allowed if kind in check.failures]
    if check.new_failures:
        check.outcome = "failed"
    elif check.failures:
        check.outcome = "xfailed"
    elif not check.n and not check.undecided:
        check.outcome = "skipped"
        check.notes.append("Not applicable: no scenario has a value.")
    elif was_weak:
        release = one_line(check.allowed_in or "")
        check.notes.append(f"No longer the weakness that {release} allowed.")
    if not check.allowed:
        check.allowed_in = None
    if check.failures and not check.examples:
        check.examples = worst_examples(_badness(check, member.now), member.now)


def _badness(check: Check, now: Side) -> dict[str, float]:
    """How much each scenario adds to the failure that is in question."""
    metric, kinds = now.metric, check.new_failures or check.failures
    if "threshold" in kinds and check.estimate is not None:
        at_most = check.limits.at_most
        way = 1 if at_most is not None and check.estimate > at_most else -1
        return {name: way * x for name, x in metric.values.items() if not check.limits.admit(x)}
    if "unscored" in kinds:
        return dict(Counter(scenario for scenario, _, why in reasons(now, Look()) if why))
    return dict.fromkeys(metric.values, 0) if "one answer" in kinds else {}
