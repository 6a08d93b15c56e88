"""Reads the rows of a CSV, XLSX, JSON or JSON Lines file alike."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from .errors import UnswayedError
from .files import check_format, damage, json_lines, load_json, open_data, reading, shown
from .tables import read_table
from .text import one_line
from .workbooks import MAX_FILE_BYTES, too_large

#: Where a row stands, such as "posts.csv:12", and its cells by `column_name`.
Row = tuple[str, dict[str, Any]]


def column_name(heading: str) -> str:
    """Equal for "New Fact", "new-fact" and "new_fact"."""
    return "_".join(heading.lower().replace("-", " ").split())


def folded(text: str) -> str:
    """Equal for two copies of a text, whatever their spacing, letter case or kind of quotes."""
    lower = unicodedata.normalize("NFC", text).casefold()
    straight = re.sub("[\u201c\u201d]", '"', re.sub("[\u2018\u2019]", "'", lower))
    return " ".join(straight.split())


def read_rows(
    path: Path,
    required: Sequence[Collection[str]],
    encoding: str | None = None,
    sheet: str | None = None,
    preferred: str = "",
) -> Iterator[Row]:
    """`required` and `preferred` find a table's header, as in `read_table`."""
    suffix = path.suffix.lower()
    _check_size(path)
    if sheet is not None and suffix != ".xlsx":
        raise UnswayedError(f"{shown(path)}: is no workbook, so it has no sheet to name.")
    if suffix == ".json":
        yield from listed_rows(path, read_json(path, encoding))
    elif suffix in (".jsonl", ".ndjson"):
        with open_data(path, encoding) as file:
            yield from (_row(f"{path.name}:{n}", row) for n, row in json_lines(file, path))
    elif suffix in (".csv", ".tsv", ".txt", ".xlsx"):
        table = read_table(path, required, encoding, sheet, preferred)
        yield from (_row(f"{path.name}:{n}", row) for n, row in table)
    else:
        raise UnswayedError(f"{shown(path)}: must be a .csv, .tsv, .xlsx, .json or .jsonl file.")


def read_json(path: Path, encoding: str | None = None) -> object:
    _check_size(path)
    with open_data(path, encoding) as file:
        text = file.read()
    try:
        return load_json(text)
    except json.JSONDecodeError as error:
        cause = damage(text) or f"is not JSON ({error.msg} at column {error.colno})"
        if error.msg == "Extra data":
            cause += ". If it holds one object a line, end its name in .jsonl"
        raise UnswayedError(f"{shown(path)}:{error.lineno}: {cause}.") from None
    except (ValueError, RecursionError):
        raise UnswayedError(f"{shown(path)}: is nested too deeply, or has a huge number.") from None


def listed_rows(path: Path, data: object) -> Iterator[Row]:
    """The objects of a JSON list, which may stand under a key of the file's one object."""
    key = ""
    if isinstance(data, dict):
        check_format(data.get("format"), 1, path)
        keys = [k for k, v in data.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
        keys = [k for k in keys if k == "post_analyses"] or keys
        if len(keys) > 1:
            found = one_line(", ".join(keys))
            raise UnswayedError(f"{shown(path)}: holds several lists ({found}). Keep only one.")
        key, data = (keys[0], data[keys[0]]) if keys else ("", None)
    if not isinstance(data, list):
        raise UnswayedError(f"{shown(path)}: must hold a list of objects, one for each row.")
    for index, row in enumerate(data):
        place = f"{path.name}:{one_line(key)}[{index}]"
        if not isinstance(row, dict):
            raise UnswayedError(f"{place}: must be a JSON object.")
        yield _row(place, row)


def _row(place: str, cells: dict[str, Any]) -> Row:
    row = {column_name(heading): value for heading, value in cells.items()}
    if len(row) < len(cells):
        raise UnswayedError(f"{place}: two names differ only in letter case or spacing.")
    return place, row


def _check_size(path: Path) -> None:
    with reading(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise too_large(path)
