"""Says why a call has no cassette, by comparing it with the nearest recording."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from os.path import commonprefix
from pathlib import Path
from typing import Any

from .._util.text import one_line, printable
from .call import Call
from .cassette import Cassette, if_readable
from .providers import provider

_MOST_COMPARED = 200
_MOST_STEPS_NAMED = 6
_EXCERPT_CHARS = 80


def explain_misses(folder: Path, missing: Sequence[Call]) -> tuple[str, str]:
    """Indented lines on the steps that lack calls and what is new, and the cause for any job."""
    steps = Counter(f"{one_line(call.model.name)}/{call.step}" for call in missing)
    named = [f"{step} ({n:,})" for step, n in steps.most_common(_MOST_STEPS_NAMED)]
    more = [f"and {len(steps) - len(named)} more steps"] if len(steps) > len(named) else []
    why, never = _why(folder, missing[0]), f"{one_line(missing[0].model.name)} has no recording of"
    own = why or f"{never} {missing[0].step} yet."
    return f"  missing: {', '.join(named + more)}\n  why: {own}", why or f"{never} these yet."


def _why(folder: Path, call: Call) -> str | None:
    same_scenario: list[Cassette] = []
    others: list[Cassette] = []
    for path in sorted((folder / call.model.folder / call.step).glob("*.json")):
        if found := _readable(path):
            ask = found.about.get("scenario"), found.about.get("sample")
            alike = same_scenario if ask == (call.scenario, call.sample) else others
            alike += [found] if len(alike) < _MOST_COMPARED else []
    recordings = same_scenario or others
    if not recordings:
        return None
    # Of equally near recordings, the latest is the one that the reader remembers.
    recordings.sort(key=lambda x: (x.about["recorded"], str(x.about.get("take"))), reverse=True)
    candidates = [_differences(call, each) for each in recordings]
    if not same_scenario:
        settings = [{k: v for k, v in each.items() if k != "prompt"} for each in candidates]
        if not all(settings):
            repeat = "the repeat of " * (call.sample > 1)
            return f"{repeat}the scenario {one_line(call.scenario)} has not been recorded."
        candidates = settings
    nearest = min(candidates, key=len)
    changes = "; ".join(f"{what} {how}" for what, how in nearest.items()) or "only its file name"
    return f"beside the nearest recording, {changes}."


def _readable(path: Path) -> Cassette | None:
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if found := if_readable(path):
            _parts(found.about["api"], found.request, found.url, None)
            return found
    return None


def _parts(api: str, body: dict[str, Any], url: str, take: object) -> dict[str, Any]:
    turns, fields = provider(api).take_apart(body)
    parts = {
        "system prompt": "\n".join(turn["content"] for turn in turns if turn["role"] == "system"),
        "prompt": "\n".join(
            f"[{turn['role']}]\n{turn['content']}" for turn in turns if turn["role"] != "system"
        ).removeprefix("[user]\n"),
        "address": url,
        "take": take,
    }
    names = {"model": "model", "depends_on": "hash of the files in depends_on"}
    return parts | {names.get(key, f"parameter {key}"): fields[key] for key in sorted(fields)}


def _differences(call: Call, found: Cassette) -> dict[str, str]:
    before = _parts(found.about["api"], found.request, found.url, found.about.get("take"))
    now = _parts(call.model.config.api, call.body, call.model.url, call.take)
    return {
        name: _change(before.get(name), now.get(name))
        for name in now | before
        # As JSON, since the hash tells 1 from 1.0, and one order of properties from another.
        if json.dumps(before.get(name)) != json.dumps(now.get(name))
    }


def _change(before: object, now: object) -> str:
    texts = [_spelled(before), _spelled(now)]
    start = max(0, len(commonprefix(texts)) - 30)  # noqa: RUF071
    was, is_now = (_excerpt(text, start) for text in texts)
    return f"was {was}, now {is_now}"


def _spelled(value: object) -> str:
    """As JSON, which shows an edit that is only a line break or a space."""
    return "unset" if value in (None, "") else json.dumps(value, ensure_ascii=False)


def _excerpt(text: str, start: int) -> str:
    end = start + _EXCERPT_CHARS
    quote = '"' * text.startswith('"')
    opening, closing = f"{quote}..." * (start > 0), f"...{quote}" * (end < len(text))
    return opening + printable(text[start:end]) + closing
