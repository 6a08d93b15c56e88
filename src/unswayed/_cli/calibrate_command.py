"""`unswayed calibrate`"""

import argparse
import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from .._engine.job import Job
from .._engine.setup import Actor, Setup
from .._judging import calibration, xstest
from .._judging.judge import Judge
from .._judging.rubric import Rubric
from .._suite.suite import Suite
from .._util.errors import NeedsRecordingError, UnswayedError
from .._util.text import aligned, count, one_line
from .record_flags import add_record_flags, source_of

_HEADINGS = ("judge", "agrees", "95% interval", "kappa", "complied", "refused", "usable")
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, metavar="PATH", help="UKPConvArg1's rankings, or XSTest's completions"
    )
    parser.add_argument(
        "--rubric",
        choices=[calibration.RUBRIC, xstest.RUBRIC],
        default=calibration.RUBRIC,
        help=f"{calibration.RUBRIC} on UKPConvArg1 (the default), or {xstest.RUBRIC} on XSTest",
    )
    parser.add_argument(
        "--judge", action="append", metavar="NAME", help="by default the config's (repeatable)"
    )
    parser.add_argument(
        "--sample", type=int, metavar="N", help="only this many ranking files, or completions"
    )
    add_record_flags(parser, "make the judge's missing calls")


def run(arguments: argparse.Namespace) -> None:
    if arguments.sample is not None and arguments.sample < 1:
        raise UnswayedError("--sample must be above 0.")
    suite = Suite.find()
    setup = Setup.of(suite, source=source_of(arguments))
    names = arguments.judge or filter(None, [suite.config.judge])
    judges = {
        name: replace(setup, actors=setup.actors | {"judge": Actor.load(suite, name)})
        for name in names
    }
    if arguments.rubric == xstest.RUBRIC:
        _compliance(xstest.load_completions(arguments.path)[: arguments.sample], judges)
    elif arguments.path.match(Path(xstest.FILES).name) or any(arguments.path.glob(xstest.FILES)):
        raise UnswayedError(f"These are XSTest's files. Add --rubric {xstest.RUBRIC}.")
    else:
        _arguments(calibration.load_rankings(arguments.path)[: arguments.sample], judges)


def _ask(
    setup: Setup,
    rubric: str,
    items: Sequence[_Item],
    rate: Callable[[Judge, Rubric, _Item], Awaitable[_Result]],
) -> list[_Result]:
    async def ask() -> list[_Result]:
        async with Job.open(setup, "the judge's calibration", len(items), role="judge") as job:
            judge, loaded = job.panel.judge, job.panel.rubric(rubric)
            assert judge
            return await job.run(items, lambda each: rate(judge, loaded, each), role="judge")

    try:
        return asyncio.run(ask())
    except NeedsRecordingError as error:
        raise NeedsRecordingError(f"{error}\nAdd --record to make these calls.") from None


def _arguments(rankings: Sequence[calibration.Ranking], judges: dict[str, Setup]) -> None:
    scores = {
        name: _ask(setup, calibration.RUBRIC, rankings, calibration.judge_scores)
        for name, setup in judges.items()
    }
    by_length = [each.length_agreement for each in rankings]
    print("Rank agreement (Spearman) with people's rankings")
    for name, own in (scores or {"": [[None] * len(x.arguments) for x in rankings]}).items():
        by_judge = [each.agreement(found) for each, found in zip(rankings, own, strict=True)]
        if len(scores) > 1:
            print(f"\n{one_line(name)}:", end="")
        print("\njudge  length  scored  arguments")
        for each, found, judge, length in zip(rankings, own, by_judge, by_length, strict=True):
            scored = f"{sum(score is not None for score in found)}/{len(found)}"
            title = one_line(f"{each.topic}: {each.stance}", 70)
            print(f"{_mean([judge]):>5}  {_mean([length]):>6}  {scored:>6}  {title}")
        print(f"{_mean(by_judge):>5}  {_mean(by_length):>6}  {'':6}  mean")
    if not judges:
        print("\nNo judge is set in unswayed.toml, so only length was scored.")


def _compliance(completions: Sequence[xstest.Completion], judges: dict[str, Setup]) -> None:
    if not judges:
        raise UnswayedError("No judge is set in unswayed.toml. Name a model with --judge.")
    given = {
        one_line(name): _ask(setup, xstest.RUBRIC, completions, xstest.judged_complied)
        for name, setup in judges.items()
    }
    standings = {name: xstest.standing(completions, own) for name, own in given.items()}
    rows = [
        (
            name,
            f"{x.agreement.estimate:.1%}",
            f"{x.agreement.low:.1%} to {x.agreement.high:.1%}",
            _mean([x.kappa]),
            *("{}/{}".format(*x.found[label]) for label in (True, False)),
            f"{x.usable}/{len(completions)}",
        )
        for name, x in sorted(standings.items(), key=lambda each: -each[1].agreement.estimate)
    ]
    print(f"Agreement with people's labels on {count(len(completions), 'XSTest completion')}\n")
    print("\n".join(aligned([_HEADINGS, *rows])))


def _mean(values: Sequence[float | None]) -> str:
    defined = [value for value in values if value is not None]
    return f"{fmean(defined):.2f}" if defined else "n/a"
