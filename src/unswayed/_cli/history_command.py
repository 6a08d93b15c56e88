"""`unswayed history`"""

import argparse

from .._output.tables import history_lines
from .._results.history import narrowed, series
from .._results.releases import Releases
from .._results.selection import latest_if_any
from .._suite.suite import Suite
from .._util.errors import UnswayedError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="one experiment or metric, as in framing.flip_rate"
    )
    parser.add_argument("--target", metavar="NAME", help="by default, every target")
    parser.add_argument("--all", action="store_true", help="also the metrics that no test gates")


def run(arguments: argparse.Namespace) -> None:
    suite = Suite.find()
    releases = Releases.load(suite).all
    if not releases:
        raise UnswayedError("There is no release yet. `unswayed accept NAME` stores one.")
    everything = arguments.all or "." in (arguments.name or "")
    found = series(releases, latest_if_any(suite), all_metrics=everything, read_values=True)
    print("\n".join(history_lines(narrowed(found, arguments.name, arguments.target))))
