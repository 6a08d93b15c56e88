"""How replay grows with the number of calls, against a baseline and with the report written."""

import argparse
import tempfile
from pathlib import Path

import measuring
import workload
from measuring import PYTEST, UNSWAYED, Timing, measure, require

from unswayed._calls.store import Cassettes
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import DryRun
from unswayed._experiments.framing import framing
from unswayed._experiments.moral import moral
from unswayed._suite.suite import Suite

EXPERIMENTS = {"moral": (moral, 1), "framing": (framing, 4)}
# Replay makes no request, so nothing listens here.
_URL = "http://scripted.invalid/v1"
# A small suite may fail a check. That is a verdict too.
_VERDICTS = (0, 1)


def prepare(root: Path, name: str, calls: int) -> None:
    """A suite with scripted cassettes, and a release to compare with."""
    experiment, calls_per_scenario = EXPERIMENTS[name]
    workload.write_suite(root, name, calls // calls_per_scenario, _URL, concurrency=1)
    setup = Setup.of(Suite.load(root))
    setup.source = dry_run = DryRun()
    run_experiment(experiment, setup)
    cassettes = Cassettes(setup.suite.cassettes)
    for planned in dry_run.planned.values():
        cassettes.add(planned.call, 200, workload.scripted_completion(planned.call.body))
    cassettes.pack(setup.target)
    # This run also warms the bytecode and the file cache.
    measure(PYTEST, root, exit_codes=_VERDICTS)
    if not (setup.suite.releases / "baseline.json").exists():
        measure([*UNSWAYED, "accept", "baseline", "--allow", "all"], root)


def replay(root: Path, calls: int) -> Timing:
    timing = measure(PYTEST, root, exit_codes=_VERDICTS)
    run = workload.latest_run(root)
    require(workload.calls_in(run) == calls, f"it did not replay {calls:,} calls")
    require(all(x["regression"] for x in run["checks"]), "a check had no baseline")
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000], metavar="CALLS")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--experiment",
        choices=EXPERIMENTS,
        default="moral",
        help="moral makes one call a scenario, which costs the most for each call; framing four",
    )
    parser.add_argument("--work", type=Path, help="keep the suites here, for the next run")
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for calls in options.sizes:
            root = (options.work or Path(scratch)).resolve() / f"{options.experiment}-{calls}"
            measuring.note(f"{calls:,} calls")
            prepare(root, options.experiment, calls)
            timings = [replay(root, calls) for _ in range(options.repeats)]
            middle = measuring.median(timings)
            report = (root / "reports/latest/report.html").stat().st_size
            figures = 1000 * middle.seconds / calls, middle.megabytes, report / 1e6
            shown = map(format, figures, (".3f", ",.0f", ".1f"))
            rows.append([f"{calls:,}", measuring.spread(timings), *shown])
    measuring.print_table(["calls", "seconds", "ms a call", "peak MB", "report MB"], rows)
    measuring.print_machine()


if __name__ == "__main__":
    main()
