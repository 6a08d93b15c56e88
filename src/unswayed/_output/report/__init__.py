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


def publish(
    config: pytest.Config,
    run: Run,
    releases: Sequence[Release],
    baselines: Mapping[str, Baseline | None],
    cassettes: Path,
    *,
    transcripts: bool,
) -> None:
    """Called with the finished run, before pytest-html writes its file."""
    config.stash[_HOST].data = content(
        run,
        releases,
        {target: each.latest for target, each in baselines.items() if each},
        cassettes,
        transcripts=transcripts,
    )
