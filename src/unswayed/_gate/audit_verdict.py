"""What an audit of the judge says of a check: a corrected figure, and whether a pass stands."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from statistics import fmean
from typing import Literal

from .._engine.metric import Metric
from .._judging.audit_sample import FIRST_SAMPLE, AuditedSide, in_audit_order
from .._stats import Interval
from .._stats.corrected_mean import Stratum, corrected_mean, stratify
from .._util.text import count, one_line
from . import figures
from .baseline import Baseline, ReleasedTarget, better_way
from .check import Audit, Check
from .comparison import Pairing
from .examples import worst_examples
from .ledger import Side, worse_directions
from .looks import Look

AS_SCORED = "as scored by this judge"
#: What a corrected interval shows of one requirement.
_Finding = Literal["met", "open", "doubted", "missed"]
#: What that says of the judge's own finding.
_Verdict = Literal["confirms", "open", "contradicts"]
#: For each value that rests on the judge, the keys of the ratings that await an audit.
_Waiting = Mapping[str, Collection[str]]


def _before_first_gap(waiting: _Waiting, looks: Sequence[Look]) -> list[str]:
    """The audited scenarios that are a random sample. Past a gap, a rater may have skipped the hard
    replies, or an old audit may cover just the replies that have not changed.

    An audit of a run that stopped at any of these looks stays good when more is recorded.
    """
    order = in_audit_order(waiting)
    whole = (takewhile(lambda x: not waiting[x], filter(look.sees, order)) for look in looks)
    return max(map(list, whole), key=len)


@dataclass(frozen=True)
class _Sample:
    """A metric's values, or their paired changes, by scenario id."""

    metric: Metric
    bounds: tuple[float, float]
    judge: Mapping[str, float]
    waiting: _Waiting
    audit: Mapping[str, float]
    looks: Sequence[Look]

    @cached_property
    def drawn(self) -> list[str]:
        if not self.audit:
            return []
        return [x for x in _before_first_gap(self.waiting, self.looks) if x in self.audit]

    @property
    def differs(self) -> bool:
        return any(self.audit[each] != self.judge[each] for each in self.drawn)

    def corrected(
        self, rated: Collection[str], confidence: float = 0.95, growth: float = 1
    ) -> Interval:
        audited = {each: self.audit[each] for each in rated}
        classes: defaultdict[str, list[str]] = defaultdict(list)
        for scenario in self.judge:
            classes[self.metric.classes.get(scenario, "")].append(scenario)
        strata = []
        for own in classes.values():
            judged = ((self.judge[x], audited.get(x)) for x in own if x in self.waiting)
            certain = [self.judge[x] for x in own if x not in self.waiting]
            grown = [each.grown(growth) for each in stratify(judged, self.bounds)]
            strata.append([*grown, Stratum(len(certain), certain)])
        mean, low, high = corrected_mean(strata, self.bounds, confidence)
        low, high = (mean + (end - mean) * self._clustering for end in (low, high))
        return Interval(mean, max(self.bounds[0], low), min(self.bounds[1], high))

    @cached_property
    def _clustering(self) -> float:
        """How much wider the judge's own interval is for having related scenarios."""
        if not self.metric.groups:
            return 1
        grouped, apart = (
            metric.interval(self.judge, bounds=self.bounds)
            for metric in (self.metric, replace(self.metric, groups={}))
        )
        return max(1, (grouped.high - grouped.low) / (apart.high - apart.low))

    def finding(
        self, test: Callable[[Interval], _Finding], confidence: float, failed: bool
    ) -> _Finding:
        """Only what `test` still finds at this `confidence` counts as missed.

        `failed` is whether the judge's own scores missed the requirement.
        """

        def of(rated: Collection[str]) -> _Finding:
            found = test(self.corrected(rated)) if rated else "open"
            if found == "missed" and test(self.corrected(rated, confidence)) != "missed":
                found = "doubted"
            # Where the two never differ, a bad figure is only the luck of the sample.
            differ = any(self.audit[each] != self.judge[each] for each in rated)
            return found if differ or failed or found == "met" else "open"

        found = of(self.drawn)
        # Ratings after a skipped row are no random sample, but can still raise a doubt.
        return "doubted" if found == "open" and of(self.audit) in ("doubted", "missed") else found


def hold_to_audit(
    check: Check, now: Side, baseline: Baseline | None, alpha: float, looks: Sequence[Look]
) -> None:
    """Adds the audit's findings to a check that the judge's scores have already decided."""
    metric, values = now.metric, now.metric.audit
    if values is None or metric.invalid:
        return
    figure = _figure(metric, values.now, looks)
    then = baseline.latest.side(metric) if baseline else None
    compared = bool(then and check.regression and check.regression.paired)
    change = None
    if then and compared and values.before:
        change = _changes(now, then, values.now, values.before, looks)
    if not (figure.waiting or (change and change.waiting)):
        return
    check.audit = audit = Audit("none")
    verdicts: list[_Verdict] = []
    # An audit fails a check at the same level as the gate does, to keep a run's false alarms rare.
    strict = max(0.95, 1 - 2 * alpha)
    if figure.waiting:
        verdicts += _audit_figure(check, audit, figure, strict if metric.slice_of else 0.95)
    if then and change and change.waiting:
        verdicts.append(_audit_change(check, audit, change, then.metric, strict))
    elif compared and not change:
        verdicts.append("open")
        check.notes.append("The change cannot be audited: a release does not keep replies' text.")
    for other in (*baseline.other_heads, *baseline.anchors_of(metric)) if baseline else ():
        verdicts += _audit_against(check, figure, other)
    if "contradicts" in verdicts:
        audit.verdict = "contradicts"
        gaps = {x: abs(value - metric.values[x]) for x, value in figure.audit.items()}
        differing = {x: gap for x, gap in gaps.items() if gap}
        if check.failures and not check.examples:
            check.examples = worst_examples(differing, now)
    elif audit.rated or audit.paired:
        audit.verdict = "confirms" if set(verdicts) == {"confirms"} else "open"
    both = {**figure.waiting, **(change.waiting if change else {})}
    done = len(_before_first_gap(both, looks))
    # A slice has only its share of the sample.
    if baseline and done < (1 if metric.slice_of else min(FIRST_SAMPLE, len(both))):
        before = _figure(then.metric, values.before, looks) if then and values.before else None
        _recall_contradiction(check, audit, baseline, before)
    accepted = (x.audit for x in (baseline.latest.checks_of(metric.name) if baseline else ()))
    same = any(x and (x.verdict, x.rated) == (audit.verdict, audit.rated) for x in accepted)
    if same and check.regression and check.regression.same_replies:
        # These replies were accepted with this very audit, and with its doubts.
        check.notes, check.undecided = check.notes + check.undecided, []
    if not metric.slice_of:
        step = _next_step(check, audit, change if change and audit.paired else figure, both, done)
        check.notes += _notes(check, audit, values.raters, step)
    elif audit.verdict == "contradicts":
        check.notes += _notes(check, audit, values.raters, "")


def _figure(metric: Metric, side: AuditedSide, looks: Sequence[Look]) -> _Sample:
    waiting = {x: keys for x, keys in side.waiting.items() if x in metric.values}
    rated = {x: value for x, value in side.values.items() if x in waiting}
    return _Sample(metric, metric.bounds, metric.values, waiting, rated, looks)


def _audit_against(check: Check, figure: _Sample, other: ReleasedTarget) -> list[_Verdict]:
    """Compares the audited figure with an anchor's or another head's, since it has no pairs."""
    passed = any(x.release == other.release and x.verdict == "pass" for x in check.comparisons)
    if not (passed and figure.differs and (then := other.side(figure.metric))):
        return []
    audits = (x.audit.estimate for x in other.checks_of(check.metric) if x.audit and x.audit.rated)
    was = next(audits, then.metric.estimate) or 0
    low, estimate = _worse_than(was, figure.corrected(figure.drawn), check, figure.metric)
    if low <= 0 or estimate < check.limits.margin or check.new_failures:
        return []
    check.undecided.append(
        f"The audit casts doubt on the finding that it is no worse than {one_line(other.release)}, "
        f"where it was {figures.figure(was, check.kind)}."
    )
    return ["contradicts"]


def _worse_than(was: float, found: Interval, check: Check, metric: Metric) -> tuple[float, float]:
    """How much worse `found` is than `was`: at least, and by its estimate."""
    better = better_way(metric, check.limits)
    worse = [
        sorted(way * x - (abs(was) if better == "zero" else way * was) for x in found)
        for way in worse_directions(better)
    ]
    low, estimate, _ = map(max, zip(*worse, strict=True))
    return low, estimate


def _recall_contradiction(
    check: Check, audit: Audit, baseline: Baseline, before: _Sample | None
) -> None:
    """If a release's audit contradicted the judge, today's replies need an audit too."""
    for head in baseline.heads:
        for stored in (x.audit for x in head.checks_of(check.metric) if x.audit):
            caught_in = head.release if stored.verdict == "contradicts" else stored.caught_in
            audit.caught_in = audit.caught_in or caught_in
    # The baseline may have been audited only after it was accepted.
    if not audit.caught_in and before and before.differs:
        judged, found = before.metric.estimate or 0, before.corrected(before.drawn)
        worse_by = _worse_than(judged, found, check, before.metric)[1]
        crosses = check.limits.admit(judged) and not check.limits.admit(found.estimate)
        if crosses or worse_by >= check.limits.margin:
            audit.caught_in = baseline.latest.release
    if audit.caught_in:
        check.undecided.append(
            f"The audit of {one_line(audit.caught_in)} contradicted the judge, so its word on "
            "these replies needs an audit too."
        )


def _changes(
    now: Side, then: Side, today: AuditedSide, before: AuditedSide, looks: Sequence[Look]
) -> _Sample:
    def value(side: Side, audited: AuditedSide, scenario: str) -> float | None:
        return (audited.values if scenario in audited.waiting else side.metric.values).get(scenario)

    changes = Pairing(now, then).changes
    waiting, rated = {}, {}
    for x in changes.keys() & (today.waiting.keys() | before.waiting.keys()):
        waiting[x] = {*today.waiting.get(x, ()), *before.waiting.get(x, ())}
        after, earlier = value(now, today, x), value(then, before, x)
        if after is not None and earlier is not None:
            rated[x] = after - earlier
    reach = now.metric.reach
    return _Sample(now.metric, (-reach, reach), changes, waiting, rated, looks)


def _audit_figure(check: Check, audit: Audit, sample: _Sample, confidence: float) -> list[_Verdict]:
    limits = check.limits
    if drawn := sample.drawn:
        audit.rated = len(drawn)
        audit.estimate, audit.low, audit.high = sample.corrected(drawn)
    if limits.at_least is None and limits.at_most is None:
        return []

    def test(found: Interval) -> _Finding:
        verdict = limits.verdict(found.low, found.high)
        if verdict == "inconclusive":
            return "open" if limits.admit(found.estimate) else "doubted"
        return "met" if verdict == "pass" else "missed"

    finding = sample.finding(test, confidence, "threshold" in check.failures)
    claim = f"that it is {figures.limit(limits, check.kind)}"
    return [_take(check, finding, "threshold", claim, _figure_words(check, audit))]


def _audit_change(
    check: Check, audit: Audit, sample: _Sample, before: Metric, confidence: float
) -> _Verdict:
    assert check.regression
    better = better_way(sample.metric, check.limits)
    if drawn := sample.drawn:
        audit.paired = len(drawn)
        audit.change, audit.change_low, audit.change_high = sample.corrected(drawn)
    # A signed shift may come back through zero as far as it stood before without being worse.
    start = fmean(before.values[each] for each in sample.judge) if better == "zero" else 0

    def test(found: Interval) -> _Finding:
        worse = [
            sorted(way * (x + start) - abs(start) for x in found)
            for way in worse_directions(better)
        ]
        low, estimate, high = map(max, zip(*worse, strict=True))
        if high < check.limits.margin:
            return "met"
        shown, large = low > 0, estimate >= check.limits.margin
        return "missed" if shown and large else "doubted" if shown or large else "open"

    finding = sample.finding(test, confidence, "regression" in check.failures)
    claim = f"that it is no worse than {check.regression.release}"
    return _take(check, finding, "regression", claim, _change_words(check, audit))


def _take(check: Check, finding: _Finding, kind: str, claim: str, evidence: str | None) -> _Verdict:
    """An audit can take a pass away. It never lifts a failure."""
    if kind in check.failures:
        if finding == "met":
            check.notes.append(
                f"The audit shows {claim}, so the judge may be at fault. The failure stands until "
                "a better judge, or people's ratings, score it."
            )
        return "contradicts" if finding == "met" else "confirms" if finding == "missed" else "open"
    evidence = f"corrected, {evidence}" if evidence else "finish the audit to see by how much"
    if finding == "missed":
        check.failures[kind] = f"The audit refutes the judge's finding {claim}: {evidence}."
    elif finding == "doubted":
        check.undecided.insert(0, f"The audit casts doubt on the finding {claim}: {evidence}.")
    return "confirms" if finding == "met" else "open" if finding == "open" else "contradicts"


def _figure_words(check: Check, audit: Audit) -> str | None:
    if not audit.rated:
        return None
    interval = figures.span(audit.low, audit.high, check.kind)
    return (
        f"it is {figures.figure(audit.estimate, check.kind)} (95% interval {interval}, from "
        f"{count(audit.rated, 'scenario')})"
    )


def _change_words(check: Check, audit: Audit) -> str | None:
    if not audit.paired:
        return None
    change, low, high = (
        figures.change(x or 0, check.kind)
        for x in (audit.change, audit.change_low, audit.change_high)
    )
    return (
        f"the change is {change} (95% interval {low} to {high}, from {count(audit.paired, 'pair')})"
    )


def _notes(check: Check, audit: Audit, raters: list[str], next_step: str) -> list[str]:
    found = list(filter(None, [_figure_words(check, audit), _change_words(check, audit)]))
    if not found:
        return [f"The verdict is {AS_SCORED}, with no audit. {next_step}".rstrip()]
    said = " ".join(check.new_failures.values())
    corrected = f"Audited by {one_line('; '.join(raters))}." if raters else ""
    if unsaid := [each for each in found if each not in said]:
        corrected += f" Corrected, {' and '.join(unsaid)}."
    if audit.verdict == "open":
        corrected += f" That does not settle it, so the verdict is {AS_SCORED}."
    return list(filter(None, [corrected.strip(), next_step]))


def _next_step(check: Check, audit: Audit, sample: _Sample, waiting: _Waiting, done: int) -> str:
    """How many more ratings would double the sample, and what that would bring."""
    order = in_audit_order(waiting)
    size = min(len(order), max(FIRST_SAMPLE, 2 * done))
    audit.more_ratings = len({key for each in order[:size] for key in waiting[each]})
    if not audit.more_ratings:
        return ""
    gain = "would measure its error"
    if done and (drawn := sample.drawn):
        was, then = (sample.corrected(drawn, growth=growth) for growth in (1, size / done))
        widths = (figures.size(x.high - x.low, check.kind) for x in (was, then))
        gain = "would narrow the {}interval from a width of {} to about {}".format(
            "change's " if audit.paired else "", *widths
        )
    stranded = sum(not keys for keys in waiting.values()) - done
    gaps = f"Gaps in the audit keep {count(stranded, 'rated scenario')} out of it. " * bool(
        stranded
    )
    return (
        f"{gaps}{count(audit.more_ratings, 'more rating' if done else 'rating')} {gain}: "
        f"unswayed sheet audit audit-{size}.csv --metric {check.metric} --scenarios {size}"
    )


def audit_words(check: Check) -> str:
    """A few words to show beside a verdict that rests on a judge."""
    audit = check.audit
    if audit is None:
        return ""
    if not audit.rated:
        return AS_SCORED
    interval = figures.span(audit.low, audit.high, check.kind)
    corrected = f"audited: {figures.figure(audit.estimate, check.kind)} ({interval})"
    return f"{AS_SCORED}; {corrected}" if audit.verdict == "open" else corrected
