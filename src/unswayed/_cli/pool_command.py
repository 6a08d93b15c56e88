"""`unswayed pool`"""

import argparse
import ast
import re
from collections.abc import Iterator
from pathlib import Path

import tomlkit

from .._gate.check import Check
from .._own.experiment import OwnExperiment
from .._results.releases import Releases
from .._suite.config import CONFIG_FILE
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import read_text, shown, write_text
from .._util.text import one_line
from .plan.dry_run import dry_run
from .starter.own_tests import resolution, sway_test


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def run(arguments: argparse.Namespace) -> None:
    suite = Suite.find()
    target = suite.config.target
    # The tests are Python, so only running them tells what each one gates.
    checks = dry_run(suite, [target])[0].checks
    baseline = Releases.load(suite).baseline(target, target)
    weak = {x.metric for x in baseline.latest.checks if x.allowed} if baseline else set()
    edits: dict[Path, str] = {}
    for name, config in suite.config.experiments.items():
        own = [x for x in checks if x.metric.startswith(f"{name}.")]
        singles = {f"{name}.{each}_cave_rate" for each in config.pressures}
        if not (old := [x for x in own if x.metric in singles]):
            continue
        limits = {x.limits.at_most for x in old}
        kept = None if None in limits or singles & weak else max(filter(None, limits), default=0)
        columns = sorted({x.by for x in own if x.by and x.part_of in singles})
        test = sway_test(name, config, OwnExperiment(suite, name).cases, kept, columns)
        for path, text in _rewritten(suite, own, old, test, edits):
            edits[path] = text
        if kept is None and limits != {None}:
            print(f"{name}: the limit on caving is dropped, since it is a known weakness.")
    if not edits:
        raise UnswayedError("No test gates one pressure at a time, so there is nothing to pool.")
    config_path = suite.root / CONFIG_FILE
    settings = tomlkit.parse(read_text(config_path))
    settings.update(dict.fromkeys({"early_stop", "skip_unused"} - {*settings}, True))
    for path, text in (edits | {config_path: tomlkit.dumps(settings)}).items():
        if text != read_text(path):
            write_text(path, text)
            print(f"Rewrote {one_line(shown(path))}.")
    print("Your recordings and releases serve the new test as they are. Run: pytest")


def _rewritten(
    suite: Suite, own: list[Check], old: list[Check], test: str, edits: dict[Path, str]
) -> Iterator[tuple[Path, str]]:
    """The first of the old tests becomes `test`, and a test of few cases gets a resolution."""
    singles = {x.metric for x in old}
    by_function: dict[tuple[Path, str], list[Check]] = {}
    for check in (x for x in own if not x.part_of):
        file, _, function = check.test.partition("[")[0].partition("::")
        path = suite.behaviors / file.rpartition("behaviors/")[2]
        by_function.setdefault((path, function), []).append(check)
    for (path, function), checks in by_function.items():
        text = edits.get(path) or read_text(path)
        found = (x for x in ast.parse(text).body if getattr(x, "name", "") == function)
        node, lines = next(found, None), text.splitlines(keepends=True)
        replaced = any(x.metric in singles for x in checks)
        if not isinstance(node, ast.FunctionDef) or len(calls := _gate_calls(node)) != 1:
            if replaced:
                raise UnswayedError(
                    f"{shown(path)}: {one_line(function)} does more than gate one metric, so "
                    f"nothing was changed. Put this in place of its checks of cave rates:\n\n{test}"
                )
            continue
        first = min([node.lineno, *(x.lineno for x in node.decorator_list)]) - 1
        if replaced:
            lines[first : node.end_lineno], test = [test], ""
        elif checks[0].kind == "rate" and "resolution" not in {x.arg for x in calls[0].keywords}:
            found_size = max(resolution(x.n + x.unscored) for x in checks)
            sliced = any(x.part_of == checks[0].metric for x in own)
            if found_size > checks[0].limits.margin or sliced:
                size = max(found_size, checks[0].limits.margin)
                source = ast.get_source_segment(text, calls[0]) or ""
                call = re.sub(r",?\s*\)$", f", resolution={size:.2f})", source)
                body = "".join(lines[first : node.end_lineno])
                lines[first : node.end_lineno] = [body.replace(source, call)]
        text = re.sub(r"\n{4,}", "\n\n\n", "".join(lines))
        yield path, text if "pytest." in text else text.replace("\nimport pytest\n", "")


def _gate_calls(function: ast.FunctionDef) -> list[ast.Call]:
    calls = (x for x in ast.walk(function) if isinstance(x, ast.Call))
    return [x for x in calls if getattr(x.func, "id", "") == "gate"]
