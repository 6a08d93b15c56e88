"""The History page's data: each figure's steps, with the verdict that the gate gave each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..._gate import figures
from ..._results.history import Point, Series, series
from ..._results.run import Release, Run
from .. import headline
from ..tables import allowed_in


def history_content(run: Run, releases: Sequence[Release]) -> list[dict[str, Any]]:
    lines = [x for x in series(releases, run) if x.target in run.targets]
    released = {x.target for x in lines if x.points[0].release}
    return [
        {"target": x.target, "metric": x.metric, "title": x.title, "kind": x.kind}
        | {"points": [_point(each, x) for each in x.points]}
        for x in lines
        if x.target in released
    ]


def _point(point: Point, line: Series) -> dict[str, Any]:
    figure, check = point.figure, point.check
    # A merge holds the changes of both branches, and they are credited where they were made.
    found = check.regression if check and len({x.release for x in point.parents}) == 1 else None
    switched = any(x.target != point.target for x in point.parents[:1])
    return figure._asdict() | {
        "release": point.release,
        "target": point.target,
        "created": point.created,
        "invalid": point.invalid,
        "changed": ["target"] * switched + [*point.changed],
        "figure": figures.figure(figure.estimate, line.kind),
        "span": figures.span(figure.low, figure.high, line.kind),
        "change": figures.change(found.change, line.kind) if found and found.change else None,
        "since": found and found.release,
        "status": _status(point),
        "allowed": allowed_in(point),
    }


def _status(point: Point) -> str | None:
    """As the run had it, before `accept` made a known weakness of what it allowed."""
    if not (check := point.check):
        return None
    is_new = point.release and check.allowed_in == point.release
    status = headline.status(replace(check, allowed=[]) if is_new else check)
    # A release's short file keeps the comparison's verdict, but not the words for it.
    is_open = point.release and check.regression and check.regression.verdict == "inconclusive"
    return "undecided" if is_open and status == "passed" else status
