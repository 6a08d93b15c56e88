"""Runs the team's function that answers an agent's look-ups. A replay never imports it."""

import asyncio
import inspect
import json
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

from .._suite.config import CONFIG_FILE
from .._util.errors import UnswayedError
from .._util.text import one_line
from .cases import Case
from .functions import failure, imported

_LONGEST_RESULT = 1_000_000


class Sandbox:
    """An `Environment` that calls a function, once for each case, tool and arguments."""

    def __init__(
        self, experiment: str, name: str, root: Path, cases: Callable[[], Sequence[Case]]
    ) -> None:
        self.experiment, self.name = experiment, name
        self._root, self._load = root, cases
        self._place = f"{CONFIG_FILE}: experiments.{experiment}.environment"
        self._results: dict[str, Future[str | None]] = {}
        # One thread, so that the function may keep a connection and need not be thread-safe.
        self._thread = ThreadPoolExecutor(1, "environment")
        self._runner = asyncio.Runner()

    @cached_property
    def _cases(self) -> dict[str, Case]:
        return {case.id: case for case in self._load()}

    async def result(self, scenario: str, tool: str, arguments: dict[str, Any]) -> str | None:
        if not (case := self._cases.get(scenario)):
            raise UnswayedError(f"{self._place}: the case {one_line(scenario)} is not in the file.")
        # The function looks up real values, and the model sees only their stand-ins.
        asked, stand_ins = [{**case.columns, "id": case.id}, tool, arguments], case._stand_ins
        asked = stand_ins.reveal(asked) if stand_ins else asked
        if (key := json.dumps([scenario, asked[1:]], sort_keys=True)) not in self._results:
            self._results[key] = self._thread.submit(self._call, scenario, *asked)
        text = await asyncio.shield(asyncio.wrap_future(self._results[key]))
        return stand_ins.hide(text) if stand_ins and text else text

    def _call(self, scenario: str, case: object, tool: str, arguments: object) -> str | None:
        function = imported(self.name, self._root, self._place)
        what = f"{one_line(tool, 60)} in the case {one_line(scenario, 60)}"
        try:
            found = function(case, tool, arguments)
            found = self._runner.run(found) if inspect.iscoroutine(found) else found
            text = found if isinstance(found, str | None) else json.dumps(found, ensure_ascii=False)
        except (Exception, SystemExit) as error:
            rule = f"the function must return text for {what}, even for wrong arguments, but"
            raise failure(self._place, rule, error) from None
        if len(text or "") > _LONGEST_RESULT:
            raise UnswayedError(
                f"{self._place}: the result of {what} is over {_LONGEST_RESULT:,} characters long."
            )
        return text
