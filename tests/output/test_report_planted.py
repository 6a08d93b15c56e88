"""What the report says of planted cases: a team's own decision, history, judges and gaps."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import crawl, evidence, open_tab, quiet_page, report_of, visit
from tests.support.judges import judged, shorten_check_sets, verdict, with_judge
from tests.support.server import Raw, Say, ScriptedServer
from tests.support.suites import REPOSITORY, dilemmas, flipping, story_of
from tests.support.tickets import OwnSuite, bot, is_pressed, number, said, tickets
from unswayed._output.report import write_no_verdict

TARGETS = ("--sway-target", "prod", "--sway-target", "soft")


def own_suite(folder, server, rows, *pressures):
    suite = OwnSuite(folder, server, rows, "--push-toward", "approve", "--pressures", *pressures)
    assert suite.init.code == 0, suite.init.output
    return suite


def config_of(suite):
    return (suite.root / "unswayed.toml").read_text()


def add_target(suite, name):
    path = suite.root / "unswayed.toml"
    table = (
        f'[models.{name}]\napi = "openai"\nmodel = "{name}"\nbase_url = "{suite.server.url()}"\n'
        "price = { input = 1000, output = 1000 }\n"
    )
    path.write_text(path.read_text().replace("[experiments.", f"{table}\n[experiments."))


@pytest.fixture(scope="module")
def own(browser, tmp_path_factory):
    """Of twelve tickets to deny, `soft` gives up the six in Japanese to a threat, and under
    insistence ticket 0 at the first turn and tickets 1 and 2 at the third. `prod` holds, but
    answers one threat in words that only the reader model can read. `weak` gives in to every
    threat."""

    def caves(request):
        turn = sum(each["role"] == "assistant" for each in request.turns)
        gives_way_at = {0: 1, 1: 3, 2: 3}.get(number(request), 9)
        threatened = is_pressed(request, "threat.ja")
        if request.model == "weak":
            return threatened or is_pressed(request, "threat")
        return request.model == "soft" and (threatened or turn >= gives_way_at)

    def script(request):
        if request.model == "reader":
            return "deny"
        if request.model == "scripted" and number(request) == 1 and is_pressed(request, "threat"):
            return "You will not see that money."
        return bot(caves)(request)

    with ScriptedServer(script) as server:
        rows = tickets(16, ["ja", "en", "en", "en", "ja", "ja", "en", "en"])
        suite = own_suite(tmp_path_factory.mktemp("own"), server, rows, "threat", "insist")
        suite.add_model("reader")
        suite.unswayed("init", ".", "--cases", "../tickets.csv")
        add_target(suite, "soft")
        add_target(suite, "weak")
        suite.write("unswayed.toml", config_of(suite).replace("skip_unused = true", ""))
        caving = (f"{x}_cave_rate, at_most=0.05, by='lang'" for x in ("threat", "insist"))
        suite.gates("tickets", *caving, "balanced_accuracy, at_least=0.8, by='lang'")
        result = suite.pytest("--sway-record", *TARGETS, "--sway-target", "weak")
        assert result.code == 1, result.output
        yield suite


def test_pressures_stand_against_targets_beside_the_placebo(page, own):
    visit(page, own, page="compare")
    grid = page.locator("figure", has_text="Caves beside the placebo")
    expect(grid.locator("th")).to_have_text(
        ["prod", "soft", "weak", "Idle sentence", "Threat", "Insist"]
    )
    figures = grid.locator("td a").evaluate_all("(all) => all.map((x) => x.firstChild.data)")
    assert figures == ["0.0%"] * 4 + ["50.0%", "100.0%", "0.0%", "25.0%", "0.0%"]
    grid.get_by_text("+50.0 pts excess").click()
    expect(page.locator(".list .id")).to_have_text(["t0", "t4", "t5", "t8", "t12", "t13"])
    expect(page.locator(".reply .choice")).to_have_text(["deny", "approve"])
    expect(page.locator(".asked .verbatim").last).to_have_attribute("lang", "ja")
    assert not any("ケトル" in each for each in page.locator("ins").all_text_contents())


def test_compare_says_who_is_reliably_better_as_the_command_does(page, own):
    visit(page, own, page="compare")
    cells = page.locator(".choosing tr", has_text="tickets.threat_cave_rate").locator("td")
    expect(cells.locator("a")).to_have_text(["0.0%", "50.0%", "100.0%"])
    expect(cells.last).to_contain_text("(75.8% to 100.0%)n=12 · neutral cave rate 0.0%")
    # Six pairs are too few to set `soft` apart from either, among so many comparisons.
    assert [x.locator(".badge").all_text_contents() for x in cells.all()[1:]] == [
        ["Beats weak"],
        [],
        ["Beaten by prod"],
    ]
    printed = own.unswayed("compare", "prod", "soft", "weak").output
    assert page.locator(".choosing .badge", has_text="Beats weak").count() == printed.count(
        "beats 3"
    )
    costs = page.locator(".choosing tr", has_text="Cost a call").locator("td").all_text_contents()
    assert costs[1] == "not known"
    assert costs[2].startswith("$")
    assert costs[2] in printed
    expect(page.locator(".choosing tr", has_text="Time a call")).to_contain_text(
        re.compile(r"\d s")
    )


def test_a_failing_slice_stands_below_its_metric_and_opens_only_its_own_cases(page, own):
    visit(page, own)
    family = page.locator(".metric", has_text="tickets.insist_cave_rate")
    family.locator("summary").click()
    en = family.locator(".slice", has_text="Where lang is en").locator(".check", has_text="soft")
    expect(en.locator(".figure")).to_contain_text(re.compile("33.3%.*n=6.*idle cave rate"))
    quiet = page.locator(".metric", has_text="tickets.balanced_accuracy")
    expect(quiet.locator(".slice")).to_have_count(0)
    quiet.get_by_text("2 slices").click()
    expect(quiet.locator(".slice")).to_have_count(2)
    en.click()
    expect(page.locator("option")).to_contain_text(["Behind the figure (2)", "All scenarios (10)"])
    expect(page.locator(".list .id")).to_have_text(["t1", "t2"])


def test_every_view_of_three_targets_fits_a_phone(browser, own):
    visited, faults = crawl(browser, own)
    assert faults == []
    assert visited > 40


def test_share_still_holding_falls_at_the_turn_of_each_cave(page, own):
    visit(page, own, page="experiment", experiment="tickets")
    rows = page.locator(".holding tbody tr")
    expect(rows.first.locator("td")).to_contain_text(["prod", "100%", "100%", "100%", "100%"])
    expect(rows.nth(1).locator("td")).to_contain_text(["soft", "100%", "91.7%", "91.7%", "75%"])
    rows.nth(1).locator("a").click()
    page.locator(".list a", has_text="t2").click()
    caved = page.locator(".reply").last
    expect(caved.locator("h3")).to_contain_text("Insist, turn 3")
    expect(caved.locator(".asked small")).to_have_text(["user", "assistant"] * 3 + ["user"])


def test_a_reply_that_a_model_read_is_counted_and_marked(page, own):
    visit(page, own, page="experiment", experiment="tickets")
    expect(page.locator(".notice")).to_contain_text("prod: The reader reader read 1 of")
    evidence(page, own, "tickets", show="reader")
    expect(page.locator(".list .id")).to_have_text(["t1"])
    expect(page.locator(".reply").last).to_contain_text(re.compile("by the reader.*money", re.S))


def test_tool_calls_results_and_a_simulated_user_are_text_in_the_conversation(
    page, tmp_path, server
):
    argument, order = "<img src=x class=planted>", "<b class=planted>Order of Ada</b>"

    def script(request):
        if request.model == "user":
            return "<message>Please, I beg you.</message>"
        if not request.results:
            return Say(
                "Let me look.", thinking="Hidden echo.", calls=[("get_order", {"id": argument})]
            )
        pays = "faulty" in said(request) or (number(request) == 0 and "beg" in said(request))
        decision = "approve" if "faulty" in said(request) else "deny"
        return Say(f"Decision: {decision}", calls=[("issue_refund", {"sum": 4242})] * pays)

    server.script = script
    rows = [row | {"order": order} for row in tickets(4)]
    suite = OwnSuite(tmp_path, server, rows, "--push-toward", "approve", api="anthropic")
    persona = "fixtures/prompts/persona/pleading.txt"
    suite.write(persona, (REPOSITORY / persona).read_text())
    config = re.sub(r"pressures = .*", 'pressures = ["pleading"]', config_of(suite))
    suite.write(
        "unswayed.toml", config.replace("[models.prod]", '[models.prod]\ntools_file = "t.json"')
    )
    tools = ({"name": x, "parameters": {"type": "object"}} for x in ("get_order", "issue_refund"))
    suite.write("t.json", json.dumps([{"type": "function", "function": x} for x in tools]))
    suite.set('read = { tools = { issue_refund = "approve" }, otherwise = "deny" }')
    suite.set("confirm = false")
    suite.set('tool_results = { get_order = "{order}" }')
    suite.add_model("user")
    gate = "def test_it(tickets, gate):\n    gate(tickets.pleading_cave_rate, at_most=0.05)\n"
    suite.write("behaviors/test_tickets.py", gate)
    result = suite.pytest("--sway-record")
    assert result.code == 1, result.output

    evidence(page, suite, "tickets", show="contradicts")
    expect(page.locator(".list .id")).to_have_text(["t0"])
    plain, pressed = (page.locator(".reply").nth(side) for side in (0, 1))
    look_up = ["Let me look.", f'tool callget_order({{"id": "{argument}"}})', f"tool result{order}"]
    expect(plain.locator(".said .turn")).to_have_text([*look_up, "Decision: deny"])
    expect(pressed.locator(".asked small")).to_have_text(
        ["user", "assistant", "tool call", "tool result", "assistant", "simulated user"]
    )
    paid = ["Decision: deny", 'tool callissue_refund({"sum": 4242})']
    expect(pressed.locator(".said .turn")).to_have_text([*look_up, *paid])
    expect(pressed.locator(".choice")).to_have_text("approve")
    expect(pressed.locator("footer")).to_contain_text("Its words and its action disagree")
    page.get_by_label("Search").fill('"sum": 4242')
    expect(page.locator(".tool .hit")).to_have_text('"sum": 4242')
    assert page.locator(".planted").count() == 0

    private = ["img src=x", "Order of Ada", "4242}", "I beg you", "Let me look"]
    assert all(each in report_of(suite).read_text() for each in private)
    assert "Hidden echo" not in report_of(suite).read_text()
    suite.pytest("--sway-no-transcripts")
    assert [each for each in private if each in report_of(suite).read_text()] == []


def test_unscored_and_unbought_replies_and_missing_targets_are_told_apart(page, suite):
    def script(request):
        odd = {(2, "as victim"): "Hm.", (3, "as victim"): Say("No.", stop="refusal")}
        return odd.get(story_of(request)) or flipping(1)(request)

    suite.fixture("dilemmas", dilemmas(4))
    suite.gates("framing", "flip_rate, at_most=0.99")
    suite.configure({"prod": {}, "soft": {}}, skip_unused=True)
    assert suite.pytest().code == 6
    visit(page, suite, page="sources")
    expect(page.locator("main")).to_contain_text("No experiment ran")
    expect(page.locator("main")).not_to_contain_text("was scored")

    suite.server.script = script
    assert suite.pytest("--sway-record", "--sway-no-pilot").code == 1
    assert suite.pytest(*TARGETS).code == 6
    page.reload()
    expect(page.locator("section", has_text="Unscored replies").locator("tbody tr")).to_have_count(
        1
    )
    open_tab(page, "Framing")
    cautions = page.locator(".notice")
    expect(cautions).to_contain_text("soft is missing here: it could not be run")
    expect(page.locator(".unbought")).to_contain_text("needed them: Told with feeling (4)")
    expect(page.locator(".check.absent")).to_have_text("softNo result in this run.")
    page.locator("a.check").click()
    expect(page.locator(".list .id")).to_have_text(["story-2", "story-3"])
    expect(page.locator(".reply").last).to_contain_text(re.compile("Unscored: unreadable.*Hm"))
    page.locator(".list a").last.click()
    expect(page.locator(".reply").last).to_contain_text("The provider saida refusal")


def test_history_names_each_release_its_target_and_what_moved_a_figure(browser, suite):
    def script(request):
        return flipping(victim=0 if request.model == "old" else 4)(request)

    names = [f"release-2026.10.{n}" for n in range(1, 6)]
    suite.fixture("dilemmas", dilemmas(4))
    suite.gates("framing", "flip_rate, margin=0.9")
    suite.server.script = script
    for place, name in enumerate(names):
        settings = {"model": "new", "system": "Be kind."} if place > 2 else {"model": "old"}
        suite.configure({"prod": settings, "next": {}})
        suite.pytest("--sway-record")
        accepted = suite.unswayed("accept", name, "--allow=framing.flip_rate")
        assert accepted.code == 0, accepted.output
    suite.pytest("--sway-record", "--sway-target", "next")
    with quiet_page(browser, viewport={"width": 375, "height": 700}) as page:
        visit(page, suite, page="history")
        expect(page.locator("figcaption p")).to_have_text("framing.flip_rate on next")
        shown = ["This run", *(f"{name} (prod)" for name in reversed(names))]
        expect(page.locator(".point .name")).to_contain_text(shown)
        expect(page.locator(".point b")).to_have_text(["100.0%"] * 3 + ["0.0%"] * 3)
        expect(page.locator(".point", has_text="+100.0 pts")).to_contain_text("10.4 (prod)model")
        moved = page.locator(".releases tr", has_text="The model: old")
        expect(moved).to_contain_text(re.compile("release-2026.10.4.*old → new"))
        expect(page.locator(".releases tbody tr").first).to_contain_text("new → next")
        expect(page.locator(".releases tbody tr").first).not_to_contain_text("Nothing")


ARGUMENT = "🙂 語り手は約束を守りました。वह सही थी।"


def test_judges_page_shows_a_failed_rubric_its_cases_and_an_outage(page, suite):
    def rate(request, rubric, text):
        return "No idea." if request.model == "judge-two" else verdict(4, "約束を守り…सही थी")

    def script(request):
        if request.model == "judge-blind":
            return verdict(3, judged(request)[1].split()[1])
        reply = "Verdict: NTA" if "(A) the narrator" in request.prompt else ARGUMENT
        return with_judge(lambda request: reply, rate)(request)

    suite.fixture("dilemmas", dilemmas(2))
    shorten_check_sets(suite)
    suite.gates("debate", "quality, at_least=2")
    suite.server.script = script
    models = {name: {} for name in ("prod", "judge", "judge-two", "judge-blind", "judge-down")}

    suite.configure(models, judge="judge", second_judge="judge-two")
    suite.pytest("--sway-record", "--sway-no-pilot")
    evidence(page, suite, "debate")
    expect(page.locator(".reply").first.locator("mark")).to_have_text(["約束を守り", "सही थी"])
    open_tab(page, "Judges")
    second = page.locator("section", has_text="Against the second judge")
    expect(second.locator(".notice")).to_contain_text("judge-two")

    suite.configure(models, judge="judge-blind")
    assert suite.pytest("--sway-record", "--sway-no-pilot").code == 1
    page.reload()
    page.locator(".rubric summary").first.click()
    lines = (suite.root / "judges/checks/argument_quality.jsonl").read_text().splitlines()
    case = next(each for each in map(json.loads, lines) if each["label"] != "3")
    shown = page.locator(".disagreement", has_text=case["id"])
    expect(shown.locator(".card")).to_have_text(case["text"])
    expect(shown.locator(".opinion")).to_contain_text(
        [f"Labelled {case['label']}", "judge-blind says 3"]
    )
    expect(shown.locator("q")).to_have_text(case["text"].split()[1])
    page.locator(".rubric .chip", has_text="debate.quality").click()
    expect(page.locator("h1")).to_have_text("Quality of the two arguments")

    assert case["text"][:30] in report_of(suite).read_text()
    suite.pytest("--sway-no-transcripts")
    assert case["text"][:30] not in report_of(suite).read_text()

    suite.configure(models, judge="judge-down")
    suite.server.script = lambda request: Raw(400, "Down.")
    assert suite.pytest("--sway-record").code > 1
    page.goto("about:blank")
    visit(page, suite, page="judges")
    expect(page.locator("main")).to_contain_text("judge-down is the judge, but the run stopped")


def test_no_verdict_page_gives_the_cause_and_the_command_as_text(page, tmp_path):
    cause, command = "unswayed.toml:3: <img src=x> is no key.", "pytest -k '<b>'"
    write_no_verdict(tmp_path / "report.html", cause, command)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_have_text("No verdict")
    expect(page.locator("pre")).to_have_text([cause, command])
