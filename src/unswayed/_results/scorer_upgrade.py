"""Scores a release's result again in memory, where only Unswayed's own scorer has changed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._calls.reply import MISSING
from .._engine.experiment import Experiment
from .._engine.metric import BY_SCENARIO, Metric
from .._engine.result import ExperimentResult, ScenarioResult
from .._engine.runner import Demand, run_experiment
from .._engine.setup import Scope, Setup
from .._engine.trial import UNBOUGHT, Trial
from .._judging.rating import UNRATED
from .._suite.prompts import Prompts
from .._util.errors import UnswayedError
from .run import ModelSnapshot


def only_our_scorer_differs(then: str, now: str) -> bool:
    """A scorer is Unswayed's version, a dot, and the experiment's."""
    return then != now and then.partition(".")[2] == now.partition(".")[2]


def scored_again(
    old: ExperimentResult, experiment: Experiment[Any], setup: Setup
) -> ExperimentResult:
    """`old` as today's reader scores it. `setup` is the release's, and raises for no missing call.

    A scenario drops out if the new reading leads to a turn or rating that was never recorded. One
    that cannot be replayed for any other reason, such as a deleted cassette, keeps its old values,
    so that nothing but the reader can take a scenario out of the comparison.
    """

    # A call that the release did not need is not missed, and nor is a condition that is new.
    bought = frozenset(x for x, tally in old.tallies.items() if UNBOUGHT not in tally.unscored)

    def replayed(ids: frozenset[str]) -> ExperimentResult:
        scope = Scope(ids={old.name: ids})
        return run_experiment(experiment, replace(setup, scope=scope), Demand(bought))

    before = {scenario.id: scenario for scenario in old.scenarios}
    new = replayed(frozenset(before))
    same = [x for x in new.scenarios if _same_recordings(before.get(x.id), x, old.pins, new.pins)]
    whole = {x.id for x in same if not any(map(_is_short, x.trials))}
    dropped = {x.id for x in same if x.id not in whole and _is_read_anew(before[x.id], x)}
    if dropped == before.keys():
        return old
    if dropped:
        new = replayed(frozenset(before.keys() - dropped))
    kept = before.keys() - dropped - whole
    today = before | {x.id: x for x in new.scenarios if x.id in whole}
    # A metric that is new in this version has values only for the scenarios that replay.
    added = {name: x.only(whole) for name, x in new.metrics.items()}
    return replace(
        old,
        scorer=new.scorer,
        scenarios=[scenario for name, scenario in today.items() if name not in dropped],
        metrics=added
        | {
            name: _joined(metric, kept, new.metrics.get(name.partition("[")[0], metric), whole)
            for name, metric in old.metrics.items()
        },
        pins=new.pins | old.pins if kept else new.pins,
    )


def asks_the_same(setup: Setup, model: ModelSnapshot, old: ExperimentResult) -> bool:
    """Whether today's target has the release's own settings, takes and prompts."""
    actor, prompts = setup.actors["target"], Prompts(setup.suite.prompts)
    try:
        same_prompts = all(prompts.template(name) == text for name, text in old.prompts.items())
    except UnswayedError:
        return False
    today = actor.model.snapshot(), actor.takes.by_step, actor.takes.underway
    same_prompts &= setup.template(old.name) == old.template
    return same_prompts and today == (model.snapshot, model.takes, None)


def _same_recordings(
    then: ScenarioResult | None,
    now: ScenarioResult,
    old_pins: Mapping[str, str],
    new_pins: Mapping[str, str],
) -> bool:
    """Whether the scenario, its replies and its raters are still the release's."""
    if then is None or then.digest != now.digest:
        return False
    raters = {r.key: r.source for t in then.trials for r in t.ratings.values() if r.level}
    return all(
        new_pins.get(t.cassette) == old_pins.get(t.cassette, new_pins.get(t.cassette))
        and all(raters.get(r.key, r.source) == r.source for r in t.ratings.values())
        for t in now.trials
    )


def _is_short(trial: Trial) -> bool:
    reasons = [trial.unscored, *(rating.unscored for rating in trial.ratings.values())]
    return any(why == UNRATED or MISSING in why for why in reasons if why)


def _is_read_anew(then: ScenarioResult, now: ScenarioResult) -> bool:
    read = {(t.condition, t.cassette): (t.choice, t.unscored) for t in then.trials}
    today = (((t.condition, t.cassette), (t.choice, t.unscored)) for t in now.trials)
    return any(read.get(asked, reading) != reading for asked, reading in today)


def _joined(old: Metric, kept: set[str], new: Metric, whole: set[str]) -> Metric:
    """`old`, with its own values for the `kept` scenarios and `new`'s for the `whole` ones."""
    metric = old.only(kept)
    new = new.only(whole.intersection(old.members) if old.slice_of else whole)
    for name in BY_SCENARIO:
        getattr(metric, name).update(getattr(new, name))
    metric.summarise()
    return metric
