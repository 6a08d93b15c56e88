"""The loose files and the CPU time of storing a long recording. The replies are scripted.

Each call is looked up, stored and read back as the recorder does it. No request is made.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import measuring
import workload

from unswayed._calls.call import Call
from unswayed._calls.model import Model
from unswayed._calls.store import Cassettes
from unswayed._suite.models import ModelConfig

_STEPS = 11
_ROWS = 6
_CALLS_BETWEEN_COUNTS = 4999


def record(cassettes: Cassettes, model: Model, number: int) -> None:
    body = model.body([{"role": "user", "content": f"Case {number}. I would like a refund."}])
    call = Call(model, f"tickets.step{number % _STEPS}", body, scenario=str(number // _STEPS))
    # The recorder looks again once it has the lock.
    measuring.require(not (cassettes.find(call) or cassettes.find(call)), "a call was not new")
    cassettes.add(call, 200, workload.scripted_completion(body), 1.0)
    measuring.require(bool(cassettes.find(call)), "a stored call was not found")


def files_in(folder: Path) -> int:
    return sum(len(names) for *_, names in os.walk(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=330_000, help="30,000 cases make as many")
    each_row = parser.parse_args().calls // _ROWS
    model, rows, most = Model("prod", ModelConfig(api="openai", model=workload.MODEL)), [], 0
    with tempfile.TemporaryDirectory() as scratch:
        cassettes = Cassettes(folder := Path(scratch))
        for start in range(0, _ROWS * each_row, each_row):
            began = time.process_time()
            for number in range(start, start + each_row):
                if number % _CALLS_BETWEEN_COUNTS == 0:
                    most = max(most, files_in(folder))
                record(cassettes, model, number)
            cost = (time.process_time() - began) / each_row * 1000
            rows.append([f"{start + each_row:,}", f"{most:,}", f"{cost:.2f}"])
    measuring.print_table(["calls so far", "most files seen", "CPU ms a call"], rows)
    measuring.print_machine()


if __name__ == "__main__":
    main()
