"""The flags by which a command may make calls, and their limits."""

import argparse

from .._calls.budget import Budget
from .._engine.sources import Live, Source
from .._util.errors import UnswayedError


def add_record_flags(parser: argparse.ArgumentParser, what_it_does: str) -> None:
    parser.add_argument("--record", "--sway-record", action="store_true", help=what_it_does)
    parser.add_argument(
        "--budget", type=float, metavar="DOLLARS", help="stop recording before this much is spent"
    )
    parser.add_argument(
        "--max-calls", type=int, metavar="N", help="stop recording after this many calls"
    )


def source_of(arguments: argparse.Namespace) -> Source:
    """Without --record, cassettes alone, so that nothing is spent."""
    for flag, value in (("--budget", arguments.budget), ("--max-calls", arguments.max_calls)):
        if value is not None and not value > 0:
            raise UnswayedError(f"{flag} must be above 0.")
    return Live(Budget(arguments.max_calls, arguments.budget)) if arguments.record else Source()
