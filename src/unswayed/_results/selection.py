"""Finds the results that a word on the command line names."""

import shlex
from collections.abc import Container
from dataclasses import dataclass

from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.text import did_you_mean, one_line
from .accept import latest_run
from .releases import Releases
from .run import LATEST, RUN_FILE, Release, Run


@dataclass
class Selection:
    #: The release's name, or "latest".
    name: str
    source: Run | Release
    targets: list[str]

    @property
    def run(self) -> Run:
        return self.source.run if isinstance(self.source, Release) else self.source

    def label(self, target: str) -> str:
        return one_line(f"{self.name}:{target}")


def latest_if_any(suite: Suite) -> Run | None:
    return latest_run(suite) if (suite.latest / RUN_FILE).exists() else None


def select(
    word: str, releases: Releases, latest: Run | None, models: Container[str] = ()
) -> Selection:
    """`word` is `latest`, a release, a target, or RELEASE:TARGET.

    A target alone means its newest results: the latest run's, or else its last release's.
    """
    runs: dict[str, Run | Release] = {release.name: release for release in releases.all}
    # A release cannot have a colon in its name, but a target can.
    name, colon, target = word.partition(":")
    if name == LATEST and LATEST in runs:
        raise UnswayedError(
            "`latest` means the latest run, but a release has that name too. Rename the release: "
            "its file, and the `name` in it."
        )
    if latest and LATEST not in runs:
        runs[LATEST] = latest
    newest = {each: key for key, run in runs.items() for each in _targets(run)}
    meanings = []
    if name in runs and (not colon or target in _targets(runs[name])):
        meanings.append(Selection(name, runs[name], [target] if colon else _targets(runs[name])))
    if word in newest:
        meanings.append(Selection(newest[word], runs[newest[word]], [word]))
    if not meanings and word in models:
        flag = shlex.quote(f"--sway-target={one_line(word)}")
        raise UnswayedError(
            f"{one_line(word)} has no results in the latest run or in a release. Run all the "
            f"targets at once, with a flag for each: pytest --sway-record {flag} ..."
        )
    if not meanings:
        raise UnswayedError(_unknown(word, runs, list(newest)))
    first, last = meanings[0], meanings[-1]
    if not first.targets:
        why = first.run.errors[0].partition("\n")[0] if first.run.errors else "No experiment ran."
        raise UnswayedError(f"{one_line(word)} holds no results. {why}")
    if (first.name, first.targets) != (last.name, last.targets):
        raise UnswayedError(
            f"{one_line(word)} names both a release and a target. Write "
            f"{first.label(first.targets[0])} for the release, or {last.label(word)} "
            "for the target."
        )
    return first


def _targets(run: Run | Release) -> list[str]:
    if isinstance(run, Release):
        return list(run.targets)
    return list(dict.fromkeys(result.target for result in run.experiments))


def _unknown(word: str, runs: dict[str, Run | Release], targets: list[str]) -> str:
    name, _, target = word.partition(":")
    if name in runs:
        held = one_line(", ".join(_targets(runs[name]))) or "none"
        return f"{name} holds no results for {one_line(target)}. Its targets: {held}."
    if name == LATEST or not runs:
        return "There is no latest run yet. Run `pytest` first."
    known = [*runs, *targets]
    hint = did_you_mean(word, known) or f" There are: {one_line(', '.join(known), 400)}."
    return f"No release or target with results is named {one_line(word)}.{hint}"
