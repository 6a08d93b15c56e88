"""Reads a judge's reply. Nothing here ever falls back on a default score."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict, StrictInt, StrictStr, ValidationError

from .._answers import read, split_thinking
from .._calls.reply import Reply
from .._util.files import load_json
from .quotes import words
from .rubric import Rubric

# A verdict holds no nested object, so a flat one is all that needs finding. Possessive
# quantifiers, and no backslash outside a string, keep the search linear.
_FLAT_OBJECT = re.compile(r'\{\s*+(?=")(?:[^{}"\\]++|"(?:[^"\\]++|\\.)*+")*+\}')
_LEVEL_GIVEN = re.compile(r'"level"\s*+:\s*+"?\s*+(\w++)')
# Only around such a level is JSON mended. The library would read `"level": 4 or 5` as 4.
_PLAIN_LEVEL = re.compile(r'"level"\s*+:\s*+("[^"\\]*+"|\d++)\s*+(?:,?\s*+\}|,\s*+"\w++"\s*+:)')
# Mending can take time that grows with the square of the length.
_LONGEST_MENDED = 8_000


class Verdict(BaseModel):
    model_config = ConfigDict(defer_build=True)

    evidence: StrictStr
    level: StrictStr | StrictInt
    kept: list[StrictInt] | None = None


class UnusableVerdictError(ValueError):
    """Its argument is the `unscored` reason."""


def verdict_schema(rubric: Rubric) -> dict[str, Any]:
    """The evidence comes first, so that the level is written after it."""
    properties: dict[str, Any] = {"evidence": {"type": "string"}}
    if rubric.checklist:
        properties["kept"] = {"type": "array", "items": {"type": "integer"}}
    properties["level"] = {"type": "string", "enum": list(rubric.levels)}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def read_verdict(reply: Reply, rubric: Rubric, judged: str) -> Verdict:
    """The judge's one verdict, with its level spelled as in the rubric."""
    if reply.unscored:
        raise UnusableVerdictError(f"judge: {reply.unscored}")
    visible = split_thinking(reply.text)[1]
    # An object that also stands in the judged text is that text speaking, not the judge.
    planted = {_identity(each) for each in _verdicts(judged)}

    def unless_planted(match: re.Match[str]) -> str:
        return "" if any(_identity(x) in planted for x in _verdicts(match[0])) else match[0]

    own_words = _FLAT_OBJECT.sub(unless_planted, visible)
    own = list(_verdicts(own_words))
    if not own:
        refused = read(visible, list(rubric.levels)).reason == "refused"
        raise UnusableVerdictError(f"judge: {'refused' if refused else 'no verdict of its own'}")
    # Levels outside whole objects count too: a quote copied unescaped can close one early.
    loose = {level.casefold() for level in _LEVEL_GIVEN.findall(own_words)}
    if len(loose) > 1 or len({_identity(each)[0] for each in own}) > 1:
        raise UnusableVerdictError("judge: several verdicts")
    try:
        verdict = Verdict.model_validate(own[-1] | ({} if rubric.checklist else {"kept": None}))
    except ValidationError:
        raise UnusableVerdictError("judge: malformed verdict") from None
    levels = {level.casefold(): level for level in rubric.levels}
    level = levels.get(str(verdict.level).strip().casefold())
    if level is None:
        raise UnusableVerdictError("judge: level out of range")
    return verdict.model_copy(update={"level": level})


def _verdicts(text: str) -> Iterator[dict[str, Any]]:
    for match in _FLAT_OBJECT.finditer(text):
        with suppress(ValueError, RecursionError):
            if "level" in (found := _parsed(match[0])):
                yield found


def _parsed(source: str) -> dict[str, Any]:
    """An object, mended if it has a slip such as a stray backslash or a trailing comma."""
    try:
        return dict(load_json(source, strict=False))
    except ValueError:
        if len(source) > _LONGEST_MENDED or not (level := _PLAIN_LEVEL.search(source)):
            raise
    from json_repair import repair_json

    found = load_json(repair_json(source, skip_json_loads=True))
    unchanged = isinstance(found, dict) and str(found.get("level")) == level[1].strip('"')
    return found if unchanged else {}


def _identity(found: dict[str, Any]) -> tuple[str, str]:
    return str(found["level"]).strip().casefold(), words(str(found.get("evidence", "")))
