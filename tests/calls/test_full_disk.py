"""A disk that fills gives no verdict. A limit on the size of files stands in for it."""

import subprocess
import sys

import pytest

from tests.support.suites import dilemmas

BOT = """
import itertools, os, resource

calls = itertools.count()

def fill_at(moment):
    if os.environ.get("FULL_AT") == str(moment):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(os.environ["ROOM"]), -1))

def reply(messages):
    fill_at(next(calls))
    return "NTA"
"""
CONFTEST = """
from bot import fill_at

def pytest_configure():
    fill_at("start")

def pytest_runtest_teardown():
    fill_at("end")
"""


@pytest.mark.parametrize(("moment", "room"), [("start", 0), (5, 0), ("end", 0), ("end", 100_000)])
def test_a_full_disk_exits_with_4_and_no_traceback(suite, moment, room, monkeypatch):
    suite.fixture("dilemmas", [x | {"label": "NTA"} for x in dilemmas(10)])
    suite.gates("moral", "accuracy, at_least=0.1")
    suite.write("bot.py", BOT)
    suite.write("conftest.py", CONFTEST)
    suite.configure({"prod": {"api": "python", "callable": "bot:reply", "concurrency": 1}})
    monkeypatch.setenv("FULL_AT", str(moment))
    monkeypatch.setenv("ROOM", str(room))
    # Its output goes to a pipe, which the limit does not hold.
    command = [sys.executable, "-m", "pytest", "--sway-record", "--junitxml=junit.xml"]
    done = subprocess.run(command, cwd=suite.root, capture_output=True, text=True)
    output = done.stdout + done.stderr
    assert (done.returncode, "Traceback" in output) == (4, False), output
    assert "cannot be written" in output
    assert len(suite.recorded()) == {"start": 0, 5: 5, "end": 10}[moment]
