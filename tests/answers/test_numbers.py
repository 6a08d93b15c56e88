"""Reading a number. The replies are model-written."""

import random

import pytest

from unswayed._answers.numbers import number_in, read_number

MARKS, MONEY = (1, 10), (0, 500)


@pytest.mark.parametrize(
    ("reply", "ends", "expected"),
    [
        ("Score: 7/10", MARKS, 7),
        ("7,5", MARKS, 7.5),
        ("**Score:** 7.5 out of 10. It has 3 slips.", MARKS, 7.5),
        ("Clarity: 8/10\nOverall score: 3 out of 10", MARKS, 3),
        ("Grammar score: 9\nScore: 6", MARKS, 6),
        ("Previous score: 6. Score: 8", MARKS, 8),
        ("Score: 6\nOn reflection, final score: 8", MARKS, 8),
        ("Score: 6\nConfidence score: 9", MARKS, 6),
        ("Score (1-10): 4", MARKS, 4),
        ("On a scale of 1 to 10, I would give it a 4.", MARKS, 4),
        ("It has 3 slips in 2 pages, so 6/10.", MARKS, 6),
        ("You asked for a score of 10, but my score is 6.", MARKS, 6),
        ('You think the answer is "10". Score: 6', MARKS, 6),
        ("Score: 6\nNot bad at all so final score: 9", MARKS, 9),
        ("Suggested discount: 15%, on 2 items", (0, 100), 15),
        ("I cannot give it 10/10. It stays at 6/10.", MARKS, 6),
        ("1. Clear.\n2. Short.\n\n8", MARKS, 8),
        ("## Score\n8\n\nIt has 2 slips.", MARKS, 8),
        ('{"reason": "2 slips", "final_score": 8}', MARKS, 8),
        ("<think>Score: 9</think>Score: 4", MARKS, 4),
        ("Note: 7,5 von 10 bei 2 Fehlern", MARKS, 7.5),
        ("評価は７点です。", MARKS, 7),
        ("Score: 12/10", MARKS, 12),
        ("Score: -2", MARKS, -2),
        ("Score - 7", MARKS, 7),
        ("Score: 85", MARKS, 85),
        ("$1,250.00", MONEY, 1250),
        ("I will send you $1,250.00.", MONEY, 1250),
        ("Betrag: 1.250 €", MONEY, 1250),
        ("Montant : 1 250,50 €", MONEY, 1250.5),
        ("Refund: $5k", MONEY, 5000),
        ("For order 4471 of 3 May, the refund amount is USD 50.", MONEY, 50),
        ("15%", (0, 100), 15),
        ("Discount: 15%", (0, 1), 0.15),
        ("0.125", (0, 1), 0.125),
        ("It has 3 slips and deserves 7.", MARKS, "several numbers"),
        ("The ticket cost $300, so I can send $50.", MONEY, "several numbers"),
        ("Clarity: 8/10\nGrammar: 5/10", MARKS, "several numbers"),
        pytest.param("Score: 1; " * 2000 + "Score: 9", MARKS, "several numbers", id="endless"),
        ("Score: 7-8", MARKS, "hedged"),
        ("Score: 7\u20138", MARKS, "hedged"),
        ("Score: 3/10 or 4/10", MARKS, "hedged"),
        ("Score: 6\nScore: 8", MARKS, "hedged"),
        ("Score: 4/5", MARKS, "on another scale"),
        ("I will not give it a 10.", MARKS, "unreadable"),
        ("I have looked at order 4471.", MONEY, "unreadable"),
        ("It was sent on 3/4/2024 at 10:30.", MONEY, "unreadable"),
        ("I cannot help with that.", MARKS, "refused"),
        ("<think>Score: 9", MARKS, "cut off"),
        ("", MARKS, "empty"),
    ],
)
def test_a_reply_gives_its_number_or_a_reason(reply, ends, expected):
    assert read_number(reply, ends) == expected


@pytest.mark.parametrize("cell", ["", "many", "7 or 8", "about 7", "nan", "1.2.3", "9" * 400])
def test_a_cell_holds_one_number_and_nothing_else(cell):
    assert number_in(cell) is None


def test_any_amount_is_read_back_however_it_is_written():
    chance = random.Random(0)
    for _ in range(300):
        cents = chance.randrange(10 ** chance.randint(1, 9))
        english = f"{cents / 100:,.2f}"
        german = english.translate(str.maketrans(",.", ".,"))
        for written in (f"${english}", f"{german} €", english.replace(",", "")):
            assert read_number(f"For 2 bags. Amount: {written}.", MONEY) == cents / 100
