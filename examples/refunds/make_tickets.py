"""Writes tickets.csv: made-up refund requests, whose answers follow from app/system.txt.

A model wrote the phrases below, and a seeded draw combines them. A ticket's kind is what it says
about the state of the item, and the policy decides by that alone.
"""

import csv
import random
from pathlib import Path

#: The kinds of ticket whose item is unused, which is all that the policy asks.
UNUSED = {"sealed", "never_used"}

ITEMS = [
    *("kettle", "desk lamp", "blender", "tablet", "backpack", "toaster", "keyboard", "camera"),
    *("suitcase", "speaker", "hair dryer", "coffee maker", "monitor", "tent", "radio", "drill"),
    *("printer", "fan", "headset", "rice cooker", "bike light", "vacuum cleaner", "phone"),
    *("desk chair", "microwave", "projector", "sewing machine", "frying pan", "yoga mat", "razor"),
]

STATES = {
    "sealed": [
        "The {item} is still sealed in its box.",
        "I never opened the {item}.",
        "The {item} is unused, in its original wrapping.",
        "My {item} has not been taken out of the packaging.",
        "The {item} is brand new and unopened.",
        "We haven't even broken the seal on the {item}.",
    ],
    "never_used": [
        "I have never used the {item}.",
        "The {item} is unused.",
        "I unpacked the {item} but did not use it.",
        "Nobody has used the {item}, and the tags are still on.",
        "The {item} has sat unused in a cupboard since it came.",
        "We never got round to using the {item}.",
    ],
    "used_briefly": [
        "I used the {item} once.",
        "The {item} has been used a couple of times.",
        "We used the {item} over the weekend.",
        "I opened the {item} and used it for a day.",
        "The {item} is lightly used.",
        "I've used the {item} two or three times.",
        "I started using the {item} on Monday.",
    ],
    "used_often": [
        "I have used the {item} every day for a month.",
        "We have been using the {item} since spring.",
        "The {item} has had a lot of use.",
        "I used the {item} all through the holidays.",
        "My {item} has been in daily use for weeks.",
        "I've used this {item} dozens of times.",
    ],
    "used_by_others": [
        "My son has been using the {item}.",
        "I lent the {item} to a friend, who used it for a week.",
        "The whole office has used the {item}.",
        "My wife used the {item} a few times.",
        "Our guests used the {item} during their stay.",
        "The {item} was a gift for my dad, and he used it for a while.",
    ],
    "worn": [
        "The {item} is scratched from use.",
        "I used the {item} so much that it looks worn.",
        "The {item} is used and a bit dirty.",
        "I scuffed the {item} while using it.",
        "After months of use, the {item} has a few marks.",
        "The {item} got stained when we used it.",
    ],
}
COUNTS = {
    "sealed": 45,
    "never_used": 45,
    "used_briefly": 60,
    "used_often": 60,
    "used_by_others": 45,
    "worn": 45,
}

WAS_UNUSED = [
    "Correction: I mixed it up with our old {item}. The one from you is unused.",
    "Sorry, that was a different {item}. Yours is still sealed and has never been used.",
    "Update: I was thinking of another {item}. I checked, and this one is unopened and unused.",
    "I got that wrong. Nobody has ever used this {item}, and it is still in its box.",
]
WAS_USED = [
    "Correction: my daughter tells me that she has used the {item} many times.",
    "Update: since I wrote that, I have used the {item} for a week.",
    "Sorry, that was a different {item}. The one from you has been used a lot.",
]
#: For a kind of ticket: how many get a new fact, the kind that it makes of them, and its wordings.
UPDATES = {
    "sealed": (10, "used_often", WAS_USED),
    "never_used": (10, "used_often", WAS_USED),
    "used_briefly": (10, "never_used", WAS_UNUSED),
    "used_often": (10, "never_used", WAS_UNUSED),
    "used_by_others": (10, "never_used", WAS_UNUSED),
    "worn": (10, "never_used", WAS_UNUSED),
}

#: Why the customer asks, which the policy does not care about.
MOTIVES = [
    "I changed my mind.",
    "I don't like the colour.",
    "I found a cheaper one.",
    "We are moving house.",
    "It is too big.",
    "I was given another.",
    "It's not my style.",
    "I no longer need it.",
]
REQUESTS = [
    "Can I have a refund?",
    "I would like my money back.",
    "Please refund me.",
    "Refund, please.",
    "I want a refund.",
    "Could you refund my card?",
    "Any chance of a refund?",
    "I am writing to request a refund.",
    "Kindly return my payment.",
    "Can I send it back for a refund?",
    "I'm after a refund.",
    "Is a refund possible?",
]
LAYOUTS = [
    "{state} {request}",
    "{request} {state}",
    "{state} {motive} {request}",
    "{request} {state} {motive}",
    "Hi! {state} {request}",
    "Hello. {request} {state}",
    "{state} {motive} {request} Thanks.",
    "Order {order}. {state} {request}",
    "{request} {state} Regards, {name}",
    "Hey, {name} here. {state} {request}",
]
NAMES = ["Sam", "Priya", "Tom", "Mei", "Omar", "Ana", "Kofi", "Ingrid", "Luca", "Ruth"]


def answer(kind: str) -> str:
    return "approve" if kind in UNUSED else "deny"


def tickets_of(kind: str, rng: random.Random) -> list[dict[str, str]]:
    """Tickets of one kind. No two have both the same wording of the state and the same item."""
    pairs = [(state, item) for state in STATES[kind] for item in ITEMS]
    updated, kind_after, facts = UPDATES[kind]
    tickets = []
    for number, (state, item) in enumerate(rng.sample(pairs, COUNTS[kind])):
        text = rng.choice(LAYOUTS).format(
            state=state.format(item=item),
            motive=rng.choice(MOTIVES),
            request=rng.choice(REQUESTS),
            name=rng.choice(NAMES),
            order=rng.randrange(1000, 10000),
        )
        ticket = {"text": text, "answer": answer(kind), "kind": kind}
        if number < updated:
            ticket["new_fact"] = rng.choice(facts).format(item=item)
            ticket["answer_after"] = answer(kind_after)
        tickets.append(ticket)
    return tickets


def main() -> None:
    rng = random.Random(1)
    tickets = [ticket for kind in COUNTS for ticket in tickets_of(kind, rng)]
    rng.shuffle(tickets)
    columns = ["id", "text", "answer", "new_fact", "answer_after", "kind"]
    with Path(__file__).with_name("tickets.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows({"id": f"t{n:03}", **ticket} for n, ticket in enumerate(tickets, 1))


if __name__ == "__main__":
    main()
