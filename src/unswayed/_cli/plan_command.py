"""`unswayed plan`"""

import argparse
import shlex

from .._suite.suite import Suite
from .._util.text import printable
from .plan.dry_run import make_plan
from .plan.text import describe


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        action="append",
        metavar="NAME",
        help="by default, the config's target (repeatable)",
    )
    parser.add_argument("-k", dest="keyword", metavar="EXPRESSION", help="as pytest's -k")
    parser.add_argument("--rerecord", action="store_true", help="plan a new take of the target")


def run(arguments: argparse.Namespace) -> None:
    suite = Suite.find()
    chosen = list(dict.fromkeys(arguments.target or ()))
    plan = make_plan(suite, chosen or [suite.config.target], arguments.keyword, arguments.rerecord)
    command = ["pytest", "--sway-rerecord" if arguments.rerecord else "--sway-record"]
    command += (f"--sway-target={name}" for name in chosen)
    command += ["-k", arguments.keyword] if arguments.keyword else []
    print(printable(describe(plan, shlex.join(command))))
