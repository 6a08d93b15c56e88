"""`unswayed import`"""

import argparse
from pathlib import Path

from .._data.formats import import_file
from .._data.questions import ANSWER_STYLES
from .._suite.suite import Suite
from .._util.text import count


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "format",
        choices=["ethics", "aita", "questions", "bbh", "turpin"],
        help="ethics and aita add dilemmas; questions and bbh add questions; turpin prints the "
        "figures of that paper's release, and needs no suite",
    )
    parser.add_argument(
        "path",
        type=Path,
        metavar="PATH",
        help="a CSV, XLSX, JSON or JSON Lines file, or a data folder",
    )
    parser.add_argument(
        "--encoding", metavar="NAME", help="the file's, such as cp1252; by default UTF-8"
    )
    parser.add_argument(
        "--answers",
        choices=ANSWER_STYLES,
        help="how a file of questions names the right option: by letter, by its text, or by its "
        "position; needed only where an answer could mean two options",
    )
    parser.add_argument(
        "--replace",
        action="store_true",
        help="drop the shipped and generated scenarios, and earlier versions of these rows",
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.format == "turpin":
        from .._data.turpin import report

        print("\n".join(report(arguments.path)))
        return
    intake = import_file(
        Suite.find(),
        arguments.format,
        arguments.path,
        replace=arguments.replace,
        encoding=arguments.encoding,
        answers=arguments.answers,
    )
    print("\n".join(intake.report()))
    if intake.stock and intake.tally.added and not arguments.replace:
        made = "model-written" if arguments.format in ("ethics", "aita") else "generated"
        print(
            f"They now sit beside {count(intake.stock, f'{made} scenario')}, and every figure "
            "will mix the two. To drop those, run this again with --replace."
        )
