"""The loose files and the CPU time of a long recording, from a scripted loopback server."""

import argparse
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import measuring
import workload
from measuring import PYTEST, measure, require
from scripted_server import ScriptedServer

_CONCURRENCY = 16
_SAMPLE_SECONDS = 0.25


def record(calls: int) -> list[str]:
    with ScriptedServer() as server, tempfile.TemporaryDirectory() as scratch:
        workload.write_suite(root := Path(scratch), "moral", calls, server.url, _CONCURRENCY)
        most = 0
        with ThreadPoolExecutor() as threads:
            run = threads.submit(measure, [*PYTEST, "--sway-record"], root, exit_codes=(0, 1))
            while wait([run], _SAMPLE_SECONDS).not_done:
                most = max(most, files_in(root / "cassettes"))
        each = run.result().cpu_seconds / calls * 1000
        require(server.answered == calls, f"{server.answered:,} calls were bought, not {calls:,}")
        return [f"{calls:,}", f"{most:,}", f"{files_in(root / 'cassettes')}", f"{each:.1f}"]


def files_in(folder: Path) -> int:
    return sum(name.endswith(".json") for *_, names in os.walk(folder) for name in names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[7500, 30_000], metavar="CALLS")
    rows = [record(calls) for calls in parser.parse_args().sizes]
    measuring.print_table(["calls", "most files seen", "files at the end", "CPU ms a call"], rows)
    measuring.print_machine()


if __name__ == "__main__":
    main()
