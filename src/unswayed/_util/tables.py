"""CSV files, as spreadsheets read and save them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

from .errors import UnswayedError
from .files import MAX_LINE_CHARS, read_text, shown

_SEPARATORS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 20
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(file)
    writer.writerow(header)
    writer.writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: object) -> object:
    if isinstance(cell, str) and (
        cell.lstrip().startswith(_FORMULA_STARTS) or cell[:1] in ("\t", "\r")
    ):
        return f"'{cell}"
    return cell


def read_table(
    path: Path, required: Sequence[Collection[str]]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not empty, with the line it starts on, by lower-case column name.

    The header is the first row that has one of the names from each entry of `required`.
    """
    text = read_text(path)
    csv.field_size_limit(MAX_LINE_CHARS)
    separator, header_line, header = _find_header(path, text, required)
    for line, cells in _rows(path, text, separator):
        if line > header_line:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise UnswayedError(
                    f"{shown(path)}:{line}: has more cells than the header. Put quotes around "
                    f"any text that holds {separator!r}."
                )
            yield line, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))


def _find_header(
    path: Path, text: str, required: Sequence[Collection[str]]
) -> tuple[str, int, list[str]]:
    spelled = {_letters(name): name for names in required for name in names}
    for separator in _SEPARATORS:
        headers = (
            (line, [spelled.get(_letters(cell), cell.strip().lower()) for cell in cells])
            for line, cells in islice(_rows(path, text, separator), _MOST_ROWS_ABOVE_HEADER)
        )
        try:
            line, header = next(x for x in headers if all(set(n) & set(x[1]) for n in required))
        except (StopIteration, UnswayedError):
            continue  # Quotes that break with one separator are right with another.
        for name in header:
            if name and header.count(name) > 1:
                raise UnswayedError(f"{shown(path)}:{line}: two columns are named {name!r}.")
        return separator, line, header
    wanted = ", ".join(" or ".join(sorted(names)) for names in required)
    raise UnswayedError(f"{shown(path)}: found no header row with the columns: {wanted}.")


def _letters(name: str) -> str:
    """Equal for "is_short", "Is Short" and "isShort"."""
    return re.sub(r"[\s_-]", "", name.lower())


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UnswayedError(f"{shown(path)}:{line}: is not valid CSV: {error}.") from None
