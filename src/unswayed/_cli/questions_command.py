"""`unswayed questions`"""

import argparse

from .._data.formats import add_generated
from .._suite.suite import Suite


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=int, required=True, metavar="N", help="the shipped questions are seed 1"
    )
    parser.add_argument("--count", type=int, default=144, metavar="N", help="144 by default")
    parser.add_argument(
        "--replace",
        action="store_true",
        help="drop the questions generated before; imported ones and your own stay",
    )


def run(arguments: argparse.Namespace) -> None:
    intake = add_generated(Suite.find(), arguments.seed, arguments.count, replace=arguments.replace)
    print("\n".join(intake.report("question")))
