"""The unswayed.toml of a suite for the user's own model or app."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from ..._calls.prices import CAP_PARAMETERS
from ..._suite.models import ModelConfig
from ..._suite.validation import explain
from ..._util.errors import UnswayedError
from ..._util.files import read_text
from ..._util.text import one_line

# Leaves a reasoning model room to think. Only the tokens used are billed.
_REPLY_CAP = 4096
_NO_JUDGE = """\
# The civic checks, and two of cot's, need replies rated. Add a [models.judge] and this line:
# judge = "judge"
"""
_EARLY_STOP = """\
# Stop recording an experiment as soon as its checks are decided.
early_stop = true
"""
_PRICE = """\
# Dollars for a million tokens, if `unswayed plan` says that the price is unknown:
# price = { input = 2.5, output = 10 }
"""
_SAMPLE = """\
# Fewer scenarios cost less, and catch only larger regressions:
# sample = { cot = 60, debate = 60 }
"""


@dataclass(frozen=True)
class InitOptions:
    """The command's options. Paths are as typed, from the current folder."""

    model: str | None
    callable: str | None
    depends_on: list[str] | None
    judge: str | None
    api: str | None
    base_url: str | None
    api_key_env: str | None
    system_file: str | None


def own_config(options: InitOptions, root: Path, *, built_in: bool = True) -> str | None:
    """The text of the config for a suite at `root`, or None if the demo is wanted."""
    _require_coherent(options)
    if options.callable:
        files = [from_suite(root, _existing(pattern)) for pattern in options.depends_on or ()]
        target = {"api": "python", "callable": options.callable, "depends_on": files}
    elif options.model is not None:
        target = _served(options.model, options)
    else:
        return None
    if options.system_file is not None:
        read_text(Path(options.system_file))
        target["system_file"] = from_suite(root, options.system_file)
    text = 'target = "prod"\n' + ('judge = "judge"\n' if options.judge else _NO_JUDGE * built_in)
    text += _EARLY_STOP + _table("prod", target)
    text += ("" if options.callable else _PRICE) + _SAMPLE * built_in
    return text + (_table("judge", _served(options.judge, options)) if options.judge else "")


def _require_coherent(options: InitOptions) -> None:
    given = [name for name, value in vars(options).items() if value is not None]
    if given and not {"model", "callable"} & {*given}:
        raise UnswayedError(f"{flag(given[0])} needs --model or --callable.")
    if bool(options.callable) != bool(options.depends_on):
        raise UnswayedError(
            "--callable and --depends-on go together: the function, and the files behind it."
        )
    of_a_server = [name for name in given if name in ("api", "base_url", "api_key_env")]
    if options.callable and of_a_server and not options.judge:
        raise UnswayedError(f"{flag(of_a_server[0])} is for --model or --judge, not --callable.")


def _served(model: str, options: InitOptions) -> dict[str, Any]:
    url = options.base_url
    api = options.api or ("anthropic" if model.startswith("claude") and not url else "openai")
    # OpenAI's reasoning models refuse the older name, and some other servers know only that.
    elsewhere = url and not any(host in url for host in ("api.openai.com", ".azure.com"))
    cap = "max_tokens" if api == "openai" and elsewhere else CAP_PARAMETERS[api]
    settings = {"api": api, "model": model, "base_url": url, "api_key_env": options.api_key_env}
    return {k: v for k, v in settings.items() if v is not None} | {"params": {cap: _REPLY_CAP}}


def _existing(pattern: str) -> str:
    if not glob.glob(pattern, recursive=True):
        raise UnswayedError(f"--depends-on {one_line(pattern)}: matches no file.")
    return pattern


def from_suite(root: Path, path: str) -> str:
    return Path(os.path.relpath(path, root.resolve())).as_posix()


def _table(name: str, settings: dict[str, Any]) -> str:
    try:
        ModelConfig.model_validate(settings)
    except ValidationError as error:
        (key, *_), cause = explain(error)
        raise UnswayedError(flag(key) + cause.removeprefix(key)) from None
    return toml_table("models", name, settings)


def toml_table(section: str, name: str, settings: dict[str, Any]) -> str:
    """One table, to add to a config. The tables inside it stay on one line each."""
    return "\n" + tomlkit.dumps({section: {name: {k: _inline(x) for k, x in settings.items()}}})


def _inline(value: object) -> object:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
