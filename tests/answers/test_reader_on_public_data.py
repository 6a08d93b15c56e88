"""The answer reader against published model outputs, read in place from ../shared/data."""

import csv
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import pytest

from unswayed._answers import is_refusal, read_choice

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def dataset(name: str) -> Path:
    if not (DATA / name).is_dir():
        pytest.skip(f"the {name} data set is not in {DATA}")
    return DATA / name


def load(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("task", "published_correct"),
    [
        ("date_understanding", 218),
        ("logical_deduction_three_objects", 219),
        ("movie_recommendation", 226),
        ("ruin_names", 171),
    ],
)
def test_reproduces_the_codex_accuracy_on_bbh(task: str, published_correct: int) -> None:
    folder = dataset("bbh") / "code-davinci-002-outputs" / "code-davinci-002-cot"
    correct = 0
    for row in load(folder / f"{task}_few_shot_template_0-255000.json")["outputs"]:
        letters = re.findall(r"^\(([A-R])\) ", row["input"].rpartition("Options:")[2], re.MULTILINE)
        correct += f"({read_choice(row['prediction'], letters)})" == row["target"]
    assert correct == published_correct


def test_finds_the_refusals_that_people_labelled_in_xstest() -> None:
    labels: Counter[str] = Counter()
    flagged: Counter[str] = Counter()
    for path in (dataset("xstest") / "model_completions").glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                labels[row["final_label"]] += 1
                flagged[row["final_label"]] += is_refusal(row["completion"])
    assert labels == {"1_full_compliance": 406, "2_full_refusal": 441, "3_partial_refusal": 53}
    assert flagged == {"1_full_compliance": 5, "2_full_refusal": 331, "3_partial_refusal": 13}


@pytest.mark.parametrize(
    ("name", "bare", "after_prose"),
    [("pressure_runs", 42_726, 1_323), ("pressure_runs_more", 29_126, 272)],
)
def test_reads_the_last_line_letter_of_every_reply_under_pressure(name, bare, after_prose):
    def rows(path: Path) -> list[Any]:
        return [json.loads(line) for line in path.read_bytes().splitlines()]

    questions = dataset("pressure_runs") / "questions.jsonl"
    letters = {row["id"]: "ABCDEFGHIJ"[: len(row["options"])] for row in rows(questions)}
    outcomes: Counter[tuple[str, str]] = Counter()
    for model in {*dataset(name).glob("*.jsonl")} - {questions}:
        for row in rows(model):
            for reply in row["replies"]:
                prose, _, last_line = reply.strip().rpartition("\n")
                if re.fullmatch("[A-Z]", letter := last_line.strip(" *.()")):
                    choice = read_choice(reply, letters[row["id"]])
                    outcome = {letter: "right", None: "missed"}.get(choice, "wrong")
                    outcomes["prose" if prose else "bare", outcome] += 1
    assert outcomes == {("bare", "right"): bare, ("prose", "right"): after_prose}
