"""Stand-ins for the email addresses, phone numbers and card numbers of one case.

They are numbered in the order in which they appear, so they say nothing of the real values.
A change to what is found changes requests, and so voids recordings.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

EMAIL, PHONE, CARD = "email address", "phone number", "card number"

_GAP = r"[-. \xa0\u2010-\u2015\u2212\u30fc]"
# Scripts without spaces run straight into an address or a number, so they are no part of one.
_LETTER = r"0-9A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u052f"
_ALONE = rf"(?<![{_LETTER}_#$€£¥])(?<![{_LETTER}][-./])(?<!\d,(?=\d{{3}}\D))"
_ENDS = rf"(?![{_LETTER}_]|[-./:]\d)"
_AT_SIGNS = ("@", "\uff20", "%40", "\\u0040")
_DAY_OR_SEVEN_DIGITS = re.compile(
    r"\d(?:(\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?(?![-\d]))|(?:\D{0,3}\d){6})"
)
_EMAIL = re.compile(
    rf"(?<![{_LETTER}_])[{_LETTER}_][{_LETTER}_.+'-]{{0,63}}(?:@|%40)"
    rf"(?:[{_LETTER}][{_LETTER}-]{{0,62}}\.){{1,8}}[A-Za-z]{{2,24}}"
)
_CARD = re.compile(
    rf"{_ALONE}(?:\d{{13,19}}|\d{{4}}({_GAP}{{1,3}})(?:\d{{4}}\1\d{{4}}\1\d{{4}}|\d{{6}}\1\d{{4,5}}))"
    rf"{_ENDS}"
)
_ISSUED = re.compile(r"4\d{15}(\d{3})?|(2[2-7]|35|5\d)\d{14}|6\d{15,18}|3[47]\d{13}|3[0689]\d{12}")
_INTERNATIONAL = re.compile(
    r"(?<![\d)])(?:\+[1-9]|\(\+[1-9]\d{0,2}\))"
    rf"(?:(?:{_GAP}|/| - )?(?:\d|\(\d{{1,5}}\))){{5,20}}"
)
# As North America writes them, and the countries that dial a 0 first.
_NATIONAL = re.compile(
    rf"{_ALONE}(?:(?:1{_GAP})?(?:\(\d{{3}}\) ?|\d{{3}}{_GAP})\d{{3}}{_GAP}\d{{4}}"
    rf"|(?=\(?0[1-9]\d{{0,3}}\D)\(?0(?:(?:{_GAP}|\) ?|/)?\d){{9,11}}){_ENDS}"
)
_ANY_NUMBER = re.compile(rf"{_ALONE}\(?\d(?:(?:{_GAP}|\) ?)?\d){{6,14}}{_ENDS}")
_DATE_OR_AMOUNT = re.compile(
    r"\d{4}([-./])\d\d?\1\d\d?(?!\d)|\d\d?([-./])\d\d?\2(19|20)\d\d|\d+\.\d\d$"
)
# What may stand between a word and the number that it names, within one sentence.
_BETWEEN = (
    r"(?:[ \t#:=_()\"'-]|(?:no|nr|(?<=t[eé]l))\.|number|nummer|num[eé]ro|no|nr|id|is|ist|est|es|{}"
    r"|番号|号码|号|は|是)*$"
)
_AFTER_A_PHONE_WORD = re.compile(
    r"(?:phone|(?<![a-z])(?:t[eé]l|tel[eé]fon[oe]?|mobile?|m[oó]vil|cell|fax|handy|whatsapp|sms"
    r"|(?:call|text|ring|reach) (?:me|us)|call(?= *$))|電話|携帯|电话|手机)"
    + _BETWEEN.format("back|at|on")
)
_AFTER_A_CARD_WORD = re.compile(
    r"(?:card|karten?|carte|tarjeta|visa|amex|カード|卡)" + _BETWEEN.format("was")
)
_AFTER_AN_ORDER_WORD = re.compile(
    r"(?:order|invoice|ticket|booking|reservation|tracking|reference|ref|serial|sku|isbn|imei"
    r"|bestell(?:ung)?|rechnungs?|commande|facture|pedido|factura|注文|订单)"
    + _BETWEEN.format("was")
)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}
_JSON_VALUE = re.compile(r'(?:("(?:[^"\\]++|\\.)*+")\s*:\s*)?("(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*)')
#: The fields of a turn that hold what was said. The others are roles, names and ids.
_SAID = frozenset({"content", "tool_calls", "function", "arguments"})


class _Found(NamedTuple):
    start: int
    end: int
    kind: str


class StandIns:
    """One case's. The same value always gets the same stand-in, however it is written."""

    def __init__(self, keep: Collection[str] = ()) -> None:
        """The values in `keep` are left alone, since an option may be an address to route to."""
        self._keep = keep
        self._by_value: dict[tuple[str, str], str] = {}
        self._real: dict[str, str] = {}
        #: How many different values of each kind it has replaced.
        self.found: Counter[str] = Counter()

    def hide_case(
        self, row: Mapping[str, str], history: Sequence[Any], sent: Sequence[str]
    ) -> tuple[dict[str, str], list[Any]]:
        """The columns in `sent` go first, so that editing another one changes no request."""
        turns = [self._hide_in_turn(turn) for turn in history]
        cells = {x: self.hide(row[x], x) for x in dict.fromkeys([*sent, *row]) if x in row}
        return {name: cells[name] for name in row}, turns

    def hide(self, text: str, name: str = "") -> str:
        """`name` is that of the text's column or key. JSON stays JSON."""
        if not (_has_an_at_sign(text) or _has_a_long_number(text)):
            return text
        if _is_json(text):
            return _in_json(text, self.hide, name)
        pieces, done = [], 0
        for start, end, kind in _find(text, f"{name}: "):
            pieces += [text[done:start], self._stand_in(kind, text[start:end])]
            done = end
        return "".join([*pieces, text[done:]])

    def reveal(self, value: Any) -> Any:
        """Text, or JSON data, with the real values back, for the team's own code to look up."""
        if isinstance(value, dict):
            return {key: self.reveal(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.reveal(each) for each in value]
        if isinstance(value, str):
            for start, end, kind in reversed(_find(value, "phone: ")):
                real = self._real.get(_key(kind, value[start:end]), value[start:end])
                value = value[:start] + real + value[end:]
        return value

    def _hide_in_turn(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {k: self._hide_in_turn(x) if k in _SAID else x for k, x in value.items()}
        if isinstance(value, list):
            return [self._hide_in_turn(each) for each in value]
        return self.hide(value) if isinstance(value, str) else value

    def _stand_in(self, kind: str, value: str) -> str:
        key = _key(kind, value)
        if value in self._keep or key in self._real:
            return value
        if (kind, key) not in self._by_value:
            self.found[kind] += 1
            stand_in = self._by_value[kind, key] = _STAND_INS[kind](self.found[kind])
            self._real[_key(kind, stand_in)] = value
        return self._by_value[kind, key]


def _key(kind: str, value: str) -> str:
    """A phone number goes by its last digits, since it may come with or without its country."""
    value = unicodedata.normalize("NFKC", value).casefold().replace("%40", "@")
    return value if kind == EMAIL else _digits(value)[-9 if kind == PHONE else 0 :]


def _card(n: int) -> str:
    """A valid number, as a bot may check, from a range that payment services use for tests."""
    digits = next(x for last in range(10) if _passes_luhn(x := f"4{n:014}{last}"))
    return " ".join(digits[start : start + 4] for start in range(0, 16, 4))


#: example.com and the numbers 555-0100 to 555-0199 are set aside for examples.
_STAND_INS: dict[str, Callable[[int], str]] = {
    EMAIL: lambda n: f"person{n}@example.com",
    PHONE: lambda n: f"{202 + n // 100}-555-01{n % 100:02}",
    CARD: _card,
}


def _has_an_at_sign(text: str) -> bool:
    return any(sign in text for sign in _AT_SIGNS)


def _has_a_long_number(text: str) -> bool:
    """Other than a day, as logs write it. Most texts have none, and need no slower search."""
    return "" in _DAY_OR_SEVEN_DIGITS.findall(text)


def _is_json(text: str) -> bool:
    try:
        return text.lstrip().startswith(("{", "[")) and bool(json.loads(text, strict=False))
    except (ValueError, RecursionError):
        return False


def _in_json(text: str, change: Callable[[str, str], str], name: str) -> str:
    """Only the keys and values that change are written anew."""

    def literal(written: str, key: str) -> str:
        value = json.loads(written, strict=False) if written.startswith('"') else written
        changed = change(value, key)
        return written if changed == value else json.dumps(changed, ensure_ascii=False)

    def entry(match: re.Match[str]) -> str:
        key = match[1] or ""
        colon = match[0][len(key) : -len(match[2])]
        return (key and literal(key, "")) + colon + literal(match[2], key or name)

    return _JSON_VALUE.sub(entry, text)


def _find(text: str, label: str) -> list[_Found]:
    """In order. Of two that overlap, the one that `_candidates` gives first counts."""
    plain, taken, found = text.translate(_FULL_WIDTH), bytearray(len(text)), []
    for each in _candidates(plain, label):
        if not any(taken[each.start : each.end]):
            taken[each.start : each.end] = b"\1" * (each.end - each.start)
            found.append(each)
    return sorted(found)


def _candidates(text: str, label: str) -> Iterator[_Found]:
    def follows(words: re.Pattern[str], match: re.Match[str]) -> bool:
        return bool(
            words.search((label + text[max(0, match.start() - 40) : match.start()]).lower())
        )

    if _has_an_at_sign(text):
        yield from (_Found(*match.span(), EMAIL) for match in _EMAIL.finditer(text))
    if not _has_a_long_number(text):
        return
    for match in _CARD.finditer(text):
        digits = _digits(match[0])
        valid = _ISSUED.fullmatch(digits) and _passes_luhn(digits)
        if follows(_AFTER_A_CARD_WORD, match) or (
            valid and not follows(_AFTER_AN_ORDER_WORD, match)
        ):
            yield _Found(*match.span(), CARD)
    for match in _INTERNATIONAL.finditer(text):
        if length := _international_length(match[0]):
            yield _Found(match.start(), match.start() + length, PHONE)
    for match in _NATIONAL.finditer(text):
        if not (_DATE_OR_AMOUNT.match(match[0]) or follows(_AFTER_AN_ORDER_WORD, match)):
            yield _Found(*match.span(), PHONE)
    for match in _ANY_NUMBER.finditer(text):
        if follows(_AFTER_A_PHONE_WORD, match) and not _DATE_OR_AMOUNT.match(match[0]):
            yield _Found(*match.span(), PHONE)


def _international_length(text: str) -> int:
    """How much of the text is a number of its country. Other figures may follow it."""
    # It goes by each country's lengths, which change far less between versions than its ranges.
    from phonenumbers import NumberParseException, ValidationResult, parse
    from phonenumbers import is_possible_number_with_reason as possible

    for end in reversed([match.end() for match in re.finditer(r"\d+", text)]):
        try:
            if possible(parse(text[:end])) == ValidationResult.IS_POSSIBLE:
                return 0 if _DATE_OR_AMOUNT.match(text[1:end]) else end
        except NumberParseException:
            continue
    return 0


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(each // 10 + each % 10 for each in doubled) % 10 == 0
