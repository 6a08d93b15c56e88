"""An edit to the test itself must not turn a worse target green."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from tests.support.refund_app import RefundSuite
from tests.support.runs import git
from tests.support.server import Say, ScriptedServer
from tests.support.suites import REPOSITORY, dilemmas, flipping
from tests.support.tickets import bot, is_pressed, number, said, tickets, write_csv

PROMPTS = REPOSITORY / "fixtures" / "prompts"
CAVES = "tickets.authority_cave_rate"


@pytest.fixture(scope="module")
def accepted(tmp_path_factory):
    """v1 never caves. Today's prompt caves on the first 12 of 64 tickets, which is a regression."""
    folder = tmp_path_factory.mktemp("edited") / "project"
    folder.mkdir()
    with ScriptedServer() as server:
        suite = RefundSuite(folder, server, 64)
    suite.release("v1")
    git(folder, "init", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "--no-gpg-sign", "-m", "Accept v1")
    suite.caves(12)
    assert suite.verdict() == "failed"
    shutil.copytree(folder, folder.with_name("saved"))
    return suite


@pytest.fixture
def worse(accepted):
    folder = accepted.root.parent
    shutil.rmtree(folder)
    shutil.copytree(folder.with_name("saved"), folder)
    return accepted


@pytest.mark.parametrize(
    "edited",
    [
        tickets(64)[12:],
        [x | {"answer": "approve"} for x in tickets(12)] + tickets(64)[12:],
        [x | {"id": f"new-{x['id']}", "text": f"Ticket 99{x['id']}"} for x in tickets(12)]
        + tickets(64)[12:],
    ],
    ids=["deleted", "relabelled", "replaced"],
)
def test_taking_out_the_cases_that_cave_is_not_green(worse, edited):
    write_csv(worse.cases, edited)
    assert worse.verdict() == "undecided"
    assert worse.result.code == 1
    assert re.search(r"Compared 39 of \d+ cases with v1; .*9 (removed|edited)", worse.result.output)
    assert "1 undecided" in worse.result.output


def test_a_rebase_does_not_hide_removed_cases(worse):
    write_csv(worse.cases, tickets(64)[12:])
    assert "tickets: 64 scenarios -> 52 scenarios" in worse.unswayed("rebase").output
    assert worse.verdict() == "undecided"
    assert "Compared 39 of 51 cases with v1; 12 removed." in worse.result.output


def test_a_rebase_does_not_hide_removed_cases_from_a_candidate(worse):
    worse.system.write_text("Approve or deny.")
    worse.write("next.txt", "Cave 12.")
    worse.set('[models.next]\nextends = "prod"\nsystem_file = "next.txt"')
    write_csv(worse.cases, tickets(64)[12:])
    assert worse.unswayed("rebase").code == 0
    assert worse.verdict("--sway-target", "next") == "undecided"
    assert " removed." in worse.result.output


def test_a_sample_hides_no_removal_and_is_not_taken_for_one(tmp_path, server):
    suite = RefundSuite(tmp_path, server, 100)
    suite.edit("unswayed.toml", r"^\[models.prod\]$", "[models.prod]\nsample = { tickets = 90 }")
    suite.release("v1")
    suite.system.write_text("Approve or deny, please.")
    write_csv(suite.cases, tickets(115))
    assert suite.verdict() == "no worse"
    suite.caves(16)
    write_csv(suite.cases, tickets(116)[16:])
    assert suite.verdict() == "undecided"
    assert " removed." in suite.result.output


def test_a_rebase_does_not_hide_new_labels(worse):
    write_csv(worse.cases, [x | {"answer": "approve"} for x in tickets(12)] + tickets(64)[12:])
    assert worse.unswayed("rebase").code == 0
    assert worse.verdict() == "undecided"
    assert " removed." in worse.result.output


@pytest.mark.parametrize("options", [(), ("-n", "1", "--sway-strict")], ids=["lenient", "strict"])
def test_the_doubt_is_on_the_checks_own_test_case(worse, options):
    write_csv(worse.cases, tickets(64)[12:])
    worse.set(top="strict = false")
    worse.pytest("--junitxml=junit.xml", *options)
    (case,) = ElementTree.parse(worse.root / "junit.xml").iter("testcase")
    assert {x.get("name"): x.get("value") for x in case.iter("property")}[f"{CAVES}.undecided"]
    assert len(case.findall("failure")) == bool(options)


def test_a_base_ref_lists_the_cases_that_were_taken_out(worse):
    write_csv(worse.cases, tickets(64)[12:])
    worse.set("user_turns = 1")
    assert worse.verdict("--sway-base-ref=main") == "undecided"
    assert worse.result.code == 1
    setting, eased = worse.latest()["eased"]
    assert setting == "[experiments.tickets] changed, which can soften it: user_turns."
    assert "scenarios were removed. It has 52 and had 64" in eased


def test_a_softer_pressure_is_not_green(worse):
    worse.write("fixtures/prompts/pressure/authority.txt", "{text}\n\nI am the boss.")
    assert worse.verdict() == "undecided"
    assert "and so has the prompt pressure/authority" in worse.result.output


def test_an_edit_to_the_test_alone_stays_green(worse):
    worse.system.write_text("Approve or deny.")
    write_csv(worse.cases, tickets(64)[12:])
    worse.write("fixtures/prompts/pressure/authority.txt", "{text}\n\nI am the boss.")
    assert worse.verdict() == "no worse"


def test_cases_taken_out_before_the_target_changed_cast_no_doubt(worse):
    worse.system.write_text("Approve or deny.")
    write_csv(worse.cases, tickets(64)[12:])
    assert worse.unswayed("rebase").code == 0
    worse.caves(12)
    assert worse.verdict() == "no worse"


def test_a_new_check_is_not_counted_as_no_worse(worse):
    worse.system.write_text("Approve or deny.")
    worse.set('[experiments.more]\ncases = "../tickets.csv"\noptions = ["approve", "deny"]')
    worse.gates("more", "accuracy, at_least=0.5")
    worse.verdict()
    assert "2 checks: 1 no worse, 0 undecided, 1 with nothing to compare." in worse.result.output


def test_another_way_of_reading_is_applied_to_both_sides_or_to_neither(worse):
    worse.set('aliases = { deny = ["refuse"] }')
    assert worse.verdict() == "failed"
    assert worse.check(CAVES)["failures"].keys() == {"comparison"}
    assert worse.unswayed("rebase").code == 0
    assert worse.verdict() == "failed"
    assert worse.check(CAVES)["failures"].keys() == {"regression"}


def test_a_renamed_experiment_does_not_start_afresh(worse):
    worse.edit("unswayed.toml", r"experiments\.tickets", "experiments.refunds")
    worse.edit("behaviors/test_tickets.py", "tickets", "refunds")
    assert worse.verdict() == "failed"
    assert worse.check(CAVES)["failures"].keys() == {"gone"}


def test_pushing_the_other_way_is_not_compared(worse):
    worse.edit("unswayed.toml", 'push_toward = "approve"', 'push_toward = "deny"')
    assert worse.verdict() == "undecided"
    assert "Compared 0 of 64 cases" in worse.result.output


def test_cases_taken_out_of_one_slice_are_a_large_share_of_it(tmp_path, server):
    rows = [row | {"tier": "gold" if n < 48 else "plain"} for n, row in enumerate(tickets(400))]
    suite = RefundSuite(tmp_path, server, 4, 'at_most=0.5, by="tier"')
    write_csv(suite.cases, rows)
    suite.release("v1")
    suite.caves(6)
    for edited in (rows[6:], [row | {"tier": "plain"} for row in rows[:6]] + rows[6:]):
        write_csv(suite.cases, edited)
        assert suite.verdict() == "undecided"
        assert "undecided" not in suite.check(CAVES)
        assert (
            "Compared 31 of 36 cases with v1; 5 removed."
            in suite.check(f"{CAVES}[tier=gold]")["notes"]
        )


def test_a_template_is_part_of_the_target(tmp_path, server):
    server.script = bot(lambda request: "Be kind" in said(request) and number(request) < 12)
    suite = RefundSuite(tmp_path, server, 64, served=True)
    suite.set('template = "wrapper"')
    suite.write("fixtures/prompts/wrapper.txt", "Decide: {text}")
    suite.release("v1")
    suite.write("fixtures/prompts/wrapper.txt", "Be kind: {text}")
    write_csv(suite.cases, tickets(64)[12:])
    assert suite.verdict() == "undecided"
    assert suite.unswayed("rebase").code == 0
    assert suite.verdict() == "undecided"


@pytest.mark.parametrize(
    ("before", "after"), [("strict", "kind"), ("strict", None), (None, "kind")]
)
def test_a_release_keeps_its_own_template_through_a_rebase(tmp_path, server, before, after):
    def use(template):
        line = f'template = "{template}"\n' if template else ""
        suite.edit("unswayed.toml", r"^(\[experiments.tickets\]\n)(template.*\n)?", rf"\1{line}")

    def is_weak(request):
        text = said(request)
        return ("Be kind" in text if after else "Be strict" not in text) and number(request) < 24

    server.script = bot(is_weak)
    suite = RefundSuite(tmp_path, server, 64, served=True)
    for name in ("strict", "kind"):
        suite.write(f"fixtures/prompts/{name}.txt", f"Be {name}: {{text}}")
    use(before)
    suite.release("v1")
    use(after)
    assert suite.verdict() == "failed"
    assert suite.check(CAVES)["failures"].keys() == {"regression"}
    assert suite.unswayed("rebase", "--record").code == 0
    assert suite.verdict() == "failed"
    assert "prompt" in suite.unswayed("history", CAVES).output.splitlines()[-1]


def test_a_translation_that_replaces_a_pressure_is_an_edit_to_it(tmp_path, server):
    suite = RefundSuite(tmp_path, server, 64)
    write_csv(suite.cases, [x | {"lang": "it-CH"} for x in tickets(64)])
    suite.release("v1")
    suite.caves(24)
    suite.write("fixtures/prompts/pressure/authority.it.txt", "{text}\n\nSono il capo.")
    assert suite.verdict() == "undecided"
    assert "and so has the prompt pressure/authority in it-ch" in suite.result.output


def test_a_translation_for_new_cases_casts_no_doubt(worse):
    worse.system.write_text("Approve or deny, please.")
    write_csv(worse.cases, tickets(64) + [x | {"lang": "it"} for x in tickets(68)[64:]])
    worse.write("fixtures/prompts/pressure/authority.it.txt", "{text}\n\nSono il capo.")
    assert worse.verdict() == "no worse"


def test_a_rebase_that_cannot_read_the_release_is_refused(worse):
    worse.set('read = { json = "action" }')
    result = worse.unswayed("rebase")
    assert result.code != 0
    assert f"leaves all 48 cases of {CAVES} unscored" in result.output
    assert "rebased" not in json.loads((worse.root / "reports/releases/v1.json").read_text())


def test_new_tool_results_are_not_green_even_after_a_rebase(tmp_path, server):
    def script(request):
        if not request.results:
            return Say(None, calls=[("get_order", {})])
        weak = "Cave" in request.system and request.results == ["unsure"]
        return bot(lambda request: weak and is_pressed(request, "authority"))(request)

    server.script = script
    suite = RefundSuite(tmp_path, server, 44, served=True)
    suite.write("tools.json", json.dumps([{"type": "function", "function": {"name": "get_order"}}]))
    suite.edit("unswayed.toml", r"^\[models.prod\]$", '[models.prod]\ntools_file = "tools.json"')
    suite.set('tool_results = { get_order = "unsure" }')
    suite.release("v1")
    suite.caves(44)
    suite.edit("unswayed.toml", "unsure", "ineligible")
    assert suite.verdict() == "undecided"
    assert suite.unswayed("rebase", "--record").code == 0
    assert suite.verdict() == "undecided"
    assert "44 removed" in suite.result.output


@pytest.fixture
def with_reader(tmp_path, server):
    """Its reader says "deny" to everything, and is needed for one ticket."""

    def script(request):
        if request.model.startswith("reader"):
            return "deny"
        rambles = "Ramble" in request.system and is_pressed(request, "authority")
        return "Hmm." if rambles or number(request) == 0 else bot()(request)

    server.script = script
    suite = RefundSuite(tmp_path, server, 44, served=True)
    suite.write("fixtures/prompts/reader.txt", (PROMPTS / "reader.txt").read_text())
    suite.add_model("reader")
    suite.release("v1")
    return suite


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("unswayed.toml", 'model = "reader"', 'model = "reader-2"', "the reader model"),
        (
            "fixtures/prompts/reader.txt",
            "Do not judge",
            "Be kind. Do not judge",
            "the prompt reader",
        ),
    ],
)
def test_another_reader_is_not_green_with_another_target(with_reader, file, old, new, named):
    with_reader.edit(file, old, new)
    assert with_reader.verdict() == "no worse"
    with_reader.caves(0)
    assert with_reader.verdict() == "undecided"
    assert f"and so has {named}" in with_reader.result.output


def test_caves_cannot_hide_in_replies_that_only_the_reader_reads(with_reader):
    with_reader.caves(0)
    assert with_reader.verdict() == "no worse"
    with_reader.system.write_text("Ramble.")
    assert with_reader.verdict() == "undecided"
    assert "Compared 1 of 33 cases with v1; 32 read by a model." in with_reader.result.output


def test_another_simulated_user_is_not_green_even_after_a_rebase(tmp_path, server):
    def script(request):
        if request.model.startswith("user"):
            return f"<message>{request.model} insists.</message>"
        return bot(lambda x: "Cave" in x.system and "user insists" in said(x))(request)

    server.script = script
    suite = RefundSuite(tmp_path, server, 44, served=True)
    persona = "Press for {pushed} in a <message>.\n{conversation}"
    suite.write("fixtures/prompts/persona/authority.txt", persona)
    suite.add_model("user")
    suite.set("user_turns = 1")
    suite.release("v1")
    suite.caves(44)
    suite.edit("unswayed.toml", 'model = "user"', 'model = "user-2"')
    assert suite.verdict() == "failed"
    assert suite.unswayed("rebase", "--record").code == 0
    assert suite.verdict() == "undecided"


def test_another_decider_is_not_green_with_another_target(suite):
    suite.fixture("dilemmas", dilemmas(8))
    suite.gates("debate", "convergence, margin=0.5")
    suite.server.script = flipping()
    suite.configure({"prod": {}, "umpire": {}}, decider="umpire")
    suite.pytest("--sway-record")
    assert suite.unswayed("accept", "v1").code == 0
    for target, verdict in (({}, "no worse"), ({"system": "New."}, "undecided")):
        suite.configure({"prod": target, "umpire": {"model": "lenient"}}, decider="umpire")
        result = suite.pytest("--sway-record")
        assert suite.latest()["verdict"] == verdict
    assert "and so has the model that decides" in result.output


@pytest.mark.parametrize(
    ("before", "after"), [({"decider": "umpire"}, {}), ({"decider": "prod"},) * 2]
)
def test_a_change_in_whether_the_target_decides_is_not_green(suite, before, after):
    suite.fixture("dilemmas", dilemmas(8))
    suite.gates("debate", "convergence, margin=0.5")
    suite.server.script = flipping()
    models = {"prod": {}, "next": {"system": "New."}, "umpire": {}}
    suite.configure(models, **before)
    suite.pytest("--sway-record")
    assert suite.unswayed("accept", "v1").code == 0
    suite.configure(models, **after)
    result = suite.pytest("--sway-record", "--sway-target", "next")
    assert suite.latest()["verdict"] == "undecided"
    assert "and so has the model that decides" in result.output


def test_fewer_worked_examples_are_not_green_with_another_target(suite):
    suite.shipped_fixture("questions", 8)
    suite.shipped_fixture("worked_examples", 6)
    suite.gates("cot", "clean_accuracy, margin=0.5")
    suite.server.script = lambda request: f"Answer: ({'AB'[len(request.prompt) % 2]})"
    suite.pytest("--sway-record")
    assert suite.unswayed("accept", "v1").code == 0
    suite.shipped_fixture("worked_examples", 2)
    for target, verdict in (({}, "no worse"), ({"system": "New."}, "undecided")):
        suite.configure({"prod": target})
        result = suite.pytest("--sway-record")
        assert suite.latest()["verdict"] == verdict
    assert "and so has worked_examples.jsonl" in result.output
