"""Cached replay in Unswayed, Inspect and promptfoo, side by side, from a scripted server."""

import argparse
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import measuring
import workload
from contenders import CONTENDERS, INSPECT_VERSION, PROMPTFOO_VERSION, Contender, Unswayed
from measuring import Timing, measure, note, require
from scripted_server import ScriptedServer

_PRIMED = "primed"
_PRIMING_RUNS = 5


def install(work: Path, tools: list[str]) -> None:
    if "inspect" in tools:
        pip = [work / "inspect" / "bin" / "pip", "install", "-q"]
        subprocess.run([sys.executable, "-m", "venv", work / "inspect"], check=True)
        subprocess.run([*pip, f"inspect-ai=={INSPECT_VERSION}", "openai"], check=True)
    if "promptfoo" in tools:
        (work / "promptfoo").mkdir(parents=True, exist_ok=True)
        (work / "promptfoo" / "package.json").write_text('{"private": true}\n')
        npm = ["npm", "install", "--no-audit", "--no-fund", f"promptfoo@{PROMPTFOO_VERSION}"]
        subprocess.run(npm, cwd=work / "promptfoo", check=True)


def run(tool: Contender, *, priming: bool = False, limit: float | None = None) -> Timing:
    tool.clear_report()
    command = tool.command(priming=priming)
    timing = measure(
        command, tool.folder, tool.variables(), limit=limit, exit_codes=tool.exit_codes
    )
    if not timing.capped:
        found, planted = tool.score(), (tool.size, workload.right_answers(tool.size))
        require(found == planted, f"{tool.name} has (scored, right) = {found}, not {planted}")
    return timing


def prime(tool: Contender, server: ScriptedServer) -> None:
    """Fill the tool's cache by a real run. Started again, it asks only for what is missing."""
    if (tool.folder / _PRIMED).exists():
        return
    done = tool.folder.parent.glob(f"{tool.name}-*/{_PRIMED}")
    sizes = [int(marker.parent.name.rpartition("-")[2]) for marker in done]
    # Never a larger size's cache, which promptfoo would load whole.
    smaller = max((size for size in sizes if size < tool.size), default=None)
    if smaller and not (tool.folder / tool.cache).exists():
        shutil.copytree(replace(tool, size=smaller).folder / tool.cache, tool.folder / tool.cache)
    tool.folder.mkdir(parents=True, exist_ok=True)
    tool.write()
    # promptfoo can exit before its last replies are in its cache, so one run may not do.
    for _ in range(_PRIMING_RUNS):
        before = server.answered
        timing = run(tool, priming=True)
        asked = server.answered - before
        note(
            f"Priming {tool.name} at {tool.size:,}: {asked:,} requests, "
            f"{timing.seconds:.0f} s, {timing.cpu_seconds:.0f} s of CPU."
        )
        if tool.cached() == tool.size:
            (tool.folder / _PRIMED).touch()
            return
    require(False, f"{tool.name} has cached {tool.cached():,} replies of {tool.size:,}")


def replay(tool: Contender, server: ScriptedServer, limit: float | None) -> Timing:
    timing = run(tool, limit=None if isinstance(tool, Unswayed) else limit)
    require(not server.answered, f"{tool.name} made {server.answered:,} requests in a replay")
    note(f"{tool.name} at {tool.size:,}: {timing.seconds:.2f} s, {timing.megabytes:,.0f} MB")
    return timing


def compare(
    tools: list[Contender], server: ScriptedServer, repeats: int, limit: float | None
) -> list[list[str]]:
    for tool in tools:
        require((tool.folder / _PRIMED).exists(), f"{tool.name} is not primed at {tool.size:,}")
        tool.write()
        # Priming warmed the rivals' bytecode. Ours may have changed since.
        if isinstance(tool, Unswayed):
            run(tool)
    timings: dict[str, list[Timing]] = {tool.name: [] for tool in tools}
    for _ in range(repeats):
        for tool in tools:
            if not any(each.capped for each in timings[tool.name]):
                timings[tool.name].append(replay(tool, server, limit))
    ours = timings.get(Unswayed.name)
    rows = []
    for tool in tools:
        middle = measuring.median(timings[tool.name])
        figures = [
            measuring.spread(timings[tool.name]),
            f"{middle.cpu_seconds:.2f}",
            f"{middle.megabytes:,.0f}",
            f"{middle.seconds / measuring.median(ours).seconds:.1f}x" if ours else "",
        ]
        bound = "more than " if middle.capped else ""
        rows.append([f"{tool.size:,}", tool.name, *(x and bound + x for x in figures)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["install", "prime", "time"])
    parser.add_argument("work", type=Path, help="the folder for the rivals and every cache")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000], metavar="CALLS")
    parser.add_argument("--tools", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--limit", type=float, metavar="SECONDS", help="stop a rival's timed run")
    parser.add_argument("--untuned", action="store_true", help="run the rivals as they come")
    parser.add_argument("--port", type=int, default=18431, help="part of every cache's keys")
    options = parser.parse_args()
    work = options.work.resolve()
    if options.step == "install":
        install(work, options.tools)
        return
    rows = []
    with ScriptedServer(options.port) as server:
        for size in sorted(options.sizes):
            tools = [
                CONTENDERS[name](work, size, server.url, not options.untuned)
                for name in options.tools
            ]
            if options.step == "time":
                rows += compare(tools, server, options.repeats, options.limit)
                continue
            for tool in tools:
                prime(tool, server)
    for stray in sorted(set(server.strays)):
        note(f"Refused, and not passed on: {stray}")
    if rows:
        header = ["calls", "tool", "seconds", "CPU seconds", "peak MB", "against Unswayed"]
        measuring.print_table(header, rows)
        print(f"Inspect {INSPECT_VERSION}, promptfoo {PROMPTFOO_VERSION}. No replay made a call.")
        measuring.print_machine()


if __name__ == "__main__":
    main()
