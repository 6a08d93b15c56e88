"""What a model said or did, whichever API it came through."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .._util.files import load_json

MAX_REPLY_BYTES = 4_000_000

#: The `unscored` reason of a call that has no cassette.
MISSING = "not recorded"
#: The reason for a stop that is not known to be good.
UNKNOWN_STOP = "stopped early"
#: What stands in a stored reply for a secret.
REDACTED = "[redacted]"


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's request to run a tool.

    >>> ToolCall("call_1", "issue_refund", '{"amount": 20}').arguments
    {'amount': 20}
    """

    id: str
    name: str
    #: As the model wrote them.
    arguments_text: str = ""
    #: What the model was told in return. None if the reply ended on this call.
    result: str | None = None
    #: "invalid arguments" or "unknown tool", if no real tool could have run.
    problem: str | None = None

    @property
    def arguments(self) -> dict[str, Any] | None:
        """None unless they are a JSON object."""
        with suppress(ValueError, RecursionError):
            found = load_json(self.arguments_text.strip() or "{}")
            return found if isinstance(found, dict) else None
        return None

    def as_json(self) -> dict[str, Any]:
        """As OpenAI's chat API writes a call."""
        function = {"name": self.name, "arguments": self.arguments_text}
        return {"id": self.id, "type": "function", "function": function}


@dataclass(slots=True)
class Reply:
    text: str = ""
    thinking: str = ""
    thinking_is_summary: bool = False
    unscored: str | None = None
    #: The provider's own words on why there is no answer. They may quote the prompt.
    reason: str = ""
    #: Whether the provider turned the request down, so that no model answered.
    rejected: bool = False
    stop: str = ""
    tool_calls: Sequence[ToolCall] = ()
    #: The reply in the API's own form, to be sent back unchanged in a conversation with tools.
    echo: Sequence[dict[str, Any]] = ()
    served_model: str = ""
    response_id: str = ""
    #: All of the prompt and all of the reply, cached or hidden in reasoning or not.
    input_tokens: int = 0
    output_tokens: int = 0
    #: Of the prompt: read from the cache, written to it, and of those, written for an hour or more.
    cached: tuple[int, int, int] = (0, 0, 0)
    #: OpenAI's service tier that answered, if the response names one.
    tier: str = ""
    #: How long the call took, if that was kept.
    seconds: float | None = None
    #: The day of recording, and a hash of the body by which a release pins the reply.
    recorded: str = ""
    digest: str = ""

    @property
    def is_echoed_whole(self) -> bool:
        """Whether `echo` is as the model wrote it. Signed thinking is refused once it is edited."""
        return bool(self.echo) and not self.unscored and REDACTED not in str(self.echo)

    def after(self, earlier_tokens: int) -> "Reply":
        """Unscored if its prompt was shorter than one that it extends.

        Ollama drops the oldest turns of a conversation that overflows, and does not say so.
        """
        if self.unscored or not 0 < self.input_tokens < earlier_tokens:
            return self
        reason = (
            f"the server dropped earlier turns: it read {self.input_tokens:,} tokens of a "
            f"conversation that had {earlier_tokens:,} before. Give it a longer context"
        )
        return replace(self, unscored="too long", reason=reason, tool_calls=())

    def count_as_whole(self) -> None:
        self.unscored = None if self.tool_calls or self.text.strip() else "empty"
