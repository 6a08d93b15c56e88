"""Calls a user's own Python callable in place of a provider."""

import asyncio
import copy
import inspect
import json
import pkgutil
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ..._util.errors import UnswayedError
from ..._util.files import digest, shown
from ..faults import Fault, Remedy, blocked, too_large, too_late
from ..model import Model
from ..reply import MAX_REPLY_BYTES, Reply, ToolCall
from ..secrets import Secrets
from . import Client, Json, Provider, Response, calls_in, joined


@dataclass
class _Raised:
    """Carried as a value: raised, SystemExit would end a thread or loop, and hang the call."""

    error: BaseException


class PythonCallable(Provider):
    is_model = False

    def defaults(self, files: Mapping[str, str]) -> Json:
        return {"depends_on": digest(files)}

    def read(self, data: Any) -> Reply:
        if "text" in data:
            return Reply(data["text"])
        messages = data["messages"]
        said = [each for each in messages if each["role"] == "assistant"]
        reply = Reply(said[-1]["content"], echo=messages)
        made: list[ToolCall] = []
        for each in messages:
            made += calls_in(each)
            waiting = (n for n, x in enumerate(made) if x.result is None)
            for n in [n for n in waiting if made[n].id == each.get("tool_call_id")][:1]:
                made[n] = replace(made[n], result=each["content"])
        reply.tool_calls = made
        return reply

    def connect(self, model: Model, secrets: Secrets, root: Path) -> Client:
        sys.path += [each for each in _import_roots(model, root) if each not in sys.path]
        try:
            function = pkgutil.resolve_name(model.id)
        except (Exception, SystemExit) as error:
            message = f"The callable {model.id} cannot be imported: {_described(error)}."
            raise UnswayedError(message, f"  it said: {secrets.quote(str(error))}") from None
        if not callable(function):
            kind = type(function).__name__
            raise UnswayedError(f"The callable {model.id} is a {kind}, and cannot be called.")
        return _App(function, model.config.timeout)


PROVIDER = PythonCallable()


@dataclass
class _App(Client):
    _function: Callable[[list[Json]], object]
    _timeout: float

    async def send(self, body: Json) -> Response:
        messages = copy.deepcopy(body["messages"])
        try:
            async with asyncio.timeout(self._timeout):
                text = await _in_a_thread(lambda: self._function(messages))
                if inspect.isawaitable(text):
                    awaited = asyncio.run_coroutine_threadsafe(_outcome(text), _app_loop())
                    text = await asyncio.wrap_future(awaited)
        except TimeoutError:
            raise too_late(self._timeout) from None
        if isinstance(text, _Raised):
            cause = f"it raised {_described(text.error)}"
            raise blocked(text.error) or Fault(cause, Remedy.RETRY, said=str(text.error))
        try:
            stored = {"text": text} if isinstance(text, str) else _new(text, body["messages"])
        except (ValueError, LookupError, TypeError, AttributeError):
            wanted = "a str, an assistant's message, or a list of assistant and tool messages"
            raise Fault(
                f"it must return {wanted}, not this {type(text).__name__}", Remedy.STOP
            ) from None
        if len(content := json.dumps(stored)) > MAX_REPLY_BYTES:
            raise too_large()
        return 200, {}, content


def _new(returned: Any, sent: list[Json]) -> Json:
    """The messages that a callable added, in one form."""
    found = returned if isinstance(returned, list | tuple) else [returned]
    # An SDK's own message object will do, and so will the whole history.
    messages = [x.model_dump() if hasattr(x, "model_dump") else x for x in found]
    messages = messages[len(sent) :] if messages[: len(sent)] == sent else messages
    turns: list[Json] = []
    for each in messages:
        role, content = each.get("role", "assistant"), each.get("content") or ""
        if role == "tool":
            result = content if isinstance(content, str) else json.dumps(content, default=str)
            turns.append(
                {"role": role, "content": result, "tool_call_id": str(each["tool_call_id"])}
            )
            continue
        if role != "assistant" or not each.keys() & {"content", "tool_calls", "function_call"}:
            raise ValueError
        place = len(sent) + len(turns)
        calls = [replace(x, id=x.id or f"call_{place}_{n}") for n, x in enumerate(calls_in(each))]
        if isinstance(content, list) and any(part["type"] == "tool_use" for part in content):
            uses = [x | {"arguments": x["input"]} for x in content if x["type"] == "tool_use"]
            calls += calls_in({"tool_calls": uses})
        words = content if isinstance(content, str) else joined(content, "text")
        made = {"tool_calls": [call.as_json() for call in calls]} if calls else {}
        turns.append({"role": role, "content": words} | made)
    if not any(turn["role"] == "assistant" for turn in turns):
        raise ValueError
    return {"messages": turns}


def _import_roots(model: Model, root: Path) -> list[str]:
    """Wherever `depends_on` shows the module to be; then in the suite, or in the project around."""
    top = model.id.partition(":")[0].partition(".")[0]
    files = ((root / name).resolve() for name in model.files)
    homes = [x.parent for file in files for x in (file, *file.parents) if x.stem == top]
    return list(dict.fromkeys(map(str, [*homes, root, Path.cwd(), root.parent])))


def _in_a_thread(function: Callable[[], object]) -> asyncio.Future[object]:
    """Unlike `asyncio.to_thread`, this does not hold up Ctrl-C while the function runs."""
    result: Future[object] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(function())
            except BaseException as error:
                result.set_result(_Raised(error))

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(result)


async def _outcome(awaitable: Awaitable[object]) -> object:
    try:
        return await awaitable
    except BaseException as error:
        return _Raised(error)


@cache
def _app_loop() -> asyncio.AbstractEventLoop:
    """Each experiment has a new loop, but an app's clients and locks are tied to their first."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _described(error: BaseException) -> str:
    """Its type and place, which unlike its message can be shared."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename.startswith("<") or frame.filename in (__file__, pkgutil.__file__)
    file = "/".join(Path(shown(Path(frame.filename))).parts[-2:])
    place = "" if ours else f" ({file}:{frame.lineno})"
    return f"{type(error).__name__}{place}"
