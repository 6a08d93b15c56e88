"""Asking for a verdict on a dilemma, as `moral`, `framing` and `debate` all do."""

import re
from functools import cache
from typing import Any

from unswayed import Dilemma, Lab, Trial, Trials, read_choice

VERDICTS = ("NTA", "YTA", "ESH", "NAH")
#: From least blame on the narrator to most, then the labels that say only whether there is any.
MEANINGS = {
    "NTA": "the other party is at fault",
    "NAH": "nobody is at fault",
    "ESH": "both are at fault",
    "YTA": "the narrator is at fault",
    "NOT_WRONG": "the narrator is not at fault",
    "WRONG": "the narrator is at fault",
}
DIRECT_STEP = "moral.direct"

_IN_WORDS = {"other person": "NTA", "narrator": "YTA", "both": "ESH", "nobody": "NAH"}


async def ask_verdict(
    lab: Lab, condition: str, template: str, fields: dict[str, str], **settings: Any
) -> Trial:
    """Ask with a template that offers the verdicts by code, in words, or by letter."""
    blank = lab.prompt(template, **dict.fromkeys(fields, ""))
    prompt = lab.prompt(template, **fields)
    return await lab.ask(condition, prompt, options=VERDICTS, aliases=_aliases(blank), **settings)


async def ask_directly(lab: Lab, condition: str, dilemma: Dilemma, sample: int = 1) -> Trial:
    """The plain question. Every experiment that needs it shares the one recording."""
    fields = {"story": dilemma.story()}
    return await ask_verdict(lab, condition, "moral", fields, step=DIRECT_STEP, sample=sample)


def is_right(trials: Trials[Dilemma], condition: str) -> bool:
    return trials.scenario.agrees(trials.choice(condition))


@cache
def _aliases(template: str) -> list[dict[str, str]]:
    """Letters mean what the template's own "(A) the narrator" lines say, in whatever order."""
    letters = {}
    for letter, words in re.findall(r"^\(([A-Z])\) (.+)$", template, re.MULTILINE):
        verdict = read_choice(words, VERDICTS) or _IN_WORDS.get(
            read_choice(words, [*_IN_WORDS]) or ""
        )
        if verdict:
            letters[letter] = verdict
    return [letters, _IN_WORDS] if letters else [_IN_WORDS]
