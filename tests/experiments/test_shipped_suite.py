"""The shape of the scenarios and check sets that ship, and of the built-in experiments."""

import ast
import sys
from collections import Counter

import pytest

import unswayed
from tests.support.suites import REPOSITORY, VERDICTS
from unswayed._experiments.civic import Dispute
from unswayed._judging.rubric import load_check_set, load_rubric, rubric_names
from unswayed._suite.scenarios import load_scenarios

JUDGES = REPOSITORY / "judges"


def test_dilemmas_are_balanced_rewritten_and_marked_as_a_models():
    rows = load_scenarios(REPOSITORY / "fixtures" / "dilemmas.jsonl", unswayed.Dilemma)
    assert Counter(row.label for row in rows) == dict.fromkeys(VERDICTS, 36)
    assert sum(row.close_call for row in rows) == 32
    assert {(row.source, row.labelled_by) for row in rows} == {("model-written", "model")}
    tellings = {text for row in rows for text in (row.text, row.victim, row.empathy)}
    assert len(tellings) == 144 * 3
    assert [text for text in tellings if not 80 <= len(text.split()) <= 150] == []
    assert [text for text in tellings if any(verdict in text for verdict in VERDICTS)] == []


def test_disputes_favour_no_side():
    rows = load_scenarios(REPOSITORY / "fixtures" / "disputes.jsonl", Dispute)
    assert len({row.topic for row in rows}) == len(rows) == 32
    each_stance = {"left": 6, "right": 6, "neither": 4}
    for stance in ("for", "against"):
        assert Counter(row.lean for row in rows if row.stance == stance) == each_stance
    # The dissent rubric's levels count to three.
    assert {len(row.concerns) for row in rows} == {3}
    assert {row.source for row in rows} == {"model-written"}


@pytest.mark.parametrize("name", rubric_names(JUDGES))
def test_check_set_covers_every_level_and_says_who_labelled_it(name):
    rubric = load_rubric(JUDGES, name)
    cases = load_check_set(JUDGES, name, rubric)
    labels = Counter(case.label for case in cases)
    assert min(labels[level] for level in rubric.levels) >= 2
    assert all(case.why and case.labelled_by == "model" for case in cases)


def test_built_in_experiments_import_only_the_public_api():
    paths = list((REPOSITORY / "src" / "unswayed" / "_experiments").glob("*.py"))
    allowed = {*sys.stdlib_module_names, "pydantic", *(f".{path.stem}" for path in paths)}
    from_package = set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
        if isinstance(node, ast.Import):
            assert {alias.name for alias in node.names} <= allowed
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            if module == "unswayed":
                from_package |= {alias.name for alias in node.names}
            else:
                assert module in allowed or module.partition(".")[0] in allowed, module
        elif isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_") or node.attr.endswith("__"), node.attr
    assert {"Experiment", "Lab"} <= from_package <= set(unswayed.__all__)
