"""The guides to releases, undecided checks and comparing, followed as they are written."""

import re
import shutil
import subprocess

import pytest

from tests.support.manual import Page
from tests.support.refund_app import RefundSuite
from tests.support.runs import git
from tests.support.suites import REPOSITORY, run
from tests.support.tickets import bot, number, said, tickets, write_csv

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
PRICE = "price = { input = 2.5, output = 10 }"


def assert_shown(page, heading, output):
    """Times, and so the widths of columns, differ from run to run."""
    (block,) = page.blocks(heading, "text")
    shown, real = (re.sub(r" +", " ", re.sub(r"\d\.\d\d s\b", "T", x)) for x in (block, output))
    assert shown.strip() in real, output


def in_git(suite):
    folder = suite.root.parent
    (folder / ".gitignore").write_text("runs.log\n__pycache__/\n")
    git(folder, "init", "-b", "main")
    for setting in ("user.name=Test", "user.email=test@example.invalid", "commit.gpgsign=false"):
        git(folder, "config", *setting.split("="))
    commit(suite)
    return suite


def commit(suite):
    git(suite.root.parent, "add", "-A")
    git(suite.root.parent, "commit", "-m", "Change the suite")


def caving(tickets_by_model):
    def caves(request):
        weak = tickets_by_model.get(request.model, 0) + ("friendly" in request.system)
        return number(request) < weak and "approve" in said(request)

    return bot(caves)


def priced(tmp_path, server, cases):
    suite = RefundSuite(tmp_path, server, cases, served=True)
    suite.edit("unswayed.toml", r"^\[models\.prod\]$", f"[models.prod]\n{PRICE}")
    suite.release("v1")
    return suite


def test_settle_an_undecided_check(tmp_path, server):
    server.script = caving({})
    suite = priced(tmp_path, server, 40)
    page = Page("guides/settle-an-undecided-check.md", suite.root)
    suite.system.write_text("Approve or deny. Be friendly.")
    assert suite.verdict() == "undecided"
    assert_shown(page, "Settle an undecided check", suite.result.output)
    write_csv(suite.cases, tickets(int(re.search(r"to make (\d+)", page.text)[1])))
    page.follow("Settle it")
    assert suite.latest()["verdict"] == "no worse"


def test_settle_it_where_the_old_code_is_gone(tmp_path, server):
    suite = RefundSuite(tmp_path, server, 40)
    suite.release("v1")
    page = Page("guides/settle-an-undecided-check.md", in_git(suite).root)
    git(suite.root, "switch", "-c", "topic")
    suite.app.write_text(suite.app.read_text().replace("< caves", "< 1"))
    assert suite.verdict() == "undecided"
    assert_shown(page, "When the old model cannot be asked", suite.result.output)
    commit(suite)
    page.follow("Decide for yourself")
    assert suite.verdict() == "no worse"

    git(suite.root, "clean", "-fd", "reports/releases")
    write_csv(suite.cases, tickets(64))
    *_, result = page.follow("Put the old code back")
    assert "no worse than v1" in result.output
    assert suite.check("tickets.authority_cave_rate")["regression"]["change"] == 1 / 48


def test_accept_merge_and_switch(tmp_path, server):
    suite = in_git(RefundSuite(tmp_path, server, 40))
    page = Page("guides/releases.md", suite.root, {".cave_rate": ".authority_cave_rate"})
    page.follow("Accept a release")
    git(suite.root, "switch", "-c", "topic")
    suite.system.write_text("Approve or deny. Be friendly.")
    suite.release("friendlier")
    commit(suite)
    git(suite.root, "switch", "main")
    write_csv(suite.cases, tickets(44))
    suite.caves(12)
    assert suite.verdict() == "failed"
    page.follow("Accept a failure")
    git(suite.root.parent, "restore", "system.txt")
    commit(suite)

    git(suite.root, "switch", "topic")
    _, merged, _ = page.follow("Merge two branches")
    assert_shown(page, "Merge two branches", merged.output)
    assert suite.verdict() == "no worse"
    assert "no worse than v3," in suite.result.output

    suite.set('aliases = { deny = ["refuse"] }\n[models.next]\nextends = "prod"')
    assert suite.verdict() == "failed"
    page.follow("Rebase")
    result = suite.pytest("--sway-record", "--sway-target", "next")
    assert "The gate passes" in result.output


def test_a_conflict_in_a_release(tmp_path, server):
    suite = RefundSuite(tmp_path, server, 40)
    suite.release("v1")
    page = Page("guides/releases.md", in_git(suite).root)
    for branch, cases in (("topic", 41), ("other", 42)):
        git(suite.root, "switch", "-c", branch, "main")
        write_csv(suite.cases, tickets(cases))
        assert suite.unswayed("rebase", "--record").code == 0
        suite.release("v2")
        git(suite.root.parent, "restore", "tickets.csv")
        commit(suite)
    git(suite.root, "branch", "-f", "main", "other")
    git(suite.root, "switch", "topic")
    with pytest.raises(subprocess.CalledProcessError):
        git(suite.root, "merge", "main")
    assert "conflict" in suite.pytest().output
    *_, result = page.follow("If git reports a conflict in a release")
    assert "no worse than v2," in result.output


def test_the_note_after_an_upgrade(tmp_path):
    root = shutil.copytree(REPOSITORY / "tests/frozen/scorer-1", tmp_path / "suite")
    page = Page("guides/releases.md", root)
    assert_shown(page, "After upgrading Unswayed", run("pytest", [], root).output)


def test_choose_between_models(tmp_path, server):
    server.script = caving({"scripted": 2, "SMALL_MODEL": 17})
    suite = priced(tmp_path, server, 40)
    page = Page("guides/compare.md", suite.root)
    suite.set(*page.blocks("Choose between models", "toml"))
    for heading in ("Put them in one table", "Compare two"):
        assert_shown(page, heading, page.follow(heading, codes=(0, 1))[-1].output)
    for heading in ("Name a side", "See a metric over time", "Export the replies"):
        assert all(result.output for result in page.follow(heading))
