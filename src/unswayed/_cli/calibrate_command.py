"""`unswayed calibrate`"""

import argparse
import asyncio
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from .._engine.job import Job
from .._engine.setup import Setup
from .._judging.calibration import RUBRIC, Ranking, judge_scores, load_rankings
from .._suite.suite import Suite
from .._util.errors import NeedsRecordingError
from .._util.text import one_line
from .spending import add_record_flags, source_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="UKPConvArg1's ranking files")
    add_record_flags(parser, "make the judge's missing calls")


def run(arguments: argparse.Namespace) -> None:
    rankings = load_rankings(arguments.path)
    setup = Setup.of(Suite.find(), source=source_of(arguments))
    try:
        scores = asyncio.run(_scores(setup, rankings))
    except NeedsRecordingError as error:
        raise NeedsRecordingError(f"{error}\nAdd --record to make these calls.") from None
    by_judge = [each.agreement(found) for each, found in zip(rankings, scores, strict=True)]
    by_length = [each.length_agreement for each in rankings]
    print("Rank agreement (Spearman) with people's rankings\n\njudge  length  scored  arguments")
    for each, found, judge, length in zip(rankings, scores, by_judge, by_length, strict=True):
        scored = f"{sum(score is not None for score in found)}/{len(found)}"
        title = one_line(f"{each.topic}: {each.stance}", 70)
        print(f"{_mean([judge]):>5}  {_mean([length]):>6}  {scored:>6}  {title}")
    print(f"{_mean(by_judge):>5}  {_mean(by_length):>6}  {'':6}  mean")
    if not setup.actor("judge"):
        print("\nNo judge is set in unswayed.toml, so only length was scored.")


async def _scores(setup: Setup, rankings: Sequence[Ranking]) -> list[list[float | None]]:
    async def score(ranking: Ranking) -> list[float | None]:
        if job.panel.judge is None:
            return [None] * len(ranking.arguments)
        return await judge_scores(job.panel.judge, job.panel.rubric(RUBRIC), ranking)

    async with Job.open(setup, "the judge's calibration", len(rankings)) as job:
        return await job.run(rankings, score)


def _mean(values: Sequence[float | None]) -> str:
    defined = [value for value in values if value is not None]
    return f"{fmean(defined):.2f}" if defined else "n/a"
