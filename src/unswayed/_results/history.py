"""Each metric over the releases, and what changed from one to the next."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace

from .._engine.estimators import Kind
from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._gate.check import Check
from .._gate.fingerprint import differences
from .._gate.ledger import Side
from .._util.errors import UnswayedError
from .._util.text import did_you_mean, one_line
from .figure import Figure, figure_of
from .run import Difference, Part, Release, Run

# Reading a release's values is slow, so a newly gated metric gets its past only this far back.
_MOST_REREAD = 8


@dataclass(slots=True)
class Point:
    #: None for the run that has not been accepted.
    release: str | None
    target: str
    created: str
    figure: Figure
    #: Since its first parent.
    changed: list[Difference]
    #: Whether the figure means nothing, as when the target gave one answer to everything.
    invalid: bool
    #: What it was held to. There are several after a merge.
    parents: list[Part]
    #: What the gate made of it then, if it was gated.
    check: Check | None


@dataclass(slots=True)
class Series:
    target: str
    metric: str
    title: str
    kind: Kind
    #: Oldest first. A release that lacks the metric has no point.
    points: list[Point] = field(default_factory=list)


def series(
    releases: Sequence[Release],
    latest: Run | None = None,
    *,
    all_metrics: bool = False,
    read_values: bool = False,
) -> list[Series]:
    """A series for each target and each metric that any of the runs gated, in order of time.

    It goes back through the releases of other targets that its own descend from. `latest` is left
    out if a release was accepted from it. Without `read_values`, what changed comes from each
    release's short file, and only recent ones are read for a metric that they did not gate.
    """
    runs: list[Run | Release] = [*sorted(releases, key=lambda x: (x.created, x.sequence))]
    if latest and not any(x.was_accepted_from(latest) for x in releases):
        runs.append(latest)
    gated = {check.metric for run in runs for check in run.checks}
    wanted = {check.metric for check in latest.checks} if latest else set()
    named = {release.name: release for release in releases}
    found: dict[tuple[str, str], Series] = {}
    previous: dict[str, Run | Release] = {}
    for place, run in enumerate(runs):
        release = run.name if isinstance(run, Release) else None
        for target, info in run.targets.items():
            checks = {check.metric: check for check in run.checks_of(target)}
            if isinstance(run, Release) and run.values and not (read_values or all_metrics):
                figures, changed = _gated_figures(run, target), run.lineage[target].changed
                if len(runs) - place <= _MOST_REREAD and _lacks_any(checks.keys(), wanted):
                    with suppress(UnswayedError):  # Only a baseline's values must be there.
                        figures |= _all_figures(run, target)
            else:
                figures, changed = _all_figures(run, target), {}
                parent = next((x for x in info.parents[:1] if x.release in named), None)
                if before := named[parent.release] if parent else previous.get(target):
                    was = parent.target if parent else target
                    changed = changes_by_name(before, was, run, target)
            previous[target] = run
            for name, (x, figure, invalid) in figures.items():
                if all_metrics or name in gated:
                    line = found.setdefault((target, name), Series(target, name, x.title, x.kind))
                    own = [*changed.get(name.partition(".")[0], ()), *changed.get(name, ())]
                    about = own, invalid, info.parents, checks.get(name)
                    line.points.append(Point(release, target, run.created, figure, *about))
    targets = list(dict.fromkeys(target for target, _ in found))
    lines = sorted(found.values(), key=lambda each: targets.index(each.target))
    return [*_with_forebears(lines, named)]


def _lacks_any(gated: Set[str], wanted: Set[str]) -> bool:
    """Whether a release ran the experiment of a wanted metric, and did not gate that metric."""
    experiments = {name.partition(".")[0] for name in gated}
    return any(name.partition(".")[0] in experiments for name in wanted - gated)


def _with_forebears(lines: Sequence[Series], releases: Mapping[str, Release]) -> Iterator[Series]:
    """Each line, with the points of other targets that lead up to its own."""
    by_metric = defaultdict[str, list[Point]](list)
    for line in lines:
        by_metric[line.metric] += line.points
    for line in lines:
        parents = {x for point in line.points for x in point.parents if x.target != line.target}
        held = (x for x in parents if x.release in releases)
        lineages = (releases[x.release].lineage.get(x.target) for x in held)
        forebears = parents | {Part.parse(x) for each in lineages if each for x in each.ancestors}
        others = (x for x in by_metric[line.metric] if x.target != line.target)
        points = [*(x for x in others if (x.release, x.target) in forebears), *line.points]
        yield replace(line, points=sorted(points, key=lambda x: (not x.release, x.created)))


_Figures = dict[str, tuple[Check | Metric, Figure, bool]]


def _gated_figures(release: Release, target: str) -> _Figures:
    void = {"one answer", "judge", "unrated"}
    return {
        x.metric: (x, Figure(x.estimate, x.low, x.high, x.n), bool(x.failures.keys() & void))
        for x in release.checks_of(target)
    }


def _all_figures(run: Run | Release, target: str) -> _Figures:
    checks = run.checks_of(target)
    return {
        x.name: (x, figure_of(Side(result, x), checks), bool(x.invalid))
        for result in run.results_of(target).values()
        for x in result.metrics.values()
    }


def changes_by_name(
    earlier: Run | Release, was: str, later: Run | Release, target: str
) -> dict[str, list[Difference]]:
    """What changed, by experiment. A judge is behind only some metrics, so that is by metric."""
    found: dict[str, list[Difference]] = {}
    for name, now in later.results_of(target).items():
        if then := earlier.results_of(was).get(name):
            found[name] = differences(then, now).kinds
            for key, metric in now.metrics.items():
                if _rejudged(then.metrics.get(key), metric):
                    found[metric.name] = ["judge"]
    return {name: changed for name, changed in found.items() if changed}


def narrowed(found: list[Series], name: str | None, target: str | None) -> list[Series]:
    """Only the series of one experiment or metric, and of one target, where those are given."""
    _require(target, {each.target for each in found}, "target")
    found = [each for each in found if target in (None, each.target)]
    names = [(each.metric, each.metric.partition(".")[0]) for each in found]
    _require(name, {word for pair in names for word in pair}, "experiment or metric")
    return [each for each, pair in zip(found, names, strict=True) if name in (None, *pair)]


def _require(name: str | None, known: set[str], what: str) -> None:
    if name is not None and name not in known:
        hint = did_you_mean(name, known) or f" There are: {one_line(', '.join(sorted(known)))}."
        raise UnswayedError(f"The history has no {what} named {one_line(name)}.{hint}")


def changes(then: ExperimentResult, now: ExperimentResult) -> list[Difference]:
    """What differs between two results of one experiment."""
    rejudged = any(_rejudged(then.metrics.get(key), x) for key, x in now.metrics.items())
    return [*differences(then, now).kinds, *(("judge",) if rejudged else ())]


def _rejudged(then: Metric | None, now: Metric) -> bool:
    before, today = set(then.sources.values() if then else ()), set(now.sources.values())
    return bool(before and today) and before != today
