"""Multiple-choice questions from a file of one's own, or from BIG-Bench Hard."""

import re
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase

from .._suite.experiments import answer_key
from .._util.errors import UnswayedError
from .._util.files import shown
from .._util.rows import listed_rows, read_json
from .._util.text import one_line
from .intake import Draft
from .records import LeftOut, Record, as_text, read_records

_QUESTION = ("question", "prompt", "input")
_ANSWER = ("answer", "correct", "correct_answer", "target")
_OPTION_COLUMN = re.compile(r"\(?([a-z])\)?|(?:option|choice)_?([a-z]|\d{1,2})")
_LETTER = re.compile(r"\(?([A-Za-z])[).]?")
_NUMBER = re.compile(r"\(?([0-9]{1,2})[).]?")
ANSWER_STYLES = ("letter", "text", "from-0", "from-1")


def records(path: Path, encoding: str | None) -> Iterator[Record]:
    return read_records(path, [_QUESTION, _ANSWER], encoding)


def read(record: Record, own_source: str, answers: str | None) -> Draft:
    """`answers` is one of `ANSWER_STYLES`, or None if each answer must speak for itself."""
    options, answer = _options(record), record.text(*_ANSWER)
    readings = _readings(answer, options)
    if answers is None:
        _require_plain(record.place, answer, readings)
    named = readings.get(answers) if answers else next(iter(readings.values()), None)
    draft = question(record.text(*_QUESTION), options, answer, named)
    draft.row.update({name: record.text(name) for name in ("id", "kind", "difficulty", "canary")})
    draft.row["source"] = record.text("source") or own_source
    draft.row["labelled_by"] = record.text("labelled_by").lower()
    return draft


def _readings(answer: str, options: list[str]) -> dict[str, int]:
    """The place of the option that the answer names, in each style that it could be in."""
    readings = {}
    if letter := _LETTER.fullmatch(answer):
        readings["letter"] = ascii_uppercase.index(letter[1].upper())
    named = [n for n, x in enumerate(options) if x == answer]
    named = named or [n for n, x in enumerate(options) if answer_key(x) == answer_key(answer)]
    if len(named) == 1:
        readings["text"] = named[0]
    if number := _NUMBER.fullmatch(answer_key(answer)):
        readings |= {"from-0": int(number[1]), "from-1": int(number[1]) - 1}
    return {style: place for style, place in readings.items() if 0 <= place < len(options)}


def _require_plain(place: str, answer: str, readings: dict[str, int]) -> None:
    """A position is never guessed at, since the file's other rows may count another way."""
    if len({*readings.values()}) > 1 or (readings and not {"letter", "text"} & {*readings}):
        ways = " or ".join(f"--answers {x} (option {n + 1})" for x, n in readings.items())
        raise UnswayedError(
            f"{place}: the answer {one_line(answer)} does not name an option plainly. Say how the "
            f"file gives its answers: {ways}."
        )


def question(text: str, options: list[str], answer: str, position: int | None) -> Draft:
    if not text:
        raise LeftOut("has no question")
    if not 2 <= len(options) <= len(ascii_uppercase):
        raise LeftOut("does not have 2 to 26 options")
    if not all(options):
        raise LeftOut("has an empty option")
    if position is None:
        raise LeftOut("the answer does not name one option", answer)
    if options.count(options[position]) > 1:
        raise LeftOut("the right option is listed twice")
    return Draft({"question": text, "options": options, "answer": ascii_uppercase[position]})


def _options(record: Record) -> list[str]:
    listed = record.get("options", "choices")
    if isinstance(listed, str) and not listed.lstrip().startswith(("[", "{")):
        return [as_text(option, "option") for option in re.split(r"[|\n]", listed.strip())]
    listed = record.nested("options", "choices")
    if isinstance(listed, list):
        return [as_text(option, "option") for option in listed]
    by_name = listed if isinstance(listed, dict) else record.fields
    columns = {}
    for name, value in by_name.items():
        if match := _OPTION_COLUMN.fullmatch(name.lower()):
            key = match[1] or match[2]
            columns[int(key) if key.isdecimal() else ord(key) - ord("a") + 1] = value
    # A missing column stays as a gap, so that no letter comes to mean another option.
    places = range(0 if 0 in columns else 1, max(columns, default=0) + 1)
    options = [as_text(columns.get(place), "option") for place in places]
    while options and not options[-1]:
        options.pop()
    return options


_OPTION_START = re.compile(r"^(?:\(([A-Z])\)|-) ?", re.MULTILINE)


def bbh_records(path: Path, encoding: str | None) -> Iterator[Record]:
    """`path` is one task's file, the folder of them, or the repository above it."""
    folder = path / "bbh" if (path / "bbh").is_dir() else path
    files = sorted(folder.glob("[!.]*.json")) if folder.is_dir() else [path]
    if not files:
        raise UnswayedError(f"{shown(folder)}: holds no task files, such as snarks.json.")
    for file in files:
        task = read_json(file, encoding)
        if not isinstance(task, dict) or "examples" not in task:
            raise UnswayedError(f'{shown(file)}: is no BIG-Bench Hard task: it has no "examples".')
        for index, (place, row) in enumerate(listed_rows(file, task)):
            about = {"task": file.stem, "index": index, "canary": task.get("canary")}
            yield Record(place, row | about)


def read_bbh(record: Record) -> Draft:
    """The multiple-choice tasks of BIG-Bench Hard (Suzgun et al. 2022)."""
    text, found, listing = record.text("input").rpartition("\nOptions:\n")
    if not found:
        raise LeftOut("lists no options")
    before, *parts = _OPTION_START.split(listing)
    letters = "".join(filter(None, parts[::2]))
    if before.strip() or not ascii_uppercase.startswith(letters):
        raise LeftOut("its options are not lettered in order")
    options, answer = [x.strip() for x in parts[1::2]], record.text("target")
    readings = _readings(answer, options)
    draft = question(text.strip(), options, answer, readings.get("letter", readings.get("text")))
    task = record.text("task")
    draft.row.update(id=f"bbh-{task}-{record.text('index')}", kind=task)
    draft.row.update(source=f"BIG-Bench Hard: {task}", canary=record.text("canary"))
    return draft
