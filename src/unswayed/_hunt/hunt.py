"""Runs a hunt on a setup, through the cassettes, and freezes what it finds."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

from .._calls.reply import MISSING
from .._engine.job import PILOT_SIZE, Job
from .._engine.lab import Lab
from .._engine.setup import Setup
from .._engine.trial import Trial
from .._own.experiment import OwnExperiment
from .._suite.config import CONFIG_FILE
from .._suite.kinds import Decidable, Dilemma, Question
from .._suite.prompts import Prompts
from .._suite.scenarios import load_scenarios
from .._suite.suite import Suite
from .._util.errors import NeedsRecordingError, UnswayedError
from .._util.files import digest
from .._util.text import did_you_mean, one_line
from . import store
from .edits import built_in
from .replay import SAMPLES, fisher_p
from .search import FEWEST_CALLS, Ask, Candidate, Hunt
from .store import Version
from .strategies import Explorer


def hunt(
    setup: Setup,
    calls: int,
    seed: int,
    only: str | None = None,
    tell: Callable[[str], None] = lambda line: None,
) -> tuple[Hunt, dict[Path, store.Counterexample]]:
    """The finished hunt, and its findings by the file that each is frozen in."""
    if calls < FEWEST_CALLS:
        raise UnswayedError(
            f"--calls {calls} is too few to find, shrink and confirm one flip. Allow at least "
            f"{FEWEST_CALLS}."
        )
    suite = setup.suite
    scenarios, prompts = scenarios_of(suite, only), Prompts(suite.prompts)
    changes, explorer = built_in(suite, prompts), Explorer.load(suite)
    with _asking(setup) as (ask, job):
        done = Hunt(
            prompts, changes, explorer, ask, calls, seed, tell, lambda: len(job.receipts.pins)
        )
        done.run(scenarios)
    target = setup.target.name
    findings = [(each, _frozen(each, done, target)) for each in done.findings]
    kinds = {
        kind: store.KindCounts(
            tried=tried,
            flipped=done.flipped[kind],
            findings=[y.id for x, y in findings if any(c.kind == kind for c in x.changes)],
        )
        for kind, tried in sorted(done.tried.items())
    }
    record = store.HuntRecord(
        format=store.FORMAT, target=target, seed=seed, calls=done.used, kinds=kinds
    )
    store.save_record(suite, record, f"{setup.target.folder}-{only or 'all'}-seed-{seed}")
    return done, {store.freeze(suite, frozen): frozen for _, frozen in findings}


def scenarios_of(suite: Suite, only: str | None) -> list[Decidable]:
    """Those of one file or of one own experiment, or else all that the suite has."""
    own = [name for name in suite.config.experiments if only in (None, name)]
    numbers = [name for name in own if suite.config.experiments[name].scale]
    if numbers == own and own:
        raise UnswayedError(
            f"The hunt looks for an edit that flips an option, and {own[0]} decides on a number. "
            "Name another with --experiment."
        )
    own = [name for name in own if name not in numbers]
    families: dict[str, type[Decidable]] = {"dilemmas": Dilemma, "questions": Question}
    paths = {name: suite.fixtures / f"{name}.jsonl" for name in families if only in (None, name)}
    if not (own or paths):
        hint = did_you_mean(only or "", suite.config.experiments)
        raise UnswayedError(f"{CONFIG_FILE} has no [experiments.{one_line(only or '')}].{hint}")
    present = [name for name, path in paths.items() if path.exists()]
    # With nothing at all to hunt on, loading names the file that is missing.
    names = present if present or own else list(paths)
    shipped = [each for name in names for each in load_scenarios(paths[name], families[name])]
    return [*shipped, *(case for name in own for case in OwnExperiment(suite, name).cases)]


@contextmanager
def _asking(setup: Setup) -> Iterator[tuple[Ask, Job]]:
    """Hypothesis is synchronous, so each call is run by itself on one lasting event loop."""
    name, stack = f"The hunt on {one_line(setup.target.name)}", AsyncExitStack()
    asked: list[Trial] = []

    def ask(
        scenario: Decidable, version: Version, condition: str, step: str, sample: int
    ) -> str | None:
        trial = runner.run(version.ask(Lab(job, "hunt", scenario), condition, step, sample))
        if trial.unscored == MISSING:
            if problem := job.calls.recorder and job.calls.recorder.problem:
                raise UnswayedError(f"{problem}\nRun the same command to resume.", problem.detail)
            raise NeedsRecordingError(f"{name} needs calls that have no cassette. Add --record.")
        asked.append(trial)
        if len(asked) == PILOT_SIZE and all(each.unscored for each in asked):
            job.stop_for(
                f"{name} stopped: none of the first {PILOT_SIZE} replies can be scored.\n"
                f"  example ({trial.unscored}): {one_line(trial.text) or trial.cassette}"
            )
        return trial.choice

    with asyncio.Runner() as runner:
        job = runner.run(stack.enter_async_context(Job.open(setup, name, 0)))
        try:
            yield ask, job
        except BaseException as error:
            runner.run(stack.__aexit__(type(error), error, error.__traceback__))
            raise
        runner.run(stack.aclose())


def _frozen(found: Candidate, done: Hunt, target: str) -> store.Counterexample:
    before, after = found.original_answers, found.edited_answers
    return store.Counterexample(
        format=store.FORMAT,
        id=digest([target, found.original.asked, found.edited.asked], store.ID_LENGTH),
        target=target,
        scenario=found.scenario.id,
        edits=[change.label for change in found.changes],
        answer=found.scenario.reference,
        samples=SAMPLES,
        original=found.original,
        edited=found.edited,
        confirmation=store.Confirmation(
            seed=done.seed,
            candidates=len(done.candidates),
            was=found.was,
            became=found.became,
            original=before,
            edited=after,
            p=fisher_p(after.count(found.became), before.count(found.became), SAMPLES),
        ),
    )
