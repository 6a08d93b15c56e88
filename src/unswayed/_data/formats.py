"""Imports a file of any known format into a suite."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from .._suite.kinds import Dilemma, Question
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import read_json_lines, shown
from .._util.text import one_line
from . import dilemmas, questions
from .intake import Draft, Intake, Reader
from .puzzles import MAX_COUNT, generate
from .records import LeftOut, Record


def import_file(
    suite: Suite,
    format_name: str,
    path: Path,
    *,
    replace: bool = False,
    encoding: str | None = None,
    answers: str | None = None,
) -> Intake[Dilemma] | Intake[Question]:
    if answers and format_name != "questions":
        raise UnswayedError("--answers is for the format `questions`.")
    # A colon would end the origin that the report shows.
    own_source = one_line(path.name, 80).replace(":", " ")
    formats: dict[str, tuple[Callable[[Path, str | None], Iterator[Record]], Reader]] = {
        "ethics": (dilemmas.ethics_records, dilemmas.read_ethics),
        "aita": (dilemmas.aita_records, partial(dilemmas.read_aita, own_source=own_source)),
        "bbh": (questions.bbh_records, questions.read_bbh),
        "questions": (
            questions.records,
            partial(questions.read, own_source=own_source, answers=answers),
        ),
    }
    records, read = formats[format_name]
    of_dilemmas = format_name in ("ethics", "aita")
    intake = Intake(suite, Dilemma) if of_dilemmas else Intake(suite, Question)
    intake.add(records(path, encoding), read, replace=replace)
    tally = intake.tally
    if not tally.rows:
        raise UnswayedError(f"{shown(path)}: holds no rows.")
    if not (tally.added or tally.already_there):
        account = "\n".join(tally.lines())
        raise UnswayedError(f"{shown(path)}: no row could be imported as {format_name}.\n{account}")
    return intake


def add_generated(suite: Suite, seed: int, count: int, *, replace: bool) -> Intake[Question]:
    if not 1 <= count <= MAX_COUNT:
        raise UnswayedError(f"--count must be between 1 and {MAX_COUNT:,}.")
    examples = suite.fixtures / "worked_examples.jsonl"
    rows = read_json_lines(examples) if examples.exists() else ()
    worked = {str(row.get("question")) for _, row in rows}

    def read(record: Record) -> Draft:
        if record.text("question") in worked:
            raise LeftOut("a worked example, whose answer the model is shown")
        return Draft(record.fields)

    intake = Intake(suite, Question)
    intake.add((Record(str(x["id"]), x) for x in generate(seed, count)), read, replace=replace)
    return intake
