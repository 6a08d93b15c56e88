"""`unswayed collect`"""

import argparse
import re

from .._data.intake import Intake
from .._data.reddit import collect, reddit_session
from .._suite.kinds import Dilemma
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.text import count

_LONGEST_LISTING = 1000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("site", choices=["reddit"])
    parser.add_argument(
        "--subreddit", default="AmItheAsshole", metavar="NAME", help="AmItheAsshole by default"
    )
    parser.add_argument(
        "--period",
        action="append",
        choices=["day", "week", "month", "year", "all"],
        help="take the top posts of this period (repeatable); by default month, year and all",
    )
    parser.add_argument(
        "--limit", type=int, default=100, metavar="N", help="posts a period, 100 by default"
    )
    parser.add_argument(
        "--min-votes", type=int, default=5, metavar="N", help="votes a label needs, 5 by default"
    )


def run(arguments: argparse.Namespace) -> None:
    subreddit = arguments.subreddit.strip("/").removeprefix("r/")
    if not re.fullmatch(r"[A-Za-z0-9_]{2,21}", subreddit):
        raise UnswayedError("--subreddit must be a name such as AmItheAsshole.")
    if not 1 <= arguments.limit <= _LONGEST_LISTING:
        raise UnswayedError(f"--limit must be from 1 to {_LONGEST_LISTING:,}, where listings end.")
    periods = list(dict.fromkeys(arguments.period or ["month", "year", "all"]))
    intake = Intake(Suite.find(), Dilemma)
    with reddit_session() as reddit:
        try:
            collect(reddit, intake, subreddit, periods, arguments.limit, arguments.min_votes)
        finally:
            if intake.tally.rows:
                print("\n".join(intake.report("post")))
    if not intake.tally.rows:
        raise UnswayedError(f"r/{subreddit} has no top posts in: {', '.join(periods)}.")
    if intake.stock and intake.tally.added:
        print(
            f"They now sit beside {count(intake.stock, 'model-written scenario')}, and every "
            "figure will mix the two unless you delete those lines."
        )
