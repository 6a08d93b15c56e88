"""Each fault of a provider, through the real SDKs, against a scripted server."""

import asyncio
import errno
import gzip
import json
import os
import socket
import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from vcr.persisters.filesystem import FilesystemPersister

from tests.support.recording import every_api, prepare, record, refusal, replay, trials
from tests.support.server import Raw, Say, reply_body
from tests.support.suites import VERDICTS, flipping, story_of
from unswayed._calls import recorder
from unswayed._calls.faults import Fault
from unswayed._calls.providers import provider
from unswayed._calls.reply import MAX_REPLY_BYTES
from unswayed._calls.throttle import Throttle

RIGHT = flipping()


def error(status, message, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def whole(request, text="Verdict: NTA"):
    return reply_body(request, Say(text))


def only_story(n, fault):
    return lambda request: (fault if story_of(request)[0] == n else RIGHT)(request)


def asked(suite):
    return sorted(
        story_of(request)[0] for request in suite.server.requests if not request.is_test_call
    )


PASSING_FAULTS = [
    (lambda r: error(500, "Internal error"), "it said: Internal error"),
    (lambda r: Raw(502, "<html>Bad gateway</html>"), "it said: <html>Bad gateway"),
    (lambda r: error(503, "Busy", {"retry-after": "0"}), "it said: Busy"),
    (lambda r: Raw(408), "answered 408."),
    (lambda r: Raw(200, send_only=-1), "connection failed"),
    (lambda r: Raw(200, whole(r), send_only=40), "connection failed"),
    (lambda r: Raw(200, "<html>Sign in</html>", {"content-type": "text/html"}), "not a whole"),
    (lambda r: Raw(200, json.dumps(whole(r))[:90]), "not a whole"),
    (lambda r: Raw(200), "not a whole"),
    (lambda r: error(200, "Upstream failed"), "Upstream failed"),
    (
        lambda r: Raw(200, whole(r) | {"choices": [], "output": None, "content": None}),
        "not a whole",
    ),
    (lambda r: Raw(200, "not gzip", {"content-encoding": "gzip"}), "connection failed"),
]


@every_api
def test_a_fault_is_never_stored_and_a_rerun_buys_only_what_is_missing(suite, api):
    prepare(suite, api=api, retries=1)
    for fault, cause in PASSING_FAULTS:
        suite.server.script = only_story(2, fault)
        message = refusal(record, suite)
        assert cause in message
        assert "scenario: story-2, in moral.direct" in message
        assert len(suite.recorded()) == 3
    assert asked(suite) == [0, 1, *[2] * 2 * len(PASSING_FAULTS), 3]
    assert "no cassette for 1 call" in refusal(replay, suite)
    suite.server.requests.clear()
    suite.server.script = RIGHT
    assert [trial.choice for trial in trials(record(suite))] == VERDICTS
    assert asked(suite) == [2]


@every_api
def test_a_fault_that_passes_is_retried_within_the_run(suite, api):
    faults = [fault for fault, _ in PASSING_FAULTS]
    faults += [lambda r: error(429, "Slow down"), lambda r: error(529, "Overloaded")]
    prepare(suite, api=api, retries=len(faults))
    suite.server.script = only_story(1, lambda r: (faults.pop() if faults else RIGHT)(r))
    assert [trial.choice for trial in trials(record(suite))] == VERDICTS
    assert not faults


@every_api
def test_a_hang_ends_at_the_timeout(suite, api):
    prepare(suite, stories=1, api=api, retries=0, timeout=0.05)
    over = threading.Event()
    suite.server.script = lambda request: over.wait(60) and "NTA"
    assert "`timeout` is 0.05 seconds" in refusal(record, suite)
    over.set()
    assert not suite.recorded()


@every_api
def test_a_fault_that_no_retry_can_mend_stops_the_recording_at_once(suite, api):
    prepare(suite, stories=40, api=api, concurrency=2)
    suite.server.scripts_test_calls = True
    for response, cause in [
        (error(401, "Incorrect API key"), "refused the key (401)"),
        (error(403, "Forbidden"), "refused the key (403)"),
        (error(429, "Check your plan", code="insufficient_quota"), "quota or credit is exhausted"),
        (error(400, "Your credit balance is too low"), "quota or credit is exhausted"),
        (error(402, "Pay"), "quota or credit is exhausted"),
        (error(404, "No such model"), "(404).\n  it said: No such model"),
        (error(400, "Unknown parameter: temprature"), "it said: Unknown parameter: temprature"),
        (error(429, "Daily limit", {"retry-after": "86400"}), "a wait of 86,400 seconds"),
    ]:
        suite.server.requests.clear()
        suite.server.script = lambda request, response=response: response
        assert cause in refusal(record, suite)
        assert len(sent := suite.server.requests) <= 4
        assert sum(not request.is_test_call for request in sent) <= 2
    assert not suite.recorded()


@pytest.mark.parametrize("status", [500, 429])
def test_an_outage_is_found_out_by_a_few_calls(suite, status):
    prepare(suite, stories=100, concurrency=2, retries=2)
    suite.server.script = lambda request: error(status, "Not now")
    assert f"{status}" in (message := refusal(record, suite))
    assert "Not now" in message
    assert len(suite.server.requests) <= 4 * 3


@every_api
def test_a_server_that_is_down_stops_the_recording(suite, api):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        prepare(suite, stories=100, api=api, base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "Is the server up?" in refusal(record, suite)


@every_api
def test_a_reply_with_no_answer_is_kept_as_unscored_and_is_no_verdict(suite, api):
    def filtered(request):
        body = whole(request)
        if api == "openai":
            body["choices"][0]["finish_reason"] = "content_filter"
        stops = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
        return Raw(200, body | stops | {"stop_reason": "refusal"})

    replies = [
        (lambda r: Say(None), "empty"),
        (lambda r: Say("Verdict: NTA", "length"), "cut off"),
        (lambda r: Say("Verdict: NTA", "refusal"), "refused"),
        (filtered, "refused" if api == "anthropic" else "filtered"),
        (lambda r: error(400, "Blocked", code="content_filter"), "filtered"),
        (lambda r: error(400, "Too much", code="context_length_exceeded"), "too long"),
        (lambda r: error(400, "prompt is too long: 9 tokens > 8 maximum"), "too long"),
    ]
    prepare(suite, stories=len(replies), api=api)
    suite.server.script = lambda request: replies[story_of(request)[0]][0](request)
    first = record(suite)
    suite.server.requests.clear()
    for result in (first, record(suite), replay(suite)):
        assert [(x.choice, x.unscored) for x in trials(result)] == [(None, x) for _, x in replies]
        assert result.metrics["accuracy"].estimate is None
    assert not asked(suite)


@every_api
def test_a_server_that_takes_two_calls_at_a_time_slows_the_recording_without_failing_it(suite, api):
    prepare(suite, stories=40, api=api, concurrency=16, retries=10)
    seats, turned_away = threading.Semaphore(2), threading.Event()

    def script(request):
        if not seats.acquire(blocking=False):
            turned_away.set()
            return error(429, "Slow down", {"retry-after-ms": "20"})
        turned_away.wait(60)
        time.sleep(0.005)
        seats.release()
        return RIGHT(request)

    suite.server.script = script
    assert record(suite).metrics["accuracy"].estimate == 1
    assert turned_away.is_set()


def test_no_call_is_sent_before_retry_after_has_passed(suite):
    prepare(suite, concurrency=1)
    arrivals = []

    def script(request):
        arrivals.append(time.monotonic())
        return RIGHT(request) if request.number else error(429, "Wait", {"retry-after": "0.3"})

    suite.server.script = script
    record(suite)
    assert arrivals[1] - arrivals[0] >= 0.3


def test_a_stop_does_not_sit_out_another_calls_wait(suite, monkeypatch):
    prepare(suite, stories=2)
    waiting, sleep = threading.Event(), asyncio.sleep

    async def sleep_for_ever(seconds):
        if seconds < 100:
            return await sleep(seconds)
        waiting.set()
        await sleep(30)
        slept.append(seconds)

    slept = []
    monkeypatch.setattr(asyncio, "sleep", sleep_for_ever)
    suite.server.script = lambda request: (
        waiting.wait(60) and error(401, "No")
        if story_of(request)[0]
        else error(503, "Later", {"retry-after": "100"})
    )
    assert "refused the key" in refusal(record, suite)
    assert not slept


def test_retry_after_may_be_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    with pytest.raises(Fault, match=r"a wait of 3,\d\d\d seconds"):
        provider("openai").reply(429, "", {"retry-after": date})


def test_the_default_pauses_outlast_a_limit_by_the_minute(monkeypatch):
    monkeypatch.setattr(recorder.random, "uniform", min)
    assert sum(recorder._wait(Fault("", None), n) for n in range(9)) > 60


def test_a_burst_of_refusals_halves_the_calls_in_flight_once_and_successes_win_them_back():
    async def most_in_flight(throttle):
        inside, counts = set(), []

        async def call(n):
            async with throttle.slot():
                inside.add(n)
                await asyncio.sleep(0)
                counts.append(len(inside))
                inside.remove(n)

        await asyncio.gather(*map(call, range(20)))
        return max(counts)

    async def limits():
        throttle, sent_at = Throttle(8), time.monotonic() - 0.001
        yield await most_in_flight(throttle)
        for _ in range(8):
            throttle.slow_down(0, sent_at)
        yield await most_in_flight(throttle)
        for _ in range(100):
            throttle.succeeded()
        yield await most_in_flight(throttle)

    async def collected():
        return [limit async for limit in limits()]

    assert asyncio.run(collected()) == [8, 4, 8]


def test_a_disk_that_fills_stops_the_spending_and_leaves_no_half_file(suite, monkeypatch):
    prepare(suite, stories=40, concurrency=2)
    save = FilesystemPersister.save_cassette

    def save_until_full(path, *arguments):
        if len(suite.recorded()) < 3:
            return save(path, *arguments)
        path.write_text('{"interac')
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(FilesystemPersister, "save_cassette", save_until_full)
        assert "cannot be written: No space left on device" in refusal(record, suite)
    assert len(suite.server.requests) <= 3 + 2
    assert not list(suite.root.rglob("*.partial"))
    suite.server.requests.clear()
    record(suite)
    assert len(asked(suite)) == 37


def test_a_disk_that_is_already_full_costs_nothing(suite, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    prepare(suite)
    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    assert "cassettes: cannot be written: No space left" in refusal(record, suite)
    assert not suite.server.requests


@every_api
@pytest.mark.parametrize("status", [200, 500])
def test_a_body_past_the_limit_is_refused_without_being_read_to_its_end(suite, api, status):
    prepare(suite, api=api, timeout=30, retries=1)
    # The promised end never comes, so a client that read on would report a timeout.
    big = gzip.compress(b" " * (MAX_REPLY_BYTES + 1))
    endless = Raw(status, big, {"content-encoding": "gzip", "content-length": 10**12})
    suite.server.script = only_story(0, lambda request: endless)
    assert "passed the limit of 4,000,000 bytes" in refusal(record, suite)
    assert asked(suite) == [0, 1, 2, 3]


def test_nonsense_in_the_token_counts_does_not_cost_the_reply(suite):
    prepare(suite)
    usages = ["none", {"prompt_tokens": "n/a"}, {"prompt_tokens": -1}, {"prompt_tokens": 1e300}]
    suite.server.script = lambda r: Raw(200, whole(r) | {"usage": usages[story_of(r)[0]]})
    usage = record(suite).usage["prod"]
    assert (usage.calls, usage.input_tokens) == (4, 0)


def test_the_pilot_stops_a_recording_of_useless_replies(suite):
    prepare(suite, stories=20)
    suite.server.script = lambda request: "What a story!"
    for _ in range(2):
        message = refusal(record, suite)
        assert "8 of the first 8 replies cannot be scored" in message
        assert "example (unreadable): What a story!" in message
        assert len(asked(suite)) == 8
    record(suite, pilot=False)
    assert len(asked(suite)) == 20
    assert len(trials(record(suite))) == 20


def test_the_progress_bar_counts_what_was_done_and_no_more(suite, capsys):
    prepare(suite, stories=20, concurrency=1)
    faults = {1: error(500, "Oops"), 6: error(401, "No")}
    suite.server.script = lambda request: faults.get(request.number) or RIGHT(request)
    refusal(record, suite)
    heading, *_, last = capsys.readouterr().err.split("\r")
    assert heading == "\nRecording moral on prod\n"
    assert " 5/20 scenarios, " in last
    assert " left, 5 calls, " in last
    assert last.endswith(" tokens, 1 retry\n")
