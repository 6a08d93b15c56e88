"""`unswayed rebase`"""

import argparse
import shlex
from dataclasses import replace

from .._engine.setup import Setup
from .._gate.figures import figure
from .._plugin.driving import drive
from .._results.rebasing import rescore, setup_as_it_was
from .._results.releases import Releases
from .._results.run import Release, Run
from .._results.schema import save
from .._suite.suite import Suite
from .._util.errors import NeedsRecordingError, UnswayedError
from .._util.text import one_line
from .spending import add_record_flags, source_of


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
    suite = Suite.find()
    releases = Releases.load(suite)
    default = suite.config.target
    target = arguments.target or default
    if not any(target in release.targets for release in releases.all):
        # A misspelt name would fall back on the default's release, and rewrite that.
        suite.model_config(target)
    baseline = releases.baseline(target, default, arguments.release)
    if baseline is None:
        raise UnswayedError(
            f"There is no release of {one_line(target)} to rebase. `unswayed accept NAME` stores "
            "one, and `unswayed rebase RELEASE` takes another target's."
        )
    source = source_of(arguments)
    # Known weaknesses are also held to the releases that first allowed them.
    held_to = {x.release: x for x in (baseline.latest, *baseline.first_allowed.values())}
    lines = []
    for part in held_to.values():
        release = releases.named(part.release)
        setup = setup_as_it_was(suite, release, part.target, source)
        try:
            today = _run_as_it_was(setup, release, part.target)
        except NeedsRecordingError as error:
            raise NeedsRecordingError(
                f"{part.release} cannot be scored again from its recordings alone.\n{error}\n"
                f"Record what is missing with: {_command(arguments)} --record"
            ) from None
        before = {check.metric: check.estimate for check in part.checks}
        rescore(release, part.target, today)
        lines.append(f"Rebased {release.name} ({one_line(part.target)}).")
        if setup.scope.ids:
            lines.append(
                "  Scenarios that it never had are left out. --record would ask those too."
            )
        lines += (
            f"  {x.metric}: {figure(before[x.metric], x.kind)} -> {figure(x.estimate, x.kind)}"
            for x in release.checks_of(part.target)
            if x.estimate != before[x.metric]
        )
    for name in held_to:
        save(releases.named(name), releases.paths[name])
    print("\n".join(lines))


def _run_as_it_was(setup: Setup, release: Release, target: str) -> Run:
    """On all of today's scenarios, or else on its own: its model may be gone by now."""
    try:
        return drive(setup.suite, {target: setup})
    except NeedsRecordingError:
        own = release.results_of(target).values()
        ids = {result.name: frozenset(x.id for x in result.scenarios) for result in own}
        setup.scope = replace(setup.scope, ids=ids)
        return drive(setup.suite, {target: setup})


def _command(arguments: argparse.Namespace) -> str:
    whose = arguments.target and f"--target={arguments.target}"
    return shlex.join(filter(None, ["unswayed", "rebase", arguments.release, whose]))
