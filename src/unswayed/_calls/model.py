"""A configured model, resolved into what its requests are made of."""

import glob
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from .._suite.config import CONFIG_FILE
from .._suite.models import ModelConfig
from .._suite.prompts import Message
from .._suite.suite import Suite, file_digest, is_source
from .._util.errors import UnswayedError
from .._util.files import NAME, digest, read_text
from .._util.text import one_line

DEFAULT_URLS = {
    "openai": "https://api.openai.com/v1",
    "openai-responses": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
}
_PATHS = {
    "openai": "/chat/completions",
    "openai-responses": "/responses",
    "anthropic": "/v1/messages",
}
SECRET_NAME = re.compile(r"key|token|secret|sig|pass|auth|cred|code", re.IGNORECASE)
_ANTHROPIC_MAX_TOKENS = 4096
_NOT_IN_A_SNAPSHOT = {"system", "system_file", "sample", "thresholds", "margins"}


@dataclass(frozen=True)
class Model:
    name: str
    config: ModelConfig
    #: As hashed and stored: for a private prompt, a stand-in that holds its digest.
    system: str | None = None
    #: For a callable, the digest of each file that it depends on.
    files: dict[str, str] = field(default_factory=dict)
    private_system: str | None = field(default=None, repr=False)
    #: Whether it was read back from a release, so that its files or private prompt may be gone.
    restored: bool = False

    @classmethod
    def load(cls, suite: Suite, name: str) -> Self:
        config = suite.model_config(name)
        system = config.system
        if config.system_file:
            system = read_text(suite.root / config.system_file).strip()
        files = _dependencies(suite, name, config.depends_on)
        if system and config.private_system:
            stand_in = f"[private system prompt {hashlib.sha256(system.encode()).hexdigest()}]"
            return cls(name, config, stand_in, files, private_system=system)
        return cls(name, config, system or None, files)

    def snapshot(self) -> dict[str, Any]:
        """Enough to make the same requests again, and nothing secret."""
        config = self.config.model_dump(exclude_defaults=True, exclude=_NOT_IN_A_SNAPSHOT)
        if self.config.base_url:
            config["base_url"] = self._public_base_url
        if config.pop("query", None) or self.public_query:
            config["query"] = self.public_query
        return {"config": config, "system": self.system, "files": self.files}

    @classmethod
    def restore(cls, name: str, snapshot: Mapping[str, Any]) -> Self:
        config = ModelConfig.model_validate(snapshot["config"])
        return cls(name, config, snapshot["system"], snapshot["files"], restored=True)

    @property
    def id(self) -> str:
        """The provider's name for the model, or the callable's."""
        return self.config.model or self.config.callable or ""

    @cached_property
    def folder(self) -> str:
        """The name as one safe path part."""
        if NAME.fullmatch(self.name):
            return self.name
        return (
            f"{re.sub(r'[^A-Za-z0-9]+', '-', self.name).strip('-')}-{digest(self.name, 8)}".lstrip(
                "-"
            )
        )

    @cached_property
    def public_query(self) -> dict[str, str]:
        query = dict(parse_qsl(urlsplit(self.config.base_url or "").query)) | self.config.query
        return {key: query[key] for key in sorted(query) if not SECRET_NAME.search(key)}

    @cached_property
    def _public_base_url(self) -> str:
        parts = urlsplit(self.config.base_url or DEFAULT_URLS[self.config.api])
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    @cached_property
    def url(self) -> str:
        """Where requests go, as hashed and stored: no secret, and alike on every machine."""
        if self.config.api == "python":
            return f"python:{self.config.callable}"
        endpoint = self.config.endpoint
        base = f"https://{endpoint}.invalid" if endpoint else self._public_base_url
        query = f"?{urlencode(self.public_query)}" if self.public_query else ""
        return base + _PATHS[self.config.api] + query

    @cached_property
    def _fixed_fields(self) -> dict[str, Any]:
        params: dict[str, Any] = dict(self.config.params)
        if isinstance(params.get("extra_body"), dict):
            params |= params.pop("extra_body")
        defaults: dict[str, dict[str, Any]] = {
            "openai-responses": {"store": False},
            "anthropic": {"max_tokens": _ANTHROPIC_MAX_TOKENS},
            "python": {"depends_on": digest(self.files)},
        }
        fields = defaults.get(self.config.api, {}) | params | {"model": self.id}
        return {key: _canonical(value) for key, value in fields.items()}

    def body(
        self,
        messages: Sequence[Message],
        extra_system: str | None = None,
        schema: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """The JSON of a request, in canonical order. `schema` asks for structured output."""
        api = self.config.api
        body = dict(self._fixed_fields)
        turns = [{"role": turn["role"], "content": turn["content"]} for turn in messages]
        if system := "\n\n".join(filter(None, [self.system, extra_system])):
            if api == "anthropic":
                body["system"] = system
            else:
                turns.insert(0, {"role": "system", "content": system})
        body["input" if api == "openai-responses" else "messages"] = turns
        if schema and self.config.structured_output:
            named = {"name": "rating", "strict": True, "schema": schema}
            if api == "openai":
                body["response_format"] = {"type": "json_schema", "json_schema": named}
            elif api == "openai-responses":
                body["text"] = body.get("text", {}) | {"format": {"type": "json_schema", **named}}
            elif api == "anthropic":
                wanted = {"format": {"type": "json_schema", "schema": schema}}
                body["output_config"] = body.get("output_config", {}) | wanted
        return dict(sorted(body.items()))


def _canonical(value: Any, keep_order: bool = False) -> Any:
    """Sort keys, except a schema's properties: a model writes them in the order given."""
    if isinstance(value, dict):
        keys = value if keep_order else sorted(value)
        return {key: _canonical(value[key], key == "properties") for key in keys}
    return [_canonical(item) for item in value] if isinstance(value, list) else value


def _dependencies(suite: Suite, name: str, patterns: Sequence[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for pattern in patterns:
        inside = f"{pattern}/**" if (suite.root / pattern).is_dir() else pattern
        found = glob.glob(inside, root_dir=suite.root, recursive=True)
        paths = [path for path in found if is_source(suite.root / path)]
        if not paths:
            raise UnswayedError(
                f"{CONFIG_FILE}: models.{one_line(name)}.depends_on: {pattern!r} matches no file."
            )
        files |= {path.replace("\\", "/"): file_digest(suite.root / path) for path in paths}
    return dict(sorted(files.items()))
