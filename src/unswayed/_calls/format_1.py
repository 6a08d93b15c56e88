"""Reads what format 1 stored, which it hashed otherwise than today's format does in two ways."""

import glob
from collections.abc import Sequence
from itertools import groupby

from .._answers import split_thinking
from .._suite.suite import Suite, is_source
from .._util.files import digest
from .dependencies import digests, recorded_lists
from .providers import Json, Provider


def listed_files(
    suite: Suite, folder: str, patterns: Sequence[str], files: dict[str, str]
) -> dict[str, str]:
    """Its `depends_on` took in what git ignores. Such recordings hold until a file changes.

    `folder` is where it kept this model's cassettes, and `files` are those that count today.
    """
    loose = suite.cassettes / folder
    wider = [x for x in recorded_lists(suite.cassettes) if x.items() > files.items()]
    if not (wider or loose.is_dir()):
        return files
    inside = (f"{x}/**" if (suite.root / x).is_dir() else x for x in patterns)
    found = (x for each in inside for x in glob.glob(each, root_dir=suite.root, recursive=True))
    before = digests(suite.root, (x for x in found if is_source(suite.root / x)))
    if not before.items() > files.items():
        return files
    mark = digest(before).encode()
    recorded = before in wider or any(mark in x.read_bytes() for x in loose.glob("*/*.json"))
    return before if recorded else files


def request_for(api: Provider, body: Json) -> Json:
    """It sent a conversation's words alone, with no tool calls, results or reasoning."""
    turns: list[Json] = []
    for role, items in groupby(body[api.turns_key], lambda x: x.get("role") or _role_of(x)):
        words = [*map(_words, items)]
        if role == "assistant":
            turns.append({"role": role, "content": split_thinking("".join(words))[1]})
        elif role != "tool":
            turns += ({"role": role, "content": each} for each in words if each)
    return body | {api.turns_key: turns}


def _role_of(item: Json) -> str:
    return "tool" if "output" in item else "assistant"


def _words(item: Json) -> str:
    content = item.get("content") or ""
    if isinstance(content, str):
        return content
    said = (x["text"] for x in content if x.get("type") in ("text", "output_text"))
    return "" if item.get("phase") == "commentary" else "".join(said)
