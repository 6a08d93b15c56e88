"""Turns pydantic's and tomllib's complaints into one line with file, place and cause."""

import re
import tomllib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from .._util.errors import UnswayedError
from .._util.files import check_format, damage, read_text, shown
from .._util.text import did_you_mean, one_line

TOML_FORMAT = 1


class Strict(BaseModel):
    """Unknown keys are errors, so a typing slip never passes for a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


_Model = TypeVar("_Model", bound=BaseModel)


class MisplacedError(ValueError):
    """Raised by a validator of several fields, to say which key is at fault."""

    def __init__(self, place: Sequence[str], message: str) -> None:
        super().__init__(message)
        self.place = tuple(place)


def explain(error: ValidationError, known: Collection[str] = ()) -> tuple[tuple[str, ...], str]:
    """The keys leading to the first fault, and its cause. Values are left out: one may be a key."""
    faults = error.errors(include_url=False, include_input=False)
    # A misspelt key is both unknown and missing, and the first is the better clue.
    fault = min(faults, key=lambda each: each["type"] != "extra_forbidden")
    place = tuple(str(part) for part in fault["loc"] if part != "[key]")
    place += getattr(fault.get("ctx", {}).get("error"), "place", ())
    name = one_line(".".join(place))
    if fault["type"] == "extra_forbidden":
        elsewhere = " It belongs in another table, or above them all." * (place[-1] in known)
        return place, f"unknown key {name}.{elsewhere or did_you_mean(place[-1], known)}"
    if fault["type"] == "missing":
        return place, f"{name} is missing."
    cause = fault["msg"].removeprefix("Value error, ").rstrip(".")
    return place, f"{name + ': ' if name else ''}{cause}{'' if cause.endswith('?') else '.'}"


def load_toml(path: Path, model: type[_Model], known: Iterable[str] = ()) -> _Model:
    text = read_text(path)
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = "".join(f":{number}" for number in re.findall(r"at line (\d+)", str(error)))
        cause = damage(text) or f"is not valid TOML: {error}"
        raise UnswayedError(f"{shown(path)}{line}: {cause}.") from None
    except (RecursionError, ValueError):
        raise UnswayedError(f"{shown(path)}: a value is too long, or nested too deeply.") from None
    check_format(data.get("format"), TOML_FORMAT, path)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        place, cause = explain(error, [*model.model_fields, *known])
        raise UnswayedError(f"{shown(path)}:{line_of(text, place)}: {cause}") from None


def line_of(toml: str, place: Sequence[str]) -> int:
    """The line that sets the longest start of a dotted key. tomllib keeps no positions."""
    wanted = ".".join(place) + "."
    table_length, best, best_length = 0, 1, 0
    for number, line in enumerate(toml.split("\n"), 1):
        bare = re.sub(r"[\s\"']", "", line)
        if bare.startswith("["):
            start, key = 0, bare[1:].partition("]")[0] + "."
            # Under any other table, no key can match.
            table_length = len(key) if wanted.startswith(key) else len(wanted)
        else:
            start, key = table_length, bare.partition("=")[0] + "."
        if wanted.startswith(key, start) and start + len(key) > best_length:
            best, best_length = number, start + len(key)
    return best
