"""Calls a user's own Python callable in place of a provider."""

import asyncio
import copy
import inspect
import os
import pkgutil
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from ..._suite.config import CONFIG_FILE
from ..._suite.models import ModelConfig
from ..._util.errors import UnswayedError
from ..._util.files import digest, shown
from .. import footprint
from ..faults import Fault, Remedy, blocked, too_late
from ..file_facts import LOCAL_FOLDER, facts_of, project_of
from ..model import Model
from ..secrets import Secrets
from ..versions import SESSION, Facts, normal
from . import Json
from ._app import AppClient, AppProvider, Session, Traces

_NEVER_COUNTED = {"__pycache__", ".git", LOCAL_FOLDER}


@dataclass
class _Raised:
    """Carried as a value: raised, SystemExit would end a thread or loop, and hang the call."""

    error: BaseException


class PythonCallable(AppProvider):
    is_remote, client = False, "python:CallableClient"

    def name(self, config: ModelConfig) -> str:
        return config.callable or ""

    def defaults(self, files: Mapping[str, str]) -> Json:
        return {"depends_on": digest(files)}

    def keeps_state(self, config: ModelConfig, facts: Facts) -> bool:
        return bool(facts.get(SESSION))


PROVIDER = PythonCallable()


class CallableClient(AppClient):
    def __init__(self, model: Model, secrets: Secrets) -> None:
        super().__init__()
        self._module, self._timeout = model.id.partition(":")[0], model.config.timeout
        self._root = model.root.resolve()
        self._heard: object = None
        self._traces, self._named = Traces(), set[str]()
        self._lists_files = bool(model.files)
        footprint.watch()
        sys.path += [each for each in _import_roots(model, model.root) if each not in sys.path]
        try:
            self._function = pkgutil.resolve_name(model.id)
        except (Exception, SystemExit) as error:
            message = f"The callable {model.id} cannot be imported: {_described(error)}."
            raise UnswayedError(message, f"  it said: {secrets.quote(str(error))}") from None
        if not callable(self._function):
            kind = type(self._function).__name__
            raise UnswayedError(f"The callable {model.id} is a {kind}, and cannot be called.")
        self._takes_session = False
        with suppress(ValueError, TypeError):  # One that is written in C may have no signature.
            self._takes_session = "session" in inspect.signature(self._function).parameters

    async def facts(self) -> Facts:
        return {SESSION: "yes" if self._takes_session else ""}

    async def answer(self, messages: list[Json], session: Session) -> object:
        more = {"session": session.id} if self._takes_session else {}
        try:
            async with asyncio.timeout(self._timeout):
                answer = await _in_a_thread(lambda: self._function(copy.deepcopy(messages), **more))
                if inspect.isawaitable(answer):
                    awaited = asyncio.run_coroutine_threadsafe(_outcome(answer), _app_loop())
                    answer = await asyncio.wrap_future(awaited)
        except TimeoutError:
            raise too_late(self._timeout) from None
        if isinstance(answer, _Raised):
            cause = f"it raised {_described(answer.error)}"
            raise blocked(answer.error) or Fault(cause, Remedy.RETRY, said=str(answer.error))
        return answer

    def traces(self) -> Traces:
        if (heard := footprint.heard_so_far()) == self._heard:
            return self._traces
        self._heard, found = heard, footprint.footprint_of(self._module)
        read = {x for x in found.read - found.written if self._is_in_the_project(x)}
        # Elsewhere, libraries read much that is no part of it. The kernel's own files have no size.
        outside = (x for x in found.opened - found.written if not self._is_at_home(x))
        read |= {x for x in outside if os.path.isfile(x) and os.path.getsize(x)}
        # A new file beside those that it found by listing a folder would be read too.
        found_in = (x for x in map(Path, read) if str(x.parent) in found.folders and x.is_file())
        patterns = {str(x.with_name(f"*{x.suffix}")) for x in found_in}
        new = set(map(self._name, found.code | read | patterns)) - self._named
        self._named |= new
        self._traces.facts |= facts_of(self._root, new)
        written = found.written if self._lists_files else found.written & found.read
        self._traces.written = {self._name(x) for x in written if self._is_in_the_project(x)}
        return self._traces

    @cached_property
    def _homes(self) -> list[Path]:
        """The repository or else the suite's parent, and the callable's own package."""
        top = sys.modules[self._module.partition(".")[0]]
        own = getattr(top, "__path__", None) or [Path(top.__file__ or "").parent]
        return [
            project_of(self._root) or self._root.parent,
            *(Path(os.path.abspath(x)) for x in own),
        ]

    def _is_at_home(self, file: str) -> bool:
        return any(map(Path(file).is_relative_to, self._homes))

    def _is_in_the_project(self, file: str) -> bool:
        path = Path(file)
        return (
            footprint.is_users(file)
            and self._is_at_home(file)
            and not _NEVER_COUNTED.intersection(path.parts)
            and path != self._root / CONFIG_FILE
        )

    def _name(self, file: str) -> str:
        return normal(os.path.relpath(file, self._root))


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
