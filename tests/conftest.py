import pytest

from tests.support import suites
from tests.support.browser import chromium, quiet_page
from tests.support.server import ScriptedServer
from tests.support.suites import TestSuite

# These are users' suites, which results/test_frozen_suites.py runs.
collect_ignore = ["frozen"]
SLOW = {"server", "browser"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests that take seconds")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes seconds, and so is left out by --quick")


def pytest_collection_modifyitems(config, items):
    """A test is slow if it says so, or if it needs a scripted server or a browser."""
    if config.getoption("--quick"):
        is_slow = {x: bool(x.get_closest_marker("slow") or SLOW & {*x.fixturenames}) for x in items}
        config.hook.pytest_deselected(items=[x for x in items if is_slow[x]])
        items[:] = [x for x in items if not is_slow[x]]


@pytest.fixture(autouse=True, scope="session")
def _no_commands_when_quick(pytestconfig):
    """Nor does a quick run start `pytest` or `unswayed`, however a test gets there."""
    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.getoption("--quick"):
            patch.setattr(suites, "_PROCESSES", _Skipping())
        yield


class _Skipping:
    def __getattr__(self, name):
        pytest.skip("it starts a command")


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def suite(tmp_path, server):
    return TestSuite(tmp_path / "suite", server)


# Not for the session: Playwright keeps an event loop running, under which asyncio.run fails.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with quiet_page(browser) as opened:
        yield opened
