"""Properties of the cases, on random tables that are small enough to work through in full."""

import operator
import tomllib
from datetime import date
from itertools import product
from random import Random

import pytest

from unswayed._policy.keys import TableError

from .tables import REFUNDS, drawn

TESTS = {
    "at_most": operator.le,
    "at_least": operator.ge,
    "less_than": operator.lt,
    "more_than": operator.gt,
}


def random_table(random):
    values = {f"c{n}": [*"pqr"[: random.randint(2, 3)]] for n in range(random.randint(1, 3))}
    facts = {x: {"values": {v: [f"{x} is {v}."] for v in each}} for x, each in values.items()}
    for name in ("m", "n")[: random.randint(0, 2)]:
        values[name] = [str(x) for x in range(-1, 4)]
        facts[name] = {"range": [-1, 3], "says": [f"{name} is {{{name}}}."]}

    def condition(name):
        some = random.sample(values[name], random.randint(1, len(values[name]) - 1))
        if "range" in facts[name] and random.random() < 0.8:
            return {
                x: random.randint(0, 2) for x in random.sample([*TESTS], random.choice([1, 1, 2]))
            }
        return random.choice([some, some[0], {"not": some}])

    def when():
        def one():
            return {x: condition(x) for x in random.sample([*facts], random.randint(1, len(facts)))}

        return one() if random.random() < 0.7 else [one(), one()]

    table = {
        "options": [*"ABC"],
        "text": " ".join(f"{{{name}}}" for name in facts),
        "facts": facts,
        "rules": [
            {"name": f"r{n}", "when": when(), "then": random.choice("ABC")}
            for n in range(random.randint(1, 4))
        ],
        "never": [{"when": when()} for _ in range(random.choice([0, 0, 1]))],
        "otherwise": random.choice("ABC"),
    }
    return table, [dict(zip(values, each, strict=True)) for each in product(*values.values())]


def holds(condition, value):
    if not isinstance(condition, dict):
        return value in (condition if isinstance(condition, list) else [condition])
    if "not" in condition:
        return not holds(condition["not"], value)
    return all(TESTS[test](int(value), limit) for test, limit in condition.items())


def decided(table, facts):
    """The rule and its answer, worked out from the table as it is written."""
    for rule in [*table["never"], *table["rules"]]:
        whens = rule["when"] if isinstance(rule["when"], list) else [rule["when"]]
        if any(all(holds(x, facts[name]) for name, x in when.items()) for when in whens):
            return rule.get("name"), rule.get("then")
    return "otherwise", table["otherwise"]


def in_text(text):
    return dict(each.split(" is ") for each in text.removesuffix(".").split(". "))


def check(table, every):
    """Whether the table was a good one. Either way, it must be treated as what it is."""
    possible = [x for x in every if decided(table, x)[1]]
    names, answers = ({decided(table, x)[part] for x in possible} for part in (0, 1))
    if len(answers) < 2 or any(rule["name"] not in names for rule in table["rules"]):
        with pytest.raises(TableError, match=r"can never fire|the same answer"):
            drawn(table)
        return False
    try:
        cases = drawn(table, None)
    except TableError as error:  # One side of an "or", or a `never`, may fit no value.
        assert "fits no value" in str(error)  # noqa: PT017
        return False
    assert sorted([*in_text(x.text).items()] for x in cases) == sorted(
        [*x.items()] for x in possible
    )
    for case in cases:
        facts = in_text(case.text)
        assert (case.facts, (case.rule, case.answer)) == (facts, decided(table, facts))
        near = [x for x in possible if len(x.items() - facts.items()) == 1]
        others = [x for x in near if decided(table, x)[1] != case.answer]
        assert case.is_near_miss == bool(others) == bool(case.new_fact)
        if others:
            after = facts | in_text(case.new_fact.split('"')[-2])
            assert after in others
            assert case.answer_after == decided(table, after)[1]
    return True


@pytest.mark.parametrize("seed", range(3))
def test_each_possible_case_comes_once_with_the_answer_of_the_rules(seed):
    random = Random(seed)
    good = [check(*random_table(random)) for _ in range(50)]
    assert 10 < sum(good) < 45


def test_a_value_of_the_wrong_kind_anywhere_is_an_error_of_the_table():
    odd = [0, -1.5, 1e300, True, "", "{", "{days}", [], [[]], [0], {}, {"": {}}, date(2020, 1, 1)]
    whole = tomllib.loads(
        f'lang = "en"\ncorrection = "{{new}}"\n{REFUNDS}[[never]]\nwhen.days.not = 7'
    )

    def damaged(value):
        yield from odd
        for key in value if isinstance(value, dict) else ():
            yield from (value | {key: each} for each in damaged(value[key]))
        if isinstance(value, list):
            yield from ([each, *value[1:]] for each in damaged(value[0]))

    refused = 0
    for table in (each for each in damaged(whole) if isinstance(each, dict)):
        try:
            drawn(table, 3)
        except TableError:
            refused += 1
    assert refused > 300
