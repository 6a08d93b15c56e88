"""Gets on with the other plugins of a project: pytest-socket, pytest-timeout and log capture."""

from collections.abc import Generator
from typing import Any

import pytest

from .._util.loop import keep_a_loop
from .session import NO_TIME_LIMIT, SESSION

_WARNED = pytest.StashKey[bool]()


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, object, object]:
    session.config.add_cleanup(keep_a_loop())
    return (yield)


@pytest.hookimpl(optionalhook=True)
def pytest_timeout_set_timer(item: pytest.Item, settings: Any) -> None:
    """With threads it ends the process, and there is no later chance to say why."""
    stash = item.config.stash
    if settings.method == "thread" and stash[SESSION].settings.record and _WARNED not in stash:
        stash[_WARNED] = True
        limit = f"pytest-timeout will end this recording if a test takes {settings.timeout:g} s."
        item.config.get_terminal_writer().line(f"\n{limit} {NO_TIME_LIMIT}", yellow=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """What an app logs while it is recorded would go into the report, which is shared."""
    report = yield
    if item.config.stash[SESSION].settings.record:
        report.sections = [x for x in report.sections if not x[0].startswith("Captured log")]
    return report
