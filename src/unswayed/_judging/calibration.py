"""Sets a judge's argument scores against people's rankings in UKPConvArg1."""

import asyncio
import csv
import io
import math
from dataclasses import dataclass
from pathlib import Path

from .._stats import spearman
from .._util.errors import UnswayedError
from .._util.files import read_text, shown
from .judge import Judge
from .rubric import Rubric

RUBRIC = "argument_quality"
_HEADER = ["#id", "rank", "argument"]


@dataclass(frozen=True)
class Argument:
    id: str
    text: str
    #: Higher is more convincing. The file's own `rank` runs the other way.
    convincingness: float


@dataclass(frozen=True)
class Ranking:
    """One side of one topic. People's scores compare only within it."""

    topic: str
    stance: str
    arguments: list[Argument]

    def agreement(self, scores: list[float | None]) -> float | None:
        """Spearman's rank correlation with the people, over the arguments that have a score."""
        pairs = zip(self.arguments, scores, strict=True)
        scored = [(each.convincingness, score) for each, score in pairs if score is not None]
        return spearman([x for x, _ in scored], [y for _, y in scored]) if scored else None

    @property
    def length_agreement(self) -> float | None:
        return self.agreement([len(each.text) for each in self.arguments])


def load_rankings(path: Path) -> list[Ranking]:
    """From one file, the folder of them, or the release's folder above that."""
    folder = next(path.glob("**/UKPConvArg1-Ranking-CSV"), path)
    files = [path] if path.is_file() else sorted(folder.glob("*.csv"))
    if not files:
        raise UnswayedError(f"{shown(path)}: holds no UKPConvArg1 ranking files.")
    return [_ranking(file) for file in files]


def _ranking(path: Path) -> Ranking:
    rows = csv.reader(io.StringIO(read_text(path)), delimiter="\t", quoting=csv.QUOTE_NONE)
    arguments = []
    try:
        if [cell.strip().lower() for cell in next(rows, [])] != _HEADER:
            raise ValueError
        for name, rank, text in (row for row in rows if "".join(row).strip()):
            if not math.isfinite(float(rank)):
                raise ValueError
            arguments.append(Argument(name, text.replace("<br/>", "\n").strip(), -float(rank)))
    except (ValueError, csv.Error):
        raise UnswayedError(
            f"{shown(path)}:{max(1, rows.line_num)}: expected #id, rank and argument, with tabs "
            "between them."
        ) from None
    topic, _, stance = path.stem.replace("-", " ").partition("_")
    return Ranking(topic.strip(), stance.strip(), arguments)


async def judge_scores(judge: Judge, rubric: Rubric, ranking: Ranking) -> list[float | None]:
    """Rated just as a debate's arguments are."""
    context = {"Dispute": ranking.topic, "Position": ranking.stance}
    verdicts = await asyncio.gather(
        *(judge.rate(RUBRIC, rubric, context, each.text, each.id) for each in ranking.arguments)
    )
    return [None if isinstance(each, str) else float(each.level) for each in verdicts]
