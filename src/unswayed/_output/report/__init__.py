"""The HTML report, through pytest-html."""

from collections.abc import Mapping, Sequence
from os.path import expandvars
from pathlib import Path

import pytest

from ..._gate.baseline import Baseline
from ..._results.run import Release, Run
from ..._suite.suite import Suite
from .content import content
from .host import Host
from .page import write_no_verdict

__all__ = ["REPORT_FILE", "prepare", "publish", "report_file", "stop", "write_no_verdict"]

REPORT_FILE = "report.html"
_HOST = pytest.StashKey[Host]()


def report_file(config: pytest.Config, latest: Path) -> Path:
    """The user's own --html moves the report, and is read as pytest-html reads it."""
    given = config.getoption("htmlpath", None)
    return Path(expandvars(given)).expanduser().absolute() if given else latest / REPORT_FILE


def prepare(config: pytest.Config, suite: Suite) -> None:
    """Called before pytest-html configures itself."""
    host = config.stash[_HOST] = Host(report_file(config, suite.latest))
    config.option.htmlpath = config.getoption("htmlpath", None) or str(host.path)
    config.option.self_contained_html = True
    config.pluginmanager.register(host, "unswayed-report")


def stop(config: pytest.Config, cause: str, command: str) -> None:
    """Called in place of `publish`, or after it, when the run turns out to have no verdict."""
    host = config.stash[_HOST]
    host.data, host.stop = None, (cause, command)


def publish(
    config: pytest.Config,
    run: Run,
    releases: Sequence[Release],
    baselines: Mapping[str, Baseline | None],
    suite: Suite,
    *,
    transcripts: bool,
) -> None:
    """Called with the finished run, before pytest-html writes its file."""
    config.stash[_HOST].data = content(run, releases, baselines, suite, transcripts=transcripts)
