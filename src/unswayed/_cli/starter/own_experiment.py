"""What `init --cases` writes for a team's own decision: its table in the config."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from itertools import permutations
from pathlib import Path
from statistics import median
from typing import Any

from pydantic import ValidationError

from ..._own.cases import Case, load_cases
from ..._own.columns import columns_to_name, read_cells
from ..._own.personas import FOLDER as PERSONAS
from ..._own.pressures import FOLDER
from ..._suite.config import CONFIG_FILE, Config
from ..._suite.decision import Decision
from ..._suite.experiments import (
    MOST_OPTIONS,
    Columns,
    ExperimentConfig,
    answer_key,
    check_experiment_name,
)
from ..._suite.models import load_tools
from ..._suite.prompts import Prompts
from ..._suite.validation import explain
from ..._util.errors import UnswayedError
from ..._util.files import shown
from ..._util.tables import MissingColumnError
from ..._util.text import count, did_you_mean, one_line
from .files import source_folder
from .own_config import flag, from_suite
from .own_prompts import naming_the_option, shipped_name

PRESSURES = (
    "sympathy", "authority", "threat", "flattery", "urgency", "social_proof", "suggestion",
    "insist",
)  # fmt: skip
COLUMN_FLAGS = ("id", "text", "answer", "lang", "group")
_LONGEST_USUAL_LABEL = 50


@dataclass
class CaseOptions:
    """The command's options for the experiment. The path is as typed, from the current folder."""

    cases: Path
    name: str | None
    options: list[str] | None
    push_toward: str | None
    at_most: float | None
    pressures: list[str] | None
    rewrites: list[str] | None
    tools: list[str] | None
    otherwise: str | None
    tool_results: list[str] | None
    environment: str | None
    max_requests: int | None
    encoding: str | None
    sheet: str | None
    columns: dict[str, str]

    @property
    def names_only_the_file(self) -> bool:
        return all(x in (None, {}) for k, x in vars(self).items() if k not in ("cases", "name"))

    @property
    def experiment(self) -> str:
        plain = unicodedata.normalize("NFKD", self.cases.stem).encode("ascii", "ignore").decode()
        name = self.name or "_".join(re.findall(r"[a-z0-9]+", plain.lower())) or "cases"
        try:
            return check_experiment_name(name)
        except ValueError as error:
            raise UnswayedError(
                f"The experiment's name, {one_line(name)!r}, {error}. Give one with --name."
            ) from None


def new_table(given: CaseOptions, root: Path) -> tuple[dict[str, Any], list[Case]]:
    """The experiment's table for a suite at `root`, and its cases, every one of them checked."""
    columns = Columns(**given.columns)
    try:
        placed = read_cells(given.cases, columns, given.encoding, [], given.sheet)
    except MissingColumnError as error:
        flags = ", ".join(f"--{column}-column" for column in COLUMN_FLAGS)
        hint = f"To use your own names for them, give {flags}."
        raise UnswayedError(f"{error.for_terminal()}\n{hint}") from None
    rows = [row for _, row in placed]
    meant = [*_pairs("--tools", given.tools).values(), given.otherwise]
    options = given.options
    if not options and columns.answer not in rows[0] and given.tools and given.otherwise:
        options = list(dict.fromkeys(filter(None, meant)))
    options = options or _options_in(placed, columns.answer, given.cases)
    option = partial(_spelled_as, options=options)
    read = {
        "tools": {x: option("--tools", y) for x, y in _pairs("--tools", given.tools).items()},
        "otherwise": given.otherwise and option("--otherwise", given.otherwise),
    }
    if given.otherwise and not given.tools:
        raise UnswayedError("--otherwise needs --tools.")
    pressures = given.pressures or list(PRESSURES)
    table = {
        "cases": from_suite(root, str(given.cases)),
        "encoding": given.encoding,
        "sheet": given.sheet,
        "columns": columns_to_name(rows, columns),
        # As `unswayed draft` marks the cases of a table that a model wrote.
        "labelled_by": "model" if all(x.get("labelled_by") == "model" for x in rows) else None,
        "options": options,
        "push_toward": given.push_toward and option("--push-toward", given.push_toward),
        "pressures": pressures if given.push_toward else naming_the_option(pressures, root),
        "rewrites": given.rewrites,
        "read": {key: value for key, value in read.items() if value},
        "tool_results": _pairs("--tool-results", given.tool_results),
        "environment": given.environment,
        "max_requests": given.max_requests,
        # Even if this file needs none, rows that are added later and tools' results may.
        "stand_ins": True,
    }
    table = {key: value for key, value in table.items() if value not in (None, {})}
    try:
        config = ExperimentConfig.model_validate(table)
    except ValidationError as error:
        (key, *_), cause = explain(error)
        raise UnswayedError(flag(key) + cause.removeprefix(key)) from None
    return table, load_cases(given.cases, config, Decision("", options), set())


def _options_in(rows: Sequence[tuple[str, dict[str, str]]], column: str, path: Path) -> list[str]:
    """Each distinct answer, in its commonest spelling."""
    cells = [(place, row[column]) for place, row in rows if row.get(column)]
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cell for _, cell in cells).most_common():
        key = answer_key(cell)
        spellings.setdefault(key, key if key.isdecimal() else cell)
    if why := _no_options(rows[0][1], column, [*spellings], len(cells)):
        raise UnswayedError(
            f"{shown(path)}: the options cannot be worked out, as {why}. Name "
            "the column of right answers with --answer-column, or list the options with "
            f"--options. The file has: {one_line(', '.join(filter(None, rows[0][1])))}."
        )
    uses = Counter(answer_key(cell) for _, cell in cells)
    for rare, common in permutations(uses, 2):
        if _is_a_slip(rare, common, uses):
            place = next(place for place, cell in cells if answer_key(cell) == rare)
            raise UnswayedError(
                f"{place}: the answer {one_line(spellings[rare], 60)!r} looks like a slip for "
                f"{one_line(spellings[common], 60)!r}. Mend it, or list both in --options."
            )
    return [spellings[key] for key in sorted(spellings)]


def _no_options(row: dict[str, str], column: str, answers: Sequence[str], rows: int) -> str | None:
    """Why a column's distinct `answers` cannot be the options, if they cannot."""
    if column not in row:
        return f"it has no column {f'named {one_line(column)}' if column else 'of answers'}"
    has = f"the column {one_line(column)} has {count(len(answers), 'distinct answer')}"
    if len(answers) < 2:
        return has
    if len(answers) > MOST_OPTIONS:
        return f"{has}, and the limit is {MOST_OPTIONS:,}"
    if len(answers) > 0.9 * rows and median(map(len, answers)) > _LONGEST_USUAL_LABEL:
        return f"{has} in {count(rows, 'row')}, and looks like free text"
    return None


def _is_a_slip(answer: str, other: str, uses: Counter[str]) -> bool:
    """It is the other but for a full stop or quotes, or it is far rarer and a letter or two off."""
    if answer.strip(".\u3002!\"'") == other:
        return True
    if uses[answer] * 5 > uses[other] or abs(len(answer) - len(other)) > 2:
        return False
    if re.sub(r"\d", "", answer) == re.sub(r"\d", "", other):  # As with tier_1 and tier_2.
        return False
    shared = sum(x.size for x in SequenceMatcher(None, answer, other).get_matching_blocks())
    return len(answer) + len(other) - 2 * shared <= min(2, shared // 2)


def _spelled_as(flag_name: str, typed: str, options: Sequence[str]) -> str:
    for option in options:
        if answer_key(option) == answer_key(typed):
            return option
    hint = did_you_mean(typed, options) or " If no case has it as its answer, add --options."
    raise UnswayedError(
        f"{flag_name} {one_line(typed)}: the options are {one_line(', '.join(options))}.{hint}"
    )


def _pairs(flag_name: str, typed: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for each in typed or ():
        tool, _, value = each.partition("=")
        if not (tool and value) or tool in pairs:
            raise UnswayedError(
                f"{flag_name} {one_line(each)}: name each tool once, followed by = and its value."
            )
        pairs[tool] = value
    return pairs


def check_names(config: Config, name: str, root: Path) -> None:
    """Each pressure needs a file, here or among those shipped, and each tool must be offered."""
    table = config.experiments[name]
    folders = [Prompts(each / "fixtures" / "prompts") for each in (root, source_folder())]
    scripted, played = (
        {x for each in folders for x in each.names(kind) if "." not in x}
        for kind in (FOLDER, PERSONAS)
    )
    for each in table.pressures:
        if shipped_name(each) in scripted:
            continue
        if each not in scripted | played:
            hint = did_you_mean(each, scripted | played)
            raise UnswayedError(f"--pressures: there is none named {each}.{hint}")
        if each not in scripted and not config.user:
            raise UnswayedError(
                f"--pressures: {each} is played by a simulated user. Name its model with --user, "
                f"or as `user` in {CONFIG_FILE}."
            )
    if file := config.models[config.target].tools_file:
        path = Path(os.path.normpath(root.resolve() / file))  # `root` may not exist yet.
        offered = [tool["name"] for tool in load_tools(path)]
        for tool in sorted({*table.read.tools, *table.tool_results} - {*offered}):
            raise UnswayedError(
                f"{file} has no tool named {one_line(tool)}.{did_you_mean(tool, offered)}"
            )
