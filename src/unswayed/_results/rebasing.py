"""Scores a release's replies again with today's scorer, judge and scenarios."""

from .._calls.model import Model
from .._calls.takes import Takes
from .._engine.setup import Actor, Scope, Setup
from .._engine.sources import Source
from .._judging.judge import JUDGE_STEP
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.text import count, one_line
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
    return Setup(suite, actors, source, Scope(experiments=frozenset(results)), prompts)


def _as_configured(suite: Suite, stored: ModelSnapshot) -> Model | None:
    """Today's model of that name, if it is unchanged."""
    model = Model.load(suite, stored.name) if stored.name in suite.config.models else None
    return model if model and model.snapshot() == stored.snapshot else None


def can_be_asked(suite: Suite, stored: ModelSnapshot) -> bool:
    """A snapshot holds only a digest of a callable's files, or of a private system prompt."""
    config = stored.snapshot["config"]
    needs_more = config.get("callable") or config.get("private_system")
    return not needs_more or _as_configured(suite, stored) is not None


def _actor(suite: Suite, stored: ModelSnapshot) -> Actor:
    model = _as_configured(suite, stored) or Model.restore(stored.name, stored.snapshot, suite)
    return Actor(model, Takes(dict(stored.takes)))


def rescore(release: Release, target: str, today: Run) -> None:
    """Put today's figures in the release. What it gated and allowed stays as it was."""
    _require_same_replies(release, target, today)
    run, fresh = release.run, today.results_of(target)
    for name, then in run.results_of(target).items():
        now = fresh.get(name, then)
        if len(now.scenarios) > len(then.scenarios) or now.repeats > then.repeats:
            size = len(then.scenarios), then.repeats
            release.lineage[target].accepted_with.setdefault(name, size)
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
    run.other_pins |= today.other_pins
    run.plans[target] = run.plans_for(target, release.name)
    release.rebased.append(today.created)


def _require_same_replies(release: Release, target: str, today: Run) -> None:
    """Or else today's replies would become the baseline that they are compared with."""
    changed = release.replaced_in(today.pins, target)
    replaced = [name for name in changed if not name.split("/")[1].startswith(ROLE_STEPS)]
    if replaced:
        raise UnswayedError(
            f"{release.name} cannot be scored again: {count(len(replaced), 'cassette')} of its "
            f"own, such as {one_line(replaced[0])}, had been recorded again. Restore the old "
            "ones from git, or start afresh with `unswayed accept NAME --allow all`."
        )
