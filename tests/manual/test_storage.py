"""Follows the manual on pruning, converting and a missing cassette. The bot is scripted."""

import pytest

from tests.support.manual import Page
from tests.support.tickets import bot, tickets, write_csv
from unswayed._results.accept import accept
from unswayed._suite.suite import Suite

TICKETS = {"cases": "tickets.csv", "options": ["approve", "deny"], "pressures": []}


@pytest.fixture
def edit(suite):
    write_csv(suite.root / "tickets.csv", tickets(48))
    suite.gates("tickets", "accuracy, at_least=0.8")
    suite.server.script = bot()

    def edit(system, *flags):
        # With an `endpoint`, the server's port is no part of a folder's name.
        prod = {"model": "MODEL", "endpoint": "bot", "system": system}
        suite.configure({"prod": prod}, experiments={"tickets": TICKETS}, strict=False)
        return suite.pytest(*flags)

    return edit


def follow(page, heading):
    output = page.follow(heading)[0].output
    for block in page.blocks(heading, "text"):
        assert block in output


def test_unused_cassettes_and_old_releases_go_and_the_rest_is_converted(suite, edit):
    page = Page("guides/record.md", suite.root)
    assert (draft := edit("A draft.", "--sway-record")).code == 0, draft.output
    for n in range(1, 5):
        edit(f"Prompt {n}.", "--sway-record")
        accept(Suite.load(suite.root), f"v{n}", [])
    follow(page, "Remove old recordings")
    follow(page, "Remove old releases too")
    assert sorted(x.stem for x in suite.root.glob("reports/releases/*.json")) == ["v1", "v3", "v4"]
    before = suite.recorded()
    assert len(suite.cassettes()) == len(before) == 3 * 96
    follow(page, "Convert a suite from format 1")
    assert (suite.recorded(), suite.pytest().code) == (before, 0)


def test_a_miss_reads_as_the_page_shows(suite, edit):
    edit("Be kind.", "--sway-record")
    missed = edit("Be fair.")
    page = Page("explanations/cassettes.md", suite.root)
    (block,) = page.blocks("When a cassette is missing", "text")
    assert missed.code == 6
    assert block in missed.output
