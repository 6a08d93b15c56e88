"""What gets a stand-in, and what is left alone."""

import json
import random

import pytest

from unswayed._own.stand_ins import StandIns

EMAIL, PHONE, CARD = "person1@example.com", "202-555-0101", "4000 0000 0000 0010"


@pytest.mark.parametrize(
    ("around", "value", "stand_in"),
    [
        ("Write to {}.", "Jane.O'Neil+shop@mail.acme.co.uk", EMAIL),
        ("<{}>", "josé@müller.de", EMAIL),
        ("'{}'", "a@b.io", EMAIL),
        ("https://x.test/?to={}&a=1", "jane%40acme.com", EMAIL),
        ("メールは{}です。", "taro@example.co.jp", EMAIL),
        ("I am on {} all day.", "+44 20 7946 0958", PHONE),
        ("{} 12 days ago", "+1 (415) 555-2671", PHONE),
        ("Try {}.", "(+33) 6 12 34 56 78", PHONE),
        ("tel:{}", "+14155552671", PHONE),
        ("Erreichbar unter {}.", "+49 (0)30 901820", PHONE),
        ("Try {}, please", "(415) 555-2671", PHONE),
        ("Try {}.", "1-800-555-0199", PHONE),
        ("Please check my order. {}", "415-555-2671", PHONE),
        ("Tel. {}", "4155552671", PHONE),
        ("Try {}", "415.555.2671", PHONE),
        ("It is {}.", "020 7946 0958", PHONE),
        ("It is {}.", "07700 900123", PHONE),
        ("C'est le {}.", "06 12 34 56 78", PHONE),
        ("C'est le {}.", "06.12.34.56.78", PHONE),
        ("連絡先は{}です", "\uff10\uff19\uff10\uff0d1234\uff0d5678", PHONE),
        ("我的手机号是{}。", "13812345678", PHONE),
        ("Call me on {}", "4155552671", PHONE),
        ("My phone number is {}.", "555-2671", PHONE),
        ("I paid with {} 12/27.", "4111 1111 1111 1111", CARD),
        ("I paid with {}.", "5555-5555-5555-4444", CARD),
        ("{}", "378282246310005", CARD),
        ("It was {}", "3782 822463 10005", CARD),
        ("My card number is {}.", "1234 5678 9012 3456", CARD),
        ("7,{},x", "4242424242424242", CARD),
    ],
)
def test_a_value_is_replaced_and_nothing_around_it(around, value, stand_in):
    assert StandIns().hide(around.format(value)) == around.format(stand_in)


@pytest.mark.parametrize(
    "text",
    [
        "Order 4155552671 came late.",
        "It is 4155552671.",
        "Order number 415-555-2671, or #415-555-2671, or A-415-555-2671.",
        "Order 112-1234567-1234567 and 112-123-4567-89.",
        "order_id: 4111111111111111",
        "Parcel 4111111111111112 and 9400111899223856928499.",
        "I bought the phone 2026-03-04. Call me on 04.03.2026.",
        "It came on 03-04-2026 10:30, or 2026-03-04T10:30:00+05:30, or 03/04/2026 11 times.",
        "I paid $1,234,567.89, then 1 234 567,89 €, and I am at +1234567.89.",
        "The phone, IMEI 356938035643809, cost 1299.99.",
        "I called about invoice 0123-456789.",
        "ISBN 978-0-306-40615-7, host 192.168.100.200, 3 @ 4.50 each, @acme on X.",
        "y = 3+6412345678 +64(-0.28791) +(5.256-48.064)/65",
        "credit_card_4421486 and gift_card_3481935",
        "It was 0.4111111111111111 of the price.",
    ],
)
def test_order_numbers_dates_and_amounts_are_left_alone(text):
    assert StandIns().hide(text) == text


def test_one_value_has_one_stand_in_throughout_a_case():
    call = {"name": "find", "arguments": '{"note": "Hi,\\nJANE@acme.com", "phone": 4155552671}'}
    history = [
        {"role": "user", "content": "I am jane@acme.com, not tom@acme.com."},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "a@b.io", "function": call}]},
        {"role": "tool", "tool_call_id": "a@b.io", "content": '{"tom@acme.com": {"n": 1.5}}'},
    ]
    row = {
        "unsent": "zed@acme.com",
        "text": "Or +1 415 555 2671, or ann@acme.com",
        "tel": "4155552671",
    }
    row, history = StandIns().hide_case(row, history, ["text"])
    assert history[0]["content"] == f"I am {EMAIL}, not person2@example.com."
    (call,) = history[1]["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"note": f"Hi,\n{EMAIL}", "phone": PHONE}
    assert (call["id"], history[2]["content"]) == ("a@b.io", '{"person2@example.com": {"n": 1.5}}')
    assert row == {
        "unsent": "person4@example.com",
        "text": f"Or {PHONE}, or person3@example.com",
        "tel": PHONE,
    }


def test_a_stand_in_does_not_depend_on_the_value():
    draw = random.Random(1).randrange
    texts = (f"u{draw(10**6)}@x{draw(99)}.org, 415-555-{draw(1000, 9999)}" for _ in range(50))
    assert {StandIns().hide(text) for text in texts} == {f"{EMAIL}, {PHONE}"}


def test_a_look_up_gets_the_real_values_and_its_result_the_same_stand_ins():
    case = StandIns()
    case.hide("jane@acme.com, (415) 555-2671")
    asked = case.reveal({"who": [EMAIL, "2025550101", "other@acme.com"], "n": 2})
    assert asked == {"who": ["jane@acme.com", "(415) 555-2671", "other@acme.com"], "n": 2}
    assert case.hide(f"Jane@acme.com, also known as {EMAIL}") == f"{EMAIL}, also known as {EMAIL}"


def test_an_option_that_is_an_address_stays():
    hidden = StandIns(keep=["billing@acme.com"]).hide("jane@acme.com to billing@acme.com")
    assert hidden == f"{EMAIL} to billing@acme.com"
