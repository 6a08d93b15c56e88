"""The suite's releases, and which of them a target is held to."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from .._calls.model import same_target
from .._gate.baseline import Baseline, ReleasedTarget
from .._gate.check import Check
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import read_text, shown
from .._util.text import did_you_mean, one_line
from .history import changes_by_name
from .run import Lineage, Part, Release
from .schema import parse_release


@dataclass(frozen=True)
class Releases:
    #: Oldest first.
    all: list[Release]
    #: The file of each, by name. A file may have been renamed.
    paths: dict[str, Path] = field(default_factory=dict)
    #: Whether a baseline comes with its plans, so that a run can stop early.
    early_stop: bool = False

    def __post_init__(self) -> None:
        for release in self.all:
            for target in release.targets.keys() - release.lineage.keys():
                release.lineage[target] = self._lineage_of_format_1(release, target)
        for lineage in (x for release in self.all for x in release.lineage.values()):
            if ids := set(lineage.ancestor_ids):
                strangers = {x.name for x in self.all if x.id not in ids}
                lineage.ancestors = [
                    x for x in lineage.ancestors if Part.parse(x).release not in strangers
                ]

    @classmethod
    def load(cls, suite: Suite) -> Self:
        paths = suite.releases.glob("[!.]*.json")
        return cls.parse(paths, lambda path: read_text(path) if path.exists() else None)

    @classmethod
    def parse(cls, files: Iterable[Path], read: Callable[[Path], str | None]) -> Self:
        releases, paths = [], dict[str, Path]()
        for path in files:
            releases.append(release := parse_release(path, read))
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

    @property
    def experiments(self) -> set[str]:
        return {x.metric.partition(".")[0] for release in self.all for x in release.checks}

    def holding(self, part: Part) -> Release | None:
        return next((x for x in self.all if x.name == part[0] and part.target in x.targets), None)

    def heads(self, target: str, default: str, *, promoted: bool = False) -> list[Part]:
        """The parts that a run of the target is held to: its own first, and newest first.

        The default target answers for whatever was the default before it, and a target with no
        release of its own is held to the same. `promoted` says that it is about to be the default.
        """
        newest = self.all[::-1]
        parts = [Part(x.name, target) for x in newest if target in x.targets]
        if target == default or promoted or not parts:
            parts += (
                Part(x.name, each)
                for x in newest
                for each in x.targets
                if each in (default, x.default) and each != target
            )
        if not parts:
            # Format 1 does not say which target was the default.
            parts = [Part(x.name, each) for x in newest for each in list(x.targets)[:1]]
        followed = {x for part in parts for x in self.lineage(part).ancestors}
        return [part for part in parts if str(part) not in followed] or parts[:1]

    def baseline(
        self,
        target: str,
        default: str,
        name: str | None = None,
        *,
        snapshot: Mapping[str, Any] | None = None,
        promoted: bool = False,
    ) -> Baseline | None:
        """The target's heads, or the release named, with their anchors.

        A known weakness was allowed for one model. Another target inherits it only if its
        `snapshot` shows it to be that model under a new name.
        """
        parts = [self._part_of(name, target, default)] if name else []
        if not (parts := parts or self.heads(target, default, promoted=promoted)):
            return None
        heads = [self._released(part) for part in parts]
        for place, part in enumerate(parts if parts[0].target != target else ()):
            model = self.named(part.release).targets[part.target].cast["target"]
            if not (snapshot and same_target(snapshot, model.snapshot)):
                checks = [replace(x, allowed=[], allowed_in=None) for x in heads[place].checks]
                heads[place] = replace(heads[place], checks=checks)
        anchors, lost = dict[str, list[ReleasedTarget]](), dict[str, str]()
        for part, metrics in self._anchors(parts).items():
            if not self.holding(part):
                lost |= dict.fromkeys(metrics, part.release)
            elif part not in parts:
                released = self._released(part)
                for metric in metrics:
                    anchors.setdefault(metric, []).append(released)
        return Baseline(heads[0], other_heads=heads[1:], anchors=anchors, lost_anchors=lost)

    def lineage(self, part: Part) -> Lineage:
        release = self.holding(part)
        return release.lineage.get(part.target, Lineage()) if release else Lineage()

    def descend(
        self, release: Release, target: str, anew: Container[str] = (), lapsed: Container[str] = ()
    ) -> Lineage:
        """The lineage of a part that was compared with its parents, and then accepted.

        It becomes the anchor of the checks that it first gates, allows to fail, or names in `anew`.
        Its parent takes over the checks in `lapsed`.
        """
        parents, own = release.targets[target].parents, Part(release.name, target)
        # Accepting one run twice makes no fork.
        twins = [x for x in self.all if x.was_accepted_from(release)]
        follows = [
            *parents,
            *(Part(x.name, target) for x in twins if x.sequence < release.sequence),
        ]
        ancestors = {x for part in follows for x in (str(part), *self.lineage(part).ancestors)}
        stored = (str(Part(x.name, each)) for x in self.all for each in x.targets)
        lineage = Lineage(ancestors=[each for each in stored if each in ancestors])
        names = {Part.parse(each).release for each in lineage.ancestors}
        lineage.ancestor_ids = [x.id for x in self.all if x.name in names]
        inherited, checks = self._anchors(parents), release.checks_of(target)
        before = [x for part in parents if (r := self.holding(part)) for x in r.checks_of(part[1])]
        for metric in dict.fromkeys(check.metric for check in checks):
            now, then = ([x for x in each if x.metric == metric] for each in (checks, before))
            kept = [part for part, metrics in inherited.items() if metric in metrics]
            if metric in anew or _moves_the_anchor(release.name, now, then) or not kept:
                kept = [own] if any(check.n or check.allowed for check in now) else []
            elif metric in lapsed:
                kept = parents[:1]
            for part in kept:
                lineage.anchors.setdefault(str(part), []).append(metric)
        return lineage

    def note_changes(self, release: Release, target: str) -> None:
        """Kept in the short file, so that a history needs no release's values."""
        for parent in release.targets[target].parents[:1]:
            if before := self.holding(parent):
                changed = changes_by_name(before, parent.target, release, target)
                release.lineage[target].changed = changed

    def _lineage_of_format_1(self, release: Release, target: str) -> Lineage:
        lineage, info = self.descend(release, target), release.targets[target]
        if all(map(self.holding, info.parents)):
            return lineage
        # Its baseline was deleted. Format 1 kept one line of releases, and anchored weaknesses.
        earlier = [x for x in self.all if x.sequence < release.sequence]
        lineage.ancestors = [str(Part(x.name, each)) for x in earlier for each in x.targets]
        lineage.anchors, lineage.ancestor_ids = {}, []
        for check in release.checks_of(target):
            name = check.allowed_in or release.name
            there = next((list(x.targets) for x in self.all if x.name == name), [target])
            whose = next(x for x in (target, info.baseline_target, *there) if x and x in there)
            lineage.anchors.setdefault(str(Part(name, whose)), []).append(check.metric)
        return lineage

    def _anchors(self, parts: Iterable[Part]) -> dict[Part, dict[str, None]]:
        found: dict[Part, dict[str, None]] = {}
        for part in parts:
            for anchor, metrics in self.lineage(part).anchors.items():
                found.setdefault(Part.parse(anchor), {}).update(dict.fromkeys(metrics))
        return found

    def _part_of(self, name: str, target: str, default: str) -> Part:
        release = self.named(name)
        sole = list(release.targets) if len(release.targets) == 1 else []
        for each in (target, default, release.default, *sole):
            if each and each in release.targets:
                return Part(name, each)
        raise UnswayedError(f"The release {name} holds no results for {one_line(target)}.")

    def _released(self, part: Part) -> ReleasedTarget:
        release = self.named(part.release)
        plans = release.run.plans.get(part.target, {}) if self.early_stop else {}
        return replace(release.part(part.target), plans=plans)


def _moves_the_anchor(name: str, now: list[Check], then: list[Check]) -> bool:
    """Whether a failure was allowed by name, or a figure that meant nothing now means something."""
    if any(x.allowed_in == name or x.failures.keys() & {"regression", "comparison"} for x in now):
        return True
    was_void, is_void = (
        {k for x in each for k in x.allowed} - {"threshold"} for each in (then, now)
    )
    return bool(was_void) and not is_void


def held_to(baseline: Baseline) -> list[ReleasedTarget]:
    """The heads, then each anchor once."""
    anchors = {(x.release, x.target): x for each in baseline.anchors.values() for x in each}
    return [baseline.latest, *baseline.other_heads, *anchors.values()]
