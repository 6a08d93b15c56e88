"""Draws the replies for an audit from the latest run, and from the release it was compared with."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .._engine.audited_metrics import judged_ratings
from .._engine.result import ExperimentResult
from .._engine.setup import Setup
from .._engine.sources import Lenient
from .._gate.comparison import Pairing
from .._gate.ledger import Side
from .._judging.audit_sample import in_audit_order, load_audits
from .._judging.rating import Rating
from .._plugin.driver import drive
from .._results.accept import latest_run
from .._results.rebase import setup_as_it_was
from .._results.releases import Releases
from .._results.run import Run
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.text import did_you_mean, one_line

_Results = dict[str, ExperimentResult]


def draw(suite: Suite, metrics: Sequence[str], size: int) -> list[Rating]:
    """What is not yet audited in the first `size` scenarios of each check that a judge scored."""
    run = latest_run(suite)
    audited, found = load_audits(suite.judges), list[Rating]()
    checks = _judged_checks(run, metrics)
    for target, info in run.targets.items():
        today, before = run.results_of(target), _Results()
        release = Releases.load(suite).named(info.baseline) if info.baseline else None
        whose = info.baseline_target or target
        if release:
            before = release.results_of(whose)
        names = [name for each, name in checks if each == target]
        pairs = [pair for name in names for pair in _sample(name, today, before, size)]
        now = {x.key for ratings, _ in pairs for x in ratings} - audited.keys()
        then = {x.key for _, ratings in pairs for x in ratings} - audited.keys() - now
        wanted = {name.partition(".")[0] for name in names}
        if now:
            setup = Setup.of(suite, target, Lenient())
            own = {name: today[name] for name in wanted}
            found += _with_text(now, setup, own, "The latest run", "Run `pytest` again.")
        if then and release:
            setup = setup_as_it_was(suite, release, whose, Lenient())
            own = {name: before[name] for name in wanted & before.keys()}
            remedy = "Restore its cassettes from git, or run `unswayed rebase`."
            found += _with_text(then, setup, own, f"The release {release.name}", remedy)
    return found


def _judged_checks(run: Run, metrics: Sequence[str]) -> set[tuple[str, str]]:
    """As targets and metrics. A slice is audited with its metric."""
    checks = {(x.target, x.metric.partition("[")[0]) for x in run.checks if x.audit}
    if not checks:
        raise UnswayedError(
            "No valid check in the latest run rests on a judge, so there is nothing to audit."
        )
    known = sorted({name for _, name in checks})
    for name in set(metrics).difference(known):
        hint = did_you_mean(name, known) or f" It scored: {', '.join(known)}."
        raise UnswayedError(
            f"--metric {one_line(name)}: a judge scored no such check in the latest run.{hint}"
        )
    return {(target, name) for target, name in checks if name in (metrics or known)}


def _sample(
    metric: str, today: _Results, before: _Results, size: int
) -> Iterator[tuple[list[Rating], list[Rating]]]:
    """For each scenario drawn, the judge's ratings today and in the release."""
    experiment, _, name = metric.partition(".")
    now = Side(today[experiment], today[experiment].metrics[name])
    ours, theirs = judged_ratings(now.metric, now.result), {}
    if experiment in before and name in before[experiment].metrics:
        then = Side(before[experiment], before[experiment].metrics[name])
        paired = Pairing(now, then).changes
        theirs = {x: y for x, y in judged_ratings(then.metric, then.result).items() if x in paired}
    for scenario in in_audit_order(ours.keys() | theirs.keys())[:size]:
        yield ours.get(scenario, []), theirs.get(scenario, [])


def _with_text(
    keys: set[str], setup: Setup, results: _Results, whose: str, remedy: str
) -> list[Rating]:
    """A stored run holds no text, so its cassettes are replayed. Calls that it never made, as for
    a test that it left out or a case edited since, are passed over.
    """
    ids = {name: frozenset(x.id for x in each.scenarios) for name, each in results.items()}
    setup.scope = replace(setup.scope, experiments=frozenset(results), ids=ids)
    replayed = drive(setup.suite, {setup.target.name: setup}).experiments
    found = {x.key: x for each in replayed for t in each.trials() for x in t.ratings.values()}
    if not keys <= found.keys():
        raise UnswayedError(f"{whose} cannot be replayed with the suite as it stands. {remedy}")
    return [found[key] for key in keys]
