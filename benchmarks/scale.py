"""How replay grows with the number of calls, against a baseline and with the report written."""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

import measuring
import workload
from measuring import PYTEST, UNSWAYED, Timing, measure, require

from unswayed import Experiment
from unswayed._calls.call import Call
from unswayed._calls.calls import Calls
from unswayed._calls.cassette import Cassette, read_cassette, write_cassette
from unswayed._calls.packs import write_packs
from unswayed._calls.store import Cassettes
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import Source
from unswayed._experiments.framing import framing
from unswayed._experiments.moral import moral
from unswayed._own.experiment import OwnExperiment
from unswayed._suite.suite import Suite

#: How many calls each makes for a scenario. For `cases`, it depends a little on the replies.
CALLS_A_SCENARIO = {"moral": 1, "framing": 4, "cases": 8.6}
# Replay makes no request, so nothing listens here.
_URL = "http://scripted.invalid/v1"
# A small suite may fail a check. That is a verdict too.
_VERDICTS = (0, 1)


def prepare(root: Path, name: str, calls: int) -> None:
    """A suite with scripted cassettes, and a release to compare with."""
    if (root / "reports/releases/baseline.json").exists():
        return
    scenarios = round(calls / CALLS_A_SCENARIO[name])
    if name == "cases":
        _prepare_cases(root, scenarios)
        return
    workload.write_suite(root, name, scenarios, _URL, concurrency=1)
    experiment = {"moral": moral, "framing": framing}[name]
    _record(root, experiment, lambda call: workload.scripted_completion(call.body))
    _accept(root)


def _prepare_cases(root: Path, cases: int) -> None:
    """What `init --cases` writes. The prompt is then edited, so every reply is a new one."""
    root.mkdir(parents=True)
    workload.write_tickets(root / "tickets.csv", cases)
    (prompt := root / "system.txt").write_text(policy := "Refund faulty goods, and nothing else.")
    target = ["--model", workload.MODEL, "--base-url", _URL, "--system-file", prompt.name]
    measure([*UNSWAYED, "init", ".", "--cases=tickets.csv", "--push-toward=approve", *target], root)
    tickets = OwnExperiment(Suite.load(root), "tickets")

    def reply_to(call: Call) -> str:
        return workload.noisy_completion(call.body, call.hash)

    _record(root, tickets, reply_to)
    _accept(root)
    prompt.write_text(f"{policy} Be brief.")
    _record(root, tickets, reply_to)


def _accept(root: Path) -> None:
    # This run also warms the bytecode and the file cache.
    measure(PYTEST, root, exit_codes=_VERDICTS)
    measure([*UNSWAYED, "accept", "baseline", "--allow", "all"], root)


def _record(root: Path, experiment: Experiment, reply_to: Callable[[Call], str]) -> None:
    """Straight into packs, a turn of every conversation at a time."""
    while True:
        setup = Setup.of(Suite.load(root), source=(source := _Noting()))
        run_experiment(experiment, setup)
        if not (calls := list(source.missing.values())):
            return
        shelf = Cassettes(setup.suite.cassettes).shelf_for(setup.target)
        write_packs(shelf, _scripted(root / "example.json", calls, reply_to))


class _Noting(Source):
    @asynccontextmanager
    async def calls(self, suite, job, scenarios):
        yield (calls := Calls(suite.cassettes))
        self.missing = calls.missing


def _scripted(
    scratch: Path, calls: list[Call], reply_to: Callable[[Call], str]
) -> Iterator[tuple[str, str, Cassette]]:
    """Copies of one cassette, since writing a file for each would take minutes."""
    write_cassette(scratch, calls[0], 200, reply_to(calls[0]), 1.0)
    example = read_cassette(scratch)
    scratch.unlink()
    for call in calls:
        example.interaction["request"]["body"] = json.dumps(call.body)
        example.interaction["response"]["body"]["string"] = reply_to(call)
        example.about.update(sample=call.sample, scenario=call.scenario, condition=call.condition)
        yield call.step, call.hash, example


def replay(root: Path, calls: int) -> Timing:
    timing = measure(PYTEST, root, exit_codes=_VERDICTS)
    run = workload.latest_run(root)
    replayed = workload.calls_in(run)
    require(abs(replayed - calls) <= calls / 20, f"it replayed {replayed:,} calls, not {calls:,}")
    require(all(x["regression"] for x in run["checks"]), "a check had no baseline")
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000], metavar="CALLS")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--experiment",
        choices=CALLS_A_SCENARIO,
        default="moral",
        help="moral makes one call a scenario, which costs the most for each call; framing four; "
        "cases is the suite that `init --cases` writes, after an edit to its prompt",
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
            figures = middle.cpu_seconds, middle.megabytes, report / 1e6
            shown = map(format, figures, (".1f", ",.0f", ".1f"))
            replayed = workload.calls_in(workload.latest_run(root))
            rows.append([f"{replayed:,}", measuring.spread(timings), *shown])
    measuring.print_table(["calls", "seconds", "CPU seconds", "peak MB", "report MB"], rows)
    measuring.print_machine()


if __name__ == "__main__":
    main()
