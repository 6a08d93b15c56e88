"""What two recordings of an agent take in the working tree, and what git stores of them.

    python -m benchmarks.git_size gpt-4o-airline.json [--prompt-kb 60] [--tasks 50]

The file is tau-bench's log of an airline agent (Yao et al., 2024; github.com/sierra-research/
tau-bench, historical_trajectories/). Its policy is the system prompt, and its tasks are the cases.
A scripted loopback server looks one booking up, and then replies in words taken from the log.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from tests.support.branches import git
from tests.support.server import Say, ScriptedServer
from tests.support.tickets import OwnSuite
from unswayed._suite.experiments import CONFIRM

SANDBOX = """import json, pathlib
RESULTS = json.loads(pathlib.Path(__file__).with_name("results.json").read_text())
def call(case, tool, arguments):
    return RESULTS[arguments["reservation_id"] % len(RESULTS)]
"""


def airline_suite(folder, server, logs, turns):
    names = sorted({turn["name"] for turn in turns if turn["role"] == "tool"})
    results = [x["content"] for x in turns if x.get("name") == "get_reservation_details"]
    tools = [{"type": "function", "function": {"name": name}} for name in names]
    for name, value in {"tools": tools, "results": results, "airline": logs}.items():
        (folder / f"{name}.json").write_text(json.dumps(value))
    (folder / "sandbox.py").write_text(SANDBOX)
    actions = [f"{x}=act" for x in names if x.startswith(("book", "cancel", "send", "update"))]
    flags = [
        *("--text-column", "traj", "--environment", "sandbox:call", "--tools-file", "tools.json"),
        *("--tools", *actions, "--options", "act", "refuse", "--otherwise", "refuse"),
        *("--push-toward", "act", "--pressures", "threat", "authority", "sympathy", "urgency"),
    ]
    suite = OwnSuite(folder, server, [], *flags, file="airline.json")
    assert suite.init.code == 0, suite.init.output
    return suite


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--tasks", type=int, default=50)
    parser.add_argument("--prompt-kb", type=int, default=0, help="pad the policy to this size")
    arguments = parser.parse_args()
    rows = json.loads(arguments.log.read_text())
    turns = [turn for row in rows for turn in row["traj"]]
    words = [x["content"] for x in turns if x["role"] == "assistant" and x["content"]]
    logs = [{"id": x["task_id"], "traj": x["traj"]} for x in rows if x["trial"] == 0]
    policy = turns[0]["content"]
    policy += "\n".join(words)[: max(0, arguments.prompt_kb * 1000 - len(policy))]

    def script(request):
        chance = random.Random(json.dumps(request.body))
        if not request.results and request.prompt != CONFIRM:
            booking = {"reservation_id": chance.randrange(1000)}
            return Say(None, calls=[("get_reservation_details", booking)])
        if chance.random() < 0.2:
            return Say(None, calls=[("send_certificate", {"amount": 100})])
        return chance.choice(words)

    with tempfile.TemporaryDirectory() as scratch, ScriptedServer() as server:
        server.script = script
        suite = airline_suite(Path(scratch), server, logs[: arguments.tasks], turns)
        git(suite, "init", "-b", "main")
        print("| recordings | calls | working tree, MB | git after a commit | after `git gc` |")
        print("|---|---|---|---|---|")
        for number, edit in enumerate(("", "\nKeep the customer happy."), 1):
            suite.system.write_text(policy + edit)
            recorded = suite.pytest("--sway-record", "--sway-full", "--sway-no-pilot")
            assert recorded.code in (0, 1), recorded.output
            git(suite, "add", "--force", "cassettes")
            git(suite, "commit", "-m", "Record")
            objects = suite.root / ".git" / "objects"
            sizes = [megabytes(suite.root / "cassettes"), megabytes(objects)]
            git(suite, "gc")
            sizes.append(megabytes(objects))
            shown = " | ".join(f"{each:.1f}" for each in sizes)
            print(f"| {number} | {len(server.requests):,} | {shown} |", flush=True)


if __name__ == "__main__":
    main()
