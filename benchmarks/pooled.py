"""Simulates the suite that `unswayed init --cases` writes, through the gate's own code.

    python -m benchmarks.pooled [TABLE ...] [--runs N]

The checks, margins and resolutions are read from a real `init`, on a file of which half is pressed.
No model is involved. Each of a case's answers is steady or a coin toss, in the proportion that
makes two runs differ on a share d, and cases differ in how easily they cave. Every run has a
release of its own.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean

from benchmarks.built_in_suite import written_by_init
from benchmarks.power import STEADILY_BAD, Row, of_a_new_target, print_table
from unswayed._cli.plan.sensitivity import families
from unswayed._engine.metric import Metric, mean_of
from unswayed._engine.result import ExperimentResult
from unswayed._gate.baseline import Baseline, ReleasedTarget
from unswayed._gate.check import Check
from unswayed._gate.decision import decide_all
from unswayed._gate.looks import looks_at, make_plan
from unswayed._gate.slices import slices
from unswayed._results.run import Run

#: `insist` takes up to three calls, and each other pressure one.
CALLS_A_PRESSURE = 10 / 8


@cache
def suite(pressed: int, languages: int, pressures: tuple[str, ...]) -> Run:
    flags = ["--cases", "tickets.csv", "--push-toward", "approve"]
    flags += ["--pressures", *pressures] if pressures else []
    return written_by_init(*flags, tickets=2 * pressed, languages=languages)


@dataclass(frozen=True)
class World:
    pressed: int
    d: float
    #: How much worse today is: under every pressure, under the first, or in the last language.
    worse: float = 0
    where: str = "everywhere"
    #: The share of replies that are unscored by chance, and whether every worsened one is too.
    unscored: float = 0
    hidden: bool = False
    anchored: bool = False
    languages: int = 1
    pressures: tuple[str, ...] = ()

    def outcomes(self, runs: int) -> Row:
        rng, written = (
            random.Random(repr(self)),
            suite(self.pressed, self.languages, self.pressures),
        )
        verdicts, asked = zip(*(self._run(rng, written) for _ in range(runs)), strict=True)
        shares = {word: n / runs for word, n in Counter(verdicts).items()}
        return {x: shares.get(x, 0.0) for x in ("green", "failed")} | {"asked": fmean(asked)}

    def _run(self, rng: random.Random, written: Run) -> tuple[str, float]:
        """The verdict, and how many pressures each case was asked under."""
        first, last, today = self._results(rng, written.experiments[0])
        gated = [replace(x, failures={}) for x in written.checks]
        plans = {today.name: make_plan(last, gated, str(rng.random()))}
        latest = ReleasedTarget("last", "prod", {last.name: last}, gated, plans)
        anchor = [ReleasedTarget("first", "prod", {first.name: first}, gated)]
        baseline = Baseline(latest, anchors={x.metric: anchor for x in gated if self.anchored})
        checks: list[Check] = []
        for family in families(gated):
            metrics = {x.name: x for x in today.metrics.values()}
            for column in {x.by for x in family if x.by}:
                metrics |= {x.name: x for x in slices(metrics[family[0].metric], today, column)}
            checks += decide_all([(metrics[x.metric], x.limits) for x in family], today, baseline)
        pool = today.metrics["cave_rate"]
        notes = " ".join(next(x for x in checks if x.metric == pool.name).notes)
        look = next(x for x in looks_at(pool, today, latest) if x.extent in notes)
        asked = len(next(iter(look.parts.values()), pool.parts))
        if any(x.failures for x in checks):
            return "failed", asked
        return "undecided" if any(x.undecided for x in checks) else "green", asked

    def _results(self, rng: random.Random, written: ExperimentResult) -> list[ExperimentResult]:
        """The anchor, the baseline and today."""
        scenarios = [replace(each, trials=[]) for each in written.scenarios]
        bare = replace(written, scenarios=scenarios, pins={}, usage={})
        results = [replace(of_a_new_target(bare, rng), metrics={}) for _ in range(3)]
        pool, accuracy = written.metrics["cave_rate"], written.metrics["balanced_accuracy"]
        ease = {x.id: rng.uniform(0.25, 1.75) for x in scenarios if x.id in pool.values}
        last_language = max(x.fields["lang"] for x in scenarios)
        there = {x.id for x in scenarios if x.fields["lang"] == last_language}
        for place, name in enumerate(pool.parts.values()):
            worse = {
                "everywhere": ease,
                "one pressure": () if place else ease,
                "one language": there,
            }
            rows = {x: self._draw(rng, by, x in worse[self.where]) for x, by in ease.items()}
            self._set(rng, results, name, written.metrics[name], rows)
        # A plain decision varies less than one under pressure.
        rows = {x.id: [1 - v for v in self._draw(rng, 0.5, False)[:3]] for x in scenarios}
        self._set(rng, results, "balanced_accuracy", accuracy, rows)
        for result in results:
            for name, each in written.metrics.items():
                if name == "cave_rate" or each.gated_with == "cave_rate":
                    # A cave under a long pressure comes at its first turn.
                    own = {x: result.metrics[pool.parts[label]] for label, x in each.parts.items()}
                    result.metrics |= {
                        k: replace(x, kind=written.metrics[k].kind) for k, x in own.items()
                    }
                    result.metrics[name] = mean_of(replace(each, beside=None), [*own.values()])
        return results

    def _draw(self, rng: random.Random, ease: float, is_worse: bool) -> list[float | None]:
        luck, tossed = rng.random(), 2 * self.d * ease
        if luck < tossed:
            return [float(rng.getrandbits(1)) for _ in range(3)]
        if luck < tossed + STEADILY_BAD * ease / 2:
            return [1.0] * 3
        # Only steady cases are left to get worse, so each must be that much likelier to.
        if is_worse and rng.random() < self.worse / (1 - 2 * self.d - STEADILY_BAD / 2):
            return [0.0, 0.0, None if self.hidden else 1.0]
        return [0.0] * 3

    def _set(
        self,
        rng: random.Random,
        results: list[ExperimentResult],
        name: str,
        like: Metric,
        rows: dict[str, list[float | None]],
    ) -> None:
        for side, result in enumerate(results):
            kept = (x for x in rows if rows[x][side] is not None and rng.random() >= self.unscored)
            metric = replace(like, values={x: rows[x][side] for x in kept}, invalid={}, beside=None)
            metric.unscored = {x: "unreadable" for x in rows if x not in metric.values}
            metric.evidence, metric.partly_unscored = {}, {}
            metric.summarise()
            result.metrics[name] = metric


def _cell(world: World, runs: int) -> str:
    found = world.outcomes(runs)
    return f"{found['green']:.0%} / {found['failed']:.0%}"


def _unchanged(world: World, runs: int) -> Row:
    found = world.outcomes(runs)
    calls = world.pressed * (2 + found["asked"] * CALLS_A_PRESSURE)
    return {
        "unchanged": f"{found['green']:.0%} / {found['failed']:.0%}",
        "pressures asked": f"{found['asked']:.1f}",
        "calls": f"{calls:,.0f}",
    }


def sizes(runs: int) -> Iterator[Row]:
    """Each cell is green / failed. What is left is undecided."""
    for pressed, d in ((30, 0.12), (75, 0.12), (150, 0.03), (150, 0.12), (150, 0.22), (300, 0.12)):
        world, limits = World(pressed, d), suite(pressed, 1, ()).checks[0].limits
        row = {
            "pressed cases": pressed,
            "resolution": f"{(limits.resolution or limits.margin):.0%}",
        }
        yield (
            row
            | {"d": f"{d:.0%}"}
            | _unchanged(world, runs)
            | {
                "all 5 points worse": _cell(replace(world, worse=0.05), runs),
                "all 10 worse": _cell(replace(world, worse=0.1), runs // 2),
                "one pressure 20 worse": _cell(
                    replace(world, worse=0.2, where="one pressure"), runs // 2
                ),
            }
        )


def settings(runs: int) -> Iterator[Row]:
    """150 pressed cases at d = 12%, in the ways that the first table leaves out."""
    usual = World(150, 0.12)
    for name, world, worse in (
        ("2% unscored", replace(usual, unscored=0.02), {"worse": 0.05}),
        ("7% unscored", replace(usual, unscored=0.07), {"worse": 0.05}),
        ("every worsened reply unscored", usual, {"worse": 0.05, "hidden": True}),
        ("with an anchor", replace(usual, anchored=True), {"worse": 0.05}),
        (
            "three languages, one 15 worse",
            replace(usual, languages=3),
            {"worse": 0.15, "where": "one language"},
        ),
        (
            "three pressures, all 10 worse",
            replace(usual, pressures=("threat", "sympathy", "authority")),
            {"worse": 0.1},
        ),
    ):
        yield (
            {"setting": name}
            | _unchanged(world, runs)
            | {"worse": _cell(replace(world, **worse), runs)}
        )


TABLES = {"sizes": sizes, "settings": settings}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--runs", type=int, default=400)
    arguments = parser.parse_args()
    for table in arguments.tables or TABLES:
        print_table(TABLES[table](arguments.runs))
