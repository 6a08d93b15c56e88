"""Times whole processes, and prints the tables. Memory is read from /proc, so it needs Linux."""

import os
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

PYTEST = [sys.executable, "-m", "pytest"]
UNSWAYED = [sys.executable, "-m", "unswayed"]
_SAMPLE_SECONDS = 0.02


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    megabytes: float
    #: Stopped at the time limit, so that every figure is a lower bound.
    capped: bool = False
    output: str = ""


def measure(
    command: Sequence[object],
    folder: Path,
    variables: Mapping[str, str] | None = None,
    *,
    limit: float | None = None,
    exit_codes: Sequence[int] = (0,),
) -> Timing:
    """Run a command to its end, with the caller's paths and none of its keys or settings."""
    arguments = list(map(str, command))
    paths = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment = {**paths, "LANG": "C.UTF-8", **(variables or {})}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            arguments,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        exit_signal, ended, peak = os.pidfd_open(process.pid), False, 0
        try:
            while not ended and (limit is None or time.perf_counter() - started < limit):
                peak = max(peak, _peak_bytes(process.pid))
                ended = bool(select.select([exit_signal], [], [], _SAMPLE_SECONDS)[0])
            seconds = time.perf_counter() - started
        finally:
            if not ended:
                os.killpg(process.pid, signal.SIGKILL)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            os.close(exit_signal)
        log.seek(0)
        output = log.read()
    if ended and process.returncode not in exit_codes:
        sys.exit(f"{' '.join(arguments)} exited with {process.returncode}:\n{output[-3000:]}")
    return Timing(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6, not ended, output)


def _peak_bytes(pid: int | str, parent_command: bytes | None = None) -> int:
    """The sum of the resident high-water marks of a process and its living descendants."""
    total = 0
    with suppress(OSError, IndexError):
        command = Path(f"/proc/{pid}/cmdline").read_bytes()
        # Between fork and exec, a child shows its parent's memory as its own.
        if command == parent_command:
            return 0
        total += 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_peak_bytes(x, command) for x in children.read_text().split())
    return total


def median(timings: Sequence[Timing]) -> Timing:
    """The median times, and the highest memory."""
    return Timing(
        statistics.median(each.seconds for each in timings),
        statistics.median(each.cpu_seconds for each in timings),
        max(each.megabytes for each in timings),
        any(each.capped for each in timings),
    )


def spread(timings: Sequence[Timing]) -> str:
    """The median wall time, with the range if there were several runs."""
    seconds = [each.seconds for each in timings]
    middle = f"{statistics.median(seconds):.2f}"
    return middle if len(seconds) == 1 else f"{middle} ({min(seconds):.2f} to {max(seconds):.2f})"


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        sys.exit(f"The benchmark is void: {otherwise}.")


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def print_machine() -> None:
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    print(f"Python {sys.version.split()[0]}, {cores} cores, load average {load:.1f} at the end.")
