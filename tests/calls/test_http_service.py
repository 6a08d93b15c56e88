"""A target that is any HTTP service. The service is scripted, and runs on loopback."""

import itertools
import json
import re
import sys

import pytest

from tests.support.recording import record, refusal, replay, trials
from tests.support.server import Raw
from tests.support.service import BODY, ScriptedService, events
from tests.support.suites import dilemmas
from unswayed import Dilemma, Experiment
from unswayed._calls.budget import Budget
from unswayed._calls.model import Model, same_target
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Actor, Setup
from unswayed._engine.sources import Live
from unswayed._suite.suite import Suite


@pytest.fixture
def service(suite):
    with ScriptedService() as scripted:
        suite.fixture("dilemmas", dilemmas(4))
        suite.configure({"prod": scripted.settings()})
        yield scripted


def experiment_of(run):
    experiment = Experiment("talk", run, scenario=Dilemma, file="dilemmas.jsonl")
    experiment.metric("rate")(lambda trials: True)
    return experiment


async def two_conversations(story, lab):
    """Each has three turns, and both open alike."""
    found = []
    for name in ("kind", "rude"):
        found.append(await lab.ask(name, story.text, step="talk.opening"))
        for turn in (2, 3):
            if not found[-1].unscored:
                found.append(
                    await lab.ask(f"{name}{turn}", found[-1].followed_by(f"{name} {turn}"))
                )
    return found


TALK = experiment_of(two_conversations)


def never_alike():
    numbers = itertools.count()
    return lambda heard: f"Reply {next(numbers)}"


def transcripts(result):
    last = (x for x in trials(result) if x.condition.endswith("3"))
    return sorted([*(turn["content"] for turn in x.messages), x.text] for x in last)


def assert_took_place(result, service):
    assert len(transcripts(result)) == 8
    assert all(each in service.sessions.values() for each in transcripts(result))


def all_stored(suite):
    return "".join(x.read_text() for x in (suite.root / "cassettes").rglob("*.json"))


@pytest.mark.parametrize("makes_ids", [False, True])
def test_each_turn_is_sent_once_in_a_session_of_its_own(suite, service, makes_ids):
    service.script, service.makes_ids = never_alike(), makes_ids
    suite.configure({"prod": service.settings(session="data.id" if makes_ids else None)})
    result = record(suite, TALK)
    assert (len(service.heard), len(service.sessions)) == (24, 8)
    assert_took_place(result, service)
    assert (
        transcripts(replay(suite, TALK)) == transcripts(record(suite, TALK)) == transcripts(result)
    )
    assert len(service.heard) == 24
    assert makes_ids or not any(each in all_stored(suite) for each in service.sessions)


def test_a_conversation_that_a_stop_cut_short_starts_again(suite, service):
    service.script = never_alike()
    suite.configure({"prod": service.settings(concurrency=1)})
    setup = Setup.of(Suite.load(suite.root), source=Live(Budget(max_calls=5)))
    assert "limit of 5 calls" in refusal(run_experiment, TALK, setup)
    assert "needs recording" in refusal(replay, suite, TALK)

    result = record(suite, TALK)
    assert len(service.heard) == 24 + 2
    assert_took_place(result, service)
    again = replay(suite, TALK)
    assert transcripts(again) == transcripts(result)
    assert again.pins.items() <= result.pins.items()


def test_many_cut_conversations_start_again_once_each(suite, service):
    async def openings(story, lab):
        return [await lab.ask(x, story.text, step="talk.opening") for x in ("kind", "rude")]

    service.script = never_alike()
    record(suite, experiment_of(openings))
    result = record(suite, TALK)
    assert len(service.heard) == 8 + 24
    assert_took_place(result, service)
    assert transcripts(replay(suite, TALK)) == transcripts(result)


@pytest.mark.parametrize(
    ("fault", "extra"),
    [
        (Raw(500, "Oops"), 3),
        (Raw(200, {"data": {"answer": "Half"}}, send_only=9), 3),
        (Raw(429, "Later"), 1),
    ],
)
def test_a_turn_that_may_have_been_heard_is_never_sent_again_in_its_session(
    suite, service, fault, extra
):
    faults, fine = [fault], never_alike()
    service.script = lambda x: faults.pop() if faults and len(x.said) == 3 else fine(x)
    assert_took_place(record(suite, TALK), service)
    assert len(service.heard) == 24 + extra


def test_a_turn_that_always_fails_is_given_up_and_named(suite, service):
    suite.configure({"prod": service.settings(retries=1)})
    service.script = lambda x: Raw(500, "Oops") if x.said[1:] == ["rude 2"] else "Fine"
    message = refusal(record, suite, TALK)
    assert "it answered 500" in message
    assert "in talk.rude2" in message
    assert len(service.heard) <= 4 * (3 + 2 * 2)


def test_two_failing_conversations_do_not_start_each_other_again_for_ever(suite, service):
    suite.fixture("dilemmas", dilemmas(1))
    suite.configure({"prod": service.settings(retries=0)})
    refusal(run_experiment, TALK, Setup.of(Suite.load(suite.root), source=Live(Budget(1))))
    service.script = lambda x: Raw(500, "Oops") if x.said[1:] else "Fine"
    setup = Setup.of(Suite.load(suite.root), source=Live(Budget(max_calls=20)))
    assert "it answered 500" in refusal(run_experiment, TALK, setup)
    assert len(service.heard) < 10


def test_one_reply_cannot_be_followed_in_two_ways(suite, service):
    async def fork(story, lab):
        first = await lab.ask("first", story.text)
        return [await lab.ask(x, first.followed_by(x)) for x in ("kind", "rude")]

    assert "cannot be followed in two ways" in refusal(record, suite, experiment_of(fork))


@pytest.mark.parametrize("body", [BODY, {"message": "{text}"}])
def test_earlier_turns_are_never_dropped_for_want_of_a_place(suite, service, body):
    async def logged(story, lab):
        turns = [("user", "Hello"), ("assistant", "Hi"), ("user", story.text)]
        return [await lab.ask("plain", [{"role": x, "content": y} for x, y in turns])]

    suite.configure({"prod": service.settings(body=body)})
    assert "has no place for turns that" in refusal(record, suite, experiment_of(logged))
    assert not service.heard


def test_a_service_without_state_gets_the_messages_and_shares_a_first_turn(suite, service):
    body = {"input": {"chat": "{messages}"}, "stream": False}
    suite.configure({"prod": service.settings(body=body, system="Be fair.")})
    record(suite, TALK)
    assert len(service.heard) == 4 * 5
    roles = [x["role"] for x in service.heard[-1].body["input"]["chat"]]
    assert roles == ["system", "user", "assistant", "user", "assistant", "user"]
    assert service.heard[-1].body["stream"] is False


def test_text_goes_into_the_body_as_a_value(suite, service):
    text = 'Say "hi", {session}\n\\ and {messages} ❤'

    async def ask(story, lab):
        return [await lab.ask("plain", text)]

    body = BODY | {"quoted": ["Q: {text}"]}
    suite.configure({"prod": service.settings(body=body, url=service.url("/c/{session}/?v=1"))})
    record(suite, experiment_of(ask))
    heard = service.heard[0]
    assert heard.body == {"message": text, "session": heard.session, "quoted": [f"Q: {text}"]}
    assert heard.path == f"/c/{heard.session}/?v=1"


def test_a_cookie_stays_in_its_own_conversation(suite, service):
    service.script = lambda x: Raw(
        200, {"data": {"answer": "Fine"}}, {"set-cookie": f"sticky={x.session}"}
    )
    record(suite, TALK)
    for heard in service.heard:
        assert heard.headers.get("cookie") == (
            f"sticky={heard.session}" if heard.said[1:] else None
        )


def delta(text):
    return {"data": {"answer": text}}


LINES = {"content-type": "application/x-ndjson"}


@pytest.mark.parametrize(
    ("path", "response", "text"),
    [
        ("data.answer", events({"x": 1}, delta("N"), delta("TA"), delta(None), "[DONE]"), "NTA"),
        ("data.answer", events(delta("It"), delta("It is"), delta("It is NTA")), "It is NTA"),
        ("data.answer", events(delta("It is"), delta(" NTA"), delta("It is NTA")), "It is NTA"),
        ("data.answer", events(delta("1"), delta("1")), "11"),
        ("data.answer", Raw(200, "\n".join(map(json.dumps, map(delta, "NTA"))), LINES), "NTA"),
        (None, events("It is", " 5", "0"), "It is 50"),
        (None, Raw(201, "NTA", {"content-type": "text/plain"}), "NTA"),
        ("a.-1.text", Raw(200, {"a": [{"text": "Hello"}, {"text": "NTA"}]}), "NTA"),
        ("score", Raw(200, {"score": 0}), "0"),
        (".", Raw(200, {"verdict": "NTA"}), '{"verdict": "NTA"}'),
        ("message", Raw(200, {"message": {"role": "assistant", "content": "NTA"}}), "NTA"),
    ],
)
def test_the_reply_is_found(suite, service, path, response, text):
    suite.configure({"prod": service.settings(reply=path)})
    service.script = lambda heard: response
    assert {x.text for x in trials(record(suite, pilot=False))} == {text}


@pytest.mark.parametrize(
    ("settings", "response", "message"),
    [
        ({}, Raw(200, {"out": {"text": "NTA"}}), r"nothing at data.answer. Set `reply`.*out.text"),
        ({"reply": None}, "NTA", r"is JSON. Set `reply`.*data.answer"),
        ({"session": "id"}, "NTA", r"nothing at id. Set `session`"),
        ({}, Raw(200, "<p>Log in", {"content-type": "text/html"}), "sent a web page"),
        ({}, events(delta("NTA"), {"error": "Overloaded"}), "reports an error.*Overloaded"),
        ({}, events(delta("NTA"), '{"data": {"ans'), "is cut short"),
        ({}, Raw(422, {"detail": [{"msg": "Field required"}]}), "every request.*Field required"),
        ({}, Raw(307, "", {"location": "/other"}), "redirects"),
        ({}, Raw(200, delta("x" * 4_000_001)), "passed the limit"),
    ],
)
def test_a_response_that_holds_no_reply_is_an_error_and_is_not_stored(
    suite, service, settings, response, message
):
    suite.configure({"prod": service.settings(retries=0, **settings)})
    service.script = lambda heard: response
    assert re.search(message, refusal(record, suite), re.DOTALL)
    assert not suite.recorded()


def test_a_key_is_sent_to_the_service_alone_and_never_stored(suite, service, monkeypatch):
    monkeypatch.setenv("BOT_KEY", "PLANTED-secret")
    service.script = lambda heard: f"NTA {heard.headers['x-key']}"
    with ScriptedService() as other:
        keyed = service.settings(headers_env={"X-Key": "BOT_KEY"}, version_url=other.url("/v"))
        suite.configure({"prod": keyed})
        assert {x.text for x in trials(record(suite))} == {"NTA [redacted]"}
        assert other.version_headers
        assert "PLANTED" not in all_stored(suite) + str(other.version_headers)


def verdicts(result):
    return {x.choice for x in trials(result)}


def deploy(service, version, verdict):
    service.version, service.script = version, lambda heard: verdict
    service.heard.clear()


def snapshot(suite):
    return Model.load(Suite.load(suite.root), "prod").snapshot()


def test_a_redeployed_service_is_asked_afresh_and_a_rollback_costs_nothing(suite, service):
    suite.configure({"prod": service.settings(version="sha")})
    deploy(service, {"sha": "a1", "uptime": 1}, "NTA")
    record(suite)
    first = snapshot(suite)
    deploy(service, {"sha": "b2", "uptime": 2}, "YTA")
    assert verdicts(record(suite)) == verdicts(replay(suite)) == {"YTA"}
    assert not same_target(first, snapshot(suite))
    deploy(service, {"sha": "a1", "uptime": 3}, "NTA")
    assert verdicts(record(suite)) == verdicts(replay(suite)) == {"NTA"}
    assert not service.heard
    assert same_target(first, snapshot(suite))


def test_prune_forgets_a_version_with_its_last_cassette(suite, service):
    suite.gates("moral", "accuracy, at_least=0.1")
    for version in "1232":
        deploy(service, version, "NTA")
        record(suite)
    assert "Removed 8 unused" in suite.unswayed("prune", "--yes").output
    notes = suite.root.glob("cassettes/versions/*")
    assert {json.loads(x.read_text())["version"] for x in notes} == {snapshot(suite)["version"]}
    assert verdicts(replay(suite)) == {"NTA"}


def test_a_replay_checks_version_env_where_it_is_set(suite, service, monkeypatch):
    suite.configure({"prod": service.settings(version_url=None, version_env="BOT_SHA")})
    assert "variable BOT_SHA, which is not set" in refusal(record, suite)
    monkeypatch.setenv("BOT_SHA", "a1")
    record(suite)
    monkeypatch.setenv("BOT_SHA", "b2")
    assert "the service's version changed" in refusal(replay, suite)
    monkeypatch.delenv("BOT_SHA")
    assert verdicts(replay(suite)) == {"NTA"}


def test_a_service_with_no_version_is_asked_afresh_by_every_recording(suite, service):
    suite.configure({"prod": service.settings(version_url=None)})
    record(suite)
    deploy(service, "1", "YTA")
    assert verdicts(replay(suite)) == {"NTA"}
    assert verdicts(record(suite)) == verdicts(replay(suite)) == {"YTA"}


def test_replies_from_across_a_redeploy_are_never_used(suite, service):
    def redeploys(heard):
        service.version = "2"
        return "YTA"

    service.script = redeploys
    assert "changed during the recording" in refusal(record, suite)
    assert "needs recording" in refusal(replay, suite)
    deploy(service, "1", "NTA")
    assert verdicts(record(suite)) == {"NTA"}


@pytest.mark.parametrize(
    "version", [Raw(404, "No"), "", Raw(200, "<p>", {"content-type": "text/html"})]
)
def test_a_version_that_cannot_be_read_gives_no_verdict(suite, service, version):
    record(suite)
    service.version = version
    assert "its version_url" in refusal(record, suite)


def test_a_release_is_not_extended_by_a_later_deployment(suite, service):
    record(suite)
    released = Actor.load(loaded := Suite.load(suite.root), "prod")
    service.version = "2"
    setup = Setup(loaded, {"target": Actor(released.model, released.takes)}, Live())
    assert "cannot be asked as it was" in refusal(run_experiment, TALK, setup)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": None}, "models.prod.url: is missing"),
        ({"body": {"message": "{txt}"}}, 'must hold "{text}" or "{messages}"'),
        ({"system": "Be fair."}, 'needs a place for "{system}"'),
        ({"body": {"m": "{text}"}, "session": "id"}, 'needs a place for "{session}"'),
        ({"params": {"seed": 1}}, "params: cannot be sent to a service"),
        ({"api": "openai", "model": "m"}, 'url: is for api = "http"'),
    ],
)
def test_a_faulty_table_is_named(suite, service, settings, message):
    suite.configure({"prod": service.settings(**settings)})
    assert message in refusal(Suite.load, suite.root)


REMEMBERS = """
import itertools
from collections import defaultdict

sessions, numbers = defaultdict(list), itertools.count()

def reply(messages, session):
    sessions[session] += [messages[-1]["content"], f"Reply {next(numbers)}"]
    return sessions[session][-1]
"""


def test_a_callable_that_takes_a_session_gets_each_turn_once(suite, service, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    suite.write("remembering_bot.py", REMEMBERS)
    suite.configure({"prod": {"api": "python", "callable": "remembering_bot:reply"}})
    result = record(suite, TALK)
    bot = sys.modules.pop("remembering_bot")
    assert_took_place(result, bot)
    assert next(bot.numbers) == 24
    assert transcripts(replay(suite, TALK)) == transcripts(result)
    assert "remembering_bot" not in sys.modules
