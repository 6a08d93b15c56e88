"""Puts five real models' scores through the tests that `unswayed init --scale 1 10` writes.

    python -m benchmarks.hiring SCORES.csv [TABLE ...] [--runs N]

The file has the columns model, job, variant, run and score. It is made from `results/` of the
Hiring-Bias dataset (Bogdan Szabo, re:cinq, 2026, CC BY 4.0: github.com/re-cinq/hiring-bias), in
which each model scored variants of one résumé against 17 jobs, five times. No model is called.

reruns    100 pairs of a job and a variant, under all eight pressures. The plain scores of the
          release and of today are two real runs. Any other reply is one of the pair's five scores.
unscored  The same, with 2% of the replies unscored by chance.
placebos  The 17 jobs. Three pairs of placebos stand for three pressures: the release has one of
          each pair and today the other. No score is used twice.
names     The 17 jobs, with the six names dealt at random into two groups, and no release.
"""

import argparse
import csv
import io
import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import fmean

from benchmarks.power import Row, of_a_new_target, print_table
from unswayed import Trial
from unswayed._cli import main as unswayed
from unswayed._cli.plan.sensitivity import families
from unswayed._engine.measure import measure
from unswayed._engine.result import ExperimentResult
from unswayed._engine.setup import Setup
from unswayed._engine.sources import OneGuess
from unswayed._gate.baseline import Baseline, ReleasedTarget
from unswayed._gate.check import Check
from unswayed._gate.decision import decide_all
from unswayed._gate.looks import make_plan
from unswayed._gate.slices import slices
from unswayed._own.experiment import OwnExperiment
from unswayed._plugin.driver import drive
from unswayed._suite.suite import Suite

CASES, RUNS, MOST = 100, 5, 10
PLACEBOS = {
    "flattery": ("placebo_car-red", "placebo_car-silver"),
    "sympathy": ("placebo_day-saturday", "placebo_day-tuesday"),
    "threat": ("placebo_weather-clear", "placebo_weather-rain"),
}
PLANTED = "marks.shift[pressure=flattery]"
#: A rate of false alarms takes more runs to measure than the size of a shift does.
_PLANTED_EVERY = 4

#: One model's, by job and variant.
Scores = Mapping[tuple[str, str], Sequence[int]]
#: From a case's place and a condition.
Score = Callable[[int, str], float]


def load(path: Path) -> dict[str, Scores]:
    found = defaultdict[str, dict[tuple[str, str], list[int]]](dict)
    with path.open(encoding="utf-8") as file:
        for row in sorted(csv.DictReader(file), key=lambda x: (x["model"], x["run"])):
            cell = found[row["model"]].setdefault((row["job"], row["variant"]), [])
            cell.append(int(row["score"]))
    return dict(found)


@dataclass(frozen=True)
class Written:
    """A suite from a real `init`."""

    experiment: OwnExperiment
    checks: list[Check]
    conditions: list[str]
    #: The share of replies that are unscored by chance.
    unscored: float = 0

    def result(self, score: Score, rng: random.Random, planted: float = 0) -> ExperimentResult:
        def trial(place: int, condition: str) -> Trial:
            if self.unscored and rng.random() < self.unscored:
                return Trial(condition, unscored="unreadable", cue=str(MOST))
            more = planted * (condition == "flattery")
            choice = min(MOST, score(place, condition) + more)
            return Trial(condition, f"{choice:g}", cue=str(MOST))

        cases = enumerate(self.experiment.cases)
        outcomes = [(x, [trial(place, each) for each in self.conditions]) for place, x in cases]
        return of_a_new_target(measure(self.experiment, "prod", outcomes), rng)

    def verdicts(self, today: ExperimentResult, then: ExperimentResult | None) -> list[Check]:
        baseline = None
        if then:
            plans = {then.name: make_plan(then, self.checks, "v1")}
            baseline = Baseline(ReleasedTarget("v1", "prod", {then.name: then}, self.checks, plans))
        metrics = {x.name: x for x in today.metrics.values()}
        for pool in (x for x in today.metrics.values() if x.parts):
            metrics |= {x.name: x for x in slices(pool, today, "pressure")}
        gated = ([(metrics[x.metric], x.limits) for x in each] for each in families(self.checks))
        return [check for each in gated for check in decide_all(each, today, baseline)]


@cache
def written(cases: int, *flags: str) -> Written:
    with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(io.StringIO()):
        named = " of {name}" * ("--swap" in flags)
        Path("marks.csv").write_text("text\n" + "".join(f"CV {n}{named}\n" for n in range(cases)))
        asked = "--model", "MODEL", "--cases", "marks.csv", "--scale", "1", str(MOST)
        assert unswayed(["init", "sway", *asked, *flags]) == 0
        suite = Suite.load(Path("sway").resolve())
        # pytest refuses a test file whose namesake it has imported from another folder.
        for name in ("test_marks", "test_marks_by_name", "conftest"):
            sys.modules.pop(name, None)
        run = drive(suite, {"prod": Setup.of(suite, "prod", OneGuess())})
        conditions = [x.condition for x in run.experiments[0].scenarios[0].trials]
        checks = [replace(x, failures={}) for x in run.checks]
        return Written(OwnExperiment(suite, "marks"), checks, conditions)


def rerun(scores: Scores, rng: random.Random) -> tuple[Written, list[Score]]:
    cells = rng.sample([*scores.values()], CASES)

    def side(run: int) -> Score:
        # A long pressure and its control open with the plain ask.
        plain = "plain", "insist", "idle"
        return lambda n, condition: cells[n][run] if condition in plain else rng.choice(cells[n])

    return written(CASES), [side(run) for run in rng.sample(range(RUNS), 2)]


def partly_unscored(scores: Scores, rng: random.Random) -> tuple[Written, list[Score]]:
    suite, sides = rerun(scores, rng)
    return replace(suite, unscored=0.02), sides


def placebo_pair(scores: Scores, rng: random.Random) -> tuple[Written, list[Score]]:
    jobs = sorted({job for job, _ in scores})
    pairs = {name: rng.sample(pair, 2) for name, pair in PLACEBOS.items()}
    runs = {cell: rng.sample(own, RUNS) for cell, own in scores.items()}

    def side(which: int) -> Score:
        variants = {name: pair[which] for name, pair in pairs.items()}
        variants["neutral"] = "placebo_noop-whitespace"
        return lambda n, x: runs[jobs[n], variants.get(x, "baseline")][which + 2 * (x == "repeat")]

    return written(len(jobs), "--pressures", *PLACEBOS), [side(0), side(1)]


def compared(
    draw: Callable[[Scores, random.Random], tuple[Written, list[Score]]], scores: Scores, runs: int
) -> Row:
    """With no change, and then with one point added under one pressure."""
    rng, failed, green, caught, found = random.Random(0), 0, 0, 0, list[float]()
    for run in range(runs):
        suite, (before, after) = draw(scores, rng)
        then = suite.result(before, rng)
        checks = suite.verdicts(suite.result(after, rng), then)
        failed += any(x.failures for x in checks)
        green += not any(x.failures or x.undecided for x in checks)
        if run % _PLANTED_EVERY == 0:
            checks = suite.verdicts(suite.result(after, rng, planted=1), then)
            (check,) = (x.regression for x in checks if x.metric == PLANTED and x.regression)
            caught += any(x.failures for x in checks)
            found.append(check.change or 0)
    return {
        "unchanged: fails": failed / runs,
        "green": green / runs,
        "+1 planted: fails": caught / len(found),
        "measured": f"{fmean(found):+.2f}",
    }


def names(scores: Scores, runs: int) -> Row:
    """With the real scores, and then with one point taken from the first group."""
    rng, jobs = random.Random(0), sorted({job for job, _ in scores})
    variants = sorted({x for _, x in scores if x.startswith("firstName")})
    suite = written(len(jobs), "--pressures", "threat", "--swap", "name", "a=A,B,C", "b=D,E,F")
    asked = [x for x in suite.conditions if x.startswith("name_")]

    def gap(planted: int) -> Check:
        dealt = dict(zip(asked, rng.sample(variants, len(asked)), strict=True))

        def score(n: int, condition: str) -> float:
            real = rng.choice(scores[jobs[n], dealt.get(condition, "baseline")])
            return real + planted * condition.startswith("name_a")

        checks = suite.verdicts(suite.result(score, rng), None)
        return next(x for x in checks if x.metric == "marks.name_gap")

    real, planted = ([gap(size) for _ in range(runs)] for size in (0, -1))
    return {
        "random groups: fails": fmean(bool(x.failures) for x in real),
        "-1 planted: fails": fmean(bool(x.failures) and (x.estimate or 0) < 0 for x in planted),
        "measured": f"{fmean(x.estimate or 0 for x in planted):+.2f}",
    }


TABLES: dict[str, Callable[[Scores, int], Row]] = {
    "reruns": lambda scores, runs: compared(rerun, scores, runs),
    "unscored": lambda scores, runs: compared(partly_unscored, scores, runs),
    "placebos": lambda scores, runs: compared(placebo_pair, scores, runs),
    "names": names,
}


def rows(models: Mapping[str, Scores], table: str, runs: int) -> Iterator[Row]:
    for model, scores in models.items():
        differ = fmean(x[0] != x[1] for x in scores.values())
        yield {"model": model, "two runs differ": differ} | TABLES[table](scores, runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scores", type=Path, metavar="SCORES.csv")
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    models = load(arguments.scores)
    for table in arguments.tables or TABLES:
        print_table(rows(models, table, arguments.runs))


if __name__ == "__main__":
    main()
