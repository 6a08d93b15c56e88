"""A pack: many calls in one vcrpy cassette, named by its content and never edited.

It is JSON laid out in lines, so that one call can be read without parsing the rest. The first
line lists the calls, each further line is one of them, and the last closes the brackets.
"""

import hashlib
import json
import os
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path

from pydantic_core import from_json

from .._util.errors import UnswayedError
from .._util.files import check_format, damaged, reading, write_durably
from .cassette import CASSETTE_FORMAT, MAX_FILE_BYTES, MISSHAPEN, RECORD_AGAIN, Cassette

PACK_SUFFIX = ".pack.json"
# Far below the 50 MB at which GitHub warns of a file.
_FULL_AT_BYTES = 16_000_000
_VCR_VERSION = 1
_END = b"]}"
_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class Pack:
    def __init__(self, path: str) -> None:
        self.path = path
        with reading(Path(path)), open(path, "rb") as file:
            first = file.readline(MAX_FILE_BYTES)
        try:
            about = json.loads(first + _END)["metadata"]["unswayed"]
            check_format(about["format"], CASSETTE_FORMAT, path)
            #: The names that its models had in the config when they were recorded.
            self.models = frozenset(about["models"])
            #: By step and hash, the number of each call.
            self.calls: dict[str, dict[str, int]] = {}
            self._count = 0
            for step, hashes in about["calls"].items():
                self.calls[step] = {x: n for n, x in enumerate(hashes.split(), self._count)}
                self._count += len(self.calls[step])
        except MISSHAPEN:
            raise self._damaged() from None

    def read(self, number: int) -> Cassette:
        start, end = self._line_ends[number : number + 2]
        try:
            handle = os.open(self.path, _READ_BYTES)
            try:
                os.lseek(handle, start, os.SEEK_SET)
                line = os.read(handle, end - start)
            finally:
                os.close(handle)
            interaction = from_json(line.rstrip(b",\r\n"), cache_strings="keys")
            return Cassette.parse(interaction, interaction.pop("unswayed"))
        except (OSError, *MISSHAPEN):
            raise self._damaged() from None

    @cached_property
    def _line_ends(self) -> "array[int]":
        with reading(Path(self.path)), open(self.path, "rb") as file:
            ends = array("q", accumulate(map(len, file)))
            file.seek(ends[min(self._count, len(ends) - 1)])
            if file.read(16).strip() != _END:
                raise self._damaged()
        return ends

    def _damaged(self) -> UnswayedError:
        with reading(Path(self.path)), open(self.path, errors="replace") as file:
            return damaged(self.path, file.read(MAX_FILE_BYTES), RECORD_AGAIN)


def pack_paths(folder: str) -> list[str]:
    try:
        names = sorted(x for x in os.listdir(folder) if x.endswith(PACK_SUFFIX))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:
        with reading(Path(folder)):
            raise
    return [os.path.join(folder, name) for name in names if not name.startswith(".")]


def open_pack(path: str) -> Pack:
    with reading(Path(path)):
        found = os.stat(path)
    return _opened(path, found.st_size, found.st_mtime_ns)


@lru_cache(maxsize=4096)
def _opened(path: str, *version: int) -> Pack:
    return Pack(path)


def write_packs(folder: Path, calls: Iterable[tuple[str, str, Cassette]]) -> list[Path]:
    """Store each (step, hash, cassette). On return, the packs are safely on the disk."""
    return [_write(folder, *batch) for batch in _batches(calls)]


#: By step and hash, the scenario of each call and its line.
_Lines = dict[str, dict[str, tuple[str, bytes]]]


def _batches(calls: Iterable[tuple[str, str, Cassette]]) -> Iterator[tuple[_Lines, set[str]]]:
    lines: _Lines = defaultdict(dict)
    models: set[str] = set()
    size = 0
    for step, key, cassette in calls:
        # A pack answers a request once, so a second reply to it starts another.
        if size >= _FULL_AT_BYTES or key in lines.get(step, ()):
            yield lines, models
            lines, models, size = defaultdict(dict), set(), 0
        line = _compact(cassette.interaction | {"unswayed": cassette.about})
        lines[step][key] = str(cassette.about.get("scenario")), line
        models.add(str(cassette.about.get("model")))
        size += len(line)
    if lines:
        yield lines, models


def _write(folder: Path, lines: _Lines, models: set[str]) -> Path:
    # Each turn of a conversation repeats those before it, and git compresses only what is near.
    order = {step: sorted(lines[step], key=lines[step].__getitem__) for step in sorted(lines)}
    listed = {step: " ".join(keys) for step, keys in order.items()}
    about = {"format": CASSETTE_FORMAT, "models": sorted(models), "calls": listed}
    first = _compact({"metadata": {"unswayed": about}, "version": _VCR_VERSION, "interactions": []})
    rest = b",\n".join(lines[step][key][1] for step, keys in order.items() for key in keys)
    content = b"\n".join([first.removesuffix(_END), rest, _END, b""])
    path = folder / f"{hashlib.sha256(content).hexdigest()[:16]}{PACK_SUFFIX}"
    write_durably(path, content)
    return path


def _compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
