"""Every released name, signature and flag is still there. New optional ones may be added.

tests/frozen/surface-*.json hold `surface()` as each release had it, and are never edited.
"""

import argparse
import dataclasses
import inspect
import json
from types import SimpleNamespace

import pytest

import unswayed
from tests.support.suites import REPOSITORY, run
from unswayed._cli import COMMANDS, build_parser
from unswayed._plugin.entry import pytest_addoption
from unswayed._plugin.gate import Gate

RELEASED = sorted((REPOSITORY / "tests" / "frozen").glob("surface-*.json"))
#: Unswayed makes these and hands them over, so their constructors are private.
HANDED_OVER = ("Lab", "Trials")
REQUIRED, OPTIONAL = ["_StoreAction", None, "required"], ["_StoreAction", "?", "None"]


def parameters(function):
    """Each as its kind, its position if it has one, and its default."""
    return {
        each.name: [
            each.kind.name,
            None if each.kind is each.KEYWORD_ONLY else place,
            "required" if each.default is each.empty else repr(each.default),
        ]
        for place, each in enumerate(inspect.signature(function).parameters.values())
        if not each.name.startswith("_")
    }


def members(name, kind):
    if fields := getattr(kind, "model_fields", None):
        yield name, {k: "required" if x.is_required() else "optional" for k, x in fields.items()}
    elif dataclasses.is_dataclass(kind) or name == "Experiment":
        yield name, parameters(kind)
    elif name not in HANDED_OVER:
        yield name, dict.fromkeys(getattr(kind, "__required_keys__", ()), "required")
    own = (each for each in kind.__mro__ if each.__module__.startswith("unswayed"))
    for key in {key for each in own for key in vars(each)}:
        if not key.startswith(("_", "model_")) or key in ("__getitem__", "__contains__"):
            value = getattr(kind, key)
            yield f"{name}.{key}", parameters(value) if inspect.isfunction(value) else {}


def flags(parser):
    own = {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from flags(command)
            continue
        for word in action.option_strings or [action.dest]:
            need = "required" if action.required else repr(action.default)
            own[word] = [type(action).__name__, action.nargs, need]
            own |= {f"{word} {choice}": "allowed" for choice in action.choices or ()}
    yield parser.prog, own


def surface():
    found = {"gate": parameters(Gate.__call__)}
    for name in unswayed.__all__:
        value = getattr(unswayed, name)
        found |= members(name, value) if inspect.isclass(value) else {name: parameters(value)}
    options = argparse.ArgumentParser("pytest")
    group = SimpleNamespace(addoption=options.add_argument)
    pytest_addoption(SimpleNamespace(getgroup=lambda *names: group))
    return found | dict(flags(options)) | dict(flags(build_parser(list(COMMANDS))))


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_what_was_released_is_unchanged_and_nothing_new_is_required(path):
    today = surface()
    for name, released in json.loads(path.read_text()).items():
        now = {key: today[name].get(key) for key in released}
        # An argument that had to be given may become optional.
        now |= {k: REQUIRED for k in now if (released[k], now[k]) == (REQUIRED, OPTIONAL)}
        assert now == released, name
        added = [value for key, value in today[name].items() if key not in released]
        assert "required" not in json.dumps(added), name


def test_the_released_fixtures_are_offered(suite):
    suite.shipped_behaviors("moral")
    offered = {
        x.split()[0]
        for x in run("pytest", ["--fixtures"], suite.root).output.split("\n")
        if x.strip()
    }
    experiments = {"moral", "framing", "cot", "debate", "civic", "pushback"}
    assert experiments | {"gate", "judge_agrees", "replay_counterexample", "sway_target"} <= offered
