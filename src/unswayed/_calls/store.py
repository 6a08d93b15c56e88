"""The cassette folder: the one place that knows where a recording is kept.

    SETTINGS/DIGEST.pack.json   many calls
    SETTINGS/STEP/HASH.json     one call, until it is packed
    MODEL/STEP/HASH.json        one call, in format 1
    versions/KEY.DIGEST.json    notes on what a target was when it was recorded

A trial or a pin names a call as MODEL/STEP/HASH.json wherever it is kept. The hash covers the
whole request, so a folder only says where to look first.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from .._util.errors import UnswayedError
from .._util.files import ESCAPE, portable, reading, write_text
from . import format_1
from .call import Call
from .cassette import MISSHAPEN, Cassette, pin_of, read_cassette, write_cassette
from .dependencies import FILES_LIST
from .faults import overflows_alone
from .model import Model
from .packs import Pack, open_pack, pack_paths, write_packs
from .prices import reply_cap
from .providers import provider
from .takes import Takes, inherit_takes

#: A recording packs its loose files whenever it has this many.
MOST_LOOSE = 5000
_LOOSE_NAME = re.compile(r"[0-9a-f]{24}\.json")
_SHELF_NAME = re.compile(r"(^|-)[0-9a-f]{12}$")


class Place(NamedTuple):
    """Where one call is kept."""

    folder: Path
    step: str
    hash: str
    #: None for a loose file.
    pack: Pack | None = None

    @property
    def path(self) -> Path:
        return Path(self.pack.path) if self.pack else _loose_path(self.folder, self.step, self.hash)

    def read(self) -> Cassette | None:
        """For a search among recordings, which passes over a damaged one."""
        with suppress(UnswayedError):
            pack = self.pack
            found = (
                pack.read(pack.calls[self.step][self.hash]) if pack else read_cassette(self.path)
            )
            if found:
                found.about.setdefault("model", self.folder.name)
            return found
        return None


#: Of one step in every folder: its packs, and its loose files by hash.
_Holders = tuple[list[tuple[Path, Pack]], dict[str, list[Place]]]


class Cassettes:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._root = f"{folder}{os.sep}"
        # Every call that is missing asks for it.
        self._step_folder = cache(lambda name, step: f"{portable(folder / name / step)}/")
        #: By the name of a folder, its packs by path.
        self._packs: dict[str, dict[str, Pack]] = {}
        #: By the two folders of a model and a step: its packs, and its loose hashes by folder.
        self._listings: dict[tuple[str, ...], tuple[list[Pack], list[tuple[str, set[str]]]]] = {}
        self._by_step: dict[str, _Holders] = {}
        self._takes: dict[Path, Takes] = {}
        #: By the name of each folder that has been added to, how many loose files it has.
        self._loose: dict[str, int] = {}

    def find(
        self, call: Call, pin: str | None = None, any_attempt: bool = False
    ) -> Cassette | None:
        """The reply to a call: of several, the one with this pin, or else the first recorded.

        any_attempt: whether the pin holds even against a later attempt.
        """
        model, step, key = call.model, call.step, call.hash
        found = _usable(call, self._listed(model, step, key))
        if not found:
            # It may be newer than the listing: loose, or else just packed by another process.
            loose = read_cassette(f"{self._step_folder(model.shelf, step)}{key}.json")
            # Whoever adds to a folder has the lock, so no other packs there.
            if not loose and model.shelf not in self._loose and self._list_packs(model.shelf):
                found = _usable(call, self._listed(model, step, key))
            found = found or _usable(call, [loose] if loose else [])
        if pin and all(each.reply.digest != pin for each in found):
            found = [*filter(None, [self.read(call.cassette, pin)])] or found
        if not found:
            places = self._places_of(step, key)
            elsewhere = (x.read() for x in places if self._is_current(x, call.take))
            found = _usable(call, [*filter(None, elsewhere)])
        return found[0] if len(found) == 1 else _chosen(found, model.folder, pin, any_attempt)

    def in_format_1(self, call: Call) -> Call | None:
        """The call as format 1 made it, if that differs and was recorded."""
        if "tools" not in call.model.config.params:
            return None
        older = replace(call, body=format_1.request_for(call.model.provider, call.body))
        found = older.hash != call.hash and self.find(older)
        return older if found and found.about["format"] == 1 else None

    def made_by(self, model: Model, takes: Takes) -> Iterator[Cassette]:
        """All that a run of this model could replay, whatever its scenarios are today."""
        for step in self.steps():
            for place in self._places(step):
                own = place.folder.name == model.shelf
                if (own or not _SHELF_NAME.search(place.folder.name)) and (found := place.read()):
                    is_ours = own or (not model.version.id and could_have_sent(model, found))
                    if is_ours and found.about.get("take") == takes.of(step):
                        yield found

    def read(self, name: str, pin: str | None = None) -> Cassette | None:
        """The cassette that a trial or a pin names. With `pin`, only if it holds that reply."""
        model, _, rest = name.partition("/")
        step, _, key = rest.removesuffix(".json").partition("/")
        found = filter(None, map(Place.read, self._places_of(step, key)))
        return _chosen((x for x in found if pin in (None, x.reply.digest)), model, pin, True)

    def recordings(self, model: Model, step: str) -> Iterator[Cassette]:
        """Of this step, under the model's settings or its name. Today's settings come first."""
        places = self._places(step)
        for place in sorted(places, key=lambda x: (x.folder.name != model.shelf, x.hash)):
            own = place.folder.name == model.shelf
            likely = own or not place.pack or model.folder in place.pack.models
            if likely and (found := place.read()) and (own or found.about["model"] == model.folder):
                yield found

    def steps(self) -> list[str]:
        packed = (step for _, pack in self._every_pack for step in pack.calls)
        loose = (_step_of(x) for folder in self._folders for x in folder.iterdir() if x.is_dir())
        return sorted({*packed, *loose})

    def places(self) -> list[Place]:
        """Every call that is kept, but none behind a link."""
        every = (x for step in self.steps() for x in self._places(step))
        return [
            x for x in every if not any(map(Path.is_symlink, (x.path, x.path.parent, x.folder)))
        ]

    def replaced(self, path: str, text: str) -> list[str]:
        """Of the calls in a file that has been removed, those that now have another reply."""
        found = []
        with suppress(*MISSHAPEN):
            data = json.loads(text)
            about = data["metadata"]["unswayed"]
            listed = about.get("calls") or {Path(path).parent.name: Path(path).stem}
            keys = ((step, key) for step, hashes in listed.items() for key in hashes.split())
            for (step, key), each in zip(keys, data["interactions"], strict=True):
                model = each.get("unswayed", about).get("model") or Path(path).parts[-3]
                now = self.read(name := f"{model}/{step}/{key}.json")
                if now and now.reply.digest != pin_of(each["response"]["body"]["string"]):
                    found.append(name)
        return found

    def add(
        self, call: Call, status: int, body: str, seconds: float | None = None, attempt: int = 1
    ) -> None:
        shelf = self.shelf_for(call.model)
        if shelf.name not in self._loose:  # A kill may have left some.
            self._loose[shelf.name] = len(_all_loose_in(shelf))
            self._list_packs(shelf.name)
        path = _loose_path(shelf, call.step, call.hash)
        write_cassette(path, call, status, body, seconds, attempt)
        if attempt > 1:  # Or the earlier one, which is listed, would be found again.
            self._listings.pop((call.model.shelf, call.model.folder, call.step), None)
        self._loose[shelf.name] += 1
        if self._loose[shelf.name] >= MOST_LOOSE:
            self.pack(call.model)

    def shelf_for(self, model: Model) -> Path:
        """The folder for a model's settings, ready to be written to."""
        shelf = self.folder / model.shelf
        inherit_takes(self.folder, model)
        if model.files and not (shelf / FILES_LIST).exists():
            write_text(shelf / FILES_LIST, "".join(f"{v} {k}\n" for k, v in model.files.items()))
        return shelf

    def pack(self, model: Model) -> None:
        """Pack what is loose under a model's settings."""
        shelf = self.folder / model.shelf
        self._loose[shelf.name] = 0
        # The loose files serve as well, so a disk too full for a pack must not hide another error.
        with suppress(UnswayedError, OSError):
            repack(_all_loose_in(shelf), shelf)
        self._packs.pop(model.shelf, None)
        self._listings.clear()

    def _listed(self, model: Model, step: str, key: str) -> list[Cassette]:
        """Packed or loose, so that packing never changes which of several replies counts."""
        if (listing := self._listings.get((model.shelf, model.folder, step))) is None:
            if model.shelf not in self._packs:
                self._list_packs(model.shelf)
            packs = [x for x in self._packs[model.shelf].values() if step in x.calls]
            folders = (self._step_folder(x, step) for x in (model.shelf, model.folder))
            loose = [(folder, keys) for folder in folders if (keys := {*_hashes_in(folder)})]
            listing = self._listings[model.shelf, model.folder, step] = packs, loose
        found = []
        for pack in listing[0]:
            if (number := pack.calls[step].get(key)) is not None:
                found.append(pack.read(number))
        for folder, keys in listing[1]:
            if key in keys and (cassette := read_cassette(f"{folder}{key}.json")):
                found.append(cassette)
        return found

    def _list_packs(self, folder: str) -> bool:
        """Whether they are not the ones that were there before."""
        paths = pack_paths(self._root + folder)
        if changed := folder not in self._packs or paths != list(self._packs[folder]):
            self._packs[folder] = {path: open_pack(path) for path in paths}
            self._listings.clear()
        return changed

    def _is_current(self, place: Place, take: int) -> bool:
        """Or a model could go back to a take that it has replaced, just by being renamed."""
        if place.folder not in self._takes:
            self._takes[place.folder] = Takes.in_folder(place.folder)
        return take >= self._takes[place.folder].of(place.step)

    def _places(self, step: str) -> list[Place]:
        """In every folder, with those of one hash together."""
        packs, loose = self._holders(step)
        found = defaultdict[str, list[Place]](list)
        for folder, pack in packs:
            for key in pack.calls[step]:
                found[key].append(Place(folder, step, key, pack))
        for key, places in loose.items():
            found[key] += places
        return [place for alike in found.values() for place in alike]

    def _places_of(self, step: str, key: str) -> list[Place]:
        packs, loose = self._holders(step)
        packed = [Place(folder, step, key, x) for folder, x in packs if key in x.calls[step]]
        return packed + loose.get(key, [])

    def _holders(self, step: str) -> _Holders:
        """A replay that finds all its calls where it expects them never needs this."""
        if step not in self._by_step:
            loose = defaultdict[str, list[Place]](list)
            for place in (x for folder in self._folders for x in _loose_in(folder, step)):
                loose[place.hash].append(place)
            self._by_step[step] = [x for x in self._every_pack if step in x[1].calls], loose
        return self._by_step[step]

    @cached_property
    def _folders(self) -> list[Path]:
        return sorted(x for x in self.folder.glob("[!.]*") if x.is_dir())

    @cached_property
    def _every_pack(self) -> list[tuple[Path, Pack]]:
        found = []
        for folder in self._folders:
            for path in pack_paths(str(folder)):
                with suppress(UnswayedError):  # It stops only the runs of its own model.
                    found.append((folder, open_pack(path)))
        return found


def repack(keep: list[Place], into: Path, drop: Iterable[Place] = ()) -> None:
    """Put `keep` in new packs, and only then remove the files that held `keep` and `drop`.

    A kill leaves some calls in two places, which is harmless. A file with a damaged call stays.
    """
    damaged: set[Path] = set()

    def readable() -> Iterator[tuple[str, str, Cassette]]:
        # File by file, or two packs that answer the same calls would become one for each call.
        for place in sorted(keep, key=lambda x: x.pack.path if x.pack else ""):
            if found := place.read():
                yield place.step, place.hash, found
            else:
                damaged.add(place.path)

    written = write_packs(into, readable())
    old = {place.path for place in (*keep, *drop)} - {*written, *damaged}
    for path in sorted(old):
        path.unlink(missing_ok=True)
    for folder in {path.parent for path in old}:
        with suppress(OSError):  # A folder that holds anything stays.
            folder.rmdir()
            if folder.parent.parent == into.parent:
                folder.parent.rmdir()


def could_have_sent(model: Model, found: Cassette) -> bool:
    """A call may add to the system prompt, and may ask for a form of reply."""
    with suppress(*MISSHAPEN):
        turns, fields = provider(found.about["api"]).take_apart(found.request)
        system = turns[0]["content"] if turns[0]["role"] == "system" else ""
        own, structured = (
            model.provider.take_apart(model.body([], schema=x))[1]
            for x in (None, {"type": "object"})
        )
        may_differ = {key for key in structured if structured[key] != own.get(key)}
        return (
            found.url in (model.address, model.shown_url)
            and (not model.system or f"{system}\n\n".startswith(f"{model.system}\n\n"))
            and all(fields.get(x) == own.get(x) for x in (fields | own).keys() - may_differ)
        )
    return False


def _loose_path(folder: Path, step: str, key: str) -> Path:
    return portable(folder / step) / f"{key}.json"


def _step_of(folder: Path) -> str:
    return folder.name.removeprefix(ESCAPE)


def _loose_in(folder: Path, step: str) -> list[Place]:
    return [Place(folder, step, key) for key in sorted(_hashes_in(portable(folder / step)))]


def _all_loose_in(folder: Path) -> list[Place]:
    steps = sorted(_step_of(x) for x in folder.glob("*") if x.is_dir() and not x.is_symlink())
    return [place for step in steps for place in _loose_in(folder, step)]


def _hashes_in(folder: Path | str) -> list[str]:
    try:
        return [x.removesuffix(".json") for x in os.listdir(folder) if _LOOSE_NAME.fullmatch(x)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:
        with reading(Path(folder)):
            raise


def _usable(call: Call, found: list[Cassette]) -> list[Cassette]:
    """Format 1 stored one fault of the setup as if it were about the prompt."""
    if len(found) == 1 and not found[0].reply.rejected:
        return found
    return [x for x in found if not overflows_alone(reply_cap(call.body), x.reply)]


def _chosen(
    found: Iterable[Cassette], model: str, pin: str | None, any_attempt: bool
) -> Cassette | None:
    """The same on every machine. The earliest wins, so that asking again cannot replace a reply."""

    def rank(each: Cassette) -> tuple[object, ...]:
        # In format 1, two names with the same settings had replies of their own.
        borrowed = each.about.get("model", model) != model
        unpinned, about = each.reply.digest != pin, each.about
        first = any_attempt and unpinned, -each.attempt
        return *first, unpinned, borrowed, about["recorded"], each.reply.digest

    return min(found, key=rank, default=None)
