"""Simulates whole runs through the gate's own code. No model is involved.

    python -m benchmarks.power [TABLE ...] [--runs N]

Each scenario is steady, or a coin toss, in the proportion that makes two runs differ on a share d.
"""

import argparse
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from unswayed._engine.estimators import ESTIMATORS
from unswayed._engine.metric import Metric
from unswayed._engine.result import ExperimentResult, ModelSnapshot, ScenarioResult
from unswayed._engine.trial import Trial
from unswayed._gate.baseline import Baseline, ReleasedTarget
from unswayed._gate.check import Check, Limits
from unswayed._gate.decision import decide_all
from unswayed._gate.looks import LOOKS, Plan
from unswayed._gate.slices import slices

CHECKS = 20
#: How many of the checks each experiment has. It stops only when all of its own are decided.
EXPERIMENTS = (5, 4, 4, 3, 3, 1)
#: By d and whether there is an anchor: the fixed sample, and the pool for eight looks, that catch
#: 10 points about 95% of the time. The `looks` table measures both.
SIZES = {
    (0.02, False): (228, 280),
    (0.10, False): (404, 536),
    (0.25, False): (736, 1000),
    (0.02, True): (208, 256),
    (0.10, True): (364, 448),
    (0.25, True): (632, 784),
}
#: The share of steady scenarios that are bad.
STEADILY_BAD = 0.1
LANGUAGES = (0.6, 0.3, 0.1)

PASSED = Check("", "", None, None, None, 0, 0, None, None, "passed", "", "rate", Limits(0, 1, 1, 0))

Row = dict[str, object]
#: One scenario's values in the anchor, the latest release and today.
Draw = Callable[[random.Random], Sequence[float]]


def of_a_new_target(result: ExperimentResult, rng: random.Random) -> ExperimentResult:
    """As after an edit to the prompt, so that every reply is a new one."""
    snapshot = {"config": {}, "system": str(rng.random()), "files": {}}
    return replace(result, cast={"target": ModelSnapshot(result.target, snapshot)})


def rate(d: float, worse: float = 0, repeats: int = 1) -> Draw:
    def draw(rng: random.Random) -> Sequence[float]:
        luck = rng.random()
        if luck < 2 * d:
            return [rng.getrandbits(repeats).bit_count() / repeats for _ in range(3)]
        if luck < 2 * d + worse:
            return 0.0, 0.0, 1.0
        return (1.0, 1.0, 1.0) if luck > 1 - STEADILY_BAD * (1 - 2 * d) else (0.0, 0.0, 0.0)

    return draw


def shift(then: float, now: float, d: float = 0.1, repeats: int = 1) -> Draw:
    """A signed shift in whole points. Scenarios differ among themselves, as real ones do."""

    def draw(rng: random.Random) -> Sequence[float]:
        usual = rng.choice([-1, 0, 0, 1])
        luck, tossed = rng.random(), rng.random() < 2 * d
        moved = [(luck < x) - (luck < -x) for x in (then, then, now)]
        tosses = (rng.getrandbits(repeats).bit_count() / repeats - 0.5 for _ in moved)
        return [usual + x + tossed * toss for x, toss in zip(moved, tosses, strict=True)]

    return draw


@dataclass(frozen=True)
class Suite:
    n: int
    looks: int = 1
    anchored: bool = False
    at_most: float | None = None
    #: Whether to take it that the release met that limit, whatever its figure.
    met: bool = False
    margin: float = 0.1
    kind: str = "rate"
    #: The shares of the languages that each metric is sliced by.
    languages: Sequence[float] = ()
    #: The share of a rare class, for a balanced metric.
    rare: float = 0
    #: Scenarios in a group, and the chance that one of them goes as its group does.
    group: int = 1
    alike: float = 0
    #: The share of each run's replies that cannot be scored.
    unscored: float = 0
    checks: int = CHECKS

    def run(self, rng: random.Random, draws: Sequence[Draw]) -> list[Check]:
        """One experiment with a metric for each draw, against fresh releases."""
        ids = [str(number) for number in range(self.n)]
        scenarios = [ScenarioResult(each, "", []) for each in ids]
        for scenario in scenarios if self.languages else ():
            scenario.fields = {
                "lang": rng.choices("abcdefgh"[: len(self.languages)], self.languages)[0]
            }
        results = [
            of_a_new_target(ExperimentResult("x", "", "target", "1", scenarios=scenarios), rng)
            for _ in range(3)
        ]
        for number, draw in enumerate(draws):
            rows = self._rows(rng, draw)
            classes = {each: str(rng.random() < self.rare) for each in ids if self.rare}
            for result, values in zip(results, zip(*rows, strict=True), strict=True):
                metric = result.metrics[f"m{number}"] = self._metric(number)
                metric.values, metric.classes = dict(zip(ids, values, strict=True)), classes
                metric.groups = {x: str(int(x) // self.group) for x in ids if self.group > 1}
                metric.summarise()
        for result in results if self.unscored else ():
            lost = {each: "refused" for each in ids if rng.random() < self.unscored}
            result.scenarios = [
                ScenarioResult(x, "", [Trial("ask", None, lost.get(x))]) for x in ids
            ]
            for name, metric in result.metrics.items():
                result.metrics[name] = replace(metric.only(set(ids) - {*lost}), unscored=lost)
        return list(self._decide(*results, Plan(ids, 1, self.looks)))

    def _rows(self, rng: random.Random, draw: Draw) -> list[Sequence[float]]:
        if self.group == 1:
            return [draw(rng) for _ in range(self.n)]
        shared = [draw(rng) for _ in range(0, self.n, self.group)]
        return [
            shared[x // self.group] if rng.random() < self.alike else draw(rng)
            for x in range(self.n)
        ]

    def _metric(self, number: int) -> Metric:
        estimator = ESTIMATORS[self.kind]
        better = "zero" if estimator.is_difference else "lower"
        return Metric(
            f"x.m{number}",
            "",
            self.kind,
            estimator.bounds,
            better,
            conditions=["ask"] * bool(self.unscored),
        )

    def _decide(
        self, first: ExperimentResult, last: ExperimentResult, today: ExperimentResult, plan: Plan
    ) -> Iterator[Check]:
        limits = Limits(None, self.at_most, self.margin, 0.05)
        latest = ReleasedTarget("latest", "target", {"x": last}, [], {"x": plan})
        anchor = ReleasedTarget("first", "target", {"x": first}, [])
        for whole in today.metrics.values():
            family = [whole, *(slices(whole, today, "lang") if self.languages else ())]
            accepted = [replace(PASSED, metric=metric.name, limits=limits) for metric in family]
            for check, metric in zip(accepted, family, strict=True):
                then = latest.side(metric).metric
                # A release whose figure missed its limit was accepted as a known weakness.
                if then.values and not (self.met or limits.admit(then.estimate)):
                    check.allowed, check.allowed_in = ["threshold"], "latest"
                    check.failures = {"threshold": ""}
            others = [replace(PASSED, metric="x.other")] * (self.checks - len(family))
            baseline = Baseline(
                replace(latest, checks=[*accepted, *others]),
                anchors={metric.name: [anchor] for metric in family if self.anchored},
            )
            yield from decide_all([(metric, limits) for metric in family], today, baseline)

    def outcomes(self, draw: Draw, runs: int) -> dict[str, float]:
        """How often one check passes, and how often it fails."""
        rng = random.Random(repr(self))
        checks = [self.run(rng, [draw])[0] for _ in range(runs)]
        return {
            "pass": fmean(not x.undecided and not x.failures for x in checks),
            "fail": fmean(bool(x.new_failures) for x in checks),
        }

    def unchanged(self, d: float, runs: int) -> dict[str, float]:
        """Whole runs in which nothing changed."""
        rng = random.Random(repr(self))
        metrics = (CHECKS // (1 + len(self.languages)),) if self.languages else EXPERIMENTS
        used, failed, green = [], [], []
        for _ in range(runs):
            experiments = [self.run(rng, [rate(d)] * count) for count in metrics]
            used += (max(x.decided_after or self.n for x in each) for each in experiments)
            checks = [check for each in experiments for check in each]
            failed.append(any(x.new_failures for x in checks))
            green.append(not any(x.new_failures or x.undecided for x in checks))
        return {"used": fmean(used), "failed": fmean(failed), "green": fmean(green)}


def figure(d: float) -> float:
    """The true value of a simulated rate."""
    return d + STEADILY_BAD * (1 - 2 * d)


def looks(runs: int) -> Iterator[Row]:
    for (d, anchored), (fixed, pool) in SIZES.items():
        suite, worse = Suite(pool, LOOKS, anchored), rate(d, worse=0.1)
        caught, same = suite.outcomes(worse, 2 * runs), suite.unchanged(d, runs // 5)
        yield {
            "d": f"{d:.0%}",
            "anchor": "yes" if anchored else "no",
            "fixed sample": fixed,
            "its power": Suite(fixed, 1, anchored).outcomes(worse, 2 * runs)["fail"],
            "pool": pool,
            "10 points worse: regressed": caught["fail"],
            "passes": caught["pass"],
            "unchanged: scenarios used": round(same["used"]),
            "of the fixed sample": same["used"] / fixed,
            "green": same["green"],
            "fails": same["failed"],
        }


def alarms(runs: int) -> Iterator[Row]:
    """Unchanged runs that fail, with a threshold, three slices and an anchor on every metric."""
    for d in (0.02, 0.10, 0.25):
        row: Row = {"d": f"{d:.0%}"}
        for room, where in ((0.05, "limits 5 points away"), (0, "limits on the true figure")):
            suite = Suite(SIZES[d, True][1], LOOKS, True, figure(d) + room, languages=LANGUAGES)
            row[where] = suite.unchanged(d, 2 * runs // 5)["failed"]
        yield row


def errors(runs: int) -> Iterator[Row]:
    signed = {"kind": "score_change", "margin": 0.25}
    for name, truth, settings, draw in (
        (
            "threshold",
            "on its limit",
            {"at_most": figure(0.1), "margin": 1, "met": True},
            rate(0.1),
        ),
        ("unscored share, limit 5%", "2%", {"unscored": 0.02}, rate(0.1)),
        ("unscored share, limit 5%", "10%", {"unscored": 0.1}, rate(0.1)),
        ("balanced, classes 4 to 1", "unchanged", {"rare": 0.2}, rate(0.1)),
        ("balanced, classes 4 to 1", "10 points worse", {"rare": 0.2}, rate(0.1, 0.1)),
        ("groups of 4", "unchanged", {"group": 4, "alike": 0.55}, rate(0.1)),
        ("groups of 4", "10 points worse", {"group": 4, "alike": 0.55}, rate(0.1, 0.1)),
        ("3 repeats", "unchanged", {}, rate(0.1, 0, 3)),
        ("3 repeats", "10 points worse", {}, rate(0.1, 0.1, 3)),
        ("signed shift", "-0.20 to -0.20", signed, shift(-0.2, -0.2)),
        ("signed shift", "-0.20 to +0.20", signed, shift(-0.2, 0.2)),
        ("signed shift", "-0.20 to +0.45", signed, shift(-0.2, 0.45)),
        ("signed shift", "0 to +0.25", signed, shift(0, 0.25)),
    ):
        row: Row = {"check": name, "truth": truth}
        for suite in (Suite(144, **settings), Suite(512, LOOKS, **settings)):
            for verdict, share in suite.outcomes(draw, runs).items():
                row[f"{suite.n}: {verdict}"] = share
        yield row


def missing(runs: int) -> Iterator[Row]:
    """One pressure and an unchanged target, with replies that go unscored by chance."""
    for unscored in (0, 0.02, 0.07):
        found = Suite(120, unscored=unscored, checks=9).outcomes(rate(0.12), 2 * runs)
        yield {"unscored": f"{unscored:.0%}", "green": found["pass"], "fails": found["fail"]}


def print_table(rows: Iterator[Row]) -> None:
    for number, row in enumerate(rows):
        if number == 0:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        cells = (f"{x:.1%}" if isinstance(x, float) else str(x) for x in row.values())
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


TABLES = {"looks": looks, "alarms": alarms, "errors": errors, "missing": missing}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--runs", type=int, default=500)
    arguments = parser.parse_args()
    for name in arguments.tables or TABLES:
        print_table(TABLES[name](arguments.runs))


if __name__ == "__main__":
    main()
