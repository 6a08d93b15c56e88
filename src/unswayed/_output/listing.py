"""History and comparisons, as the terminal shows them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from .._gate import figures
from .._gate.check import Check
from .._results.comparing import Comparison
from .._results.history import Series
from .._util.text import aligned, count, one_line


def history_lines(found: Sequence[Series]) -> Iterator[str]:
    rows = [
        (
            one_line(point.release or "(latest run)"),
            one_line(point.created[:10]),
            figures.figure(point.estimate, each.kind),
            figures.span(point.low, point.high, each.kind) if point.n else "",
            f"{point.n:,}",
            ", ".join(point.changed),
            "invalid" if point.invalid else "",
        )
        for each in found
        for point in each.points
    ]
    lines = iter(
        aligned([("release", "date", "figure", "95% interval", "n", "changed", ""), *rows])
    )
    yield f"  {next(lines)}"
    for each in found:
        yield ""
        yield one_line(f"{each.metric} on {each.target}: {each.title}")
        yield from (f"  {next(lines)}" for _ in each.points)


def comparison_lines(found: Comparison) -> Iterator[str]:
    changed = ", ".join(found.changed) or "nothing"
    yield f"From {found.before} to {found.after}. Changed: {changed}."
    yield ""
    headings = ("metric", "before", "after", "change", "90% interval", "pairs", "p", "verdict")
    yield from (f"  {line}" for line in aligned([headings, *map(_row, found.checks)]))
    yield ""
    if any(check.regression and check.regression.unpaired for check in found.checks):
        yield "Before and after are over all of a side's scenarios, and the change over the pairs."
    for check in found.checks:
        if why := _why_not(check):
            yield one_line(f"{check.metric}: {why}", 400)
    for side, names in ((found.before, found.only_before), (found.after, found.only_after)):
        if names:
            yield f"Only in {side}: {one_line(', '.join(names), 1000)}."
    verdicts = Counter(map(_verdict, found.checks))
    counts = ", ".join(f"{n} {verdict}" for verdict, n in sorted(verdicts.items()))
    yield f"{count(len(found.checks), 'metric')}: {counts}."


def _row(check: Check) -> tuple[str, ...]:
    found, kind = check.regression, check.kind
    paired = ("", "", "", "")
    if found and found.change is not None:
        low, high = (figures.change(end or 0, kind) for end in (found.low, found.high))
        interval = f"{low.removesuffix(' pts')} to {high}"
        paired = figures.change(found.change, kind), interval, f"{found.paired:,}", f"{found.p:.2g}"
    before = figures.figure(found.before if found else None, kind)
    after = figures.figure(check.estimate, kind)
    return (one_line(check.metric), before, after, *paired, _verdict(check))


def _verdict(check: Check) -> str:
    if check.regression is None or check.regression.verdict == "invalid":
        return "not comparable"
    if check.improved:
        return "better"
    words = {"fail": "worse", "pass": "no worse", "inconclusive": "undecided"}
    return words[check.regression.verdict]


def _why_not(check: Check) -> str | None:
    """What lies behind a verdict that settles nothing."""
    found = check.regression
    if found is None:
        return "one side has no figure that means anything."
    if found.verdict == "invalid":
        return f"{found.cause}." if found.cause else next(iter(check.failures.values()))
    if _verdict(check) == "undecided" and found.settled_by:
        return f"about {found.settled_by:,} paired scenarios would settle it."
    return None
