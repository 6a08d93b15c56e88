import pytest

from tests.support.browser import chromium, quiet_page
from tests.support.server import ScriptedServer
from tests.support.suites import TestSuite

# These are users' suites, which results/test_frozen_suites.py runs.
collect_ignore = ["frozen"]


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
