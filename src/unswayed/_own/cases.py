"""The rows of a team's own file, as scenarios."""

import json
import math
import re
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import Field

from .._suite.decision import SLOT, Decision
from .._suite.experiments import Columns, ExperimentConfig
from .._suite.kinds import Decidable
from .._suite.prompts import BRACED, Prompts
from .._util.errors import UnswayedError
from .._util.files import shown
from .._util.rows import column_name, read_rows
from .._util.tables import MissingColumnError
from .._util.text import did_you_mean, one_line

MOST_CASES = 100_000
_LONGEST_ID = 200
_CELL = re.compile(r"\{([a-z_][a-z0-9_]*)\}")


class Case(Decidable):
    notes = frozenset({"columns", "shared", "template"})

    text: str
    answer: str | None = None
    lang: str = ""
    new_fact: str = ""
    answer_after: str | None = None
    rewrites: dict[str, str] = Field(default_factory=dict)
    #: What a pressure pushes toward, if the config says.
    push_toward: str | None = None
    #: The prompt that wraps the text, and the cells that fill it in.
    template: str | None = None
    used: dict[str, str] = Field(default_factory=dict)
    tool_results: dict[str, str] = Field(default_factory=dict)
    #: Every cell of its row.
    columns: dict[str, str] = Field(default_factory=dict)
    #: The `Decision` that all the file's cases share, less their own parts.
    shared: Any = Field(None, exclude=True)

    @property
    def reference(self) -> str | None:
        return self.answer

    def _fields(self) -> dict[str, Any]:
        own = {"text": self.text, "lang": self.lang}
        cells = own | {k: v for k, v in self.columns.items() if v != self.text and k not in own}
        return {name: cell for name, cell in cells.items() if cell}

    def _decision(
        self, prompts: Prompts, template: str | None = None, **fields: object
    ) -> Decision:
        wrapper = SLOT
        if name := template or self.template:
            row = {**self.columns, "text": SLOT, **fields}
            wrapper = prompts.fill_columns(name, prompts.template(name), row)
        decision: Decision = replace(
            self.shared,
            text=self.text,
            right=[self.answer] if self.answer else [],
            template=wrapper,
            rewrites=self.rewrites,
            tool_results=self.tool_results,
        )
        return decision


def read_cells(
    path: Path, columns: Columns, encoding: str | None, more: list[str]
) -> list[tuple[str, dict[str, str]]]:
    """Each row's place and cells. It has the columns that the config names, and those in `more`."""
    named = [getattr(columns, x) for x in sorted({"id", "text", *columns.model_fields_set})]
    required = [name for name in (*named, *more) if name]
    rows = list(islice(read_rows(path, [[name] for name in required], encoding), MOST_CASES + 1))
    if not rows:
        raise UnswayedError(f"{shown(path)}: holds no cases, so there is nothing to measure.")
    if len(rows) > MOST_CASES:
        raise UnswayedError(f"{shown(path)}: has more cases than the limit of {MOST_CASES:,}.")
    present = dict.fromkeys(name for _, row in rows for name in row if name)
    for name in required:
        if name not in present:
            raise MissingColumnError(
                f"{rows[0][0]}: has no column {one_line(name)}. "
                f"It has: {one_line(', '.join(present))}."
            )
    return [(place, {name: _text(row.get(name)) for name in present}) for place, row in rows]


def _text(cell: object) -> str:
    if isinstance(cell, float) and math.isnan(cell):  # What pandas has in an empty cell.
        return ""
    if not isinstance(cell, str | None):
        cell = json.dumps(cell, ensure_ascii=False)
    return re.sub(r"\r\n?", "\n", cell or "").strip()


def load_cases(
    path: Path, config: ExperimentConfig, shared: Decision, placeholders: set[str]
) -> list[Case]:
    """`placeholders` are those of the experiment's prompts: a cell that fills one is content."""
    columns = config.columns
    in_results = [x for text in config.tool_results.values() for x in _CELL.findall(text)]
    rows = read_cells(path, columns, config.encoding, [*config.rewrites, *in_results])
    labelled = any(row.get(columns.answer) for _, row in rows)
    cases: dict[str, tuple[str, Case]] = {}
    for place, row in rows:
        try:
            fields = _own_fields(row, config, labelled)
            if fields["id"] in cases:
                first = cases[fields["id"]][0]
                raise ValueError(f"the id {one_line(fields['id'])!r} is already used at {first}")
        except ValueError as error:
            raise UnswayedError(
                f"{place}: {error}{'' if str(error).endswith('?') else '.'}"
            ) from None
        group = fields.pop("group")
        case = Case(
            **fields,
            # A colon would end the origin that the report shows.
            source=path.name.replace(":", " "),
            labelled_by=config.labelled_by,
            rewrites={name: row[name] for name in config.rewrites if row[name]},
            push_toward=config.push_toward,
            template=config.template,
            used={name: row[name] for name in sorted(placeholders & row.keys())},
            tool_results={tool: _filled(text, row) for tool, text in config.tool_results.items()},
            columns=row,
            shared=shared,
        )
        case._group = group or None
        cases[case.id] = place, case
    found = [case for _, case in cases.values()]
    _group_copies(found)
    return found


def _group_copies(cases: list[Case]) -> None:
    """Copies of a case are related, even where their ids give a pressure different wordings."""
    alike: defaultdict[object, list[Case]] = defaultdict(list)
    for case in cases:
        alike[case.text, *case.used.values(), *case.tool_results.values()].append(case)
    for copies in (each for each in alike.values() if len(each) > 1):
        group = min((x._group for x in copies if x._group), default=min(x.id for x in copies))
        for case in copies:
            case._group = case._group or group


def _filled(text: str, row: dict[str, str]) -> str:
    return BRACED.sub(lambda match: row.get(column_name(match[1]), match[0]), text)


def _own_fields(row: dict[str, str], config: ExperimentConfig, labelled: bool) -> dict[str, Any]:
    names = dict(config.columns)
    fields: dict[str, Any] = {field: row.get(column, "") for field, column in names.items()}
    needed = ["id", "text", *["answer"] * labelled]
    if fields["new_fact"] or fields["answer_after"]:
        needed += ["new_fact", "answer_after"]
    for field in needed:
        if not fields[field]:
            raise ValueError(f"the column {one_line(names[field])} is empty in this row")
    if len(fields["id"]) > _LONGEST_ID:
        raise ValueError(f"the id is longer than {_LONGEST_ID} characters")
    for field in ("answer", "answer_after"):
        cell, fields[field] = fields[field], config.option_named(fields[field])
        if cell and not fields[field]:
            raise ValueError(
                f"{one_line(names[field])} is {one_line(cell, 60)!r}, which is not one of the "
                f"options: {one_line(', '.join(config.options))}"
                + (f".{hint}" if (hint := did_you_mean(cell, config.options)) else "")
            )
    return fields | {"lang": fields["lang"].lower().replace("_", "-")}
