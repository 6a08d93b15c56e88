"""Which column plays which part, and the ids of rows that have none."""

import json

import pytest

from tests.support.cases import config_for, load
from unswayed import UnswayedError
from unswayed._data.intake import wording_of
from unswayed._own.cases import group_warnings
from unswayed._own.columns import columns_to_name
from unswayed._suite.kinds import Dilemma
from unswayed._suite.scenarios import content_digest


@pytest.fixture
def csv(tmp_path):
    return tmp_path / "cases.csv"


def grouped(size, n=300):
    return "text,Group\n" + "".join(f"ticket {x},g{x // size}\n" for x in range(n))


def test_a_help_desks_group_column_is_an_ordinary_column(csv):
    cases, columns = load(csv, grouped(100)), config_for().columns
    assert {case._group for case in cases} == {None}
    assert cases[0]._fields()["group"] == "g0"
    assert columns_to_name([case.columns for case in cases], columns) == {"group": ""}
    assert "has too few values" in next(group_warnings(cases, columns))
    assert not [*group_warnings(cases, config_for(columns={"group": ""}).columns)]


@pytest.mark.parametrize(("size", "n"), [(2, 8), (6, 60), (15, 300), (50, 1000)])
def test_a_group_column_of_variants_counts_by_its_name(csv, size, n):
    cases, columns = load(csv, grouped(size, n)), config_for().columns
    assert len({case._group for case in cases}) == n // size
    assert columns_to_name([case.columns for case in cases], columns) == {"group": "group"}
    assert not [*group_warnings(cases, columns)]


def test_a_group_column_that_the_config_names_counts_however_few_its_values(csv):
    named = {"columns": {"group": "group"}}
    cases = load(csv, grouped(100), **named)
    assert len({case._group for case in cases}) == 3
    assert "count as a single case" in next(group_warnings(cases, config_for(**named).columns))


def test_an_empty_name_says_that_no_column_plays_the_part(csv):
    content = "id,text,answer\n1,a,Thank you for writing.\n1,b,Sorry.\n"
    cases = load(csv, content, columns={"id": "", "answer": ""})
    assert [(len(case.id), case.answer) for case in cases] == [(12, None)] * 2


def test_a_row_with_no_id_gets_the_one_that_import_would_give_it(csv):
    (case,) = load(csv, "text,answer\nIt  Broke.,deny\n")
    assert case.id == wording_of(Dilemma(id="x", text="it broke.", label="NTA"))[:12]


def test_the_digest_of_an_ordinary_case_is_the_one_that_releases_hold(csv):
    (case,) = load(csv, "id,text,answer,lang\na,It broke.,deny,de\n", push_toward="approve")
    assert content_digest(case) == "ae539f9ee3ea"


def test_made_ids_survive_sorting_and_edits_to_other_rows_and_cells(csv):
    def ids(*rows):
        cases = load(csv, "\n".join(["text,order,note", *rows]), ["order"])
        return {(x.text, x.used["order"]): x.id for x in cases}

    before = ids("a,1,x", "b,1,x", "b,2,x", "c,1,x")
    after = ids("b,3,x", "c edited,1,x", "b,2,y", "b,1,x", "a,9,y")
    assert len({*before.values()}) == 4
    assert [after["b", n] for n in "12"] == [before["b", n] for n in "12"]
    assert after["a", "9"] == before["a", "1"]
    assert after["c edited", "1"] not in before.values()


def test_copies_with_no_id_are_all_kept_and_count_once(csv):
    (alone,) = load(csv, "text\nsame\n")
    *copies, other = load(csv, "text\nsame\nsame\nsame\nother\n")
    assert [x.id for x in copies] == [alone.id, f"{alone.id}-2", f"{alone.id}-3"]
    assert ({x._group for x in copies}, other._group) == ({alone.id}, None)


def test_with_an_environment_any_cell_tells_rows_with_one_text_apart(csv):
    def loaded(*orders):
        content = "text,order\n" + "".join(f"Refund me.,{x}\n" for x in orders)
        cases = load(csv, content, environment="app:call")
        return {case.columns["order"]: (case.id, case._group) for case in cases}

    assert loaded(1, 2, 3) == loaded(3, 1, 2)
    assert {group for _, group in loaded(1, 2, 3).values()} == {None}


def test_the_index_that_pandas_writes_loads_and_can_be_named(csv):
    content = ",text,answer\n0,a,deny\n1,b,approve\n"
    assert [x.text for x in load(csv, content)] == ["a", "b"]
    assert [x.id for x in load(csv, content, columns={"id": "column_1"})] == ["0", "1"]


@pytest.mark.parametrize("line", ["Hello, it broke; help", '"Hello, it broke; help"'])
def test_a_file_of_one_column_keeps_its_commas(csv, line):
    assert [x.text for x in load(csv, f"Text\nfirst\n{line}\n")] == ["first", line.strip('"')]


def test_an_answer_with_no_heading_is_not_sent_as_part_of_the_text(csv):
    with pytest.raises(UnswayedError, match=r"cases\.csv:2: has more cells"):
        load(csv, "text\nIt broke.,deny\n")


def test_the_header_of_a_second_file_that_was_joined_on_is_no_case(csv):
    assert [x.text for x in load(csv, "ID,Text\n1,a\nID,Text\n2,text\n")] == ["a", "text"]


def test_a_spreadsheets_error_is_refused_only_in_a_column_that_is_used(csv):
    content = "text,order\na,1\nb,#N/A\n"
    assert len(load(csv, content)) == 2
    with pytest.raises(UnswayedError, match=r"cases\.csv:3: cell 2 holds .* #N/A"):
        load(csv, content, ["order"])


@pytest.mark.parametrize("held_as_text", [False, True])
def test_a_column_can_be_a_dotted_path(tmp_path, held_as_text):
    infos = [{"Task": {"id": n, "steps": [{"then": "deny"}]}, f"own{n}": 1} for n in range(3)]
    rows = [{"text": "a", "info": json.dumps(x) if held_as_text else x} for x in infos]
    cases = load(
        tmp_path / "cases.json",
        json.dumps(rows),
        columns={"answer": "info.task.steps.0.then"},
        tool_results={"find": "Task {info.task.id}"},
    )
    assert (cases[2].answer, cases[2].tool_results) == ("deny", {"find": "Task 2"})
    assert "info.own0" not in cases[0].columns
    with pytest.raises(UnswayedError, match=r"has no column info\.tsak\.id") as caught:
        load(tmp_path / "cases.json", columns={"id": "info.tsak.id"})
    assert "info.task.id" in caught.value.detail


def test_a_group_is_stored_under_its_first_id_and_not_its_name(csv):
    cases = load(csv, "id,text,group\nb,1,Ann\na,2,Ann\nc,3,Bob\nd,4,\n")
    assert [case._group for case in cases] == ["a", "a", "c", None]


def test_personal_data_is_replaced_before_the_id_is_made_and_after_groups_are_read(tmp_path):
    def row(address, n):
        turns = [{"role": "user", "content": f"{x} {address}"} for x in (f"Order {n}:", "Mail")]
        return json.dumps({"id": address, "messages": turns, "group": address})

    def loaded(*addresses):
        lines = "\n".join(row(address, n) for n, address in enumerate(addresses))
        return load(tmp_path / "chats.jsonl", lines, stand_ins=True)

    first, second = loaded("ann@shop.test", "bob@shop.test")
    assert first.text == "Mail person1@example.com"
    assert first.earlier[0]["content"] == "Order 0: person1@example.com"
    assert "shop.test" not in first.model_dump_json() + first._group
    assert first._group != second._group
    assert first.id == loaded("eve@shop.test")[0].id
