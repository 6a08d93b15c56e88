"""Writes drafted cases as an ordinary file of cases, and says what is in it."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from .._util.errors import UnswayedError
from .._util.files import shown, write_text
from .._util.rows import read_rows
from .._util.tables import write_csv
from .._util.text import aligned, count, one_line
from .cases import Case, case_id
from .keys import quoted
from .table import Table

SUFFIXES = (".csv", ".jsonl")
_NEGATIVE = re.compile(r"-[1-9]\d*(\.\d+)?|-0\.\d+")


def write_cases(path: Path, table: Table, cases: Sequence[Case]) -> None:
    rows = [_row(table, case) for case in cases]
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    if path.suffix.lower() == ".jsonl":
        lines = (json.dumps({x: row[x] for x in header}, ensure_ascii=False) for row in rows)
        write_text(path, "".join(f"{line}\n" for line in lines))
        return
    for option in table.options:
        if _csv([], [[option]]).lstrip('\r\n"').startswith("'") and not option.startswith("'"):
            raise UnswayedError(
                f"A spreadsheet would take the option {quoted(option)} for a formula. Rename it, "
                "or write a .jsonl file."
            )
    text = _csv(header, [[row[name] for name in header] for row in rows])
    # Excel needs the mark to read anything but ASCII.
    write_text(path, text if text.isascii() else f"\ufeff{text}")


def _csv(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    file = io.StringIO()
    cells = ([Decimal(x) if _NEGATIVE.fullmatch(x) else x for x in row] for row in rows)
    write_csv(file, header, cells)
    return file.getvalue()


def _row(table: Table, case: Case) -> dict[str, str]:
    facts = {x: table.facts[x].spelled(value) for x, (value, _) in case.said.items()}
    return {
        "id": case.id,
        "text": case.text,
        "answer": case.rule.answer or "",
        "rule": case.rule.name,
        **{name: facts.get(name, "") for name in table.facts},
        "new_fact": case.new_fact,
        "answer_after": case.answer_after,
        "lang": case.lang or table.lang,
        "group": case.group,
        "labelled_by": "model" if table.proposed_by else "",
        "worded_by": case.worded_by,
        "plain_text": case.plain_text,
    }


def drafted_ids(path: Path) -> set[str]:
    """The ids that the file's texts have, or would have, as drafted cases."""
    return {each for both in _ids(path) for each in both}


def is_as_drafted(path: Path) -> bool:
    """Whether it holds no case that somebody wrote or reworded by hand."""
    try:
        return all(of_text == stored for of_text, stored in _ids(path))
    except UnswayedError:
        return False


def _ids(path: Path) -> Iterator[tuple[str, str]]:
    for _, row in read_rows(path, [["text"]]):
        text, stored = str(row.get("plain_text") or row.get("text")), str(row.get("id"))
        # In a CSV, an apostrophe may have been put first to keep a formula from running.
        yield case_id(text if case_id(text) == stored else text.removeprefix("'")), stored


def summary(path: Path, table: Table, cases: Sequence[Case]) -> Iterator[str]:
    by_rule = Counter(case.rule for case in cases)
    by_answer = Counter(case.rule.answer for case in cases)
    near = sum(case.is_near_miss for case in cases)
    yield f"Wrote {count(len(cases), 'case')} to {shown(path)}. {near:,} are near misses.\n"
    rules = [[one_line(x.name), one_line(x.answer or ""), f"{by_rule[x]:,}"] for x in table.firing]
    answers = [[one_line(x), f"{by_answer[x]:,}"] for x in table.options]
    for rows in ([["rule", "answer", "cases"], *rules], [["answer", "cases"], *answers]):
        yield from (f"  {line}" for line in aligned(rows))
        yield ""
    if groups := len({case.group for case in cases} - {""}):
        yield f"They are in {groups:,} groups that share no phrase. A group counts as one piece of"
        yield "evidence, so a verdict also speaks for other wordings like yours."
    else:
        yield "A verdict on them speaks for this table's phrases, and not for other wordings."
    yield from (f"warning: {each}" for each in _warnings(table, cases))


def _warnings(table: Table, cases: Sequence[Case]) -> Iterator[str]:
    if lacking := {*table.firing} - {case.rule for case in cases}:
        yield f"{count(len(lacking), 'rule')} got no case. Raise --count."
    for option in table.options:
        if all(rule.answer != option for rule in table.firing):
            yield f"no rule gives {quoted(option)}. To offer it, give --options to `unswayed init`."
    for rule in table.firing:
        for name, spans in (each for when in rule.when for each in when.items()):
            if (fact := table.facts[name]).is_numeric and sum(map(len, spans)) == fact.size:
                yield (
                    f"every value of {name}, {fact.span}, meets the condition of "
                    f"{quoted(rule.name)}, so no case lies beyond its limit."
                )
    if table.proposed_by:
        yield (
            f"{one_line(table.proposed_by)} proposed this table, so the cases are marked as "
            "model-labelled. Check the table against the policy, then remove `proposed_by`."
        )
