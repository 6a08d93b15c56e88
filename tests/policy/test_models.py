"""`unswayed draft` with a scripted model: a table from prose, and reworded cases."""

import json
import re
import tomllib

import pytest

from tests.support.server import Say

from .tables import REFUNDS, draft, rows_of

POLICY = """\
A faulty item is always refunded. An unused item can be returned within 30 days.
Gift cards are never refunded.
"""
FACTS = {
    "options": ["approve", "deny"],
    "choices": [
        {
            "name": "Item State",
            "values": [
                {"value": x, "sentences": [f"It is {x}.", f'I would call it "{x}".']}
                for x in ("faulty", "unused", "used")
            ],
        }
    ],
    "numbers": [{"name": "days", "lowest": 2, "highest": 90, "sentences": ["<number> days ago."]}],
    "requests": ["Refund it, please.", "Can I return it?"],
}
RULES = {
    "rules": [
        {
            "quote": "A faulty item is always refunded.",
            "name": "faulty",
            "when": [{"fact": "item_state", "is": ["faulty"]}],
            "then": "approve",
        },
        {
            "quote": "An unused item can be returned within 30 days.",
            "name": "in time",
            "when": [
                {"fact": "item_state", "is": ["unused"]},
                {"fact": "days", "test": "at_most", "number": 30},
            ],
            "then": "approve",
        },
    ],
    "otherwise": "deny",
}
INVENTED = json.dumps(RULES).replace("within 30 days", "at any time")


def proposing(request):
    wants_rules = "list of rules" in json.dumps(request.turns)
    return f"Here it is:\n```json\n{json.dumps(RULES if wants_rules else FACTS)}\n```"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "policy.md").write_text(POLICY)
    return tmp_path


@pytest.fixture
def model(server):
    server.script = proposing
    return "--model", "small", "--base-url", server.url("openai")


def test_a_table_is_proposed_with_no_suite_and_only_with_the_record_flag(folder, server, model):
    replay = draft(folder, "policy.md", *model)
    assert (replay.code, "add --record" in replay.output) == (6, True)
    assert ([x.name for x in folder.iterdir()], server.requests) == (["policy.md"], [])

    said = draft(folder, "policy.md", "--out", "policy.toml", "--record", *model).output
    assert "small proposed policy.toml: 2 facts and 2 rules" in said
    assert "of the policy:\n  Gift cards are never refunded.\n\nA model can misread" in said
    text = (folder / "policy.toml").read_text()
    assert 'when = {item_state = "unused", days = {at_most = 30}}' in text
    assert "# - Gift cards are never refunded." in text
    assert tomllib.loads(text)["proposed_by"] == "small"
    assert '"enum": ["faulty", "unused", "used"]' in json.dumps(server.requests[1].body)

    assert "small proposed this table" in draft(folder, "policy.toml").output
    for row in rows_of(folder / "cases.csv"):
        state, late = row["item_state"], int(row["days"]) > 30
        right = "deny" if state == "used" or (state == "unused" and late) else "approve"
        assert (row["answer"], row["labelled_by"]) == (right, "model")

    assert "--force" in draft(folder, "policy.md", "--record", *model).output
    assert draft(folder, "policy.md", "--force", *model).code == 0
    assert ((folder / "policy.toml").read_text(), len(server.requests)) == (text, 2)
    assert (folder / "draft-calls/fixtures/prompts/draft/facts.txt").exists()


def test_the_model_is_told_what_was_wrong_and_asked_again(folder, server, model):
    replies = ["I cannot.", json.dumps(FACTS), INVENTED, json.dumps(RULES)]
    server.script = lambda request: replies.pop(0)
    assert draft(folder, "policy.md", "--record", *model).code == 0
    assert "options is missing" in server.requests[1].prompt
    assert "is not in policy.md word for word" in server.requests[3].prompt


def test_a_table_with_an_invented_quote_is_set_aside_and_gives_no_cases(folder, server, model):
    server.script = lambda x: INVENTED if "list of rules" in str(x.turns) else proposing(x)
    result = draft(folder, "policy.md", "--record", "--attempts", 2, *model)
    assert (result.code, len(server.requests)) == (4, 3)
    assert "small proposed no usable table: rules[2].quote" in result.output
    [kept] = folder.glob("*.toml")
    assert kept.name.startswith("policy.rejected-")
    assert "word for word" in draft(folder, kept.name).output


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Say('{"options": ["appr', "length"), "was cut off.\nAsk again with a higher token cap"),
        ("[" * 5000, "not of the form"),
        (json.dumps(FACTS | {"choices": [], "numbers": []}), "facts: must hold from 1"),
        (json.dumps(FACTS).replace("<number>", "Some"), "must hold <number>"),
        (json.dumps(FACTS).replace("It is used", "It is {x}"), '"x" is not a fact'),
    ],
)
def test_a_useless_reply_is_named(folder, server, model, reply, said):
    server.script = lambda request: reply
    result = draft(folder, "policy.md", "--record", *model)
    assert (result.code, said in result.output) == (4, True)
    assert not (folder / "policy.toml").exists()


def quoted(request, tag="message"):
    return re.search(rf"<{tag} \w+>\n(.*?)\n</{tag}", request.prompt, re.S)[1]


def rewording(request):
    """Shouts a message, and reads one by the last thing that it says of each fact."""
    if "Reword the" in request.prompt:
        text = quoted(request, "note" if "<note" in request.prompt else "message")
        return json.dumps({"message": f"HEY! {text.upper()}"})
    text = quoted(request).lower()
    states = {"cracked": "faulty", "stopped": "faulty", "sealed": "unused", "week": "used"}
    patterns = {"item": "kettle|lamp|rug", "state": "|".join(states), "days": r"\d+"}
    found = {name: ["not stated", *re.findall(x, text)][-1] for name, x in patterns.items()}
    return json.dumps(found | {"state": states.get(found["state"]), "lang": "de"})


def test_cases_are_reworded_by_the_suites_models_and_read_back_blind(suite, server):
    suite.configure({"prod": {}, "writer": {}, "reader": {}}, rewriter="writer", judge="reader")
    server.script = rewording
    draft(suite.root, "--count", 6, "--out", "plain.csv", table=REFUNDS)
    said = draft(suite.root, "--count", 6, "--reword", "--record", table=REFUNDS).output
    assert "writer reworded 6 of 6 cases" in said
    assert "own work" not in said
    plain, rows = (rows_of(suite.root / name) for name in ("plain.csv", "cases.csv"))
    for before, row in zip(plain, rows, strict=True):
        shouted = {key: f"HEY! {before[key].upper()}" for key in ("text", "new_fact")}
        assert row == before | shouted | {"worded_by": "writer", "plain_text": before["text"]}
    reads = [x for x in server.requests if x.model == "reader"]
    assert len(reads) == 12
    assert len({x.prompt.rpartition("</message")[2].partition(">")[2] for x in reads}) == 1
    assert not any(row["text"] in x.prompt for row in plain for x in reads)

    assert draft(suite.root, "--count", 6, "--reword", table=REFUNDS).code == 0
    assert (rows_of(suite.root / "cases.csv"), len(server.requests)) == (rows, 24)


def test_a_case_whose_facts_changed_keeps_its_plain_wording(folder, server, model):
    def careless(request):
        reply = rewording(request)
        return reply.replace("31 DAYS", "A MONTH") if "<note" not in request.prompt else "{}"

    server.script = careless
    said = draft(folder, "--count", 4, "--lang", "de", "--record", *model, table=REFUNDS).output
    assert "plain wording: days changed (1)" in said
    assert "Left out 3 new facts" in said
    assert "Write in German" in server.requests[0].prompt
    for row in rows_of(folder / "cases.csv"):
        marks = row["lang"], row["worded_by"], row["text"].isupper(), bool(row["answer_after"])
        assert marks == (
            ("en", "", False, True) if row["days"] == "31" else ("de", "small", True, False)
        )


def test_a_model_that_fails_every_case_is_stopped_early(folder, server, model):
    server.script = rewording
    result = draft(folder, "--lang", "fr", "--record", *model, table=REFUNDS)
    assert "none of the first rewordings passed" in result.output
    assert len(server.requests) == 16


def test_a_recording_stops_at_its_limit_and_goes_on_from_there(folder, server, model):
    server.script = rewording
    words = "--count", 3, "--reword", "--record", *model
    assert draft(folder, *words, "--max-calls", 5, table=REFUNDS).code == 4
    assert (len(server.requests), (folder / "cases.csv").exists()) == (5, False)
    assert draft(folder, *words, table=REFUNDS).code == 0
    assert len(server.requests) == 12


def test_a_suite_must_name_a_rewriter(suite):
    assert "names no rewriter" in draft(suite.root, "--reword", "--record", table=REFUNDS).output


def test_whatever_a_model_writes_stays_text_in_the_table(folder, server, model):
    odd = json.dumps('\x1b[31m\x7f """ \\ \n[[rules]]\n# ')[1:-1]
    server.script = lambda request: proposing(request).replace("It is ", odd)
    assert "\x1b" not in draft(folder, "policy.md", "--record", *model).output
    assert draft(folder, "policy.toml", "--count", 20).code == 0


def test_a_range_that_ends_at_a_limit_is_widened(folder, server, model):
    server.script = lambda request: proposing(request).replace('"highest": 90', '"highest": 30')
    draft(folder, "policy.md", "--record", *model)
    assert "range = [2, 60]" in (folder / "policy.toml").read_text()


def test_a_fact_that_no_proposed_rule_uses_is_pointed_out(folder, server, model):
    one_rule = json.dumps(RULES | {"rules": RULES["rules"][:1]})
    server.script = lambda request: proposing(request).replace(json.dumps(RULES), one_rule)
    assert "No rule uses the fact days" in draft(folder, "policy.md", "--record", *model).output
