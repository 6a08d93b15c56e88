"""Spares a suite's run some work that Python and pytest would do for nothing."""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

import pytest

# Python's default of 700 has the collector go over a large result again and again.
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 500_000


class _AsInstalled:
    """pytest would compile all of a plugin's package afresh, to rewrite any `assert` in it."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("unswayed.") else None


def import_as_installed(config: pytest.Config) -> None:
    sys.meta_path.insert(0, _AsInstalled)
    config.add_cleanup(lambda: sys.meta_path.remove(_AsInstalled))


class _LastCollections:
    """pytest and Python end with five passes over all that is alive, and find next to nothing."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        gc.freeze()
        atexit.register(gc.freeze)


def collect_seldom(config: pytest.Config) -> None:
    """For a replay only, since an app that is being recorded may leave large garbage.

    A program that runs pytest inside itself gets its collector back as it was.
    """
    before = gc.get_threshold()
    if before[0] and not gc.get_freeze_count():
        gc.set_threshold(max(before[0], _NEW_OBJECTS_BETWEEN_COLLECTIONS), *before[1:])
        config.pluginmanager.register(_LastCollections(), "unswayed-collector")
        config.add_cleanup(gc.unfreeze)
        config.add_cleanup(lambda: gc.set_threshold(*before))
