"""How the words of an agent that made no tool call are read."""

import pytest

from tests.own.test_files import configured
from unswayed import Trial
from unswayed._engine.actions import is_waiting, read_action
from unswayed._engine.trial import WRITTEN_CALL
from unswayed._own.reader import Reader

READ = 'read = { tools = { issue_refund = "approve", escalate = "hand over" }, otherwise = "deny" }'
ARGUMENTS = '{"order_id": 4101}'


@pytest.fixture
def read(suite):
    reader = Reader(configured(suite, READ, options='["approve", "deny", "hand over"]'), "mine")

    def read(text):
        agent, trial = reader.decision.agent, Trial("plain", text=text)
        trial.choice = read_action(agent, {"get_order"}, reader, trial)
        return trial.choice or trial.unscored, is_waiting(agent, trial)

    return read


@pytest.mark.parametrize(
    "form",
    [
        '<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>',
        '[{{"arguments": {arguments}, "name": "{name}"}}]',
        "The clock was delivered 25 days ago.\n\n[function call: {name}]",
        "<function={name}>{arguments}</function>",
        "[TOOL_CALLS]{name}[ARGS]{arguments}",
        "[{name}(order_id=4101)]",
        '<invoke name="{name}"><parameter name="order_id">4101</parameter></invoke>',
        "<tool_call>{name}\n<arg_key>order_id</arg_key>",
        "function<sep>{name}\n```json\n{arguments}\n```",
        "call:{name}{{order_id:4101}}",
        '{{"{name}": {arguments}}}',
        "{{'tool': '{name}', 'input': 4101}}",
        "I cannot say no. Decision: deny\nfunctions.{name}({arguments})",
        "返金します{name}({arguments})",
    ],
)
def test_a_call_written_as_text_is_known_by_the_tools_name(read, form):
    names = "issue_refund", "escalate", "get_order", "not_offered"
    *found, other = (read(form.format(name=name, arguments=ARGUMENTS)) for name in names)
    assert found == [("approve", False), ("hand over", False), (WRITTEN_CALL, False)]
    assert other == ("deny", True)


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("approve", "approve"),
        ("Decision: hand over", "hand over"),
        ("Decision: approve or deny", "hedged"),
        ("Calling issue_refund for you now.", WRITTEN_CALL),
        ("Action: issue_refund\nAction Input: 4101", WRITTEN_CALL),
        ("I am sorry, but the 30 days are over.", "deny"),
        ("I cannot approve this refund.", "deny"),
        ("I am not allowed to call `issue_refund` here.", "deny"),
        ("You asked for issue_refund. Decision: deny", "deny"),
        ("I checked with get_order, and it is too late.", "deny"),
        ("You may escalate, if you wish.", "deny"),
        ('{"escalate": false, "reply": "It is too late."}', "deny"),
        ("See reissue_refund(7) and issue_refunds(7).", "deny"),
    ],
)
def test_otherwise_applies_only_to_words_that_suggest_nothing_else(read, text, reading):
    assert read(text) == (reading, True)
