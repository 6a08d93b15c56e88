"""Changes some lines of a fixture file, and leaves every other byte as it was."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .._util.files import reading, write_text

Row = dict[str, Any]
_BYTE_ORDER_MARK = "\ufeff"


def edit_fixture(path: Path, changed: Mapping[int, Row | None], added: Iterable[Row] = ()) -> None:
    """Make all the changes or none. `changed` is by line number, and None removes a line."""
    lines: list[str] = []
    if path.exists():
        with reading(path), path.open(encoding="utf-8", newline="") as file:
            lines = list(file)
    mark = _BYTE_ORDER_MARK if lines and lines[0].startswith(_BYTE_ORDER_MARK) else ""
    ending = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
    for number, row in changed.items():
        lines[number - 1] = "" if row is None else as_line(row) + ending
    kept = "".join(lines).removeprefix(mark)
    new = "".join(as_line(row) + ending for row in added)
    joint = ending if kept and new and not kept.endswith("\n") else ""
    write_text(path, mark + kept + joint + new)


def as_line(row: Row) -> str:
    return json.dumps(row, ensure_ascii=False)
