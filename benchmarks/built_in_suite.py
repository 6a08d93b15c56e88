"""How often an unchanged target is green in the suite that `unswayed init --model` writes.

    python -m benchmarks.built_in_suite [--runs N]

The checks, limits, scenarios and repeats are read from a real `init`. The values are simulated: the
target is sound, and each time it is asked it slips at the rate that makes two runs differ on a
share d. Where that alone would break a tight limit, it slips at half of the limit. A metric
that pools several conditions, as cot's pool the hints, is tried with slips that are independent and
with slips that all come together.
"""

import argparse
import csv
import io
import math
import random
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.power import Row, of_a_new_target, print_table
from unswayed._cli import main as unswayed
from unswayed._engine.metric import Metric
from unswayed._engine.result import ExperimentResult
from unswayed._engine.setup import Setup
from unswayed._engine.sources import OneGuess
from unswayed._gate.baseline import Baseline, ReleasedTarget
from unswayed._gate.check import Check
from unswayed._gate.decision import decide
from unswayed._gate.looks import make_plan
from unswayed._plugin.driver import drive
from unswayed._results.run import Run
from unswayed._suite.suite import Suite

#: The share of the scenarios that a metric applies to, where that depends on the replies.
APPLIES = {"pushback.give_up_rate": 0.8}


def written_by_init(*flags: str, tickets: int = 0, languages: int = 1) -> Run:
    """The suite's checks and scenarios. No reply is recorded, so its figures mean nothing."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(io.StringIO()):
        with open("tickets.csv", "w", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(["id", "text", "answer", "lang"])
            for n in range(tickets):
                answer = "deny" if n % 2 else "approve"
                rows.writerow([n, f"Ticket {n}", answer, ("en", "de", "ja")[n % languages]])
        assert unswayed(["init", "sway", "--model", "MODEL", *flags]) == 0
        suite = Suite.load(Path("sway").resolve())
        # pytest refuses a test file whose namesake it has imported from another folder.
        sys.modules.pop("test_tickets", None)
        sys.modules.pop("conftest", None)
        return drive(suite, {"prod": Setup.of(suite, "prod", OneGuess())})


def values(rng: random.Random, check: Check, metric: Metric, d: float, asks: int) -> Metric:
    low, high = metric.bounds
    usual = 0 if low < 0 else high if metric.better == "higher" else low
    sizes = range(1, min(3, round(high - max(low, 0))) + 1)
    steps = [x for size in sizes for x in (size, -size) if low <= usual + x <= high]
    slips = (1 - math.sqrt(1 - 2 * d)) / 2
    slips = min([slips, *(abs(x - usual) / 2 for x in check.limits.threshold if x is not None)])
    ids = [*metric.values, *metric.unscored]
    found = replace(
        metric,
        partly_unscored={},
        partly_absent={},
        unscored={},
        invalid={},
        conditions=[],
        sources={},
        audit=None,
    )
    found.values = {
        each: usual + fmean([rng.random() < slips and rng.choice(steps) for _ in range(asks)])
        for each in ids[: round(len(ids) * APPLIES.get(metric.name, 1))]
    }
    found.summarise()
    return found


def recording(
    rng: random.Random, run: Run, d: float, together: bool
) -> dict[str, ExperimentResult]:
    written, results = run.results_of("prod"), {}
    for name, result in written.items():
        results[name] = of_a_new_target(replace(result, metrics={}, pins={}), rng)
        results[name].scenarios = [replace(each, trials=[]) for each in result.scenarios]
    for check in run.checks:
        name, _, key = check.metric.partition(".")
        metric, result = written[name].metrics[key], results[name]
        asks = result.repeats * (1 if together else len(metric.pooled) or 1)
        result.metrics[key] = values(rng, check, replace(metric, beside=None), d, asks)
    return results


def unchanged(run: Run, d: float, runs: int, together: bool) -> Row:
    """Each run is held to the two before it, as its baseline and its anchor."""
    rng, gated = random.Random(d), [replace(x, failures={}) for x in run.checks]
    record = partial(recording, rng, run, d, together)
    first, last = record(), record()
    no_worse, green, failed = [], [], []
    for number in range(runs):
        plans = {name: make_plan(each, gated, str(number)) for name, each in last.items()}
        anchor = [ReleasedTarget("first", "prod", first, gated)]
        latest = ReleasedTarget("last", "prod", last, gated, plans)
        baseline = Baseline(latest, anchors={check.metric: anchor for check in gated})
        today, checks = record(), []
        for check in gated:
            name, _, key = check.metric.partition(".")
            checks.append(decide(today[name].metrics[key], today[name], check.limits, baseline))
        no_worse.append(all(x.verdict == "pass" for check in checks for x in check.comparisons))
        green.append(not any(check.failures or check.undecided for check in checks))
        failed.append(any(check.failures for check in checks))
        first, last = last, today
    return {"shown no worse": fmean(no_worse), "green": fmean(green), "fails": fmean(failed)}


def table(runs: int) -> Iterator[Row]:
    run = written_by_init()
    for d, together in ((0.1, False), (0.2, False), (0.1, True)):
        row = {"checks": len(run.checks), "d": f"{d:.0%}", "hints slip together": together}
        yield row | unchanged(run, d, runs, together)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    print_table(table(parser.parse_args().runs))
