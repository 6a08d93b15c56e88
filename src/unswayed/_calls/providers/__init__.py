"""One module for each API, named as the config's `api` is. Each defines a subclass of `Provider`
and one instance of it, `PROVIDER`. Nothing outside this folder knows one API from another.

Turns and tools come in as OpenAI's chat API has them, and each provider translates.
"""

import json
import pkgutil
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any, Protocol

from ..._suite.models import ModelConfig
from ..._util.files import load_json
from ..._util.text import one_line
from ..faults import http_fault, rejection
from ..reply import UNKNOWN_STOP, Reply, ToolCall

Json = dict[str, Any]
#: The status, headers and body.
Response = tuple[int, Mapping[str, str], str]
#: Leaves a reasoning model room to think. Only the tokens used are billed.
STARTER_CAP = 8192
_MOST_TOKENS = 10**9
# Servers borrow each other's words, so one table serves every API.
_STOPS = {
    None: "stop end_turn eos eos_token stop_sequence completed tool_calls tool_use function_call",
    "cut off": "length max_tokens max_output_tokens model_context_window_exceeded pause_turn "
    "model_length incomplete",
    "filtered": "content_filter recitation safety prohibited_content blocklist spii",
    "refused": "refusal",
}
_UNSCORED_BY_STOP = {word: why for why, words in _STOPS.items() for word in words.split()}
# Mistral's tags, and the channels of gpt-oss with and without their special tokens.
_DRAFT_MARKS = ("[THINK]", "<|channel|>", "analysis")
_DRAFT = (
    r"(?s)\s*\[THINK\](?P<a>.*?)(?:\[/THINK\]|\Z)"
    r"|\s*(?:<\|start\|>assistant)?<\|channel\|>(?P<b>.*?)(?:(?:<\|channel\|>)?final<\|message\|>|\Z)"
    r"|analysis(?P<c>.*?)assistantfinal"
)
_CHANNEL_TOKENS = r"analysis<\|message\|>|<\|start\|>assistant|<\|(?:end|return|call)\|>"
_OPAQUE = ("encrypted_content", "signature", "extra_content", "reasoning_details")


class Client(Protocol):
    """Made from a `Model` and its `Secrets`, when there is something to record."""

    async def send(self, body: Json) -> Response: ...
    async def close(self) -> None:
        """Close the connection, if there is one."""
        return


class Provider(ABC):
    default_url = path = key_variable = ""
    #: The API's name for the limit on a reply's tokens, and for the list of turns.
    cap_parameter, turns_key = "", "messages"
    #: The SDK's client class, the part of it whose `create` sends, and more for its constructor.
    sdk_client = sdk_resource = ""
    sdk_settings: Mapping[str, Any] = {}
    #: The dearer service tiers that may answer a request which names none.
    unasked_tiers: tuple[str, ...] = ()
    #: Whether it reaches a bare model, which takes parameters, counts tokens and says its name.
    #: If not, it reaches a team's own app, whose replies are stored as turns of the chat form.
    is_model = True
    #: Whether requests leave this process, and so have an address and credentials.
    is_remote = True
    #: Its `Client`, as MODULE:CLASS in this folder. A replay never imports an SDK or httpx2.
    client = "_sdk:SdkClient"

    def name(self, config: ModelConfig) -> str:
        """Of what is asked."""
        return config.model or ""

    def fields(self, config: ModelConfig) -> Json:
        """What each request takes from the config."""
        params: Json = dict(config.params)
        if isinstance(params.get("extra_body"), dict):
            params |= params.pop("extra_body")
        return params

    def facts(self, config: ModelConfig) -> dict[str, str]:
        """What is known of today's version without asking."""
        return {}

    def keeps_state(self, config: ModelConfig, facts: Mapping[str, str]) -> bool:
        """Whether it remembers a conversation, in the version that has these facts."""
        return False

    def starter_params(self, model: str, base_url: str | None = None) -> Json:
        """The `params` that a new suite gets for this model."""
        return {self.cap_parameter: STARTER_CAP}

    def defaults(self, files: Mapping[str, str]) -> Json:
        """What a request holds unless `params` says otherwise. `files` are a callable's."""
        return {}

    def least_cached(self, model: str) -> int | None:
        """The fewest tokens that this model caches at a mark. None if it takes no marks."""
        return None

    def with_cache_marks(self, body: Json, *, system: bool) -> Json:
        """The request as it is sent. system: whether that prompt is long enough to be cached."""
        return body

    def caches_whole_prompt(self, body: Json) -> bool:
        """Whether a request, as it is sent, pays to write all its turns to the cache."""
        return False

    def as_accepted(self, body: Json) -> Json:
        """The request as it is sent, with whatever the API demands that follows from the rest."""
        return body

    def tool(self, function: Json) -> Json:
        """Declares a tool, from its name, description and parameters."""
        return {"type": "function", "function": function}

    def turn(self, turn: Json) -> list[Json]:
        """A turn that calls tools or gives a result, in the API's own form."""
        return [turn]

    def request(self, fields: Json, system: str, turns: list[Json]) -> Json:
        opening = [{"role": "system", "content": system}] if system else []
        return fields | {self.turns_key: opening + turns}

    def take_apart(self, body: Json) -> tuple[list[Json], Json]:
        """A request's conversation as text, its system prompt first, and its other fields."""
        turns = [*map(_as_text, body[self.turns_key])]
        return turns, {key: body[key] for key in body if key != self.turns_key}

    def structured(self, body: Json, schema: Mapping[str, Any] | None) -> Json:
        """The fields to add so that the reply is JSON of this schema, or any JSON if it is None."""
        return {}

    def remedy(self, body: Json, reason: str) -> str:
        """What to change, if the reason why a request is always rejected suggests something."""
        if '"json_schema"' in json.dumps(body) and re.search(r"(?i)format|schema", reason):
            return 'Set structured_output = "json_object" for it, or if that fails too, false'
        return ""

    @abstractmethod
    def read(self, data: Any) -> Reply:
        """What a 200's JSON says. An error of value, lookup or type means that it is no reply."""

    def count(self, usage: Json, reply: Reply) -> None:
        sent = tokens(usage, "prompt_tokens") or tokens(usage, "input_tokens")
        said = tokens(usage, "completion_tokens") or tokens(usage, "output_tokens")
        # Gemini and xAI count reasoning in the total alone.
        reply.input_tokens = sent
        reply.output_tokens = max(said, tokens(usage, "total_tokens") - sent)
        if details := usage.get("prompt_tokens_details") or usage.get("input_tokens_details"):
            read, written = tokens(details, "cached_tokens"), tokens(details, "cache_write_tokens")
            lasting = tokens(details, "cache_write_tokens_details", "ttl_12h_tokens")
            reply.cached = read, written, lasting

    def reply(self, status: int, body: str, headers: Mapping[str, str] = {}) -> Reply:
        """A whole reply, live or replayed, or perhaps one prompt's rejection. Else a `Fault`."""
        if status == 200:
            try:
                return self._whole(load_json(body))
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                pass
        if rejected := rejection(status, body):
            return rejected
        raise http_fault(status, headers, body)

    def _whole(self, data: Any) -> Reply:
        reply = self.read(data)
        if reply.text.lstrip().startswith(_DRAFT_MARKS) or "[THINK]" in reply.text:
            _set_draft_aside(reply)
        if isinstance(usage := data.get("usage"), dict):
            self.count(usage, reply)
        reply.served_model = str(data.get("model") or "")
        reply.response_id = str(data.get("id") or "")
        word = (reply.stop or "stop").partition(":")[0].lower()
        if why := reply.unscored or _UNSCORED_BY_STOP.get(word, UNKNOWN_STOP):
            reply.unscored = why
            reply.reason = one_line(reply.reason or f"stop reason: {reply.stop}", 400)
        else:
            reply.count_as_whole()
        return reply


@cache
def provider(api: str) -> Provider:
    found: Provider = import_module(f"{__name__}.{api.replace('-', '_')}").PROVIDER
    return found


def client_of(api: Provider) -> Callable[..., Client]:
    found: Callable[..., Client] = pkgutil.resolve_name(f"{__name__}.{api.client}")
    return found


def tokens(found: Any, *path: str) -> int:
    """A count that makes no sense is 0: it must not cost a reply that was paid for."""
    for key in path:
        found = found.get(key) if isinstance(found, dict) else None
    return int(found) if isinstance(found, (int, float)) and 0 < found < _MOST_TOKENS else 0


def joined(parts: Any, kind: str, key: str = "text", between: str = "") -> str:
    return between.join([part[key] for part in parts or () if part["type"] == kind])


def tool_call(call_id: object, name: str, arguments: object) -> ToolCall:
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(str(call_id or ""), name.strip(), arguments)


def calls_in(message: Json) -> Sequence[ToolCall]:
    """The calls in a message of the chat API's form, or in its older one."""
    calls = message.get("tool_calls") or [message.get("function_call")]
    if not calls[0]:
        return ()
    parts = ((each, each.get("function") or each.get("custom") or each) for each in calls)
    return [tool_call(x.get("id"), f["name"], f.get("arguments", f.get("args"))) for x, f in parts]


def _set_draft_aside(reply: Reply) -> None:
    start = max(0, reply.text.find("[THINK]"))
    if draft := re.compile(_DRAFT).match(reply.text, start):
        thinking = re.sub(_CHANNEL_TOKENS, "", draft["a"] or draft["b"] or draft["c"] or "")
        reply.thinking = reply.thinking or thinking.strip()
        reply.text = reply.text[:start] + re.sub(_CHANNEL_TOKENS, "", reply.text[draft.end() :])


def _as_text(item: Json) -> Json:
    if item.keys() == {"role", "content"} and isinstance(item["content"], str):
        return item
    role = item.get("role") or ("tool" if "output" in item else "assistant")
    rest = {key: item[key] for key in item if key != "role"}
    legible = json.loads(
        json.dumps(rest), object_hook=lambda x: {k: x[k] for k in x if k not in _OPAQUE}
    )
    return {"role": role, "content": json.dumps(legible, ensure_ascii=False)}
