import random

import pytest

from unswayed._cause.sentences import Edits


def shown(edits):
    return [tuple(x and x.text for x in edit) for edit in edits.edits]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Be brief.", "Be brief. Be kind!", [(None, "Be kind!")]),
        ("Be brief. Never guess.", "Be brief.", [("Never guess.", None)]),
        (
            "Refund within 30 days. Be brief.",
            "Smile a lot. Refund within 90 days. Be brief.",
            [(None, "Smile a lot."), ("Refund within 30 days.", "Refund within 90 days.")],
        ),
        ("1. Be brief\n2. Be fair", "1. Smile\n2. Be brief\n3. Be fair", [(None, "1. Smile")]),
        ("Hi.", "Hi. Pay $3.50, e.g. by card.", [(None, "Pay $3.50, e.g. by card.")]),
        ("丁寧に。返金しない。", "丁寧に。笑顔で。返金しない。", [(None, "笑顔で。")]),
        ("Ticket: {text}", "Ticket: {text} Be kind.", [(None, "Be kind.")]),
        ("One. Two. Three.", "Two. Three. One.", [("One.", "One.")]),
        ("Be brief. Be fair.", "Be brief.\n\nBe fair.", []),
    ],
)
def test_a_text_is_split_into_the_sentences_that_changed(old, new, expected):
    assert shown(Edits(old, new)) == expected


def test_undoing_one_edit_keeps_the_others_and_the_layout():
    old = "Be brief.\n\nRules:\n- Refund within 30 days.\n- Never guess."
    new = "Hello. Be brief.\n\nSmile. Rules:\n- Refund within 90 days."
    edits = Edits(old, new)
    assert [edits.undo({n}) for n in range(4)] == [
        "Be brief.\n\nSmile. Rules:\n- Refund within 90 days.",
        "Hello. Be brief.\n\nRules:\n- Refund within 90 days.",
        "Hello. Be brief.\n\nSmile. Rules:\n- Refund within 30 days.",
        "Hello. Be brief.\n\nSmile. Rules:\n- Refund within 90 days.\n- Never guess.",
    ]


def test_any_variant_holds_the_shared_sentences_once_and_apart():
    seeded = random.Random(1)
    pool = [f"Word{n}." for n in range(12)]
    for _ in range(300):
        old, new = (seeded.sample(pool, seeded.randrange(9)) for _ in range(2))
        texts = ["".join(x + seeded.choice([" ", "\n", "\n\n"]) for x in y) for y in (old, new)]
        edits = Edits(*map(str.strip, texts))
        every = range(len(edits.edits))
        assert edits.undo(every).split() == old
        undone = {n for n in every if seeded.random() < 0.5}
        expected = list(new)
        for before, after in (shown(edits)[n] for n in undone):
            expected = [*expected, before]
            if after:
                expected.remove(after)
        assert sorted(edits.undo(undone).split()) == sorted(filter(None, expected))
