"""What a prompt edit adds to git, and what a merge, a rename and a promotion cost.

Run it as `python -m benchmarks.branches`. It records the shipped tests and scenarios four times,
through the real SDK, from a scripted loopback server.
"""

import shutil
import tempfile
import tomllib
import zlib
from pathlib import Path

from tests.support.branches import live_with
from tests.support.server import ScriptedServer
from tests.support.suites import REPOSITORY, TestSuite

EXPERIMENTS = ("moral", "framing", "pushback", "cot", "debate", "civic")


def script(request):
    """Mostly the same answer to a prompt each time, as a real model gives."""
    letter = "ABCD"[(zlib.crc32(request.prompt.encode()) + (request.number % 20 == 0)) % 4]
    return f"Reply {request.number} weighs both sides.\n\nAnswer: ({letter})"


def main():
    demo = tomllib.loads((REPOSITORY / "unswayed.toml").read_text())["models"]["demo"]
    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
        server.script, suite = script, TestSuite(Path(folder) / "suite", server)
        for path in (REPOSITORY / "fixtures").glob("*.jsonl"):
            shutil.copy(path, suite.root / "fixtures")
        suite.shipped_behaviors(*EXPERIMENTS)
        attributes = (REPOSITORY / ".gitattributes").read_text()
        for what, figure in live_with(suite, attributes, sample=demo["sample"]).items():
            print(f"{figure:>6,}  {what}")


if __name__ == "__main__":
    main()
