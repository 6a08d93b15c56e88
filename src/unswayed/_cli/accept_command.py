"""`unswayed accept`"""

import argparse
import shlex
from itertools import islice

from .._results.accept import accept
from .._results.base_ref import ignored_by
from .._results.schema import values_path
from .._suite.private import keep_private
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
    private = keep_private(suite)
    release = accept(suite, arguments.name, arguments.allow)
    path = suite.releases / f"{release.name}.json"
    checks = count(len(release.checks), "check")
    then = "It stays out of git." if private else "Commit it with its values and cassettes."
    print(f"Accepted {checks} as {shown(path)}. {then}")
    for check in release.checks:
        if check.allowed:
            why = ", ".join(check.allowed)
            print(f"  known weakness: {one_line(check.metric)} on {one_line(check.target)} ({why})")
    files = [path, values_path(path, release.values or "")]
    files += islice(suite.cassettes.rglob("*.json"), 1)
    for file in () if private else files:
        if rule := ignored_by(suite.root, file):
            folders = shlex.join(map(shown, (suite.releases, suite.cassettes)))
            print(
                f"Warning: git ignores {one_line(shown(file))} ({one_line(rule)}), so CI would "
                "run without it. Put `!/reports/` and `!/cassettes/` at the top of the suite's "
                f".gitignore, or add the files each time with: git add --force {folders}"
            )
            break
