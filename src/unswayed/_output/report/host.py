"""Lets pytest-html write its table of tests, then replaces it with the page, which holds it."""

from collections.abc import Generator
from html import escape
from pathlib import Path
from typing import Any

import pytest
from pytest_metadata.plugin import metadata_key  # type: ignore[import-untyped]

from .page import write_no_verdict, write_page

# pytest-metadata also copies CI variables, and a repository's URL among them can hold a token.
_ENVIRONMENT = ("Python", "Platform", "Packages", "Plugins")


class Host:
    def __init__(self, path: Path) -> None:
        self.data: dict[str, Any] | None = None
        self.path = path
        #: The cause and the next command, of a run that has no data.
        self.stop = ("The run ended with no results.", "pytest")

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_html_results_table_row(self, report: pytest.TestReport, cells: list[str]) -> None:
        # pytest-html takes a cell as markup, and its second holds the test's id.
        cells[1] = cells[1].replace(report.nodeid, escape(report.nodeid))

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        metadata: dict[str, Any] = session.config.stash.get(metadata_key, {})
        for name in metadata.keys() - _ENVIRONMENT:
            del metadata[name]
        yield
        if self.data:
            # A test's log can quote a prompt or a reply.
            kept = self.data["transcripts"] and session.config.pluginmanager.has_plugin("html")
            tests = self.path.read_text("utf-8") if kept else None
            write_page(self.path, self.data | {"tests": tests})
        else:
            write_no_verdict(self.path, *self.stop)
