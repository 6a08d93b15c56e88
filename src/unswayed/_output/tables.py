"""History and comparisons, as the terminal shows them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from .._calls.prices import money
from .._engine.estimators import Kind
from .._gate import figures
from .._gate.check import Check
from .._results.comparisons import Comparison
from .._results.history import Point, Series
from .._results.run import LATEST
from .._results.side_by_side import Cell, Column, Table
from .._util.text import aligned, count, one_line

_FAILURES = {
    "regression": "to regress",
    "threshold": "to miss its limit",
    "unscored": "with too many unscored",
    "undecided": "while undecided",
    "comparison": "with no comparison",
    "gone": "to go",
}
_UNSCORED = "too many unscored"


def history_lines(found: Sequence[Series]) -> Iterator[str]:
    rows = [
        (
            one_line(point.release or "(latest run)"),
            one_line(point.created[:10]),
            figures.figure(point.figure.estimate, each.kind),
            figures.span(point.figure.low, point.figure.high, each.kind) if point.figure.n else "",
            f"{point.figure.n:,}",
            _changed(point, last, each.target),
            ", ".join(["invalid"] * point.invalid + allowed_in(point)),
        )
        for each in found
        for last, point in pairwise([None, *each.points])
        if point
    ]
    lines = iter(
        aligned([("release", "date", "figure", "95% interval", "n", "changed", ""), *rows])
    )
    yield f"  {next(lines)}"
    for each in found:
        yield ""
        yield one_line(f"{each.metric} on {each.target}: {each.title}")
        yield from (f"  {next(lines)}" for _ in each.points)


def _changed(point: Point, last: Point | None, target: str) -> str:
    switched = any(x.target != point.target for x in point.parents[:1])
    changed = ", ".join(["target"] * switched + [*point.changed])
    parents = [*dict.fromkeys(x.release for x in point.parents)]
    if len(parents) > 1:
        changed = f"merge of {one_line(' and '.join(sorted(parents)))}"
    elif last and parents and parents != [last.release]:
        changed = f"{changed or 'nothing'} (since {one_line(parents[0])})"
    return changed if point.target == target else f"{changed} (as {one_line(point.target)})".strip()


def allowed_in(point: Point) -> list[str]:
    """What a release took in with `--allow`, apart from the weaknesses that it only kept."""
    if not (point.release and (check := point.check)):
        return []
    kept = check.allowed if check.allowed_in != point.release else []
    return [f"allowed {_FAILURES.get(x, 'as invalid')}" for x in check.failures if x not in kept]


def comparison_lines(found: Comparison) -> Iterator[str]:
    changed = ", ".join(found.changed) or "nothing"
    yield f"From {found.before} to {found.after}. Changed: {changed}."
    yield ""
    headings = ("metric", "before", "after", "change", "90% interval", "pairs", "p", "verdict")
    yield from (f"  {line}" for line in aligned([headings, *map(_row, found.checks)]))
    yield ""
    if any(check.regression and check.regression.paired != check.n for check in found.checks):
        yield "Before and after are over all of a side's scenarios, and the change over the pairs."
    for check in found.checks:
        if why := _why_not(check):
            yield one_line(f"{check.metric}: {why}", 400)
    for side, names in ((found.before, found.only_before), (found.after, found.only_after)):
        if names:
            yield f"Only in {side}: {one_line(', '.join(names), 1000)}."
    for what, before, after in _costs(found.sides):
        yield f"{what.capitalize()}: {before} before, {after} after."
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
    before = _figure(found.before, found.before_low, found.before_high, kind) if found else "n/a"
    after = _figure(check.estimate, check.low, check.high, kind)
    return (one_line(check.metric), before, after, *paired, _verdict(check))


def _figure(estimate: float | None, low: float | None, high: float | None, kind: Kind) -> str:
    interval = "" if estimate is None else f" ({figures.span(low, high, kind)})"
    return figures.figure(estimate, kind) + interval


def _verdict(check: Check) -> str:
    if check.regression is None or check.regression.verdict == "invalid":
        return "not comparable"
    if "unscored" in check.failures and check.regression.verdict != "fail":
        return _UNSCORED
    if check.improved:
        return "better"
    if check.regression.worse_within_margin:
        return "worse, within the margin"
    words = {"fail": "worse", "pass": "no worse", "inconclusive": "undecided"}
    return words[check.regression.verdict]


def _why_not(check: Check) -> str | None:
    """What lies behind a verdict that settles nothing."""
    found = check.regression
    if found is None:
        return "one side has no figure that means anything."
    if found.verdict == "invalid":
        return f"{found.cause}." if found.cause else next(iter(check.failures.values()))
    said = [figures.account(found)] * bool(found.cases.keys() - {"compared"})
    said += filter(None, [check.failures.get("unscored")])
    if _verdict(check) == "undecided" and found.settled_by:
        said.append(f"about {found.settled_by:,} paired scenarios would settle it.")
    return " ".join(said)


def table_lines(table: Table) -> Iterator[str]:
    names = (side.label.removeprefix(f"{LATEST}:") for side in table.sides)
    headings = [f"[{place}] {name}" for place, name in enumerate(names, 1)]
    rows = [(one_line(x.metric), *(_cell(each, x.kind) for each in x.cells)) for x in table.rows]
    yield from aligned([("metric", *headings), *rows, *_costs(table.sides)])
    yield ""
    yield 'Each figure has its 95% interval. "beats 2" means reliably better than [2], by a paired'
    yield "test that allows for every comparison in the table. Other differences could be noise."
    for place, heading in enumerate(headings):
        cells = (row.cells[place] for row in table.rows)
        if why := next((x.unscored for x in cells if x and x.unscored), None):
            yield one_line(f"{heading} may look better than it is. {why}", 600)


def _cell(cell: Cell | None, kind: Kind) -> str:
    if cell is None or not cell.n:
        return "n/a" if cell else "not measured"
    words = [_figure(cell.estimate, cell.low, cell.high, kind)]
    for verb, places in (("beats", cell.beats), ("not paired with", cell.unpaired)):
        words += [f"{verb} {', '.join(str(x + 1) for x in places)}"] if places else []
    return " ".join(words + ["invalid"] * cell.invalid + [_UNSCORED] * bool(cell.unscored))


def _costs(sides: Sequence[Column]) -> list[tuple[str, ...]]:
    """A row for the cost and one for the time, unless no side's is known."""
    rows = {
        "cost a call": [None if x.dollars is None else money(x.dollars) for x in sides],
        "time a call": [None if x.seconds is None else f"{x.seconds:.2f} s" for x in sides],
    }
    return [(what, *(x or "unknown" for x in row)) for what, row in rows.items() if any(row)]
