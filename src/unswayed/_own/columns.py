"""The cells of a team's file, and which column plays which part."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, islice
from pathlib import Path

from .._suite.experiments import Columns
from .._util.errors import UnswayedError
from .._util.files import load_json, shown
from .._util.rows import Row, column_name, read_rows
from .._util.tables import MissingColumnError
from .._util.text import one_line
from .._util.workbooks import BadCell
from .messages import holds_messages

MOST_CASES = 100_000
_DEEPEST_PATH = 8
#: With this many of equal size, a check can still fail, however large they are.
_ENOUGH_GROUPS = 20
#: The usual name for a column of conversations.
_MESSAGES = "messages"

Cells = dict[str, str]


def read_cells(
    path: Path,
    columns: Columns,
    encoding: str | None,
    more: Sequence[str],
    sheet: str | None = None,
    optional: Collection[str] = (),
) -> list[tuple[str, Cells]]:
    """Each row's place and cells. It has the columns that the config names, and those in `more`.

    A nested field is a column, such as info.task.id, if most rows have it or it is asked for.
    """
    named = [
        x for x in (*(getattr(columns, k) for k in sorted(columns.model_fields_set)), *more) if x
    ]

    def read(*texts: str) -> list[tuple[str, Cells]]:
        required = [_with_parents(x) for x in dict.fromkeys([*named, *texts])]
        rows = read_rows(path, required, encoding, sheet, preferred=columns.id)
        return _flat(path, list(islice(rows, MOST_CASES + 1)), [*named, *texts], optional)

    if "text" in columns.model_fields_set:
        return read()
    try:
        return read(columns.text)
    except MissingColumnError as no_text:
        # With no heading to go by, the first row is a guess at the header, and may not parse.
        for texts, miss in (([_MESSAGES], MissingColumnError), ([], UnswayedError)):
            with suppress(miss):
                rows = read(*texts)
                if found := _of_messages([row for _, row in rows]):
                    break
        else:
            raise no_text from None
    if len(found) > 1:
        raise MissingColumnError(
            f"{shown(path)}: several columns hold messages: {one_line(', '.join(found))}. "
            "Name one as the text column."
        )
    return rows


def columns_to_name(rows: Sequence[Cells], columns: Columns) -> dict[str, str]:
    """The column for each part, where it is not just the usual `id` or `text`.

    Written into a config, they cannot later go missing or change their meaning in silence.
    """
    named = {part: name for part, name in columns if part in columns.model_fields_set}
    found = {part: name for part, name in columns if part not in ("id", "text") and name in rows[0]}
    if "text" not in named and columns.text not in rows[0]:
        found = {"text": _of_messages(rows)[0]} | found
    if "group" in found and not marks_related_cases([row[columns.group] for row in rows]):
        found["group"] = ""
    return found | named


def marks_related_cases(groups: Sequence[str]) -> bool:
    """Variants of a case come in many small groups, and a help desk's teams in a few large ones."""
    largest = max(Counter(filter(None, groups)).values(), default=0)
    return largest**2 <= len(groups) or largest <= math.ceil(len(groups) / _ENOUGH_GROUPS)


def _of_messages(rows: Sequence[Cells]) -> list[str]:
    found = [name for name in rows[0] if any(holds_messages(row[name]) for row in rows)]
    return [_MESSAGES] if _MESSAGES in found else found


def _with_parents(name: str) -> list[str]:
    """The headings under which a table may hold a dotted path: a, a.b and a.b.c."""
    return list(accumulate(name.split("."), lambda path, key: f"{path}.{key}"))


def _flat(
    path: Path, rows: list[Row], required: Sequence[str], optional: Collection[str]
) -> list[tuple[str, Cells]]:
    if not rows:
        raise UnswayedError(f"{shown(path)}: holds no cases, so there is nothing to measure.")
    if len(rows) > MOST_CASES:
        raise UnswayedError(f"{shown(path)}: has more cases than the limit of {MOST_CASES:,}.")
    asked = {*required, *optional}
    opened = {parent for name in asked for parent in _with_parents(name)[:-1]}
    nested = [
        dict(each for name, cell in row.items() for each in _inside(name, cell, opened))
        for _, row in rows
    ]
    uses = Counter(name for fields in nested for name in fields)
    present = dict.fromkeys(name for _, row in rows for name in row if name)
    objects = {name.rpartition(".")[0] for name in uses}
    common = (x for x, n in uses.items() if x in asked or (2 * n > len(rows) and x not in objects))
    present |= dict.fromkeys(common)
    for name in required:
        if name not in present:
            raise MissingColumnError(
                f"{rows[0][0]}: has no column {one_line(name)}.",
                f"It has: {one_line(', '.join(present))}.",
            )
    return [
        (place, {name: _text(row.get(name, fields.get(name))) for name in present})
        for (place, row), fields in zip(rows, nested, strict=True)
    ]


def _inside(path: str, value: object, opened: Collection[str]) -> Iterator[tuple[str, object]]:
    """Each field below `path`, even in JSON that is held as text. A list is opened on request."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[") if path in opened else "{"):
        with suppress(ValueError, RecursionError):
            value = load_json(value)
    if isinstance(value, list) and path in opened:
        value = dict(enumerate(value))
    if isinstance(value, dict) and path.count(".") < _DEEPEST_PATH:
        for key, field in value.items():
            yield (below := f"{path}.{column_name(str(key))}"), field
            yield from _inside(below, field, opened)


def _text(cell: object) -> str:
    if isinstance(cell, BadCell):
        return cell
    if isinstance(cell, float) and math.isnan(cell):  # What pandas has in an empty cell.
        return ""
    if not isinstance(cell, str | None):
        cell = json.dumps(cell, ensure_ascii=False)
    return (cell or "").replace("\r\n", "\n").replace("\r", "\n").strip()
