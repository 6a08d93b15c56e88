"""Measures an experiment a second time, with an audit's levels in place of the judge's."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._judging.audit_sample import AuditedSide, AuditValues, load_audits
from .._judging.rating import Rating
from .._suite.scenarios import Scenario, content_digest
from .._suite.suite import Suite
from .experiment import Experiment
from .measure import measure
from .metric import Metric
from .result import ExperimentResult
from .trial import Trial

_Audits = Mapping[str, Rating]


def judged_ratings(metric: Metric, result: ExperimentResult) -> dict[str, list[Rating]]:
    """By scenario id, the judge's ratings behind each of the metric's values that has any."""
    read = set(metric.conditions)
    found = {
        scenario.id: [
            rating
            for trial in scenario.trials
            for key, rating in trial.ratings.items()
            if rating.by == "judge" and rating.level and f"{trial.condition}, {key}" in read
        ]
        for scenario in result.scenarios
        if scenario.id in metric.sources
    }
    return {scenario: ratings for scenario, ratings in found.items() if ratings}


def add_audit(
    experiment: Experiment[Any],
    result: ExperimentResult,
    released: ExperimentResult | None,
    suite: Suite,
) -> None:
    """Set `audit` on each metric that a judge scored, today or in the baseline's `released`."""
    rated = [name for name, metric in result.metrics.items() if _has_sources(metric, released)]
    audits = load_audits(suite.judges) if rated else {}
    used = [each for each in _ratings(result) if each.key in audits] if audits else []
    for rating in used:
        rating.audit_level = audits[rating.key].level
    raters = sorted({audits[each.key].source for each in used})
    loaded = experiment._load(suite)[0] if audits else []
    scenarios = {(each.id, content_digest(each)): each for each in loaded}
    today = _measured(experiment, scenarios, result, audits) if used else {}
    then: dict[str, Metric] = {}
    if released and audits:
        # A release holds no reply's text. A metric that reads it fails here, or gives other values.
        with suppress(Exception):
            again = _measured(experiment, scenarios, released, {})
            kept = [each.id for each in released.scenarios if (each.id, each.digest) in scenarios]
            then = {
                name: metric
                for name, metric in _measured(experiment, scenarios, released, audits).items()
                if name in released.metrics
                and again[name].values == released.metrics[name].only(kept).values
            }
    for name in rated:
        metric = result.metrics[name]
        found = AuditValues(_side(metric, result, today.get(name), audits), raters=raters)
        if released and name in released.metrics and (name in then or not audits):
            found.before = _side(released.metrics[name], released, then.get(name), audits)
        if found.now.waiting or (found.before and found.before.waiting):
            metric.audit = found


def _has_sources(metric: Metric, released: ExperimentResult | None) -> bool:
    before = released.metrics.get(metric.name.partition(".")[2]) if released else None
    return bool(metric.sources or (before and before.sources))


def _ratings(result: ExperimentResult) -> Iterator[Rating]:
    return (x for trial in result.trials() for x in trial.ratings.values() if x.by == "judge")


def _measured(
    experiment: Experiment[Any],
    scenarios: Mapping[tuple[str, str], Scenario],
    side: ExperimentResult,
    audits: _Audits,
) -> dict[str, Metric]:
    """`scenarios` are today's, by id and digest. No other can be paired."""
    outcomes = [
        (scenario, [_audited(x, audits) for x in each.trials])
        for each in side.scenarios
        if (scenario := scenarios.get((each.id, each.digest)))
    ]
    return measure(experiment, side.target, outcomes).metrics


def _audited(trial: Trial, audits: _Audits) -> Trial:
    ratings = {
        key: replace(x, level=audits[x.key].level)
        if x.by == "judge" and x.level and x.key in audits
        else x
        for key, x in trial.ratings.items()
    }
    # A metric may ask whether there was any text or thinking, and a rating shows that there was.
    of_thinking = {key.endswith(":thinking") for key in ratings}
    text = trial.text or "..." * (False in of_thinking)
    thinking = trial.thinking or "..." * (True in of_thinking)
    return replace(trial, ratings=ratings, text=text, thinking=thinking)


def _side(
    metric: Metric, result: ExperimentResult, audited: Metric | None, audits: _Audits
) -> AuditedSide:
    side = AuditedSide()
    for scenario, ratings in judged_ratings(metric, result).items():
        side.waiting[scenario] = [each.key for each in ratings if each.key not in audits]
        if audited and scenario in audited.values and not side.waiting[scenario]:
            side.values[scenario] = audited.values[scenario]
    return side
