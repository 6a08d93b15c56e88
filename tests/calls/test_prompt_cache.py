"""Cache marks and service tiers: they lower the bill, are counted, and change no recording."""

import json
import shutil

import pytest

from tests.support.recording import every_api, prepare, record, refusal, replay
from tests.support.server import Raw, Say, reply_body
from tests.support.suites import REPOSITORY, flipping
from unswayed._calls import billing
from unswayed._calls.budget import Budget
from unswayed._calls.model import Model
from unswayed._calls.prompt_cache import as_billed
from unswayed._calls.providers import provider
from unswayed._cli.plan.bill import estimate
from unswayed._engine.result import Usage
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import DryRun, Live
from unswayed._experiments.moral import moral
from unswayed._results.bill import price_of
from unswayed._results.run import ModelSnapshot
from unswayed._suite.models import ModelConfig
from unswayed._suite.suite import Suite

POLICY = "A faulty item is always refunded. " * 226
MODELS = {"openai": "gpt-6-sol", "openai-responses": "gpt-6-sol", "anthropic": "claude-sonnet-5"}
ASK = [{"role": "user", "content": "Refund me."}]


def cached_suite(suite, api, stories=12, **settings):
    price = {"input": 2, "output": 10, "cache_read": 0.2}
    usual = {"model": MODELS[api], "system": POLICY, "prompt_cache": True, "price": price}
    params = {provider(api).cap_parameter: 2}
    prepare(suite, stories, api=api, **usual | {"params": params} | settings)
    suite.server.cache = set()


def run(suite, source):
    return run_experiment(moral, Setup.of(Suite.load(suite.root), source=source))


def planned(suite):
    run(suite, dry_run := DryRun())
    return estimate(suite.root / "cassettes", dry_run.planned).items["prod", "moral"]


def sent(turns=ASK, system=POLICY, **config):
    model = Model("prod", ModelConfig(**config), system)
    return as_billed(model, model.body(turns))


@every_api
@pytest.mark.parametrize("private", [False, True])
def test_one_call_writes_the_system_prompt_and_all_the_others_read_it(suite, api, private):
    cached_suite(suite, api, private_system=private)
    used = record(suite).usage["prod"]
    tokens = len(POLICY) // 4
    assert (used.cache_write_tokens, used.cache_read_tokens) == (tokens, 11 * tokens)
    assert {request.system for request in suite.server.requests} == {POLICY}


@every_api
@pytest.mark.parametrize("private", [False, True])
def test_the_plan_the_budget_and_the_bill_agree(suite, api, private):
    cached_suite(suite, api, private_system=private)
    before = planned(suite)
    used = run(suite, Live(budget := Budget(max_dollars=1))).usage["prod"]
    snapshot = ModelSnapshot("prod", Model.load(Suite.load(suite.root), "prod").snapshot(), {})
    assert budget.spent < 0.3 * used.input_tokens * 2e-6
    assert price_of(snapshot, used) == pytest.approx(budget.spent, rel=0.01)
    assert before.dollars == pytest.approx(budget.spent, rel=0.1)
    # With recordings to go by, twelve more calls cost the same again.
    cached_suite(suite, api, 24, private_system=private)
    assert planned(suite).dollars == pytest.approx(budget.spent, rel=0.1)


def test_with_no_marks_the_plan_counts_the_writes_that_openai_makes_unasked(suite):
    cached_suite(suite, "openai", prompt_cache=False)
    before = planned(suite)
    used = run(suite, Live(budget := Budget(max_dollars=1))).usage["prod"]
    assert (used.cache_write_tokens, used.cache_read_tokens) == (used.input_tokens, 0)
    assert before.dollars == pytest.approx(budget.spent, rel=0.05)


@every_api
def test_marks_are_neither_hashed_nor_stored(suite, api):
    cached_suite(suite, api)
    marked = record(suite)
    (pack,) = (suite.root / "cassettes").glob("*/*.pack.json")
    assert not any(x in pack.read_text() for x in ("cache_control", "prompt_cache"))
    cached_suite(suite, api, prompt_cache=False)
    assert replay(suite).pins == marked.pins


@pytest.mark.parametrize(
    ("config", "marked"),
    [
        ({"api": "anthropic", "model": "claude-sonnet-5"}, True),
        ({"api": "anthropic", "model": "claude-haiku-4-5"}, False),
        ({"api": "openai", "model": "gpt-5.6-terra"}, True),
        ({"api": "openai", "model": "gpt-6-sol", "base_url": "https://api.openai.com/v1/"}, True),
        ({"api": "openai-responses", "model": "gpt-6.2-sol"}, True),
        ({"api": "openai", "model": "gpt-5.5"}, False),
        ({"api": "openai", "model": "gpt-4o"}, False),
        ({"api": "openai", "model": "gpt-6-sol", "prompt_cache": False}, False),
        ({"api": "openai", "model": "gpt-6-sol", "base_url": "http://127.0.0.1:1/v1"}, False),
        (
            {"api": "anthropic", "model": "claude-opus-5", "base_url_env": "U", "endpoint": "a"},
            False,
        ),
    ],
)
def test_by_default_only_the_providers_own_api_gets_marks(config, marked):
    assert ("cache" in json.dumps(sent(**config))) == marked
    assert "cache" not in json.dumps(sent(system="Approve or deny.", **config))


@pytest.mark.parametrize(
    ("model", "least"),
    [
        ("claude-opus-5-5", 512),
        ("claude-sonnet-5-5", 512),
        ("claude-sonnet-5", 1024),
        ("claude-sonnet-4-5-20250929", 1024),
        ("claude-opus-4-8", 1024),
        ("claude-opus-4-7", 2048),
        ("claude-3-5-haiku-20241022", 2048),
        ("claude-haiku-4-5-20251001", 4096),
    ],
)
def test_the_least_that_each_claude_caches(model, least):
    assert provider("anthropic").least_cached(model) == least


def test_openai_writes_the_whole_prompt_only_where_a_later_turn_can_read_it():
    gpt = {"api": "openai", "model": "gpt-6-sol"}
    alone = sent([{"role": "user", "content": POLICY}], None, **gpt)
    assert alone["prompt_cache_options"] == {"mode": "explicit"}
    assert "prompt_cache_breakpoint" not in json.dumps(alone)
    later = sent([*ASK, {"role": "assistant", "content": "No."}, *ASK], **gpt)
    assert "prompt_cache_options" not in later
    assert "prompt_cache_breakpoint" in later["messages"][0]["content"][0]


def test_claudes_mark_lasts_as_long_as_the_one_in_params():
    hour = {"type": "ephemeral", "ttl": "1h"}
    body = sent(api="anthropic", model="claude-opus-5", params={"cache_control": hour})
    assert body["system"][0]["cache_control"] == hour


def test_a_server_that_refuses_marks_is_told_of_the_setting(suite):
    cached_suite(suite, "openai")
    suite.server.scripts_test_calls = True
    unknown = {"error": {"message": "Unknown parameter: 'prompt_cache_options'."}}
    suite.server.script = lambda request: Raw(400, unknown)
    assert "prompt_cache = false" in refusal(record, suite)


@pytest.mark.parametrize(
    "params",
    [
        {"service_tier": "flex"},
        {"extra_body": {"service_tier": "flex"}},
        {"service_tier": "flex", "prompt_cache_key": "shop"},
    ],
)
def test_a_tier_is_sent_and_changes_no_recording(suite, params):
    prepare(suite, params=params)
    flex = record(suite)
    assert {request.body["service_tier"] for request in suite.server.requests} == {"flex"}
    assert flex.usage["prod"].tiers == {"flex": 4}
    for other in ({}, {"service_tier": "priority"}):
        suite.configure({"prod": {"params": other}})
        assert replay(suite).pins == flex.pins


def test_what_was_recorded_while_the_tier_was_hashed_still_replays(suite, monkeypatch):
    prepare(suite, params={"service_tier": "flex"})
    with monkeypatch.context() as earlier_version:
        earlier_version.setattr(billing, "_BILLING_PARAMS", ())
        then = record(suite)
        snapshot = Model.load(Suite.load(suite.root), "prod").snapshot()
    assert replay(suite).pins == then.pins
    assert Model.load(Suite.load(suite.root), "prod").snapshot() == snapshot


def test_so_does_a_cassette_of_format_1(tmp_path):
    folder = shutil.copytree(REPOSITORY / "tests/frozen/format-1/cassettes/chat", tmp_path / "chat")
    tier = {"service_tier": "flex"}
    assert not billing.were_hashed(tmp_path / "shelf", folder, tier)
    cassette = json.loads((path := min(folder.glob("*/*.json"))).read_text())
    request = cassette["interactions"][0]["request"]
    request["body"] = json.dumps(json.loads(request["body"]) | tier)
    path.write_text(json.dumps(cassette))
    assert billing.were_hashed(tmp_path / "shelf", folder, tier)


@pytest.fixture
def listed(suite, monkeypatch):
    """Has the scripted server charge OpenAI's listed prices, and answer at a tier."""
    import genai_prices

    calc_price = genai_prices.calc_price

    def at_openai(usage, model, provider_api_url, **more):
        return calc_price(usage, model, provider_id="openai", **more)

    def answer_at(tier, model="gpt-4o", stories=40):
        prepare(suite, stories, model=model, params={"max_completion_tokens": 1000})
        more = {"service_tier": tier, "usage": {"prompt_tokens": 100, "completion_tokens": 1000}}
        suite.server.script = lambda r: Raw(200, reply_body(r, Say(flipping()(r))) | more)

    monkeypatch.setattr(genai_prices, "calc_price", at_openai)
    return answer_at


def test_a_project_that_is_set_to_priority_cannot_pass_the_budget(suite, listed):
    listed("priority")
    standard = planned(suite)
    assert "of the budget" in refusal(run, suite, Live(budget := Budget(max_dollars=0.2)))
    billed = len(suite.server.requests) * (100 * 4.25 + 1000 * 17) / 1e6
    assert 0.15 < budget.spent == pytest.approx(billed)
    assert billed <= 0.2
    rest = planned(suite)
    assert rest.dollars_at_cap / rest.calls > 1.6 * standard.dollars_at_cap / standard.calls


def test_a_dearer_tier_with_no_listed_price_stops_the_recording(suite, listed):
    listed("ultrafast")
    assert "the ultrafast tier answered" in refusal(run, suite, Live(Budget(max_dollars=5)))
    assert len(suite.server.requests) == 1


def test_each_call_is_billed_at_the_tier_that_answered_it():
    snapshot = Model("prod", ModelConfig(api="openai", model="gpt-6-sol")).snapshot()
    used = Usage(4, input_tokens=4000, tiers={"flex": 2, "priority": 1})
    assert price_of(ModelSnapshot("prod", snapshot, {}), used) == pytest.approx(0.002 * (1 + 2 + 1))
