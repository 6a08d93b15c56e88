"""The History page's data: each figure's steps, and the model as it stood at each."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..._gate import figures
from ..._results.history import Point, Series, series
from ..._results.run import Release, Run

#: A point, and the target that it belongs to.
_Step = tuple[str, Point]


def history_content(run: Run, releases: Sequence[Release]) -> list[dict[str, Any]]:
    """A target that no release holds continues the line of the one that it is held to."""
    lines = {(x.target, x.metric): x for x in series(releases, run)}
    held_to = {x: info.baseline_target for x, info in run.targets.items()}
    parents = {
        (name, target): info.parents[0]
        for name, targets in [*((x.name, x.targets) for x in releases), (None, run.targets)]
        for target, info in targets.items()
        if info.parents
    }
    found = []
    for line in lines.values():
        points = [(line.target, point) for point in line.points]
        earlier = lines.get((held_to.get(line.target) or "", line.metric))
        if earlier and not line.points[0].release:
            points[:0] = [(earlier.target, point) for point in earlier.points if point.release]
        if line.target in run.targets and points[0][1].release:
            # After a merge, the release before one is not always the one that it follows.
            steps = {(point.release, target): (target, point) for target, point in points}
            shown = [
                _point(line, step, steps.get(parents.get(key, ("", "")), last))
                for last, (key, step) in zip([None, *points], steps.items(), strict=False)
            ]
            found.append(asdict(line) | {"points": shown})
    return found


def _point(line: Series, step: _Step, last: _Step | None) -> dict[str, Any]:
    (target, point), (earlier, before) = step, last or (step[0], None)
    now, was = point.estimate, before.estimate if before else None
    change, moved = None, False
    if before and now is not None and was is not None:
        change = figures.change(now - was, line.kind)
        moved = not (before.low or 0) <= now <= (before.high or 0)
    return asdict(point) | {
        "target": target,
        "changed": ["target"] * (target != earlier) + [*point.changed],
        "figure": figures.figure(point.estimate, line.kind),
        "span": figures.span(point.low, point.high, line.kind),
        "since": before and before.release,
        "change": change,
        "moved": moved,
    }
