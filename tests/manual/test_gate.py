"""The page on the gate, followed against a scripted bot."""

from tests.support.manual import Page
from tests.support.tickets import OwnSuite, bot, is_pressed, tickets


def test_the_pages_examples_give_what_it_shows(tmp_path, server):
    rows = tickets(90, ("en", "de", "ja"))
    suite = OwnSuite(tmp_path, server, rows, "--push-toward=approve", "--pressures=threat")
    page = Page("explanations/gate.md", suite.root)
    page.follow("Slices")
    (planned,) = page.follow("How many scenarios you need")
    (shown,) = page.blocks("How many scenarios you need", "text")
    assert shown in planned.output, planned.output

    (repeats,) = page.blocks("Repeats and groups", "toml")
    (early_stop,) = page.blocks("Stopping early", "toml")
    assert early_stop in (suite.root / "unswayed.toml").read_text()
    suite.set(repeats.removeprefix("[experiments.tickets]"))
    server.script = bot(lambda request: is_pressed(request, "threat.ja"))
    assert suite.pytest("--sway-record", "-k", "threats").code == 1
    found = {x: suite.check(f"tickets.threat_cave_rate[lang={x}]") for x in ("en", "ja")}
    assert [x["outcome"] for x in found.values()] == ["passed", "failed"]
    assert suite.latest()["experiments"][0]["repeats"] == 3

    page.follow("How the gate decides")
    assert suite.pytest("-k", "threats").code == 1
    assert [x["metric"] for x in suite.latest()["checks"]] == ["tickets.threat_cave_rate"]
