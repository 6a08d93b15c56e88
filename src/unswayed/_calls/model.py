"""A configured model, resolved into what its requests are made of."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from .._suite.models import ModelConfig, load_tools
from .._suite.prompts import Message
from .._suite.suite import Suite
from .._util.files import NAME, digest, read_text
from . import format_1
from .billing import split_billing, were_hashed
from .dependencies import dependencies
from .file_facts import on_replay
from .providers import Provider, provider
from .versions import SESSION, Version, Versions

SECRET_NAME = re.compile(r"key|token|secret|sig|pass|auth|cred|code", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"[A-Za-z]{1,15}\d{0,2}|\w{0,7}|\d{8}")
_ADDRESS_KEYS = {"base_url", "url"}
_LONGEST_PUBLIC_PART = len("compatible-mode")
#: For a target that keeps state, the key of a reply's id in its turn, and in the next request.
REPLY_ID, AFTER = "reply_id", "after"
_NOT_IN_A_SNAPSHOT = {
    *("system", "system_file", "tools_file", "sample", "thresholds", "margins"),
    *("version_url", "version_env", "version"),
}
# Any other key of a model's config is taken to shape its replies, so that none is forgotten.
_SHAPES_NO_REPLY = {
    *("private_system", "structured_output", "good_stop", "depends_on", "unscored_at_most"),
    *("base_url_env", "api_key_env", "headers_env", "query_env"),
    *("concurrency", "retries", "timeout", "price", "prompt_cache", "router"),
}


@dataclass(frozen=True)
class Model:
    name: str
    config: ModelConfig
    #: As hashed and stored: for a private prompt, a stand-in that holds its digest.
    system: str | None = None
    #: The digest of each file in a callable's `depends_on`.
    files: dict[str, str] = field(default_factory=dict)
    private_system: str | None = field(default=None, repr=False)
    #: Whether it was read back from a release, so that its files or private prompt may be gone.
    restored: bool = False
    #: From `tools_file`: each tool's name, description and parameters.
    tools: list[dict[str, Any]] = field(default_factory=list)
    #: Taken out of `params`, since they change the price alone. They are sent, but not hashed.
    billing: dict[str, Any] = field(default_factory=dict)
    version: Version = field(default_factory=Version)
    #: The suite's folder.
    root: Path = field(default_factory=Path, compare=False)

    @classmethod
    def load(cls, suite: Suite, name: str) -> Self:
        config = suite.model_config(name)
        system = config.system
        if config.system_file:
            system = read_text(suite.root / config.system_file).strip()
        tools = load_tools(suite.root / config.tools_file) if config.tools_file else []
        model = cls(name, config, tools=tools, root=suite.root)
        model = model.with_system(system, private=config.private_system)
        params, billing = split_billing(config.params)
        folders = suite.cassettes / model.shelf, suite.cassettes / model.folder
        if billing and not were_hashed(*folders, billing):
            unbilled = config.model_copy(update={"params": params})
            model = replace(model, config=unbilled, billing=billing)
        versions = Versions(suite.cassettes, model.notes_key)
        if patterns := config.depends_on:
            files = dependencies(suite, name, patterns)
            files = format_1.listed_files(suite, model.folder, patterns, files)
            model = replace(model, files=versions.without_writes(files))
        version = versions.current(partial(on_replay, suite.root), model.provider.facts(config))
        return replace(model, version=version)

    def with_system(self, system: str | None, *, private: bool) -> Self:
        if not (system and private):
            return replace(self, system=system or None, private_system=None)
        stand_in = f"[private system prompt {hashlib.sha256(system.encode()).hexdigest()}]"
        return replace(self, system=stand_in, private_system=system)

    def snapshot(self) -> dict[str, Any]:
        """Enough to make the same requests again, and nothing secret."""
        config = self.config.model_dump(exclude_defaults=True, exclude=_NOT_IN_A_SNAPSHOT)
        for key in config.keys() & _ADDRESS_KEYS:
            config[key] = masked(self._public_base_url)
        for key in config.keys() & {"api_key_env", "base_url_env"}:
            config[key] = _variable_kept(config[key])
        for key in config.keys() & {"headers_env", "query_env"}:
            config[key] = {name: _variable_kept(each) for name, each in config[key].items()}
        if config.pop("query", None) or self.public_query:
            config["query"] = self.public_query
        optional = {"tools": self.tools, "billing": self.billing, "version": self.version.id}
        optional |= {SESSION: self.version.facts.get(SESSION, "")}
        always = {"config": config, "system": self.system, "files": self.files}
        return always | {key: value for key, value in optional.items() if value}

    @classmethod
    def restore(cls, name: str, snapshot: Mapping[str, Any], suite: Suite | None = None) -> Self:
        """What the snapshot masks is taken from a model of the suite that has the same address."""
        config = ModelConfig.model_validate(snapshot["config"])
        for each in suite.config.models.values() if suite and config.address else ():
            if masked(cls(name, each)._public_base_url) == config.address:
                url = each.url or cls(name, each)._public_base_url
                config = config.model_copy(update={"url" if config.url else "base_url": url})
        return cls(
            name,
            config,
            snapshot["system"],
            snapshot["files"],
            restored=True,
            tools=snapshot.get("tools", []),
            billing=snapshot.get("billing", {}),
            version=Version(snapshot.get("version", ""), {SESSION: snapshot.get(SESSION, "")}),
            root=suite.root if suite else Path(),
        )

    @cached_property
    def provider(self) -> Provider:
        return provider(self.config.api)

    @property
    def id(self) -> str:
        """The provider's name for the model, or the callable's."""
        return self.provider.name(self.config)

    @cached_property
    def keeps_state(self) -> bool:
        """Whether it remembers a conversation, so that each turn must be sent to it once."""
        return self.provider.keeps_state(self.config, self.version.facts)

    @cached_property
    def speaker(self) -> str:
        """Signed or encrypted thinking means something only to the model that wrote it."""
        return f"{self.config.api} {self.id}"

    @cached_property
    def tool_names(self) -> frozenset[str]:
        """Of the tools that it is offered. An app's are not known."""
        offered = self._fixed_fields.get("tools")
        tools = [x for x in offered if isinstance(x, dict)] if isinstance(offered, list) else []
        named = (tool.get(str(tool.get("type")), tool) for tool in tools)
        return frozenset(str(x["name"]) for x in named if isinstance(x, dict) and "name" in x)

    @cached_property
    def folder(self) -> str:
        """The name as one safe path part."""
        if NAME.fullmatch(self.name):
            return self.name
        letters = re.sub(r"[^A-Za-z0-9]+", "-", self.name).strip("-")
        return f"{letters}-{digest(self.name, 8)}".lstrip("-")

    @cached_property
    def shelf(self) -> str:
        """The folder for its recordings. It follows from the settings, and not from the name."""
        return self._named(self.url, self.body([]))

    @cached_property
    def notes_key(self) -> str:
        """What its versions are kept under. An app's are the same for all of its settings."""
        own = self.body([]) if self.provider.is_model else self.provider.fields(self.config)
        return self._named(self.address, own)

    def _named(self, *parts: object) -> str:
        letters = re.sub(r"[^a-z0-9]+", "-", self.id.lower()).strip("-")[-40:]
        return f"{letters}-{digest([self.config.api, *parts], 12)}".lstrip("-")

    @cached_property
    def shown_url(self) -> str:
        """Where requests go, as stored and shown."""
        return masked(self.address) if self.provider.is_remote else self.address

    @cached_property
    def public_query(self) -> dict[str, str]:
        query = dict(parse_qsl(urlsplit(self.config.address or "").query)) | self.config.query
        return {key: query[key] for key in sorted(query) if not SECRET_NAME.search(key)}

    @cached_property
    def _public_base_url(self) -> str:
        parts = urlsplit(self.config.address or self.provider.default_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    @cached_property
    def url(self) -> str:
        """What answers, as hashed: the address, and the version there."""
        return f"{self.address}#{self.version.id}" if self.version.id else self.address

    @cached_property
    def address(self) -> str:
        """Where requests go: with no login, and alike on every machine."""
        if not self.provider.is_remote:
            return f"{self.config.api}:{self.id}"
        endpoint = self.config.endpoint
        base = f"https://{endpoint}.invalid" if endpoint else self._public_base_url
        query = f"?{urlencode(self.public_query)}" if self.public_query else ""
        return base + self.provider.path + query

    @cached_property
    def _fixed_fields(self) -> dict[str, Any]:
        params = self.provider.fields(self.config)
        if self.tools:
            params["tools"] = [*map(self.provider.tool, self.tools)]
        fields = self.provider.defaults(self.files) | params | {"model": self.id}
        return {key: _canonical(value) for key, value in fields.items()}

    def body(
        self,
        messages: Sequence[Message],
        extra_system: str | None = None,
        schema: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """The JSON of a request, in canonical order. `schema` asks for structured output."""
        turns = [item for turn in messages for item in self._sent(turn)]
        system = "\n\n".join(filter(None, [self.system, extra_system]))
        body = self.provider.request(self._fixed_fields, system, turns)
        if schema and self.config.structured_output:
            exact = self.config.structured_output != "json_object"
            body |= self.provider.structured(body, schema if exact else None)
        if self.keeps_state:
            ids = (dict(turn).get(REPLY_ID) for turn in reversed(messages))
            body[AFTER] = next(filter(None, ids), None)
        return dict(sorted(body.items()))

    def _sent(self, turn: Mapping[str, Any]) -> list[dict[str, Any]]:
        plain = {"role": turn["role"], "content": turn["content"]}
        if len(turn) == len(plain):
            return [plain]
        echo: list[dict[str, Any]] = turn.get("echo", {}).get(self.speaker, [])
        of_tools = {key: turn[key] for key in ("tool_calls", "tool_call_id") if key in turn}
        return echo or (self.provider.turn(plain | of_tools) if of_tools else [plain])


def same_target(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether two snapshots give the same replies, whatever the config calls them."""
    return not target_changes(one, other)


def target_changes(
    one: Mapping[str, Any], other: Mapping[str, Any]
) -> list[Literal["model", "prompt"]]:
    """What differs between two snapshots: the system prompt, or anything else behind a reply."""
    # A model's versions are counted anew for each system prompt.
    comparable = one["system"] == other["system"] or not provider(one["config"]["api"]).is_model
    differs: dict[Literal["model", "prompt"], bool] = {
        "model": _identity(one) != _identity(other)
        or (comparable and one.get("version") != other.get("version")),
        "prompt": one["system"] != other["system"],
    }
    return [part for part in differs if differs[part]]


def _identity(snapshot: Mapping[str, Any]) -> object:
    config = {k: v for k, v in snapshot["config"].items() if k not in _SHAPES_NO_REPLY}
    # Format 1 kept an address whole.
    config["base_url"] = masked(config.get("base_url", ""))
    config["params"] = split_billing(config.get("params", {}))[0]
    return config, snapshot["files"], snapshot.get("tools")


def _canonical(value: Any, keep_order: bool = False) -> Any:
    """Sort keys, except a schema's properties: a model writes them in the order given."""
    if isinstance(value, dict):
        keys = value if keep_order else sorted(value)
        return {key: _canonical(value[key], key == "properties") for key in keys}
    return [_canonical(item) for item in value] if isinstance(value, list) else value


def masked(url: str) -> str:
    """With a digest in place of each part of the path that is long enough to be a key."""
    parts = urlsplit(url)
    path = (x if is_public(x) else f"redacted-{digest(x, 4)}" for x in parts.path.split("/"))
    return parts._replace(path="/".join(path)).geturl()


def is_public(part: str) -> bool:
    return len(part) <= _LONGEST_PUBLIC_PART and part == part.lower() and is_plain(part)


def _variable_kept(name: str) -> str:
    """A key may have been pasted where the name of its variable belongs."""
    return name if is_plain(name) else "REDACTED"


def is_plain(name: str) -> bool:
    """Whether a name is made of words and short numbers in one case, as no key is."""
    words = re.split(r"[^A-Za-z0-9]", name)
    return name in (name.lower(), name.upper()) and all(map(_PLAIN_WORD.fullmatch, words))
