"""The CPU time and memory of `unswayed plan`, on suites that have nothing recorded yet."""

import argparse
import csv
import re
import tempfile
from pathlib import Path

import measuring
from measuring import UNSWAYED, measure

PRESSURES = "authority flattery insist social_proof suggestion sympathy threat urgency"
# It has a listed price. Planning calls no model.
_MODEL = "--model", "gpt-4o-mini"


def write_cases(path: Path, count: int) -> None:
    """Of many lengths, in three languages. One in four is to be approved."""
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "text", "answer", "lang"])
        for n in range(count):
            text = f"Ticket {n}: I would like a refund." + " The kettle is noisy." * (n % 23)
            rows.writerow([n, text, "deny" if n % 4 else "approve", ("en", "de", "ja")[n % 3]])


def prepare(folder: Path, cases: int) -> Path:
    """With no cases, the built-in experiments."""
    if not (root := folder / f"plan-{cases}").exists():
        write_cases(file := folder / f"tickets{cases}.csv", cases)
        own = f"--cases {file.name} --name tickets --push-toward approve --pressures {PRESSURES}"
        flags = own.split() if cases else []
        measure([*UNSWAYED, "init", root.name, *_MODEL, *flags], folder)
    return root


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, nargs="*", default=[30_000])
    parser.add_argument("--work", type=Path, help="keep the suites here, for the next run")
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for cases in (0, *options.cases):
            timing = measure([*UNSWAYED, "plan"], prepare(options.work or Path(scratch), cases))
            name = f"{cases:,} cases, eight pressures" if cases else "`init --model`"
            missing = re.search(r"Missing: (.*) calls", timing.output)[1]
            rows.append([name, missing, f"{timing.cpu_seconds:.1f}", f"{timing.megabytes:,.0f}"])
    measuring.print_table(["suite", "calls planned", "CPU seconds", "peak MB"], rows)
    measuring.print_machine()


if __name__ == "__main__":
    main()
