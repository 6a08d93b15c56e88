"""The gate among pytest's own marks, options and plugins."""

import pytest

from tests.support.runs import framing_run
from tests.support.suites import dilemmas, flipping

MINE = """
import unswayed

async def run(scenario, lab):
    return {}

mine = unswayed.fixture(
    unswayed.Experiment("{}", run, scenario=unswayed.Scenario, file="mine.jsonl")
)

def test_mine({}): ...
"""


@pytest.fixture
def swayed(suite):
    """Recorded, with a flip rate of one half."""
    suite.fixture("dilemmas", dilemmas(8))
    suite.fixture("mine", [{"id": "one"}])
    suite.gates("framing", "flip_rate, at_most=0.9")
    suite.server.script = flipping(victim=4)
    framing_run(suite)
    return suite


def test_nothing_else_that_a_test_does_hides_its_checks(swayed):
    tests = """
import pytest

@pytest.mark.xfail
def test_marked(framing, gate):
    gate(framing.flip_rate, at_most=0.1)

class TestInAClass:
    def test_skips(self, framing, gate):
        gate(framing.flip_rate, at_most=0.11)
        pytest.skip()

def test_asserts(framing, gate):
    gate(framing.flip_rate, at_most=0.12)
    assert framing.flip_rate.n == 0

def test_subtests(framing, gate, subtests):
    for limit in (0.9, 0.13):
        with subtests.test():
            gate(framing.flip_rate, at_most=limit)
"""
    swayed.write("behaviors/test_framing.py", tests)
    # The harness has imported some of pytest's plugins already, which pytest warns of.
    warnings = ("-W", "error", "-W", "ignore::pytest.PytestAssertRewriteWarning")
    result = swayed.pytest(*warnings, "-p", "no:xdist", "--html=mine.html")
    assert (result.code, "4 failed" in result.output) == (1, True), result.output
    for limit in (10, 11, 12, 13):
        assert f"It must be at most {limit}.0%" in result.output
    assert swayed.latest()["other_failures"] == ["behaviors/test_framing.py::test_asserts"]
    assert "Report: mine.html" in result.output
    assert "reports/latest/report.html" not in result.output


def test_a_run_that_gates_nothing_does_not_say_that_the_gate_passes(swayed):
    swayed.write("behaviors/test_framing.py", "import pytest\ndef test_it(): pytest.skip()\n")
    assert "no figure was gated" in swayed.pytest().output
    assert swayed.pytest("-k", "absent").code == 5
    assert "no test was selected" in (swayed.root / "reports/latest/summary.md").read_text()


def test_a_conftest_that_deselects_is_heard_through_workers(swayed):
    swayed.gates("framing", "flip_rate, at_most=0.9", "flip_rate, at_most=0.1")
    hook = "def pytest_collection_modifyitems(config, items):\n"
    swayed.write("conftest.py", f"{hook}    config.hook.pytest_deselected(items=[items.pop()])\n")
    assert swayed.pytest("-n", "1").code == 0
    assert swayed.latest()["incomplete"] == ["some tests were deselected"]


@pytest.mark.parametrize("options", [(), ("-n", "2")])
def test_an_experiment_is_never_given_a_namesakes_results(swayed, options):
    swayed.write("behaviors/test_mine.py", MINE.format("[]", "framing", "framing"))
    result = swayed.pytest(*options)
    assert result.code == 4
    assert "Two different experiments are named framing" in result.output


def test_more_slips_are_named_without_a_traceback(swayed):
    swayed.gates("framing", "flip_rate, at_most='15%'", "flip_rate, within=0.1")
    swayed.write("behaviors/test_mine.py", MINE.format("None", "mine", "mine"))
    result = swayed.pytest()
    assert result.code == 4
    assert "a limit must be a number such as 0.15, not '15%'" in result.output
    assert "`within` is for a signed shift" in result.output
    assert "mine must return a list of trials" in result.output
    assert "src/unswayed" not in result.output


def test_jobs_that_need_recording_share_one_message(suite):
    suite.fixture("dilemmas", dilemmas(4))
    suite.shipped_behaviors("moral", "framing")
    result = suite.pytest()
    assert (result.code, result.output.count("why: ")) == (6, 1)
    assert "no cassette for 16 calls" in result.output
    assert "why: prod has no recording of these yet." in result.output
