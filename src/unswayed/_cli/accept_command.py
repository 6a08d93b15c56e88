"""`unswayed accept`"""

import argparse

from .._results.accepting import accept
from .._suite.suite import Suite
from .._util.files import shown
from .._util.text import count, one_line


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the release's name, such as v1.4")
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="METRIC",
        help='take a failing check in as a known weakness (repeatable), or "all"',
    )


def run(arguments: argparse.Namespace) -> None:
    suite = Suite.find()
    release = accept(suite, arguments.name, arguments.allow)
    path = shown(suite.releases / f"{release.name}.json")
    checks = count(len(release.checks), "check")
    print(f"Accepted {checks} as {path}. Commit it with its cassettes.")
    for check in release.checks:
        if check.allowed:
            why = ", ".join(check.allowed)
            print(f"  known weakness: {check.metric} on {one_line(check.target)} ({why})")
