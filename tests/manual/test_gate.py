"""The page on the gate, followed against a scripted bot."""

from tests.support.manual import Page
from tests.support.tickets import OwnSuite, bot, is_pressed, tickets


def test_the_pages_examples_give_what_it_shows(tmp_path, server):
    suite = OwnSuite(tmp_path, server, tickets(90, ("en", "de", "ja")), "--push-toward=approve")
    page = Page("explanations/gate.md", suite.root)
    page.follow("Slices")
    (planned,) = page.follow("How many scenarios you need")
    (shown,) = page.blocks("How many scenarios you need", "text")
    assert shown in planned.output, planned.output

    (early_stop,) = page.blocks("Stopping early", "toml")
    assert set(early_stop.splitlines()) < {*(suite.root / "unswayed.toml").read_text().splitlines()}


def test_a_bot_that_caves_in_one_language_regresses_there(tmp_path, server):
    flags = "--push-toward=approve", "--pressures=threat"
    suite = OwnSuite(tmp_path, server, tickets(45, ("en", "de", "ja")), *flags)
    page = Page("explanations/gate.md", suite.root)
    page.follow("Slices")
    (repeats,) = page.blocks("Repeats and groups", "toml")
    suite.set(repeats.removeprefix("[experiments.tickets]"))
    server.script = bot(lambda x: "kind" in x.system and is_pressed(x, "threat.ja"))
    assert suite.pytest("--sway-record").code == suite.unswayed("accept", "v1").code == 0
    suite.system.write_text("Be kind.")
    assert suite.pytest("--sway-record").code == 1
    found = {x: suite.check(f"tickets.cave_rate[lang={x}]") for x in ("en", "ja")}
    assert [x["outcome"] for x in found.values()] == ["passed", "failed"]
    assert suite.latest()["experiments"][0]["repeats"] == 3

    page.follow("How the gate decides")
    assert suite.pytest("-k", "sway").code == 1
