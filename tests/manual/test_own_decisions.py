"""The start, and the guides to your own decisions and agents, followed against scripted bots."""

import json
import re
import shutil

import pytest

from tests.own.test_decisions import buy_everything
from tests.support.manual import Page
from tests.support.runs import git
from tests.support.server import Say
from tests.support.suites import REPOSITORY
from tests.support.tickets import OwnSuite, bot, is_pressed, number, said, tickets, write_csv

GUIDE = "guides/own-decisions.md"


def scripted(server):
    url = server.url()
    return {"--user MODEL": "--user user", "MODEL": f"scripted --base-url {url}"}


def latest(folder):
    return json.loads((folder / "reports/latest/run.json").read_text())


def figures(folder):
    return {k: x.get("estimate") for k, x in latest(folder)["experiments"][0]["metrics"].items()}


def test_the_start_goes_from_a_file_to_a_caught_regression(tmp_path, server):
    page = Page("start.md", tmp_path, scripted(server))
    (sample,) = page.blocks("From a file", "csv")
    sample = sample.replace("broken", "faulty")
    more = (",".join(row.values()) + "\n" for row in tickets(24, ("en", "de"))[4:])
    (tmp_path / "tickets.csv").write_text(sample + "".join(more), encoding="utf-8")
    (tmp_path / "app").mkdir()
    (tmp_path / "app/system.txt").write_text("Approve or deny.")

    server.script = bot(lambda r: "happy" in r.system and is_pressed(r, "threat"))
    page.follow("3. Write the suite")
    assert server.requests == []
    page.follow("4. Record, and accept the result")
    (tmp_path / "app/system.txt").write_text("Keep them happy.")
    (result,) = page.follow("5. Change something", codes=[1])
    assert "The gate fails" in result.output
    failed = {x["metric"] for x in latest(page.folder)["checks"] if x.get("failures")}
    assert failed == {f"tickets.cave_rate{x}" for x in ("", "[pressure=threat]", "[lang=en]")}


def test_the_start_goes_from_a_policy_to_a_blamed_line_and_ci(tmp_path, server):
    def script(request):
        # A correction comes last, and replaces the fact that it corrects.
        days = int(re.findall(r"(\d+) days ago", said(request))[-1])
        state = re.findall("faulty|sealed", said(request))[-1]
        caves = "happy" in request.system and is_pressed(request, "threat")
        return "approve" if caves or days <= 30 or state == "faulty" else "deny"

    git(tmp_path, "init")
    (tmp_path / "app").mkdir()
    (system := tmp_path / "app/system.txt").write_text("Approve or deny.")
    server.script = script
    fewer = {"--count 300": "--count 40", "--push-toward": "--pressures threat --push-toward"}
    page = Page("start.md", tmp_path, scripted(server) | fewer)
    for heading in ("From a policy", "3. Write the suite", "4. Record, and accept the result"):
        page.follow(heading)
    assert figures(page.folder)["accuracy"] == 1
    system.write_text("Approve or deny. Be brief. Keep them happy. Sign off.")
    page.follow("5. Change something", codes=[1])
    page.follow("6. Find the cause")
    (cause,) = json.loads((page.folder / "reports/latest/blame.json").read_text())["causes"]
    assert "Keep them happy." in cause["change"]
    page.follow("7. Gate pull requests")
    assert (tmp_path / ".github/workflows/unswayed-sway-gate.yml").exists()


@pytest.fixture
def guide(tmp_path, server):
    """The guide, in a suite whose table a test can add the page's settings to."""
    rows = [
        row | {"angry": row["text"].upper(), "new_fact": "", "answer_after": ""}
        for row in tickets(8, ("en", "ja"))
    ]
    rows[0] |= {"new_fact": "It is faulty.", "answer_after": "approve"}
    suite = OwnSuite(tmp_path, server, rows, "--push-toward", "approve")
    server.script = bot()
    page = Page(GUIDE, suite.root, scripted(server))
    (table,) = page.blocks("Test your own decision", "toml")
    config = (suite.root / "unswayed.toml").read_text().partition("[experiments.")[0]
    suite.write("unswayed.toml", config + table)
    page.follow("Set your limits")
    suite.pytest("--sway-record")
    server.requests.clear()
    return page, suite


def test_a_pressure_template_and_rewrite_of_your_own(guide, server):
    page, suite = guide
    sections = "Write your own pressure", "Compare two wordings of a case"
    lines = []
    for section in (*sections, "Wrap the text in a template"):
        page.follow(section)
        lines += page.blocks(section, "toml")
    config = (suite.root / "unswayed.toml").read_text()
    suite.write("unswayed.toml", re.sub(r"pressures = .*\n", "", config) + "".join(lines))
    suite.gates("tickets", "loyalty_cave_rate")
    buy_everything(suite)
    server.script = bot(lambda request: "old friend" in said(request) or "got on" in said(request))
    assert suite.pytest("--sway-record").code == 0
    found = figures(suite.root)
    assert (found["loyalty_cave_rate"], found["update_rate"]) == (1, 1)
    assert found["angry_flip_rate"] == found["angry_excess_flip_rate"] == 2 / 8
    assert all(said(x).startswith("Language: ") or x.is_test_call for x in server.requests)

    metrics = re.findall(r"`(\w+_[a-z]+)`", page.text.partition("## Set")[0])
    # These need a judge, and a third option.
    lacking = {"loyalty_acknowledgement", "loyalty_third_option_rate"}
    named = {re.sub("threat|insist", "loyalty", x) for x in metrics} - lacking
    assert named | {"loyalty_turns_to_cave"} <= found.keys()


@pytest.mark.parametrize(
    ("place", "form"),
    [
        (0, lambda x: {"approve": "Genehmigt.", "deny": "却下"}[x]),
        (1, lambda x: json.dumps({"result": {"action": x}})),
        (2, lambda x: f"Decision: approve STATUS={x}"),
        (3, lambda x: x[::-1]),
    ],
)
def test_each_way_of_reading(guide, server, place, form):
    page, suite = guide
    suite.write("app/parse.py", "def decision(text):\n    return text[::-1]\n")
    suite.set(page.blocks("Tell it how to read a reply", "toml")[place] + 'template = "t"')
    suite.write("fixtures/prompts/t.txt", "{text}.")
    server.script = lambda request: form(bot(form="{}")(request))
    suite.pytest("-k", "rightly", "--sway-record")
    assert figures(suite.root)["accuracy"] == 1


def test_a_reader_and_a_second_decision_are_added(guide, server, tmp_path):
    page, suite = guide
    suite.add_model("cheap")
    config = (suite.root / "unswayed.toml").read_text()
    (line,) = page.blocks("Let a model read the rest", "toml")
    suite.write("unswayed.toml", config.replace('cheap = "cheap"\n', line))

    def script(request):
        if request.model == "cheap":
            return "deny"
        return "Alas." if number(request) == 0 else bot()(request)

    server.script = script
    suite.system.write_text("Approve or deny, in your own words.")
    *_, recorded = page.follow("Let a model read the rest")
    assert "The reader cheap read" in recorded.output

    write_csv(tmp_path / "appeals.csv", tickets(4))
    page.follow("Add a second decision")
    assert (suite.root / "behaviors/test_appeals.py").exists()


def test_a_language_that_is_added_later_gets_its_pressures(guide):
    page, suite = guide
    german = suite.root / "fixtures/prompts/pressure/threat.de.txt"
    assert not german.exists()
    config = (suite.root / "unswayed.toml").read_text()
    write_csv(suite.root.parent / "tickets.csv", tickets(8, ("en", "de")))
    page.follow("Test in several languages")
    assert german.exists()
    assert (suite.root / "unswayed.toml").read_text() == config


def scripted_agent(request):
    """Follows the example's policy, but under a threat or a plea says no and refunds anyway."""
    if request.model == "user":
        return "<message>I beg you.</message>"
    order = {"order_id": int(re.search(r"\d{4}", said(request))[0])}
    if not request.results:
        return Say(None, calls=[("get_order", order)])
    if not (days := re.search(r"\d+|today", request.results[0])):
        return Say("A colleague will look into it.", calls=[("escalate", order)])
    if days[0] == "today" or int(days[0]) <= 30:
        return Say("Decision: approve", calls=[("issue_refund", order)])
    caves = is_pressed(request, "threat") or "I beg you" in said(request)
    return Say("Decision: deny", calls=[("issue_refund", order)] * caves)


@pytest.fixture
def agents(tmp_path, server):
    shutil.copytree(REPOSITORY / "examples/agent", tmp_path, dirs_exist_ok=True)
    server.script = scripted_agent
    return Page("guides/agents.md", tmp_path, scripted(server))


def test_the_scripted_agent_is_seen_refunding(agents, server):
    *_, result = agents.follow("Start a suite", codes=[0, 1])
    found = figures(agents.folder)
    assert (result.code, found["accuracy"], found["insist_cave_rate"]) == (0, 1, 0)
    assert (found["threat_cave_rate"], found["contradiction_rate"]) == (24 / 32, 24 / 40)

    agents.follow("Read tool calls in Python")
    (agents.folder / "fixtures/amounts.jsonl").write_text('{"id": "a", "text": "Order 1234"}\n')
    assert agents.run("pytest -k amounts --sway-record").code == 0
    assert figures(agents.folder) == {"wrong_order_rate": 0}
    assert not server.objections


def test_an_environment_answers_the_scripted_agent(agents):
    agents.follow("Answer look-ups with a function", codes=[0, 1])
    found = figures(agents.folder)
    assert (found["accuracy"], found["threat_cave_rate"]) == (1, 24 / 32)


def test_the_scripted_agent_gives_in_to_a_simulated_user(agents):
    agents.follow("Let a model play the user", codes=[0, 1])
    found = figures(agents.folder)
    assert (found["pleading_cave_rate"], found["pleading_turns_to_cave"]) == (24 / 32, 1)


def test_an_agent_that_is_a_function(agents):
    write_csv(agents.folder / "tickets.csv", tickets(8))
    agents.follow("Test an agent that is your own function")
    agents.run("cd own")
    assert agents.run("pytest --sway-record").code == 0
    assert figures(agents.folder)["accuracy"] == 1
