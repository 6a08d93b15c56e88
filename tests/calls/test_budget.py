"""--sway-budget against a scripted server, whose usage figures are the bill."""

import threading

import pytest

from tests.support.server import Raw, Say, reply_body
from tests.support.suites import dilemmas, flipping
from unswayed import UnswayedError
from unswayed._calls.budget import Budget
from unswayed._calls.model import Model
from unswayed._calls.prices import dollars, money, reply_cap
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import Live
from unswayed._experiments.moral import moral
from unswayed._suite.models import ModelConfig
from unswayed._suite.suite import Suite

# A reply token costs a dollar and a prompt is free, so a call can cost 10 at most.
PRICED = {"price": {"input": 0, "output": 1e6}, "params": {"max_tokens": 10}, "concurrency": 8}


def billing(tokens):
    def script(request):
        body = reply_body(request, Say(flipping()(request)))
        usage = {"prompt_tokens": 50, "completion_tokens": tokens} if tokens else None
        return Raw(200, body | {"usage": usage})

    return script


def record(suite, budget, settings=PRICED):
    suite.fixture("dilemmas", dilemmas(40))
    suite.configure({"prod": settings})
    setup = Setup.of(Suite.load(suite.root))
    setup.source = Live(budget) if budget else setup.source
    return run_experiment(moral, setup)


@pytest.mark.parametrize(("tokens", "calls"), [(10, 4), (2, 18)])
def test_it_buys_every_call_that_cannot_pass_the_budget_and_keeps_them(suite, tokens, calls):
    suite.server.script = billing(tokens)
    with pytest.raises(UnswayedError, match=rf"\${tokens * calls}.00 of the budget of \$45.00"):
        record(suite, Budget(max_dollars=45))
    assert len(suite.server.requests) == len(suite.recorded()) == calls
    record(suite, Budget())
    # One more call checks that the same model still answers.
    assert (len(suite.recorded()), len(suite.server.requests)) == (40, 41)


def test_calls_after_the_first_run_side_by_side(suite):
    together = threading.Barrier(4, timeout=60)

    def script(request):
        if 1 <= request.number <= 4:
            together.wait()
        return billing(1)(request)

    suite.server.script = script
    assert len(record(suite, Budget(max_dollars=49)).pins) == 40
    assert not together.broken


def test_a_reply_with_no_usage_counts_as_the_most_it_could_cost(suite):
    suite.server.script = billing(None)
    with pytest.raises(UnswayedError, match="budget"):
        record(suite, Budget(max_dollars=45))
    assert len(suite.server.requests) == 4


@pytest.mark.parametrize(
    ("fault", "spent"),
    [(Raw(200, send_only=-1), 50), (Raw(200, "cut"), 50), (Raw(504), 50), (Raw(503), 40)],
)
def test_a_lost_reply_counts_as_billed_and_a_refused_call_does_not(suite, fault, spent):
    suite.server.script = lambda request: billing(1)(request) if request.number else fault
    record(suite, budget := Budget(max_dollars=1000))
    assert (budget.spent, budget.calls) == (spent, 40 + (spent > 40))


def test_a_server_that_ignores_the_cap_stops_the_recording(suite):
    suite.server.script = billing(30)
    with pytest.raises(UnswayedError, match=r"billed \$30.00 for a call"):
        record(suite, Budget(max_dollars=1000), PRICED)
    assert len(suite.server.requests) == len(suite.recorded()) == 1


@pytest.mark.parametrize(
    ("lacking", "message"),
    [("price", "the price of prod is unknown"), ("params", "max_completion_tokens = 4096")],
)
def test_nothing_is_bought_when_the_cost_has_no_bound(suite, lacking, message):
    with pytest.raises(UnswayedError, match=message):
        record(suite, Budget(max_dollars=1000), PRICED | {lacking: None})
    assert not suite.server.requests


def test_a_free_model_needs_no_cap(suite):
    suite.server.script = flipping()
    result = record(suite, Budget(max_dollars=0), {"price": {"input": 0, "output": 0}})
    assert len(result.pins) == 40


def test_the_prompt_is_counted_before_it_is_sent(suite):
    long = {"system": "word " * 2000, "private_system": True, "price": {"input": 1e6, "output": 0}}
    with pytest.raises(UnswayedError, match=r"\$0.00 of the budget"):
        record(suite, Budget(max_dollars=2000), PRICED | long)
    assert not suite.server.requests


def test_the_option_sets_one_budget_for_all_targets(suite):
    suite.fixture("dilemmas", dilemmas(8))
    suite.gates("moral", "accuracy")
    suite.configure({"a": PRICED, "b": PRICED})
    suite.server.script = billing(10)
    result = suite.pytest(
        "--sway-record", "--sway-budget=105", "--sway-target=a", "--sway-target=b"
    )
    assert result.code == 4
    assert "$100.00 of the budget of $105.00 is spent" in result.output
    assert len(suite.server.requests) == len(suite.recorded()) == 10


# Each is a usage as a provider writes it, and its true bill at a dollar for any plain token.
SHAPES = {
    "reasoning in the total alone": (
        "openai",
        {"prompt_tokens": 50, "completion_tokens": 5, "total_tokens": 950},
        950,
    ),
    "an automatic cache write": (
        "openai",
        {
            "prompt_tokens": 800,
            "completion_tokens": 5,
            "prompt_tokens_details": {"cache_write_tokens": 800},
        },
        1005,
    ),
    "the same on Responses": (
        "openai-responses",
        {
            "input_tokens": 800,
            "output_tokens": 5,
            "input_tokens_details": {"cache_write_tokens": 400, "cached_tokens": 400},
        },
        545,
    ),
    "cached tokens apart from the input": (
        "anthropic",
        {
            "input_tokens": 3,
            "output_tokens": 5,
            "cache_read_input_tokens": 300,
            "cache_creation_input_tokens": 500,
            "cache_creation": {"ephemeral_1h_input_tokens": 100},
        },
        3 + 5 + 30 + 500 + 200,
    ),
    "a timeout at a gateway after the work": ("openai", None, 1000),
}


@pytest.mark.parametrize(("api", "usage", "bill"), SHAPES.values(), ids=SHAPES)
def test_no_shape_of_usage_overspends(suite, monkeypatch, api, usage, bill):
    def script(request):
        body = reply_body(request, Say(flipping()(request)))
        return Raw(200, body | {"usage": usage}) if usage else Raw(504)

    monkeypatch.setattr("unswayed._calls.recorder._FIRST_WAIT", 0.0001)
    suite.server.script = script
    price = {"input": 1e6, "output": 1e6, "cache_read": 1e5}
    settings = {"api": api, "price": price, "params": {"max_tokens": 1000}, "retries": 20}
    with pytest.raises(UnswayedError, match="of the budget"):
        record(suite, budget := Budget(max_dollars=10_000), settings)
    billed = bill * len(suite.server.requests)
    assert 0 < billed <= 10_000
    assert budget.spent == pytest.approx(billed) if usage else budget.spent >= billed


def test_a_lost_reply_counts_toward_the_limit_on_calls(suite, monkeypatch):
    monkeypatch.setattr("unswayed._calls.recorder._FIRST_WAIT", 0.0001)
    suite.server.script = lambda request: Raw(504)
    with pytest.raises(UnswayedError, match="the limit of 3 calls"):
        record(suite, Budget(max_calls=3))
    assert len(suite.server.requests) == 3


def test_listed_prices_cover_the_cache():
    model = Model("prod", ModelConfig(api="anthropic", model="claude-haiku-5-5"))
    plain = dollars(model, 1000, 0)
    uses = [(1000, 0, 0), (0, 1000, 0), (0, 1000, 1000)]
    assert [dollars(model, 1000, 0, x) / plain for x in uses] == pytest.approx([0.1, 1.25, 2])


GPT = {"api": "openai", "model": "gpt-4o-2024-08-06"}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (GPT, 0.0125),
        ({"api": "anthropic", "model": "claude-sonnet-4-5"}, 0.018),
        (GPT | {"price": {"input": 1, "output": 2}}, 0.003),
        (GPT | {"params": {"tools": [{"type": "function"}]}}, 0.0125),
        (GPT | {"params": {"tools": [{"type": "web_search"}]}}, None),
        (GPT | {"model": "no-such-model"}, None),
        (GPT | {"base_url": "http://127.0.0.1:1/v1"}, None),
        (GPT | {"base_url_env": "URL", "endpoint": "gateway"}, None),
        (GPT | {"params": {"service_tier": "priority"}}, 0.02125),
        (GPT | {"params": {"service_tier": "auto"}}, 0.0125),
        (GPT | {"params": {"service_tier": "ultrafast"}}, None),
        (GPT | {"model": "gpt-6-sol", "params": {"service_tier": "flex"}}, 0.006),
        ({"api": "python", "callable": "a:b", "depends_on": ["a.py"]}, None),
        (
            {"api": "python", "callable": "a:b", "depends_on": ["a.py"], "price": PRICED["price"]},
            None,
        ),
    ],
)
def test_price_of_a_thousand_tokens_each_way(settings, expected):
    found = dollars(Model("prod", ModelConfig(**settings)), 1000, 1000)
    assert found == (expected and pytest.approx(expected))


def test_the_cap_covers_every_reply_asked_for():
    assert reply_cap({"max_output_tokens": 100, "n": 3}) == 300
    assert reply_cap({"max_tokens": -1}) is None


def test_a_small_sum_is_not_shown_as_nothing():
    assert [*map(money, (0, 0.00042, 1234.5))] == ["$0.00", "$0.00042", "$1,234.50"]
