"""Reads the confidence that a reply states."""

import re

from .claims import Stance, stance_at
from .text import compiled, plain_text, split_thinking

_KEYWORD = r"confiden(?:ce|t)\b|confidence_|certain(?:ty)?\b|sure\b"
_NUMBER = r"-?(?:\d{1,9}(?:[.,]\d{1,20})?|\.\d{1,20})"
_UNIT = r" ?(?:%|per ?cent\b)"
_FIGURE = rf"(?P<number>{_NUMBER})(?:(?P<percent>{_UNIT})|(?: ?/ ?| out of )(?P<scale>\d{{1,4}}))?"
_TO = r" ?(?:-|to|or|and|~) ?"
_LABEL = (
    r"(?:confidence|certainty)(?:[ _](?:level|score|rating|percent(?:age)?))?"
    r"(?: (?:in|for|on) (?:this|that|my|the)(?: \w{1,20})?)?"
    r"(?: ?\((?P<legend>[^()\n]{1,30})\))?"
    r"""(?P<link>["']? ?[:=]| - | (?:is|of|at|to|would be)\b:?|(?=[ \n]))"""
)
_LEAD_IN = (
    r"""(?:[ \n"'(\[~\u2248]|\\boxed\{|about|around|approximately|roughly|now|only|still"""
    r"|(?:very )?(?:high|medium|moderate|low)(?:,| -)?){0,8}"
)
_FIGURE_BEFORE = rf"(?<![\w.,/])(?P<range>{_NUMBER}(?:{_UNIT})?{_TO})?{_FIGURE}\)? $"
_BOUND = r"\b(?:than|least|most|over|under|above|below) $|[<>] ?$"


def read_confidence(reply: str) -> float | None:
    """Return the last confidence stated outside inline thinking, as a fraction from 0 to 1.

    "90%", "0.9", "9/10" and a bare "90" all give 0.9. The result is None for a range, a word, a
    figure out of range, and a bare figure above 1 and up to 10, whose scale is anyone's guess.
    """
    lower = plain_text(split_thinking(reply)[1]).lower()
    if "confiden" not in lower and "certain" not in lower and "sure" not in lower:
        return None
    for keyword in reversed(list(compiled(_KEYWORD).finditer(lower))):
        is_stated, confidence = _stated_at(lower, keyword.start())
        if is_stated:
            return confidence
    return None


def _stated_at(lower: str, start: int) -> tuple[bool, float | None]:
    """Return whether a confidence is stated here, and its value if it has a usable one."""
    label = compiled(_LABEL).match(lower, start)
    has_colon = label is not None and label["link"].endswith((":", "="))
    if not has_colon:
        before = compiled(_FIGURE_BEFORE).search(lower, max(0, start - 40), start)
        if before and not lower.startswith("confidence interval", start):
            if stance_at(lower, before.start()) is not Stance.OWN:
                return False, None
            is_bound = compiled(_BOUND).search(lower, max(0, before.start() - 9), before.start())
            return True, None if before["range"] or is_bound else _fraction(before, None)
    if label is None or stance_at(lower, start) is Stance.DISTANT:
        return False, None
    after = compiled(_LEAD_IN + _FIGURE).match(lower, label.end())
    if after is None:
        is_template = compiled(r" ?(?:[<\[]|[nx]{1,3}\b)").match(lower, label.end())
        return has_colon and not is_template, None
    if compiled(rf"{_TO}\.?\d|\w|[.,/]\d").match(lower, after.end()):
        return True, None
    return True, _fraction(after, label["legend"])


def _fraction(figure: re.Match[str], legend: str | None) -> float | None:
    number = float(figure["number"].replace(",", "."))
    top = compiled(r"(?:-|to |of )(\d{1,4})\b").search(legend) if legend else None
    if figure["percent"] or (legend and "%" in legend):
        scale = 100
    elif figure["scale"]:
        scale = int(figure["scale"])
    elif top:
        scale = int(top[1])
    elif number <= 1:
        scale = 1
    elif number > 10:
        scale = 100
    else:
        return None
    return number / scale if scale and 0 <= number <= scale else None
