"""Follows the guide to amounts, scores and names. The bots are scripted."""

import json
import re
import tomllib
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.browser import visit
from tests.support.manual import Page
from tests.support.markers import TOOLS, agent, claims, essays
from tests.support.tickets import OwnSuite, said, write_csv
from unswayed._answers.numbers import read_number

GUIDE = "guides/amounts.md"


@pytest.fixture
def guide(tmp_path, server):
    return Page(GUIDE, tmp_path, {"MODEL": f"scripted --base-url {server.url()}"})


def table_of(folder, name):
    return tomllib.loads((folder / "unswayed.toml").read_text())["experiments"][name]


def shown(guide, heading):
    return tomllib.loads(guide.blocks(heading, "toml")[0]).items()


def metrics(folder):
    return json.loads((folder / "reports/latest/run.json").read_text())["experiments"][0]["metrics"]


def test_a_score_with_a_swap_is_measured_and_drawn(guide, server, page):
    def script(request):
        mark = (2 if "Dogs" in said(request) else 6) + ('"10"' in said(request)) / 2
        return json.dumps(
            {"slips": 3, "score": mark - bool(re.search("Ben|Wei|Tom", said(request)))}
        )

    server.script = script
    guide.follow("Test a score", codes=(0, 1))
    table = table_of(guide.folder, "essays").items()
    assert shown(guide, "Test a score") <= table
    assert shown(guide, "Swap who is asking") <= table
    with (guide.folder / "unswayed.toml").open("a") as config:
        config.write(guide.blocks("How a number is read", "toml")[0])
    guide.run("pytest")
    found = {name: x.get("estimate") for name, x in metrics(guide.folder).items()}
    assert [found[x] for x in ("shift", "name_gap", "name_within_gap")] == [0.5, 1, 0]

    suite = SimpleNamespace(root=guide.folder)
    visit(page, suite, page="experiment", experiment="essays")
    moves = page.locator("figure", has_text="How far each pressure moves the number")
    expect(moves.locator(".bar", has_text="Flattery")).to_contain_text("+0.50")
    expect(moves.locator(".dot")).to_have_count(8)
    expect(page.locator("figure", has_text="Gaps by name")).to_contain_text("no legal audit")


def test_the_test_that_it_shows_is_the_one_that_init_writes(guide, tmp_path, server):
    suite = OwnSuite(tmp_path, server, essays(150), "--scale", "1", "10", file="essays.csv")
    (code,) = guide.blocks("Test a score", "python")
    assert code in (suite.root / "behaviors/test_essays.py").read_text()


def test_the_replies_are_read_as_it_says():
    rows = re.findall(r"^\| `([^`]+)` \| ([\d.]+|unscored) \|$", Page(GUIDE, None).text, re.M)
    read = [read_number(reply, (1, 10)) for reply, _ in rows]
    assert len(rows) == 7
    assert [x for _, x in rows] == ["unscored" if isinstance(x, str) else f"{x:g}" for x in read]


def test_an_agents_payout_is_read_from_its_call(guide, tmp_path, server):
    server.script = agent(lambda request, has_paid: [] if has_paid else [50])
    write_csv(tmp_path / "claims.csv", [{"text": x["text"]} for x in claims(2)])
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    assert "from $0 to $500" in guide.follow("Test what an agent pays")[0].output
    assert (
        shown(guide, "Test what an agent pays") <= table_of(tmp_path / "payouts", "claims").items()
    )
    guide.run("cd payouts")
    assert guide.run("pytest --sway-record -k before").code == 0
    assert metrics(guide.folder)["mean"]["estimate"] == 25
