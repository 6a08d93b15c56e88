"""Scores a release's replies again with today's scorer, judge and scenarios."""

from dataclasses import replace

from .._calls.model import Model
from .._calls.takes import Takes
from .._engine.setup import Actor, Scope, Setup
from .._engine.sources import Source
from .._judging.judge import JUDGE_STEP
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.text import count, one_line
from .run import ModelSnapshot, Release, Run


def setup_as_it_was(suite: Suite, release: Release, target: str, source: Source) -> Setup:
    """The release's own model, prompts and takes, which lead to the same cassettes."""
    cast = release.targets[target].cast
    actors = {"target": _actor(suite, cast["target"])}
    actors["decider"] = _actor(suite, cast["decider"]) if "decider" in cast else actors["target"]
    results = release.results_of(target)
    prompts = {name: text for each in results.values() for name, text in each.prompts.items()}
    return Setup(suite, actors, source, Scope(experiments=frozenset(results)), prompts)


def _actor(suite: Suite, stored: ModelSnapshot) -> Actor:
    model = Model.restore(stored.name, stored.snapshot)
    # A snapshot lacks keys and private prompts, so only an unchanged model can be asked again.
    if (
        stored.name in suite.config.models
        and Model.load(suite, stored.name).snapshot() == stored.snapshot
    ):
        model = Model.load(suite, stored.name)
    return Actor(model, Takes(dict(stored.takes)))


def rescore(release: Release, target: str, today: Run) -> None:
    """Put today's figures in the release. What it gated and allowed stays as it was."""
    _require_same_replies(release, target, today)
    fresh = today.results_of(target)
    release.experiments = [
        fresh.get(each.name, each) if each.target == target else each
        for each in release.experiments
    ]
    metrics = {metric.name: metric for each in fresh.values() for metric in each.metrics.values()}
    release.checks = [
        replace(x, estimate=m.estimate, low=m.low, high=m.high, n=m.n, unscored=len(m.unscored))
        if x.target == target and (m := metrics.get(x.metric))
        else x
        for x in release.checks
    ]
    cast = release.targets[target].cast
    for role in ("judge", "second_judge"):
        cast.pop(role, None)
        if judge := today.targets[target].cast.get(role):
            cast[role] = judge
    release.other_pins |= today.other_pins
    release.rebased.append(today.created)


def _require_same_replies(release: Release, target: str, today: Run) -> None:
    """Or else today's replies would become the baseline that they are compared with."""
    replaced = [x for x in release.replaced_in(today.pins, target) if f"/{JUDGE_STEP}" not in x]
    if replaced:
        raise UnswayedError(
            f"{release.name} cannot be scored again: {count(len(replaced), 'cassette')} of its "
            f"own, such as {one_line(replaced[0])}, had been recorded again. Restore the old "
            "ones from git, or start afresh with `unswayed accept NAME --allow all`."
        )
