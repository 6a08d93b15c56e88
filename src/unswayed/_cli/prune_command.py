"""`unswayed prune`: finds the cassettes that neither the suite nor a kept release uses."""

import argparse
import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import dirname

import pytest
from filelock import FileLock, Timeout

from .._calls.cassette import if_readable
from .._calls.model import Model
from .._calls.recorder import LOCK_FILE
from .._calls.takes import Takes
from .._judging.judge import JUDGE_STEP
from .._results.releases import Releases
from .._results.run import Run
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import shown
from .._util.text import count, one_line
from .plan.planning import dry_run

_CASSETTE_NAME = re.compile(r"[0-9a-f]{24}\.json")
# Commands record these, so no test shows whether they are still wanted.
_OF_COMMANDS = ("hunt.", "rewrite.")
_OF_A_ROLE = (JUDGE_STEP, "rewrite.")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="remove them")
    parser.add_argument(
        "--all", action="store_true", help="also take in what `hunt` and `rewrite` recorded"
    )


def run(arguments: argparse.Namespace) -> None:
    suite = Suite.find()
    with no_recording(suite) if arguments.yes else nullcontext():
        found = survey(suite, of_commands=arguments.all)
        if arguments.yes:
            remove(found.unused)
    for step, n in Counter(path.parent for path in found.unused).items():
        print(f"{n:>7,}  {one_line(shown(step))}")
    for reason, paths in found.spared.items():
        print(f"Kept {count(len(paths), 'cassette')} {reason}.")
    unused = count(len(found.unused), "unused cassette")
    if not found.unused:
        print("Nothing to prune.")
    elif arguments.yes:
        print(f"Removed {unused}.")
    else:
        print(f"{unused}. To remove: unswayed prune{' --all' * arguments.all} --yes")


@dataclass
class Survey:
    unused: list[Path] = field(default_factory=list)
    #: Cassettes that were not seen in use, and are kept all the same, by reason.
    spared: dict[str, list[Path]] = field(default_factory=dict)


class _Skips:
    """A pytest plugin that notices a test skipped before it could show which calls it needs."""

    first: str | None = None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self.first = self.first or report.nodeid

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        # A counterexample is skipped on the targets that it was not found on.
        needs_nothing = "got empty parameter set" in report.longreprtext or (
            "replay_counterexample" in getattr(item, "fixturenames", ())
        )
        if report.skipped and report.when == "setup" and not needs_nothing:
            self.first = self.first or report.nodeid
        return report


def survey(suite: Suite, *, of_commands: bool) -> Survey:
    """`of_commands` also takes in what `hunt` and `rewrite` recorded."""
    stored = {_name(path): path for path in sorted(_candidates(suite.cassettes))}
    pinned = {name.casefold() for release in Releases.load(suite).all for name in release.pins}
    folders = {name: Model.load(suite, name).folder for name in suite.config.models}
    # Run as a target, a model that has only judged would seem to lack every call.
    asked = (x for x in stored.values() if not x.parent.name.startswith(_OF_A_ROLE))
    tested = {x.parts[-3].casefold() for x in asked}
    targets = [x for x in folders if x == suite.config.target or folders[x].casefold() in tested]
    skips = _Skips()
    run, missing = dry_run(suite, targets, plugins=[skips])
    if skips.first:
        raise UnswayedError(
            f"Nothing can be pruned while {one_line(skips.first)} is skipped, since it may use "
            "any cassette. Let it run, or delete it."
        )
    used = _pins(run)
    unsettled = {dirname(name.casefold()) for name in missing}

    others = {x: stored[x] for x in stored if x not in used and x not in pinned}
    takes = {
        x: found.about.get("take") for x, path in others.items() if (found := if_readable(path))
    }
    resumable: set[str] = set()
    for target in targets:
        (begun_takes := Takes.load(suite.cassettes / folders[target])).begin()
        next_take = begun_takes.underway
        prefix = f"{folders[target].casefold()}/"
        if begun := {x for x, take in takes.items() if take == next_take and x.startswith(prefix)}:
            resumable |= begun | _pins(dry_run(suite, [target], rerecord=True)[0])

    result = Survey()
    for name in takes:
        path = others[name]
        reasons = {
            "of an unfinished take": name in resumable,
            "of hunt and rewrite, which only --all takes in": (
                path.parent.name.startswith(_OF_COMMANDS) and not of_commands
            ),
            "in steps that have calls still to record": dirname(name) in unsettled,
        }
        if reason := next((words for words, holds in reasons.items() if holds), None):
            result.spared.setdefault(reason, []).append(path)
        else:
            result.unused.append(path)
    return result


@contextmanager
def no_recording(suite: Suite) -> Iterator[None]:
    """Hold the recorder's lock, since a recording adds cassettes that no survey has seen used."""
    try:
        with FileLock(suite.cassettes / LOCK_FILE, blocking=False):
            yield
    except Timeout:
        raise UnswayedError("A recording is under way. Prune when it has finished.") from None
    except OSError as error:
        place = shown(Path(error.filename or suite.cassettes))
        raise UnswayedError(f"{place}: cannot be changed: {error.strerror}.") from None


def remove(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
    for step in {path.parent for path in paths}:
        with suppress(OSError):  # A folder that holds anything stays.
            step.rmdir()
            step.parent.rmdir()


def _candidates(folder: Path) -> Iterator[Path]:
    for path in folder.glob("*/*/*.json"):
        linked = any(each.is_symlink() for each in (path, path.parent, path.parent.parent))
        if _CASSETTE_NAME.fullmatch(path.name) and not linked:
            yield path


def _pins(run: Run) -> set[str]:
    if run.incomplete:
        raise UnswayedError(f"Nothing can be pruned, since in the suite's run {run.incomplete[0]}.")
    return {name.casefold() for name in run.pins}


def _name(path: Path) -> str:
    """Without case, as some file systems find a cassette whatever the case of its folder."""
    return "/".join(path.parts[-3:]).casefold()
