"""`unswayed rewrite`"""

import argparse

from .._data.rewrites import RewriteJob
from .._engine.setup import Setup
from .._suite.suite import Suite
from .._util.errors import NeedsRecordingError, UnswayedError
from .record_flags import add_record_flags, source_of


def configure(parser: argparse.ArgumentParser) -> None:
    add_record_flags(parser, "make the calls that are missing")
    parser.add_argument(
        "--attempts", type=int, default=1, metavar="N", help="asks for each rewrite, 1 by default"
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.attempts < 1:
        raise UnswayedError("--attempts must be above 0.")
    setup = Setup.of(Suite.find(), source=source_of(arguments))
    job = RewriteJob(setup, arguments.attempts)
    try:
        job.run()
    except NeedsRecordingError as error:
        raise NeedsRecordingError(
            f"{error}\nEach new rewrite then takes one more call to check. "
            "Make them with: unswayed rewrite --record"
        ) from None
    finally:
        print("\n".join(job.report()), flush=True)
