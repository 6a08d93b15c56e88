"""The HTML report, through pytest-html."""

from os.path import expandvars
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ..._results.run import Run
from ..._suite.suite import Suite
from .content import content
from .host import Host
from .page import page

if TYPE_CHECKING:
    from ..._plugin.session import Session

REPORT_FILE = "report.html"
_HOST = pytest.StashKey[Host]()


def prepare(config: pytest.Config, suite: Suite) -> None:
    """Called before pytest-html configures itself."""
    config.option.htmlpath = config.getoption("htmlpath", None) or str(suite.latest / REPORT_FILE)
    config.option.self_contained_html = True
    # As pytest-html reads it.
    path = Path(expandvars(config.option.htmlpath)).expanduser().absolute()
    host = config.stash[_HOST] = Host(path)
    config.pluginmanager.register(host, "unswayed-report")


def publish(config: pytest.Config, session: "Session", run: Run) -> None:
    """Called with the finished run, before pytest-html writes its file."""
    transcripts = session.settings.transcripts
    data = content(
        run,
        session.releases.all,
        {target: each.latest for target, each in session.baselines.items() if each},
        session.suite.cassettes,
        transcripts=transcripts,
    )
    host = config.stash[_HOST]
    host.parts, host.keeps_logs = page(data), transcripts
