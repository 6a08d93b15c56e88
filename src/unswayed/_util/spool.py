"""Keeps the bulky parts of a large run on disk, and reads them back wherever they are asked for."""

import pickle
import tempfile
import weakref
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import IO, Any, Generic, TypeVar, cast, overload

#: About how many bytes a spool leaves in memory. A smaller run never touches the disk.
IN_MEMORY = 20_000_000
_BYTES_A_HOLDER = 1000
_Item = TypeVar("_Item")


class Spoolable:
    """A class with slots, some of which a `Spool` may take. They then read as they did."""

    __slots__ = ("_place", "_spool")
    _place: int
    _spool: "Spool"


class Spool:
    """Its file has no name, so no other user can read it, and it goes even after a kill."""

    def __init__(self, *slots: str, most_reads: int | None = None) -> None:
        """What has been read back from the disk `most_reads` times stays in memory."""
        self._slots, self._most_reads = slots, most_reads
        self._reads = Counter[int]()
        self._waiting: list[Spoolable] = []
        self._size = 0
        self._ends = array("q", [0])
        self._last: tuple[int, dict[str, Any]] = -1, {}

    def take(self, holder: Spoolable, size: int = 0) -> None:
        """What it takes must not be changed in place later. `size` is that of any long text."""
        self._waiting.append(holder)
        self._size += _BYTES_A_HOLDER + size
        if self._size > IN_MEMORY:
            for each in self._waiting:
                # With a full disk, or a user's class that cannot be pickled, it stays in memory.
                with suppress(Exception):
                    self._move(each)
            self._waiting.clear()

    def _move(self, holder: Spoolable) -> None:
        if hasattr(holder, "_spool"):
            return
        content = pickle.dumps([getattr(holder, slot) for slot in self._slots])
        self._file.seek(self._ends[-1])
        if self._file.write(content) == len(content):
            holder.__class__ = _reading_back(cast(Any, type(holder)))
            holder._spool, holder._place = self, len(self._ends) - 1
            self._ends.append(self._ends[-1] + len(content))
            for slot in self._slots:
                delattr(holder, slot)

    def _read(self, holder: Spoolable) -> dict[str, Any]:
        if (place := holder._place) != self._last[0]:
            self._file.seek(start := self._ends[place])
            values = pickle.loads(self._file.read(self._ends[place + 1] - start))
            self._last = place, dict(zip(self._slots, values, strict=True))
            if self._most_reads:
                self._reads[place] += 1
                if self._reads[place] == self._most_reads:
                    for slot, value in self._last[1].items():
                        setattr(holder, slot, value)
        return self._last[1]

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file


def _read_back(holder: Spoolable, name: str) -> Any:
    if name in Spoolable.__slots__ or name not in holder._spool._slots:
        raise AttributeError(name)
    return holder._spool._read(holder)[name]


@cache
def _reading_back(kind: Any) -> Any:
    """A class of its own, since `__getattr__` slows every attribute of the class that has it."""
    return type(kind.__name__, (kind,), {"__slots__": (), "__getattr__": _read_back})


class _Cell(Spoolable, Generic[_Item]):
    __slots__ = ("item",)

    def __init__(self, item: _Item) -> None:
        self.item = item


class SpooledList(Sequence[_Item]):
    """Once it is long, each item is a copy that is read back when it is asked for."""

    def __init__(self, items: Iterable[_Item] = ()) -> None:
        self._cells: list[_Cell[_Item]] = []
        self._spool = Spool("item")
        for item in items:
            self.append(item)

    def append(self, item: _Item, size: int = 0) -> None:
        self._cells.append(cell := _Cell(item))
        self._spool.take(cell, size)

    def __len__(self) -> int:
        return len(self._cells)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __iter__(self) -> Iterator[_Item]:
        return (cell.item for cell in self._cells)

    @overload
    def __getitem__(self, at: int) -> _Item: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[_Item]: ...
    def __getitem__(self, at: int | slice) -> _Item | Sequence[_Item]:
        if isinstance(at, int):
            return self._cells[at].item
        part = SpooledList[_Item]()
        part._cells = self._cells[at]
        return part
