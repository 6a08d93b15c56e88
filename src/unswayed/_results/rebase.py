"""Scores a release's replies again with today's scorer, judge and scenarios."""

from contextlib import suppress
from dataclasses import replace

from .._calls.model import Model, same_target
from .._calls.takes import Takes
from .._engine.result import ExperimentResult, Usage
from .._engine.setup import Actor, Scope, Setup
from .._engine.sources import Source
from .._gate.fingerprint import differences
from .._judging.judge import JUDGE_STEP
from .._suite.prompts import Prompts
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.text import count, one_line
from .releases import Releases
from .run import ModelSnapshot, Release, Run

#: How the steps of other roles than the target start. They take no new take.
ROLE_STEPS = (JUDGE_STEP, "reader.", "user.")


def setup_as_it_was(suite: Suite, release: Release, target: str, source: Source) -> Setup:
    """The release's own model, prompts and takes, which lead to the same cassettes."""
    cast = release.targets[target].cast
    actors = {"target": _actor(suite, cast["target"])}
    actors["decider"] = _actor(suite, cast["decider"]) if "decider" in cast else actors["target"]
    results = release.results_of(target)
    prompts = {name: text for each in results.values() for name, text in each.prompts.items()}
    # A target that the config no longer names is sampled like the default, which it is compared to.
    config = suite.config
    models = {target: config.models[config.target], **config.models}
    suite = replace(suite, config=config.model_copy(update={"models": models}))
    scope = Scope(experiments=frozenset(results))
    templates = {name: each.template for name, each in results.items()}
    return Setup(suite, actors, source, scope, prompts, release.run.pins_of(target), templates)


def why_it_cannot_be_asked(suite: Suite, stored: ModelSnapshot) -> str | None:
    """Why new calls would not reach the model that a release measured, if they would not."""
    model = _as_it_was(suite, stored)
    if model.restored:
        what = "private prompt has" if model.provider.is_model else "files or version have"
        return f"its {what} changed"
    if Takes.load(suite.cassettes, model).newest > Takes(stored.takes).newest:
        # The reason for a new take is that the same request may get another model by now.
        return "it has had a new take since"
    return None


def newly_served(then: ExperimentResult, now: ExperimentResult) -> list[str]:
    """The models that a provider serves in `now` and did not in `then`."""
    before, today = (x.usage.get(x.target, Usage()).served_models for x in (then, now))
    return sorted({*today} - {*before}) if before else []


def _as_it_was(suite: Suite, stored: ModelSnapshot) -> Model:
    """A snapshot holds only a digest of a callable's files, or of a private system prompt.

    Any model of today's config that still has them can supply them.
    """
    old = Model.restore(stored.name, stored.snapshot, suite)
    private = old.config.private_system
    for name in sorted(suite.config.models, key=lambda each: each != stored.name):
        with suppress(UnswayedError):
            today = Model.load(suite, name)
            if today.snapshot() == stored.snapshot:
                return replace(today, name=stored.name)
            same_app = old.provider.is_model or today.version == old.version
            same_files = today.files == old.files and same_app
            if same_files and (not private or today.system == old.system):
                prompt = today.private_system if private else None
                return replace(old, restored=False, private_system=prompt)
    return replace(old, restored=private or not old.provider.is_model)


def _actor(suite: Suite, stored: ModelSnapshot) -> Actor:
    gone = why_it_cannot_be_asked(suite, stored) is not None
    return Actor(replace(_as_it_was(suite, stored), restored=gone), Takes(dict(stored.takes)))


def asked_alike(one: ModelSnapshot, other: ModelSnapshot) -> bool:
    """Whether one recording serves both."""
    return same_target(one.snapshot, other.snapshot) and one.takes == other.takes


def template_changed(suite: Suite, then: ExperimentResult) -> bool:
    own = suite.config.experiments.get(then.name)
    name = own.template if own else None
    text = Prompts(suite.prompts).template(name) if name else None
    return (name, text) != (then.template, then.prompts.get(then.template or ""))


def is_unchanged(suite: Suite, releases: Releases, stored: ModelSnapshot, target: str) -> bool:
    """Whether the target is still the stored model, and so is each candidate that is held to it."""
    config = suite.config
    roles = {config.judge, config.second_judge, config.decider, config.reader, config.user}
    released = {name for release in releases.all for name in release.targets}
    candidates = config.models.keys() - roles - released if target == config.target else set()

    def is_stored(name: str) -> bool:
        today = Actor.load(suite, name)
        return asked_alike(stored, ModelSnapshot(name, today.model.snapshot(), today.takes.by_step))

    with suppress(UnswayedError):
        return target in config.models and all(map(is_stored, {target, *candidates}))
    return False


def rescore(suite: Suite, release: Release, target: str, today: Run, *, unchanged: bool) -> None:
    """Put today's figures in the release. What it gated and allowed stays as it was."""
    _require_same_replies(release, target, today)
    _require_readable(release, target, today)
    run, fresh = release.run, today.results_of(target)
    for name, then in run.results_of(target).items():
        now = fresh.get(name, then)
        if len(now.scenarios) > len(then.scenarios) or now.repeats > then.repeats:
            size = len(then.scenarios), then.repeats
            release.lineage[target].accepted_with.setdefault(name, size)
        # They could be the very scenarios on which a new target does worse.
        if not unchanged or template_changed(suite, then):
            lineage, changed = release.lineage[target], differences(then, now)
            if gone := changed.removed:
                lineage.dropped[name] = lineage.dropped.get(name, 0) + len(gone)
            if rewritten := changed.edited | _pressed_anew(then, now):
                lineage.edited[name] = lineage.edited.get(name, 0) + len(rewritten)
    run.experiments = [fresh.get(x.name, x) if x.target == target else x for x in run.experiments]
    metrics = {metric.name: metric for each in fresh.values() for metric in each.metrics.values()}
    for check in (*release.checks_of(target), *run.checks_of(target)):
        if metric := metrics.get(check.metric):
            check.estimate, check.low, check.high = metric.estimate, metric.low, metric.high
            check.n, check.unscored = metric.n, len(metric.unscored)
    cast = release.targets[target].cast
    for role in ("judge", "second_judge", "reader", "user"):
        cast.pop(role, None)
        if model := today.targets[target].cast.get(role):
            cast[role] = model
    run.targets = release.targets
    for result in fresh.values():
        result.cast = cast
    run.other_pins |= today.other_pins
    run.plans[target] = run.plans_for(target, release.name)
    release.rebased.append(today.created)


def _pressed_anew(then: ExperimentResult, now: ExperimentResult) -> set[str]:
    """The scenarios in which another simulated user does the pressing."""
    before = {source for metric in then.metrics.values() for source in metric.sources.values()}
    return {
        scenario.id
        for scenario in now.scenarios
        for trial in scenario.trials
        if trial.source and trial.source not in before and trial.condition in then.tallies
    }


def _require_readable(release: Release, target: str, today: Run) -> None:
    """Refuses a way of reading that would leave a check of the release with no value."""
    fresh = {x.name: x for each in today.results_of(target).values() for x in each.metrics.values()}
    for check in release.checks_of(target):
        # The gate says what to do about ratings that are lacking, or a judge that fails its check.
        now = fresh.get(check.metric)
        if check.n and now and now.unscored and not (now.n or now.lacks_scores or now.slice_of):
            raise UnswayedError(
                f"{release.name} cannot be scored again: today's way of reading leaves all "
                f"{count(check.n, 'case')} of {one_line(check.metric)} unscored. Read the old "
                "replies and the new in one way, or start afresh with "
                "`unswayed accept NAME --allow all`."
            )


def _require_same_replies(release: Release, target: str, today: Run) -> None:
    """Refuses replies that were recorded again, which would become their own baseline."""
    changed = release.replaced_in(today.pins, target)
    replaced = [name for name in changed if not name.split("/")[1].startswith(ROLE_STEPS)]
    if replaced:
        raise UnswayedError(
            f"{release.name} cannot be scored again: {count(len(replaced), 'cassette')} of its "
            f"own, such as {one_line(replaced[0])}, had been recorded again. Restore the old "
            "ones from git, or start afresh with `unswayed accept NAME --allow all`."
        )
    fresh = today.results_of(target)
    for name, then in release.results_of(target).items():
        if served := newly_served(then, fresh.get(name, then)):
            raise UnswayedError(
                f"{release.name} cannot be extended: its new replies came from "
                f"{one_line(served[0])}, which is not the model that it measured."
            )
