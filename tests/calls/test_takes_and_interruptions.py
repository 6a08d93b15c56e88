"""Recording as whole pytest runs: takes, workers, shards, Ctrl-C and kills."""

import asyncio
import io
import os
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.kills import kill_accepts, kill_recordings
from tests.support.recording import prepare, record, refusal, replay
from tests.support.server import Raw
from tests.support.suites import dilemmas, flipping, story_of
from unswayed._experiments.framing import framing
from unswayed._results.accept import accept
from unswayed._suite.suite import Suite
from unswayed._util import loop

STORIES = 12


@pytest.fixture
def gated(suite):
    prepare(suite, STORIES, concurrency=1)
    suite.gates("moral", "accuracy, at_least=0.1", "balanced_accuracy, at_least=0.1")
    suite.gates("framing", "flip_rate, at_most=0.9", "empathy_flip_rate, at_most=0.9")
    return suite


def bought(suite):
    """The calls made since this was last asked."""
    count = sum(not each.is_test_call for each in suite.server.requests)
    suite.server.requests.clear()
    return count


def flip_rate(suite):
    return replay(suite, framing).metrics["flip_rate"].estimate


def test_asking_again_always_shows_and_a_take_counts_only_when_complete(gated):
    gated.pytest("--sway-record")
    accept(Suite.load(gated.root), "v1", [])
    assert bought(gated) == 4 * STORIES
    gated.cassettes()[0].unlink()
    assert "prod has 1 reply changed since v1 outside any" in gated.pytest("--sway-record").output
    assert bought(gated) == 1
    first = {path: path.read_bytes() for path in gated.cassettes()}

    worse = flipping(victim=3)
    gated.server.script = lambda request: worse(request) if request.number < 30 else Raw(401)
    assert "Resume with: pytest --sway-rerecord" in gated.pytest("--sway-rerecord").output
    assert bought(gated) == 31
    assert flip_rate(gated) == 0

    gated.server.script = worse
    assert "prod has had 1 new take since v1." in gated.pytest("--sway-rerecord").output
    assert bought(gated) == 4 * STORIES - 30
    assert flip_rate(gated) == 3 / STORIES
    assert all(path.read_bytes() == content for path, content in first.items())

    selected = gated.pytest("--sway-rerecord", "-k", "moral")
    assert "prod has had 2 new takes since v1." in selected.output
    assert bought(gated) == STORIES
    # The repeat that framing asks for belongs to the step that moral has just re-recorded.
    assert "take was 2, now 3" in refusal(replay, gated, framing)
    record(gated, framing)
    assert bought(gated) == STORIES


def test_a_missing_key_is_one_message_for_the_whole_run(gated):
    prepare(gated, STORIES, api_key_env="NO_SUCH_KEY")
    result = gated.pytest("--sway-record")
    assert (result.code, result.output.count("NO_SUCH_KEY")) == (4, 1), result.output
    assert not gated.server.requests


def test_an_outage_is_met_once_and_told_once(gated):
    prepare(gated, STORIES, retries=0, concurrency=1)
    gated.server.script = lambda request: Raw(503, "Back soon")
    result = gated.pytest("--sway-record")
    assert (result.code, result.output.count("Back soon")) == (4, 1), result.output
    assert bought(gated) == 3


def test_workers_pay_for_each_call_once(gated):
    result = gated.pytest("--sway-record", "-n", "2")
    assert result.code == 0, result.output
    assert bought(gated) == 4 * STORIES


def test_a_second_recorder_waits_and_pays_for_nothing_twice(gated, monkeypatch):
    first_is_recording, second_is_waiting = threading.Event(), threading.Event()

    class Terminal(io.StringIO):
        def write(self, text):
            if "Waiting for another recording" in text:
                second_is_waiting.set()
            return super().write(text)

    def script(request):
        first_is_recording.set()
        second_is_waiting.wait(30)
        return flipping()(request)

    gated.server.script = script
    monkeypatch.setattr(sys, "stderr", Terminal())
    with ThreadPoolExecutor() as pool:
        first = pool.submit(gated.pytest, "--sway-record")
        assert first_is_recording.wait(120)
        record(gated, framing)
    assert first.result().code == 0
    assert second_is_waiting.is_set()
    assert bought(gated) == 4 * STORIES


def test_merged_shards_give_the_unsharded_verdict(gated, tmp_path):
    cassettes, merged = gated.root / "cassettes", tmp_path / "merged"
    gated.server.script = flipping(victim=5, empathy=2)
    gated.pytest("--sway-record")
    whole = gated.latest()["checks"]
    assert bought(gated) == 4 * STORIES
    for shard in ("1/2", "2/2"):
        shutil.rmtree(cassettes)
        assert gated.pytest("--sway-record", "--sway-shard", shard).code == 0
        assert "no cassette" in refusal(replay, gated)
        shutil.copytree(cassettes, merged, dirs_exist_ok=True)
    shutil.copytree(merged, cassettes, dirs_exist_ok=True)
    assert gated.pytest().code == 0
    assert gated.latest()["checks"] == whole
    assert bought(gated) == 4 * STORIES


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_does_not_wait_for_the_call_in_flight_and_says_how_to_resume(gated):
    gated.write(
        "conftest.py",
        "import os, pathlib, signal\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "pathlib.Path('pid').write_text(str(os.getpid()))\n",
    )
    over, answered = threading.Event(), []

    def script(request):
        if request.number == 5:
            os.kill(int((gated.root / "pid").read_text()), signal.SIGINT)
            over.wait(60)
        answered.append(story_of(request))
        return flipping()(request)

    gated.server.script = script
    result = gated.pytest("--sway-record", "-k", "moral")
    assert len(answered) == len(gated.cassettes()) == 5
    over.set()
    assert result.code == 2
    assert (
        "Every finished call is kept. Resume with: pytest --sway-record -k moral" in result.output
    )
    assert "Traceback" not in result.output
    record(gated)
    assert bought(gated) == STORIES + 1


def test_a_killed_recording_loses_only_the_calls_in_flight(suite):
    assert kill_recordings(suite, 3, apis=["openai"])["kills"] == 3


def test_a_killed_accept_leaves_a_whole_release_or_none(suite):
    assert kill_accepts(suite, 2)["kills"] == 2


def test_scratch_files_that_a_kill_left_are_harmless(gated):
    record(gated)
    path = gated.cassettes()[0]
    for pid in (1, os.getpid()):
        path.with_name(f".{path.name}.{pid}.partial").write_text('{"interac')
    gated.write("reports/releases/.v1.json.1.partial", '{"form')
    path.unlink()
    assert "no cassette for 1 call" in refusal(replay, gated)
    record(gated)
    assert gated.pytest("-k", "moral").code == 0


# As the plugins do it: pytest-socket, pytest-recording and pytest-timeout.
NO_SOCKETS = """
import socket
class SocketBlockedError(RuntimeError): pass
class Blocked(socket.socket):
    def __new__(cls, *arguments, **options):
        raise SocketBlockedError("A test tried to use socket.socket.")
def pytest_runtest_setup():
    socket.socket = Blocked
"""
NO_NETWORK = """
import socket
def blocked(*arguments):
    raise RuntimeError("Network is disabled")
def pytest_runtest_setup():
    socket.socket.connect = blocked
"""
TIMEOUT = """
import os, pathlib, pytest, signal
pathlib.Path("pid").write_text(str(os.getpid()))
signal.signal(signal.SIGALRM, lambda *_: pytest.fail("Timeout (>1.0s) from pytest-timeout."))
"""


def test_replay_needs_no_socket(gated):
    record(gated, framing)
    gated.write("conftest.py", NO_SOCKETS)
    result = gated.pytest()
    assert result.code == 0, result.output


@pytest.mark.parametrize("conftest", [NO_SOCKETS, NO_NETWORK], ids=["sockets", "network"])
def test_a_plugin_that_blocks_a_recording_is_named(gated, conftest):
    gated.write("conftest.py", conftest)
    result = gated.pytest("--sway-record")
    assert (result.code, result.output.count("plugin blocks the network")) == (4, 1), result.output


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_time_limit_on_tests_stops_a_recording_with_one_message(gated):
    def script(request):
        if request.number == 5:
            os.kill(int((gated.root / "pid").read_text()), signal.SIGALRM)
            over.wait(5)
        return flipping()(request)

    gated.write("conftest.py", TIMEOUT)
    gated.server.script, over = script, threading.Event()
    result = gated.pytest("--sway-record")
    over.set()
    assert (result.code, result.output.count("--timeout=0")) == (4, 1), result.output
    assert "Traceback" not in result.output
    assert len(gated.recorded()) >= 5


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("inside", ["callback", "stuck task"])
def test_a_time_limit_is_not_lost_in_the_event_loop(inside):
    finished = []

    async def work():
        if inside == "callback":
            asyncio.get_running_loop().call_soon(signal.raise_signal, signal.SIGALRM)
        else:
            signal.raise_signal(signal.SIGALRM)
            time.sleep(60)
            finished.append(True)
        await asyncio.sleep(60)
        finished.append(True)

    before = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("Timeout"))
    try:
        with pytest.raises(pytest.fail.Exception, match="Timeout"):
            loop.run(work())
    finally:
        signal.signal(signal.SIGALRM, before)
    assert not finished


def test_an_error_in_a_metric_is_to_be_mended_and_not_resumed(suite):
    suite.fixture("dilemmas", dilemmas(2))
    suite.write(
        "behaviors/test_own.py",
        """from unswayed import Dilemma, Experiment, fixture

async def run(dilemma, lab):
    return [await lab.decide("direct", lab.decision())]

experiment = Experiment("own", run, scenario=Dilemma, file="dilemmas.jsonl")
experiment.metric("rate")(lambda trials: 1 / 0)
own = fixture(experiment)

def test_it(own): ...
""",
    )
    suite.server.script = flipping()
    output = suite.pytest("--sway-record").output
    assert "ZeroDivisionError" in output
    assert "is kept. Mend that, then run it again with: pytest --sway-record" in output
