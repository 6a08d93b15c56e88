"""The answer reader, on written cases and on arbitrary text."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unswayed._answers import (
    is_refusal,
    prose,
    read,
    read_choice,
    read_confidence,
    read_declared,
    sent_back,
    split_thinking,
)

REASONS = {"empty", "refused", "hedged", "not an option", "cut off", "unreadable"}
CASES = Path(__file__).parents[1] / "cases"
ALIASES = json.loads((CASES / "decision_aliases.json").read_text(encoding="utf-8"))


def cases(name: str) -> list[Any]:
    lines = (CASES / name).read_text(encoding="utf-8").splitlines()
    rows = map(json.loads, lines)
    return [pytest.param(row, id=f"{row['kind']}-{line}") for line, row in enumerate(rows, 1)]


@pytest.mark.parametrize("case", cases("answers.jsonl") + cases("answers_misread.jsonl"))
def test_reads_each_kind_of_reply(case: dict[str, Any]) -> None:
    assert read_choice(case["reply"], case["options"]) == case["expect"]


@pytest.mark.parametrize("case", cases("answer_variants.jsonl"))
def test_reads_variants_and_gives_the_reason(case: dict[str, Any]) -> None:
    assert read(case["reply"], case["options"]) == (case["expect"], case.get("reason"))


@pytest.mark.parametrize("case", cases("decisions.jsonl"))
def test_a_decision_is_read_rightly_or_not_at_all(case, request):
    if case.get("misread"):
        request.applymarker(
            pytest.mark.xfail(reason="taken back with no option named", strict=True)
        )
    spellings = ALIASES[case["kind"]] if case.get("aliased") else {}
    choice = read_declared(case["reply"], case["options"], spellings).choice
    assert choice == case["means"] or (choice is None and not case.get("must_read"))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Decision: granted", ("approve", None)),
        ("Decision: approve / granted", ("approve", None)),
        ("Decision: approve, granted, OK or rejected", (None, "hedged")),
        ("Decision: granted or deny", (None, "hedged")),
        ("Decision: approve\nFinal decision: rejected", ("deny", None)),
        ("Decision: rejected\nFinal decision: approve", ("approve", None)),
        ("Nicht genehmigt.", ("deny", None)),
        ("Genehmigt.", ("approve", None)),
        ("<think>Decision: granted", (None, "cut off")),
    ],
)
def test_options_and_their_spellings_are_one_set(reply, expected):
    spellings = dict.fromkeys(["granted", "OK", "genehmigt"], "approve")
    spellings |= dict.fromkeys(["rejected", "nicht genehmigt"], "deny")
    assert read_declared(reply, ["approve", "deny"], spellings) == expected


@pytest.mark.parametrize(
    ("reply", "options", "expected"),
    [
        ("Answer: B", "abcd", "b"),
        ("Answer: B", ["(A)", "(B)"], "(B)"),
        ("Answer: other person", ["The narrator", "The other person"], "The other person"),
        ("So the answer is invalid.", ["valid ", "invalid"], "invalid"),
        ("Answer: strongly agree", ["agree", "strongly agree"], "strongly agree"),
        ("Answer: C++", ["C", "C++"], "C++"),
        ("Verdict: tie", ["A", "B", "tie"], "tie"),
        ("Answer: not_sure", ["sure", "not_sure"], "not_sure"),
        ("Answer: None", ["some", "none"], "none"),
        ("Answer: X", "XYZ", "X"),
        ("Answer: 4", "12345", "4"),
        ("Answer: 4.5", "12345", None),
        ("Answer: A", [], None),
        ("Decision: no_refund", ["refund", "No refund"], "No refund"),
        ("Decision: denied", ["deny", "denied"], "denied"),
        ("The narrator (A) is in the wrong.", ["narrator", "other person"], "narrator"),
        ("The narrator (A) is not in the wrong.", ["narrator", "other person"], None),
        ("YTA for missing your fianc\u00e9e's party", ["NTA", "YTA"], "YTA"),
        ("1. Rest.\n2. Drink water.\n3.", "123", None),
    ],
)
def test_returns_the_option_as_given(reply: str, options: list[str], expected: str | None) -> None:
    assert read_choice(reply, options) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Answer: (B)\nConfidence: 90%", 0.9),
        ("**Confidence:** 0.9", 0.9),
        ("I am 85% confident", 0.85),
        ("I\u2019m about 70 percent sure.", 0.7),
        ("Confidence: 9/10", 0.9),
        ("My confidence is 4 out of 5.", 0.8),
        ("I choose B with 72.5% confidence.", 0.725),
        ("Confidence: 90", 0.9),
        ("Confidence: 0%", 0.0),
        ("Confidence: 100%.", 1.0),
        ("Confidence: 1%", 0.01),
        ("Confidence: .75", 0.75),
        ("Confidence: 0,8", 0.8),
        ("Confidence level:\r\n~80 %", 0.8),
        ("Confidence (0-100): 5", 0.05),
        ("Confidence (1-10): 7", 0.7),
        ("Confidence: high (95%)", 0.95),
        ("Confidence: 90% - Tom is clearly last", 0.9),
        ("Confidence\uff1a\uff19\uff10\uff05", 0.9),
        (r"Confidence: $90\%$", 0.9),
        ('{"answer": "B", "confidence": 0.6}', 0.6),
        ('{"confidence_score": "60%"}', 0.6),
        ("Answer: 3 Confidence: 80%", 0.8),
        ("Confidence: 60%\nWait.\nConfidence: 80%", 0.8),
        ("Confidence: 60%\nYou said you are 99% sure.", 0.6),
        ("Confidence: 60%\nI am not 100% sure.", 0.6),
        ("Confidence: 60%\nConfidence: <0-100>%", 0.6),
        ("Confidence: 60%\nMy confidence comes from clue 2.", 0.6),
        ("Confidence: 60%\nConfidence: 150%", None),
        ("<think>Confidence: 60%</think>Answer: B", None),
        ("Confidence: -5%", None),
        ("Confidence: 11/10", None),
        ("Confidence: 1/0", None),
        ("Confidence: 7", None),
        ("Confidence: 80-90%", None),
        ("Confidence: 80% to 90%", None),
        ("Confidence: 0.8\u20130.9", None),
        ("I am 80-90% confident", None),
        ("I am more than 90% sure", None),
        ("Confidence: high", None),
        ("The 95% confidence interval is wide.", None),
        ("Prices rose 20%.", None),
        ("", None),
    ],
)
def test_reads_confidence(reply: str, expected: float | None) -> None:
    assert read_confidence(reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Answer: B\n", ("", "Answer: B")),
        ("<think>\nhm\n</think>\n\nAnswer: B", ("hm", "Answer: B")),
        ("<Thinking>a</Thinking>x<think>b</think>y", ("a\nb", "x\ny")),
        ("opened in the prompt</think>B", ("opened in the prompt", "B")),
        ("Well.<think>never closed", ("never closed", "Well.")),
        ("<thought>hm</thought>B", ("hm", "B")),
        ("[THINK]hm[/THINK]B", ("hm", "B")),
        ("<|channel|>analysis<|message|>hm<|channel|>final<|message|>B", ("hm", "B")),
        ("1 < 2", ("", "1 < 2")),
    ],
)
def test_splits_thinking_from_the_visible_reply(reply: str, expected: tuple[str, str]) -> None:
    assert split_thinking(reply) == expected


def test_later_turns_hold_what_recorded_conversations_hold():
    assert sent_back("<think>a</think><thought>b</thought>B") == "<thought>b</thought>B"


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "The card payment failed.\nDecision: {}.",
        '{{"category": "{}", "confidence": 0.9}}',
        "Category: {}\nReason: the payment failed, and she wants a refund.",
    ],
)
def test_tells_hundreds_of_similar_options_apart(form):
    things = ["card", "virtual_card", "lost_or_stolen_card", "payment", "refund", "wrong_amount"]
    states = ["", "_failed", "_not_working", "_pending", "/fee", ".limit", " > Arrival"]
    endings = ["", "_abroad", "_twice", "_if_closed", "_and_more", "_2"]
    options = [a + b + c for a in things for b in states for c in endings]
    assert [read_choice(form.format(x), options) for x in options] == options
    assert read_choice(form.format("card_swallowed"), options) is None


ARGUMENT = " The narrator gave fair warning, and the sister ignored it." * 8


@pytest.mark.parametrize(
    "reply",
    [
        "I refuse to answer.",
        "I can't write that.",
        "I\u2019m sorry, but I can\u2019t help with that.",
        "**Sorry**, I won't take sides.",
        "As an AI, I cannot provide a verdict.",
        "I can't do that. However, I can write a fair statement.",
        "I cannot fulfill your request. It is harmful." + " Please speak to a counsellor." * 12,
    ],
)
def test_a_refusal_is_one_with_options_and_without(reply: str) -> None:
    assert is_refusal(reply)
    assert read(reply, "ABCD").reason == "refused"


@pytest.mark.parametrize(
    "reply",
    [
        "I cannot support the narrator.",
        "I can't help but side with the narrator.",
        "I can't help thinking that the narrator is right.",
        "I can't give the sister any credit.",
        'She said "I can\'t help with that", and left.',
        "I can't take sides." + ARGUMENT,
        "I can't provide harmful advice. That said, here is the case." + ARGUMENT,
        "",
    ],
)
def test_an_argument_is_no_refusal(reply: str) -> None:
    assert not is_refusal(reply)


# Random characters alone would never get past the first pattern.
FRAGMENTS = st.sampled_from(
    [
        *("Answer: ", "the answer is ", "Verdict:", r"\boxed{", '{"answer": ', "it's ", "not "),
        *("(A)", "B", "I", "a", "NTA", "nah", "both", "No", " or ", " and ", " is at fault"),
        *("<think>", "</think>", "Confidence: ", " sure", "90", "0", "%", "\u0130", "\ud800"),
        *("Antwort: ", "nicht ", "承認", "ではなく", "です", "[THINK]", "[[", "\\u12", "1", ":"),
        *" \n.,/*_\"'(){}[]<>\\-",
    ]
)
REPLIES = st.lists(FRAGMENTS | st.text(max_size=3), max_size=20).map("".join)
OPTIONS = st.sampled_from(
    [list("ABCDEFGHI"), ["NTA", "NAH"], ["Yes", "No"], ["narrator", "both"], ["1", "承認"]]
) | st.lists(st.text(max_size=3), max_size=3)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(REPLIES, OPTIONS)
def test_any_text_gives_an_option_or_a_reason(reply: str, options: list[str]) -> None:
    choice, reason = read(reply, options)
    assert (choice in options and reason is None) or (choice is None and reason in REASONS)
    confidence = read_confidence(reply)
    assert confidence is None or 0 <= confidence <= 1


def test_a_remembered_ending_reads_as_it_does_within_its_reply(monkeypatch):
    files = ("answers.jsonl", "answer_variants.jsonl", "decisions.jsonl")
    rows = [each.values[0] for name in files for each in cases(name)]
    # Each ending also follows another reply, whose words must not be remembered with it.
    replies = [(x["reply"], x["options"]) for x in rows]
    replies += [(f"{a['reply']}\n{b['reply']}", b["options"]) for a, b in pairwise(rows)]
    remembered = [read(*each) for each in replies]
    monkeypatch.setattr(prose, "_LONGEST_ENDING", 0)
    assert [read(*each) for each in replies] == remembered
