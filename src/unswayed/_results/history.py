"""Each metric over the releases, and what changed from one to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from .._engine.estimators import Kind
from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._util.errors import UnswayedError
from .._util.text import did_you_mean, one_line
from .run import ModelSnapshot, Release, Run

Difference = Literal["model", "prompt", "judge", "scenarios", "scorer", "take"]

# The rest of a model's config says how to reach it, and cannot change a reply.
_SHAPES_A_REPLY = ("api", "model", "params", "base_url", "endpoint", "query", "callable")


@dataclass(slots=True)
class Point:
    #: None for the run that has not been accepted.
    release: str | None
    created: str
    estimate: float | None
    low: float | None
    high: float | None
    n: int
    #: Since the point before.
    changed: list[Difference] = field(default_factory=list)
    #: Whether the figure means nothing, as when the target gave one answer to everything.
    invalid: bool = False


@dataclass(slots=True)
class Series:
    target: str
    metric: str
    title: str
    kind: Kind
    #: Oldest first. A release that lacks the metric has no point.
    points: list[Point] = field(default_factory=list)


def series(
    releases: Sequence[Release], latest: Run | None = None, *, all_metrics: bool = False
) -> list[Series]:
    """A series for each target and each metric that any of the runs gated.

    `releases` are oldest first. `latest` is left out if the last release was accepted from it.
    """
    runs: list[Run] = [*releases]
    if latest and not (releases and releases[-1].was_accepted_from(latest)):
        runs.append(latest)
    gated = {check.metric for run in runs for check in run.checks}
    found: dict[tuple[str, str], Series] = {}
    previous: dict[tuple[str, str], tuple[Run, ExperimentResult]] = {}
    for run in runs:
        name = run.name if isinstance(run, Release) else None
        for result in run.experiments:
            before = previous.get((result.target, result.name))
            previous[result.target, result.name] = run, result
            changed = changes(*before, run, result) if before else []
            for key, x in result.metrics.items():
                if not all_metrics and x.name not in gated:
                    continue
                line = found.setdefault(
                    (result.target, x.name), Series(result.target, x.name, x.title, x.kind)
                )
                own = [
                    change
                    for change in changed
                    if change != "judge" or (before and _rejudged(before[1].metrics.get(key), x))
                ]
                line.points.append(
                    Point(name, run.created, x.estimate, x.low, x.high, x.n, own, bool(x.invalid))
                )
    targets = list(dict.fromkeys(target for target, _ in found))
    return sorted(found.values(), key=lambda each: targets.index(each.target))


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


def changes(
    earlier: Run, then: ExperimentResult, later: Run, now: ExperimentResult
) -> list[Difference]:
    """What differs between the settings of two results of one experiment."""
    was, is_now = _models_asked(earlier, then), _models_asked(later, now)
    used = [then.usage.get(was[0].name), now.usage.get(is_now[0].name)]
    served = [usage.served_models for usage in used if usage and usage.served_models]
    takes = [usage.takes if usage else {} for usage in used]
    holds: dict[Difference, bool] = {
        "model": [*map(_identity, was)] != [*map(_identity, is_now)] or served[:1] != served[-1:],
        "prompt": was[0].snapshot["system"] != is_now[0].snapshot["system"]
        # Which templates are used depends on the replies, so only those of both runs count.
        or _differ(then.prompts, now.prompts)
        or _differ(*({k: x.pooled for k, x in each.metrics.items()} for each in (then, now))),
        "judge": any(_rejudged(then.metrics.get(key), x) for key, x in now.metrics.items()),
        "scenarios": {(x.id, x.digest) for x in then.scenarios}
        != {(x.id, x.digest) for x in now.scenarios},
        "scorer": then.scorer != now.scorer,
        "take": _differ(*takes) or _differ(then.pins, now.pins),
    }
    return [change for change, differs in holds.items() if differs]


def _models_asked(run: Run, result: ExperimentResult) -> list[ModelSnapshot]:
    """The target, then the decider if it is another model and had a part in this result."""
    cast = run.targets[result.target].cast
    target, decider = cast["target"], cast.get("decider")
    decides = decider and decider.name != target.name and decider.name in result.usage
    return [target, decider] if decider and decides else [target]


def _identity(model: ModelSnapshot) -> object:
    return [model.snapshot["config"].get(key) for key in _SHAPES_A_REPLY], model.snapshot["files"]


def _differ(then: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    return any(then.get(key, value) != value for key, value in now.items())


def _rejudged(then: Metric | None, now: Metric) -> bool:
    before, today = set(then.sources.values() if then else ()), set(now.sources.values())
    return bool(before and today) and before != today
