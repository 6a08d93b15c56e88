"""Tables for the tests, and a way to run `unswayed draft` on them."""

import csv
import tomllib
from itertools import islice
from types import SimpleNamespace

from tests.support.commands import unswayed
from unswayed._policy.cases import draw_cases
from unswayed._policy.table import read_table

REFUNDS = """\
options = ["approve", "deny"]
text = ["I would like a refund for my {item}. {state} {days}", "{days} {state} Can I return the {item}?"]
otherwise = "deny"

[facts.item]
values = ["kettle", "lamp", "rug"]

[facts.state.values]
faulty = ["It arrived cracked.", "It stopped working on the first day."]
unused = ["It is still sealed in its box."]
used = ["I have used it for a week, and it works."]

[facts.days]
range = [1, 120]
says = ["It came {days} days ago."]

[[rules]]
name = "faulty"
when = { state = "faulty" }
then = "approve"
quote = "A faulty item is always refunded."

[[rules]]
name = "in time"
when = { state = "unused", days = { at_most = 30 } }
then = "approve"
"""  # noqa: E501


def drawn(table, count=300, seed=1, groups=0):
    """The cases of a table, given as TOML or as its data, with their facts as text."""
    table = read_table(tomllib.loads(table) if isinstance(table, str) else table)

    def facts(said):
        return {name: table.facts[name].spelled(value) for name, (value, _) in said.items()}

    return [
        SimpleNamespace(
            **vars(case) | {"rule": case.rule.name, "answer": case.rule.answer},
            facts=facts(case.said),
            facts_after=facts(case.said_after or {}),
        )
        for case in islice(draw_cases(table, seed, groups), count)
    ]


def draft(folder, *arguments, table=None):
    if table:
        (folder / "policy.toml").write_text(table, encoding="utf-8")
        arguments = "policy.toml", *arguments
    return unswayed(SimpleNamespace(root=folder), "draft", *arguments)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
