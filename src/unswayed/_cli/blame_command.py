"""`unswayed blame`"""

import argparse
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pytest

from .._cause.asker import Asker
from .._cause.blame import BLAME_FILE, blame_of, load_blame, save_blame
from .._cause.diagnosis import bill_for, changes_of, clearest, command
from .._cause.search import search
from .._cause.worsening import Cell, Regressed, regressed
from .._engine.experiment import Experiment
from .._engine.setup import Scope, Setup
from .._engine.sources import Lenient, Live
from .._plugin.driver import drive
from .._plugin.session import SESSION
from .._results.accept import is_fresh, latest_run
from .._results.releases import Releases, held_to
from .._results.run import RUN_FILE, Run
from .._results.schema import parse_run
from .._suite.private import shows_text
from .._suite.suite import Suite
from .._util.errors import NeedsRecordingError, UnswayedError
from .._util.files import read_text, shown
from .._util.text import count, did_you_mean, one_line, printable
from .record_flags import add_record_flags, source_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "check", nargs="?", metavar="CHECK", help="by default, the clearest regression"
    )
    parser.add_argument("--target", metavar="NAME", help="by default, the first that regressed")
    add_record_flags(parser, "make the calls; without this, only their price is shown")


def run(arguments: argparse.Namespace) -> None:
    suite, source = Suite.find(), source_of(arguments)
    latest, releases = latest_run(suite), Releases.load(suite)
    found = _chosen(suite, latest, releases, arguments.target, arguments.check)
    check, setup = found.check, Setup.of(suite, found.check.target, source)
    changes = changes_of(found, setup, releases)
    _say(f"{check.metric} regressed since {found.released.release}.")
    for change in (*changes.parts, *changes.others):
        _say(f"  {change.in_words(200)}")
    if changes.obstacle:
        raise UnswayedError(
            f"The cause cannot be looked for, since {changes.obstacle}. Nothing was spent."
        )
    price = f"The search takes up to {bill_for(suite, latest, found, changes)}."
    if isinstance(source, Live):
        _say(price)
    asker = Asker(setup, _experiment(setup, found.result.name), found, changes)

    def ask(undone: frozenset[int], cells: Sequence[Cell]) -> list[float | None]:
        if isinstance(source, Live):
            doing = f"Trying it with {len(undone)} of {count(len(changes.parts), 'change')} undone"
            print(f"  {doing} ({count(source.budget.calls, 'call')} so far)", file=sys.stderr)
        return asker(undone, cells)

    try:
        finding = search(found.worsening, len(changes.parts), ask)
    except NeedsRecordingError:
        if isinstance(source, Live):
            raise
        way = command(suite, check.target, arguments.check)
        _say(f"{price}\nNothing was spent. To go ahead: {way}")
        return
    blame = blame_of(latest, found, changes, finding, sorted(asker.pins))
    if earlier := load_blame(suite, latest):
        blame.cassettes = sorted({*blame.cassettes, *earlier.cassettes})
    save_blame(suite, blame, quotes=_may_quote(suite))
    file = shown(suite.latest / BLAME_FILE)
    new = source.budget.calls if isinstance(source, Live) else 0
    _say(f"Used {count(blame.calls, 'call')} ({new:,} new), and wrote {file}.")
    _say("The next `pytest` shows the result with its verdict, and in the report.\n")
    _say("\n".join(blame.lines()))


def _say(text: str) -> None:
    print(printable(text), flush=True)


def _chosen(
    suite: Suite, latest: Run, releases: Releases, target: str | None, name: str | None
) -> Regressed:
    changed = next((x for x in latest.changed if target in (None, x.target)), None)
    if not changed:
        whose = f" of {one_line(target)}" if target else ""
        raise UnswayedError(
            f"No check{whose} regressed in the latest run, so there is no cause to look for."
        )
    if not is_fresh(latest, suite, releases):
        raise UnswayedError("The suite has changed since the latest run. Run `pytest` again.")
    parts = [releases.named(changed.release).part(changed.baseline_target)]
    if baseline := releases.baseline(changed.target, suite.config.target):
        parts += held_to(baseline)
    every = {x.check.metric: x for x in regressed(latest, changed.target, parts)}
    if name and name not in every:
        hint = did_you_mean(name, every) or f" These did: {one_line(', '.join(every), 600)}."
        raise UnswayedError(f"No check named {one_line(name)} regressed in the latest run.{hint}")
    return every[name] if name else clearest(list(every.values()))


def _may_quote(suite: Suite) -> bool:
    """Not if the run itself was made with transcripts off."""
    stored = parse_run(read_text(path := suite.latest / RUN_FILE), path)
    withheld = any("withheld" in x.cast["target"].snapshot for x in stored.targets.values())
    return shows_text(suite) and not withheld


def _experiment(setup: Setup, name: str) -> Experiment[Any]:
    """Only the tests know an experiment that is written in Python, so they run on one scenario."""
    found: dict[str, Experiment[Any]] = {}

    class Listener:
        def pytest_sessionfinish(self, session: pytest.Session) -> None:
            found.update(session.config.stash[SESSION]._experiments)

    scope = Scope(experiments=frozenset([name]), first=1)
    brief = replace(setup, source=Lenient(), scope=scope)
    with suppress(UnswayedError):  # So few may lack a column or a slice that the tests name.
        drive(setup.suite, {setup.target.name: brief}, plugins=[Listener()])
    if name not in found:
        raise UnswayedError(f"No test in behaviors/ runs {one_line(name)}. Run `pytest` again.")
    return found[name]
