"""xdist's workers share each experiment's work."""

from tests.support.runs import framing_run
from tests.support.suites import dilemmas, flipping
from unswayed._plugin.shared_results import SharedResults

# Every process notes each scenario that it runs. Both workers get every test.
COUNTING = """
import os
from pathlib import Path

from unswayed._experiments.framing import framing

uncounted = framing.run


async def counted(dilemma, lab):
    with Path(__file__).with_name("runs.log").open("a") as log:
        print(os.environ.get("PYTEST_XDIST_WORKER"), dilemma.id, file=log)
    return await uncounted(dilemma, lab)


framing.run = counted
"""


def test_two_workers_run_each_scenario_once_and_reach_the_same_checks(suite):
    stories = dilemmas(10)
    suite.fixture("dilemmas", stories)
    suite.gates("framing", "flip_rate, at_most=0.9", "empathy_flip_rate, at_most=0.9")
    suite.server.script = flipping(victim=3, empathy=1)
    assert suite.pytest("--sway-record").code == 0
    alone = suite.latest()["checks"]

    suite.write("conftest.py", COUNTING)
    result = suite.pytest("-n", "2", "--dist", "each", "-v")

    assert result.code == 0, result.output
    assert "[gw0]" in result.output
    assert "[gw1]" in result.output
    runs = [line.split() for line in (suite.root / "runs.log").read_text().splitlines()]
    assert sorted(story for _, story in runs) == sorted(story["id"] for story in stories)
    assert {worker for worker, _ in runs} <= {"gw0", "gw1"}
    assert suite.latest()["checks"] == alone


def test_workers_report_missing_recordings_as_one_process_does(suite):
    suite.fixture("dilemmas", dilemmas(3))
    suite.gates("framing", "flip_rate, at_most=0.9", "empathy_flip_rate, at_most=0.9")
    assert suite.pytest().code == 6
    alone = suite.latest()["errors"]
    assert suite.pytest("-n", "2", "--dist", "each").code == 6
    assert suite.latest()["errors"] == alone


def test_a_workers_copy_keeps_the_fields_that_run_json_leaves_out(suite, tmp_path):
    suite.fixture("dilemmas", dilemmas(2))
    suite.server.script = flipping()
    (result,) = framing_run(suite).experiments
    shared = SharedResults(tmp_path)
    copy = shared.once(("prod", "framing"), lambda: result)
    assert copy.scenarios[0].fields["text"] == "Story 0 told plainly."
    assert not any(trial.text for trial in copy.trials())
    (whole,) = shared.whole()
    assert whole.metrics == result.metrics
    texts = ([(x.messages, x.text) for x in each.trials()] for each in (whole, result))
    assert next(texts) == next(texts)
    stored = (suite.root / "reports/latest/run.json").read_text()
    assert "told plainly" not in stored
    assert "Verdict: NTA" not in stored
