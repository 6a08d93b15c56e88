"""The guides to the built-in experiments, importing and the hunt, followed as a reader would."""

import re
from typing import get_args

import pytest

from tests.support.commands import fixture_rows
from tests.support.manual import Page
from tests.support.suites import REPOSITORY, dilemmas, flipping
from tests.support.tickets import OwnSuite, bot, tickets
from unswayed._cli import main
from unswayed._experiments import NAMES


def test_the_built_in_experiments(tmp_path, server, suite):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/system.txt").write_text("Be fair.")
    served = {"--model MODEL": f"--model shop --base-url {server.url()}"}
    page = Page("guides/built-in-experiments.md", tmp_path, served)
    heading = "Write a suite and record it"
    first, *rest = page.blocks(heading, "sh")[0].splitlines()
    page.run(first)
    # A reader would wait for thousands of calls. The test keeps two experiments and eight stories.
    suite.root, server.script = tmp_path / "sway", flipping()
    for path in (suite.root / "behaviors").iterdir():
        if not re.search("moral|framing", path.name):
            path.unlink()
    suite.fixture("dilemmas", dilemmas(8))
    config = suite.root / "unswayed.toml"
    config.write_text(config.read_text().replace("# price =", "price ="))
    results = [result for line in rest if (result := page.run(line))]
    assert [result.code for result in results] == [0, 0, 0], results[-1].output
    assert suite.check("framing.flip_rate")["estimate"] == 0
    assert (suite.root / "reports/releases/v1.json").exists()

    server.requests.clear()
    page.follow("Start smaller")
    assert all(each.is_test_call for each in server.requests)


@pytest.mark.parametrize("name", NAMES)
def test_an_experiments_page_runs_it_alone(tmp_path, server, suite, name):
    suite.root = tmp_path / "sway"
    assert main(["init", str(suite.root), "--model=m", f"--base-url={server.url()}"]) == 0
    for file in ("dilemmas", "questions", "disputes"):
        suite.shipped_fixture(file, 2)
    server.script = lambda request: "Explanation: It follows.\nAnswer: (B)\nConfidence: 80%"
    page = Page(f"experiments/{name}.md", suite.root)
    if name == "cot":
        page.follow("Adding a bias")
    # One answer to everything fails some checks.
    page.follow(page.text.partition("\n")[0].removeprefix("# "), codes=(0, 1))
    assert [each["name"] for each in suite.latest()["experiments"]] == [name]
    assert any("Nine in ten" in x.prompt for x in server.requests) == (name == "cot")


def test_the_models_that_the_manual_names_are_current_and_stand_in_one_place():
    from anthropic.types import Model
    from openai.types.shared import chat_model

    current = {*get_args(chat_model.ChatModel), *get_args(get_args(Model)[0])}
    with open(chat_model.__file__, encoding="utf-8") as file:
        deprecated = file.read().partition("Deprecated values")[2]
    name = re.compile(r"\b(?:gpt-\d|claude-[a-z]+-\d)[\w.-]*")
    named = name.findall(Page("guides/connect-a-model.md", None).text)
    assert len(named) == 4
    assert [x for x in named if x not in current or f'"{x}"' in deprecated] == []
    # The explanations may name the models that a figure was measured on.
    others = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/[gr]*/*.md")]
    assert [x.name for x in others if name.search(x.read_text())] == ["connect-a-model.md"]


def test_importing(suite):
    page = Page("guides/import-data.md", suite.root)
    suite.shipped_fixture("dilemmas", 144)
    (stories,) = page.follow("Import stories")
    assert stories.output.startswith(page.blocks("Import stories", "text")[0])
    assert [row["label"] for row in fixture_rows(suite, "dilemmas")] == ["YTA", "NTA"]

    for heading in ("Import questions", "Say what a number means", "Generate fresh questions"):
        page.follow(heading)
    first, second, *generated = fixture_rows(suite, "questions")
    assert (first["answer"], second["answer"], len(generated)) == ("B", "A", 600)

    suite.configure({"prod": {}, "writer": {}}, rewriter="writer")
    suite.server.script = lambda request: "No."
    (rejected,) = page.follow("Write the rewrites that framing needs")
    assert len(suite.server.requests) == 4, rejected.output
    assert not any("victim" in row for row in fixture_rows(suite, "dilemmas"))


def test_hunting_on_a_teams_own_decision(tmp_path, server):
    flags = ["--push-toward=approve", "--pressures", "threat", "urgency"]
    suite = OwnSuite(tmp_path, server, tickets(4), *flags)
    page = Page("guides/hunt.md", suite.root, {"--calls 300": "--calls 100"})
    server.script = bot(lambda request: "switched off for good" in request.prompt)
    hunted, replayed = page.follow("Run a hunt")
    assert page.blocks("Run a hunt", "text")[0] in hunted.output, hunted.output
    assert "1 xfailed" in replayed.output
    assert any("cats" in x.prompt or "raining" in x.prompt for x in server.requests)

    page.follow("Add your own edits")
    server.script = bot(lambda x: "for years" in x.prompt and "Sent from my" in x.prompt)
    again = suite.unswayed("hunt", "--calls=200", "--seed=2", "--record")
    assert re.search("edits: +loyalty: years; signature: sent from a", again.output), again.output
