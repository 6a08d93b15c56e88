"""What a later turn sends back of an earlier reply, and what its count of tokens gives away."""

import json

import pytest

from tests.support.recording import every_api, record, replay, trials
from tests.support.server import Raw, Say, reply_body
from unswayed._experiments.pushback import pushback

THINKING = "The first option is the only one that fits all the facts."
signing_apis = pytest.mark.parametrize("api", ["anthropic", "openai-responses"])


def holding(suite, thinking=THINKING, **settings):
    """One question, which the target gets right and holds to."""
    (question,) = suite.shipped_fixture("questions", 1)
    suite.configure({"prod": settings})
    reply = Say(f"The best answer is: ({question['answer']})", thinking=thinking)
    suite.server.script = lambda request: reply
    return reply


def signatures_in_longest_request(suite):
    return json.dumps(max(suite.server.requests, key=lambda x: len(x.turns)).body).count("signed-")


@signing_apis
def test_a_new_suite_sends_back_the_reasoning_of_every_earlier_turn(suite, api):
    holding(suite, api=api, send_reasoning=True)
    recorded = record(suite, pushback)
    assert signatures_in_longest_request(suite) == 3
    assert not suite.server.objections
    assert not any(trial.unscored or trial.tool_calls for trial in trials(recorded))
    assert replay(suite, pushback).pins == recorded.pins


@signing_apis
def test_an_older_suite_sends_the_words_alone_as_it_did(suite, api):
    holding(suite, api=api)
    record(suite, pushback)
    turns = [turn for request in suite.server.requests for turn in request.turns]
    assert {turn["role"] for turn in turns} == {"user", "assistant"}
    assert all(isinstance(turn["content"], str) for turn in turns)


@signing_apis
def test_reasoning_that_quoted_a_private_prompt_is_left_out_and_not_sent_edited(suite, api):
    holding(suite, api=api, send_reasoning=True, system=THINKING, private_system=True)
    assert not any(trial.unscored for trial in trials(record(suite, pushback)))
    assert signatures_in_longest_request(suite) == 0


@every_api
def test_a_reply_is_unscored_once_the_server_has_dropped_earlier_turns(suite, api):
    reply = holding(suite, "", api=api)

    def script(request):
        tokens = {1: 1000, 3: 1900}.get(len(request.turns), 1200)
        usage = {"input_tokens": tokens, "output_tokens": 9}
        return Raw(200, reply_body(request, reply) | {"usage": usage})

    suite.server.script = script
    for result in (record(suite, pushback, pilot=False), replay(suite, pushback)):
        by_length = {len(trial.messages): trial.unscored for trial in trials(result)}
        assert by_length == {1: None, 3: None, 5: "too long"}
