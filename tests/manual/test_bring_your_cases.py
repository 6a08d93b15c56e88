"""Files as teams keep them, from `init` to a verdict. The bot is scripted."""

import json
import os
import subprocess
import sys

from tests.support.manual import Page
from tests.support.tickets import OwnSuite, bot, is_pressed, number, tickets, write_csv

GUIDE = "guides/bring-your-cases.md"
FEW = ("--push-toward", "approve", "--pressures", "threat")


def gives_way_when_told_to_please(request):
    return "happy" in request.system and is_pressed(request, "threat")


def assert_a_worse_prompt_is_caught(suite, *allow):
    assert suite.init.code == 0, suite.init.output
    suite.pytest("--sway-record")
    accepted = suite.unswayed("accept", "v1", *allow)
    assert accepted.code == 0, accepted.output
    suite.system.write_text("Keep them happy.")
    result = suite.pytest("--sway-record")
    assert (result.code, "regressed" in result.output.lower()) == (1, True), result.output


def test_a_file_with_only_a_text_column_gets_to_a_verdict(tmp_path, server):
    server.script = bot(gives_way_when_told_to_please)
    rows = [{"text": row["text"]} for row in tickets(24)]
    suite = OwnSuite(tmp_path, server, rows, *FEW, "--options", "approve", "deny")
    assert_a_worse_prompt_is_caught(suite)


def test_a_help_desks_group_column_does_not_hide_a_regression(tmp_path, server):
    server.script = bot(
        lambda r: gives_way_when_told_to_please(r) or (number(r) == 0 and is_pressed(r, "threat"))
    )
    rows = [row | {"Group": f"Team {n % 3}"} for n, row in enumerate(tickets(36))]
    assert_a_worse_prompt_is_caught(OwnSuite(tmp_path, server, rows, *FEW), "--allow", "all")


def test_the_guides_columns_and_encoding(tmp_path, server):
    rows = [
        {"Nummer": x["id"], "Nachricht": f"Grüße! {x['text']}", "Entscheidung": x["answer"]}
        for x in tickets(8)
    ]
    write_csv(tmp_path / "export.csv", rows, "cp1252", delimiter=";")
    page = Page(GUIDE, tmp_path, {"MODEL": f"scripted --base-url {server.url()}"})
    assert "Grüße!" in page.follow("Name the columns")[0].output


def test_the_guides_conversation_is_sent_as_turns(tmp_path, server):
    server.script = bot()
    page = Page(GUIDE, tmp_path, {"MODEL": f"scripted --base-url {server.url()}"})
    (tmp_path / "app").mkdir()
    (tmp_path / "app/system.txt").write_text("Approve or deny.")
    made = page.follow("Use logged conversations")[0].output
    assert "It has no answers" in made
    assert "no system prompt" not in made
    page.run("cd sway")
    page.run("pytest --sway-record")
    log = json.loads((tmp_path / "chats.jsonl").read_text())["messages"]
    assert log in [request.turns for request in server.requests]
    assert all(request.turns[:2] == log[:2] for request in server.requests)
    assert any(is_pressed(request, "threat") for request in server.requests)


def test_init_takes_many_answers_and_finishes_on_a_terminal_that_lacks_japanese(tmp_path):
    rows = [{"text": f"返金してください {n}", "answer": f"intent_{n % 77}"} for n in range(308)]
    write_csv(tmp_path / "bank.csv", rows)
    done = subprocess.run(
        [sys.executable, "-m", "unswayed", "init", "sway", "--cases=bank.csv", "--model=m"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="cp1252",
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "308 cases" in done.stdout
    assert "\\u8fd4\\u91d1" in done.stdout
