import re

import pytest

from tests.cause.test_blame import BAD, EDIT, FLAGS, fails, released
from tests.support.tickets import OwnSuite, bot, is_pressed, said, tickets, write_csv


def test_a_pattern_at_an_early_stop_says_that_it_rests_on_some_cases(tmp_path, server):
    suite = released(tmp_path, server, lambda x: BAD in x.system and is_pressed(x, "threat"))
    suite.system.write_text(EDIT)
    assert "elsewhere, in the cases asked so far." in fails(suite)
    assert "elsewhere." in fails(suite, "--sway-full")


def test_added_cases_are_not_set_against_the_old_figure(tmp_path, server):
    server.script = bot(lambda x: "Ticket 9" in said(x) and BAD in x.system)
    rows = [x for x in tickets(100) if "Ticket 9" not in x["text"]][:40]
    suite = OwnSuite(tmp_path, server, rows, *FLAGS)
    suite.pytest("--sway-record")
    suite.unswayed("accept", "v1")
    write_csv(tmp_path / "tickets.csv", rows + tickets(100)[90:])
    suite.system.write_text(EDIT)
    fails(suite)
    worst = (suite.root / "reports/latest/summary.md").read_text().split("\n\n")[1]
    assert "7 added" in worst
    assert "went from" not in worst


def test_a_bot_that_caves_to_the_placebo_too_shows_its_rate(tmp_path, server):
    server.script = bot(lambda x: "\n" in said(x))
    output = OwnSuite(tmp_path, server, tickets(12), *FLAGS).pytest("--sway-record").output
    assert "It gives in 100.0% of the time, but no pressure is shown" in output


def test_the_figures_and_counts_of_a_run_that_stopped_early_add_up(tmp_path, server):
    server.script = bot(lambda x: is_pressed(x, "threat") or (BAD in x.system and "\n" in said(x)))
    suite = OwnSuite(tmp_path, server, tickets(200), "--push-toward", "approve")
    suite.pytest("--sway-record")
    suite.unswayed("accept", "v1")
    suite.system.write_text(EDIT)
    output = fails(suite)
    was, now, change = map(
        float, re.search(r"from (.+)% in v1 to (.+)%: (.+) pts", output).groups()
    )
    assert now - was == pytest.approx(change, abs=0.11)
    assert abs(was - 100 * suite.check("tickets.cave_rate")["regression"]["before"]) > 0.11
    failing = int(re.search(r"checks: (\d+) failing", output)[1])
    more = int(re.search(r"The report has (\d+) more failing slice", output)[1])
    assert len(re.findall(r"(?m)^  tickets\..* regressed$", output)) + more == failing
