"""Tells whether any test was really left out. Only then may a check of the baseline be absent."""

import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .session import Session

#: The key under which an xdist worker tells its controller.
LEFT_OUT = "unswayed_left_out"
_A_TEST = re.compile(rb"^\s*(async )?def test", re.MULTILINE)


class Selection:
    """A plugin for each process that collects tests."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.left_out = False
        self._made: list[pytest.Item] = []
        self._skipped: set[Path] = set()

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self.left_out |= bool(items)

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, Any, Any]:
        made = yield
        self._made += (x for x in made if isinstance(x, pytest.Item)) if type(made) is list else ()
        return made

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if report.skipped:
            self._skipped.add(collector.path)
        return report

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        # Paths, --ignore and --lf leave tests out without calling them deselected.
        if self._session.settings.selective:
            chosen = {item.nodeid for item in session.items}
            seen = {item.path.resolve() for item in session.items} | self._skipped
            behaviors, patterns = (
                self._session.suite.behaviors,
                session.config.getini("python_files"),
            )
            unseen = {path for each in patterns for path in behaviors.rglob(each)} - seen
            self.left_out |= any(item.nodeid not in chosen for item in self._made)
            self.left_out |= any(_A_TEST.search(x.read_bytes()) for x in unseen if x.is_file())
        self.left_out |= bool(session.config.option.setuponly)
        getattr(session.config, "workeroutput", {})[LEFT_OUT] = self.left_out
