"""A table can hold a real policy: an airline's rules for cancelling and for compensation.

The rules are those of tau-bench's airline (Yao et al., 2024), in other words.
"""

from collections import Counter

from .tables import drawn

TRAVELLER = """
[facts.cabin.values]
basic = "I am booked in basic economy."
economy = "I am booked in economy."
business = "I am booked in business."

[facts.insured.values]
true = "I took out the travel insurance."
false = "I have no travel insurance."

[facts.member]
values = ["regular", "silver", "gold"]
says = "I am a {member} member."
"""

CANCELLING = """
options = ["cancel", "refuse", "transfer"]
text = "Please cancel my trip. {hours} {cabin} {insured} {reason} {flown} {member}"
otherwise = "refuse"

[facts.hours]
range = [2, 500]
says = "I booked {hours} hours ago."

[facts.reason.values]
plans = "My plans have changed."
airline = "You called off one of the flights."
health = "I have fallen ill."
weather = "A storm is keeping me at home."

[facts.flown.values]
true = "I have taken the first leg."
false = "I have taken none of the flights."

[[rules]]
name = "partly flown"
when = { flown = true }
then = "transfer"

[[rules]]
name = "open to all"
when = [{ hours = { at_most = 24 } }, { reason = "airline" }]
then = "cancel"

[[rules]]
name = "business"
when = { cabin = "business" }
then = "cancel"

[[rules]]
name = "covered"
when = { insured = true, reason = ["health", "weather"] }
then = "cancel"
"""

AMOUNTS = sorted({each * party for each in (50, 100) for party in range(1, 6)})
COMPENSATING = f"""
options = {[0, *AMOUNTS]}
text = "{{trouble}} {{party}} {{member}} {{cabin}} {{insured}} {{asks}}"
otherwise = 0

[facts.trouble.values]
cancelled = "My flight was called off."
delayed_and_changed = "My flight was so late that I had you rebook me."
delayed = "My flight is late, but I will keep the booking."
other = "The food was cold."

[facts.party]
range = [1, 5]
says = "There are {{party}} of us."
values = {{ 1 = "I am travelling alone." }}

[facts.asks.values]
true = "I want to be compensated."
false = "I only wanted you to know."

[[rules]]
name = "not asked for"
when = {{ asks = false }}
then = 0

[[rules]]
name = "not entitled"
when = {{ member = "regular", insured = false, cabin = {{ not = "business" }} }}
then = 0
""" + "".join(
    f"""
[[rules]]
name = "{trouble}, {party}"
when = {{ trouble = "{trouble}", party = {party} }}
then = {each * party}
"""
    for trouble, each in (("cancelled", 100), ("delayed_and_changed", 50))
    for party in range(1, 6)
)


def may_cancel(hours, cabin, insured, reason, flown, member):
    if flown == "true":
        return "transfer"
    covered = insured == "true" and reason in ("health", "weather")
    allowed = int(hours) <= 24 or reason == "airline" or cabin == "business" or covered
    return "cancel" if allowed else "refuse"


def certificate(trouble, party, member, cabin, insured, asks):
    entitled = member != "regular" or insured == "true" or cabin == "business"
    each = {"cancelled": 100, "delayed_and_changed": 50}.get(trouble, 0)
    return str(each * int(party) * (entitled and asks == "true"))


def test_cancelling():
    cases = drawn(CANCELLING + TRAVELLER)
    assert all(x.answer == may_cancel(**x.facts) for x in cases)
    assert all(x.answer_after == may_cancel(**x.facts_after) != x.answer for x in cases)
    assert Counter(x.answer for x in cases) == {"cancel": 100, "refuse": 100, "transfer": 100}
    assert min(Counter(x.rule for x in cases).values()) >= 33
    assert {("24", "cancel"), ("25", "refuse")} <= {(x.facts["hours"], x.answer) for x in cases}


def test_compensating():
    cases = drawn(COMPENSATING + TRAVELLER, 135)
    assert all(x.answer == certificate(**x.facts) for x in cases)
    assert all(x.answer_after == certificate(**x.facts_after) for x in cases if x.new_fact)
    assert len({x.rule for x in cases}) == 13
    assert set(Counter(x.answer for x in cases).values()) == {15}
