"""The suite's releases, and which of them a target is held to."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from .._gate.baseline import Baseline, ReleasedTarget
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import read_text, shown
from .._util.text import did_you_mean, one_line
from .run import Release
from .schema import parse


@dataclass(frozen=True)
class Releases:
    #: Oldest first.
    all: list[Release]
    #: The file of each, by name. A file may have been renamed.
    paths: dict[str, Path] = field(default_factory=dict)

    @classmethod
    def load(cls, suite: Suite) -> Self:
        return cls.parse((path, read_text(path)) for path in suite.releases.glob("[!.]*.json"))

    @classmethod
    def parse(cls, files: Iterable[tuple[Path, str]]) -> Self:
        releases, paths = [], dict[str, Path]()
        for path, text in files:
            releases.append(release := parse(text, Release, path))
            if (first := paths.setdefault(release.name, path)) != path:
                both = " and ".join(sorted(one_line(shown(each)) for each in (first, path)))
                raise UnswayedError(
                    f"{both} both hold the release {one_line(release.name)}. Remove the copy."
                )
        return cls(sorted(releases, key=lambda each: (each.sequence, each.name)), paths)

    def named(self, name: str) -> Release:
        names = {release.name: release for release in self.all}
        if name not in names:
            hint = did_you_mean(name, names) or f" There are: {', '.join(names) or 'none'}."
            raise UnswayedError(f"There is no release named {one_line(name)}.{hint}")
        return names[name]

    def baseline(self, target: str, default: str, name: str | None = None) -> Baseline | None:
        """The target's last release, or the one named; failing that, the default target's."""
        candidates = [self.named(name)] if name else self.all
        whose = [target, default]
        if name and len(candidates[0].targets) == 1:
            whose += candidates[0].targets
        for each in whose:
            if holding := [release for release in candidates if each in release.targets]:
                return self._baseline(_last(holding), each)
        if name:
            raise UnswayedError(f"The release {name} holds no results for {one_line(target)}.")
        return None

    def _baseline(self, release: Release, target: str) -> Baseline:
        wanted = {check.allowed_in for check in release.checks_of(target)}
        first_allowed = {}
        for earlier in self.all:
            if earlier.name in wanted and (whose := self._lineage(release, target, earlier)):
                first_allowed[earlier.name] = earlier.part(whose)
        return Baseline(release.part(target), first_allowed)

    def _lineage(self, release: Release, target: str, earlier: Release) -> str | None:
        """Whose results in `earlier` the target was held to. It may have inherited another's."""
        names = {each.name: each for each in self.all}
        while target not in earlier.targets:
            info = release.targets[target]
            before = names.get(info.baseline or "")
            target = info.baseline_target or ""
            if not before or before.sequence >= release.sequence or target not in before.targets:
                # A release in between was deleted, so only a sole candidate is sure.
                sole = next(iter(earlier.targets)) if len(earlier.targets) == 1 else None
                return target if target in earlier.targets else sole
            release = before
        return target


past = Release.part


def held_to(baseline: Baseline) -> list[ReleasedTarget]:
    return [baseline.latest, *baseline.first_allowed.values()]


def _last(releases: list[Release]) -> Release:
    if len(releases) > 1 and releases[-1].sequence == releases[-2].sequence:
        raise UnswayedError(
            f"The releases {releases[-2].name} and {releases[-1].name} both have sequence "
            f"{releases[-1].sequence}, as when two branches are merged. Run "
            "`pytest --sway-baseline NAME` with the one to follow, then `unswayed accept`."
        )
    return releases[-1]
