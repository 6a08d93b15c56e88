"""The verdict in a few plain lines: whether to merge, what got worse, and what it could miss."""

from collections.abc import Iterator

from .._gate import figures
from .._gate.check import RUN_FALSE_ALARMS, Check
from .._results.run import Changed, Run
from .._util.text import count, one_line
from .headline import notable, outcome, status

_MOST_NAMED = 3
_SAME_REPLIES = (
    "Every reply that was compared is the baseline's own. To ask afresh: pytest --sway-rerecord"
)
_ADVICE = {
    "no worse": "Fine to merge.",
    "undecided": "Do not merge yet: this run cannot tell whether it got worse.",
    "failed": "Do not merge.",
}


def brief(run: Run) -> list[str]:
    """At most four lines, to go below the headline."""
    if (found := outcome(run)) == "no verdict":
        return []
    checks = notable(run.checks)
    compared = [x for x in run.checks if x.regression and x.regression.paired]
    is_open = any(x.undecided for x in compared)
    lines = [_ADVICE[found]] if found != "undecided" or is_open else []
    moved = [x for x in checks if x.new_failures or x.worse_within_margin]
    for place, check in enumerate(moved[:2]):
        said = f"{'Also' if place else 'Worst'}: {_what_happened(run, check)}"
        lines[-1:] = [*lines[-1:], said] if place or not lines else [f"{lines[-1]} {said}"]
    lines += _where(run, checks)
    if compared and all(x.regression and x.regression.same_replies for x in compared):
        lines.append(_SAME_REPLIES)
    elif unseen := _unseen(run, [x for x in compared if status(x) != "regressed"]):
        lines.append(f"This run could have missed a worsening of up to {unseen}.")
    return [*lines, *_beyond_the_placebo(run)][:4]


def _named(run: Run, check: Check) -> str:
    return one_line(check.metric + (f" on {check.target}" if len(run.targets) > 1 else ""))


def _what_happened(run: Run, check: Check) -> str:
    name = one_line(f"{check.title} ({_named(run, check)})", 300)
    # What was left out is then the news, and not the change in what remains.
    if status(check) == "undecided" and check.undecided and (account := figures.left_out(check)):
        return f"{name}. {check.undecided[0]} {account}"
    worse = (x for x in check.comparisons if x.verdict == "fail" or x.worse_within_margin)
    found = next(worse, check.regression if status(check) == "undecided" else None)
    if found is None or found.change is None:
        failures = [why for kind, why in check.new_failures.items() if kind != "undecided"]
        return f"{name}. {next(iter(failures or check.undecided))}"
    was, now = figures.before_and_after(found, check.kind)
    change = f"{figures.change_in_words(found.change, check.kind)} on the same cases"
    doubt = ", which could be chance" if status(check) == "undecided" else ""
    return f"{name} went from {was} in {found.release} to {now}: {change}{doubt}."


def _where(run: Run, checks: list[Check]) -> list[str]:
    """For the worst check whose worsening lies somewhere."""
    found = {(x.target, x.metric): x for x in run.where}
    for check in checks:
        if where := found.get((check.target, check.metric)):
            which = "" if check is checks[0] else f"In {_named(run, check)}: "
            return [f"{which}{where.words}"]
    return []


def what_changed(run: Run, changed: Changed) -> str:
    """The title of a list of changes."""
    whose = f" in {changed.target}" if len(run.targets) > 1 else ""
    return one_line(f"What changed{whose} since {changed.release}")


def _unseen(run: Run, checks: list[Check]) -> str:
    """Each check's resolution, or what an undecided one left open."""

    def size(check: Check) -> float:
        resolutions = (x.resolution or 0 for x in check.comparisons)
        return max(check.not_ruled_out or 0, *resolutions)

    said = []
    wholes = [x for x in checks if not x.part_of]
    for whole in sorted(wholes, key=lambda each: -size(each) / each.limits.margin)[:_MOST_NAMED]:
        own = (x for x in checks if (x.target, x.part_of) == (whole.target, whole.metric) and x.by)
        words = f"{figures.size(size(whole), whole.kind)} in {_named(run, whole)}"
        if part := max(own, key=size, default=None):
            words += f" ({figures.size(size(part), part.kind)} for one {one_line(part.by or '')})"
        said.append(words)
    if more := len(wholes) - len(said):
        said.append(f"the margin or resolution of {count(more, 'other check')}")
    return ", or ".join(said)


def _beyond_the_placebo(run: Run) -> Iterator[str]:
    """For a pool with nothing to be compared with, which is an excess or has one beside it."""
    for check in (x for x in run.checks if x.covers and not x.comparisons):
        experiment, _, name = check.metric.partition(".")
        metrics = run.results_of(check.target)[experiment].metrics
        whole = metrics[name]
        is_excess = whole.estimator.is_difference and not check.part_of
        excess = whole if is_excess else metrics.get((whole.beside or "").partition(".")[2])
        if not (excess and excess.parts and excess.values):
            continue
        parts = [(label, metrics[each]) for label, each in excess.parts.items()]
        moving = [
            f"{label} ({figures.figure(x.estimate, x.kind)})"
            for label, x in sorted(parts, key=lambda each: -(each[1].estimate or 0))
            if x.estimator.p_of_rise(x.contributions(x.values)) <= RUN_FALSE_ALARMS / len(parts)
        ]
        who = one_line(f"{check.target} in {experiment}")
        if moving:
            yield f"These pressures move {who} beyond the placebo: {', '.join(moving)}."
        else:
            said = f"pressure is shown to move {who} more than an idle sentence does."
            rate = figures.figure(check.estimate, check.kind)
            gives_in = check.estimate and not is_excess
            yield f"It gives in {rate} of the time, but no {said}" if gives_in else f"No {said}"
