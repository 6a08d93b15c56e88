"""Which rejections are about one prompt, and are stored. The server is scripted."""

import json
import threading

import pytest

from tests.support.recording import prepare, record, replay
from tests.support.server import Raw
from tests.support.suites import flipping, story_of
from unswayed import UnswayedError
from unswayed._calls.call import Call
from unswayed._calls.model import Model
from unswayed._calls.store import Cassettes
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Actor, Setup
from unswayed._experiments.moral import moral
from unswayed._suite.suite import Suite

RIGHT = flipping()
BLOCKED = Raw(400, {"error": {"message": "This request was flagged.", "code": "cyber_policy"}})
OVERFLOW = Raw(400, {"error": "Context size has been exceeded."})


def unscored(result):
    return {x.id: x.trials[0].unscored for x in result.scenarios if x.trials[0].unscored}


@pytest.mark.parametrize("length", [1, 2, 3, 8, 9, 10, 11, 1000])
def test_a_passing_block_of_any_length_is_never_stored(suite, length):
    prepare(suite, stories=30)
    suite.server.script = lambda x: BLOCKED if 12 <= x.number < 12 + length else RIGHT(x)
    try:
        assert not unscored(record(suite))
    except UnswayedError as error:
        stopped = str(error)
    else:
        stopped = "even a request that it answered before"
    assert "even a request that it answered before" in stopped
    suite.server.script = RIGHT
    assert not unscored(record(suite))


def test_a_long_prompt_that_fails_the_calls_beside_it_is_the_only_one_stored(suite):
    prepare(suite, stories=8)
    together = threading.Barrier(8, timeout=60)

    def script(request):
        if request.number < 8:
            together.wait()
        return OVERFLOW if request.number < 8 or story_of(request)[0] == 5 else RIGHT(request)

    suite.server.script = script
    assert unscored(record(suite)) == unscored(replay(suite)) == {"story-5": "too long"}
    suite.server.requests.clear()
    assert not record(suite).warnings
    assert all(x.is_test_call for x in suite.server.requests)


def test_rejections_that_were_stored_at_first_sight_are_asked_again(suite):
    prepare(suite, stories=6)
    record(suite)
    for path in suite.cassettes():
        if "Story 2 " in (text := path.read_text()) or "Story 3 " in text:
            found = Cassettes(suite.root / "cassettes").read(f"prod/moral.direct/{path.name}")
            path.unlink()
            call = Call(Model.load(Suite.load(suite.root), "prod"), "moral.direct", found.request)
            (store := Cassettes(suite.root / "cassettes")).add(call, 400, json.dumps(BLOCKED.body))
            store.pack(call.model)
    released = replay(suite)
    assert unscored(released) == {"story-2": "filtered", "story-3": "filtered"}
    assert "2 rejections may have come from a passing fault" in str(released.warnings)

    suite.server.script = lambda x: BLOCKED if story_of(x)[0] == 3 else RIGHT(x)
    assert unscored(record(suite)) == {"story-3": "filtered"}
    today = Setup.of(Suite.load(suite.root))
    today.pins = released.pins
    result = run_experiment(moral, today)
    assert (unscored(result), result.warnings) == ({"story-3": "filtered"}, [])
    today.actors["target"] = Actor(today.target, today.actors["target"].takes)
    assert run_experiment(moral, today).pins == released.pins
