"""What it would take to settle an undecided check, or to finish a run that stopped early."""

import math
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .._calls.model import Model
from .._calls.prices import dollars, money
from .._engine.result import ExperimentResult, Usage
from .._gate.baseline import Baseline
from .._gate.check import Needs
from .._suite.config import CONFIG_FILE
from .._suite.suite import Suite
from .._util.text import count, one_line
from .history import same_model
from .rebasing import can_be_asked
from .releases import Releases, held_to
from .run import ModelSnapshot, Part, Run, TargetInfo


def price_of(model: ModelSnapshot, used: Usage) -> float | None:
    """In dollars, if known. It goes by the mean call, since a long one can have a higher rate."""
    sent, received = (
        round(x / max(1, used.calls)) for x in (used.input_tokens, used.output_tokens)
    )
    each = dollars(Model.restore(model.name, model.snapshot), sent, received)
    return each and each * used.calls


@dataclass
class _Bill:
    """An estimate, from what the scenarios that were recorded took."""

    calls: float = 0
    #: None if any price is unknown.
    dollars: float | None = 0

    def add(self, result: ExperimentResult, info: TargetInfo, asks: int) -> None:
        """The cost of taking `result` to this many asks of a scenario, repeats included."""
        done = len(result.scenarios) * result.repeats
        share = max(0, asks - done) / max(1, done)
        models = {each.name: each for each in info.cast.values()}
        for name, used in result.usage.items():
            self.calls += used.calls * share
            price = price_of(models[name], used) if name in models else None
            known = price is not None and self.dollars is not None
            self.dollars = (self.dollars or 0) + (price or 0) * share if known else None

    def __str__(self) -> str:
        price = "at a price that is not known" if self.dollars is None else money(self.dollars)
        return f"about {count(round(self.calls), 'call')}, {price}"


def rest_of_the_plan(suite: Suite, run: Run) -> str:
    bill = _Bill()
    for result in run.experiments:
        asks = (len(result.scenarios) + len(result.unasked)) * result.repeats
        bill.add(result, run.targets[result.target], asks)
    command = _pytest(suite, list(run.targets), "--sway-full")
    return f"If none of the rest is recorded yet, that is {bill}. Record it with: {command}"


def ways_out(
    suite: Suite, run: Run, releases: Releases, baselines: Mapping[str, Baseline | None]
) -> list[str]:
    """For each target with an undecided comparison, the steps that should settle it."""
    ways = (_way_out(suite, run, releases, name, x) for name, x in baselines.items() if x)
    return [text for lines in ways if (text := "\n".join(lines))]


def _way_out(
    suite: Suite, run: Run, releases: Releases, target: str, baseline: Baseline
) -> Iterator[str]:
    needs: dict[str, list[Needs]] = {}
    in_doubt = set()
    for check in run.checks_of(target):
        if check.undecided and check.needs and check.new_failures.keys() <= {"undecided"}:
            needs.setdefault(check.metric.partition(".")[0], []).append(check.needs)
            in_doubt |= {x.release for x in check.comparisons if x.verdict == "inconclusive"}
    if not needs:
        return
    parts = {x.release: x for x in held_to(baseline)}
    sides = [(run.results_of(target), run.targets[target])]
    gone = []
    for name, part in parts.items():
        info = releases.named(name).targets[part.target]
        if not can_be_asked(suite, info.cast["target"]):
            gone += [name] if name in in_doubt else []
        elif not any(_asked_alike(info, other) for _, other in sides):
            sides.append((dict(part.experiments), info))
    bill, edits = _Bill(), []
    models = dict.fromkeys([target, *(x.target for x in parts.values())])
    for name, each in needs.items():
        edit, asks = _edit(suite, run.results_of(target)[name], each, list(models))
        edits += [f"  {name}: {edit}"] if edit else []
        for results, info in sides:
            if name in results:
                bill.add(results[name], info, asks)

    yield f"To settle the undecided checks of {one_line(target)}:"
    yield from edits
    if gone:
        yield (
            f"  The target of {' and '.join(gone)} cannot be asked again: a release keeps only a "
            "digest of a callable or a private system prompt. Put the old one back while you "
            "rebase. Or leave the question open, and compare later runs with this one: "
            "unswayed accept NAME --allow METRIC"
        )
    if not any(x.scenarios or x.repeats for each in needs.values() for x in each):
        return
    whose = [] if target == suite.config.target else [f"--target={target}"]
    named = [] if _is_usual(suite, releases, target, baseline) else [baseline.latest.release]
    rebase = shlex.join(["unswayed", "rebase", *named, *whose, "--record"])
    record = _pytest(suite, [target], *(f"--sway-baseline={each}" for each in named))
    yield f"  Ask the baseline's target with: {rebase}"
    yield f"  Then ask today's with: {record}"
    yield f"  That is {bill}. The report will say that the run was extended."


def _edit(
    suite: Suite, result: ExperimentResult, needs: list[Needs], models: list[str]
) -> tuple[str | None, int]:
    """What to change in the suite, if anything, and how many asks the experiment then makes."""
    today = len(result.scenarios) + len(result.unasked)
    needs = [each for each in needs if each.scenarios or each.repeats] or needs
    scenarios = max(math.inf if x.scenarios is None else x.scenarios for x in needs)
    repeats = max(math.inf if x.repeats is None else x.repeats for x in needs)
    if scenarios <= today:
        return None, today * result.repeats
    if scenarios <= result.available:
        configs = suite.config.models
        sampled = [x for x in models if x in configs and result.name in configs[x].sample]
        tables = " and ".join(f"[models.{one_line(name)}]" for name in sampled)
        edit = f"in {CONFIG_FILE}, set sample.{result.name} = {scenarios} under {tables}."
        return edit, int(scenarios) * result.repeats
    if repeats < math.inf:
        edit = f"in {CONFIG_FILE}, set repeats = {repeats} under [experiments.{result.name}]."
        return edit, today * int(repeats)
    if scenarios < math.inf:
        edit = (
            f"it asks {today:,} scenarios and needs {scenarios:,}. Add more, and lift any `sample`."
        )
        return edit, int(scenarios) * result.repeats
    return "its change is so near the margin that no number of scenarios is likely to do.", 0


def _asked_alike(one: TargetInfo, other: TargetInfo) -> bool:
    """Whether one recording serves both."""
    a, b = one.cast["target"], other.cast["target"]
    return same_model(a.snapshot, b.snapshot) and a.takes == b.takes


def _is_usual(suite: Suite, releases: Releases, target: str, baseline: Baseline) -> bool:
    latest = Part(baseline.latest.release, baseline.latest.target)
    return latest in releases.heads(target, suite.config.target)


def _pytest(suite: Suite, targets: list[str], *more: str) -> str:
    whose = [] if targets == [suite.config.target] else [f"--sway-target={x}" for x in targets]
    return shlex.join(["pytest", "--sway-record", *more, *whose])


def extensions(releases: Releases, baseline: Baseline) -> dict[str, str]:
    """By experiment, how a rebase has enlarged a head since it was accepted."""
    found = {}
    for head in (baseline.latest, *baseline.other_heads):
        lineage = releases.lineage(Part(head.release, head.target))
        for name, (scenarios, repeats) in lineage.accepted_with.items():
            now = head.experiments[name]
            sizes = (
                (scenarios, len(now.scenarios), "scenarios"),
                (repeats, now.repeats, "repeats"),
            )
            if grown := [f"from {a:,} to {b:,} {what}" for a, b, what in sizes if b > a]:
                found[name] = " and ".join(grown)
    return found
