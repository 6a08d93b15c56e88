"""Says why a call has no cassette, by comparing it with the nearest recording."""

import json
from collections import Counter
from contextlib import suppress
from os.path import commonprefix
from typing import Any

from .._util.errors import NeedsRecordingError, Shortfall
from .._util.files import digest
from .._util.text import count, one_line, printable
from .call import Call
from .cassette import MISSHAPEN, Cassette
from .dependencies import recorded_lists
from .model import AFTER
from .providers import provider
from .store import Cassettes
from .versions import first_few

_MOST_COMPARED = 200
_EXCERPT_CHARS = 80
_FILES, _VERSION = "the files in depends_on", "version"

_Parts = dict[str, Any]


def needs_recording(
    cassettes: Cassettes, job: str, missing: dict[str, Call]
) -> NeedsRecordingError:
    """Its message names what changed. Only its detail quotes the change, which may be private."""
    first = next(iter(missing.values()))
    steps = Counter(f"{one_line(call.model.name)}/{call.step}" for call in missing.values())
    named = first_few([f"{step} ({n:,})" for step, n in steps.most_common()])
    why, detail = _why(cassettes, first)
    never = f"{one_line(first.model.name)} has no recording of"
    error = NeedsRecordingError(
        f"{job} needs recording: no cassette for {count(len(missing), 'call')}.\n"
        f"  missing: {named}\n  why: {why or f'{never} {first.step} yet.'}",
        detail,
    )
    error.shortfall = Shortfall(job, frozenset(missing), why or f"{never} these yet.")
    return error


def _why(cassettes: Cassettes, call: Call) -> tuple[str | None, str]:
    same_scenario: list[tuple[str, _Parts]] = []
    others: list[tuple[str, _Parts]] = []
    for found in cassettes.recordings(call.model, call.step):
        ask = found.about.get("scenario"), found.about.get("sample")
        alike = same_scenario if ask == (call.scenario, call.sample) else others
        if len(alike) < _MOST_COMPARED:
            with suppress(*MISSHAPEN):
                alike.append(
                    (f"{found.about['recorded']} {found.about['take']}", _then(found, call))
                )
    # Of equally near recordings, the latest is the one that the reader remembers.
    recordings = sorted(same_scenario or others, key=lambda each: each[0], reverse=True)
    if not recordings:
        return None, ""
    now = _parts(call.model.config.api, call.body, call.model.shown_url, call.take)
    now[_VERSION] = call.model.version.id
    candidates = [_differences(then, now) for _, then in recordings]
    if not same_scenario:
        candidates = [{k: v for k, v in each.items() if k != "prompt"} for each in candidates]
        if not all(candidates):
            repeat = "the repeat of " * (call.sample > 1)
            return f"{repeat}the scenario {one_line(call.scenario)} has not been recorded.", ""
    changes, quoted = [], []
    for what, (before, after) in min(candidates, key=len).items():
        if what == _VERSION:
            changes.append(call.model.version.why or "its version changed")
        elif what == _FILES:
            changes.append(f"{what} changed{_changed_files(cassettes, before, call.model.files)}")
        elif all(isinstance(each, int | float | None) for each in (before, after)):
            changes.append(f"{what} {_change(before, after)}")
        else:
            changes.append(f"{what} changed")
            # A prompt that has since been made private is still in the older recordings.
            if not (what == "system prompt" and call.model.config.private_system):
                quoted.append(f"  {what} {_change(before, after)}")
    cause = "; ".join(changes) or "only its file name"
    return f"beside the nearest recording, {cause}.", "\n".join(quoted)


def _then(found: Cassette, call: Call) -> _Parts:
    url = call.model.shown_url if found.url == call.model.address else found.url
    parts = _parts(found.about["api"], found.request, url, found.about["take"])
    return parts | {_VERSION: found.about.get("version", "")}


def _parts(api: str, body: dict[str, Any], url: str, take: object) -> _Parts:
    turns, fields = provider(api).take_apart(body)
    parts = {
        "system prompt": "\n".join(turn["content"] for turn in turns if turn["role"] == "system"),
        "prompt": "\n".join(
            f"[{turn['role']}]\n{turn['content']}" for turn in turns if turn["role"] != "system"
        ).removeprefix("[user]\n"),
        "address": url,
        "take": take,
    }
    names = {"model": "model", "depends_on": _FILES}
    return parts | {
        names.get(key, f"parameter {key}"): fields[key] for key in sorted(fields.keys() - {AFTER})
    }


def _differences(before: _Parts, now: _Parts) -> dict[str, tuple[object, object]]:
    pairs = {name: (before.get(name), now.get(name)) for name in now | before}
    # As JSON, since the hash tells 1 from 1.0, and one order of properties from another.
    found = {name: x for name, x in pairs.items() if json.dumps(x[0]) != json.dumps(x[1])}
    # Other settings have takes of their own, so a take is the cause only where nothing else is.
    return {name: x for name, x in found.items() if name != "take"} or found


def _changed_files(cassettes: Cassettes, recorded: object, now: dict[str, str]) -> str:
    for before in recorded_lists(cassettes.folder):
        if digest(before) == recorded:
            changed = [
                one_line(name) + " (new)" * (name not in before) + " (gone)" * (name not in now)
                for name in sorted(before | now)
                if before.get(name) != now.get(name)
            ]
            return f": {first_few(changed)}"
    return ""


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
