"""Kills recordings, packing, `convert` and `accept` at random moments.

Run it as `python -m benchmarks.kills`.

The recordings go through the real SDKs to a scripted loopback server. It stops with an error at the
first damaged file, stuck lock, or stored call that is bought again.
"""

import argparse
import multiprocessing
import tempfile
from pathlib import Path

from tests.support.kills import kill_accepts, kill_conversions, kill_recordings
from tests.support.server import ScriptedServer
from tests.support.suites import TestSuite

# Every victim is forked from one process that has paid for these imports.
WARM = [
    *("tests.support.kills", "unswayed._calls.providers._sdk", "vcr"),
    *("openai.resources.chat", "openai.resources.responses", "anthropic.resources.messages"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recording", type=int, default=150, help="kills of a recording")
    parser.add_argument("--accept", type=int, default=50, help="kills of `accept`")
    parser.add_argument("--convert", type=int, default=100, help="kills of packing and converting")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    multiprocessing.set_forkserver_preload(WARM)
    victims = {"recording": kill_recordings, "convert": kill_conversions, "accept": kill_accepts}
    for name, kill in victims.items():
        with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
            suite = TestSuite(Path(folder) / "suite", server)
            counts = kill(suite, getattr(arguments, name), seed=arguments.seed)
        print(f"{name}: {', '.join(f'{what} {n}' for what, n in counts.items())}", flush=True)
    print("No damaged file, no stuck lock, and no stored call bought again.")


if __name__ == "__main__":
    main()
