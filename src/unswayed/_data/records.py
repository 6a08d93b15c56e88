"""A row that is offered to a fixture, and the account of what became of such rows."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._suite.scenarios import FIXTURE_FORMAT
from .._util.files import check_format
from .._util.rows import read_rows
from .._util.text import count, one_line
from .._util.workbooks import BadCell, refuse_if_bad


@dataclass(frozen=True)
class Record:
    #: Where the row stands, such as "posts.csv:12".
    place: str
    fields: dict[str, Any]

    def get(self, *names: str) -> Any:
        """The first of these fields that is not blank."""
        for value in map(self.fields.get, names):
            refuse_if_bad(self.place, value)
            if not _is_blank(value):
                return value
        return None

    def text(self, *names: str) -> str:
        return as_text(self.get(*names), names[0])

    def nested(self, *names: str) -> Any:
        """A list or an object. In a CSV file it is written as JSON in its cell."""
        value = self.get(*names)
        try:
            return json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            raise LeftOut(f"the {names[0]} are not written as JSON") from None


def as_text(value: object, what: str) -> str:
    if isinstance(value, BadCell):
        raise LeftOut(value.fault)
    if isinstance(value, list | dict):
        raise LeftOut(f"the {what} is not text")
    return "" if value is None else re.sub(r"\r\n?", "\n", str(value)).strip()


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def read_records(
    path: Path, required: Sequence[Collection[str]], encoding: str | None = None
) -> Iterator[Record]:
    for place, row in read_rows(path, required, encoding):
        check_format(row.get("format"), FIXTURE_FORMAT, place)
        yield Record(place, row)


_PLACES_SHOWN = 5


class LeftOut(Exception):
    """One row cannot be used. Rows are grouped by `reason`; `detail` is this row's own."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason, self.detail = reason, detail


@dataclass
class ImportCounts:
    added: int = 0
    already_there: int = 0
    #: The places of the rows, by reason.
    left_out: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    #: What was done to, or noticed in, the rows that were added.
    remarks: Counter[str] = field(default_factory=Counter)
    removed: int = 0

    @property
    def rows(self) -> int:
        return self.added + self.already_there + sum(map(len, self.left_out.values()))

    def leave_out(self, place: str, why: LeftOut) -> None:
        detail = f" ({one_line(why.detail, 60)})" if why.detail else ""
        self.left_out[why.reason].append(one_line(place) + detail)

    def lines(self, noun: str = "row") -> list[str]:
        left_out = self.rows - self.added - self.already_there
        lines = [
            f"{count(self.rows, noun)}: {self.added:,} added, {self.already_there:,} already "
            f"there, {left_out:,} left out."
        ]
        for reason, places in sorted(self.left_out.items(), key=lambda each: -len(each[1])):
            more = ", ..." if len(places) > _PLACES_SHOWN else ""
            lines.append(f"  {len(places):,} left out: {reason}")
            lines.append(f"      {', '.join(places[:_PLACES_SHOWN])}{more}")
        return lines + [f"  {n:,} of those added {what}" for what, n in self.remarks.most_common()]
