"""`unswayed prune`: finds the cassettes that neither the suite nor a kept release uses."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from filelock import FileLock, Timeout

from .._calls.dependencies import FILES_LIST
from .._calls.model import Model
from .._calls.recorder import LOCK_FILE
from .._calls.store import Cassettes, Place, repack
from .._calls.takes import TAKES_FILES, Takes
from .._calls.versions import Versions
from .._cause.blame import stored_blame
from .._results import upkeep
from .._results.rebase import ROLE_STEPS
from .._results.releases import Releases
from .._results.run import Release, Run
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import shown
from .._util.text import count, one_line
from .plan.dry_run import dry_run

# Commands record these, so no test shows whether they are still wanted.
_OF_COMMANDS = ("hunt.", "rewrite.", "draft.")
_OF_A_ROLE = (*ROLE_STEPS, "rewrite.", "draft.")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="remove them")
    parser.add_argument(
        "--all",
        action="store_true",
        help="also take in what `hunt`, `rewrite` and `draft` recorded",
    )
    parser.add_argument(
        "--keep",
        type=int,
        metavar="N",
        help="also take in the releases before the last N, except those that a run is held to",
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.keep is not None and arguments.keep < 1:
        raise UnswayedError("--keep must be 1 or more.")
    suite = Suite.find()
    with no_recording(suite) if arguments.yes else nullcontext():
        releases = Releases.load(suite)
        dropped = upkeep.droppable(releases, arguments.keep) if arguments.keep else []
        kept = [x for x in releases.all if x.name not in {each.name for each in dropped}]
        found = survey(suite, kept, of_commands=arguments.all)
        if arguments.yes:
            # In this order, a kill leaves no release without its cassettes.
            upkeep.remove(suite, releases, dropped)
            remove(suite, found.unused)
    for step, n in sorted(Counter(x.folder / x.step for x in found.unused).items()):
        print(f"{n:>7,}  {one_line(shown(step))}")
    for reason, places in found.spared.items():
        print(f"Kept {count(len(places), 'cassette')} {reason}.")
    unused = count(len(found.unused), "unused cassette")
    if dropped:
        unused += f", and the {'releases' if dropped[1:] else 'release'} "
        unused += ", ".join(each.name for each in dropped)
    flags = " --all" * arguments.all + (f" --keep {arguments.keep}" if arguments.keep else "")
    if not found.unused and not dropped:
        print("Nothing to prune.")
    elif arguments.yes:
        print(f"Removed {unused}.")
    else:
        print(f"{unused}. To remove: unswayed prune{flags} --yes")


@dataclass
class Survey:
    unused: list[Place] = field(default_factory=list)
    #: Cassettes that were not seen in use, and are kept all the same, by reason.
    spared: dict[str, list[Place]] = field(default_factory=dict)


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


def survey(suite: Suite, releases: list[Release], *, of_commands: bool) -> Survey:
    """`of_commands` also takes in what `hunt`, `rewrite` and `draft` recorded."""
    stored = {x: found.about for x in Cassettes(suite.cassettes).places() if (found := x.read())}
    models = [Model.load(suite, name) for name in suite.config.models]

    def is_of(place: Place, model: Model) -> bool:
        name = str(stored[place]["model"]).casefold()
        return place.folder.name == model.shelf or name == model.folder.casefold()

    # Run as a target, a model that has only judged would seem to lack every call.
    asked = [place for place in stored if not place.step.startswith(_OF_A_ROLE)]
    tested = [x for x in models if x.name == suite.config.target or any(is_of(p, x) for p in asked)]
    skips = _Skips()
    run, missing = dry_run(suite, [each.name for each in tested], plugins=[skips])
    if skips.first:
        raise UnswayedError(
            f"Nothing can be pruned while {one_line(skips.first)} is skipped, since it may use "
            "any cassette. Let it run, or delete it."
        )
    used = _used(run) | _hashes(name for release in releases for name in release.pins)
    # A run that outdates the search removes its file.
    if blame := stored_blame(suite):
        used |= _hashes(blame.cassettes)
    lacking = {name.rpartition("/")[0] for name in missing}
    others = [place for place in stored if (place.step.casefold(), place.hash) not in used]
    resumable: set[tuple[str, str]] = set()
    for model in tested:
        (takes := Takes.load(suite.cassettes, model)).begin()
        if begun := [
            x for x in others if is_of(x, model) and stored[x].get("take") == takes.underway
        ]:
            resumable |= {(x.step.casefold(), x.hash) for x in begun}
            resumable |= _used(dry_run(suite, [model.name], rerecord=True)[0])

    result = Survey()
    for place in others:
        reasons = {
            "of an unfinished take": (place.step.casefold(), place.hash) in resumable,
            "of hunt, rewrite and draft, which only --all takes in": (
                place.step.startswith(_OF_COMMANDS) and not of_commands
            ),
            "in steps that have calls still to record": any(
                f"{model.folder}/{place.step}" in lacking and is_of(place, model)
                for model in models
            ),
        }
        if reason := next((words for words, holds in reasons.items() if holds), None):
            result.spared.setdefault(reason, []).append(place)
        else:
            result.unused.append(place)
    return result


@contextmanager
def no_recording(suite: Suite) -> Iterator[None]:
    """Hold the recorder's lock, since a recording adds cassettes that no survey has seen used."""
    try:
        with FileLock(suite.cassettes / LOCK_FILE, blocking=False):
            yield
    except Timeout:
        raise UnswayedError("A recording is under way. Try again when it has finished.") from None
    except OSError as error:
        place = shown(Path(error.filename or suite.cassettes))
        raise UnswayedError(f"{place}: cannot be changed: {error.strerror}.") from None


def remove(suite: Suite, unused: list[Place]) -> None:
    """A pack that is still partly in use is written again without the rest."""
    by_folder: dict[Path, list[Place]] = defaultdict(list)
    for place in unused:
        by_folder[place.folder].append(place)
    gone, packs = set(unused), {place.pack for place in unused if place.pack}
    rest = [x for x in Cassettes(suite.cassettes).places() if x.pack in packs and x not in gone]
    models = [Model.load(suite, name) for name in suite.config.models]
    current = {name for model in models for name in (model.shelf, model.folder)}
    for folder, places in by_folder.items():
        repack([place for place in rest if place.folder == folder], folder, drop=places)
        notes = [folder / FILES_LIST, *folder.glob(TAKES_FILES)]
        if folder.name not in current and set(folder.glob("*")) <= set(notes):
            for path in notes:
                path.unlink(missing_ok=True)
            with suppress(OSError):
                folder.rmdir()
    left = filter(None, map(Place.read, Cassettes(suite.cassettes).places()))
    versions = {each.about.get("version", "") for each in left} | {x.version.id for x in models}
    for model in models:
        Versions(suite.cassettes, model.notes_key).forget_all_but(versions)


def _used(run: Run) -> set[tuple[str, str]]:
    if run.incomplete:
        raise UnswayedError(f"Nothing can be pruned, since in the suite's run {run.incomplete[0]}.")
    return _hashes(run.pins)


def _hashes(names: Iterable[str]) -> set[tuple[str, str]]:
    """Each step and hash. Without case, as some file systems find a folder whatever its case."""
    parts = (name.casefold().removesuffix(".json").partition("/")[2] for name in names)
    return {(step, key) for step, _, key in (each.partition("/") for each in parts)}
