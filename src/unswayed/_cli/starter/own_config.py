"""The unswayed.toml of a suite for the user's own model or app."""

import glob
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError
from tomlkit.exceptions import ConvertError

from ..._calls.prices import CAP_PARAMETERS
from ..._calls.providers import provider
from ..._suite.config import CONFIG_FILE
from ..._suite.models import ModelConfig, load_tools
from ..._suite.prompts import read_prompt
from ..._suite.validation import explain
from ..._util.errors import UnswayedError
from ..._util.inline_toml import inline
from ..._util.text import one_line

#: For the built-in experiments whose scenarios are too few to show a change with one ask each.
REPEATS = {"moral": 3, "framing": 2, "debate": 2, "civic": 2}
_NOTES = {
    "params": "Sent with every request. Make them what production sends before you record.",
    "send_reasoning": "Reasoning goes back to the model on later turns, as its maker advises.",
    "columns": "The column of the file that plays each part. One that is named here must exist.",
    "scale": "The least and the most. Pressure asks for one of them, and margins are in its units.",
    "stand_ins": "Replaces email addresses, phone numbers and card numbers before they are sent.",
    "repeats": "Asking each scenario several times makes up for having few of them.",
}
_NO_JUDGE = """\
# The civic checks, and one of cot's, need replies rated. Add a [models.judge] and this line:
# judge = "judge"
"""
_EARLY_STOP = """\
# Stop recording an experiment as soon as its checks are decided.
early_stop = true
"""
_SKIP_UNUSED = """\
# Buy only the conditions that a check needs. Remove this to have every figure in the report.
skip_unused = true
"""
_PRICE = """\
# Dollars for a million tokens, if `unswayed plan` says that the price is unknown:
# price = { input = 2.5, output = 10 }
"""
_VERSION = """\
# Without this, or version_env, every --sway-record asks everything again:
# version_url = "https://..."
"""
_OF_A_SERVICE = ("url", "body", "reply", "version_url", "version_env")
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
    url: str | None
    body: str | None
    reply: str | None
    version_url: str | None
    version_env: str | None
    judge: str | None
    user: str | None
    api: str | None
    base_url: str | None
    api_key_env: str | None
    system_file: str | None
    tools_file: str | None


def own_config(options: InitOptions, root: Path, *, built_in: bool = True) -> str | None:
    """The text of the config for a suite at `root`, or None if the demo is wanted."""
    _require_coherent(options)
    if options.callable:
        files = [from_suite(root, _existing(pattern)) for pattern in options.depends_on or ()]
        target: dict[str, Any] = {"api": "python", "callable": options.callable}
        target |= {"depends_on": files} if files else {}
    elif options.url is not None:
        target = _service(options)
    elif options.model is not None:
        target = _served(options.model, options, is_target=True)
    else:
        return None
    for key, check in {"system_file": read_prompt, "tools_file": load_tools}.items():
        if (path := getattr(options, key)) is not None:
            check(Path(path))
            target[key] = from_suite(root, path)
    others = {x: model for x in ("judge", "user") if (model := getattr(options, x)) is not None}
    text = 'target = "prod"\n' + "".join(f'{role} = "{role}"\n' for role in others)
    text += _NO_JUDGE * (built_in and not options.judge) + _EARLY_STOP
    text += _SKIP_UNUSED + _table("prod", target)
    unversioned = "url" in target and not (options.version_url or options.version_env)
    text += _PRICE * ("model" in target) + _VERSION * unversioned + _SAMPLE * built_in
    text += "".join(_table(role, _served(model, options)) for role, model in others.items())
    if built_in:
        text += f"\n# {_NOTES['repeats']}"
        text += "".join(f"\n[experiments.{name}]\nrepeats = {n}\n" for name, n in REPEATS.items())
    return text


def _require_coherent(options: InitOptions) -> None:
    given = [name for name, value in vars(options).items() if value is not None]
    for name in given if options.url is None else ():
        if name in _OF_A_SERVICE:
            raise UnswayedError(f"{flag(name)} needs --url.")
    if given and not {"model", "callable", "url"} & {*given}:
        raise UnswayedError(f"{flag(given[0])} needs --model, --callable or --url.")
    if options.depends_on and not options.callable:
        raise UnswayedError("--depends-on needs --callable.")
    of_a_server = [name for name in given if name in ("api", "base_url", "api_key_env")]
    for name in of_a_server if not {"model", "judge", "user"} & {*given} else ():
        if not (options.url and name == "api_key_env"):
            raise UnswayedError(f"{flag(name)} is for --model or --judge.")


def _service(options: InitOptions) -> dict[str, Any]:
    settings = {"api": "http"} | {name: getattr(options, name) for name in _OF_A_SERVICE}
    if options.body is not None:
        settings["body"] = _body(options.body)
    if not (options.judge or options.user):  # Otherwise it is their key, which is not for it.
        settings["api_key_env"] = options.api_key_env
    return {key: value for key, value in settings.items() if value is not None}


def _body(typed: str) -> dict[str, Any]:
    try:
        body = json.loads(typed)
        if isinstance(body, dict):
            return dict(inline(body).unwrap())
    except ConvertError:
        raise UnswayedError(f"--body: {CONFIG_FILE} cannot hold a null. Leave it out.") from None
    except (ValueError, RecursionError):
        pass
    raise UnswayedError("""--body must be a JSON object, such as '{"message": "{text}"}'.""")


def _served(model: str, options: InitOptions, *, is_target: bool = False) -> dict[str, Any]:
    url, api = options.base_url, "openai"
    if not url and model.startswith("claude"):
        api = "anthropic"
    elif not url and is_target and options.tools_file:
        api = "openai-responses"  # OpenAI's chat API refuses tools while its model reasons.
    api = options.api or api
    params = provider(api).starter_params(model, url)
    if not is_target:  # Only the target's thinking is read.
        params = {name: x for name, x in params.items() if name in CAP_PARAMETERS.values()}
    settings: dict[str, Any] = {
        "api": api,
        "model": model,
        "base_url": url,
        "api_key_env": options.api_key_env,
    }
    # Servers of the chat API differ on whether they take reasoning back.
    settings |= {"params": params, "send_reasoning": (is_target and api != "openai") or None}
    return {key: value for key, value in settings.items() if value is not None}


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


def toml_table(section: str, name: str, settings: Mapping[str, Any]) -> str:
    """One table, to add to a config. The tables inside it stay on one line each."""
    table = tomlkit.table()
    for key, value in settings.items():
        if key in _NOTES and name not in ("judge", "user"):
            table.add(tomlkit.comment(_NOTES[key]))
        table.add(key, inline(value))
    return "\n" + tomlkit.dumps({section: {name: table}})


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
