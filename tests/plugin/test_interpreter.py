"""What a suite's run changes in the interpreter, and that it puts it back."""

import subprocess
import sys

PROGRAM = """
import gc, sys, pytest

before = gc.get_threshold(), list(sys.meta_path)
assert pytest.main(["-q"]) == 0
assert (gc.get_threshold(), sys.meta_path, gc.get_freeze_count()) == (*before, 0)
"""
TEST = """
import gc

from unswayed._experiments import framing


def test_it():
    assert gc.get_threshold()[0] > 10_000
    assert type(framing.__loader__).__name__ == "SourceFileLoader"
    assert type(__loader__).__name__ == "AssertionRewritingHook"
"""


def test_only_the_suite_is_rewritten_and_the_collector_is_put_back(suite):
    suite.write("behaviors/test_it.py", TEST)
    # A process of its own, since those that tests fork have everything imported.
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=suite.root, check=True)
