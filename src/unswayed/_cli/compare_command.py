"""`unswayed compare`"""

import argparse

from .._output.listing import comparison_lines, table_lines
from .._results.choosing import table
from .._results.comparing import comparisons
from .._results.releases import Releases
from .._results.selecting import latest_if_any, select
from .._suite.suite import Suite


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "before", metavar="A", help="the baseline: a release, a target, RELEASE:TARGET or latest"
    )
    parser.add_argument("after", metavar="B", help="what is held to it, named in the same ways")
    parser.add_argument(
        "more", nargs="*", default=[], metavar="C", help="with further sides, one table of them all"
    )
    parser.add_argument("--all", action="store_true", help="also the metrics that no test gates")


def run(arguments: argparse.Namespace) -> None:
    suite = Suite.find()
    releases, latest = Releases.load(suite), latest_if_any(suite)
    words = [arguments.before, arguments.after, *arguments.more]
    before, after, *more = (select(word, releases, latest) for word in words)
    if more:
        print("\n".join(table_lines(table([before, after, *more], all_metrics=arguments.all))))
        return
    found = comparisons(before, after, releases, all_metrics=arguments.all)
    print("\n\n".join("\n".join(comparison_lines(each)) for each in found))
