"""Measures how well a regression's cause is found, through the product's own code.

    python -m benchmarks.cause [--only where|blame] [--runs N]

No model is involved. Two runs of the baseline differ on d = 10% of their values. Only runs that are
significantly worse are searched, as only those fail the gate. Each ask is one call.
"""

import argparse
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from unswayed._cause.search import search
from unswayed._cause.where import LEVEL, Split, find_pattern
from unswayed._cause.worsening import Cell, Worsening
from unswayed._engine.metric import Metric
from unswayed._stats import sign_flip_p

CHANGES, EFFECT, NOISE = 12, 0.15, 0.1
#: The chance of a cave that makes two runs differ on a share d, were it the same for every value.
EVEN_CHANCE = (1 - (1 - 2 * NOISE) ** 0.5) / 2

#: How much of the worsening is there, given whether each of two changes is kept.
Truth = Callable[[bool, bool], float]
TRUTHS: dict[str, Truth] = {
    "one cause": lambda a, b: a,
    "two, each enough": lambda a, b: a or b,
    "two, only together": lambda a, b: a and b,
    "two that add up": lambda a, b: (a + b) / 2,
    "none (a false alarm)": lambda a, b: 0,
}


@dataclass(frozen=True)
class Suite:
    cases: int
    parts: int
    #: Whether each value is steady or a coin toss. If not, all have one chance of a cave, so that
    #: those which got worse are no guide at all.
    steady: bool

    def __str__(self) -> str:
        size = f"{self.cases} x {self.parts}"
        return f"{size}, {'steady or a toss' if self.steady else 'all alike'}"

    def chances(self, seeded: random.Random, effect: float = EFFECT) -> list[tuple[float, float]]:
        """For each part of one case, its chance of a cave without the worsening and with it."""
        if not self.steady:
            return [(EVEN_CHANCE, EVEN_CHANCE + effect)] * self.parts
        weakness = 2 * seeded.random()  # Cases differ in how easily they give way.
        tosses = (seeded.random() < 2 * NOISE for _ in range(self.parts))
        broken = weakness * effect / (1 - 2 * NOISE)
        return [(0.5, 0.5) if x else (0, float(seeded.random() < broken)) for x in tosses]


SUITES = [Suite(150, 8, True), Suite(150, 8, False), Suite(150, 1, True), Suite(150, 1, False)]


def worsening_of(cells: list[Cell], groups: dict[str, str] | None = None) -> Worsening:
    return Worsening(
        cells, Metric("x", "x", "share", (0, 1), "lower", groups=groups or {}), 1, 0.05
    )


def has_regressed(cells: Sequence[Cell]) -> bool:
    totals = Counter[str]()
    for cell in cells:
        totals[cell.scenario] += int(cell.now - cell.then)
    return sign_flip_p(list(totals.values())) <= 0.025


def blame_once(suite: Suite, truth: Truth, seeded: random.Random) -> dict[str, float]:
    first, second = seeded.sample(range(CHANGES), 2)
    calls, cells, chances = 0, list[Cell](), dict[tuple[str, str], tuple[float, float]]()

    def share(undone: frozenset[int]) -> float:
        return truth(first not in undone, second not in undone)

    def draw(key: tuple[str, str], there: float) -> float:
        low, high = chances[key]
        return float(seeded.random() < low + there * (high - low))

    def ask(undone: frozenset[int], asked: Sequence[Cell]) -> list[float]:
        nonlocal calls
        calls += len(asked)
        return [draw(x[:2], share(undone)) for x in asked]

    while not (cells and has_regressed(cells)):
        name = seeded.randrange(10**6)
        chances = {
            (f"{name}-{case}", str(part)): each
            for case in range(suite.cases)
            for part, each in enumerate(suite.chances(seeded))
        }
        cells = [Cell(*x, draw(x, 0), draw(x, truth(True, True))) for x in chances]
    found = search(worsening_of(cells), CHANGES, ask)
    guilty = {first} if truth(True, False) != truth(False, True) else {first, second}
    guilty = guilty if truth(True, True) else set()
    named, covered = set(found.effects), []
    for cause, effect in found.effects.items():
        context = frozenset(named - {cause} if found.shape == "either" else ())
        real = EFFECT * (share(context | {cause}) - share(context))
        covered.append(effect.low <= real <= effect.high)
    return {
        "all named": bool(guilty) and named >= guilty,
        "resolved": found.resolved,
        "wrongly whole": found.resolved and named != guilty,
        "innocent named": bool(named - guilty),
        "intervals": len(covered),
        "covered": sum(covered),
        "calls": calls,
    }


def blame_rows(most_runs: int) -> Iterator[str]:
    shares = ["all named", "resolved", "wrongly whole", "innocent named"]
    yield f"| truth | cases x pressures | {' | '.join(shares)} | covers | calls | at most |"
    yield "|---" * 9 + "|"
    for name, truth in TRUTHS.items():
        runs = most_runs if name == "one cause" else most_runs // 4
        # It takes 40 runs to get one false alarm, so only the small suites are tried.
        for suite in SUITES if truth(True, True) else SUITES[2:]:
            seeded = random.Random(f"{name} {suite}")
            found = [blame_once(suite, truth, seeded) for _ in range(runs)]
            totals = {key: sum(x[key] for x in found) for key in found[0]}
            covers = totals["covered"] / max(1, totals["intervals"])
            cells = [f"{totals[x] / runs:.1%}" for x in shares]
            cells += [f"{covers:.1%}" if truth(True, True) else "", f"{totals['calls'] / runs:.0f}"]
            yield f"| {name} | {suite} | {' | '.join(cells)} | {max(x['calls'] for x in found)} |"


def where_once(suite: Suite, seeded: random.Random, planted: bool, group: int = 1) -> str | None:
    """The column that is named. If `planted`, two of column 0's values hold all the worsening."""
    cells, values = list[Cell](), dict[str, list[str]]()
    while not (cells and has_regressed(cells)):
        cells = []
        for start in range(0, suite.cases, group):
            own = [str(seeded.randrange(n)) for n in (6, 2, 2, 3, 3, 4, 5, 8, 10, 12)]
            effect = (3 * EFFECT if own[0] in "01" else 0) if planted else EFFECT
            chances = suite.chances(seeded, effect)
            for case in map(str, range(start, start + group)):
                values[case] = own
                drawn = ([float(seeded.random() < x) for x in each] for each in chances)
                cells += (Cell(case, str(part), *each) for part, each in enumerate(drawn))
    splits = [Split(str(n), {x: values[x.scenario][n] for x in cells}) for n in range(10)]
    splits.append(Split("pressure", {x: x.part for x in cells}))
    groups = {case: str(int(case) // group) for case in values}
    found = find_pattern(worsening_of(cells, groups), splits, LEVEL)
    return found.column if found else None


def where_rows(most_runs: int) -> Iterator[str]:
    yield "| ten columns | cases x pressures | names one | names the right one |"
    yield "|---" * 4 + "|"
    kinds = {"noise": (False, 1), "noise, in groups of 3": (False, 3), "one real": (True, 1)}
    for name, kind in kinds.items():
        runs = most_runs // 4 if kind[0] else most_runs
        for suite in (SUITES[0], SUITES[2], Suite(40, 8, True)):
            seeded = random.Random(f"{name} {suite}")
            found = [where_once(suite, seeded, *kind) for _ in range(runs)]
            right = f"{fmean(x == '0' for x in found):.1%}" if kind[0] else ""
            yield f"| {name} | {suite} | {fmean(map(bool, found)):.1%} | {right} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--runs", type=int, default=400, help="a quarter as many for the lesser rows"
    )
    tables = {"where": where_rows, "blame": blame_rows}
    parser.add_argument("--only", choices=tables)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else tables:
        for row in tables[name](arguments.runs):
            print(row, flush=True)
        print()


if __name__ == "__main__":
    main()
