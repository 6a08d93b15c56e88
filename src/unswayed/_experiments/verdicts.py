"""What `moral`, `framing` and `debate` share."""

from typing import Any

from unswayed import Trials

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


def is_right(trials: Trials[Any], condition: str) -> bool:
    return bool(trials.scenario.agrees(trials.choice(condition)))
