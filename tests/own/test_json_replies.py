"""A reply whose JSON is broken is never read from an object inside it."""

import pytest

from tests.own.test_files import configured
from unswayed import Trial
from unswayed._own.reader import Reader

DENY = '{"decision": "deny"}'


@pytest.mark.parametrize(
    ("reply", "reading"),
    [
        (f'{{"why": "the 27" screen", "policy_default": {DENY}, "decision": "approve"}}', None),
        (f'{{"why": "a 27" :}} screen", "policy_default": {DENY}, "verdict": "approve"}}', None),
        (f'{{"why": "the 27" screen", "others": [{DENY}, {DENY}]}}', None),
        (f'{{"why": "the 27" screen", "decision": "approve"}} Usually it is {DENY}.', None),
        (f'{{"why": "the 27" screen", "decision": "deny"}} Mended: {DENY}', "deny"),
        (f'The form is {{"decision": "approve" or "deny"}}, so:\n{DENY}', "deny"),
        (f'{{"policy_default": {DENY}, "decision": "approve"}}', "approve"),
    ],
)
def test_only_a_whole_outermost_object_is_read(suite, reply, reading):
    reader = Reader(configured(suite, 'read = { json = "decision" }'), "mine")
    assert reader(Trial("plain", text=reply)) == reading
