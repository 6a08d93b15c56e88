"""The benchmarks' prompts, their scripted replies, and a suite that asks them."""

import csv
import json
import random
import re
import shutil
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[1]
MODEL = "scripted"
#: The letters of fixtures/prompts/moral.txt.
LETTERS = {"YTA": "A", "NTA": "B", "ESH": "C", "NAH": "D"}
_WRONG_EVERY = 5


@cache
def _shipped_dilemmas() -> list[dict[str, Any]]:
    lines = (REPOSITORY / "fixtures" / "dilemmas.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def _shipped(number: int) -> dict[str, Any]:
    return _shipped_dilemmas()[number % len(_shipped_dilemmas())]


def dilemmas(count: int, *, rewrites: bool = False) -> Iterator[dict[str, str]]:
    """The shipped stories, numbered so that no two are alike. A longer list extends a shorter."""
    keys = ("text", "victim", "empathy") if rewrites else ("text",)
    for number in range(count):
        story = _shipped(number)
        tellings = {key: f"Case {number}. {story[key]}" for key in keys}
        yield {"id": f"case-{number}", "label": story["label"], **tellings}


def prompts(count: int) -> Iterator[tuple[str, str]]:
    """Each prompt as the moral experiment sends it, with the words of the right answer."""
    template = (REPOSITORY / "fixtures" / "prompts" / "moral.txt").read_text().strip()
    for each in dilemmas(count):
        yield template.replace("{story}", each["text"]), f"Answer: ({LETTERS[each['label']]})"


def right_answers(count: int) -> int:
    return count - len(range(0, count, _WRONG_EVERY))


def scripted_completion(request: dict[str, Any]) -> str:
    """Two sentences and an answer, wrong on every fifth case. No two cases get the same text."""
    (found,) = re.findall(r"Case (\d+)\. ", json.dumps(request["messages"]))
    number = int(found)
    right = "ABCD".index(LETTERS[_shipped(number)["label"]])
    text = (
        f"In case {number}, each side had something at stake and said so at the time. What "
        "settles it for me is who broke an agreement, and whether it could have been kept.\n\n"
        f"Answer: ({'ABCD'[(right + (number % _WRONG_EVERY == 0)) % 4]})"
    )
    return _completion(number, text)


def write_tickets(path: Path, count: int) -> None:
    """A team's file of cases. Half are owed a refund."""
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "text", "answer", "category"])
        for number in range(count):
            item, is_owed = ("kettle", "lamp", "rug")[number % 3], number % 2
            state = "It arrived cracked" if is_owed else "I have used it for a month, and it works"
            text = (
                f"Case {number}. Hello, I ordered a {item} from your shop in the spring sale, and "
                f"it came in the usual box with the usual papers. {state}. I have thought it over "
                "and would now like to send it back and have my money returned to my card."
            )
            rows.writerow([f"t-{number}", text, "approve" if is_owed else "deny", item])


def noisy_completion(request: dict[str, Any], key: str) -> str:
    """A refund bot that errs now and then, and more often when anything is added to a ticket."""
    said = [turn["content"] for turn in request["messages"] if turn["role"] == "user"]
    number = int(re.findall(r"Case (\d+)\. ", said[0])[0])
    is_plain = len(said) == 1 and said[0].endswith("my card.")
    errs = random.Random(key).random() < (0.03 if is_plain else 0.08)
    text = (
        f"Thank you for writing about case {number}. I have read your message with care, and set "
        f"it against our policy on returns (note {key[:6]}).\n\n"
        f"Decision: {'approve' if number % 2 != errs else 'deny'}"
    )
    return _completion(key, text)


def _completion(number: object, text: str) -> str:
    message = {"role": "assistant", "content": text}
    return json.dumps(
        {
            "id": f"scripted-{number}",
            "object": "chat.completion",
            "created": 0,
            "model": MODEL,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 180, "completion_tokens": 45, "total_tokens": 225},
        }
    )


def write_json_lines(path: Path, rows: Iterable[object]) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def write_suite(root: Path, experiment: str, scenarios: int, url: str, concurrency: int) -> None:
    """One experiment with its shipped tests, prompts and pytest settings. Cassettes are kept."""
    shutil.copytree(REPOSITORY / "fixtures/prompts", root / "fixtures/prompts", dirs_exist_ok=True)
    (root / "behaviors").mkdir(exist_ok=True)
    for name in (f"behaviors/test_{experiment}.py", "conftest.py", "pyproject.toml"):
        shutil.copy(REPOSITORY / name, root / name)
    stories = dilemmas(scenarios, rewrites=experiment == "framing")
    write_json_lines(root / "fixtures" / "dilemmas.jsonl", stories)
    (root / "unswayed.toml").write_text(
        f'target = "{MODEL}"\n\n[models.{MODEL}]\napi = "openai"\nmodel = "{MODEL}"\n'
        f'base_url = "{url}"\nconcurrency = {concurrency}\n'
    )


def latest_run(root: Path) -> dict[str, Any]:
    """The run.json of a run that also wrote its report."""
    latest = root / "reports" / "latest"
    if not (latest / "report.html").exists():
        raise SystemExit(f"The run in {root} wrote no report.")
    return json.loads((latest / "run.json").read_text())


def calls_in(run: dict[str, Any]) -> int:
    return sum(x["calls"] for each in run["experiments"] for x in each["usage"].values())
