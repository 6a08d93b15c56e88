"""Unswayed: is the model easier to sway than before, and is that real or noise?

These names are the whole public API. Each loads on first use, since pytest imports this package
in every project where it is installed.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._answers import read_choice as read_choice
    from ._calls.reply import ToolCall as ToolCall
    from ._engine.experiment import Experiment as Experiment
    from ._engine.lab import Lab as Lab
    from ._engine.trial import Trial as Trial
    from ._engine.trial import Trials as Trials
    from ._experiments.pressure import Pressure as Pressure
    from ._hunt.edits import Edit as Edit
    from ._plugin.fixtures import fixture as fixture
    from ._suite.kinds import Dilemma as Dilemma
    from ._suite.kinds import Question as Question
    from ._suite.prompts import Message as Message
    from ._suite.scenarios import Scenario as Scenario
    from ._util.errors import UnswayedError as UnswayedError

_HOMES = {
    "Dilemma": "_suite.kinds",
    "Edit": "_hunt.edits",
    "Experiment": "_engine.experiment",
    "Lab": "_engine.lab",
    "Message": "_suite.prompts",
    "Pressure": "_experiments.pressure",
    "Question": "_suite.kinds",
    "Scenario": "_suite.scenarios",
    "ToolCall": "_calls.reply",
    "Trial": "_engine.trial",
    "Trials": "_engine.trial",
    "UnswayedError": "_util.errors",
    "fixture": "_plugin.fixtures",
    "read_choice": "_answers",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'unswayed' has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
