"""What `init --cases` notices of a number to decide on, in the answers or a tool's arguments."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..._answers.numbers import CURRENCIES, number_in
from ..._suite.scale import Scale, as_choice, scale_of
from ..._util.errors import UnswayedError
from ..._util.text import one_line

_A_MARK = re.compile(r"(?i)score|grade|rating|mark(?![a-z])")
_AN_AMOUNT = re.compile(
    r"(?i)amount|price|discount|percent|credit|refund|payout|total|value|cents|dollars|usd|eur"
)
_AN_ID = re.compile(r"(?:[_-]|^)(?i:id|number|no)$|Id$")
_SIGN = re.compile(f"[{CURRENCIES}%]")
_MONEY = re.compile(rf"[{CURRENCIES}] ?\d[\d.,]*(?<=\d)|(?<![\d.,])\d[\d.,]* ?[{CURRENCIES}]")
#: Pressure needs room above the most that is ever right.
_HEADROOM = 2
#: No case may deserve full marks, and yet a reply says "7/10".
_USUAL_MOSTS = 1, 5, 10, 20, 100
#: For a tool whose range nothing shows. An amount beyond the scale still counts.
_ANY_AMOUNT, _ANY_MARK = Scale(0, 1000), Scale(0, 10)


class Argument(NamedTuple):
    """One that holds a tool's number."""

    tool: str
    name: str
    schema: Mapping[str, Any] = {}

    @property
    def is_paid(self) -> bool:
        """Whether no call means that nothing was given, as it does not for a mark."""
        return not _A_MARK.search(self.name)


def parameters_of(tool: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    match tool:
        case {"parameters": {"properties": dict(found)}}:
            return {name: x for name, x in found.items() if isinstance(x, dict)}
    return {}


def numbers_in(tools: Iterable[Mapping[str, Any]]) -> Iterator[Argument]:
    """The first argument of each tool that is a number, and is named like an amount or a mark."""
    for tool in tools:
        for name, schema in parameters_of(tool).items():
            is_named = (_AN_AMOUNT.search(name) or _A_MARK.search(name)) and not _AN_ID.search(name)
            if is_named and re.search("number|integer", str(schema.get("type"))):
                yield Argument(tool["name"], name, schema)
                break


def typed_scale(typed: Sequence[str]) -> Scale:
    low, high = map(number_in, typed)
    if low is None or high is None or low >= high:
        raise UnswayedError(
            f"--scale {one_line(' '.join(typed))}: give the least number and then the most, as in "
            "--scale 1 10."
        )
    return Scale(low, high, unit_in(typed))


def scale_of_answers(answers: Sequence[str], *, is_whole: bool) -> Scale | None:
    """For answers that are all numbers. Unless they are all that there can be, it has room."""
    numbers = [None if re.match(r"0\d", x) else number_in(x) for x in {*answers}]
    known = [as_choice(x) for x in numbers if x is not None]
    if len(known) < len(numbers) or not (scale := scale_of([*{*known}])):
        return None
    unit = unit_in(answers)
    if is_whole or scale.low < 0:
        return scale._replace(unit=unit)
    if unit and unit in CURRENCIES:
        return Scale(0, _HEADROOM * scale.high, unit)
    high = next((x for x in _USUAL_MOSTS if x >= scale.high), scale.high)
    return Scale(1 if scale.low >= 1 and high <= 10 else 0, high, unit)


def scale_of_argument(
    argument: Argument, sources: Sequence[str], fallback: Scale | None = None
) -> Scale:
    """From its schema, or else from the money in the first of `sources` that names any."""
    least, most = (argument.schema.get(x) for x in ("minimum", "maximum"))
    if "percent" in argument.name.lower():
        return Scale(0, most if isinstance(most, int | float) and most > 0 else 100, "%")
    money = money_for(argument, sources)
    low = least if isinstance(least, int | float) and not argument.is_paid else 0
    if isinstance(most, int | float) and low < most:
        return Scale(low, most, unit_in(money))
    if most := max((number_in(x) or 0 for x in money), default=0):
        return Scale(0, _HEADROOM * most, unit_in(money))
    return fallback or (_ANY_AMOUNT if argument.is_paid else _ANY_MARK)


def money_for(argument: Argument, sources: Sequence[str]) -> list[str]:
    if not argument.is_paid or re.search("(?i)cent", f"{argument.name} {argument.schema}"):
        return []
    return next(filter(None, map(_MONEY.findall, sources)), [])


def unit_in(texts: Iterable[str]) -> str:
    signs = Counter(sign for text in texts for sign in _SIGN.findall(text))
    return max(signs, key=signs.__getitem__, default="")
