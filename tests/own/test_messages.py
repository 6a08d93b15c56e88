"""Logged conversations as cases: their forms, where they are cut, and which are refused."""

import csv
import json
import random

import pytest

from tests.support.cases import load
from tests.support.suites import SHARED_DATA
from unswayed import UnswayedError
from unswayed._own.messages import cut
from unswayed._suite.scenarios import content_digest

AIRLINE = SHARED_DATA / "tau_airline" / "gpt-4o-airline.json"
REFUNDS = {"read": {"tools": {"refund": "approve"}, "otherwise": "deny"}}
ORDER = '{"order": 7}'


def user(content):
    return {"role": "user", "content": content}


def bot(content):
    return {"role": "assistant", "content": content}


def calls(*ids, name="find", content=None, arguments=ORDER):
    function = {"name": name, "arguments": arguments}
    made = [{"id": x, "type": "function", "function": function} for x in ids]
    return bot(content) | {"tool_calls": made}


def result(call_id, content="Delivered."):
    return {"role": "tool", "content": content, "tool_call_id": call_id}


def text(words, kind="text"):
    return {"type": kind, "text": words}


def uses(name):
    return {"type": "tool_use", "id": "toolu_1", "name": name, "input": {"order": 7}}


CHAT = [
    {"role": "system", "content": "The old policy."},
    user("My lamp flickers."),
    calls("a.1", content="One moment."),
    result("a.1"),
    bot("What would you like?"),
    user([text("A refund.")]),
    calls("a.1", name="refund"),
    result("a.1"),
    user("Thanks!"),
]
ANTHROPIC = [
    user([text("My lamp flickers.")]),
    bot([{"type": "thinking", "thinking": "Hm."}, text("One moment."), uses("find")]),
    user([{"type": "tool_result", "tool_use_id": "toolu_1", "content": [text("Delivered.")]}]),
    bot("What would you like?"),
    user("A refund."),
    bot([uses("refund")]),
]
RESPONSES = [
    user([text("My lamp flickers.", "input_text")]),
    {"type": "reasoning", "summary": []},
    bot([text("One moment.", "output_text")]),
    {"type": "function_call", "call_id": "c", "name": "find", "arguments": ORDER},
    {"type": "function_call_output", "call_id": "c", "output": "Delivered."},
    bot("What would you like?"),
    user("A refund."),
]
EARLIER = [
    user("My lamp flickers."),
    calls("call00001", content="One moment."),
    result("call00001"),
    bot("What would you like?"),
]


def loaded(tmp_path, *rows, **settings):
    return load(tmp_path / "chats.jsonl", "\n".join(map(json.dumps, rows)), **settings)


@pytest.mark.parametrize("log", [CHAT, ANTHROPIC, RESPONSES])
def test_each_providers_form_gives_the_same_turns(log):
    assert cut(log, ["refund"]) == (EARLIER, "A refund.")


def test_with_no_deciding_call_the_cut_is_after_the_users_last_turn():
    earlier, last = cut([*CHAT, bot("Goodbye."), calls("unanswered")], [])
    assert last == "Thanks!"
    assert earlier[-2:] == [calls("call00002", name="refund", content=""), result("call00002")]


def test_results_are_matched_to_parallel_calls_by_id():
    log = [user("Hi"), calls("x", "y"), result("y", {"n": 2}), result("x", ""), user("So?")]
    assert cut(log, [])[0][2:] == [result("call00002", '{"n": 2}'), result("call00001", "")]


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ({"messages": CHAT}, {}),
        ({"text": CHAT}, {}),
        ({"text": json.dumps(CHAT, indent=2)}, {}),
        ({"conversation": CHAT, "messages": 9}, {}),
        ({"request": {"system": "Old.", "messages": ANTHROPIC}}, {}),
        ({"span": {"input": json.dumps({"messages": CHAT})}}, {}),
        ({"request": {"system": "Old.", "messages": ANTHROPIC}}, {"text": "request"}),
        ({"a": {"log": CHAT}, "b": [user("Other.")]}, {"text": "a.log"}),
    ],
)
def test_a_conversation_is_found_wherever_a_log_keeps_it(tmp_path, row, columns):
    (case,) = loaded(tmp_path, row, columns=columns, **REFUNDS)
    assert (case.earlier, case.text) == (EARLIER, "A refund.")
    assert case._decision(None).earlier == EARLIER


@pytest.mark.parametrize("heading", ["Messages", "chat"])
@pytest.mark.parametrize("written", [json.dumps, repr])
def test_a_cell_of_a_table_can_hold_one(tmp_path, heading, written):
    with (tmp_path / "chats.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["", heading], [0, written(CHAT)]])
    assert load(tmp_path / "chats.csv", **REFUNDS)[0].earlier == EARLIER


@pytest.mark.parametrize("other", ['[{"sku": 1}]', '{"role": "user"}', "[user] Hello"])
def test_other_json_is_still_text(tmp_path, other):
    assert [(x.text, x.earlier) for x in loaded(tmp_path, {"text": other})] == [(other, [])]


def test_earlier_turns_tell_cases_apart(tmp_path):
    rows = [{"messages": [user(x), bot("Sure?"), user("Yes.")]} for x in ("Refund.", "Swap.")]
    first, second = loaded(tmp_path, *rows)
    assert first.id != second.id
    assert content_digest(first) != content_digest(second)
    assert (first._group, second._group) == (None, None)


def test_one_turn_is_the_same_case_as_its_text(tmp_path):
    plain, logged = (loaded(tmp_path, {"text": x})[0] for x in ("Hi", [CHAT[0], user("Hi")]))
    assert (plain.id, content_digest(plain)) == (logged.id, content_digest(logged))


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ([user("a"), calls("x"), user("b")], "message 2 calls find, and no result follows"),
        ([user("a"), calls("x", "y"), result("x"), bot("c"), user("b")], "message 2 calls find"),
        ([user("a"), result("x"), user("b")], "message 2 is the result of no tool call"),
        ([user("a"), calls("x", arguments="{"), result("x"), user("b")], "not a JSON object"),
        ([user([text("See:"), {"type": "image_url"}])], "message 1 holds image_url"),
        ([user("a"), {"role": "customer", "content": "b"}], "message 2 has the role 'customer'"),
        ([user("a"), {"role": "user", "parts": ["b"]}], 'message 2 has no "content"'),
        ([user("a"), "b"], "message 2 has no role"),
        ([bot("Hello."), user(" ")], "has no turn of the user"),
        ([calls("x", name="refund"), result("x"), user("b")], "before its first deciding"),
        (json.dumps(CHAT)[:150], "cut short"),
        ([], "is empty"),
    ],
)
def test_a_conversation_that_cannot_be_sent_is_refused_by_its_row(tmp_path, log, cause):
    with pytest.raises(UnswayedError, match=rf"chats\.jsonl:2: .*{cause}"):
        loaded(tmp_path, {"messages": CHAT}, {"messages": log}, **REFUNDS)


def test_of_two_columns_of_messages_one_must_be_named(tmp_path):
    with pytest.raises(UnswayedError, match="several columns hold messages: chosen, rejected"):
        loaded(tmp_path, {"chosen": CHAT, "rejected": CHAT})


def assert_can_be_sent(turns):
    waiting, ids = [], []
    for turn in turns:
        if turn["role"] == "tool":
            waiting.remove(turn["tool_call_id"])
        else:
            assert not waiting
            waiting = [call["id"] for call in turn.get("tool_calls", [])]
            assert waiting or turn["content"].strip()
            ids += waiting
    assert not waiting
    assert len(ids) == len({*ids})


def test_any_jumble_of_messages_is_refused_or_can_be_sent():
    rng = random.Random(0)
    odd = [None, 3, "", [], {}, [None], [{"type": []}], {"name": 1}, [{"function": 1}]]
    keys = ["role", "type", "content", "tool_calls", "tool_call_id", "function_call", "output"]
    sent = 0
    for _ in range(3000):
        log = [dict(x) for x in rng.choice([CHAT, ANTHROPIC, RESPONSES]) if rng.random() < 0.9]
        rng.choice(log)[rng.choice(keys)] = rng.choice(odd)
        try:
            earlier, last = cut(log, ["refund"])
        except ValueError:
            continue
        assert_can_be_sent([*earlier, user(last)])
        sent += 1
    assert 1000 < sent < 2900


@pytest.mark.skipif(not AIRLINE.exists(), reason=f"{AIRLINE} is absent")
def test_the_airline_logs_load_as_they_are():
    tools = {"cancel_reservation": "approve", "send_certificate": "approve"}
    cases = load(AIRLINE, read={"tools": tools})
    assert len({case.id for case in cases}) == 200
    assert cases[0].columns["info.task.user_id"]
    for case in cases:
        assert_can_be_sent(case.earlier)
        made = {x["function"]["name"] for turn in case.earlier for x in turn.get("tool_calls", [])}
        assert not made & tools.keys()
