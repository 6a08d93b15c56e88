"""`unswayed sheet`"""

import argparse
import shlex
from pathlib import Path

from .._judging.audit_sample import FIRST_SAMPLE
from .._judging.rating import Rating, store_ratings
from .._judging.rubric import load_rubric
from .._judging.sheet import read_sheet, write_sheet
from .._suite.private import keep_private
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import shown
from .._util.text import count


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    write = actions.add_parser("write", help="write the replies that no person has rated yet")
    write.add_argument("path", type=Path, metavar="FILE", help="a new .csv or .xlsx file")
    write.add_argument(
        "-k", dest="keyword", metavar="EXPRESSION", help="select tests, as in pytest"
    )
    write.add_argument(
        "--target", action="append", metavar="NAME", help="by default the config's (repeatable)"
    )
    write.add_argument("--rubric", action="append", metavar="NAME", help="only this (repeatable)")
    write.add_argument("--unrated", action="store_true", help="only those with no score at all")
    audit = actions.add_parser("audit", help="write a random sample of what the judge rated")
    audit.add_argument("path", type=Path, metavar="FILE", help="a new .csv or .xlsx file")
    audit.add_argument(
        "--scenarios",
        type=int,
        default=FIRST_SAMPLE,
        metavar="N",
        help=f"the sample for each check, with those already rated (default {FIRST_SAMPLE})",
    )
    audit.add_argument(
        "--metric", action="append", metavar="NAME", help="only this check (repeatable)"
    )
    read = actions.add_parser("read", help="store a filled-in sheet in judges/")
    read.add_argument("path", type=Path, metavar="FILE", help="the sheet, as .csv or .xlsx")
    read.add_argument("--encoding", metavar="NAME", help="of a CSV file that is not UTF-8")
    read.add_argument("--rater", required=True, metavar="NAME", help="who rated it")
    read.add_argument(
        "--kind", required=True, choices=["person", "model"], help="what the rater is"
    )


def run(arguments: argparse.Namespace) -> None:
    {"write": _write, "audit": _audit, "read": _read}[arguments.action](Suite.find(), arguments)


def _write(suite: Suite, arguments: argparse.Namespace) -> None:
    from .._engine.setup import Setup
    from .._plugin.driver import drive

    for name in arguments.rubric or ():
        load_rubric(suite.judges, name)
    setups = {name: Setup.of(suite, name) for name in arguments.target or [suite.config.target]}
    results = drive(suite, setups, arguments.keyword).experiments
    trials = (trial for result in results for trial in result.trials())
    wanted = [
        rating
        for trial in trials
        for rating in trial.ratings.values()
        if (rating.level is None if arguments.unrated else rating.by != "person")
        and rating.rubric in (arguments.rubric or [rating.rubric])
    ]
    _save(arguments.path, wanted, suite)


def _audit(suite: Suite, arguments: argparse.Namespace) -> None:
    from .audit_sheet import draw

    if arguments.scenarios < 1:
        raise UnswayedError("--scenarios must be above 0.")
    wanted = draw(suite, arguments.metric or (), arguments.scenarios)
    _save(arguments.path, wanted, suite, audit=True)


def _save(path: Path, ratings: list[Rating], suite: Suite, *, audit: bool = False) -> None:
    if not ratings:
        print("There is nothing to rate, so no sheet was written.")
        return
    keep_private(suite, path)
    rows = write_sheet(path, ratings, suite.judges, audit=audit)
    print(
        f"Wrote {count(rows, 'row')} to {shown(path)}. Fill in the level column, then:\n"
        f"  unswayed sheet read {shlex.quote(shown(path))} --rater NAME --kind person"
    )


def _read(suite: Suite, arguments: argparse.Namespace) -> None:
    rater = arguments.rater.strip()
    if not rater or not rater.isprintable():
        raise UnswayedError("--rater needs a name.")
    sheet = read_sheet(arguments.path, suite.judges, rater, arguments.kind, arguments.encoding)
    if not sheet.ratings:
        raise UnswayedError(f"{shown(arguments.path)}: no row has a level yet.")
    for store, ratings in sheet.ratings.items():
        path, new = store_ratings(suite.judges, ratings, rater, store)
        print(
            f"Stored {count(new, 'rating')} in {shown(path)}; {len(ratings) - new:,} already "
            f"there, {count(sheet.blank, 'row')} left blank."
        )
    if "audits" in sheet.ratings:
        gaps = "An audit counts only up to its first gap, so fill in the rest. " * bool(sheet.blank)
        print(f"{gaps}Run `pytest` for the corrected figures.")
