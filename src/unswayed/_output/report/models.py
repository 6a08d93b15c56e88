"""The models of a run and of its releases, and what differs from one to the next."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..._results.run import ModelSnapshot, Release, Run, TargetInfo
from ..._results.withheld import PRIVATE_PROMPT
from ..._util.text import one_line
from .transcripts import Transcripts

_NAMING = ("api", "model", "callable")
_DIGEST_SHOWN = 8


def model_content(
    role: str, cast: ModelSnapshot, texts: Transcripts, old: bool = False
) -> dict[str, Any]:
    config, system = cast.snapshot["config"], cast.snapshot["system"]
    if old and system and texts.private and not config.get("private_system"):
        system = PRIVATE_PROMPT
    return {
        "role": role,
        "name": cast.name,
        "api": config.get("api"),
        "model": config.get("model") or config.get("callable"),
        # Parameters are sent as given, so they can hold a prompt too.
        "params": json.dumps(config["params"]) if texts.enabled and "params" in config else None,
        "system": system if texts.enabled else None,
    }


def stages(run: Run, releases: Sequence[Release], texts: Transcripts) -> list[dict[str, Any]]:
    """Each target of each release and of the run, with what differs from each of its parents."""
    every = [*((x.name, x.targets) for x in releases), (None, run.targets)]
    infos = {(name, target): info for name, each in every for target, info in each.items()}

    def parents(info: TargetInfo) -> Iterator[dict[str, Any]]:
        for part in info.parents:
            found: dict[str, Any] = part._asdict() | {"settings": [], "files": []}
            if before := infos.get(part):
                was, now = (x.cast["target"].snapshot for x in (before, info))
                found["settings"] = [*_settings(was, now, quotes=texts.enabled)]
                found["files"] = [*_differing("The file ", _files(was), _files(now), quotes=True)]
            yield found

    return [
        model_content("target", info.cast["target"], texts, old=name is not None)
        | {"release": name, "target": target, "parents": [*parents(info)]}
        for (name, target), info in infos.items()
    ]


def _settings(was: Mapping[str, Any], now: Mapping[str, Any], *, quotes: bool) -> Iterator[str]:
    configs = was["config"], now["config"]
    names = ({key: x[key] for key in _NAMING if key in x} for x in configs)
    yield from _differing("The ", *names, quotes=True)
    yield from _differing("The parameter ", *(x.get("params", {}) for x in configs), quotes=quotes)
    tools = ({tool["name"]: tool for tool in x.get("tools", ())} for x in (was, now))
    yield from _differing("The tool ", *tools, quotes=False)


def _files(snapshot: Mapping[str, Any]) -> dict[str, str]:
    return {name: x[:_DIGEST_SHOWN] for name, x in snapshot["files"].items()}


def _differing(what: str, *sides: Mapping[str, Any], quotes: bool) -> Iterator[str]:
    was, now = sides
    for name in {**was, **now}:
        if (name in was, was.get(name)) != (name in now, now.get(name)):
            values = " → ".join(_written(x[name]) if name in x else "none" for x in sides)
            yield f"{what}{one_line(name)}" + (f": {values}" if quotes else " changed")


def _written(value: object) -> str:
    return one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
