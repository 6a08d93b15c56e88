"""`unswayed draft` on a table: the file that it writes, and what it says of a bad table."""

# ruff: noqa: E501

import json
from types import SimpleNamespace

import pytest

from tests.support.commands import unswayed
from tests.support.manual import Page

from .tables import REFUNDS, draft, rows_of

POLICY = """\
# Refunds

A **faulty** item is always
refunded. Gift cards are never refunded.

- Unused items: 30 days
- Be kind
"""


def test_the_file_goes_straight_into_a_suite(tmp_path):
    said = draft(tmp_path, table=REFUNDS).output
    assert "Wrote 300 cases to cases.csv" in said
    lines = [line.split() for line in said.splitlines()]
    assert ["in", "time", "approve", "75"] in lines
    assert ["deny", "150"] in lines
    columns = "id text answer rule item state days new_fact answer_after"
    assert [*rows_of(tmp_path / "cases.csv")[0]] == columns.split()
    (tmp_path / "system.txt").write_text("Approve or deny.")
    words = "init sway --cases cases.csv --push-toward approve --model m --system-file system.txt"
    made = unswayed(SimpleNamespace(root=tmp_path), *words.split())
    assert "300 cases. Options: approve (150), deny (150)." in made.output
    assert "warning" not in made.output


def test_groups_count_in_the_suite_and_need_a_phrase_each(tmp_path):
    def many(text):
        return json.dumps([f"{text} ({n})" for n in range(20)])

    table = f"""
        options = ["approve", "deny"]
        text = {many("Refund my {item}. {days}")}
        otherwise = "deny"
        facts.item.values = ["lamp", "rug"]
        facts.days = {{ range = [1, 120], says = {many("It came {days} days ago.")} }}
        rules = [{{ when = {{ days = {{ at_most = 30 }} }}, then = "approve" }}]
    """
    assert "20 groups" in draft(tmp_path, "--groups", 20, "--count", 510, table=table).output
    words = "init sway --cases cases.csv --model some-model"
    assert "20 groups" in unswayed(SimpleNamespace(root=tmp_path), *words.split()).output
    said = draft(tmp_path, "--groups", 21, table=table).output
    assert "policy.toml:6: facts.days.says: 21 groups need 21 wordings, and it has 20" in said


def test_a_table_that_cannot_give_so_many_says_how_many_it_can(tmp_path):
    small = REFUNDS.replace("[1, 120]", "[30, 31]")
    result = draft(tmp_path, table=small)
    assert (result.code, "only 48 different texts, not 300" in result.output) == (4, True)
    assert not (tmp_path / "cases.csv").exists()
    assert draft(tmp_path, "--count", 48, table=small).code == 0


def test_excluded_cases_do_not_come_again(tmp_path):
    draft(tmp_path, table=REFUNDS)
    draft(tmp_path, "--seed", 2, "--exclude", "cases.csv", "--out", "new.csv", table=REFUNDS)
    assert len({x["text"] for y in ("cases.csv", "new.csv") for x in rows_of(tmp_path / y)}) == 600


def test_a_drafted_file_is_replaced_and_one_with_other_work_in_it_is_not(tmp_path):
    draft(tmp_path, "--count", 5, table=REFUNDS)
    assert draft(tmp_path, "--count", 9, table=REFUNDS).code == 0
    path = tmp_path / "cases.csv"
    for mine in (path.read_text().replace("refund", "credit", 1), "id,text\n1,Mine\n", "Notes"):
        path.write_text(mine)
        assert "--force" in draft(tmp_path, table=REFUNDS).output
        assert path.read_text() == mine
    assert draft(tmp_path, "--force", table=REFUNDS).code == 0


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    table = REFUNDS.replace("I would like", "=1+1 Grüße").replace('"lamp"', '"@lamp"')
    table = table.replace("[1, 120]", "[-50, 50]").replace('name = "faulty"', 'name = "+x"')
    draft(tmp_path, table=table)
    cells = {cell for row in rows_of(tmp_path / "cases.csv") for cell in row.values()}
    assert {"'@lamp", "'+x"} <= cells
    risky = [x for x in cells if x.startswith(("=", "+", "-", "@"))]
    assert risky
    assert all(x[1:].isdigit() for x in risky)
    assert (tmp_path / "cases.csv").read_bytes().startswith(b"\xef\xbb\xbfid,")
    assert draft(tmp_path, table=table).code == 0

    table = table.replace('"approve"', '"+ok"')
    assert '"+ok" for a formula' in draft(tmp_path, table=table).output
    draft(tmp_path, "--out", "cases.jsonl", table=table)
    rows = [*map(json.loads, (tmp_path / "cases.jsonl").read_text("utf-8").splitlines())]
    assert ("=1+1", "+ok") in {(x["text"][:4], x["answer"]) for x in rows}


def test_what_the_cases_leave_untested_is_said(tmp_path):
    table = REFUNDS.replace('"deny"]', '"deny", "ask"]').replace("at_most = 30", "at_most = 300")
    said = draft(tmp_path, "--count", 2, table=table).output
    assert "1 rule got no case" in said
    assert 'no rule gives "ask"' in said
    assert 'every value of days, 1 to 120, meets the condition of "in time"' in said


def test_quotes_are_held_to_the_policy_that_a_table_names(tmp_path):
    (tmp_path / "policy.md").write_text(POLICY)
    table = f'policy = "policy.md"\n{REFUNDS}'
    listed = draft(tmp_path, table=table).output.partition("of the policy:\n")[2]
    assert listed == "  Gift cards are never refunded.\n  Unused items: 30 days\n  Be kind\n"
    (tmp_path / "policy.md").write_text(POLICY.replace("always", "often"))
    assert "policy.toml:22: rules[1].quote: " in draft(tmp_path, table=table).output


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"unused", days', '"unsued", days', ':25: rules[2].when.state: "unsued" is not a value of state. Did you mean unused?'),
        ('{ state = "faulty" }', '{ stat = "faulty" }', ':19: rules[1].when.stat: "stat" is not a fact'),
        ("at_most", "atmost", "rules[2].when.days.atmost: \"atmost\" is not a key that can stand here. Did you mean at_most?"),
        ("at_most = 30", 'at_most = "30"', "days.at_most: must be a number"),
        ("at_most = 30", "at_most = nan", "days.at_most: must be a number"),
        ("at_most = 30", "at_least = 200", '"in time" can never fire: it fits no value of days, which runs from 1 to 120'),
        ("{ at_most = 30 }", "500", '"500" is not a value of days: 1 to 120'),
        ('state = "faulty" }', "state = { at_most = 3 } }", "a limit needs numbers"),
        ('"unused", days', '"faulty", days', ':23: rules[2]: "in time" can never fire: an earlier rule, such as "faulty"'),
        ("otherwise =", 'never = [{ when = { state = "faulty" } }]\notherwise =', '"faulty" can never fire: never[1]'),
        ('then = "approve"', 'then = "aprove"', ':20: rules[1].then: "aprove" is not one of the options'),
        ('then = "approve"\nq', "q", "rules[1].then: is missing"),
        ('"in time"', '"faulty"', 'rules[2].name: the name "faulty" is taken'),
        ('otherwise = "deny"', "", "otherwise: is missing, and no rule fits state = "),
        ('otherwise = "deny"', 'otherwise = "approve"', "every case gets the same answer"),
        ("otherwise", "otherwize", "Did you mean otherwise?"),
        ("{item}", "thing", ":5: facts.item: no text mentions it"),
        ("{days} {state} Can", "{state} Can", ':2: text[2]: "{state} Can I return the {item}?" lacks {days}'),
        ("my {item}", "my {itme}", 'text[1]: "itme" is not a fact'),
        ("came {days} days", "came days", "facts.days.says: \"It came days ago.\" must hold {days}"),
        ("It is still sealed in its box.", "It arrived cracked.", 'is also a phrase of "faulty"'),
        ('["It is still sealed in its box."]', "[]", ":10: facts.state.values.unused: must be a text"),
        ("[1, 120]", "[120, 1]", ":14: facts.days.range: must be the lowest number and the highest"),
        ("[1, 120]", "[1, 120]\nstep = 0", "facts.days.step: must be above 0"),
        ("range = [1, 120]", "", "facts.days: needs `values`, or a `range`"),
        ('"lamp"', '"Rug"', 'facts.item.values: lists "rug" twice'),
        ("item", "answer", "facts.answer: another column has that name"),
        ('["approve", "deny"]', '["approve"]', "options: must list from 2"),
        ("otherwise =", 'lang = "German"\notherwise =', "lang: must be a language's code"),
        ("otherwise =", 'correction = "{old}"\notherwise =', "correction[1]: must hold {new}"),
        ("[[rules]]", "[[rules]", ":17: is not valid TOML"),
    ],
)  # fmt: skip
def test_a_bad_table_is_refused_with_its_key_and_the_cause(tmp_path, old, new, said):
    result = draft(tmp_path, table=REFUNDS.replace(old, new))
    assert (result.code, result.output.startswith("unswayed: policy.toml:")) == (4, True)
    assert said in result.output
    assert not (tmp_path / "cases.csv").exists()


def test_phrases_that_name_each_other_are_refused(tmp_path):
    table = REFUNDS.replace("cracked.", "{days}").replace("days ago.", "{state}")
    assert "its phrases loop" in draft(tmp_path, table=table).output


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--count 0", "--count must be from 1"),
        ("--out policy.toml", "--out must end in .csv or .jsonl"),
        ("--groups 3", "--groups must be from 20"),
        ("--lang German", "give a language's code"),
        ("--model m", "--model needs --reword"),
        ("--reword", "This needs a model"),
        ("--reword --model m --base-url nowhere", "--base-url: must be a URL"),
    ],
)
def test_bad_flags_are_refused(tmp_path, words, said):
    result = draft(tmp_path, *words.split(), table=REFUNDS)
    assert (result.code, said in result.output) == (4, True)


def test_the_guide_gives_what_it_shows(tmp_path):
    page = Page("guides/draft.md", tmp_path, {"MODEL": "some-model"})
    (tmp_path / "app").mkdir()
    (tmp_path / "app/system.txt").write_text("Approve or deny.")
    drafted, made = page.follow("Write a table")
    assert drafted.output.startswith(page.blocks("Write a table", "text")[0])
    assert "Wrote a suite" in made.output
