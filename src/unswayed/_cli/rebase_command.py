"""`unswayed rebase`"""

import argparse
import shlex
from dataclasses import replace

from .._engine.result import ExperimentResult
from .._engine.sources import Source
from .._gate.figures import figure
from .._plugin.driver import drive
from .._results.rebase import is_unchanged, rescore, setup_as_it_was, why_it_cannot_be_asked
from .._results.releases import Releases, held_to
from .._results.run import Release
from .._results.schema import save_release
from .._suite.suite import Suite
from .._util.errors import NeedsRecordingError, UnswayedError
from .._util.text import count, one_line
from .record_flags import add_record_flags, source_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "release", nargs="?", metavar="RELEASE", help="by default, the target's baseline"
    )
    parser.add_argument("--target", metavar="NAME", help="by default, the config's target")
    add_record_flags(
        parser,
        "make the calls that are missing: a new judge's, or the old model's on new scenarios",
    )


def run(arguments: argparse.Namespace) -> None:
    rebase(Suite.find(), arguments.release, arguments.target, source_of(arguments))


def rebase(suite: Suite, name: str | None, whose: str | None, source: Source) -> None:
    releases = Releases.load(suite)
    default = suite.config.target
    target = whose or default
    if not any(target in release.targets for release in releases.all):
        # A misspelt name would fall back on the default's release, and rewrite that.
        suite.model_config(target)
    baseline = releases.baseline(target, default, name)
    if baseline is None:
        raise UnswayedError(
            f"There is no release of {one_line(target)} to rebase. `unswayed accept NAME` stores "
            "one, and `unswayed rebase RELEASE` takes another target's."
        )
    lines, rebased = list[str](), dict[str, Release]()
    heads = [baseline.latest, *baseline.other_heads]
    # Any other anchor that cannot be scored again only loses its say.
    needed = {x.release for x in heads} | {x.allowed_in for head in heads for x in head.checks}
    for part in held_to(baseline):
        release = releases.named(part.release)
        try:
            stored = release.targets[part.target].cast["target"]
            unchanged = is_unchanged(suite, releases, stored, target)
            lines += _rebase(suite, release, part.target, source, unchanged=unchanged)
            rebased[release.name] = release
        except UnswayedError as error:
            cause = str(error)
            if release.name not in needed:
                why = one_line(cause.partition("\n")[0], 400)
                lines.append(f"The anchor {release.name} is left as it was. {why}")
            elif isinstance(error, NeedsRecordingError):
                raise NeedsRecordingError(
                    f"{release.name} cannot be scored again from its recordings alone.\n{cause}\n"
                    f"Record what is missing with: {_command(name, whose)} --record"
                ) from None
            else:
                raise
    for release in rebased.values():
        for each in release.targets:
            releases.note_changes(release, each)
        save_release(release, releases.paths[release.name])
    print("\n".join(lines))


def _rebase(
    suite: Suite, release: Release, target: str, source: Source, *, unchanged: bool
) -> list[str]:
    """On all of today's scenarios, or else on its own: its model may be gone by now."""
    lines = [f"Rebased {release.name} ({one_line(target)})."]
    setup = setup_as_it_was(suite, release, target, source)
    stored = release.targets[target].cast["target"]
    gone = why_it_cannot_be_asked(suite, stored)
    try:
        today = drive(suite, {target: setup})
    except UnswayedError as error:
        if not gone and not isinstance(error, NeedsRecordingError):
            raise
        own = release.results_of(target).values()
        ids = {result.name: frozenset(x.id for x in result.scenarios) for result in own}
        setup = replace(setup, source=source, scope=replace(setup.scope, ids=ids))
        today = drive(suite, {target: setup})
        remedy = "--record would ask those too"
        if gone:
            remedy = f"Its target cannot be asked again, as {gone}"
        lines.append(f"  Scenarios that it never had are left out. {remedy}.")
    before = {check.metric: check.estimate for check in release.checks_of(target)}
    sizes = {name: _size(result) for name, result in release.results_of(target).items()}
    rescore(suite, release, target, today, unchanged=unchanged)
    for name, result in release.results_of(target).items():
        if _size(result) != sizes[name]:
            lines.append(f"  {name}: {sizes[name]} -> {_size(result)}")
    for check in release.checks_of(target):
        if check.estimate != before[check.metric]:
            figures = (figure(x, check.kind) for x in (before[check.metric], check.estimate))
            lines.append(f"  {one_line(check.metric)}: {' -> '.join(figures)}")
    return lines


def _size(result: ExperimentResult) -> str:
    asks = f", each asked {result.repeats} times" if result.repeats > 1 else ""
    return count(len(result.scenarios), "scenario") + asks


def _command(name: str | None, whose: str | None) -> str:
    return shlex.join(filter(None, ["unswayed", "rebase", name, whose and f"--target={whose}"]))
