"""`unswayed convert`: packs loose cassettes, and rewrites old releases, in today's format."""

import argparse
from collections import defaultdict
from pathlib import Path

from .._calls.model import Model
from .._calls.store import Cassettes, Place, could_have_sent, repack
from .._calls.takes import Takes
from .._results.upkeep import convert_releases
from .._suite.suite import Suite
from .._util.files import shown
from .._util.text import count, one_line
from .prune_command import no_recording


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def run(arguments: argparse.Namespace) -> None:
    suite = Suite.find()
    with no_recording(suite):
        packed, damaged = convert_cassettes(suite)
        releases = convert_releases(suite)
    for path in damaged:
        print(f"Left {one_line(shown(path))} as it is, since it cannot be read.")
    if packed or releases:
        done = f"Packed {count(packed, 'cassette')} and converted {count(len(releases), 'release')}"
        print(f"{done}. Commit the result.")
    else:
        print("Nothing to convert.")


def convert_cassettes(suite: Suite) -> tuple[int, list[Path]]:
    """How many were packed, and the files that could not be read."""
    cassettes = Cassettes(suite.cassettes)
    models = {x.folder: x for x in (Model.load(suite, name) for name in suite.config.models)}
    # Names with the same settings will share their takes, so those that disagree stay apart.
    takes = {name: Takes.load(suite.cassettes, x).by_step for name, x in models.items()}
    models = {
        name: model
        for name, model in models.items()
        if all(takes[x] == takes[name] for x in models if models[x].shelf == model.shelf)
    }
    # What today's settings did not make is packed where it lies, and is still found there.
    groups: dict[tuple[Path, bool], list[Place]] = defaultdict(list)
    damaged = []
    for place in (each for each in cassettes.places() if not each.pack):
        if found := place.read():
            model = models.get(place.folder.name)
            groups[place.folder, bool(model and could_have_sent(model, found))].append(place)
        else:
            damaged.append(place.path)
    for (folder, of_today), places in groups.items():
        repack(places, cassettes.shelf_for(models[folder.name]) if of_today else folder)
    return sum(map(len, groups.values())), damaged
