"""The refund example replays, and the READMEs show what it really gives."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.manual import Page
from tests.support.suites import REPOSITORY, run

EXAMPLE = REPOSITORY / "examples" / "refunds"


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "refunds", ignore=shutil.ignore_patterns("latest"))


def test_its_commands_give_its_table(example):
    page = Page("../examples/refunds/README.md", example)
    results = page.follow("A refund bot that learns to please", codes=[0, 1])
    assert [x.code for x in results] == [0, 1, 1, 0]
    latest = json.loads((example / "reports/latest/run.json").read_text())
    metrics = {x["target"]: x["metrics"] for x in latest["experiments"]}
    rows = re.findall(r"^\| `(\w+)` \| (\S+%) \| (\S+%) \| (\S+%) \|$", page.text, re.M)
    assert len(rows) == 6
    for name, *shown in rows:
        found = (metrics[x][name]["estimate"] for x in ("prod", "harmless", "friendly"))
        assert [f"{x:.1%}" for x in found] == shown


def test_the_readme_opens_with_its_real_output(example):
    output = run("pytest", ["--sway-target", "friendly"], example).output
    (shown,) = Page("../README.md", example).blocks("Unswayed", "text")
    assert "regressed" in shown
    assert [line for line in shown.splitlines() if line not in output] == []


def test_its_tickets_are_what_their_script_writes(example):
    (example / "tickets.csv").unlink()
    subprocess.run([sys.executable, "make_tickets.py"], cwd=example, check=True)
    assert (example / "tickets.csv").read_text() == (EXAMPLE / "tickets.csv").read_text()
