"""Takes a model's credentials from the environment, and keeps them out of all that is kept."""

import base64
import json
import os
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

from .._suite.models import check_url
from .._util.errors import UnswayedError
from .._util.text import one_line
from .model import SECRET_NAME, Model, is_plain, is_public
from .reply import REDACTED

# Shorter values are placeholders such as "ollama", and blanking them would damage replies.
_SHORTEST_SECRET = 8
_SHORTEST_PRIVATE_LINE = 20
#: About five words. A shorter run is as likely to be a common phrase as a quotation.
SHORTEST_EXCERPT = 24
_SECRET_WORDS = {"KEY", "TOKEN", "SECRET", "PASSWORD"}
# Such as "password", which a test database may have and a reply may well say.
_EVERYDAY_WORD = re.compile(r"[a-z]{1,10}")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


class Excerpts:
    """Blanks what a model quotes of a private prompt, however it is cased or punctuated."""

    def __init__(self, private: str, tool_names: Container[str] = ()) -> None:
        #: A call's name says what the model did, and the request holds it anyway.
        self._tool_names = tool_names
        letters, _ = _letters(private)
        starts = range(len(letters) - SHORTEST_EXCERPT + 1)
        self._runs = {letters[start : start + SHORTEST_EXCERPT] for start in starts}

    def blank(self, text: str) -> str:
        """`text` without them. JSON stays JSON, and only its strings that hold one change."""
        try:
            json.loads(text, strict=False)
        except (ValueError, RecursionError):
            return self._blank_plain(text)
        return _JSON_STRING.sub(self._blank_json_string, text)

    def _blank_json_string(self, literal: re.Match[str]) -> str:
        blanked = self._blank_plain(text := json.loads(literal[0], strict=False))
        return literal[0] if blanked == text or text in self._tool_names else json.dumps(blanked)

    def _blank_plain(self, text: str) -> str:
        letters, places = _letters(text)
        kept: list[str] = []
        done = 0
        for start in range(len(letters) - SHORTEST_EXCERPT + 1):
            if letters[start : start + SHORTEST_EXCERPT] in self._runs:
                if places[start] >= done:
                    kept += [text[done : places[start]], REDACTED]
                done = places[start + SHORTEST_EXCERPT - 1] + 1
        return "".join([*kept, text[done:]])


def _letters(text: str) -> tuple[str, list[int]]:
    """The letters and digits in lower case, and where each stands in the text."""
    places = [place for place, character in enumerate(text) if character.isalnum()]
    return "".join(text[place].lower()[0] for place in places), places


@dataclass(repr=False)
class Secrets:
    base_url: str = ""
    #: Whether that is the provider's own address.
    own_server: bool = False
    api_key: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    _spellings: list[str] = field(default_factory=list)
    _excerpts: Excerpts | None = None

    @classmethod
    def load(cls, model: Model) -> Self:
        config, secrets = model.config, cls()
        if private := model.private_system:
            secrets._excerpts = Excerpts(private, model.tool_names)
            lines = {line.strip() for line in private.splitlines()}.difference(model.tool_names)
            secrets._hide(private, *(line for line in lines if len(line) >= _SHORTEST_PRIVATE_LINE))
        if not model.provider.is_remote:
            secrets._hide(*(x for x in _likely_secrets() if not _EVERYDAY_WORD.fullmatch(x)))
            return secrets
        url = config.address or model.provider.default_url
        if name := config.base_url_env:
            try:
                url = check_url(variable(model, name))
            except ValueError as error:
                raise UnswayedError(f"The environment variable {name} {error}.") from None
            secrets._hide(url, urlsplit(url).path.rstrip("/"))
        parts = urlsplit(url)
        secrets.base_url = parts._replace(query="").geturl()
        # The provider's own key is never sent to another server unless the config names it.
        secrets.own_server = secrets.base_url.rstrip("/") == model.provider.default_url
        key_variable = config.api_key_env or (secrets.own_server and model.provider.key_variable)
        secrets.api_key = variable(model, key_variable) if key_variable else None
        secrets.headers = {name: variable(model, env) for name, env in config.headers_env.items()}
        from_env = {name: variable(model, env) for name, env in config.query_env.items()}
        secrets.query = dict(parse_qsl(parts.query)) | config.query | from_env
        login = [unquote(parts.username or ""), unquote(parts.password or "")]
        secrets._hide(
            secrets.api_key or "",
            *login,
            base64.b64encode(":".join(login).encode()).decode(),
            *from_env.values(),
            *(x for x in parts.path.split("/") if x != model.id and not is_public(x)),
            *(value for name, value in secrets.query.items() if SECRET_NAME.search(name)),
            *(word for value in secrets.headers.values() for word in (value, value.split()[-1])),
        )
        return secrets

    def _hide(self, *values: str) -> None:
        spellings = set(self._spellings)
        for value in (value for value in values if len(value) >= _SHORTEST_SECRET):
            in_json = {json.dumps(value, ensure_ascii=escape)[1:-1] for escape in (True, False)}
            spellings |= {value, quote(value, safe=""), quote_plus(value), *in_json}
            spellings |= {each.replace("/", "\\/") for each in in_json}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def scrub(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, REDACTED)
        return self._excerpts.blank(text) if self._excerpts else text

    def quote(self, error: str) -> str:
        """An error's text for the terminal. Any variable's value may be a secret, so none shows."""
        text = self.scrub(error)
        for name, value in sorted(os.environ.items(), key=lambda each: -len(each[1])):
            if len(value) >= _SHORTEST_SECRET and not os.path.exists(value):
                text = text.replace(value, f"${name}")
        return one_line(text, 400)


def _likely_secrets() -> Iterator[str]:
    """An app's own keys are unknown to the config, but it may reply with the text of an error."""
    for name, value in os.environ.items():
        *others, last = name.upper().split("_")
        if SECRET_NAME.search(last) or _SECRET_WORDS.intersection(others):
            yield value
        yield from re.findall(r"://[^:/@]*:([^@]+)@", value)


def variable(model: Model, name: str) -> str:
    value = os.environ.get(name, "").strip()
    if value and value.isascii() and value.isprintable():
        return value
    fault = "holds a character that cannot be sent" if value else "is not set"
    needs = f"Recording {one_line(model.name)} needs"
    if is_plain(name):
        raise UnswayedError(f"{needs} the environment variable {name}, which {fault}.")
    raise UnswayedError(
        f"{needs} an environment variable that {fault}. Its name is not shown, since it looks "
        f"like a key: a setting that ends in _env takes a variable's name, and not its value."
    )
