"""Shared by the tests in behaviors/. Your own experiments' fixtures can go here."""

from pathlib import Path

BEHAVIORS = Path(__file__).parent / "behaviors"


def pytest_ignore_collect(collection_path, config):
    # Inside a larger project, a bare `pytest` keeps to that project's own tests.
    if collection_path == BEHAVIORS and not config.pluginmanager.has_plugin("unswayed-suite"):
        return True
    return None
