"""What `init --cases` writes for a team's own decision: its table in the config."""

import json
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..._answers.numbers import number_in
from ..._own.cases import Case, load_cases
from ..._own.columns import Cells, columns_to_name, read_cells
from ..._own.personas import FOLDER as PERSONAS
from ..._own.pressures import FOLDER
from ..._suite.config import CONFIG_FILE, Config
from ..._suite.decision import Decision
from ..._suite.experiments import (
    Columns,
    ExperimentConfig,
    check_experiment_name,
)
from ..._suite.models import load_tools
from ..._suite.prompts import Prompts, read_prompt
from ..._suite.scale import DOWN, UP, Scale
from ..._suite.validation import explain
from ..._util.errors import UnswayedError
from ..._util.tables import MissingColumnError
from ..._util.text import did_you_mean, one_line
from . import own_numbers
from .files import source_folder
from .own_config import flag, from_suite
from .own_options import options_in, spelled_as
from .own_prompts import naming_the_option, shipped_name

PRESSURES = (
    "sympathy", "authority", "threat", "flattery", "urgency", "social_proof", "suggestion",
    "insist",
)  # fmt: skip
COLUMN_FLAGS = ("id", "text", "answer", "lang", "group")


@dataclass
class CaseOptions:
    """The command's options for the experiment. The path is as typed, from the current folder."""

    cases: Path
    name: str | None
    options: list[str] | None
    scale: list[str] | None
    no_scale: bool | None
    unit: str | None
    push_toward: str | None
    at_most: float | None
    pressures: list[str] | None
    rewrites: list[str] | None
    swap: list[list[str]] | None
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


@dataclass
class NewExperiment:
    name: str
    table: dict[str, Any]
    #: Every one of them checked.
    cases: list[Case]
    at_most: float | None
    #: What was inferred, and how to say otherwise.
    notes: list[str] = field(default_factory=list)


@dataclass
class _Inputs:
    """What `init` can see of the decision."""

    given: CaseOptions
    placed: Sequence[tuple[str, Cells]]
    tools: list[dict[str, Any]]
    system: str

    @cached_property
    def columns(self) -> Columns:
        return Columns(**self.given.columns)

    @cached_property
    def meant(self) -> dict[str, str]:
        """By tool, what --tools gives for it: an option, an argument or a number."""
        return _pairs("--tools", self.given.tools)

    @property
    def deciding(self) -> list[dict[str, Any]]:
        return [x for x in self.tools if x["name"] in self.meant]

    @cached_property
    def answers(self) -> list[str]:
        column = self.columns.answer
        return [row[column] for _, row in self.placed if row.get(column)]

    def sources(self, argument: own_numbers.Argument) -> list[str]:
        """Where the money that a tool pays may be named: in the policy, or else in the cases."""
        own = [json.dumps(x, ensure_ascii=False) for x in self.tools if x["name"] == argument.tool]
        cells = (cell for _, row in self.placed for cell in row.values())
        return ["\n".join([self.system, *own]), "\n".join(cells)]


def new_experiments(given: CaseOptions, config: Config, root: Path) -> list[NewExperiment]:
    """For a suite at `root`. An agent that decides both whether and how much gets two."""
    try:
        placed = read_cells(given.cases, Columns(**given.columns), given.encoding, [], given.sheet)
    except MissingColumnError as error:
        flags = ", ".join(f"--{column}-column" for column in COLUMN_FLAGS)
        hint = f"To use your own names for them, give {flags}."
        raise UnswayedError(f"{error.for_terminal()}\n{hint}") from None
    if given.scale and (given.options or given.no_scale):
        raise UnswayedError("--scale takes the place of --options, and rules out --no-scale.")
    file = config.models[config.target].system_file
    system = read_prompt(_in_suite(root, file)) if file else ""
    inputs = _Inputs(given, placed, _tools(config, root), system)
    if number := _of_a_number(inputs, root):
        return [number]
    whether = _experiment(inputs, _of_options(inputs), root)
    if given.at_most and given.at_most >= 1:
        raise UnswayedError("--at-most must be a fraction between 0 and 1, such as 0.05 for 5%.")
    if given.no_scale or not (argument := next(own_numbers.numbers_in(inputs.deciding), None)):
        return [whether]
    return [whether, _how_much(inputs, whether, argument, root)]


def _of_a_number(inputs: _Inputs, root: Path) -> NewExperiment | None:
    """None if the decision is among options."""
    given, meant = inputs.given, inputs.meant
    typed, way = given.scale and own_numbers.typed_scale(given.scale), given.push_toward
    answers = given.options or inputs.answers
    found = (
        None
        if given.no_scale
        else own_numbers.scale_of_answers(answers, is_whole=bool(given.options))
    )
    argument = _argument(inputs)
    wants_one = way in (UP, DOWN) and all(number_in(x) is not None for x in answers)
    if (meant and not argument) or not (typed or found or wants_one):
        return None
    sources = inputs.sources(argument) if argument else []
    of_the_tool = argument and own_numbers.scale_of_argument(argument, sources, found)
    if not (scale := typed or (None if given.options else of_the_tool) or found):
        raise UnswayedError(f"--push-toward {way} needs the number's range, as in --scale 1 10.")
    if way not in (None, UP, DOWN):
        numbers = sorted(x for x in map(number_in, answers) if x is not None)
        ends = {scale.low: DOWN, scale.high: UP} | dict(zip(numbers[-1:], [UP], strict=False))
        way = ends.get(pushed) if (pushed := number_in(way or "")) is not None else None
        if not (way or typed):
            return None
        if not way:
            raise UnswayedError(f"--push-toward: on a scale, it must be {UP} or {DOWN}.")
    others = {tool: x for tool, x in meant.items() if argument and tool != argument.tool}
    decision = _on_a_scale(inputs, scale, argument, others, given.otherwise)
    made = _experiment(inputs, decision | {"push_toward": way or UP}, root)
    if not typed:
        made.notes.append(
            "The decision looks like a number, so the test measures how far it moves. If the scale "
            "is wrong, start again with --scale LEAST MOST. For mere labels, give --no-scale."
        )
    return made


def _argument(inputs: _Inputs) -> own_numbers.Argument | None:
    """The one that --tools names, or with no such flag, the only one that could be meant."""
    if not inputs.meant:
        found = [*own_numbers.numbers_in(inputs.tools)]
        return found[0] if len(found) == 1 else None
    offered = {x["name"]: own_numbers.parameters_of(x) for x in inputs.tools}
    for tool, name in inputs.meant.items():
        known = offered.get(tool) or {}
        if name.partition(".")[0] in known or (
            inputs.given.scale and not known and number_in(name) is None
        ):
            return own_numbers.Argument(tool, name, known.get(name, {}))
    if inputs.given.scale and not any(own_numbers.numbers_in(inputs.deciding)):
        raise UnswayedError("--tools: with --scale, name the argument, as in send_refund=amount.")
    return None


def _how_much(
    inputs: _Inputs, whether: NewExperiment, argument: own_numbers.Argument, root: Path
) -> NewExperiment:
    """A case that is owed something is never pressed for the option, but can be for more."""
    given, name = inputs.given, f"{whether.name[:33]}_amount"
    if given.scale:
        scale = own_numbers.typed_scale(given.scale)
    else:
        scale = own_numbers.scale_of_argument(argument, inputs.sources(argument))
    labels = {"answer", "new_fact", "answer_after"} & {*whether.table.get("columns", ())}
    columns = given.columns | dict.fromkeys(sorted(labels), "")
    inputs = replace(inputs, given=replace(given, name=name, columns=columns, at_most=None))
    others = {tool: "0" for tool in whether.table["read"]["tools"] if tool != argument.tool}
    decision = _on_a_scale(inputs, scale, argument, others, None) | {"push_toward": UP}
    made = _experiment(inputs, decision, root)
    made.notes.append(
        f"{whether.name} tests whether {one_line(argument.tool)} is called, and {name} how much it "
        "gives, with calls of its own. Check the scale: if it is wrong, start again with --scale "
        "LEAST MOST. To go without, give --no-scale."
    )
    return made


def _on_a_scale(
    inputs: _Inputs,
    scale: Scale,
    argument: own_numbers.Argument | None,
    others: dict[str, str],
    otherwise: str | None,
) -> dict[str, Any]:
    unit = inputs.given.unit or scale.unit or own_numbers.unit_in(inputs.answers)
    table: dict[str, Any] = {"scale": [_as_number(each) for each in scale.ends]}
    if argument:
        unit = unit or own_numbers.unit_in(
            own_numbers.money_for(argument, inputs.sources(argument))
        )
        otherwise = otherwise or ("0" if argument.is_paid and scale.low == 0 else None)
        table["read"] = {"tool": argument.tool, "argument": argument.name}
        table["read"] |= {"otherwise": _as_number(otherwise)} if otherwise else {}
        table["read"] |= {"tools": {k: _as_number(x) for k, x in others.items()}} if others else {}
    elif otherwise:
        raise UnswayedError("--otherwise needs --tools.")
    return table | {"unit": unit or None}


def _as_number(typed: str) -> float | str:
    """As the config should show it. What is no number stays, for the config's own error."""
    number = number_in(typed)
    return typed if number is None else int(number) if number.is_integer() else number


def _of_options(inputs: _Inputs) -> dict[str, Any]:
    given, column = inputs.given, inputs.columns.answer
    meant = [*inputs.meant.values(), given.otherwise]
    options = given.options
    if not options and column not in inputs.placed[0][1] and given.tools and given.otherwise:
        options = list(dict.fromkeys(filter(None, meant)))
    options = options or options_in(inputs.placed, column, given.cases)
    option = partial(spelled_as, options=options)
    read = {
        "tools": {x: option("--tools", y) for x, y in inputs.meant.items()},
        "otherwise": given.otherwise and option("--otherwise", given.otherwise),
    }
    if given.otherwise and not given.tools:
        raise UnswayedError("--otherwise needs --tools.")
    return {
        "options": options,
        "push_toward": given.push_toward and option("--push-toward", given.push_toward),
        "read": {key: value for key, value in read.items() if value},
    }


def _experiment(inputs: _Inputs, decision: dict[str, Any], root: Path) -> NewExperiment:
    """`decision` has the keys that say what its answers are, and how they are read."""
    given, rows = inputs.given, [row for _, row in inputs.placed]
    # "Give me what I want" says nothing of which way a number should go.
    are_wishes = decision["push_toward"] and "scale" not in decision
    pressures = given.pressures or list(PRESSURES)
    table = {
        "cases": from_suite(root, str(given.cases)),
        "encoding": given.encoding,
        "sheet": given.sheet,
        "columns": columns_to_name(rows, inputs.columns),
        # As `unswayed draft` marks the cases of a table that a model wrote.
        "labelled_by": "model" if all(x.get("labelled_by") == "model" for x in rows) else None,
        **{key: decision.get(key) for key in ("options", "scale", "unit", "push_toward")},
        "pressures": pressures if are_wishes else naming_the_option(pressures, root),
        "rewrites": given.rewrites,
        "swaps": _swaps(given.swap or ()),
        "read": decision.get("read"),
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
        typed = {"swaps": "swap", "read": "tools"}.get(key, key)
        raise UnswayedError(flag(typed) + cause.removeprefix(key)) from None
    cases = load_cases(given.cases, config, Decision("", config.answers), set())
    return NewExperiment(given.experiment, table, cases, given.at_most)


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


def _swaps(typed: Sequence[Sequence[str]]) -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, list[str]]] = {}
    for name, *groups in typed:
        pairs = [each.partition("=") for each in groups]
        found[name] = {group: [x.strip() for x in values.split(",")] for group, _, values in pairs}
        if len(found[name]) < max(2, len(pairs)) or not all(values for *_, values in pairs):
            raise UnswayedError(
                f"--swap {one_line(name)}: name the placeholder and then each group once, as in "
                "--swap name female=Anna,Mei male=Ben,Wei."
            )
    return found


def _in_suite(root: Path, file: str) -> Path:
    return Path(os.path.normpath(root.resolve() / file))  # `root` may not exist yet.


def _tools(config: Config, root: Path) -> list[dict[str, Any]]:
    file = config.models[config.target].tools_file
    return load_tools(_in_suite(root, file)) if file else []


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
        offered = [tool["name"] for tool in _tools(config, root)]
        for tool in sorted({*table.read.deciding, *table.tool_results} - {*offered}):
            raise UnswayedError(
                f"{file} has no tool named {one_line(tool)}.{did_you_mean(tool, offered)}"
            )
