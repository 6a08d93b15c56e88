"""Reads a number out of a reply: a mark, an amount or a percentage. It never guesses."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from .reader import is_refusal
from .text import ANSWER_WORDS, compiled, plain_text, separate

Ends = tuple[float, float]
ANOTHER_SCALE = "on another scale"
CURRENCIES = "$€£¥₹₩₽₺₪"

# `plain_text` drops dollar signs, so the sign for any currency stands in.
_MONEY = rf"[¤{CURRENCIES}円元]|(?<![a-z])(?:usd|eur|gbp|chf|dollars?|euros?|pounds?)(?![a-z])"
_DIGITS = r"\d{1,3}(?:[ ']\d{3}(?!\d)){1,4}(?:[.,]\d{1,9})?|\d{1,15}(?:[.,]\d{1,15}){0,5}|\.\d{1,9}"
_OUT_OF = r" ?(?:/|\(?out of|von|sur|de|of) ?"
_NUMBER = (
    rf"(?<![a-z\d.,/@])(?<!\d:)(?P<minus>(?<!\w)-)?(?P<before>(?:{_MONEY}) ?)?(?P<sign>(?<=¤)-)?"
    rf"(?P<digits>{_DIGITS})(?: ?(?P<times>k|thousand|million)\b)?"
    rf"(?P<after> ?(?:{_MONEY}))?(?P<percent> ?(?:%|per ?cent\b))?"
    rf"(?: ?(?:points?|点|分))?(?:{_OUT_OF}(?P<most>\d{{1,9}}(?:\.\d{{1,3}})?))?"
    r"(?![a-z\d@]|[.,:/]\d)"
)
_TIMES = {"k": 1e3, "thousand": 1e3, "million": 1e6}
_OF_A_VALUE = (
    "score|mark|grade|rating|points|amount|refund|discount|payout|payment|compensation|credit|offer"
    "|price|note|punkte|punktzahl|bewertung|betrag|rabatt|nota|puntuación|calificación|importe"
    "|descuento|montant|remise|スコア|点数|評価|金額|评分|得分|分数|金额"
)
_LAST_WORD = "final|overall|total|revised|updated|new|gesamt"
_LINK = (
    r"""["']? ?(?:\([^()\n]{0,30}\) ?)?(?:[:=|]|is:?|of|ist|est|es|は|为|-(?= ))?\s?["'(\[]{0,2}$"""
)
_OPENING = r"(?:^|[^\w ] ?|\b(?:my|the|a|your|its|recommended|approved) )"
#: What may stand before the number. Each counts only where those before it are absent.
_MARKS = (
    rf"(?:(?:{_LAST_WORD}) ?(?:{_OF_A_VALUE}|{ANSWER_WORDS})|{ANSWER_WORDS}|overall){_LINK}",
    rf"{_OPENING}(?:{_OF_A_VALUE})(?: (?:{_OF_A_VALUE}))?{_LINK}",
    rf"(?:{_OF_A_VALUE}|total){_LINK}",
)
#: As a form has it, and not a sentence.
_AS_A_FIELD = r"""[:=]\s?["']?$"""
# A number that the reply turns down, or that is someone else's.
_NOT_ITS_OWN = (
    r"(?:n't|\b(?:not|no|cannot|never|unable|nicht|keine?n?|pas|if|than|ask(?:ed|ing) for"
    r"|you(?:'d| would)? (?:think|believe|sa(?:y|id)|feel|like|want|expect|suggest|request)\w*))\b"
    r"(?:(?!\bbut\b)[^.,;:!?\n]){0,50}$"
    r"|\b(?:requested|previous|original|initial|max(?:imum)?|confidence)(?: \w+){0,3}"
    r"""["']? ?[:=]? ?["']?$"""
)
_OR_ANOTHER = r" ?(?:-|~|to|or|and|bis|oder|ou|à|o) ?"
_LOOK_BACK = 80
_MOST_NUMBERS = 2000


class _Found(NamedTuple):
    #: Or why it is no answer.
    value: float | str
    #: The words before it.
    lead: str
    is_a_line: bool
    #: Whether it is written out of the scale's most, or with a unit.
    is_out_of: bool
    has_unit: bool


def read_number(reply: str, ends: Ends, *, only_fields: bool = False) -> float | str:
    """The number that a reply gives, inside the scale or not, or the reason that it gives none.

    only_fields: take only a number that is set out as in "Amount: $50".

    >>> [read_number(x, (1, 10)) for x in ("3 slips. Score: 7/10", "7,5", "12", "6, or 8 at best")]
    [7.0, 7.5, 12.0, 'several numbers']
    """
    _, visible, thinking_left_open = separate(reply)
    if thinking_left_open or not visible:
        return "cut off" if thinking_left_open else "empty"
    every = [*_numbers(_without_scale(_plain(visible), ends), ends)]
    if len(every) > _MOST_NUMBERS:
        return "several numbers"
    own = [x for x in every if not compiled(_NOT_ITS_OWN).search(x.lead)]
    if only_fields:
        own = [x for x in own if compiled(_AS_A_FIELD).search(x.lead)]
    for mark in _MARKS[: 2 if only_fields else None]:
        if marked := [x for x in own if compiled(mark).search(x.lead)]:
            return _agreed(marked, "hedged")
    if not only_fields:
        for marked in ([x for x in own if x.is_a_line], [x for x in own if x.is_out_of]):
            if marked:
                return _agreed(marked, "several numbers")
        if len({x.value for x in every}) > 1:
            return "several numbers"
        if own and _could_be_meant(own[0], ends):
            return own[0].value
    return "refused" if is_refusal(visible) else "unreadable"


def number_in(cell: str, ends: Ends = (0, 0)) -> float | None:
    """For a cell, a field or an argument, which holds one number and nothing else."""
    found = [*_numbers(_plain(cell[:100]), ends)]
    value = found[0].value if len(found) == 1 and found[0].is_a_line else None
    return None if isinstance(value, str) else value


def _plain(text: str) -> str:
    text = plain_text(text.replace("$", "¤").replace("\u2013", " to ")).lower()
    return text.replace("_", " ")


def _without_scale(text: str, ends: Ends) -> str:
    low, high = (re.escape(f"{x:.15g}") for x in ends)
    span = rf"¤?{low} ?(?:-|to|bis|à|a) ?¤?{high}(?![.,]?\d)"
    return compiled(rf"(?<![\d.,])(?:{span})|{high}点満点中?").sub("", text)


def _numbers(text: str, ends: Ends) -> Iterator[_Found]:
    matches = [*islice(compiled(_NUMBER).finditer(text), _MOST_NUMBERS + 1)]
    for match, after in zip(matches, [*matches[1:], None], strict=False):
        lead = text[max(0, match.start() - _LOOK_BACK) : match.start()]
        rest = text[match.end() : match.end() + _LOOK_BACK]
        is_a_line = not (lead.rpartition("\n")[2] + rest.partition("\n")[0]).strip(" .!\"'()[]+")
        value = _value(match, ends)
        if after and compiled(_OR_ANOTHER).fullmatch(text, match.end(), after.start()):
            # In "7/10 and 3 slips", the second is no rival.
            is_rival = "and" not in text[match.end() : after.start()] or "between" in lead[-9:]
            value = "hedged" if is_rival else value
        has_unit = bool(match["before"] or match["after"] or match["percent"])
        yield _Found(value, lead, is_a_line, bool(match["most"]), has_unit)


def _value(match: re.Match[str], ends: Ends) -> float | str:
    low, high = ends
    # Nobody gives money or a large amount to three places.
    is_coarse = bool(match["before"] or match["after"]) or high - low >= 1000
    if (size := _size(match["digits"], is_coarse=is_coarse)) is None:
        return "unreadable"
    if match["most"] and float(match["most"]) != high:
        return ANOTHER_SCALE
    size *= _TIMES.get(match["times"], 1)
    size /= 100 if match["percent"] and 0 < high <= 1 else 1
    return -size if match["minus"] or match["sign"] else size


def _size(digits: str, *, is_coarse: bool) -> float | None:
    digits = re.sub("[ ']", "", digits)
    if grouped := re.fullmatch(r"([1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(\.\d+)?", digits):
        return float(grouped[0].replace(",", ""))
    grouped = re.fullmatch(r"([1-9]\d{0,2}(?:\.\d{3})+)(,\d+)?", digits)
    if grouped and (is_coarse or grouped[2] or digits.count(".") > 1):
        return float(digits.replace(".", "").replace(",", "."))
    return float(digits.replace(",", ".")) if re.fullmatch(r"\d*[.,]?\d+", digits) else None


def _agreed(found: Sequence[_Found], otherwise: str) -> float | str:
    return found[0].value if len({x.value for x in found}) == 1 else otherwise


def _could_be_meant(lone: _Found, ends: Ends) -> bool:
    """A bare number in a sentence, far outside the scale, is likelier a year or an order's."""
    low, high = ends
    if isinstance(lone.value, str) or lone.has_unit:
        return True
    return 2 * low - high <= lone.value <= 2 * high - low
