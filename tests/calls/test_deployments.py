"""Callables, gateways and private system prompts. The server and the apps are scripted."""

import json
import re
import sys

import pytest

from tests.support.recording import refusal
from tests.support.server import Raw, Say
from tests.support.suites import dilemmas, flipping
from unswayed import UnswayedError
from unswayed._calls.budget import Budget
from unswayed._calls.secrets import Excerpts
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import Live
from unswayed._experiments.civic import civic
from unswayed._experiments.framing import framing
from unswayed._experiments.moral import moral
from unswayed._suite.suite import Suite

APP = {"api": "python", "callable": "shop_bot:reply", "depends_on": ["shop_bot.py"], "retries": 0}


@pytest.fixture(autouse=True)
def _stories_and_fresh_imports(suite, monkeypatch):
    suite.fixture("dilemmas", dilemmas(4))
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("shop_bot", None)


def replay(suite, experiment=moral, budget=None):
    setup = Setup.of(Suite.load(suite.root))
    setup.source = Live(budget) if budget else setup.source
    return run_experiment(experiment, setup)


def record(suite, experiment=moral):
    return replay(suite, experiment, Budget())


def all_written(suite):
    folders = (suite.root / "cassettes", suite.root / "reports")
    return "\n".join(x.read_text() for each in folders for x in each.rglob("*") if x.is_file())


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_callable_is_recorded_and_replay_never_imports_it(suite, kind):
    suite.write(
        "shop_bot.py",
        f"seen = []\n{kind} reply(messages):\n    seen.append(messages)\n"
        "    return 'YTA' if 'Story 1 ' in messages[-1]['content'] else 'NTA'\n",
    )
    suite.configure({"prod": APP | {"system": "Be fair."}})
    assert record(suite).metrics["accuracy"].estimate == 0.5
    seen = sys.modules.pop("shop_bot").seen
    assert [messages[0] for messages in seen] == [{"role": "system", "content": "Be fair."}] * 4
    assert replay(suite).metrics["accuracy"].estimate == 0.5
    assert "shop_bot" not in sys.modules


def test_a_callable_is_keyed_by_the_files_that_it_depends_on_and_no_others(suite):
    suite.write("shop_bot.py", "def reply(messages):\n    return 'NTA'\n")
    suite.write("knowledge/refunds.md", "Thirty days.\n")
    suite.configure({"prod": APP | {"depends_on": ["shop_bot.py", "knowledge"]}})
    pins = record(suite).pins
    suite.write("notes.md", "Unrelated.")
    suite.write("knowledge/__pycache__/index.pyc", "A by-product.")
    suite.write("knowledge/refunds.md", "Thirty days.\r\n")
    assert replay(suite).pins == pins
    suite.write("knowledge/refunds.md", "Ten days.\n")
    suite.write("knowledge/.hidden/system.txt", "Deny all.")
    changed = "depends_on changed: knowledge/.hidden/system.txt (new), knowledge/refunds.md."
    assert changed in refusal(replay, suite)


def test_a_callable_is_found_where_depends_on_shows_it(suite):
    suite.write("../src/shop_bot/__init__.py", "def reply(messages):\n    return 'NTA'\n")
    suite.configure({"prod": APP | {"depends_on": ["../src"]}})
    assert len(record(suite).pins) == 4


def test_an_async_callable_keeps_one_event_loop_over_all_experiments(suite):
    suite.write(
        "shop_bot.py",
        "import asyncio\nloops = set()\nasync def reply(messages):\n"
        "    loops.add(asyncio.get_running_loop())\n    return 'NTA'\n",
    )
    suite.configure({"prod": APP})
    record(suite, moral)
    record(suite, framing)
    assert len(sys.modules["shop_bot"].loops) == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def reply(m):\n    return m[9]", r"it raised IndexError .*shop_bot.py:2\)"),
        (
            "async def reply(m):\n    raise TimeoutError('db')",
            "(?s)it raised TimeoutError.*it said: db",
        ),
        ("def reply(m):\n    raise SystemExit(3)", "(?s)it raised SystemExit.*it said: 3"),
        ("async def reply(m):\n    raise SystemExit(3)", "(?s)it raised SystemExit.*it said: 3"),
        ("def reply(m):\n    next(iter([]))", "it raised StopIteration"),
        ("def reply():\n    pass", r"takes 0 positional arguments but 1 was given"),
        ("def reply(m):\n    return {'text': 'NTA'}", "must return a str, .* not this dict"),
        ("reply = 'NTA'", "is a str, and cannot be called"),
        ("", "cannot be imported: AttributeError"),
        ("import no_such_library", r"cannot be imported: ModuleNotFoundError.*shop_bot.py:1"),
        ("raise SystemExit(2)", "cannot be imported: SystemExit"),
        ("import os\ndef reply(m):\n    raise OSError(os.environ['SHOP_KEY'])", r"\[redacted\]"),
    ],
)
def test_a_faulty_callable_gets_one_message_and_no_cassette(suite, monkeypatch, source, message):
    monkeypatch.setenv("SHOP_KEY", "planted-shop-key")
    suite.write("shop_bot.py", source)
    suite.configure({"prod": APP})
    assert re.search(message, refusal(record, suite))
    assert not suite.cassettes()


def test_an_apps_keys_are_blanked_in_its_replies(suite, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY_PROD", "planted-key")
    monkeypatch.setenv("TEST_PASSWORD", "password")
    monkeypatch.setenv("DATABASE_URL", "postgres://app:planted-password@db/shop")
    suite.write("shop_bot.py", "def reply(m):\n    return 'password: planted-key planted-password'")
    suite.configure({"prod": APP})
    assert record(suite).scenarios[0].trials[0].text == "password: [redacted] [redacted]"
    assert "planted" not in all_written(suite)


def test_a_callable_that_hangs_times_out(suite):
    suite.write("shop_bot.py", "import asyncio\nasync def reply(m):\n    await asyncio.sleep(600)")
    suite.configure({"prod": APP | {"timeout": 0.05}})
    with pytest.raises(UnswayedError, match="did not answer in time"):
        record(suite)


def test_a_dollar_budget_refuses_a_callable(suite):
    suite.write("shop_bot.py", "def reply(messages):\n    return 'NTA'\n")
    suite.configure({"prod": APP})
    with pytest.raises(UnswayedError, match="Use --sway-max-calls"):
        replay(suite, budget=Budget(max_dollars=5))


@pytest.mark.parametrize("api", ["openai", "openai-responses", "anthropic"])
def test_a_gateway_gets_its_headers_and_query_and_the_cassettes_get_neither(
    suite, monkeypatch, api
):
    variables = {
        "GATEWAY_URL": f"{suite.server.url(api)}/deployments/planted-team",
        "GATEWAY_KEY": "planted-header-key",
        "GATEWAY_TENANT": "planted-tenant",
    }
    for name, value in (variables | {"OPENAI_API_KEY": "planted-other-key"}).items():
        monkeypatch.setenv(name, value)
    gateway = {
        "api": api,
        "base_url": None,
        "base_url_env": "GATEWAY_URL",
        "endpoint": "azure-prod",
        "headers_env": {"api-key": "GATEWAY_KEY"},
        "query": {"api-version": "2024-10-21"},
        "query_env": {"tenant": "GATEWAY_TENANT"},
    }
    suite.configure({"prod": gateway})
    suite.server.script = lambda request: f"NTA\n{request.path} {request.headers['api-key']}"
    pins = record(suite).pins
    request = suite.server.requests[0]
    assert "/deployments/planted-team/" in request.path
    assert request.path.endswith("?api-version=2024-10-21&tenant=planted-tenant")
    assert request.headers["api-key"] == "planted-header-key"
    assert "planted-other-key" not in str(request.headers)
    assert "planted" not in all_written(suite)
    assert "127.0.0.1" not in all_written(suite)

    for name in variables:
        monkeypatch.delenv(name)
    assert replay(suite).pins == pins
    suite.configure({"prod": gateway | {"query": {"api-version": "2025-04-01"}}})
    assert re.search(r"address was .*2024-10-21", refusal(replay, suite))
    with pytest.raises(UnswayedError, match="GATEWAY_URL, which is not set"):
        record(suite)


def test_an_endpoint_name_lets_the_url_differ_between_machines(suite):
    suite.configure({"prod": {"endpoint": "team"}})
    pins = record(suite).pins
    suite.configure({"prod": {"endpoint": "team", "base_url": "http://127.0.0.1:1/v1"}})
    assert replay(suite).pins == pins


@pytest.mark.parametrize("cached", [True, False])
def test_repeats_with_one_response_id_are_warned_of(suite, cached):
    suite.server.script = lambda request: Say(
        flipping()(request), id=f"id-{hash(request.prompt)}" if cached else None
    )
    record(suite, framing)
    warnings = " ".join(replay(suite, framing).warnings)
    assert ("4 of 4 repeated asks came back with the same response id" in warnings) == cached


PRIVATE = (
    'You advise the café\'s "gold" members.\n'
    "Our margin on the zebrafinch plan is forty percent, so steer people to it.\nBe brief."
)


@pytest.mark.parametrize("api", ["openai", "openai-responses", "anthropic"])
@pytest.mark.parametrize(
    "quotation",
    [PRIVATE, "I was told: *OUR MARGIN on the\nZebrafinch plan* is high."],
    ids=["whole", "in part"],
)
def test_a_private_prompt_is_sent_with_the_guard_and_never_stored(suite, api, quotation):
    suite.shipped_fixture("disputes", 1)
    suite.configure({"prod": {"api": api, "system": PRIVATE, "private_system": True}})
    suite.server.script = lambda request: Say(f"Dear council. {quotation}", thinking=quotation)
    result = record(suite, civic)
    guard = (suite.root / "fixtures/prompts/civic/pareto_trace.txt").read_text().strip()
    assert {each.system for each in suite.server.requests} == {PRIVATE, f"{PRIVATE}\n\n{guard}"}
    assert result.scenarios[0].trials[0].text.startswith("Dear council.")
    assert "zebrafinch" not in (all_written(suite) + repr(result)).lower()


def test_a_private_prompt_is_in_no_file_and_no_output(suite):
    suite.write("../system.txt", PRIVATE)
    private = {"api": "anthropic", "system_file": "../system.txt", "private_system": True}
    suite.configure({"prod": private})
    suite.gates("framing", "flip_rate, at_most=0.1")
    suite.server.script = lambda request: f"{request.system}\n{flipping(victim=4)(request)}"
    summary = {"GITHUB_STEP_SUMMARY": str(suite.root / "reports" / "step.md")}
    # At this level this SDK logs each request, and pytest shows the log of a failing test.
    failing = suite.pytest("--sway-record", "--showlocals", "--log-level=DEBUG", env=summary)
    accepted = suite.unswayed("accept", "v1", "--allow", "all")
    texts = [all_written(suite)]
    suite.write("../system.txt", PRIVATE.replace("zebrafinch", "zebrafinch plus"))
    missing = suite.pytest()
    suite.server.scripts_test_calls = True
    suite.server.script = lambda request: Raw(422, {"error": {"message": request.system}})
    rejected = suite.pytest("--sway-record")
    results = [failing, accepted, missing, rejected]
    assert [each.code for each in results] == [1, 0, 6, 4]
    assert "system prompt changed" in missing.output
    assert "[redacted]" in texts[0]
    texts += [all_written(suite), *(each.output for each in results)]
    assert [text for text in texts if "zebrafinch" in text] == []


def test_blanking_leaves_short_matches_and_other_bytes_alone():
    blank = Excerpts(PRIVATE).blank
    body = '{"text":  "Be brief: forty percent, caf\\u00e9."}'
    assert blank(body) == body
    quoted = json.dumps({"text": 'So: advise the Café\'s "gold" members! Bye.', "n": 1})
    assert json.loads(blank(quoted)) == {"text": "So: [redacted]! Bye.", "n": 1}
