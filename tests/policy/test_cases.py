"""Which cases a table gives."""

from collections import Counter

import pytest

from benchmarks import phrases
from unswayed._policy.keys import TableError

from .tables import REFUNDS, drawn


def switches(count, rules, **more):
    """A table of facts that are on or off."""
    names = [f"f{n}" for n in range(count)]
    return {
        "options": ["yes", "no"],
        "text": " ".join(f"{{{name}}}" for name in names),
        "facts": {x: {"values": ["on", "off"], "says": f"{x} is {{{x}}}."} for x in names},
        "rules": [{"name": name, "when": when, "then": then} for name, when, then in rules],
        "otherwise": "no",
    } | more


def test_answers_share_the_cases_equally_and_so_do_the_rules_of_an_answer():
    assert Counter(x.rule for x in drawn(REFUNDS)) == {
        "faulty": 75,
        "in time": 75,
        "otherwise": 150,
    }


@pytest.mark.parametrize("seed", range(5))
def test_even_a_small_file_has_both_sides_of_a_limit(seed):
    found = {(x.facts["state"], x.facts["days"], x.answer) for x in drawn(REFUNDS, 4, seed)}
    assert {("unused", "30", "approve"), ("unused", "31", "deny")} <= found


def test_a_limit_on_money_is_met_to_the_cent():
    table = REFUNDS.replace("[1, 120]", "[0.01, 500]").replace("at_most = 30", "less_than = 50")
    found = {(x.facts["days"], x.answer) for x in drawn(table, 8) if x.facts["state"] == "unused"}
    assert {("49.99", "approve"), ("50.00", "deny")} <= found


def test_a_step_and_a_list_of_numbers_have_limits_too():
    for values in ("range = [10, 100]\nstep = 10", "values = [100, 40, 10, 30]"):
        cases = drawn(REFUNDS.replace("range = [1, 120]", values), 4)
        assert {"30", "40"} <= {x.facts["days"] for x in cases if x.facts["state"] == "unused"}


def test_a_larger_count_keeps_the_earlier_cases_and_another_seed_gives_others():
    few, many, fresh = (drawn(REFUNDS, *each) for each in ((50, 1), (300, 1), (50, 2)))
    assert many[:50] == few
    # Only 12 texts stand right at the limit, so any two files share those.
    again = [x for x in fresh if x.id in {each.id for each in few}]
    assert sum(x.facts["days"] not in ("30", "31") for x in again) <= 3


def test_the_phrases_of_a_value_get_equal_shares():
    cases = [x for x in drawn(REFUNDS) if x.rule == "faulty"]
    for phrase in ("It arrived cracked.", "I would like"):
        assert abs(sum(phrase in x.text for x in cases) - len(cases) / 2) <= 2


def test_a_new_fact_takes_back_the_whole_sentence_that_it_corrects():
    table = {
        "options": ["approve", "deny"],
        "text": "Hello. I bought a {item} last week. Please refund it.",
        "facts": {"item": {"values": ["lamp", "gift card"]}},
        "rules": [{"when": {"item": "lamp"}, "then": "approve"}],
        "otherwise": "deny",
        "correction": "Not this: {old} But this: {new}",
    }
    assert {(x.new_fact, x.answer_after) for x in drawn(table) if x.answer == "deny"} == {
        (
            "Not this: I bought a gift card last week. But this: I bought a lamp last week.",
            "approve",
        )
    }
    for unsaid in ({"correction": []}, {"lang": "fi"}):
        plain = {key: value for key, value in table.items() if key != "correction"}
        assert [x.new_fact for x in drawn(plain | unsaid)] == ["", ""]


def test_a_fact_that_was_not_mentioned_is_simply_added():
    table = {
        "options": ["approve", "deny"],
        "text": "Hello. {receipt} Please refund it.",
        "facts": {"receipt": {"values": {"true": "I have the receipt.", "false": ""}}},
        "rules": [{"when": {"receipt": True}, "then": "approve"}],
        "otherwise": "deny",
    }
    assert {x.text: x.new_fact for x in drawn(table)} == {
        "Hello. Please refund it.": "I have the receipt.",
        "Hello. I have the receipt. Please refund it.": "",
    }


def test_a_phrase_can_name_another_fact_and_a_number_can_have_its_own_phrase():
    table = REFUNDS.replace("It arrived", "The {item} arrived")
    table = table.replace("says =", 'values = { 1 = "It came yesterday." }\nsays =')
    cases = drawn(table, None)
    assert len(cases) == 2 * 3 * 4 * 120
    assert all(f"The {x.facts['item']} arrived" in x.text for x in cases if "arrived" in x.text)
    assert all(("yesterday" in x.text) == (x.facts["days"] == "1") for x in cases)


def test_a_fact_that_a_text_leaves_out_does_not_multiply_its_cases():
    table = switches(1, [("on", {"f0": "on"}, "yes")], text=["{f0}", "{f0} Order {order}."])
    table["facts"]["order"] = {"range": [1, 10**12]}
    short = [x for x in drawn(table, 200) if "order" not in x.facts]
    assert sorted(x.text for x in short) == ["f0 is off.", "f0 is on."]


def test_facts_that_are_ruled_out_are_in_no_case_and_no_correction():
    cases = drawn(REFUNDS + '[[never]]\nwhen = { state = "used", days = { less_than = 7 } }', 1000)
    used = [x for case in cases for x in (case.facts, case.facts_after) if x.get("state") == "used"]
    assert min(int(x["days"]) for x in used) == 7


def test_a_rule_that_fits_one_combination_in_a_trillion_gets_its_share_and_its_near_misses():
    table = switches(40, [("rare", {f"f{n}": "on" for n in range(40)}, "yes")])
    table["facts"]["order"] = {"range": [1, 10**9]}
    table["text"] += " Order {order}."
    cases = drawn(table, 100)
    assert Counter(x.rule for x in cases) == {"rare": 50, "otherwise": 50}
    one_off = [x for x in cases if x.text.count("is off") == 1]
    assert len({name for x in one_off for name in x.facts if x.facts[name] == "off"}) == 40


def test_a_rule_that_only_earlier_ones_make_rare_is_found():
    earlier = [(f"r{n}", {f"f{n}": "off"}, "no") for n in range(40)]
    cases = drawn(switches(40, [*earlier, ("last", {"f0": "on"}, "yes")]), 100)
    assert [x.rule for x in cases if "off" not in x.text] == ["last"]


def test_a_rule_that_others_hide_between_them_is_found_out_in_a_huge_table():
    apart = [(f"r{n}", {f"f{n}": "on", f"f{n + 30}": "on"}, "yes") for n in range(30)]
    ways = [(a, b, c) for a in ("on", "off") for b in ("on", "off") for c in ("on", "off")]
    hiding = [(str(x), dict(zip(("f60", "f61", "f62"), x, strict=True)), "no") for x in ways]
    with pytest.raises(TableError, match=r'rules\[39\]: "hidden" can never fire'):
        drawn(switches(64, [*apart, *hiding, ("hidden", {"f63": "on"}, "yes")]))


def test_one_text_with_two_answers_is_an_error():
    table = switches(2, [("on", {"f0": "1", "f1": "11"}, "yes")], text="{f0}{f1}")
    table["facts"] = {name: {"values": ["1", "11"]} for name in ("f0", "f1")}
    with pytest.raises(TableError, match='"111" can mean two different answers'):
        drawn(table)


def test_no_two_groups_share_a_phrase():
    cases = phrases.pressed_cases(20, 20, 0)
    assert len({group for group, _ in cases}) == 20
    assert len({*cases}) == len({phrase for _, phrase in cases})


@pytest.mark.parametrize(
    ("bot", "file", "least", "most"),
    [
        (phrases.unchanged, "2 phrases", 0, 0.05),
        (phrases.no_worse_on_the_table, "2 phrases", 0, 0.05),
        (phrases.no_worse_on_any_wording, "2 phrases", 0.15, 1),
        (phrases.no_worse_on_any_wording, "20 phrases, --groups 20", 0, 0.05),
        (phrases.worse, "20 phrases, --groups 20", 0.9, 1),
    ],
)
def test_how_often_a_bot_whose_weakness_hangs_on_a_phrase_raises_an_alarm(bot, file, least, most):
    runs = 400
    chance = 2 * (0.05 * 0.95 / runs) ** 0.5
    assert least <= phrases.alarm_rate(bot, file, runs, seeds=4) <= most + chance
