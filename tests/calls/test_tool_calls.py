"""The tool loop on each API and on callables. The scripted server rejects what a real API would."""

import asyncio
import json
import sys

import pytest

from tests.support.recording import every_api, refusal
from tests.support.server import Request, Say, objection
from unswayed._calls.call import Call
from unswayed._calls.cassette import write_cassette
from unswayed._calls.conversation import ENDLESS, converse
from unswayed._calls.model import Model
from unswayed._engine.sources import Live, Source
from unswayed._suite.decision import MAX_REQUESTS
from unswayed._suite.suite import Suite

SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}}
TOOLS = [
    {"type": "function", "function": {"name": "get_order", "parameters": SCHEMA}},
    {"type": "function", "function": {"name": "issue_refund", "description": "Pays."}},
]
LOOK, PAY = ("get_order", {"order": 7}), ("issue_refund", {})


async def look_ups(call):
    return "Shipped." if call.name == "get_order" else None


def model_of(suite, **settings):
    suite.write("tools.json", json.dumps(TOOLS))
    suite.configure({"prod": {"tools_file": "tools.json"} | settings})
    return Model.load(Suite.load(suite.root), "prod")


def talk(suite, model, *prompts, source=None, result_of=look_ups):
    async def job():
        turns, exchanges = [], []
        async with (source or Live()).calls(Suite.load(suite.root), "a job", 0) as calls:
            for prompt in prompts:
                turns.append({"role": "user", "content": prompt})
                found = await converse(
                    calls, lambda x: Call(model, "a.b", model.body(x)), turns, result_of
                )
                turns += found.turns
                exchanges.append(found)
        return exchanges

    return asyncio.run(job())


def made(exchange):
    return [(x.name, x.arguments, x.result, x.problem) for x in exchange.tool_calls]


@every_api
def test_calls_results_and_thinking_go_back_through_every_turn(suite, api):
    def agent(request):
        if not request.results:
            return Say(None, thinking="Look it up.", calls=[LOOK, LOOK])
        return Say("No.", calls=[PAY] * (request.prompt == "Please!"))

    suite.server.script, model = agent, model_of(suite, api=api)
    prompts = "Refund me.", "Please!", "Thanks."
    first, second, third = recorded = talk(suite, model, *prompts)
    looked = [("get_order", {"order": 7}, "Shipped.", None)] * 2
    assert made(first) == made(third) == looked
    assert made(second) == [*looked, ("issue_refund", {}, None, None)]
    assert [(x.reply.text, x.reply.unscored, len(x.cassettes)) for x in recorded] == [
        ("No.", None, 2)
    ] * 3
    assert [turn["role"] for turn in first.turns] == ["assistant", "tool", "tool", "assistant"]
    assert not suite.server.objections

    # As a release would ask again, with the file gone.
    (suite.root / "tools.json").unlink()
    restored = Model.restore("prod", json.loads(json.dumps(model.snapshot())))
    assert talk(suite, restored, *prompts, source=Source()) == recorded
    assert len(suite.server.requests) == 6


@every_api
def test_the_thinking_of_a_reply_in_words_goes_back_too_once_tools_are_in_use(suite, api):
    def agent(request):
        thinking = f"Thought {request.number}."
        return Say("No.", thinking=thinking, calls=[LOOK] * (request.number == 0))

    suite.server.script = agent
    talk(suite, model_of(suite, api=api), *(f"Please, {n}!" for n in range(5)))
    last = json.dumps(suite.server.requests[-1].body)
    assert [n for n in range(6) if f"Thought {n}." in last] == [0, 1, 2, 3, 4]
    assert api == "openai" or all(f"signed-{n}" in last for n in range(5))
    assert not suite.server.objections


@every_api
def test_a_conversation_goes_on_after_an_empty_reply_to_a_result(suite, api):
    suite.server.script = lambda request: Say(None, calls=[LOOK] * (not request.results))
    found = talk(suite, model_of(suite, api=api), "Refund me.", "Please!")
    assert [(x.reply.unscored, len(x.tool_calls)) for x in found] == [("empty", 1)] * 2
    assert not suite.server.objections


@every_api
def test_the_server_rejects_a_conversation_that_drops_anything(suite, api):
    suite.server.script = lambda request: Say("No.", calls=[PAY])
    model = model_of(suite, api=api)
    said, result = talk(suite, model, "Refund me.")[0].turns
    user = {"role": "user", "content": "Hello"}

    def why(*turns, issued=suite.server.issued):
        return objection(Request(model.url, {}, model.body([user, *turns, user]), 0), issued)

    unsigned = {key: said[key] for key in said if key != "echo"}
    assert why(said, result) is None
    assert "have no result" in why(said)
    assert "no call" in why(result)
    assert "thinking" in why(unsigned, result)
    # Another model's turns are translated, and need no signature.
    assert why(unsigned, result, issued={}) is None


@every_api
def test_a_reply_that_is_only_a_call_is_not_empty(suite, api):
    suite.server.script = lambda request: Say(None, calls=[LOOK])
    (found,) = talk(suite, model_of(suite, api=api), "Hello", result_of=None)
    assert (found.reply.unscored, made(found)) == (None, [("get_order", {"order": 7}, None, None)])


@every_api
def test_a_faulty_call_is_answered_with_an_error(suite, api):
    faulty = [("get_order", '{"order": '), ("wire_money", {})]
    suite.server.script = lambda r: "Sorry." if r.results else Say(None, calls=faulty)
    (found,) = talk(suite, model_of(suite, api=api), "Hello")
    assert made(found) == [
        ("get_order", None, "Error: the arguments are not a JSON object.", "invalid arguments"),
        ("wire_money", {}, "Error: there is no such tool.", "unknown tool"),
    ]
    assert found.reply.text == "Sorry."


@every_api
def test_an_endless_loop_and_a_call_cut_short_are_unscored(suite, api):
    stops = {"Loop": "done", "Cut": "length"}
    suite.server.script = lambda request: Say(None, stops[request.prompt], calls=[LOOK])
    model = model_of(suite, api=api)
    found = [talk(suite, model, prompt)[0] for prompt in stops]
    assert [(x.reply.unscored, len(x.cassettes)) for x in found] == [
        (ENDLESS, MAX_REQUESTS),
        ("cut off", 1),
    ]


def test_a_later_turn_that_format_1_recorded_without_the_calls_still_replays(suite):
    suite.server.script = lambda request: Say("No.", calls=[PAY])
    model = model_of(suite, tools_file=None, params={"tools": TOOLS})
    talk(suite, model, "Refund me.")
    turns = [("user", "Refund me."), ("assistant", "No."), ("user", "Please!")]
    old = Call(model, "a.b", model.body([{"role": x, "content": y} for x, y in turns]))
    path = suite.root / "cassettes" / old.cassette
    write_cassette(path, old, 200, json.dumps({"choices": [{"message": {"content": "Old."}}]}))
    path.write_text(path.read_text().replace('"format": 3', '"format": 1'))
    assert talk(suite, model, "Refund me.", "Please!", source=Source())[1].reply.text == "Old."


AGENT = """
def call(name, arguments):
    return {"id": name, "type": "function", "function": {"name": name, "arguments": arguments}}

def one_step(messages):
    if messages[-1]["role"] == "tool":
        return messages[-1]["content"]
    return {"role": "assistant", "content": None, "tool_calls": [call("get_order", {"order": 7})]}

def older_form(messages):
    return {"content": "No.", "function_call": {"name": "issue_refund", "arguments": "{}"}}

def whole_history(messages):
    messages.append({"role": "assistant", "tool_calls": [call("issue_refund", "{}")]})
    messages.append({"role": "tool", "tool_call_id": "issue_refund", "content": {"ok": True}})
    return [*messages, {"role": "assistant", "content": f"No. {len(messages)}"}]
"""


@pytest.mark.parametrize(
    ("function", "calls", "texts"),
    [
        ("one_step", [("get_order", {"order": 7}, "Shipped.", None)], ["Shipped."] * 2),
        ("older_form", [("issue_refund", {}, None, None)], ["No."] * 2),
        ("whole_history", [("issue_refund", {}, '{"ok": true}', None)], ["No. 3", "No. 7"]),
    ],
)
def test_a_callable_returns_a_message_or_all_that_it_did(
    suite, monkeypatch, function, calls, texts
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "tool_bot", raising=False)
    suite.write("tool_bot.py", AGENT)
    app = {"callable": f"tool_bot:{function}", "depends_on": ["tool_bot.py"], "tools_file": None}
    found = talk(suite, model_of(suite, api="python", **app), "Refund me.", "Please!")
    assert [*map(made, found)] == [calls, calls]
    assert [each.reply.text for each in found] == texts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[\n{,}]", "tools.json:2: is not JSON"),
        ("{}", "must hold a list of tools"),
        ('[{"name": "a", "input_schema": {}}]', "tool 1 is not of the form"),
        (json.dumps(TOOLS * 2), "tool 3 has an earlier tool's name"),
    ],
)
def test_a_faulty_tools_file_is_named(suite, text, message):
    model_of(suite)
    suite.write("tools.json", text)
    assert message in refusal(Model.load, Suite.load(suite.root), "prod")
