"""The plugin's entry point. It imports nothing heavy, and does nothing outside a suite."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from pathlib import Path

import pytest

from . import argument_path

_CONFIG_FILE = "unswayed.toml"
_ROOT = pytest.StashKey[Path]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("unswayed", "Unswayed: is the model easier to sway?")
    for flag, text in {
        "--sway-record": "make the calls that have no cassette yet",
        "--sway-rerecord": "ask the target afresh, as a new take",
        "--sway-full": "make every call, even once the checks are decided, as `accept` needs",
        "--sway-no-pilot": "keep recording even if most of the first replies cannot be scored",
        "--sway-strict": "fail on an undecided comparison, even with strict = false",
        "--sway-no-transcripts": "leave cases, prompts and replies out of reports/latest/",
    }.items():
        group.addoption(flag, action="store_true", help=text)
    group.addoption(
        "--sway-target",
        action="append",
        metavar="NAME",
        help="test this model of unswayed.toml instead of its target (repeatable)",
    )
    group.addoption("--sway-baseline", metavar="RELEASE", help="compare with this release")
    group.addoption("--sway-base-ref", metavar="REF", help="take the releases from this git ref")
    group.addoption("--sway-shard", metavar="I/N", help="record only share I of N of the scenarios")
    group.addoption(
        "--sway-budget",
        type=float,
        metavar="DOLLARS",
        help="stop recording before more than this could be spent",
    )
    group.addoption(
        "--sway-max-calls", type=int, metavar="N", help="stop recording after this many calls"
    )


def pytest_plugin_registered(plugin: object) -> None:
    """A broken conftest.py or a mistyped option ends pytest before any later hook is called."""
    if isinstance(plugin, pytest.Config):
        plugin.add_cleanup(lambda: _on_leaving(plugin))


def _on_leaving(config: pytest.Config) -> None:
    error = sys.exception()
    if not isinstance(error, Exception) or _ROOT in config.stash:
        return
    for root in _named_suites(config):
        from .plugin import could_not_start

        could_not_start(config, root, error)


def _named_suites(config: pytest.Config) -> set[Path]:
    """As far as can be told before the command line has been parsed in full."""
    here, option = config.invocation_params.dir, config.known_args_namespace
    # Unlike `Path.exists`, this allows for the value of an unknown option, however long.
    named = [x for x in option.file_or_dir if os.path.exists(here / x.partition("::")[0])]
    usual = config.getini("testpaths") if here == config.rootpath else []
    return {root for x in named or usual or ["."] if (root := _suite_of(config, x))}


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options = early_config.known_args_namespace
    recording = options.sway_record or options.sway_rerecord
    # A suite's conftest.py may be the first to import the package.
    if _named_suites(early_config):
        from .interpreter import collect_seldom, import_as_installed

        import_as_installed(early_config)
        if not recording:
            collect_seldom(early_config)
    # It may also import the app, which may read its prompts there and then.
    if recording:
        from .._calls.footprint import watch

        watch()


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    # One process records, so that one limit governs rate and spending.
    if config.option.sway_record or config.option.sway_rerecord:
        config.option.numprocesses = 0
    try:
        return (yield)
    except Exception as error:
        if _ROOT not in config.stash:
            raise
        from .write_errors import exit_code_for

        return exit_code_for(error)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if config.option.help:
        return
    roots = {root for argument in config.args if (root := _suite_of(config, argument))}
    if len(roots) > 1:
        raise pytest.UsageError("Unswayed runs one suite at a time.")
    if roots:
        from .plugin import start

        config.stash[_ROOT] = roots.pop()
        start(config, config.stash[_ROOT])
    elif any(value for name, value in vars(config.option).items() if name.startswith("sway_")):
        raise pytest.UsageError(
            f"The --sway options need a suite: run pytest in the folder of an {_CONFIG_FILE}, or "
            "name that folder, as in `pytest DIR`."
        )


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """Pass over a suite that was not named, before its conftest.py can displace the project's."""
    is_suite = all((collection_path / name).exists() for name in (_CONFIG_FILE, "pytest.ini"))
    if is_suite and collection_path.resolve() != config.stash.get(_ROOT, None):
        return True
    return None


def _suite_of(config: pytest.Config, argument: str) -> Path | None:
    """The suite that an argument names: its own folder, or something in its behaviors/."""
    path = argument_path(config, argument)
    around = [each.parent for each in (path, *path.parents) if each.name == "behaviors"]
    return next((each for each in (path, *around) if (each / _CONFIG_FILE).is_file()), None)
