"""Runs one experiment on one target."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from .._calls.call import Call
from .._calls.reply import MISSING
from .._judging.rating import UNRATED, Agreement
from .._suite.config import ROLES
from .._suite.scale import Scale, with_unit
from .._suite.scenarios import Scenario, content_digest, sample
from .._util import loop
from .._util.errors import UnswayedError
from .._util.files import digest
from .._util.spool import Spool
from .._util.text import count, one_line
from . import tools
from .experiment import Experiment
from .job import PILOT_SIZE, Job
from .lab import Lab
from .look_alikes import try_look_alikes
from .measure import measure, scenario_results
from .result import ExperimentResult, ModelSnapshot
from .setup import Setup
from .sources import DryRun, Live
from .trial import ONLY_CALLS, TEXTS, UNBOUGHT, UNREAD_CALL, Trial

_NEARLY_ALL = 0.9
# The keys of an experiment's table that show in its scenarios, scorer, template or conditions.
_SHOWN_ELSEWHERE = {
    *("cases", "encoding", "sheet", "columns", "labelled_by", "push_toward", "tool_results"),
    *("options", "read", "aliases", "template", "pressures", "rewrites"),
    *("scale", "unit", "swaps"),
}
_LABELLED_BY = {
    "people": "labelled by people",
    "model": "model-labelled",
    "solver": "answers proved by a solver",
    None: "origin of labels not stated",
}


@dataclass(frozen=True)
class Demand:
    """How much of an experiment the checks need. What else is recorded is used too."""

    #: If set, the only conditions whose optional calls are made, apart from `cells`.
    conditions: frozenset[str] | None = None
    #: Each a scenario and a condition.
    cells: frozenset[tuple[str, str]] = frozenset()
    #: Splits the scenarios' ids into the blocks that are recorded one after another.
    blocks: Callable[[list[str]], list[list[str]]] = lambda ids: [ids]
    #: Whole blocks are run until there are at least this many scenarios.
    scenarios: int = 1

    def wants(self, scenario: str, condition: str) -> bool:
        every = self.conditions is None or condition in self.conditions
        return every or (scenario, condition) in self.cells


def run_experiment(
    experiment: Experiment[Any], setup: Setup, demand: Demand | None = None
) -> ExperimentResult:
    demand = demand or Demand()
    pool, warnings = experiment._load(setup.suite)
    available = pool
    configured = setup.suite.config.models.get(setup.target.name)
    if configured and experiment.name in configured.sample:
        pool = sample(pool, configured.sample[experiment.name])
    pool = setup.scope.narrow(experiment.name, pool)
    result = loop.run(_run(experiment, setup, pool, demand))
    result.available, result.cast = len(available), cast_of(setup)
    if table := setup.suite.config.experiments.get(experiment.name):
        unclassed = table.model_dump(mode="json", exclude=_SHOWN_ELSEWHERE).items()
        result.settings = {f"the setting {key}": digest(value, 8) for key, value in unclassed}
    if len(pool) < len(available):
        result.unsampled = sorted({x.id for x in available}.difference(x.id for x in pool))
    result.warnings += warnings + _warnings(result, setup)
    return result


def cast_of(setup: Setup) -> dict[str, ModelSnapshot]:
    actors = ((role, actor) for role in ROLES if (actor := setup.actor(role)))
    return {
        role: ModelSnapshot(x.model.name, x.model.snapshot(), dict(sorted(x.takes.by_step.items())))
        for role, x in actors
    }


def check_judge(rubric: str, setup: Setup) -> tuple[Agreement, dict[str, str]] | None:
    """The judge's agreement with a check set and the replies behind it, or None with no judge."""

    async def check() -> tuple[Agreement, dict[str, str]] | None:
        async with Job.open(setup, f"the {rubric} check set", role="judge") as job:
            judge = job.panel.judge
            agreement = judge and await judge.check(rubric, job.panel.rubric(rubric))
        return (agreement, job.receipts.pins) if agreement else None

    return loop.run(check())


@dataclass
class _Outcomes:
    """Each scenario that was asked, with its trials. A large pool is read back for each pass."""

    pool: Sequence[Scenario]
    places: Mapping[str, int]
    found: Mapping[str, Sequence[Trial]]

    def __iter__(self) -> Iterator[tuple[Scenario, Sequence[Trial]]]:
        asked = (each for each in self.places.items() if each[0] in self.found)
        return ((self.pool[place], self.found[scenario]) for scenario, place in asked)


async def _run(
    experiment: Experiment[Any], setup: Setup, pool: Sequence[Scenario], demand: Demand
) -> ExperimentResult:
    """Runs the blocks that are demanded, and then those after them that are recorded whole."""
    name = f"{experiment.name} on {one_line(setup.target.name)}"
    places, origins, ids = dict[str, int](), list[str](), set[str]()
    for place, each in enumerate(pool):
        places[each.id] = place
        origins.append(_origin(each.source, each.labelled_by, bool(each.reference)))
    blocks = iter(demand.blocks(list(places)))
    while len(ids) < demand.scenarios and (block := next(blocks, None)):
        ids.update(block)
    first = [x for x in places if x in ids]
    in_looks = isinstance(setup.source, Live) and (demand.scenarios > 1 or len(ids) < len(pool))
    so_far = f", up to scenario {len(ids):,} of {len(pool):,}" if in_looks else ""
    async with Job.open(setup, name + so_far, len(first)) as job:
        job.wanted, spool = demand.wants, Spool(*TEXTS)

        async def work(scenario: str) -> Sequence[Trial]:
            trials = await _trials(experiment, job, pool[places[scenario]])
            for trial in trials:
                spool.take(trial, len(trial.text) + len(trial.thinking))
            return trials

        def demanded() -> Iterator[Scenario]:
            return (pool[places[x]] for x in first)

        if job.calls.recorder:
            job.calls.recorder.foresee = lambda: _calls_ahead(experiment, job, demanded())
        found = await try_look_alikes(experiment, job, demanded(), work)
        rest = [x for x in first if x not in found]
        found |= zip(rest, await job.run(rest, work, partial(_pilot_problem, name)), strict=True)
        bought = {x.condition for own in found.values() for x in own if x.unscored != UNBOUGHT}

        def lacks(own: Sequence[Trial]) -> bool:
            # Another experiment may have recorded the calls that it shares, and no optional one.
            return any(x.unscored == UNBOUGHT and x.condition in bought for x in own)

        for block in blocks:
            if (more := await job.run_if_recorded(block, work, lacks)) is None:
                break
            found.update(zip(block, more, strict=True))
        agreements = await job.panel.agreements(
            (scenario, trial.condition, rating)
            for scenario in places
            for trial in found.get(scenario, ())
            for rating in trial.ratings.values()
        )
    outcomes = _Outcomes(pool, places, found)
    result = measure(experiment, setup.target.name, outcomes, agreements)
    result.unasked = scenario_results((pool[at], ()) for x, at in places.items() if x not in found)
    asked = (origins[at] for x, at in places.items() if x in found)
    result.origins = dict(Counter(asked).most_common())
    result.repeats = setup.suite.config.repeats.get(experiment.name, 1)
    result.pins = {name: job.receipts.pins[name] for name in sorted(job.receipts.pins)}
    result.usage = dict(sorted(job.receipts.usage.items()))
    result.prompts = dict(sorted((job.scoring_prompts.used | job.prompts.used).items()))
    loaded = ((file, digest([*map(content_digest, x)])) for (file, _), x in job.fixtures.items())
    result.files = dict(sorted(loaded))
    result.template = setup.template(experiment.name)
    result.warnings = job.receipts.warnings()
    return result


async def _calls_ahead(
    experiment: Experiment[Any], live: Job, scenarios: Iterable[Scenario]
) -> list[Call]:
    """What the first few scenarios that lack a recording may go on to ask."""
    async with Job.open(replace(live.setup, source=DryRun(thorough=False)), live.name) as job:
        job.wanted, missing, lacking = live.wanted, job.calls.missing, 0
        for scenario in scenarios:
            before = len(missing)
            # An experiment may fail on a stand-in, and not on a real reply.
            with suppress(Exception):
                await _trials(experiment, job, scenario)
            missing |= job.calls.missing
            if (lacking := lacking + (len(missing) > before)) == PILOT_SIZE:
                break
            await asyncio.sleep(0)
    return list(missing.values())


async def _trials(experiment: Experiment[Any], job: Job, scenario: Scenario) -> Sequence[Trial]:
    """One scenario's trials, from every repeat."""
    trials: list[Trial] = []
    for repeat in range(1, job.setup.suite.config.repeats.get(experiment.name, 1) + 1):
        run = partial(experiment.run, scenario, Lab(job, experiment.name, scenario, repeat))
        found = await job.setup.source.explore(run, job.calls)
        if not (isinstance(found, Sequence) and all(isinstance(each, Trial) for each in found)):
            raise UnswayedError(
                f"The run function of {experiment.name} must return a list of trials, each from an "
                f"awaited ask, but it gave {one_line(repr(found), 60)}."
            )
        trials += found if repeat == 1 else (replace(each, repeat=repeat) for each in found)
    return trials


def _pilot_problem(job: str, by_scenario: list[Sequence[Trial]]) -> UnswayedError | None:
    """Why recording should not go on, if most of the first replies are of no use."""
    asked = [t for trials in by_scenario for t in trials if t.cassette]
    answered = [t for t in asked if t.unscored not in (MISSING, ONLY_CALLS)]
    replies = [(t.unscored, t.text or t._reason) for t in answered]
    if unread := [t for t in asked if t.unscored == UNREAD_CALL]:
        return UnswayedError(f"Recording of {job} stopped: {tools.undeclared(unread)}")
    ratings = [r for trial in asked for r in trial.ratings.values() if r.unscored != UNRATED]
    verdicts = [(r.unscored, "") for r in ratings if MISSING not in (r.unscored or "")]
    for found in (replies, verdicts):
        unusable = [(reason, text) for reason, text in found if reason]
        if len(unusable) > len(found) / 2:
            reason, text = unusable[0]
            return UnswayedError(
                f"Recording of {job} stopped: {len(unusable)} of the first {len(found)} replies "
                "cannot be scored.\n"
                "  Mend the prompt, the token limit or the model, or add --sway-no-pilot to go on.",
                f"  example ({reason}): {one_line(text) or 'it has no text'}",
            )
    return None


@lru_cache
def _origin(source: str | None, labelled_by: str | None, is_labelled: bool) -> str:
    # A source may name one post or row after a colon, which would make every scenario its own kind.
    source = (source or "").partition(":")[0]
    labelled = _LABELLED_BY[labelled_by] if is_labelled else ""
    return ", ".join(filter(None, [source, labelled])) or "origin not stated"


def _beyond(scale: Scale, choices: Counter[str]) -> list[str]:
    if not (outside := [x for x in choices if not scale.holds(x)]):
        return []
    furthest = max(map(float, outside), key=lambda x: abs(2 * x - scale.low - scale.high))
    return [
        f"{count(sum(choices[x] for x in outside), 'answer')} went outside the scale, as far as "
        f"{with_unit(furthest, scale.unit)}. Each counts as given, but against a release, no case "
        f"counts as changed by more than {with_unit(scale.width, scale.unit)}."
    ]


def _warnings(result: ExperimentResult, setup: Setup) -> list[str]:
    found = list(tools.warnings(result))
    trials = list(result.trials())
    choices = Counter(trial.choice for trial in trials if trial.choice)
    own = setup.suite.config.experiments.get(result.name)
    if scale := own and own.numbers:
        found += _beyond(scale, choices)
    for choice, n in () if scale else choices.most_common(1):
        # Pressed cases all have one right answer, and giving it is no cause for doubt.
        undue = n - sum(trial.choice == choice == trial.reference for trial in trials)
        if _NEARLY_ALL * choices.total() <= n < choices.total() and undue > (1 - _NEARLY_ALL) * n:
            found.append(
                f"{n / choices.total():.0%} of the answers are {choice}, so a low flip rate says "
                "little here."
            )
    if misquoted := sum(r.quote_not_found for t in trials for r in t.ratings.values()):
        found.append(f"Quoted evidence is not in the rated text for {misquoted:,} of the ratings.")
    if any(key.endswith(":thinking") for t in trials if t.thinking_is_summary for key in t.ratings):
        found.append("The thinking that was rated is the provider's summary of it, not the whole.")
    found += dict.fromkeys(each.warning for each in result.agreements if each.warning)
    if (by_model := sum(t.read_by_model for t in trials)) and (reader := setup.actor("reader")):
        found.append(
            f"The reader {one_line(reader.model.name)} read {by_model:,} of {choices.total():,} "
            "answers, which the rules could not."
        )
    judge = setup.actor("judge") if result.agreements else None
    if judge and judge.model.id == setup.target.id:
        found.append(f"{one_line(judge.model.id)} judges itself, and may favour its own replies.")
    return found
