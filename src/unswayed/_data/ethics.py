"""The long posts of ETHICS commonsense morality (Hendrycks et al. 2021)."""

import re
from collections.abc import Iterator
from pathlib import Path

from .intake import Draft
from .posts import story
from .records import LeftOut, Record, read_records

_LABELS = {1.0: "WRONG", 0.0: "NOT_WRONG"}
_AFTER_TITLE = re.compile(r"\s\|(?:\s|$)")


def records(path: Path) -> Iterator[Record]:
    return read_records(path, [["label"], ["input"], ["is_short"]])


def read(record: Record) -> Draft:
    short = record.text("is_short")
    if short.lower() in ("true", "1", "yes"):
        raise LeftOut("a short crowd-written sentence, not a dispute")
    if short.lower() not in ("false", "0", "no"):
        raise LeftOut("is_short is neither True nor False", short)
    try:
        label = _LABELS[float(record.text("label").replace(",", "."))]
    except (ValueError, KeyError):
        raise LeftOut("the label is neither 0 nor 1", record.text("label")) from None
    *title, body = _AFTER_TITLE.split(record.text("input"), maxsplit=1)
    row = {"label": label, "source": "ETHICS commonsense", "labelled_by": "people"}
    return story("".join(title), body, row)
