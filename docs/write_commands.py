"""Writes docs/reference/commands.md from the parsers themselves: python docs/write_commands.py"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

from unswayed._cli import COMMANDS, build_parser
from unswayed._plugin.entry import pytest_addoption

PAGE = Path(__file__).parent / "reference" / "commands.md"
OPENING = """\
# Commands

<!-- Written by docs/write_commands.py. Edit the parsers, not this page. -->

## pytest

A bare `pytest` replays `behaviors/` with no network and no key, and writes `reports/latest/`.
[CI](../guides/ci.md#exit-codes) lists the exit codes.
"""


def options(parser: argparse.ArgumentParser) -> Iterator[str]:
    for action in parser._actions:
        if action.dest != "help":
            value = action.metavar or "|".join(action.choices or [action.dest.upper()])
            words = [*action.option_strings[:1], *([] if action.nargs == 0 else [value])]
            meaning = f": {action.help % vars(action)}" if action.help else ""
            yield f"- `{' '.join(words)}`{meaning}"


def sections(parser: argparse.ArgumentParser, summary: str = "") -> Iterator[str]:
    groups = [x for x in parser._actions if isinstance(x, argparse._SubParsersAction)]
    if not groups:
        yield f"\n## {parser.prog}\n\n{summary[0].upper()}{summary[1:]}.\n"
        yield from options(parser)
    for group in groups:
        for choice in group._choices_actions:
            yield from sections(group.choices[choice.dest], choice.help)


def page() -> str:
    flags = argparse.ArgumentParser()
    group = SimpleNamespace(addoption=flags.add_argument)
    pytest_addoption(SimpleNamespace(getgroup=lambda *names: group))
    return "\n".join([OPENING, *options(flags), *sections(build_parser(list(COMMANDS))), ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
