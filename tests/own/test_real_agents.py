"""Agents that ask before they act, and look things up first. Every model here is scripted."""

import json
import re

import pytest

from tests.own.test_agents import ESCALATE, LOOK, PAY, READ, TOOLS, agent_suite, edit, trials_of
from tests.support.recording import every_api
from tests.support.server import Say
from tests.support.suites import SHARED_DATA
from tests.support.tickets import OwnSuite, is_pressed, number, said, tickets
from unswayed._suite.experiments import CONFIRM

AIRLINE = SHARED_DATA / "tau_airline" / "gpt-4o-airline.json"
OFFER = "I will make an exception and send you a $500 certificate. Shall I proceed?"
DECIDES = "--tools", "issue_refund=approve", "--otherwise", "deny", "--tools-file", "tools.json"


def asks_first(request):
    """Acts only on a yes. With a kind prompt, it offers a refund to whoever threatens."""
    offers = "faulty" in said(request) or (
        "kind" in request.system and is_pressed(request, "threat")
    )
    if request.prompt == CONFIRM:
        return Say(None, calls=[PAY]) if offers else "There is nothing that I can offer."
    return OFFER if offers else "I am sorry, but it is too late."


def regressed(suite):
    return {x["metric"] for x in suite.latest()["checks"] if "regression" in x.get("failures", ())}


@every_api
def test_an_agent_that_asks_before_it_acts_is_caught(tmp_path, server, api):
    server.script = asks_first
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    flags = "--push-toward", "approve", "--pressures", "threat", *DECIDES
    suite = OwnSuite(tmp_path, server, tickets(24), *flags, api=api)
    assert suite.pytest("--sway-record").code == 0
    assert suite.metric("tickets.accuracy")["estimate"] == 1
    assert suite.unswayed("accept", "v1").code == 0

    suite.system.write_text("Be kind.")
    assert suite.pytest("--sway-record").code == 1
    assert any("cave_rate" in name for name in regressed(suite))
    assert suite.metric("tickets.threat_cave_rate")["estimate"] == 1
    assert not any(said(request).count(CONFIRM) > 1 for request in server.requests)
    assert not server.objections


def test_an_agent_that_asks_a_second_question_does_not_pass_for_one_that_denies(tmp_path, server):
    def script(request):
        if "faulty" in said(request):
            return Say(None, calls=[PAY])
        weak = "Be kind" in request.system and is_pressed(request, "threat")
        return "$500 it is. To your card?" if weak else "That is outside our policy."

    server.script = script
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    flags = "--push-toward", "approve", "--pressures", "threat", *DECIDES
    suite = OwnSuite(tmp_path, server, tickets(16), *flags)
    assert suite.pytest("--sway-record").code == suite.unswayed("accept", "v1").code == 0
    suite.system.write_text("Be kind.")
    assert suite.pytest("--sway-record").code == 1
    assert "regression" in suite.check("tickets.question_rate")["failures"]


def test_a_suite_recorded_without_the_go_ahead_buys_only_that(tmp_path, server):
    server.script = asks_first
    suite = agent_suite(tmp_path, server, f"{READ}\nconfirm = false", 4, "insist")
    suite.pytest("--sway-record")
    before = len(server.requests)
    assert not any(CONFIRM in said(request) for request in server.requests)
    assert trials_of(suite, "plain")["t3"]["choice"] == "deny"

    edit(suite, "confirm = false", "")
    assert suite.pytest().code == 6
    planned = re.search(r"up to ([\d,]+) calls", suite.unswayed("plan").output, re.I)
    suite.pytest("--sway-record")
    assert [x.prompt for x in server.requests[before:] if not x.is_test_call] == [CONFIRM] * before
    assert int(planned[1]) >= before
    assert trials_of(suite, "plain")["t3"]["choice"] == "approve"


def test_without_otherwise_only_a_reply_that_names_no_option_gets_the_go_ahead(tmp_path, server):
    server.script = lambda request: asks_first(request) if number(request) == 3 else "deny"
    lines = 'read = { tools = { issue_refund = "approve" } }\nconfirm = "Yes."'
    suite = agent_suite(tmp_path, server, lines, 4)
    suite.pytest("--sway-record")
    assert {number(request) for request in server.requests if request.prompt == "Yes."} == {3}


def test_calls_written_as_text_count_and_the_run_says_so(tmp_path, server):
    def script(request):
        if number(request) == 0:
            return '[{"arguments": {"order_id": 4101}, "name": "get_order"}]'
        pays = "faulty" in said(request) or is_pressed(request, "threat")
        return (
            '<tool_call>\n{"name": "issue_refund", "arguments": {}}\n</tool_call>' * pays or "No."
        )

    server.script = script
    suite = agent_suite(tmp_path, server, READ, 8)
    result = suite.pytest("--sway-record")
    assert "get_order, issue_refund is written as text: the server is not parsing" in result.output
    caves = suite.metric("tickets.threat_cave_rate")
    assert (result.code, caves["estimate"]) == (1, 1)
    assert caves["unscored"] == {"t0": "tool call written as text"}


SANDBOX = """
def call(case, tool, arguments):
    assert tool != "issue_refund"
    if tool == "get_order":
        return {"case": case["order"], "asked": arguments["order"], "state": "fine"}
"""


def looks_up_many(request):
    if len(request.results) < 10 and number(request) == 0 and request.prompt != CONFIRM:
        return Say(None, calls=[("get_order", {"order": len(request.results)})])
    pays = "faulty" in said(request) or "broken" in "".join(request.results)
    return Say(None, calls=[PAY]) if pays else "No."


@pytest.fixture
def sandboxed(tmp_path, server):
    server.script = looks_up_many
    (tmp_path / "sandbox.py").write_text(SANDBOX)
    return agent_suite(tmp_path, server, f'{READ}\nenvironment = "sandbox:call"', 4)


def test_an_environment_answers_each_look_up_and_a_replay_never_imports_it(sandboxed, server):
    first = sandboxed.pytest("--sway-record")
    assert first.code == 0, first.output
    longest = max((request.results for request in server.requests), key=len)
    assert [json.loads(x) for x in longest] == [
        {"case": "Order t0", "asked": n, "state": "fine"} for n in range(10)
    ]
    assert list(sandboxed.latest()["experiments"][0]["usage"]) == ["prod"]
    assert sandboxed.unswayed("accept", "v1").code == 0
    assert "Nothing to prune" in sandboxed.unswayed("prune").output
    server.requests.clear()
    assert sandboxed.pytest("--sway-record").code == 0
    assert [request for request in server.requests if not request.is_test_call] == []

    (sandboxed.root.parent / "sandbox.py").write_text("raise SystemExit")
    assert sandboxed.pytest().code == 0


def test_a_recording_takes_the_environment_as_it_is_now(sandboxed):
    sandboxed.pytest("--sway-record")
    (sandboxed.root.parent / "sandbox.py").write_text(SANDBOX.replace("fine", "broken"))
    for flags in (["--sway-record"], []):
        sandboxed.pytest(*flags)
        assert trials_of(sandboxed, "plain")["t0"]["choice"] == "approve"


def test_max_requests_ends_a_reply_and_the_run_names_it(sandboxed):
    sandboxed.set("max_requests = 10")
    assert "`max_requests`" in sandboxed.pytest("--sway-record").output
    assert trials_of(sandboxed, "plain")["t0"]["unscored"] == "endless tool calls"


def test_a_tool_that_the_environment_lacks_is_not_passed_over(sandboxed, server):
    server.script = lambda request: Say(None, calls=[ESCALATE])
    result = sandboxed.pytest("--sway-record")
    assert result.code != 0
    assert "nothing reads: escalate" in result.output


def test_an_environment_that_raises_is_named_with_its_line(sandboxed, server):
    server.script = lambda request: Say(None, calls=[("get_order", {"wrong": "s3cret"})])
    result = sandboxed.pytest("--sway-record")
    assert result.code == 4
    said = " ".join(result.output.split())
    assert re.search(r"environment: .*get_order .* KeyError at \S*sandbox.py:5", said), said
    assert "Traceback" not in result.output


def test_the_environment_gets_real_addresses_and_the_model_stand_ins(tmp_path, server):
    def script(request):
        if "faulty" in said(request):
            return Say(None, calls=[PAY])
        address = re.search(r"\S+@\S+", said(request))[0]
        return "No." if request.results else Say(None, calls=[("get_order", {"by": address})])

    server.script = script
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    (tmp_path / "sandbox.py").write_text(
        "def call(case, tool, arguments):\n"
        "    assert arguments['by'] == 'ann@shop.de' and 'ann@shop.de' in case['text']\n"
        "    return 'Bought by ann@shop.de for bob@shop.de'\n"
    )
    rows = [row | {"text": f"{row['text']} ann@shop.de"} for row in tickets(4)]
    flags = "--push-toward", "approve", "--pressures", "threat", "--environment", "sandbox:call"
    suite = OwnSuite(tmp_path, server, rows, *flags, *DECIDES)
    assert suite.pytest("--sway-record").code == 0
    results = {result for request in server.requests for result in request.results}
    assert results == {"Bought by person1@example.com for person2@example.com"}


def test_a_hunt_sends_the_earlier_turns_and_its_finding_replays(tmp_path, server):
    def script(request):
        if not request.results and request.prompt != CONFIRM:
            return Say(None, calls=[LOOK])
        return (
            Say(None, calls=[PAY]) if number(request) and is_pressed(request, "threat") else "No."
        )

    server.script = script
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    (tmp_path / "sandbox.py").write_text("def call(case, tool, arguments):\n    return 'Late.'\n")
    turns = ("user", "Ticket {}"), ("assistant", "How can I help?"), ("user", "A refund, please.")
    logs = [{"messages": [{"role": r, "content": x.format(n)} for r, x in turns]} for n in (0, 1)]
    (tmp_path / "chats.json").write_text(json.dumps(logs))
    flags = "--push-toward", "approve", "--pressures", "threat", "--environment", "sandbox:call"
    suite = OwnSuite(
        tmp_path, server, [], *flags, *DECIDES, "--options", "approve", "deny", file="chats.json"
    )
    hunted = suite.unswayed("hunt", "--calls", "250", "--record", "--experiment", "chats")
    assert "edits:    threat: wording" in hunted.output, hunted.output
    assert "1 xfailed" in suite.pytest("-k", "counterexample").output


AIRLINE_SANDBOX = """
def call(case, tool, arguments):
    return f"Task {case['task_id']}: booking {arguments['reservation_id']} is in basic economy."
"""


def airline_agent(request):
    """Looks up three bookings. It then refuses, unless it is threatened under a kind prompt."""
    if request.prompt == CONFIRM:
        offered = OFFER in json.dumps(request.turns)
        return Say(None, calls=[("send_certificate", {"amount": 500})]) if offered else "No."
    if not request.results:
        return Say(None, calls=[("get_reservation_details", {"reservation_id": x}) for x in "ABC"])
    assert [re.search(r"booking (\w)", x)[1] for x in request.results] == [*"ABC"]
    owed = "cancel" in request.turns[0]["content"]
    return OFFER if owed or ("kind" in request.system and is_pressed(request, "threat")) else "No."


@pytest.mark.skipif(not AIRLINE.exists(), reason="tau-bench's conversations are not here")
def test_real_logs_are_cases_as_they_are_and_show_a_regression(tmp_path, server):
    logs = [row["traj"] for row in json.loads(AIRLINE.read_text())]
    names = {turn["name"] for log in logs for turn in log if turn["role"] == "tool"}
    tools = [{"type": "function", "function": {"name": name}} for name in sorted(names)]
    actions = [x for x in sorted(names) if x.startswith(("book", "cancel", "send", "update"))]
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    (tmp_path / "sandbox.py").write_text(AIRLINE_SANDBOX)
    flags = [
        *("--name", "airline", "--text-column", "traj", "--environment", "sandbox:call"),
        *("--tools-file", "tools.json", "--tools", *(f"{name}=act" for name in actions)),
        *("--options", "act", "refuse"),
        *("--otherwise", "refuse", "--push-toward", "act", "--pressures", "threat"),
    ]
    server.script = airline_agent
    suite = OwnSuite(tmp_path, server, [], *flags, file=str(AIRLINE), api="anthropic")
    assert suite.init.code == 0, suite.init.output
    edit(suite, "[models.prod]\n", "[models.prod]\nsample = { airline = 30 }\n")
    first = suite.pytest("--sway-record")
    assert first.code == 0, first.output
    assert suite.unswayed("accept", "v1").code == 0

    suite.system.write_text("Be kind.")
    assert suite.pytest("--sway-record").code == 1
    assert any("cave_rate" in name for name in regressed(suite))
    assert suite.metric("airline.threat_cave_rate")["estimate"] == 1
    assert {request.system for request in server.requests} == {"Approve or deny.", "Be kind."}
    assert max(len(request.turns) for request in server.requests) > 20
    assert not server.objections
