"""The shape of a [models.NAME] table in unswayed.toml."""

import json
import pkgutil
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, field_validator, model_validator

from .._util.errors import UnswayedError
from .._util.files import damage, load_json, read_text, shown
from .._util.text import did_you_mean, one_line
from .validation import MisplacedError, Strict

# An API is a module of that name. They are only listed here, since they import this layer.
_PROVIDERS = pkgutil.iter_modules([str(Path(__file__).parent.parent / "_calls" / "providers")])
APIS = tuple(x.name.replace("_", "-") for x in _PROVIDERS if not x.name.startswith("_"))
_SET_ELSEWHERE = {
    "model": "set `model` beside params",
    "messages": "prompts live in fixtures/prompts/",
    "input": "prompts live in fixtures/prompts/",
    "system": "set `system` beside params",
    "instructions": "set `system` beside params",
    "stream": "replies are recorded whole",
    "api_key": "name its variable in `api_key_env`",
    "extra_headers": "use `headers_env`",
    "extra_query": "use `query` or `query_env`",
}
_ALTERNATIVES = (
    {"system", "system_file"},
    {"base_url", "url", "base_url_env"},
    {"version_url", "version_env"},
)
_OF_A_SERVICE = ("url", "body", "reply", "session", "version_url", "version_env", "version")
_OF_A_CALLABLE = ("callable", "depends_on")
_OF_A_MODEL = ("params", "tools_file")
#: What a service's `body` can ask for.
PLACEHOLDER = re.compile(r"\{(text|messages|system|session)\}")


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("give the name of an environment variable, not its value")
    return name


Variable = Annotated[str, AfterValidator(_variable_name)]


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable():
        raise ValueError("must be a URL such as http://127.0.0.1:11434/v1")
    return url


Url = Annotated[str, AfterValidator(check_url)]


class Price(Strict):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)


class ModelConfig(Strict):
    api: Literal[APIS]  # type: ignore[valid-type]
    model: str | None = Field(None, min_length=1)
    params: dict[str, JsonValue] = Field(default_factory=dict)
    system: str | None = None
    system_file: str | None = None
    private_system: bool = False
    structured_output: bool | Literal["json_object"] = True
    tools_file: str | None = None
    good_stop: str | None = Field(None, min_length=1)
    #: Whether to mark a long system prompt for the cache. By default, on the provider's own API.
    prompt_cache: bool | None = None
    #: Whether a reply's reasoning goes back with it on later turns, even with no tools.
    send_reasoning: bool = False
    #: Whether the name is meant to be served by several models.
    router: bool = False

    base_url: Url | None = None
    base_url_env: Variable | None = None
    endpoint: str | None = Field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")
    api_key_env: Variable | None = None
    headers_env: dict[str, Variable] = Field(default_factory=dict)
    query: dict[str, str] = Field(default_factory=dict)
    query_env: dict[str, Variable] = Field(default_factory=dict)

    callable: str | None = Field(None, pattern=r"^[\w.]+:[\w.]+$")
    depends_on: list[str] = Field(default_factory=list)

    url: Url | None = None
    body: dict[str, JsonValue] = Field(default_factory=dict)
    #: Dotted paths: to the reply, to an id that the service makes, and into `version_url`'s JSON.
    reply: str | None = Field(None, min_length=1)
    session: str | None = Field(None, min_length=1)
    version: str | None = Field(None, min_length=1)
    version_url: Url | None = None
    version_env: Variable | None = None

    concurrency: int = Field(8, ge=1, le=256)
    retries: int = Field(4, ge=0, le=20)
    timeout: float = Field(300, gt=0)
    price: Price | None = None

    sample: dict[str, Annotated[int, Field(ge=1)]] = Field(default_factory=dict)
    thresholds: dict[str, float] = Field(default_factory=dict)
    margins: dict[str, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)
    unscored_at_most: float | None = Field(None, ge=0, le=1)

    @field_validator("thresholds", "margins", mode="before")
    @classmethod
    def _join_dotted_keys(cls, table: object) -> object:
        """TOML reads an unquoted `framing.flip_rate` as a table within a table."""
        if not isinstance(table, dict):
            return table
        flat: dict[str, object] = {}
        for key, value in table.items():
            inner = value.items() if isinstance(value, dict) else ()
            flat |= {f"{key}.{name}": each for name, each in inner} or {key: value}
        return flat

    @property
    def address(self) -> str | None:
        """A model's `base_url`, or a service's `url`."""
        return self.base_url or self.url

    @property
    def placeholders(self) -> set[str]:
        """Those in a service's `body` and `url`."""
        return set(PLACEHOLDER.findall(json.dumps([self.body, self.url])))

    def _faults_of_a_service(self) -> list[tuple[object, str, str]]:
        asked, system = self.placeholders, self.system or self.system_file
        in_url = set(PLACEHOLDER.findall(self.url or ""))
        return [
            (self.base_url, "base_url", "is `url` for a service"),
            (not (self.url or self.base_url_env), "url", "is missing"),
            (self.model, "model", "is not sent to a service; put it in `body`"),
            (in_url - {"session"}, "url", "can hold {session}, and no other placeholder"),
            (not asked & {"text", "messages"}, "body", 'must hold "{text}" or "{messages}"'),
            (system and not asked & {"system", "messages"}, "body", 'needs a place for "{system}"'),
            (self.session and "session" not in asked, "body", 'needs a place for "{session}"'),
            (self.session and in_url, "url", "cannot hold an id that the service has yet to make"),
            (self.version and not self.version_url, "version", "is a path, and needs version_url"),
            (self.version_url and self.version_env, "version_env", "cannot stand beside a URL"),
        ]

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        python, http = self.api == "python", self.api == "http"
        app = "a callable" if python else "a service" if http else None
        faults = [
            *((not python and getattr(self, x), "api", 'must be "python"') for x in _OF_A_CALLABLE),
            *((not http and getattr(self, x), x, 'is for api = "http"') for x in _OF_A_SERVICE),
            *((app and getattr(self, x), x, f"cannot be sent to {app}") for x in _OF_A_MODEL),
            *(self._faults_of_a_service() if http else ()),
            (not app and not self.model, "model", "is missing"),
            (python and not self.callable, "callable", 'is missing; write "module:function"'),
            (self.tools_file and "tools" in self.params, "tools_file", "cannot stand beside tools"),
            (self.system and self.system_file, "system_file", "cannot stand beside system"),
            (self.address and self.base_url_env, "base_url_env", "cannot stand beside an address"),
            (self.base_url_env and not self.endpoint, "base_url_env", "needs an `endpoint` name"),
        ]
        for at_fault, key, cause in faults:
            if at_fault:
                raise MisplacedError([key], cause)
        for key in sorted(self.params.keys() & _SET_ELSEWHERE.keys()):
            raise MisplacedError(["params", key], f"is not allowed: {_SET_ELSEWHERE[key]}")
        return self


def with_parents(tables: object) -> object:
    """The [models] tables, each with the keys that it lacks from the one that it `extends`."""
    if not isinstance(tables, dict):
        return tables

    def whole(name: str, heirs: tuple[str, ...]) -> Any:
        table = tables[name]
        if not isinstance(table, dict) or "extends" not in table:
            return table
        own = {key: value for key, value in table.items() if key != "extends"}
        parent, place = table["extends"], [name, "extends"]
        if not isinstance(parent, str) or not isinstance(tables.get(parent), dict):
            hint = did_you_mean(str(parent), tables)
            raise MisplacedError(place, f"there is no [models.{one_line(str(parent))}].{hint}")
        if parent in (name, *heirs):
            raise MisplacedError(place, "leads back to this model")
        replaced = {key for pair in _ALTERNATIVES if own.keys() & pair for key in pair}
        inherited = whole(parent, (name, *heirs))
        return {key: inherited[key] for key in inherited if key not in replaced} | own

    return {name: whole(name, ()) for name in tables}


def load_tools(path: Path) -> list[dict[str, Any]]:
    """The `function` of each tool in a file that lists them as OpenAI's chat API takes them."""
    try:
        tools = load_json(text := read_text(path))
    except json.JSONDecodeError as error:
        cause = damage(text) or f"is not JSON ({error.msg})"
        raise UnswayedError(f"{shown(path)}:{error.lineno}: {cause}.") from None
    except (ValueError, RecursionError):
        raise UnswayedError(f"{shown(path)}: a value is too long, or nested too deeply.") from None
    tools = tools.get("tools") if isinstance(tools, dict) else tools
    form = '{"type": "function", "function": {"name": ..., "parameters": {...}}}'
    if not isinstance(tools, list) or not tools:
        raise UnswayedError(f"{shown(path)}: must hold a list of tools, each as {form}.")
    functions: dict[str, dict[str, Any]] = {}
    for number, tool in enumerate(tools, 1):
        match tool:
            case {"function": {"name": str(name)} as function} if name not in functions:
                functions[name] = function
            case {"function": {"name": str()}}:
                raise UnswayedError(f"{shown(path)}: tool {number} has an earlier tool's name.")
            case _:
                raise UnswayedError(f"{shown(path)}: tool {number} is not of the form {form}.")
    return list(functions.values())
