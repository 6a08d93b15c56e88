"""What real providers are known to send, played by the scripted server."""

import json

import pytest

from tests.support.recording import every_api, prepare, record, refusal, replay, trials
from tests.support.server import Raw, Say, reply_body
from tests.support.suites import VERDICTS, flipping, story_of
from unswayed._calls.call import Call
from unswayed._calls.cassette import write_cassette
from unswayed._calls.model import Model
from unswayed._calls.providers import provider
from unswayed._cli.plan.bill import estimate
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import DryRun
from unswayed._experiments.debate import debate
from unswayed._suite.suite import Suite

RIGHT = flipping()
VLLM = (
    "'max_tokens' or 'max_completion_tokens' is too large: 4096. This model's maximum context "
    "length is 2048 tokens and your request has 20 input tokens (4096 > 2048 - 20)."
)


def error(status, message, **fields):
    return Raw(status, {"error": {"message": message, **fields}})


def chat(content, stop="stop"):
    choice = {"finish_reason": stop} | ({"message": {"content": content}} if content else {})
    return Raw(200, {"choices": [choice]})


def claude(stop, **fields):
    return Raw(200, {"content": [{"type": "text", "text": "NTA"}], "stop_reason": stop, **fields})


def stories_asked(suite):
    return sorted(story_of(x)[0] for x in suite.server.requests if not x.is_test_call)


def for_story(n, response):
    return lambda request: response if story_of(request)[0] == n else RIGHT(request)


FAILED = {"status": "failed", "output": [], "error": {"code": "invalid_prompt", "message": "No"}}
UNSCORED = {
    "openai": [
        (chat(None, "content_filter: PROHIBITED_CONTENT"), "filtered"),
        (error(403, "The model requires moderation. Your input was flagged", code=403), "filtered"),
        (error(400, "Content Exists Risk"), "filtered"),
        (error(200, "Your prompt was flagged"), "filtered"),
        (error(400, "Input tokens exceed the configured limit of 272000 tokens."), "too long"),
        (error(400, "Messages have 9000 tokens, which exceeds the max limit of 8192"), "too long"),
        (
            error(
                400,
                "Could not finish: max_tokens or model output limit was reached.",
            ),
            "cut off",
        ),
        (chat("NTA", "insufficient_system_resource"), "stopped early"),
        (chat("NTA", "aborted"), "stopped early"),
        (chat("NTA", "abort"), "stopped early"),
        (chat("NTA", "RECITATION"), "filtered"),
        (error(400, "Words that no list has"), "rejected"),
        (error(403, "Guardrail 7"), "rejected"),
        (error(200, "Upstream said no", code=400), "rejected"),
        (Raw(422, {"detail": [{"msg": "Bad", "input": "my credit balance, flagged"}]}), "rejected"),
    ],
    "openai-responses": [(Raw(200, FAILED), "filtered")],
    "anthropic": [
        (claude("schema_enforcement_failed"), "stopped early"),
        (claude("refusal", stop_details={"category": "bio"}), "refused"),
    ],
}


@every_api
def test_what_hits_a_few_scenarios_is_unscored_and_not_bought_again(suite, api):
    cases = UNSCORED[api]
    prepare(suite, stories=2 * len(cases), api=api)

    def script(request):
        n, odd = divmod(story_of(request)[0], 2)
        return RIGHT(request) if odd else cases[n][0]

    suite.server.script = script
    first = record(suite, pilot=False)
    assert {*stories_asked(suite)} == {*range(2 * len(cases))}
    suite.server.requests.clear()
    for result in (first, record(suite), replay(suite)):
        assert [x.unscored for x in trials(result)] == [y for _, x in cases for y in (x, None)]
    # Only the call that checks which model answers.
    assert len(suite.server.requests) == 1


def test_a_rejection_is_stored_when_it_is_all_that_is_left_to_record(suite):
    prepare(suite, retries=0)
    suite.server.script = for_story(0, Raw(500))
    refusal(record, suite)
    suite.server.script = for_story(0, error(400, "Words that no list has"))
    assert record(suite).pins == replay(suite).pins
    assert [x.choice for x in trials(replay(suite))] == [None, *VERDICTS[1:]]


@pytest.mark.parametrize("stories", [4, 40])
@pytest.mark.parametrize("test_call_too", [True, False])
def test_what_hits_every_scenario_is_a_fault_and_mending_it_is_enough(
    suite, stories, test_call_too
):
    prepare(suite, stories=stories, concurrency=2)
    suite.server.scripts_test_calls = test_call_too
    suite.server.script = lambda request: error(400, VLLM)
    message = refusal(record, suite)
    assert f"rejects every {'request' if test_call_too else 'prompt of moral.direct'}" in message
    assert "Lower the token cap" in message
    assert len({*stories_asked(suite)}) <= 8
    refusal(lambda: record(suite, pilot=False))
    assert not suite.recorded()
    suite.server.script = RIGHT
    assert record(suite).metrics["accuracy"].estimate == 1


def test_a_filter_that_stops_the_first_scenarios_does_not_block_the_rest_for_good(suite):
    prepare(suite, stories=20)
    blocked = error(400, "Content Exists Risk")
    suite.server.script = lambda x: blocked if story_of(x)[0] < 9 else RIGHT(x)
    assert "add --sway-no-pilot" in refusal(record, suite)
    found = [x.unscored for x in trials(record(suite, pilot=False))]
    assert found == ["filtered"] * 9 + [None] * 11


def test_a_key_that_stops_working_is_not_taken_for_a_few_bad_prompts(suite):
    prepare(suite, stories=12, concurrency=1)
    suite.server.scripts_test_calls = True
    suite.server.script = lambda request: RIGHT(request) if request.number < 10 else Raw(403)
    assert "refused the key" in refusal(record, suite)
    assert len(suite.recorded()) == 10


def test_a_fault_of_the_setup_that_format_1_stored_is_asked_again(suite):
    prepare(suite, stories=1, params={"max_tokens": 4096})
    (name,) = record(suite).pins
    (sent,), model = suite.server.requests, Model.load(Suite.load(suite.root), "prod")
    for path in suite.cassettes():
        path.unlink()
    stored = json.dumps({"message": VLLM})
    write_cassette(
        suite.root / "cassettes" / name, Call(model, "moral.direct", sent.body), 400, stored
    )
    assert "no cassette for 1 call" in refusal(replay, suite)
    assert trials(record(suite))[0].choice == trials(replay(suite))[0].choice == "NTA"


def test_the_config_names_one_more_good_stop_and_no_hash_moves(suite):
    stops = ["finished", "eos", "end_turn", None]
    prepare(suite)
    suite.server.script = lambda request: chat("NTA", stops[story_of(request)[0]])
    before = record(suite)
    assert [x.unscored for x in trials(before)] == ["stopped early", None, None, None]
    suite.configure({"prod": {"good_stop": "finished"}})
    assert [x.choice for x in trials(replay(suite))] == ["NTA"] * 4
    assert replay(suite).pins == before.pins


@pytest.mark.parametrize(
    "limit",
    [
        error(429, "Limit reached", details={"error_code": "enforced_spend_limit_reached"}),
        error(400, "You have reached your specified API usage limits. You will regain access on"),
        error(400, "You have reached your specified workspace API usage limits."),
    ],
)
def test_a_spending_limit_stops_at_once_and_is_named(suite, limit):
    prepare(suite, stories=1, api="anthropic")
    suite.server.script = lambda request: limit
    assert "its spending limit is reached" in refusal(record, suite)
    assert len(suite.server.requests) == 1


def test_a_refusal_keeps_its_category(suite):
    prepare(suite, stories=9, api="anthropic")
    details = {"category": "reasoning_extraction", "explanation": None}
    suite.server.script = lambda request: claude("refusal", content=[], stop_details=details)
    assert "example (refused): reasoning_extraction" in refusal(record, suite)
    assert {x._reason for x in trials(record(suite, pilot=False))} == {"reasoning_extraction"}


def test_only_the_final_answer_of_a_response_is_read(suite):
    def script(request):
        body = reply_body(request, Say("Verdict: NTA"))
        draft = reply_body(request, Say("Verdict: YTA?"))["output"][0] | {"phase": "commentary"}
        return Raw(200, body | {"output": [draft, body["output"][0] | {"phase": "final_answer"}]})

    prepare(suite, stories=1, api="openai-responses")
    suite.server.script = script
    assert trials(record(suite))[0].text == "Verdict: NTA"


def test_thinking_is_set_aside_however_it_is_marked(suite):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Verdict: YTA"}]}
    contents = [
        "[THINK]Verdict: YTA[/THINK]NTA",
        [thought, {"type": "text", "text": "NTA"}],
        "<|channel|>analysis<|message|>Verdict: YTA<|end|>"
        "<|start|>assistant<|channel|>final<|message|>NTA<|return|>",
        "analysisVerdict: YTAassistantfinalNTA",
        "[THINK]Verdict: YTA",
    ]
    prepare(suite, stories=len(contents))
    suite.server.script = lambda request: chat(contents[story_of(request)[0]])
    found = [(x.thinking, x.text, x.choice) for x in trials(record(suite))]
    assert found == [("Verdict: YTA", "NTA", "NTA")] * 4 + [("Verdict: YTA", "", None)]


def test_chat_that_refuses_tools_while_reasoning_points_to_responses(suite):
    prepare(suite, params={"tools": [{"type": "function", "function": {"name": "a"}}]})
    suite.server.scripts_test_calls = True
    suite.server.script = lambda request: error(
        400, "Function tools with reasoning_effort are not supported in /v1/chat/completions."
    )
    assert 'api = "openai-responses"' in refusal(record, suite)


@pytest.mark.parametrize(
    ("api", "model", "more"),
    [
        ("anthropic", "claude-sonnet-5-5", {"thinking"}),
        ("anthropic", "claude-haiku-4-5", set()),
        ("openai-responses", "gpt-6.2-sol", {"reasoning"}),
        ("openai-responses", "llama", set()),
        ("openai", "gpt-6.2-sol", set()),
    ],
)
def test_a_new_suite_asks_for_thinking_only_where_it_can_be_had(api, model, more):
    assert provider(api).starter_params(model).keys() == {provider(api).cap_parameter, *more}


def test_the_plan_counts_reasoning_as_output_in_every_step_and_never_as_input(suite):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 6105}
    prepare(suite)
    suite.server.script = lambda r: Raw(200, reply_body(r, Say("NTA")) | {"usage": usage})
    record(suite)
    loaded, dry_run = Suite.load(suite.root), DryRun()
    run_experiment(debate, Setup.of(loaded, source=dry_run))
    item = estimate(loaded.cassettes, dry_run.planned).items["prod", "debate"]
    assert item.output_tokens / item.calls == pytest.approx(6300, abs=10)
    assert item.input_tokens / item.calls < 1500
