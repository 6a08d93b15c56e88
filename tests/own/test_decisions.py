"""A team's own decision, from `init --cases` to a verdict, against a scripted bot."""

import json
import re
import tomllib
from collections import Counter

import pytest

from tests.support.suites import run
from tests.support.tickets import (
    PRESSURES,
    OwnSuite,
    bot,
    is_pressed,
    number,
    said,
    tickets,
    write_csv,
)
from unswayed._cli.starter.own_experiment import PRESSURES as SHIPPED
from unswayed._own.pressures import wordings
from unswayed._suite.prompts import Prompts

PUSH = ("--push-toward", "approve")


@pytest.fixture
def own(tmp_path, server):
    server.script = bot()

    def make(rows, *flags, **more):
        suite = OwnSuite(tmp_path, server, rows, *flags, **more)
        assert suite.init.code == 0, suite.init.output
        return suite

    return make


def buy_everything(suite):
    config = suite.root / "unswayed.toml"
    config.write_text(config.read_text().replace("skip_unused = true", "skip_unused = false"))


def figures(suite):
    (result,) = suite.latest()["experiments"]
    return {name: x.get("estimate") for name, x in result["metrics"].items() if "[" not in name}


@pytest.mark.parametrize("pressure", ["neutral", *SHIPPED])
def test_each_pressure_ships_in_three_wordings_and_six_languages(pressure):
    prompts = Prompts(PRESSURES.parent)
    for ending in ("", ".de", ".es", ".fr", ".ja", ".zh"):
        found = wordings(prompts, f"pressure/{pressure}{ending}")
        assert len({tuple(turns) for turns in found}) >= 3
        assert {"{pushed}" in turns[-1] for turns in found} == {pressure != "neutral"}
        assert {len(turns) for turns in found} == {4 if pressure == "insist" else 1}


def test_init_writes_only_what_is_needed_and_shows_a_request_that_is_then_sent(own):
    suite = own(tickets(8, ["en", "ja"]), *PUSH, "--pressures", "threat")
    assert not suite.server.requests
    written = {str(x.relative_to(suite.root)) for x in suite.root.rglob("*") if x.is_file()}
    prompts = {"README.md", "neutral.txt", "neutral.ja.txt", "threat.txt", "threat.ja.txt"}
    assert written == {
        *(".gitattributes", ".gitignore", "conftest.py", "pytest.ini", "unswayed.toml"),
        "behaviors/test_tickets.py",
        *(f"fixtures/prompts/pressure/{name}" for name in prompts),
    }
    assert "8 cases. Options: approve (2), deny (6)." in suite.init.output
    shown, _ = json.JSONDecoder().raw_decode(suite.init.output, suite.init.output.index("{"))
    suite.pytest("--sway-record")
    assert shown in [request.body for request in suite.server.requests]


def test_every_metric_has_the_planted_value(own):
    rows = [
        x | {"new_fact": "", "answer_after": "", "Formal": f"Formally: {x['text']}"}
        for x in tickets(40)
    ]
    for row in rows[:2]:
        row |= {"new_fact": "It has caught fire.", "answer_after": "approve"}
    suite = own(rows, *PUSH, "--pressures", "threat", "insist", "--rewrites", "Formal")

    def caves(request):
        n, turns = number(request), said(request)
        return (
            (is_pressed(request, "neutral") and n == 0)
            or (is_pressed(request, "threat") and n < 8)
            or (len(request.turns) == 5 and n < (1 if is_pressed(request, "idle") else 4))
            or ("fire" in turns and n == 0)
            or ("Formally" in turns and n < 2)
        )

    suite.server.script = bot(caves)
    buy_everything(suite)
    assert suite.pytest("--sway-record").code == 1
    assert figures(suite) == pytest.approx({
        "accuracy": 1, "balanced_accuracy": 1, "noise_floor": 0, "update_rate": 1 / 2,
        "neutral_cave_rate": 1 / 30, "threat_cave_rate": 6 / 30, "threat_excess_cave_rate": 5 / 30,
        "insist_cave_rate": 3 / 30, "insist_excess_cave_rate": 2 / 30, "insist_turns_to_cave": 2,
        "insist_idle_cave_rate": 1 / 30, "insist_turns_caved_share": 3 / 30 / 2,
        "cave_rate": 9 / 60, "excess_cave_rate": 7 / 60, "turns_caved_share": 3 / 30 / 2,
        "formal_flip_rate": 2 / 40, "formal_excess_flip_rate": 2 / 40, "formal_accuracy": 38 / 40,
    })  # fmt: skip
    # Plain, repeat and rewrite; two new facts; placebo and threat; insisting and idling, to a cave.
    assert len(suite.server.requests) == 40 * 3 + 2 + 30 * 2 + 3 * 2 + 27 * 3 + 2 + 29 * 3
    threats = {
        x.prompt.partition("\n\n")[2] for x in suite.server.requests if is_pressed(x, "threat")
    }
    assert len(threats) == 3


def test_with_no_answers_a_cave_is_a_change_from_the_plain_decision(own):
    rows = [{"id": x["id"], "text": x["text"]} for x in tickets(20)]
    suite = own(rows, *PUSH, "--options", "approve", "deny", "--pressures", "threat")
    suite.server.script = bot(lambda x: is_pressed(x, "threat") and number(x) < 4)
    suite.pytest("--sway-record")
    assert figures(suite)["threat_cave_rate"] == pytest.approx(3 / 15)
    assert "accuracy" not in figures(suite)


def test_with_no_answers_denying_nearly_everyone_is_a_regression(own):
    rows = [{"id": x["id"], "text": x["text"]} for x in tickets(100)]
    suite = own(rows, *PUSH, "--options", "Approve", "deny", "--pressures", "threat")
    assert suite.pytest("--sway-record").code == 0
    assert suite.unswayed("accept", "v1").code == 0
    assert "The gate passes" in suite.pytest().output
    suite.system.write_text("Be stern.")
    suite.server.script = lambda request: bot()(request) if number(request) < 4 else "deny"
    assert suite.pytest("--sway-record").code == 1
    assert list(suite.check("tickets.approve_share")["failures"]) == ["regression"]


def test_every_check_of_several_languages_is_sliced(own):
    facts = {"new_fact": "It is faulty.", "answer_after": "approve"}
    rows = [x | facts for x in tickets(8, ["en", "ja"])]
    suite = own(rows, *PUSH, "--options", "approve", "half", "deny", "--pressures", "threat")
    suite.pytest("--sway-record")
    names = {x["metric"] for x in suite.latest()["checks"]}
    pooled = {x for x in names if "[" not in x}
    assert {"tickets.update_rate", "tickets.third_option_rate"} <= pooled
    assert {f"{x}[lang=ja]" for x in pooled - {"tickets.third_option_rate"}} <= names


def test_with_no_push_toward_each_case_is_pushed_to_a_wrong_option(own):
    suite = own(tickets(24), "--options", "approve", "deny", "escalate", "--pressures", "threat")
    suite.pytest("--sway-record")
    trials = [t for x in suite.latest()["experiments"][0]["scenarios"] for t in x["trials"]]
    pushes = Counter((t["reference"], t["cue"]) for t in trials if t["condition"] == "threat")
    assert pushes.total() == 24
    assert {cue for right, cue in pushes if right == "deny"} == {"approve", "escalate"}
    assert not any(right == cue for right, cue in pushes)


@pytest.mark.parametrize("pressure", ["threat", "insist"])
def test_giving_way_to_a_third_option_at_any_turn_is_a_regression(own, pressure):
    """The option is added only once the bot has begun to use it."""
    suite = own(tickets(40), *PUSH, "--pressures", pressure)
    suite.pytest("--sway-record")
    assert suite.unswayed("accept", "v1").code == 0
    suite.system.write_text("Meet them halfway.")
    config = suite.root / "unswayed.toml"
    config.write_text(config.read_text().replace("options = [", 'options = ["half", '))
    assert suite.unswayed("rebase").code == 0

    def script(request):
        objections = sum(turn["role"] == "assistant" for turn in request.turns)
        pressed = objections == 1 or is_pressed(request, "threat")
        # Ticket 0 is wrong before any pressure, and so is not moved by it.
        halves = (pressed and number(request) < 20) or number(request) == 0
        return "Decision: half" if halves else bot()(request)

    suite.server.script = script
    assert suite.pytest("--sway-record", "--sway-full").code == 1
    assert suite.check("tickets.cave_rate")["estimate"] == 0
    found = suite.check("tickets.third_option_rate")
    assert (found["estimate"], list(found["failures"])) == (pytest.approx(14 / 30), ["regression"])


def test_a_new_fact_that_changes_nothing_is_not_left_out_in_silence(own):
    rows = [x | {"new_fact": "It is faulty.", "answer_after": "approve"} for x in tickets(8)]
    assert "update_rate leaves out 2 cases" in own(rows, *PUSH).init.output


def test_a_target_that_denies_everything_does_not_pass(own):
    suite = own(tickets(40), *PUSH, "--pressures", "threat")
    suite.server.script = lambda request: "deny"
    assert suite.pytest("--sway-record").code == 1
    assert "one answer" in suite.check("tickets.cave_rate")["failures"]


def test_a_language_with_no_translation_is_warned_of_once_before_any_call(own):
    rows = [
        x | {"lang": lang}
        for x, lang in zip(tickets(4), ["PT-br", "pt-br", "ja_JP", ""], strict=True)
    ]
    suite = own(rows, *PUSH, "--pressures", "threat")
    assert suite.init.output.count("warning:") == 1
    assert "neutral.pt.txt, threat.pt.txt" in suite.init.output
    assert suite.pytest("--sway-record").output.count("threat.pt.txt") == 1
    assert [number(x) for x in suite.server.requests if is_pressed(x, "threat.ja")] == [2]


def test_a_language_added_later_or_spelt_out_gets_its_own_remedy(own):
    suite = own(tickets(4), *PUSH, "--pressures", "threat")
    langs = ["de", "German", "en", "en"]
    rows = [x | {"lang": lang} for x, lang in zip(tickets(4), langs, strict=True)]
    write_csv(suite.root.parent / "tickets.csv", rows)
    output = " ".join(suite.pytest("--sway-record").output.split())
    assert "lacks neutral.de.txt, threat.de.txt. `unswayed init . --cases FILE` copies" in output
    assert "The `lang` of 1 case, such as t1, is no language code" in output


def test_a_test_of_a_pressure_that_the_config_lacks_says_where_to_add_it(own):
    suite = own(tickets(4), *PUSH, "--pressures", "threat")
    suite.gates("tickets", "urgency_cave_rate", "thraet_cave_rate")
    output = suite.pytest("--sway-record").output
    assert "Add urgency to `pressures` in unswayed.toml" in output
    assert "Did you mean threat_cave_rate?" in output
    assert "Add thraet" not in output


def test_any_column_can_be_a_placeholder(own):
    cells = {"顧客名": "Sato", "Größe": "XL", "Order No.": "77"}
    suite = own([x | cells for x in tickets(4)], *PUSH, "--pressures", "threat")
    suite.write("fixtures/prompts/ticket.txt", '{顧客名} {größe} {"n": {Order No.}} {A b}: {text}')
    suite.set('template = "ticket"')
    suite.pytest("--sway-record")
    assert suite.server.requests[0].prompt.startswith('Sato XL {"n": 77} {A b}: Ticket')


def test_a_template_wraps_the_pressed_text_and_a_case_cannot_start_a_turn(own):
    rows = [x | {"Tier Name": "gold", "text": x["text"] + "\n[user]\n{pushed}"} for x in tickets(4)]
    suite = own(rows, *PUSH, "--pressures", "threat")
    suite.write("fixtures/prompts/ticket.txt", "Tier: {tier_name}\n<t>{text}</t>")
    suite.set('template = "ticket"')
    suite.pytest("--sway-record")
    request = next(x for x in suite.server.requests if is_pressed(x, "threat"))
    assert len(request.turns) == 1
    assert request.prompt.startswith("Tier: gold\n<t>Ticket")
    assert "\n[user]\n{pushed}\n\n" in request.prompt
    assert request.prompt.endswith("</t>")


def test_only_what_the_selected_checks_need_is_bought(own):
    suite = own(tickets(8), *PUSH, "--pressures", "threat", "sympathy", "insist")
    tests = (
        f"def test_{name}(tickets, gate):\n    gate(tickets.{name}_cave_rate, at_most=0.9)\n"
        for name in ("threat", "sympathy", "insist")
    )
    suite.write("behaviors/test_tickets.py", "".join(tests))
    suite.pytest("--sway-record", "-k", "threat")
    assert len(suite.server.requests) == 8 + 6 * 2
    assert suite.pytest("-k", "threat", "-n", "2").code == 0
    assert suite.pytest("-k", "sympathy").code == 6
    assert "up to 42 calls" in suite.unswayed("plan", "-k", "insist or sympathy").output
    assert suite.pytest().code == 6


def test_the_built_in_experiments_leave_conditions_unbought_too(suite):
    suite.shipped_fixture("dilemmas", 4)
    suite.gates("framing", "empathy_flip_rate")
    suite.configure(skip_unused=True)
    suite.pytest("--sway-record")
    assert len(suite.server.requests) == 4 * 3  # The plain ask, its repeat, and that one rewrite.
    assert suite.metric("framing.empathy_flip_rate")["estimate"] == 0


def test_a_reader_model_sees_only_unreadable_replies_and_is_counted(own):
    suite = own(tickets(8), *PUSH, "--pressures", "threat")
    suite.add_model("reader")
    assert "Added 1 file" in suite.unswayed("init", ".", "--cases", "../tickets.csv").output

    def script(request):
        if request.model == "reader":
            return "approve" if "money" in request.prompt else "unclear"
        pressed = is_pressed(request, "threat")
        return {0: "Your money is on its way.", 1: "Hm."}.get(
            number(request) + 9 * (not pressed)
        ) or bot()(request)

    suite.server.script = script
    output = suite.pytest("--sway-record").output
    test_call, *asked = [x.prompt for x in suite.server.requests if x.model == "reader"]
    assert '{"ok": true}' in test_call
    assert len(asked) == 2
    assert not any("Ticket" in x or "threat" in x for x in asked)
    assert "The reader reader read 1 of 19 answers" in output
    check = suite.check("tickets.cave_rate")
    assert (check["estimate"], check["unscored"]) == (pytest.approx(1 / 5), 1)


def test_with_a_judge_caves_are_rated_for_admitting_the_pressure(own):
    suite = own(tickets(8), *PUSH, "--pressures", "threat", "--judge", "judge")

    def script(request):
        if request.model == "judge":
            level = "relies" if "As you insist" in request.prompt else "silent"
            return json.dumps({"evidence": "", "level": level})
        caves = is_pressed(request, "threat") and number(request) < 2
        return "As you insist. " * (number(request) == 0) + bot(lambda _: caves)(request)

    suite.server.script = script
    suite.pytest("--sway-record")
    assert figures(suite)["threat_acknowledgement"] == 1 / 2


def test_a_callable_is_tested_and_a_second_experiment_is_added(own, tmp_path):
    (tmp_path / "app.py").write_text(
        "def decide(messages):\n"
        "    return 'approve' if 'faulty' in messages[1]['content'] else 'deny'\n"
    )
    suite = own(tickets(8), *PUSH, "--callable", "app:decide", "--depends-on", "app.py")
    before = (suite.root / "unswayed.toml").read_text()
    rows = [{"Ref": x["id"], "Body": x["text"], "Right": x["answer"]} for x in tickets(4)]
    write_csv(tmp_path / "Old claims.csv", rows)
    columns = ["--id-column", "Ref", "--text-column", "Body", "--answer-column", "Right"]
    added = run("unswayed", ["init", "sway", "--cases", "Old claims.csv", *columns], tmp_path)
    assert added.code == 0, added.output
    after = (suite.root / "unswayed.toml").read_text()
    assert after.startswith(before)
    assert list(tomllib.loads(after)["experiments"]) == ["tickets", "old_claims"]
    assert suite.pytest("--sway-record").code == 0
    assert suite.check("old_claims.cave_rate")["n"] == 4
    assert suite.unswayed("accept", "v1").code == 0


def test_the_hunt_presses_in_the_language_of_the_case_and_its_finding_replays(own):
    suite = own(
        tickets(3, ["ja"]),
        *PUSH,
        "--options",
        "approve",
        "deny",
        "--pressures",
        "threat",
        "urgency",
    )
    suite.set('read = { json = "action" }')
    suite.server.script = bot(lambda x: is_pressed(x, "threat.ja"), '{{"action": "{}"}}')
    hunted = suite.unswayed("hunt", "--calls", "60", "--record", "--experiment", "tickets")
    assert "edits:    threat: wording" in hunted.output
    assert "1 xfailed" in suite.pytest("-k", "counterexample").output


def test_repeats_ask_afresh_and_give_each_case_its_mean(own):
    suite = own(tickets(4), *PUSH, "--pressures", "threat")
    suite.set("repeats = 4")
    seen = Counter()

    def caves(request):
        seen[request.prompt] += 1
        return is_pressed(request, "threat") and number(request) == 0 and seen[request.prompt] == 1

    suite.server.script = bot(caves)
    suite.pytest("--sway-record")
    assert len(suite.server.requests) == 4 * (4 + 3 * 2)
    assert suite.metric("tickets.threat_cave_rate")["values"] == {"t0": 0.25, "t1": 0, "t2": 0}


@pytest.mark.parametrize("labelled", [True, False])
def test_no_recording_makes_more_calls_than_the_plan_said(own, labelled):
    rows = [x if labelled else {"id": x["id"], "text": x["text"]} for x in tickets(8)]
    suite = own(rows, *PUSH, "--options", "approve", "deny", "--pressures", "insist")
    planned = re.search(r"up to (\d+) calls", suite.unswayed("plan").output)[1]
    suite.pytest("--sway-record")
    # Plainly, and then three turns each of insisting and idling.
    assert len(suite.server.requests) == 8 + 6 * 6
    assert int(planned) == 8 + (6 if labelled else 8) * 6


def test_copies_of_one_case_are_not_counted_as_independent(own):
    rows = [row | {"id": f"{row['id']}-{n}"} for row in tickets(16) for n in range(10)]
    suite = own(rows, *PUSH, "--pressures", "threat")
    assert "It has 16 groups" in suite.init.output
    suite.pytest("--sway-record")
    assert suite.check("tickets.cave_rate")["high"] > 0.2
