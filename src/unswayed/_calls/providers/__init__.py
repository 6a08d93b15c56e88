"""One module for each API, named as the config's `api` is. Each defines a subclass of `Provider`
and one instance of it, `PROVIDER`. Nothing outside this folder knows one API from another.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from ..._util.files import load_json
from ..._util.text import one_line
from ..reply import Fault, Remedy, Reply, http_fault, scenario_fault

if TYPE_CHECKING:
    from ..model import Model
    from ..secrets import Secrets

Json = dict[str, Any]
#: The status, headers and body.
Response = tuple[int, Mapping[str, str], str]
_MOST_TOKENS = 10**9


class Client(Protocol):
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

    def defaults(self, files: Mapping[str, str]) -> Json:
        """What a request holds unless `params` says otherwise. `files` are a callable's."""
        return {}

    def request(self, fields: Json, system: str, turns: list[Json]) -> Json:
        opening = [{"role": "system", "content": system}] if system else []
        return fields | {self.turns_key: opening + turns}

    def take_apart(self, body: Json) -> tuple[list[Json], Json]:
        """A request's conversation, its system prompt first, and its other fields."""
        return body[self.turns_key], {k: v for k, v in body.items() if k != self.turns_key}

    def structured(self, body: Json, schema: Mapping[str, Any]) -> Json:
        """The fields to add to a request so that the reply is JSON of this schema."""
        return {}

    def connect(self, model: "Model", secrets: "Secrets", root: Path) -> Client:
        from ._sdk import SdkClient

        return SdkClient(model, secrets)

    @abstractmethod
    def read(self, data: Any) -> Reply:
        """What a 200's JSON says. An error of value, lookup or type means that it is no reply."""

    def usage(self, counts: Json) -> tuple[int, int]:
        """The tokens in and out."""
        sent = tokens(counts, "prompt_tokens") or tokens(counts, "input_tokens")
        return sent, tokens(counts, "completion_tokens") or tokens(counts, "output_tokens")

    def reply(self, status: int, body: str, headers: Mapping[str, str] = {}) -> Reply:
        """A whole reply, live or replayed, or a 400 about its one scenario. Else a `Fault`."""
        if status != 200:
            if why := scenario_fault(status, body):
                return Reply(unscored=why)
            raise http_fault(status, headers, body)
        try:
            reply = self.read(data := load_json(body))
            if isinstance(data.get("usage"), dict):
                reply.input_tokens, reply.output_tokens = self.usage(data["usage"])
            reply.served_model = str(data.get("model") or "")
            reply.response_id = str(data.get("id") or "")
            if not reply.text.strip():
                reply.unscored = reply.unscored or "empty"
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            cause = f"its 200 is not a whole reply: {one_line(body, 120)!r}"
            raise Fault(cause, Remedy.RETRY) from None
        return reply


@cache
def provider(api: str) -> Provider:
    found: Provider = import_module(f"{__name__}.{api.replace('-', '_')}").PROVIDER
    return found


def tokens(counts: Json, name: str) -> int:
    """A count that makes no sense is 0: it must not cost a reply that was paid for."""
    found = counts.get(name)
    return int(found) if isinstance(found, int | float) and 0 < found < _MOST_TOKENS else 0


def joined(parts: Any, kind: str, key: str = "text", between: str = "") -> str:
    return between.join(part[key] for part in parts or () if part["type"] == kind)
