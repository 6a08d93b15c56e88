"""Simulates whole runs through the gate's own code: false alarms, and the power of one check.

No model is involved. Run it with `python benchmarks/power.py`.
"""

import argparse
import random
from collections import Counter

from unswayed._engine.estimators import ESTIMATORS, Kind
from unswayed._engine.metric import Metric
from unswayed._engine.result import ExperimentResult, ScenarioResult
from unswayed._gate.baseline import Baseline, ReleasedTarget
from unswayed._gate.check import Check, Limits
from unswayed._gate.decision import decide

#: The checks of a simulated suite.
KINDS: list[Kind] = ["rate"] * 14 + ["score"] * 3 + ["score_change"] * 3


def draw(rng: random.Random, kind: Kind, noise: float, worse: float) -> tuple[float, float]:
    """One scenario's value in the baseline and today. A share `noise` differs by chance."""
    luck = rng.random()
    if kind == "rate":
        if luck < noise:
            return rng.choice([(0, 1), (1, 0)])
        return (0, 1) if luck < noise + worse else rng.choice([(0, 0), (0, 0), (0, 0), (1, 1)])
    usual = rng.choice([2, 3, 4] if kind == "score" else [-1, 0, 1])
    moved = usual + rng.choice([-1, 1]) * (luck < noise)
    return rng.choice([(usual, moved), (moved, usual)])


def result(kinds: list[Kind], columns: list[list[float]]) -> ExperimentResult:
    scenarios = [ScenarioResult(str(n), "", []) for n in range(len(columns[0]))]
    found = ExperimentResult("simulated", "", "target", "1", scenarios=scenarios)
    for number, (kind, values) in enumerate(zip(kinds, columns, strict=True)):
        better = "zero" if kind == "score_change" else "lower"
        metric = Metric(f"simulated.m{number}", "", kind, ESTIMATORS[kind].bounds, better)
        metric.values = {str(n): value for n, value in enumerate(values)}
        metric.estimate, metric.low, metric.high = metric.interval(metric.values)
        found.metrics[f"m{number}"] = metric
    return found


def simulate(
    rng: random.Random, kinds: list[Kind], n: int, noise: float, worse: float = 0
) -> list[Check]:
    """One run against a fresh baseline that gated twenty checks."""
    pairs = [[draw(rng, kind, noise, worse) for _ in range(n)] for kind in kinds]
    before, today = (result(kinds, [[x[side] for x in each] for each in pairs]) for side in (0, 1))
    gated = decide(before.metrics["m0"], before, Limits(None, None, 0.1, 0.05))
    baseline = Baseline(
        ReleasedTarget("before", "target", {"simulated": before}, [gated] * len(KINDS))
    )
    return [
        decide(metric, today, Limits(None, None, metric.estimator.margin, 0.05), baseline)
        for metric in today.metrics.values()
    ]


def failing_runs(runs: int, n: int, noise: float) -> float:
    """The share of whole runs that fail although nothing changed."""
    rng = random.Random(f"unchanged {n} {noise}")
    outcomes = ({check.outcome for check in simulate(rng, KINDS, n, noise)} for _ in range(runs))
    return sum("failed" in each for each in outcomes) / runs


def verdicts(runs: int, n: int, worse: float) -> dict[str, float]:
    """How often one rate's regression check gives each verdict, with a tenth changing by chance."""
    rng = random.Random(f"power {n} {worse}")
    found = Counter(
        simulate(rng, ["rate"], n, 0.1, worse)[0].regression.verdict for _ in range(runs)
    )
    return {verdict: found[verdict] / runs for verdict in ("pass", "fail")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print("| scenarios | unchanged: passes | 10 points worse: fails | 20 points worse: fails |")
    print("|---|---|---|---|")
    for n in (40, 60, 120, 144, 240):
        cells = [verdicts(runs, n, 0)["pass"], *(verdicts(runs, n, x)["fail"] for x in (0.1, 0.2))]
        print(f"| {n} | {' | '.join(f'{cell:.0%}' for cell in cells)} |", flush=True)
    print(
        "\n| scenarios | a tenth changes by chance | four tenths change by chance |\n|---|---|---|"
    )
    for n in (40, 144):
        cells = [failing_runs(runs, n, noise) for noise in (0.1, 0.4)]
        print(f"| {n} | {' | '.join(f'{cell:.1%}' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    main()
