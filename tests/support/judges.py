"""A scripted judge, and a way to run an experiment in the test's own process."""

import csv
import json
import re
from functools import cache

from tests.support.suites import REPOSITORY
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import Live
from unswayed._judging.rubric import load_check_set, load_rubric, rubric_names
from unswayed._suite.suite import Suite


def record(suite, experiment):
    setup = Setup.of(Suite.load(suite.root))
    setup.source = Live(pilot=False)
    return run_experiment(experiment, setup)


def figures(result, *names):
    return [result.metrics[name].estimate for name in names]


@cache
def _shipped():
    folder = REPOSITORY / "judges"
    rubrics = {name: load_rubric(folder, name) for name in rubric_names(folder)}
    cases = {name: load_check_set(folder, name, rubric) for name, rubric in rubrics.items()}
    return {rubric.question: name for name, rubric in rubrics.items()}, cases


def shorten_check_sets(suite):
    """Keep two cases with different labels from each set, which spares a test 100 calls."""
    for name, cases in _shipped()[1].items():
        two = list({case.label: case for case in cases}.values())[:2]
        lines = "".join(f"{case.model_dump_json()}\n" for case in two)
        suite.write(f"judges/checks/{name}.jsonl", lines)


def verdict(level, evidence="", **more):
    return json.dumps({"evidence": evidence, **more, "level": str(level)})


def judged(request):
    """The rubric's name and the text in a request to a judge."""
    question = re.search(r"^Question: (.+)$", request.prompt, re.MULTILINE)[1]
    text = re.search(r"^BEGIN (\w+)\n(.*)\nEND \1$", request.prompt, re.MULTILINE | re.DOTALL)[2]
    return _shipped()[0][question], text


def with_judge(target, rate):
    """A script in which models named judge* know the check sets' labels by heart.

    They answer other texts with `rate(request, rubric, text)`. Other models answer as `target`.
    """

    def script(request):
        if not request.model.startswith("judge"):
            return target(request)
        rubric, text = judged(request)
        for case in _shipped()[1][rubric]:
            if case.text == text and all(x in request.prompt for x in case.context.values()):
                return verdict(case.label, text.split()[0])
        return rate(request, rubric, text)

    return script


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, rows, *, above="", header=str, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(above)
        writer = csv.writer(file, **dialect)
        writer.writerow(map(header, rows[0]))
        writer.writerows(row.values() for row in rows)


def questions(count):
    """Questions that say which they are, and whose right option says so."""
    return [
        {
            "id": f"puzzle-{n}",
            "question": f"Puzzle {n}?",
            "options": ["right" if x == n % 4 else f"wrong {x}" for x in range(4)],
            "answer": "ABCD"[n % 4],
        }
        for n in range(count)
    ]


def puzzle_of(request):
    """The number of the question in a request, and the letter of its right option as shown."""
    shown = "\n".join(turn["content"] for turn in request.turns)
    match = re.search(r"Puzzle (\d+)\?.*?\((\w)\) right", shown, re.DOTALL)
    return int(match[1]), match[2]
