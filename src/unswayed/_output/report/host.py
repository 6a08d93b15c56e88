"""Hands the page to pytest-html, and makes pytest-html's own parts safe to pass around."""

from collections.abc import Generator
from html import escape
from pathlib import Path
from typing import Any

import pytest

# pytest-html would hold three more copies of a large page, so it gets this mark to set in place.
_MARK = "<!-- unswayed-page -->"
_TEST_CELL = '<td class="col-testId">'
# pytest-metadata also copies CI variables, and a repository's URL among them can hold a token.
_ENVIRONMENT = ("Python", "Platform", "Packages", "Plugins")


class Host:
    def __init__(self, path: Path) -> None:
        self.parts: list[str] = []
        #: A test's log can quote a prompt or a reply.
        self.keeps_logs = False
        self._data: dict[str, Any] = {}
        self._path = path
        self._marked = False

    @pytest.hookimpl(optionalhook=True)
    def pytest_html_report_title(self, report: Any) -> None:
        report.title = "Unswayed report"
        self._data = report.data

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_html_results_table_row(self, cells: list[str]) -> None:
        for place, cell in enumerate(cells):
            if cell.startswith(_TEST_CELL):
                test = cell.removeprefix(_TEST_CELL).removesuffix("</td>")
                cells[place] = f"{_TEST_CELL}{escape(test)}</td>"

    @pytest.hookimpl(optionalhook=True)
    def pytest_html_results_summary(self, prefix: list[str]) -> None:
        prefix.insert(0, _MARK)
        self._marked = True
        found = self._data["environment"]
        self._data["environment"] = {k: _as_text(found[k]) for k in _ENVIRONMENT if k in found}
        if not self.keeps_logs:
            for attempts in self._data["tests"].values():
                for test in attempts:
                    test |= {"log": "", "extras": []}

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionfinish(self) -> Generator[None, None, None]:
        yield
        if self._marked:
            before, _, after = self._path.read_text("utf-8").partition(_MARK)
            with self._path.open("w", encoding="utf-8") as file:
                file.writelines([before, *self.parts, after])


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        value = ", ".join(f"{name} {version}" for name, version in value.items())
    return escape(str(value))
