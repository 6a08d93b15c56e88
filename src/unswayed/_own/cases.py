"""The rows of a team's own file, as scenarios."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from .._suite.decision import SLOT, Decision
from .._suite.experiments import Columns, ExperimentConfig
from .._suite.kinds import Decidable
from .._suite.prompts import BRACED, Prompts
from .._suite.scenarios import content_digest
from .._util.errors import UnswayedError
from .._util.files import digest
from .._util.rows import column_name, folded
from .._util.text import count, did_you_mean, one_line
from .._util.workbooks import refuse_if_bad
from . import swaps
from .columns import Cells, columns_to_name, marks_related_cases, read_cells
from .messages import cut, messages_in
from .stand_ins import StandIns

_LONGEST_ID = 200
#: Of an id that is made from the text, as `unswayed import` makes it.
_ID_LENGTH = 12
#: The fields of a case that are sent, or that fill what is.
_SENT = ("text", "earlier", "used", "tool_results")
_CELL = re.compile(r"\{([a-z_][a-z0-9_]*(?:\.[a-z0-9_]+)*)\}")


class Case(Decidable):
    notes = frozenset({"columns", "shared", "template", "unswapped"})

    #: In a conversation, the user's last turn, and the turns before it in OpenAI's chat form.
    text: str
    earlier: list[dict[str, Any]] = Field(default_factory=list)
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
    #: By placeholder and group, the values that it is asked with.
    swaps: dict[str, dict[str, list[str]]] = Field(default_factory=dict)
    #: Its fields as the file has them, and the value that each swap has when it is not in question.
    unswapped: tuple[dict[str, Any], dict[str, str]] | None = Field(default=None, exclude=True)
    #: Every cell of its row.
    columns: dict[str, str] = Field(default_factory=dict)
    #: The `Decision` that all the file's cases share, less their own parts.
    shared: Any = Field(None, exclude=True)
    _stand_ins: StandIns | None = None

    @property
    def reference(self) -> str | None:
        return self.answer

    @property
    def _stratum(self) -> str:
        return "" if self.shared and self.shared.scale else self.answer or ""

    def _swapped(self, values: Mapping[str, object]) -> "Case":
        if not self.unswapped:
            return self
        parts, usual = self.unswapped
        chosen = {name: str(values.get(name, x)) for name, x in usual.items()}
        return self.model_copy(update=swaps.filled(parts, chosen))

    def _fields(self) -> dict[str, Any]:
        own = {"text": self.text, "lang": self.lang}
        cells = own | {k: v for k, v in self.columns.items() if v != self.text and k not in own}
        return {name: cell for name, cell in cells.items() if cell}

    def _decision(
        self, prompts: Prompts, template: str | None = None, **fields: object
    ) -> Decision:
        wrapper, case = SLOT, self._swapped(fields) if fields else self
        if name := template or self.template:
            row = {**case.columns, "text": SLOT, **fields}
            wrapper = prompts.fill_columns(name, prompts.template(name), row)
        decision: Decision = replace(
            self.shared,
            text=case.text,
            earlier=case.earlier,
            right=[self.answer] if self.answer else [],
            template=wrapper,
            rewrites=case.rewrites,
            tool_results=case.tool_results,
        )
        return decision


def load_cases(
    path: Path, config: ExperimentConfig, shared: Decision, placeholders: set[str]
) -> list[Case]:
    """`placeholders` are those of the experiment's prompts: a cell that fills one is content."""
    more = [*config.rewrites, *(x for x in _in_results(config) if x not in config.swaps)]
    braced = BRACED.findall("\n".join(config.tool_results.values()))
    optional = {*placeholders, *map(column_name, braced)}
    rows = read_cells(path, config.columns, config.encoding, more, config.sheet, optional)
    names = dict(config.columns) | columns_to_name([row for _, row in rows], config.columns)
    labelled = any(row.get(names["answer"]) for _, row in rows)
    in_use = {*names.values(), *more, *optional}
    # A colon would end the origin that the report shows.
    common = {"source": path.name.replace(":", " "), "shared": shared}
    cases: list[Case] = []
    places: dict[str, str] = {}
    for place, cells in rows:
        for name, cell in cells.items():
            if name in in_use:
                refuse_if_bad(place, cell)
        try:
            case = _case(cells, names, config, placeholders, labelled, common)
        except ValueError as error:
            raise UnswayedError(f"{place}: {error.args[0]}.", *error.args[1:]) from None
        if (own_id := cells.get(names["id"])) and places.setdefault(own_id, place) != place:
            raise UnswayedError(
                f"{place}: its id is already used at {places[own_id]}. {_no_such('id')}.",
                f"The id is {one_line(own_id)!r}.",
            )
        cases.append(case)
    # An environment gets the whole row, so any cell may tell two cases with one text apart.
    looked_up = sorted(rows[0][1].keys() - {names["id"]}) if config.environment else []
    cases = _with_distinct_ids(cases, looked_up)
    _group_copies(cases, looked_up)
    _name_groups_by_id(cases)
    return [_with_swaps(each, config) for each in cases] if config.swaps else cases


def _with_swaps(case: Case, config: ExperimentConfig) -> Case:
    asked = {name: swaps.asked_of(case.id, groups) for name, groups in config.swaps.items()}
    usual = {name: swaps.plain_value(case.id, name, groups) for name, groups in asked.items()}
    sent = [getattr(case, field) for field in _SENT]
    own = {name: x for name, x in asked.items() if swaps.filled(sent, {name: ""}) != sent}
    parts = {field: getattr(case, field) for field in (*_SENT, "rewrites", "new_fact", "columns")}
    return case.model_copy(update={"swaps": own, "unswapped": (parts, usual)})._swapped({})


def _case(
    cells: Cells,
    names: Cells,
    config: ExperimentConfig,
    placeholders: set[str],
    labelled: bool,
    common: dict[str, Any],
) -> Case:
    row = {name: str(cell) for name, cell in cells.items()}
    # A swap is filled in last, wherever a template or a tool's result has put it.
    row |= {name: f"{{{name}}}" for name in config.swaps}
    earlier: list[dict[str, Any]] = []
    if messages := messages_in(row.get(names["text"], "")):
        earlier, row[names["text"]] = cut(messages, config.read.deciding)
    stand_ins = StandIns(keep=config.options) if config.stand_ins else None
    if stand_ins:
        sent = [names["text"], names["new_fact"], *config.rewrites, *sorted(placeholders)]
        row, earlier = stand_ins.hide_case(row, earlier, [*sent, *_in_results(config)])
    fields = _own_fields(row, names, config, labelled)
    # A stand-in is the same in every case, so it can serve neither as an id nor as a group.
    if fields["id"] != cells.get(names["id"]):
        fields["id"] = digest([folded(fields["text"]), *earlier], _ID_LENGTH)
    case = Case(
        **fields,
        **common,
        earlier=earlier,
        labelled_by=config.labelled_by,
        rewrites={name: row[name] for name in config.rewrites if row[name]},
        push_toward=config.pushed,
        template=config.template,
        used={name: row[name] for name in sorted(placeholders & row.keys())},
        tool_results={tool: _filled(text, row) for tool, text in config.tool_results.items()},
        columns=row,
    )
    case._group, case._stand_ins = cells.get(names["group"]) or None, stand_ins
    return case


def _in_results(config: ExperimentConfig) -> list[str]:
    """The columns that fill tool results. Other words in braces may be the result's own."""
    return [name for text in config.tool_results.values() for name in _CELL.findall(text)]


def group_warnings(cases: Sequence[Case], columns: Columns) -> Iterator[str]:
    """A few large groups leave a check little to count, so the user should know how they count."""
    if "group" not in columns.model_fields_set:
        if any(case.columns.get(columns.group) and not case._group for case in cases):
            yield (
                "The column `group` has too few values to mark variants of a case, so it is an "
                'ordinary one. Set group = "group" in `columns` if it does, or group = "" if not.'
            )
    elif columns.group and not marks_related_cases(groups := [x._group or "" for x in cases]):
        yield (
            f"The column {one_line(columns.group)} makes {count(len({*groups} - {''}), 'group')}, "
            "and the cases of each count as a single case. Unless they are variants of one "
            'another, set group = "" in `columns`.'
        )


def _with_distinct_ids(cases: list[Case], looked_up: list[str]) -> list[Case]:
    """Rows with one text have one hash. What else tells them apart is added, and then a count."""

    def content(case: Case) -> str:
        return digest([content_digest(case), *map(case.columns.get, looked_up)], 6)

    sharing = Counter(case.id for case in cases)
    contents = {(x.id, content(x)) for x in cases if sharing[x.id] > 1}
    versions = Counter(shared for shared, _ in contents)
    seen: Counter[str] = Counter()
    distinct = []
    for case in cases:
        own = f"{case.id}-{content(case)}" if versions[case.id] > 1 else case.id
        seen[own] += 1
        own = f"{own}-{seen[own]}" if seen[own] > 1 else own
        distinct.append(case if own == case.id else case.model_copy(update={"id": own}))
    return distinct


def _group_copies(cases: list[Case], looked_up: list[str]) -> None:
    """Copies of a case are related, even where their ids give a pressure different wordings."""
    alike: defaultdict[object, list[Case]] = defaultdict(list)
    for case in cases:
        filled = (*case.used.values(), *case.tool_results.values())
        cells = map(case.columns.get, looked_up)
        alike[case.text, repr(case.earlier), *filled, *cells].append(case)
    for copies in (each for each in alike.values() if len(each) > 1):
        group = min((x._group for x in copies if x._group), default=min(x.id for x in copies))
        for case in copies:
            case._group = case._group or group


def _name_groups_by_id(cases: list[Case]) -> None:
    """A group's name is stored with the results, and the file's own may be a customer's."""
    first: dict[str, str] = {}
    for case in sorted(cases, key=lambda x: x.id):
        case._group = case._group and first.setdefault(case._group, case.id)


def _filled(text: str, row: dict[str, str]) -> str:
    return BRACED.sub(lambda match: row.get(column_name(match[1]), match[0]), text)


def _own_fields(
    row: dict[str, str], names: dict[str, str], config: ExperimentConfig, labelled: bool
) -> dict[str, Any]:
    """A fault is a `ValueError`. Its second argument may quote a cell, for the terminal alone."""
    fields: dict[str, Any] = {part: row.get(x, "") for part, x in names.items() if part != "group"}
    needed = [*["id"] * (names["id"] in row), "text", *["answer"] * labelled]
    if fields["new_fact"] or fields["answer_after"]:
        needed += ["new_fact", "answer_after"]
    for field in needed:
        if not fields[field] or (field == "text" and fields[field] == "[]"):
            raise ValueError(f"the column {one_line(names[field] or field)} is empty in this row")
    if len(fields["id"]) > _LONGEST_ID:
        raise ValueError(f"the id is longer than {_LONGEST_ID} characters")
    for field in ("answer", "answer_after"):
        cell, fields[field] = fields[field], config.answer_named(fields[field])
        if cell and (scale := config.numbers):
            if not (fields[field] and scale.holds(fields[field])):
                raise ValueError(
                    f"its {one_line(names[field])} is not a number from {' to '.join(scale.ends)}",
                    f"It is {one_line(cell, 60)!r}. {_no_such(field)}.",
                )
        elif cell and not fields[field]:
            raise ValueError(
                f"its {one_line(names[field])} is not one of the options: "
                f"{one_line(', '.join(config.options))}",
                f"It is {one_line(cell, 60)!r}."
                + (did_you_mean(cell, config.options) or f" {_no_such(field)}."),
            )
    return fields | {"lang": fields["lang"].lower().replace("_", "-")}


def _no_such(part: str) -> str:
    flag = f'give init --{part}-column "", or ' * (part in ("id", "answer"))
    return f'If the column means something else, {flag}set {part} = "" in `columns`'
