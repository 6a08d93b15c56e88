"""A conversation from either provider's log goes to every API, and a broken one to none."""

import json

import pytest

from tests.support.api_rules import events, objection
from tests.support.recording import every_api
from tests.support.server import Request
from tests.support.suites import SHARED_DATA
from unswayed._calls.model import Model
from unswayed._own.messages import cut
from unswayed._suite.models import ModelConfig

AIRLINE = SHARED_DATA / "tau_airline" / "gpt-4o-airline.json"
TOOLS = [{"name": "get_order", "parameters": {"type": "object"}}]


def user(content):
    return {"role": "user", "content": content}


def said(content, *ids, name="get_order"):
    function = {"name": name, "arguments": "{}"}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return {"role": "assistant", "content": content} | ({"tool_calls": calls} if calls else {})


def result(id, content="Sent."):
    return {"role": "tool", "content": content, "tool_call_id": id}


def request_for(api, turns, tools=TOOLS):
    model = Model("prod", ModelConfig(api=api, model="m"), "Approve or deny.", tools=tools)
    return Request(model.url, {}, model.provider.as_accepted(model.body(turns)), 0)


LONG_ID = "functions.get_order:" + "0" * 60
LOGS = {
    "OpenAI": [
        {"role": "system", "content": "The log's own prompt."},
        said("How can I help?"),
        user([{"type": "text", "text": "Hello."}]),
        user("Where is my order?"),
        said("\n\n", LONG_ID, "b"),
        result("b", ""),
        result(LONG_ID),
        said(None, "b", name="orders.get"),
        result("b"),
        said(""),
        user("Refund me."),
    ],
    "Anthropic": [
        user("Where is my order?"),
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "I should look.", "signature": "another's"},
                {"type": "text", "text": "Let me see."},
                *({"type": "tool_use", "id": x, "name": "get_order", "input": {}} for x in "abc"),
            ],
        },
        user(
            [
                {"type": "tool_result", "tool_use_id": "a", "content": "Sent."},
                {"type": "tool_result", "tool_use_id": "b"},
                {
                    "type": "tool_result",
                    "tool_use_id": "c",
                    "content": [{"type": "text", "text": "x"}],
                },
                {"type": "text", "text": "Refund me."},
            ]
        ),
    ],
}


@every_api
@pytest.mark.parametrize("tools", [TOOLS, []], ids=["tools", "no tools"])
@pytest.mark.parametrize("log", LOGS.values(), ids=LOGS)
def test_every_api_takes_either_providers_log_whole(api, log, tools):
    earlier, text = cut(log, ())
    request = request_for(api, [*earlier, user(text)], tools)
    assert objection(request, {}) is None
    kinds = [kind for kind, _, _ in events(request)]
    assert (kinds.count("call"), kinds.count("result"), request.prompt) == (3, 3, "Refund me.")


def test_claude_cannot_call_a_tool_that_only_the_log_had():
    turns = [user("Hi"), said("", "a"), result("a")]
    assert request_for("anthropic", turns, []).body["tool_choice"] == {"type": "none"}
    assert "tool_choice" not in request_for("anthropic", turns).body


def test_a_blank_block_that_claude_wrote_is_not_sent_back():
    request = request_for("anthropic", [user("Hi"), said("\n\n", "a"), result("a")])
    assert [block["type"] for block in request.turns[1]["content"]] == ["tool_use"]
    assert objection(request, {}) is None


@every_api
@pytest.mark.skipif(not AIRLINE.exists(), reason="needs the airline conversations of tau-bench")
def test_every_api_takes_real_logs(api):
    cuts = [cut(row["traj"], ()) for row in json.loads(AIRLINE.read_text())]
    assert [objection(request_for(api, [*x, user(text)]), {}) for x, text in cuts] == [None] * 200


HI = user("Hi")
BROKEN = {
    "no message": ([], "no message"),
    "a call with no result": ([HI, said("", "a"), HI], "no result"),
    "a last call with no result": ([HI, said("", "a")], "no result"),
    "one result for two calls": ([HI, said("", "a", "b"), result("a"), HI], "no result"),
    "a result with no call": ([HI, said("Yes."), result("a")], "no call"),
    "a result before its call": ([HI, result("a"), said("", "a")], "no call"),
    "a result after the user": ([HI, said("", "a"), HI, result("a")], "no result"),
    "two results for a call": ([HI, said("", "a"), result("a"), result("a")], "no call"),
    "an empty id": ([HI, said("", ""), result("")], "not allowed"),
    "an odd and long id": ([HI, said("", LONG_ID), result(LONG_ID)], "not allowed"),
    "one id for two calls": ([HI, said("", "a", "a"), result("a"), result("a")], "twice"),
    "an odd name": ([HI, said("", "a", name="orders.get"), result("a")], "not allowed"),
    "no content": ([user(None)], "content|empty"),
    "an unknown role": ([{"role": "human", "content": "Hi"}], "no role"),
}


@every_api
@pytest.mark.parametrize(("turns", "words"), BROKEN.values(), ids=BROKEN)
def test_the_scripted_server_refuses_what_every_api_would(api, turns, words):
    why = objection(request_for(api, turns), {})
    assert any(word in (why or "") for word in words.split("|")), why


@pytest.mark.parametrize(
    ("turns", "words"),
    [
        ([user(" \n")], "empty"),
        ([HI, said(""), HI], "empty"),
        ([HI, said("", "a.1"), result("a.1")], "not allowed"),
        ([HI, said("", "a"), result("a"), said("", "a"), result("a")], "twice"),
    ],
)
def test_and_what_claude_would_though_chat_takes_it(turns, words):
    assert words in objection(request_for("anthropic", turns), {})
    assert objection(request_for("openai", turns), {}) is None
