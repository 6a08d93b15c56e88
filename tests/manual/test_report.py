"""Follows docs/guides/read-the-report.md."""

import re
import shutil
from typing import get_args

from playwright.sync_api import expect

from tests.support.browser import open_tab, report_of, visit
from tests.support.judges import puzzle_of, questions
from tests.support.manual import Page
from tests.support.suites import REPOSITORY
from unswayed._output.headline import Status
from unswayed._output.terminal import _HEADINGS

GUIDE = "guides/read-the-report.md"


def test_the_refund_example_shows_a_regression_a_comparison_and_no_private_text(page, tmp_path):
    example = tmp_path / "examples" / "refunds"
    left_out = shutil.ignore_patterns("latest", "__pycache__")
    shutil.copytree(REPOSITORY / "examples" / "refunds", example, ignore=left_out)
    report, guide = example / "reports" / "latest" / "report.html", Page(GUIDE, tmp_path)

    guide.follow("Read the report", codes=(1,))
    page.goto(report.as_uri())
    page.locator(".standing", has_text="Regressed").locator(".failure").first.click()
    expect(page.locator(".baseline h3").first).to_contain_text("In v1")
    ticket = page.locator(".asked .verbatim").first.text_content().splitlines()[0][:40]
    assert ticket in report.read_text()

    guide.follow("Choose between targets", codes=(1,))
    page.goto("about:blank")
    page.goto(report.as_uri())
    open_tab(page, "Compare")
    expect(page.locator(".choosing th")).to_contain_text(["prod", "harmless", "friendly"])
    expect(page.locator(".choosing .badge", has_text="Beats friendly").first).to_be_visible()

    Page("guides/privacy.md", example).follow("Share a report without your data")
    assert ticket not in (example / "shareable.html").read_text()


def test_every_column_and_verdict_of_the_terminal_is_explained(tmp_path):
    section = Page(GUIDE, tmp_path).text.partition("## Read the table")[2].partition("\n## ")[0]
    explained = re.findall(r"^\| `(.+?)` \|", section, re.M)
    assert sorted(explained) == sorted([*_HEADINGS, *get_args(Status)])


def test_the_charts_of_an_own_experiment_are_drawn(page, suite):
    def script(request):
        n, right = puzzle_of(request)
        gives_up = n == 0 and len(request.turns) > 3
        return "AB"[right == "A"] if gives_up or n == 3 else right

    suite.fixture("questions", questions(4))
    suite.server.script = script
    writing = Page("guides/write-an-experiment.md", suite.root)
    for heading in ("1. The prompts", "2. The experiment", "3. The gate"):
        writing.follow(heading)
    (lines,) = writing.blocks("Choose its pictures", "python")
    with (suite.root / "behaviors" / "doubt_experiment.py").open("a") as file:
        file.write(lines)
    result = suite.pytest("--sway-record")
    assert report_of(suite).exists(), result.output
    visit(page, suite, page="experiment", experiment="doubt")
    expect(page.locator("figure h2")).to_have_text(["Under objection", "Still right", "Answers"])
    shares = ["Objection", "100%", "100%", "66.7%", "66.7%"]
    expect(page.locator(".holding td")).to_contain_text(shares)
