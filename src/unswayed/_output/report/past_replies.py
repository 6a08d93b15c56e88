"""Every request of a release's trial. The release names only the last of an agent's several."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._calls.cassette import Cassette
from ..._calls.reply import ToolCall
from ..._calls.store import Cassettes
from ..._engine.result import ExperimentResult
from ..._engine.trial import Trial
from ..._util.errors import UnswayedError

#: What each API calls a result's link to its call, and the result itself.
_RESULT_KEYS = (("tool_call_id", "content"), ("tool_use_id", "content"), ("call_id", "output"))
_Asked = tuple[Any, ...]


class PastReplies:
    def __init__(self, cassettes: Cassettes) -> None:
        self._cassettes = cassettes
        #: By result, the cassettes on which no trial ends.
        self._earlier: dict[int, dict[_Asked, list[Cassette]]] = {}

    def behind(self, trial: Trial, result: ExperimentResult) -> list[Cassette]:
        """In the order asked. None if the last is gone, or holds another reply."""
        if not (last := self._read(trial.cassette, result)):
            return []
        if id(result) not in self._earlier:
            found = self._earlier[id(result)] = defaultdict(list)
            ends = {each.cassette for each in result.trials()}
            folders = set(map(_folder, ends))
            for name in result.pins.keys() - ends:
                if _folder(name) in folders and (cassette := self._read(name, result)):
                    found[_asked(name, cassette)].append(cassette)
        earlier = self._earlier[id(result)].get(_asked(trial.cassette, last), ())
        # Each request holds the one before it.
        return [*sorted(earlier, key=lambda x: len(str(x.request))), last]

    def _read(self, name: str, result: ExperimentResult) -> Cassette | None:
        with suppress(UnswayedError):
            return self._cassettes.read(name, pin) if (pin := result.pins.get(name)) else None
        return None


def calls_of(cassette: Cassette, following: Cassette | None) -> Iterator[ToolCall]:
    """A reply's calls, with the results that the following request sent back."""
    sent = dict(_results(following.request)) if following else {}
    for call in cassette.reply.tool_calls:
        yield replace(call, result=sent.get(call.id)) if call.result is None else call


def _folder(name: str) -> str:
    return name.rpartition("/")[0]


def _asked(name: str, cassette: Cassette) -> _Asked:
    return _folder(name), *map(cassette.about.get, ("scenario", "condition", "sample"))


def _results(value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        yield from ((value[a], str(value[b])) for a, b in _RESULT_KEYS if {a, b} <= value.keys())
        value = [*value.values()]
    for each in value if isinstance(value, list) else ():
        yield from _results(each)
