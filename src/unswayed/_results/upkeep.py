"""Converts old releases, and removes those that nothing is held to any more."""

from pathlib import Path

from .._suite.suite import Suite
from .releases import Releases
from .run import Part, Release
from .schema import VALUES, save_release, values_path


def convert_releases(suite: Suite) -> list[Path]:
    """Rewrite each release of format 1, one whole file at a time. Gives the files rewritten."""
    releases = Releases.load(suite)
    old = [release for release in releases.all if not release.values]
    for release in old:
        release.default = suite.config.target if suite.config.target in release.targets else None
        for target in release.targets:
            releases.note_changes(release, target)
        save_release(release, releases.paths[release.name])
    return [releases.paths[release.name] for release in old]


def droppable(releases: Releases, keep: int) -> list[Release]:
    """All but the last `keep`, the heads of every target, and the anchors of all those."""
    kept = {release.name for release in releases.all[::-1][:keep]}
    for target in {target for release in releases.all for target in release.targets}:
        own = [Part(x.name, target) for x in releases.all if target in x.targets]
        followed = {x for part in own for x in releases.lineage(part).ancestors}
        kept |= {part.release for part in own if str(part) not in followed}
    lineages = [x for name in kept for x in releases.named(name).lineage.values()]
    kept |= {Part.parse(anchor).release for each in lineages for anchor in each.anchors}
    # A counterexample can only be said to have returned if some release had it as fixed.
    fixed = {
        (x.target, x.id): r.name for r in releases.all for x in r.findings if x.status == "fixed"
    }
    kept |= set(fixed.values())
    # Format 1 stores no lineage, so it needs the releases before it until it is converted.
    for release in [x for x in releases.all if x.name in kept and not x.values]:
        kept |= {Part.parse(x).release for each in release.lineage.values() for x in each.ancestors}
    return [release for release in releases.all if release.name not in kept]


def remove(suite: Suite, releases: Releases, dropped: list[Release]) -> None:
    """Also sweeps up values that no release names, as a killed `accept` leaves."""
    for release in dropped:
        releases.paths[release.name].unlink(missing_ok=True)
    left = Releases.load(suite)
    used = {values_path(left.paths[x.name], x.values).name for x in left.all if x.values}
    for path in (suite.releases / VALUES).glob("*.*.json"):
        if path.name not in used:
            path.unlink(missing_ok=True)
