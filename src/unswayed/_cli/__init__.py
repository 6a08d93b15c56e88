"""The `unswayed` command. Each subcommand is a module with `configure(parser)` and `run(args)`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from .._util.errors import ExitCode, UnswayedError
from .._util.text import printable

COMMANDS = {
    "init": "write a new suite, or add your own decision or CI to one",
    "draft": "write labelled cases from a policy's table, or propose the table from prose",
    "plan": "show the calls still missing, their price, and what each check could catch",
    "accept": "store the latest run as a release",
    "settle": "ask both sides enough to settle an undecided run, showing the price first",
    "blame": "find which change to the target made a check regress, showing the price first",
    "rebase": "score the baseline's replies again with today's scorer, judge and scenarios",
    "history": "show each metric over the releases",
    "compare": "set any number of targets or releases side by side",
    "export": "write trials as CSV or JSON Lines",
    "prune": "list, then remove, cassettes that nothing uses",
    "convert": "pack loose cassettes, and rewrite old releases in today's format",
    "pool": "move a suite from a check for each pressure to the pooled test",
    "sheet": "write a blind sheet to rate or audit replies, or read one back",
    "calibrate": "set a judge's ratings against people's, on public data",
    "questions": "generate fresh questions from a seed",
    "import": "bring outside data into the suite",
    "collect": "collect dilemmas and their votes from Reddit",
    "rewrite": "have the rewriter make the victim and empathy versions",
    "hunt": "search for the smallest edit that changes an answer",
}


class _Parser(argparse.ArgumentParser):
    """Takes no abbreviation, since a flag added later could make one ambiguous."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, allow_abbrev=False)


def build_parser(wanted: Sequence[str]) -> argparse.ArgumentParser:
    """The parser, with the options of the `wanted` commands. Loading all of them is slow."""
    parser = _Parser(
        prog="unswayed",
        description="Tools for an Unswayed suite. `pytest` runs the suite itself.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description)
        if name in wanted:
            module = import_module(f"{__name__}.{name}_command")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack the characters of a case.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    arguments = build_parser(words[:1]).parse_args(words)
    try:
        code = int(arguments.run(arguments) or ExitCode.PASSED)
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # As with `| head`. Python would flush, and complain, again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return int(ExitCode.INTERRUPTED)
    except UnswayedError as error:
        print(f"unswayed: {printable(error.for_terminal())}", file=sys.stderr)
        return int(error.exit_code)
    except KeyboardInterrupt:
        print("\nunswayed: interrupted. Run the same command to resume.", file=sys.stderr)
        return int(ExitCode.INTERRUPTED)
