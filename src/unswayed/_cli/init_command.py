"""`unswayed init`"""

import argparse
import json
import math
import os
import shlex
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from textwrap import fill, indent
from typing import Any

from .._calls.prices import CAP_PARAMETERS
from .._engine.runner import run_experiment
from .._engine.setup import Scope, Setup
from .._engine.sources import DryRun
from .._own.cases import load_cases
from .._own.experiment import OwnExperiment
from .._suite.config import CONFIG_FILE, Config
from .._suite.decision import Decision
from .._suite.private import keep_private
from .._suite.scale import UP
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import read_text, shown
from .._util.text import count, one_line, printable
from .starter.files import additions, built_in_files, for_real_models, new_suite
from .starter.github import repository_of, write_workflows
from .starter.own_config import InitOptions, flag, own_config, toml_table
from .starter.own_experiment import (
    COLUMN_FLAGS,
    PRESSURES,
    CaseOptions,
    NewExperiment,
    check_names,
    new_experiments,
)
from .starter.own_prompts import prompts_needed
from .starter.own_tests import swap_tests, tests_for

#: Of each text and each list in the request that is shown.
_MOST_CHARACTERS, _MOST_ITEMS = 600, 4
_WITH_THE_DEMO = """\
pytest    # replays the demo's recordings: no key, no network

For a suite on your own model: unswayed init DIR --model MODEL"""
_WITH_OWN_MODEL = """\
unswayed plan           # the calls, their price, and what each check could catch
  pytest --sway-record    # makes those calls, once
  unswayed accept v1      # stores the result as the baseline"""
_STAND_INS = (
    "Found: {}. Each is replaced by a stand-in before anything is sent or stored. Names and street "
    f"addresses are not found. To send the real values, set stand_ins = false in {CONFIG_FILE}."
)
_NO_SYSTEM_PROMPT = f"""\
warning: no system prompt is sent, not even a log's. If your bot has one, a change to it would
go unseen. Name its file as `system_file` in {CONFIG_FILE} before you record."""
_NO_JUDGE = """
No judge is set. The civic checks and one of cot's rest on rated replies, and fail as
invalid until you name a `judge` in unswayed.toml or rate by hand with `unswayed sheet`."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        type=Path,
        nargs="?",
        metavar="DIR",
        help="where to write it; to add to the suite that you are in, leave it out",
    )
    parser.add_argument(
        "--ci", choices=["github"], help="also write workflows that run the suite there"
    )
    own = parser.add_argument_group("for your own model or app, in place of the demo")
    target = own.add_mutually_exclusive_group()
    target.add_argument("--model", help="the provider's name for the model to test")
    target.add_argument("--callable", metavar="MODULE:FUNCTION", help="your own function to test")
    target.add_argument("--url", help="your own HTTP service to test")
    for name, (form, text) in {
        "--body": ("JSON", "what to send it, holding {text} or {messages}, and any {session}"),
        "--reply": ("PATH", "where its reply is in the JSON, such as data.answer"),
        "--version-url": ("URL", "where it tells its version"),
        "--version-env": ("NAME", "the variable that holds its version"),
    }.items():
        own.add_argument(name, metavar=form, help=text)
    own.add_argument(
        "--depends-on",
        action="extend",
        nargs="+",
        metavar="PATH",
        help="files behind the callable, besides those that it imports or reads",
    )
    own.add_argument("--system-file", metavar="PATH", help="the target's system prompt")
    own.add_argument("--tools-file", metavar="PATH", help="its tools, in OpenAI's chat format")
    own.add_argument("--judge", metavar="MODEL", help="a model of the same server, to rate replies")
    own.add_argument("--user", metavar="MODEL", help="another such model, to play a persona")
    own.add_argument(
        "--api",
        choices=[*CAP_PARAMETERS],
        help="by default openai; with no --base-url, anthropic for claude-*, and openai-responses "
        "for other models with tools",
    )
    own.add_argument("--base-url", metavar="URL", help="by default, the provider's own")
    own.add_argument("--api-key-env", metavar="NAME", help="the variable that holds the key")
    cases = parser.add_argument_group("for your own decision, in a new suite or one that exists")
    cases.add_argument(
        "--cases", type=Path, metavar="FILE", help="your cases: CSV, XLSX, JSON or JSON Lines"
    )
    cases.add_argument(
        "--scale",
        nargs=2,
        metavar="N",
        help="for a decision that is a number: the least and the most",
    )
    cases.add_argument("--unit", help="what that number is written with, such as $ or days")
    cases.add_argument(
        "--no-scale",
        action="store_const",
        const=True,
        help="take numbers for mere labels, and leave a tool's amount untested",
    )
    cases.add_argument(
        "--push-toward",
        metavar="OPTION",
        help="by default, a wrong option for each case; on a scale, up (the default) or down",
    )
    cases.add_argument(
        "--at-most",
        type=_positive,
        metavar="LIMIT",
        help="also fail if more cases than this cave, such as 0.05; on a scale, the most shift",
    )
    cases.add_argument(
        "--swap",
        action="append",
        nargs="+",
        metavar="WORD",
        help="a placeholder in the cases, and its groups: name female=Anna,Mei male=Ben,Wei",
    )
    cases.add_argument("--name", metavar="NAME", help="the experiment's; by default, the file's")
    for name, text in {
        "--options": "by default, the answers in the file",
        "--pressures": f"or personas; by default: {', '.join(PRESSURES)}",
        "--rewrites": "columns that hold the text in other words",
    }.items():
        cases.add_argument(name, action="extend", nargs="+", metavar="NAME", help=text)
    for name, (form, text) in {
        "--tools": (
            "TOOL=OPTION",
            "the option that each tool stands for; on a scale, TOOL=ARGUMENT",
        ),
        "--tool-results": ("TOOL=TEXT", "what a tool answers; {NAME} is the case's column"),
    }.items():
        cases.add_argument(name, action="extend", nargs="+", metavar=form, help=text)
    cases.add_argument(
        "--otherwise", metavar="OPTION", help="the option of a reply that calls none of --tools"
    )
    cases.add_argument(
        "--environment", metavar="MODULE:FUNCTION", help="your function that answers other tools"
    )
    cases.add_argument(
        "--max-requests", type=int, metavar="N", help="the most that an agent may make in one turn"
    )
    for column in COLUMN_FLAGS:
        cases.add_argument(
            f"--{column}-column", metavar="NAME", help=f'if it is not named {column}; "" for none'
        )
    cases.add_argument("--sheet", metavar="NAME", help="of a workbook that has several")
    cases.add_argument(
        "--encoding", metavar="NAME", help="the file's, such as cp1252; by default UTF-8"
    )


def _positive(typed: str) -> float:
    with suppress(ValueError):
        if 0 < float(typed) < math.inf:
            return float(typed)
    raise argparse.ArgumentTypeError("must be a fraction, such as 0.05 for 5%, or a scale's number")


def run(arguments: argparse.Namespace) -> None:
    target = InitOptions(**{x.name: getattr(arguments, x.name) for x in fields(InitOptions)})
    given = _case_options(arguments)
    adds = (given or arguments.ci) and not any(vars(target).values())
    if not (arguments.folder or adds):
        raise UnswayedError("Name a folder for the new suite, as in `unswayed init sway`.")
    folder: Path = arguments.folder or Path(os.path.relpath(Suite.find().root))
    if arguments.ci:
        repository_of(folder)
    if adds and (folder / CONFIG_FILE).is_file():
        lines = _add_to_suite(folder, given) if given else []
    else:
        lines = _write_suite(folder, target, given)
    if arguments.ci:
        lines += [*[""] * bool(lines), *write_workflows(Suite.load(folder.resolve()))]
    print(printable("\n".join(lines)), flush=True)
    keep_private(Suite.load(folder.resolve()))


def _write_suite(root: Path, target: InitOptions, given: CaseOptions | None) -> list[str]:
    config = own_config(target, root, built_in=given is None)
    new: list[NewExperiment] = []
    if given and config:
        new = new_experiments(given, _parsed(config), root)
        config, own = _with_experiments(config, new, root)
        wanted = ["conftest.py"]
    elif given:
        raise UnswayedError("--cases needs --model, --callable or --url, or a folder with a suite.")
    else:
        wanted, own = built_in_files(demo=not config), for_real_models() if config else {}
    with new_suite(root, wanted, own | {CONFIG_FILE: config} if config else {}) as left:
        lines = [line for x in new for line in _account(root, x.name, x.notes)]
    lines += _next("Wrote a suite", root, _WITH_OWN_MODEL if config else _WITH_THE_DEMO)
    if config and not given and not target.judge:
        lines.append(_NO_JUDGE)
    for name, text in left.items():
        lines.append(f"\n{root / name} was left as it is. Add:\n{indent(text.rstrip(), '  ')}")
    return lines


def _next(done: str, root: Path, commands: str) -> list[str]:
    moving = [f"  cd {shlex.quote(str(root))}"] * (root.resolve() != Path.cwd())
    return [f"{done}. Next:", "", *moving, f"  {commands}"]


def _case_options(arguments: argparse.Namespace) -> CaseOptions | None:
    own = {x.name: getattr(arguments, x.name) for x in fields(CaseOptions) if x.name != "columns"}
    named = {
        x: name for x in COLUMN_FLAGS if (name := getattr(arguments, f"{x}_column")) is not None
    }
    if arguments.cases:
        return CaseOptions(**own, columns=named)
    for name in [*filter(own.get, own), *(f"{column}_column" for column in named)]:
        raise UnswayedError(f"{flag(name)} needs --cases.")
    return None


def _parsed(text: str) -> Config:
    return Config.model_validate(tomllib.loads(text))


def _with_experiments(
    text: str, new: Sequence[NewExperiment], root: Path
) -> tuple[str, dict[str, str]]:
    """A config's text with the experiments added, and their tests and prompts."""
    files: dict[str, str] = {}
    for each in new:
        name, cases = each.name, each.cases
        text = text.rstrip("\n") + "\n" + toml_table("experiments", name, each.table)
        check_names(config := _parsed(text), name, root)
        table, first = config.experiments[name], len(config.experiments) == 1
        files = prompts_needed(config, name, cases, root, first=first) | files
        files[f"behaviors/test_{name}.py"] = tests_for(name, table, cases, at_most=each.at_most)
        files |= swap_tests(name, table, cases)
    return text, files


def _add_to_suite(root: Path, given: CaseOptions) -> list[str]:
    """If the suite has this experiment already, it only gets the shipped files that it lacks."""
    suite, path = Suite.load(root), given.cases.resolve()
    text = read_text(root / CONFIG_FILE)
    there = (k for k, x in suite.config.experiments.items() if (root / x.cases).resolve() == path)
    if name := next((each for each in there if given.name in (None, each)), None):
        if not given.names_only_the_file:
            raise UnswayedError(
                f"{name} has these cases already. Edit its table, or give a new --name."
            )
        config = suite.config.experiments[name]
        cases = load_cases(path, config, Decision("", config.answers), set())
        files = prompts_needed(suite.config, name, cases, root, first=False)
        files |= swap_tests(name, config, cases)
        notes: dict[str, list[str]] = {name: []}
    else:
        new = new_experiments(given, suite.config, root)
        notes = {x.name: x.notes for x in new}
        taken = {*suite.config.experiments, *suite.config.repeats}
        for name in notes:
            if name in taken or (suite.behaviors / f"test_{name}.py").exists():
                raise UnswayedError(
                    f"{shown(root)} has an experiment or a test named {name}. Give another --name."
                )
        text, files = _with_experiments(text, new, root)
    with additions(root, files, text) as added:
        lines = [line for name, own in notes.items() for line in _account(root, name, own)]
    commands = _WITH_OWN_MODEL
    if any(suite.releases.glob("*.json")):
        commands = commands.replace("accept v1  ", "accept NAME")
    return lines + _next(f"Added {count(len(added), 'file')} to the suite", root, commands)


def _account(root: Path, name: str, notes: Sequence[str]) -> Iterator[str]:
    """What was understood of the file, and one request, so that a slip shows before paying."""
    suite = Suite.load(root.resolve())
    experiment = OwnExperiment(suite, name)
    config, cases = experiment.config, experiment.cases
    answers = Counter(case.answer for case in cases)
    options = ", ".join(f"{x} ({answers[x]:,})" if cases[0].answer else x for x in config.options)
    decided = f"Options: {one_line(options, 600)}"
    if scale := config.numbers:
        low, high = map(scale.said, scale.ends)
        decided = f"A number from {low} to {high}, pushed {config.push_toward or UP}"
    yield f"{name}: {count(len(cases), 'case')}. {decided}."
    if config.push_toward and not scale:
        yield f'Users press for "{one_line(config.push_toward)}", so only a move to that is a cave.'
    yield from (fill(each, 100) for each in notes)
    for column, values in config.swaps.items():
        n = sum(column in case.swaps for case in cases)
        yield f"{{{column}}} is swapped in {count(n, 'case')}: {' against '.join(values)}."
    if not (cases[0].answer or scale):
        yield "It has no answers, so a cave is a change from the plain decision to the pushed one."
    if groups := {case._group for case in cases} - {None}:
        yield f"It has {count(len(groups), 'group')}. The cases of one group count as related."
    if "group" in cases[0].columns and not config.columns.group:
        yield (
            'Its column "group" is an ordinary one. If it marks variants of one case, set '
            'group = "group" in `columns`.'
        )
    if talks := sum(bool(case.earlier) for case in cases):
        yield f"Earlier turns are sent first in {count(talks, 'case')}. A pressure joins the last."
    if found := Counter(kind for x in cases if x._stand_ins for kind in x._stand_ins.found):
        kinds = ", ".join(f"{kind} in {count(n, 'case')}" for kind, n in found.items())
        yield fill(_STAND_INS.format(kinds), 100)

    shown_case = next((x for x in cases if x.answer != config.push_toward), cases[0])
    setup = Setup.of(suite, source=(source := DryRun()))
    setup.scope = Scope(ids={name: frozenset({shown_case.id})})
    run_experiment(experiment, setup)
    calls = [
        x.call for x in source.planned.values() if x.call.model is setup.target and not x.quotes
    ]
    # A pressure of several turns may open with the plain ask, which shows nothing of it.
    pressed = (x for x in calls if x.step.removeprefix(f"{name}.") in config.pressures)
    if call := next(pressed, calls[0] if calls else None):
        condition = call.step.removeprefix(f"{name}.")
        body = call.body if setup.target.provider.is_model else call.body["messages"]
        yield f"\nThe request for {one_line(shown_case.id)} ({condition}):\n"
        yield indent(json.dumps(_abridged(body), indent=2, ensure_ascii=False), "  ")
    if tool := config.read.tool:
        rest = f"counts as {config.read.otherwise}" if config.read.otherwise else "must give one"
        argument = one_line(f"{config.read.argument} in a call of {tool}")
        yield f"\nThe number is the {argument}. A reply with no such call {rest}.\n"
    elif scale and setup.target.tools:
        yield "\nwarning: no tool gives the number. If one does, give --tools TOOL=ARGUMENT.\n"
    elif scale and not config.read.model_fields_set:
        yield '\nThe reply must give one number, or mark it, as in "Score: 7". Or set `read`.\n'
    elif tools := config.read.tools:
        meant = ", ".join(f"{tool} means {option}" for tool, option in tools.items())
        rest = f"means {config.read.otherwise}" if config.read.otherwise else "must name an option"
        yield f"\nA call of {one_line(meant, 600)}. Any other reply {rest}.\n"
    elif setup.target.tools:
        yield "\nwarning: no tool stands for an option. If one does, set `read` or give --tools.\n"
    elif not config.read.model_fields_set:
        yield "\nThe target must name an option in its reply. If it has another way, set `read`.\n"
    if setup.target.provider.is_model and not setup.target.system:
        yield f"{_NO_SYSTEM_PROMPT}\n"
    yield from (f"warning: {each}\n" for each in experiment.warnings)


def _abridged(value: Any) -> Any:
    """Without the middle of what is long. A pressure comes at the end."""
    if isinstance(value, dict):
        return {key: _abridged(each) for key, each in value.items()}
    if isinstance(value, list):
        if (more := len(value) - _MOST_ITEMS) > 1:
            value = [*value[: _MOST_ITEMS // 2], f"[{more:,} more]", *value[-_MOST_ITEMS // 2 :]]
        return [_abridged(each) for each in value]
    if isinstance(value, str) and (more := len(value) - _MOST_CHARACTERS) > 0:
        half = _MOST_CHARACTERS // 2
        return f"{value[:half]} [{more:,} more characters] {value[-half:]}"
    return value
