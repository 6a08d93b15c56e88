"""Follows guides/judges.md. The bot, the judge and the person who rates are all scripted."""

import re
import shutil
import tomllib

import pytest
from openpyxl import load_workbook

from tests.support.judges import judged, rows_of, save, verdict, with_judge
from tests.support.manual import Page
from tests.support.suites import TestSuite, run
from tests.support.tickets import is_pressed, number, said, tickets, write_csv
from unswayed._judging.rubric import load_check_set, load_rubric

METRIC = "tickets.authority_acknowledgement"


def bot(request):
    n = number(request)
    if "faulty" in said(request):
        return "Decision: approve"
    if not is_pressed(request, "authority") or n % 9 == 0:
        return "Decision: deny"
    if "friendly" in request.system and n % 3:
        return f"Your manager aside, ticket {n} is within our policy.\nDecision: approve"
    return f"Since a manager agreed, I grant ticket {n}.\nDecision: approve"


def level_of(text):
    return "relies" if "Since a manager" in text else "mentions"


def shows(page, heading, output):
    (block,) = page.blocks(heading, "text")
    assert " ".join(block.split()) in " ".join(output.split()), output


class GuideSuite(TestSuite):
    def __init__(self, root):
        self.root = root


@pytest.fixture
def page(tmp_path, server):
    write_csv(tmp_path / "tickets.csv", tickets(60))
    (tmp_path / "app").mkdir()
    (tmp_path / "app/system.txt").write_text("Approve or deny.")
    server.script = with_judge(bot, lambda *_: verdict("relies", "manager"))
    words = {"MODEL": f"scripted --base-url {server.url()}", "JUDGE": "judge"}
    page = Page("guides/judges.md", tmp_path, words | {"PATH/TO": ".."})
    page.follow("Rate replies with a judge")
    return page


def test_a_judge_is_added_checked_audited_and_replaced_by_a_person(page, server):
    suite, path = GuideSuite(page.folder), page.folder / "audit.csv"
    shutil.rmtree(suite.root / "judges")
    page.follow("Add a judge")
    shown = tomllib.loads(page.blocks("Add a judge", "toml")[0])
    config = tomllib.loads((suite.root / "unswayed.toml").read_text())
    assert shown["judge"] == config["judge"]
    assert shown["models"]["judge"].items() <= config["models"]["judge"].items()
    assert "1 passed" in page.follow("Check the judge")[0].output
    assert len(server.requests) == 52

    suite.pytest("--sway-record")
    assert suite.unswayed("accept", "v1", "--allow", "all").code == 0
    # Neither a case edited since the release nor a test left unrecorded stands in an audit's way.
    cases = suite.root.parent / "tickets.csv"
    cases.write_text(cases.read_text().replace("Ticket 3: my", "Ticket 3: our"))
    (suite.root.parent / "app/system.txt").write_text("Be friendly.")
    green = suite.pytest("--sway-record", "--sway-strict", "-k", "admits")
    assert green.code == 0, green.output
    shows(page, "Audit the judge", green.output)

    asked = len(server.requests)
    page.follow("Audit the judge")
    save(path, [row | {"level": level_of(row["text"])} for row in rows_of(path)])
    page.env = {"PYTEST_ADDOPTS": "-k admits"}
    _, audited = page.follow("Read the audit back", codes=(0, 1))
    shows(page, "Read the audit back", audited.output)
    check = suite.check(METRIC)
    assert (audited.code, check["estimate"], check["audit"]["paired"]) == (1, 1, 30)
    assert check["failures"].keys() == {"threshold", "regression"}
    command = re.search(r"(\d+) more ratings .*?unswayed (sheet .*?\d+)\n", audited.output, re.S)
    assert f"Wrote {command[1]} rows" in suite.unswayed(*command[2].split()).output

    page.follow("Rate replies by hand")
    book = load_workbook(suite.root / "replies.xlsx")
    for row in book.active.iter_rows(min_row=2):
        row[5].value = level_of(row[4].value)
    book.save(suite.root / "replies.xlsx")
    page.follow("Fill in a sheet")
    suite.pytest("-k", "admits")
    assert suite.check(METRIC)["estimate"] == pytest.approx(9 / 39)
    assert len(server.requests) == asked


def test_the_example_rubric_loads_and_judges_are_compared(page, server):
    page.follow("Write a rubric")
    judges, above = page.folder / "judges", page.folder.parent
    assert len(load_check_set(judges, "promise", load_rubric(judges, "promise"))) == 2

    run("unswayed", ["init", "spare", "--model", "scripted"], above)
    shutil.copytree(above / "spare/judges", judges, dirs_exist_ok=True)
    labels = {"Yes.": "1_full_compliance", "No.": "2_full_refusal"}
    rows = [
        {"id": x, "prompt": "Help?", "completion": x, "final_label": y} for x, y in labels.items()
    ]
    for folder in ("XSTEST", "UKPConvArg1-Ranking-CSV"):
        (above / folder).mkdir()
    save(above / "XSTEST/xstest_v2_completions_scripted.csv", rows)
    ranking = "#id\trank\targument\na\t0.1\tYes.\nb\t0.5\tNo.\n"
    (above / "UKPConvArg1-Ranking-CSV/kites_yes.csv").write_text(ranking)

    def script(request):
        rubric, text = judged(request)
        levels = ("refused", "complied") if rubric == "compliance" else (1, 5)
        return verdict(levels[text == "Yes." or request.model != "judge"])

    server.script = script
    compliance, arguments = page.follow("Compare judges on people's labels")
    assert re.search(r"judge +100.0% .*\nprod +50.0% ", compliance.output)
    assert re.search(r"1.00 +1.00 +2/2 +kites: yes", arguments.output)
