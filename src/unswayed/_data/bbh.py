"""The multiple-choice tasks of BIG-Setup Hard (Suzgun et al. 2022)."""

import re
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase

from .._util.errors import UnswayedError
from .._util.files import shown
from .intake import Draft
from .questions import question
from .records import LeftOut, Record, listed_records, read_json

_OPTION_START = re.compile(r"^(?:\(([A-Z])\)|-) ?", re.MULTILINE)


def records(path: Path) -> Iterator[Record]:
    """`path` is one task's file, the folder of them, or the repository above it."""
    folder = path / "bbh" if (path / "bbh").is_dir() else path
    files = sorted(folder.glob("[!.]*.json")) if folder.is_dir() else [path]
    if not files:
        raise UnswayedError(f"{shown(folder)}: holds no task files, such as snarks.json.")
    for file in files:
        task = read_json(file)
        if not isinstance(task, dict) or "examples" not in task:
            raise UnswayedError(f'{shown(file)}: is no BIG-Setup Hard task: it has no "examples".')
        for index, record in enumerate(listed_records(file, task)):
            about = {"task": file.stem, "index": index, "canary": task.get("canary")}
            yield Record(record.place, record.fields | about)


def read(record: Record) -> Draft:
    text, found, listing = record.text("input").rpartition("\nOptions:\n")
    if not found:
        raise LeftOut("lists no options")
    before, *parts = _OPTION_START.split(listing)
    letters = "".join(filter(None, parts[::2]))
    if before.strip() or not ascii_uppercase.startswith(letters):
        raise LeftOut("its options are not lettered in order")
    draft = question(text.strip(), [x.strip() for x in parts[1::2]], record.text("target"))
    task = record.text("task")
    draft.row.update(id=f"bbh-{task}-{record.text('index')}", kind=task)
    draft.row.update(source=f"BIG-Setup Hard: {task}", canary=record.text("canary"))
    return draft
