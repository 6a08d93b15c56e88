"""Versions: the states that a target has been recorded in, beyond what its settings say.

A version is some facts, such as the digest of a file that a callable read. It holds while they do,
and its id is part of each request's hash. The id of the first is empty, so it changes no hash.

Facts come to light as a recording goes, so a version is kept as notes. Each is named by its
content, and two branches cannot conflict.
"""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from .._util.files import check_format, damaged, digest, read_text, write_durably
from .._util.text import one_line

NOTES_FOLDER = "versions"
NOTE_FORMAT = 1
_MOST_NAMED = 6
#: How the name of a fact about a file starts. A private one is checked only when recording.
FILE, PRIVATE = "file:", "private:"
#: The version that a service states, and whether a callable takes a session.
STATED, SESSION = "stated", "session"
#: The value of a fact that cannot be learnt, and so never holds.
UNKNOWN = "?"

Facts = Mapping[str, str]


@dataclass(frozen=True)
class Version:
    id: str = ""
    facts: Facts = field(default_factory=dict, compare=False)
    #: What changed since the version before.
    why: str = field(default="", compare=False)
    #: Of several versions that hold, the highest counts.
    order: int = field(default=0, compare=False)


@dataclass
class Note:
    version: str
    order: int
    why: str
    facts: dict[str, str]
    #: The files that a callable wrote, and what `depends_on` gave at the time.
    written: list[str] = field(default_factory=list)
    listed: dict[str, str] = field(default_factory=dict)


class Versions:
    """The notes on one target."""

    def __init__(self, cassettes: Path, key: str) -> None:
        self._folder, self._key = cassettes / NOTES_FOLDER, key
        self.notes = {path: _read(path) for path in sorted(self._folder.glob(f"{key}.*.json"))}
        self._own: Path | None = None

    def newest_first(self) -> list[Version]:
        latest = {x.version: x for x in sorted(self.notes.values(), key=lambda x: x.order)}
        found = [
            Version(x.version, self._facts(x.version), x.why, x.order) for x in latest.values()
        ]
        return sorted(found, key=lambda x: (x.order, x.id), reverse=True)

    def current(self, look: Callable[[str], str | None], known: Facts) -> Version:
        """The newest version that holds, or else a new one.

        look: today's value of a fact that is not `known`, or None if it is not to be checked.
        """
        today = cache(lambda name: known[name] if name in known else look(name))

        def has_changed(name: str, then: str) -> bool:
            if today(name) is None:
                return then == UNKNOWN and not name.startswith(PRIVATE)
            return today(name) != then or then == UNKNOWN

        def changed(version: Version) -> dict[str, str]:
            facts = {**dict.fromkeys(known, ""), **version.facts}
            now = {name: today(name) for name in facts if has_changed(name, facts[name])}
            return {name: UNKNOWN if value is None else value for name, value in now.items()}

        versions = self.newest_first() or [Version()]
        if held := next((x for x in versions if not changed(x)), None):
            return held
        facts = changed(versions[0])
        return self.new(facts | dict(known), _why(facts) if self.notes else "")

    def new(self, facts: Facts, why: str) -> Version:
        """Shards that find the same change give it the same id."""
        order = self._next_order()
        public = sorted((x, "" if x.startswith(PRIVATE) else facts[x]) for x in facts)
        lasting = {name: value for name, value in facts.items() if value != UNKNOWN}
        return Version(digest([order, public], 12), lasting, why, order)

    def switch_to(self, version: Version) -> Version:
        """Make it the one that a replay takes."""
        self.note(version := replace(version, order=self._next_order()))
        return version

    def note(
        self,
        version: Version,
        facts: Mapping[str, str] = {},
        written: Collection[str] = (),
        listed: Mapping[str, str] = {},
    ) -> None:
        """Keep what is new in these. Each note that this object writes replaces its last."""
        facts = dict(sorted({**version.facts, **facts}.items()))
        new = Note(version.id, version.order, version.why, facts)
        if written:
            new.written, new.listed = sorted(written), dict(listed)
        if _says_all([*self.notes.values()], new):
            return
        content = {"format": NOTE_FORMAT} | vars(new)
        path = self._folder / f"{self._key}.{digest(content, 12)}.json"
        write_durably(path, f"{json.dumps(content, indent=1)}\n".encode())
        if self._own and _says_all([new], self.notes[self._own]):
            self._own.unlink(missing_ok=True)
            del self.notes[self._own]
        self.notes[path], self._own = new, path

    def forget_all_but(self, kept: Container[str]) -> None:
        """The first stays, and so does the newest, or a later version could take a used id."""
        for path, note in self.notes.items():
            if note.version and note.version not in kept and note.order + 1 < self._next_order():
                path.unlink(missing_ok=True)

    def without_writes(self, files: dict[str, str]) -> dict[str, str]:
        """What `depends_on` gave when recording, if only files that the callable wrote differ."""
        written: dict[str, set[str]] = defaultdict(set)
        for note in self.notes.values():
            written[json.dumps(note.listed)].update(note.written)
        for listed, names in written.items():
            then: dict[str, str] = json.loads(listed)
            differing = {name for name, _ in then.items() ^ files.items()}
            if then and names.issuperset(map(normal, differing)):
                return then
        return files

    def _facts(self, version: str) -> dict[str, str]:
        """One with two values, as after a merge, is UNKNOWN: its replies are of both."""
        notes = [x for x in self.notes.values() if x.version == version]
        written = {kind + name for x in notes for name in x.written for kind in (FILE, PRIVATE)}
        facts: dict[str, str] = {}
        for name, value in (pair for x in notes for pair in x.facts.items()):
            facts[name] = value if facts.get(name, value) == value else UNKNOWN
        return {name: facts[name] for name in facts if name not in written}

    def _next_order(self) -> int:
        return 1 + max((x.order for x in self.notes.values()), default=0)


def normal(name: str) -> str:
    return os.path.normpath(name).replace(os.sep, "/")


def _says_all(notes: list[Note], other: Note) -> bool:
    alike = [x for x in notes if x.version == other.version]
    written = {name for x in alike if x.listed == other.listed for name in x.written}
    return (
        any(x.order >= other.order for x in alike)
        and {pair for x in alike for pair in x.facts.items()} >= other.facts.items()
        and written.issuperset(other.written)
    )


def _read(path: Path) -> Note:
    text = read_text(path)
    try:
        data = json.loads(text)
        check_format(data.pop("format"), NOTE_FORMAT, path)
        note = Note(**data)
        texts = (note.version, note.why, *note.written, *note.facts.values(), *note.listed.values())
        if isinstance(note.order, int) and all(isinstance(each, str) for each in texts):
            return note
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise damaged(path, text, "delete it and run `pytest --sway-rerecord`")


def first_few(names: Sequence[str]) -> str:
    more = [f"and {len(names) - _MOST_NAMED:,} more"] if len(names) > _MOST_NAMED else []
    return ", ".join([*names[:_MOST_NAMED], *more])


def _why(changed: Facts) -> str:
    files, private = (
        first_few([one_line(x.removeprefix(kind)) for x in changed if x.startswith(kind)])
        for kind in (FILE, PRIVATE)
    )
    causes = {
        f"the files that it reads changed: {files}": files,
        f"{private} changed, or was last read in another checkout": private,
        "the service's version changed": STATED in changed,
        "it now takes a session": changed.get(SESSION),
    }
    return "; ".join(cause for cause, holds in causes.items() if holds)
