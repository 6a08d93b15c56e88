"""`unswayed settle`"""

import argparse
import shlex
import subprocess
import sys

import tomlkit

from .._engine.sources import Live
from .._results.accept import latest_run
from .._results.run import Settlement
from .._results.ways_out import settings_of
from .._suite.config import CONFIG_FILE
from .._suite.suite import Suite
from .._util.errors import ExitCode, UnswayedError
from .._util.files import read_text, write_text
from .._util.text import one_line
from .rebase_command import rebase
from .record_flags import add_record_flags, source_of


def configure(parser: argparse.ArgumentParser) -> None:
    add_record_flags(parser, "make the calls; without this, only their price is shown")


def run(arguments: argparse.Namespace) -> int:
    suite, source = Suite.find(), source_of(arguments)
    latest = latest_run(suite)
    if not latest.settlements:
        raise UnswayedError(
            "\n".join(
                ["The latest run has nothing that more calls would settle.", *latest.ways_out]
            )
        )
    for step in latest.settlements:
        sets = f" It sets {edits} in {CONFIG_FILE}." if (edits := settings_of(step)) else ""
        print(one_line(f"Settling {step.target} takes {step.bill}.{sets}", 1000), flush=True)
    if not isinstance(source, Live):
        print("Nothing was changed. To go ahead: unswayed settle --record")
        return ExitCode.PASSED
    for step in latest.settlements:
        before = (path := suite.root / CONFIG_FILE).read_bytes()
        try:
            _enlarge(suite, step)
            rebase(Suite.find(), step.baseline, step.target, source)
        except BaseException:
            # Sizes that the baseline lacks would keep the next run from being compared with it.
            path.write_bytes(before)
            raise
    command = ["pytest", "--sway-record", *(f"--sway-target={x}" for x in latest.targets)]
    command += {f"--sway-baseline={x.baseline}" for x in latest.settlements if x.baseline}
    # One limit covers both sides.
    if arguments.budget:
        command.append(f"--sway-budget={max(0, arguments.budget - source.budget.spent)}")
    if arguments.max_calls:
        command.append(f"--sway-max-calls={max(0, arguments.max_calls - source.budget.calls)}")
    print(one_line(shlex.join(command), 1000), flush=True)
    return subprocess.run([sys.executable, "-m", *command], cwd=suite.root, check=False).returncode


def _enlarge(suite: Suite, step: Settlement) -> None:
    path = suite.root / CONFIG_FILE
    config = tomlkit.parse(read_text(path))
    for name, repeats in step.repeats.items():
        config.setdefault("experiments", {}).setdefault(name, {})["repeats"] = repeats
    for model in step.models:
        for name, size in step.samples.items():
            if suite.config.models[model].sample.get(name, size) < size:
                table = config.setdefault("models", {})[model]
                table.setdefault("sample", suite.config.models[model].sample)[name] = size
    if step.repeats or step.samples:
        write_text(path, tomlkit.dumps(config))
