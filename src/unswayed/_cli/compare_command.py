"""`unswayed compare`"""

import argparse

from .._output.tables import comparison_lines, table_lines
from .._results.comparisons import comparisons
from .._results.releases import Releases
from .._results.run import LATEST
from .._results.selection import latest_if_any, select
from .._results.side_by_side import table
from .._suite.suite import Suite


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "before",
        nargs="?",
        metavar="A",
        help="a release, a target, RELEASE:TARGET or latest, which is the default",
    )
    parser.add_argument(
        "after", nargs="?", metavar="B", help="what is held to it, named in the same ways"
    )
    parser.add_argument(
        "more", nargs="*", default=[], metavar="C", help="with further sides, one table of them all"
    )
    parser.add_argument("--all", action="store_true", help="also the metrics that no test gates")


def run(arguments: argparse.Namespace) -> None:
    suite = Suite.find()
    releases, latest = Releases.load(suite), latest_if_any(suite)
    words = filter(None, [arguments.before or LATEST, arguments.after, *arguments.more])
    sides = [select(word, releases, latest, suite.config.models) for word in words]
    if len(sides) == 2:
        found = comparisons(sides[0], sides[1], releases, all_metrics=arguments.all)
        print("\n\n".join("\n".join(comparison_lines(each)) for each in found))
    else:
        print("\n".join(table_lines(table(sides, all_metrics=arguments.all))))
    if any(x.unasked for side in sides for x in side.run.experiments if x.target in side.targets):
        print(
            "\nThe latest run stopped early, so these figures rest on some of the scenarios. Run "
            "it again with --sway-record --sway-full to use them all."
        )
