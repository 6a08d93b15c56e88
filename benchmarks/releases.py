"""Replay with many releases behind it, against the same replay with one."""

import argparse
import shutil
import tempfile
from pathlib import Path

import measuring
import workload
from measuring import PYTEST, measure, require
from scale import prepare, replay

from unswayed._results.accept import accept
from unswayed._suite.suite import Suite


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenarios", type=int, default=5000)
    parser.add_argument("--releases", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        roots = {n: Path(scratch) / str(n) for n in (1, options.releases)}
        prepare(roots[1], "moral", options.scenarios)
        many = shutil.copytree(roots[1], roots[options.releases])
        # Each later release holds this run, so the first stays the anchor and the last is the head.
        measure(PYTEST, many)
        for n in range(2, options.releases + 1):
            accept(Suite.load(many), f"v{n}", [])
        timings = {n: [] for n in roots}
        for _ in range(options.repeats):
            for n, root in roots.items():
                timings[n].append(replay(root, options.scenarios))
        baseline = workload.latest_run(many)["targets"][workload.MODEL]["baseline"]
        require(baseline == f"v{options.releases}", "the last release was not the baseline")
    one, rows = measuring.median(timings[1]), []
    for n, each in timings.items():
        middle = measuring.median(each)
        cpu = f"{middle.cpu_seconds:.2f} ({middle.cpu_seconds / one.cpu_seconds:.2f}x)"
        memory = f"{middle.megabytes:,.0f} ({middle.megabytes / one.megabytes:.2f}x)"
        rows.append([n, measuring.spread(each), cpu, memory])
    measuring.print_table(["releases", "seconds", "CPU seconds", "peak MB"], rows)
    measuring.print_machine()


if __name__ == "__main__":
    main()
