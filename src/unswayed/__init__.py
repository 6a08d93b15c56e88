"""Unswayed: is the model easier to sway than before, and is that real or noise?

These names are the whole public API. Each loads on first use, since pytest imports this package
in every project where it is installed.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._answers import read_choice
    from ._engine.experiment import Experiment
    from ._engine.lab import Lab
    from ._engine.trial import Trial, Trials
    from ._hunt.edits import Edit
    from ._plugin.fixtures import fixture
    from ._suite.kinds import Dilemma, Question
    from ._suite.prompts import Message
    from ._suite.scenarios import Scenario
    from ._util.errors import UnswayedError

__all__ = [
    "Dilemma",
    "Edit",
    "Experiment",
    "Lab",
    "Message",
    "Question",
    "Scenario",
    "Trial",
    "Trials",
    "UnswayedError",
    "fixture",
    "read_choice",
]

_HOMES = {
    "Dilemma": "_suite.kinds",
    "Edit": "_hunt.edits",
    "Experiment": "_engine.experiment",
    "Lab": "_engine.lab",
    "Message": "_suite.prompts",
    "Question": "_suite.kinds",
    "Scenario": "_suite.scenarios",
    "Trial": "_engine.trial",
    "Trials": "_engine.trial",
    "UnswayedError": "_util.errors",
    "fixture": "_plugin.fixtures",
    "read_choice": "_answers",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'unswayed' has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
