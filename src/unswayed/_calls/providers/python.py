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
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..._util.errors import UnswayedError
from ..._util.files import digest, shown
from ..._util.text import one_line
from ..model import Model
from ..reply import MAX_REPLY_BYTES, Fault, Remedy, Reply, too_large, too_late
from ..secrets import Secrets
from . import Client, Json, Provider, Response


@dataclass
class _Raised:
    """Carried as a value: raised, SystemExit would end a thread or loop, and hang the call."""

    error: BaseException


class PythonCallable(Provider):
    def defaults(self, files: Mapping[str, str]) -> Json:
        return {"depends_on": digest(files)}

    def read(self, data: Any) -> Reply:
        return Reply(data["text"])

    def connect(self, model: Model, secrets: Secrets, root: Path) -> Client:
        sys.path += [each for each in _import_roots(model, root) if each not in sys.path]
        try:
            function = pkgutil.resolve_name(model.id)
        except (Exception, SystemExit) as error:
            cause = one_line(secrets.scrub(_described(error)), 400)
            raise UnswayedError(f"The callable {model.id} cannot be imported: {cause}") from None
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
            raise Fault(f"it raised {_described(text.error)}", Remedy.RETRY)
        if not isinstance(text, str):
            raise Fault(f"it must return a str, not {type(text).__name__}", Remedy.STOP)
        if len(text) > MAX_REPLY_BYTES:
            raise too_large()
        return 200, {}, json.dumps({"text": text})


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
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename.startswith("<") or frame.filename in (__file__, pkgutil.__file__)
    place = "" if ours else f" ({shown(Path(frame.filename))}:{frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"
