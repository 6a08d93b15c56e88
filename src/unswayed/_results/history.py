"""Each metric over the releases, and what changed from one to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .._engine.estimators import Kind
from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._gate.check import Check
from .._gate.fingerprint import differences
from .._util.errors import UnswayedError
from .._util.text import did_you_mean, one_line
from .run import Difference, Release, Run


@dataclass(slots=True)
class Point:
    #: None for the run that has not been accepted.
    release: str | None
    created: str
    estimate: float | None
    low: float | None
    high: float | None
    n: int
    #: Since the point before, or since `branched_from`.
    changed: list[Difference] = field(default_factory=list)
    #: Whether the figure means nothing, as when the target gave one answer to everything.
    invalid: bool = False
    #: The release that it follows, where that is not the point before, as after a merge.
    branched_from: str | None = None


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
    """A series for each target and each metric that any of the runs gated.

    `releases` are oldest first. `latest` is left out if the last release was accepted from it.
    Without `read_values`, a release of format 2 gives only what its short file holds: the metrics
    that it gated itself, and what changed since its baseline.
    """
    runs: list[Run | Release] = [*releases]
    if latest and not (releases and releases[-1].was_accepted_from(latest)):
        runs.append(latest)
    gated = {check.metric for run in runs for check in run.checks}
    found: dict[tuple[str, str], Series] = {}
    previous: dict[str, Run | Release] = {}
    for run in runs:
        release = run.name if isinstance(run, Release) else None
        for target, info in run.targets.items():
            parents = (x for x in releases if (x.name, target) in info.parents[:1])
            parent = next(parents, None)
            branched_from = parent.name if parent and parent is not previous.get(target) else None
            if isinstance(run, Release) and run.values and not (read_values or all_metrics):
                figures, changed = _gated_figures(run, target), run.lineage[target].changed
            else:
                figures, before = _all_figures(run, target), parent or previous.get(target)
                changed = changes_by_name(before, target, run, target) if before else {}
            previous[target] = run
            for name, x, invalid in figures:
                if all_metrics or name in gated:
                    line = found.setdefault((target, name), Series(target, name, x.title, x.kind))
                    own = [*changed.get(name.partition(".")[0], ()), *changed.get(name, ())]
                    figure = x.estimate, x.low, x.high, x.n
                    line.points.append(
                        Point(release, run.created, *figure, own, invalid, branched_from)
                    )
    targets = list(dict.fromkeys(target for target, _ in found))
    return sorted(found.values(), key=lambda each: targets.index(each.target))


_Figures = Iterator[tuple[str, Check | Metric, bool]]


def _gated_figures(release: Release, target: str) -> _Figures:
    for name, check in {check.metric: check for check in release.checks_of(target)}.items():
        yield name, check, bool(check.failures.keys() & {"one answer", "judge", "unrated"})


def _all_figures(run: Run | Release, target: str) -> _Figures:
    for result in run.results_of(target).values():
        yield from ((x.name, x, bool(x.invalid)) for x in result.metrics.values())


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
