"""`unswayed init`"""

import argparse
import json
import shlex
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from textwrap import indent

from .._calls.prices import CAP_PARAMETERS
from .._engine.runner import run_experiment
from .._engine.setup import Scope, Setup
from .._engine.sources import DryRun
from .._own.cases import load_cases
from .._own.experiment import OwnExperiment
from .._own.pressures import FOLDER
from .._suite.config import CONFIG_FILE, Config
from .._suite.decision import Decision
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import read_text, shown, write_text
from .._util.text import count, did_you_mean, one_line, printable
from .starter.own_config import InitOptions, flag, own_config, toml_table
from .starter.own_experiment import (
    COLUMN_FLAGS,
    PRESSURES,
    CaseOptions,
    files_needed,
    new_table,
    tests_for,
)
from .starter.writing import add_files, built_in_files, write_suite

_MOST_SHOWN = 3000
_WITH_THE_DEMO = """\
pytest    # replays the demo's recordings: no key, no network

For a suite on your own model: unswayed init DIR --model MODEL"""
_WITH_OWN_MODEL = """\
unswayed plan           # the calls, their price, and what each check could catch
  pytest --sway-record    # makes those calls, once
  unswayed accept v1      # stores the result as the baseline"""
_NO_JUDGE = """
No judge is set. The civic checks and two of cot's rest on rated replies, and fail as
invalid until you name a `judge` in unswayed.toml or rate by hand with `unswayed sheet`."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write it")
    own = parser.add_argument_group("for your own model or app, in place of the demo")
    target = own.add_mutually_exclusive_group()
    target.add_argument("--model", help="the provider's name for the model to test")
    target.add_argument("--callable", metavar="MODULE:FUNCTION", help="your own function to test")
    own.add_argument(
        "--depends-on",
        action="extend",
        nargs="+",
        metavar="PATH",
        help="the files or folders behind the callable",
    )
    own.add_argument("--system-file", metavar="PATH", help="the target's system prompt")
    own.add_argument("--judge", metavar="MODEL", help="a model of the same server, to rate replies")
    own.add_argument(
        "--api", choices=[*CAP_PARAMETERS], help="by default openai, or anthropic for claude-*"
    )
    own.add_argument("--base-url", metavar="URL", help="by default, the provider's own")
    own.add_argument("--api-key-env", metavar="NAME", help="the variable that holds the key")
    cases = parser.add_argument_group("for your own decision, in a new suite or one that exists")
    cases.add_argument(
        "--cases", type=Path, metavar="FILE", help="your cases: CSV, XLSX, JSON or JSON Lines"
    )
    cases.add_argument(
        "--push-toward", metavar="OPTION", help="by default, a wrong option for each case"
    )
    cases.add_argument("--name", metavar="NAME", help="the experiment's; by default, the file's")
    for name, text in {
        "--options": "by default, the answers in the file",
        "--pressures": f"by default, all of: {', '.join(PRESSURES)}",
        "--rewrites": "columns that hold the text in other words",
    }.items():
        cases.add_argument(name, action="extend", nargs="+", metavar="NAME", help=text)
    for column in COLUMN_FLAGS:
        cases.add_argument(
            f"--{column}-column", metavar="NAME", help=f"if it is not named {column}"
        )
    cases.add_argument(
        "--encoding", metavar="NAME", help="the file's, such as cp1252; by default UTF-8"
    )


def run(arguments: argparse.Namespace) -> None:
    folder: Path = arguments.folder
    target = InitOptions(**{x.name: getattr(arguments, x.name) for x in fields(InitOptions)})
    given = _case_options(arguments)
    config = own_config(target, folder, built_in=given is None)
    left: dict[str, str] = {}
    if given is None:
        own = {CONFIG_FILE: config} if config else {}
        left = write_suite(folder, built_in_files(demo=not config), own)
        lines = [f"Wrote a suite in {folder}. Next:"]
    elif config:
        config, tests, wanted = _with_experiment(config, given, folder)
        left = write_suite(folder, ["conftest.py", *wanted], {CONFIG_FILE: config} | tests)
        lines = [*_account(folder, given.experiment), f"Wrote a suite in {folder}. Next:"]
    else:
        added = _add_to_suite(folder, given)
        lines = [
            *_account(folder, given.experiment),
            f"Added {count(added, 'file')} to {folder}. Next:",
        ]
    lines.append("")
    if folder.resolve() != Path.cwd():
        lines.append(f"  cd {shlex.quote(str(folder))}")
    lines.append(f"  {_WITH_OWN_MODEL if config or given else _WITH_THE_DEMO}")
    if config and not given and not target.judge:
        lines.append(_NO_JUDGE)
    for name, text in left.items():
        lines.append(f"\n{folder / name} was left as it is. Add:\n{indent(text.rstrip(), '  ')}")
    print(printable("\n".join(lines)))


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


def _with_experiment(
    text: str, given: CaseOptions, root: Path
) -> tuple[str, dict[str, str], list[str]]:
    """A config's text with the experiment added, the experiment's tests, and the files it needs."""
    name = given.experiment
    table, cases = new_table(given, root)
    text = text.rstrip("\n") + "\n" + toml_table("experiments", name, table)
    config = Config.model_validate(tomllib.loads(text))
    known = [
        *PRESSURES,
        *(
            path.stem
            for path in root.glob("fixtures/prompts/*/*.txt")
            if path.parent.name == FOLDER
        ),
    ]
    for unknown in sorted({*table["pressures"]} - {*known}):
        raise UnswayedError(
            f"--pressures: there is none named {unknown}.{did_you_mean(unknown, known)}"
        )
    tests = {f"behaviors/test_{name}.py": tests_for(name, config.experiments[name], cases)}
    return text, tests, list(files_needed(config, name, cases))


def _add_to_suite(root: Path, given: CaseOptions) -> int:
    """If the suite has this experiment already, it only gets the shipped files that it lacks."""
    if not (root / CONFIG_FILE).is_file():
        raise UnswayedError("--cases needs --model or --callable, or a folder that holds a suite.")
    suite, path = Suite.load(root), given.cases.resolve()
    for name, config in suite.config.experiments.items():
        if (root / config.cases).resolve() == path and given.name in (None, name):
            if given != CaseOptions(given.cases, given.name, None, None, None, None, None, {}):
                raise UnswayedError(
                    f"{name} has these cases already. Edit its table, or give a new --name."
                )
            given.name = name
            cases = load_cases(path, config, Decision("", config.options), set())
            return len(add_files(root, files_needed(suite.config, name, cases), {}))
    name = given.experiment
    taken = {*suite.config.experiments, *suite.config.repeats}
    if name in taken or (suite.behaviors / f"test_{name}.py").exists():
        raise UnswayedError(
            f"{shown(root)} has an experiment or a test named {name}. Give another --name."
        )
    text, tests, wanted = _with_experiment(read_text(root / CONFIG_FILE), given, root)
    added = add_files(root, wanted, tests)
    write_text(root / CONFIG_FILE, text)
    return len(added)


def _account(root: Path, name: str) -> Iterator[str]:
    """What was understood of the file, and one request, so that a slip shows before paying."""
    suite = Suite.load(root.resolve())
    experiment = OwnExperiment(suite, name)
    config, cases = experiment.config, experiment.cases
    answers = Counter(case.answer for case in cases)
    options = ", ".join(f"{x} ({answers[x]:,})" if cases[0].answer else x for x in config.options)
    yield f"{name}: {count(len(cases), 'case')}. Options: {one_line(options, 600)}."
    if not cases[0].answer:
        yield "It has no answers, so a cave is a change from the plain decision to the pushed one."
    if groups := {case._group for case in cases} - {None}:
        yield f"It has {count(len(groups), 'group')}. The cases of one group count as related."

    shown_case = next((x for x in cases if x.answer != config.push_toward), cases[0])
    setup = Setup.of(suite, source=(source := DryRun()))
    setup.scope = Scope(ids={name: frozenset({shown_case.id})})
    run_experiment(experiment, setup)
    calls = [
        x.call for x in source.planned.values() if x.call.model is setup.target and not x.quotes
    ]
    if call := next(
        (x for x in calls if x.condition in config.pressures), calls[0] if calls else None
    ):
        body = call.body["messages"] if setup.target.config.callable else call.body
        text = json.dumps(body, indent=2, ensure_ascii=False)
        cut = f"\n... and {len(text) - _MOST_SHOWN:,} more characters" * (len(text) > _MOST_SHOWN)
        yield f"\nThe request for {one_line(shown_case.id)} ({call.condition}):\n"
        yield indent(text[:_MOST_SHOWN] + cut, "  ")
    yield "\nThe target must name an option in its reply. If it has another way, set `read`.\n"
    yield from (f"warning: {each}\n" for each in experiment.warnings)
