"""One experiment's result as the page's data: its metrics, and the scenarios behind them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import islice, repeat
from typing import Any, NamedTuple, Self

from ..._cause.columns import columns_of
from ..._engine.metric import Metric, Tally
from ..._engine.result import ExperimentResult, ScenarioResult
from ..._engine.trial import UNBOUGHT
from ..._engine.views import Chart, Views
from ..._gate import figures
from ..._gate.baseline import Baseline
from ..._gate.check import Check
from ..._gate.comparison import changes_of
from ..._gate.decision import beside_words
from ..._gate.fingerprint import Differences
from ..._gate.ledger import Ledger, Side, worse_directions
from ..._gate.looks import Look
from ..._results.figure import is_partly_asked
from ..._results.releases import held_to
from ..._suite.experiments import ExperimentConfig
from ..._suite.prompts import BRACED
from ..._util.rows import column_name
from ..._util.spool import SpooledList
from .as_decided import as_decided
from .checks import deciding
from .transcripts import ITEMS_A_PART, Transcripts

_BYTES_A_TRIAL = 500


def experiment_content(
    result: ExperimentResult,
    checks: Sequence[Check],
    baseline: Baseline | None,
    texts: Transcripts,
    own: ExperimentConfig | None = None,
    wordings: Mapping[str, Mapping[str, str]] | None = None,
) -> dict[str, Any]:
    """`own` is its table in the config and `wordings` its pressures', if it is a team's own.

    Its two long lists are iterators of their parts, which are worked out as the page is written.
    """
    unbought = Counter(x.condition for x in result.trials() if x.unscored == UNBOUGHT)
    whole, result = result, _without_unbought(result) if unbought else result
    by_name = {metric.name: metric for metric in result.metrics.values()}
    gated = [(check, by_name[check.metric]) for check in checks if check.metric in by_name]
    # A check's evidence is set beside the release that decided it, and replies beside the one
    # that the first failing check was decided by.
    parts = {each.release: each for each in held_to(baseline)} if baseline else {}
    since = {
        metric.name: parts[found.release]
        for check, metric in sorted(gated, key=lambda each: bool(each[0].new_failures))
        if (found := deciding(check)) and found.release in parts
    }
    decided, looks = as_decided(result, [check for check, _ in gated], baseline)
    moves = {
        name: _Moves.of(Side(result, by_name[name]), then, part.differences(whole), looks.get(name))
        for name, part in since.items()
        if (then := part.side(by_name[name]))
    }
    failed_against = (since.get(x.metric) for x, _ in gated if "regression" in x.new_failures)
    past = next(filter(None, failed_against), baseline.latest if baseline else None)
    before = past.experiments.get(result.name) if past else None
    # On the very same replies, it has nothing else to show.
    earlier = {x.id: x for x in before.scenarios} if before and before.pins != result.pins else {}
    concern = _concern(gated, moves)
    conditions = list(dict.fromkeys(trial.condition for trial in result.trials()))
    columns = _columns_in_use(own, result, [check for check, _ in gated]) if own else None

    def shown(each: ScenarioResult, *, with_text: bool) -> dict[str, Any]:
        scenario = texts.scenario(each, columns, with_text=with_text)
        if before and (was := earlier.get(each.id)) and was.digest == each.digest:
            _add_baseline(scenario, each, was, result, before, texts)
        return scenario

    # Those that get their text are bounded by the room. The rest are made as they are written.
    places, told = dict[str, int](), SpooledList[dict[str, Any]]()
    for each in sorted(result.scenarios, key=lambda each: -concern.get(each.id, 0)):
        if not texts.has_room:
            break
        places[each.id] = len(told)
        told.append(shown(each, with_text=True), _BYTES_A_TRIAL * len(each.trials))
    rows = (
        told[places[x.id]] if x.id in places else shown(x, with_text=False)
        for x in result.scenarios
    )
    ids = [each.id for each in result.scenarios]
    return {
        "name": result.name,
        "title": result.title[:1].upper() + result.title[1:],
        "target": result.target,
        "baseline": past.release if past and before else None,
        "scorer": result.scorer,
        "available": result.available,
        "unasked": len(result.unasked),
        "repeats": result.repeats,
        "origins": list(result.origins.items()),
        "warnings": result.warnings,
        "unbought": list(unbought.items()),
        "conditions": conditions,
        "views": _views(result, conditions),
        "tallies": [
            {"name": name, "asked": each.asked, "unscored": list(each.unscored.items())}
            for name, each in result.tallies.items()
        ],
        "matrices": [
            {
                "title": each.title,
                "rows": each.rows,
                "columns": each.columns,
                "cells": [(r, c, n) for r, row in each.counts.items() for c, n in row.items()],
            }
            for each in result.matrices
        ],
        "agreements": [texts.agreement(each) for each in result.agreements],
        "usage": [{"model": name} | asdict(each) for name, each in result.usage.items()],
        "prompts": list(result.prompts.items()) if texts.enabled else [],
        "columns": _ways_to_count(result, [check for check, _ in gated], texts, wordings or {}),
        "metrics": (
            [
                _metric(each, decided, ids, moves.get(each.name))
                | {"isUnasked": not each.n and is_partly_asked(Side(result, by_name[each.name]))}
            ]
            for each in decided.metrics.values()
        ),
        "scenarios": iter(lambda: list(islice(rows, ITEMS_A_PART)), []),
    }


class _Moves(NamedTuple):
    """What the page needs of one metric's ledger, which is too large to keep."""

    #: The scenarios that got worse.
    worse: list[str]
    #: In the result's order, each scenario's change at the look that decided the check.
    changes: list[float | None] | None
    #: Those that the metric counted in the release, and does not apply to today.
    lost: set[str]

    @classmethod
    def of(cls, now: Side, then: Side, changed: Differences, look: Look | None) -> Self:
        ledger, ways = Ledger.of(now, then, changed), worse_directions(now.metric.better)
        changes = changes_of(ledger.pairs)
        worse = [k for k, x in changes.items() if x and any(way * x > 0 for way in ways)]
        if (seen := ledger.at(look or Look())) is not ledger:
            changes = changes_of(seen.pairs)
        gone = ("not applicable", "lost by getting better")
        lost = {x.scenario for x in ledger.entries if x.then is not None and x.state in gone}
        ids = (each.id for each in now.result.scenarios)
        return cls(worse, _in_order(changes, ids) if changes else None, lost)


def _in_order(values: Mapping[str, float], ids: Iterable[str]) -> list[float | None]:
    short = {x: int(x) if x.is_integer() else round(x, 4) for x in set(values.values())}
    return list(map(short.get, map(values.get, ids)))  # type: ignore[arg-type]


def _columns_in_use(
    config: ExperimentConfig, result: ExperimentResult, checks: Sequence[Check]
) -> set[str]:
    """Those that are sent, scored against or sliced by. A team's file can hold anything else."""
    named = config.columns
    templates = "\n".join([*result.prompts.values(), *config.tool_results.values()])
    more = [*BRACED.findall(templates), *(check.by for check in checks if check.by)]
    parts = ["text", named.answer, named.new_fact, named.answer_after, *config.rewrites]
    return {*parts, *map(column_name, more)}


def _ways_to_count(
    result: ExperimentResult,
    checks: Sequence[Check],
    texts: Transcripts,
    wordings: Mapping[str, Mapping[str, str]],
) -> list[dict[str, Any]]:
    """A column's values come from the cases, so without transcripts only a check's `by` stays."""
    sliced = {check.by for check in checks}
    found: list[tuple[str, str | None, Mapping[str, str]]] = [
        (name, None, cells)
        for name, cells in columns_of(result).items()
        if texts.enabled or name in sliced
    ]
    found += ((f"wording of {x}", x, cells) for x, cells in wordings.items())
    ways = []
    for name, condition, cells in found:
        values = {x: place for place, x in enumerate(sorted(set(cells.values())))}
        at = [values.get(cells.get(each.id, "")) for each in result.scenarios]
        ways.append({"name": name, "condition": condition, "values": [*values], "at": at})
    return ways


def _without_unbought(result: ExperimentResult) -> ExperimentResult:
    """A call that no selected check needs is no reply, and so no unscored one."""
    scenarios = [
        replace(each, trials=[x for x in each.trials if x.unscored != UNBOUGHT])
        for each in result.scenarios
    ]
    tallies = {}
    for name, tally in result.tallies.items():
        reasons = dict(tally.unscored)
        tallies[name] = Tally(tally.asked - reasons.pop(UNBOUGHT, 0), reasons)
    return replace(result, scenarios=scenarios, tallies=tallies)


def _views(result: ExperimentResult, conditions: Sequence[str]) -> dict[str, Any]:
    """With each mapping as a list of pairs, since a script would reorder keys that are numbers."""
    views = result.views or Views().of(conditions)
    charts = views.charts
    if all(chart.kind == "matrix" for chart in charts):
        charts = [*_general_charts(result, conditions), *charts]
    shown = {k: list(x.items()) if isinstance(x, Mapping) else x for k, x in vars(views).items()}
    return shown | {"charts": [_chart(each) for each in charts]}


def _chart(chart: Chart) -> dict[str, Any]:
    assert isinstance(chart.rows, Mapping)
    rows = [(label, *(x if isinstance(x, tuple) else [x])) for label, x in chart.rows.items()]
    return vars(chart) | {"rows": rows}


def _general_charts(result: ExperimentResult, conditions: Sequence[str]) -> list[Chart]:
    """For an experiment that declares none: its metrics, choices and ratings."""
    bars = {
        x.title: (name, (x.beside or "").partition(".")[2])
        for name, x in result.metrics.items()
        if not x.slice_of
    }
    every = {name: name for name in conditions}
    rubrics = dict.fromkeys(key for trial in result.trials() for key in trial.ratings)
    return [
        Chart("bars", "Figures", bars),
        Chart("splits", "Choices in each condition", every),
        *(Chart("splits", f"Ratings: {x.replace('_', ' ')}", every, rubric=x) for x in rubrics),
    ]


def _concern(gated: Sequence[tuple[Check, Metric]], moves: Mapping[str, _Moves]) -> Counter[str]:
    """How much a reader will want each scenario's text, should there not be room for all."""
    concern: Counter[str] = Counter()
    for check, metric in gated:
        weight = 100 if check.new_failures else 1
        outside = {x for x in set(metric.values.values()) if not check.limits.admit(x)}
        for name, value in metric.values.items():
            if value in outside:
                concern[name] += weight
        for name in moves[metric.name].worse if metric.name in moves else ():
            concern[name] += 2 * weight
    return concern


def _add_baseline(
    shown: dict[str, Any],
    scenario: ScenarioResult,
    then: ScenarioResult,
    result: ExperimentResult,
    before: ExperimentResult,
    texts: Transcripts,
) -> None:
    """Beside each of today's trials, the baseline's, unless both rest on the same recording."""
    earlier = {(x.condition, x.repeat): x for x in then.trials if x.unscored != UNBOUGHT}
    for entry, trial in zip(shown["trials"], scenario.trials, strict=True):
        if past := earlier.get((trial.condition, trial.repeat)):
            pin = before.pins.get(past.cassette)
            if pin != result.pins.get(trial.cassette) or past.cassette != trial.cassette:
                entry["before"] = texts.past_trial(past, before if "fields" in shown else None)


def _metric(
    metric: Metric, result: ExperimentResult, ids: Sequence[str], moves: _Moves | None
) -> dict[str, Any]:
    # Most scenarios rest on the same conditions, so each list is stored once.
    behind = list(map(metric.evidence.get, ids, repeat(())))
    lists = {each: place for place, each in enumerate(dict.fromkeys(behind))}
    members = set(metric.members)
    return {
        "name": metric.name,
        "title": metric.title.replace("_", " "),
        "kind": metric.kind,
        "bounds": metric.bounds,
        "better": metric.better,
        "estimate": metric.estimate,
        "low": metric.low,
        "high": metric.high,
        "n": metric.n,
        "figure": figures.figure(metric.estimate, metric.kind),
        "span": figures.span(metric.low, metric.high, metric.kind),
        "beside": beside_words(metric, result),
        "effectSize": metric.effect_size,
        "invalid": list(metric.invalid.values()),
        "conditions": metric.conditions,
        "parts": list(metric.parts.items()),
        "partsBy": metric.parts_by,
        "unscored": sum(why != UNBOUGHT for why in metric.unscored.values()),
        "members": [at for at, x in enumerate(result.scenarios) if x.id in members]
        if metric.slice_of
        else None,
        "evidence": list(lists),
        "evidenceAt": list(map(lists.get, behind)) if len(lists) > 1 else None,
        "lost": [at for at, x in enumerate(ids) if x in moves.lost] if moves else [],
        "values": _in_order(metric.values, ids),
        "changes": moves and moves.changes,
    }
