"""The models that propose a table and reword cases, and the recorded calls to them."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self

from json_repair import repair_json

from .._answers import split_thinking
from .._calls.call import Call
from .._calls.reply import Reply
from .._engine.job import Job
from .._engine.setup import Actor, Setup
from .._suite.config import CONFIG_FILE
from .._suite.prompts import Message, Prompts
from .._util.errors import UnswayedError
from .._util.files import digest, load_json

Schema = dict[str, Any]
TEXT: Schema = {"type": "string"}
NUMBER: Schema = {"type": "number"}
#: The files in fixtures/prompts/draft/.
PROMPTS = ("facts", "rules", "again", "reword", "correct", "styles", "read")
_LONGEST_MENDED = 50_000


def object_of(properties: Mapping[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def one_of(words: Sequence[str]) -> Schema:
    return {"type": "string", "enum": list(words)}


@dataclass
class Drafter:
    job: Job
    prompts: Prompts
    writer: Actor
    #: Reads a reworded case back.
    reader: Actor

    @classmethod
    @asynccontextmanager
    async def open(
        cls, setup: Setup, prompts: Prompts, title: str, size: int
    ) -> AsyncIterator[Self]:
        if (writer := setup.actor("rewriter")) is None:
            raise UnswayedError(
                f'{CONFIG_FILE} names no rewriter. Add rewriter = "NAME" beside target, naming '
                "one of its models, or give --model."
            )
        async with Job.open(setup, title, size, role="rewriter") as job:
            yield cls(job, prompts, writer, setup.actor("judge") or writer)

    def prompt(self, name: str, **fields: str) -> list[Message]:
        # No text can hold its own hash, so none can close its own quotation.
        return self.prompts.messages(f"draft/{name}", fields | {"boundary": digest(fields, 12)})

    async def ask(
        self, actor: Actor, step: str, messages: Sequence[Message], schema: Schema, about: str
    ) -> Reply:
        body, step = actor.model.body(messages, schema=schema), f"draft.{step}"
        call = Call(actor.model, step, body, take=actor.takes.of(step), scenario=about)
        return (await self.job.calls.get(call))[1]


def object_in(reply: Reply) -> dict[str, Any]:
    """The reply's JSON object, wherever it stands and with small slips mended. Empty if none."""
    text = split_thinking(reply.text)[1]
    source = text[text.find("{") : text.rfind("}") + 1]
    if reply.unscored or len(source) > _LONGEST_MENDED:
        return {}
    try:
        found = load_json(repair_json(source))
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
