"""What it would take to settle an undecided check, or to finish a run that stopped early."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._gate.baseline import Baseline, ReleasedTarget
from .._gate.check import Check, Needs
from .._suite.config import CONFIG_FILE
from .._suite.suite import Suite
from .._util.text import one_line
from .bill import Bill
from .history import asked_alike
from .rebase import newly_served, why_it_cannot_be_asked
from .releases import Releases, held_to
from .run import Part, Run, TargetInfo

# Nobody is told to write more scenarios than the greater of these.
_MOST_SCENARIOS = 1000
_MOST_TIMES_THE_POOL = 3
_MOST_NAMED = 2


def rest_of_the_plan(suite: Suite, run: Run) -> str:
    bill = Bill()
    for result in run.experiments:
        bill.add(result, run.targets[result.target], _planned(result) * result.repeats)
    command = _pytest(suite, list(run.targets), "--sway-full")
    return f"If none of the rest is recorded yet, that is {bill}. Record it with: {command}"


def ways_out(
    suite: Suite, run: Run, releases: Releases, baselines: Mapping[str, Baseline | None]
) -> list[str]:
    """For each target with an undecided check, the steps that should settle it."""
    ways = [
        "\n".join(_WayOut(suite, run, releases, target, baseline).lines())
        for target, baseline in baselines.items()
        if baseline or run.strict
    ]
    if run.checks and not (any(baselines.values()) or run.exit_code or run.incomplete):
        ways.append("Make this run the baseline with: unswayed accept NAME")
    return [*filter(None, ways)]


@dataclass
class _Edit:
    """A change to one experiment."""

    #: Empty where the scenarios are there, and only the baseline lacks them.
    words: str
    #: How many asks the experiment then makes, repeats included.
    asks: int
    settles: list[Check]


class _WayOut:
    def __init__(
        self, suite: Suite, run: Run, releases: Releases, target: str, baseline: Baseline | None
    ) -> None:
        self.suite, self.releases, self.target, self.baseline = suite, releases, target, baseline
        self.info, self.results = run.targets[target], run.results_of(target)
        self.parts = held_to(baseline) if baseline else []
        self.checks = [
            check
            for check in run.checks_of(target)
            if check.undecided
            and check.new_failures.keys() <= {"undecided"}
            and (check.needs or check.is_undecided_by_its_limit)
        ]

    def lines(self) -> Iterator[str]:
        if not self.checks:
            return
        gone = {x.release: why for x in self.parts if (why := self._why_gone(x))}
        lost = [x for x in self.checks if _in_doubt(x) & gone.keys()]
        edits = {}
        for name, result in self.results.items():
            own = [x for x in self.checks if x.metric.partition(".")[0] == name and x not in lost]
            # Both sides need the same repeats, so every release must be asked again.
            if edit := self._edit(result, own, may_repeat=not gone):
                edits[name] = edit
        if edits:
            yield from self._steps(edits, gone)
        settled = [check for edit in edits.values() for check in edit.settles]
        on_the_limit = [
            x
            for x in self.checks
            if x.is_undecided_by_its_limit
            and not _to_clear_the_limit(x, self.results[x.metric.partition(".")[0]])
        ]
        on = "" if self.target == self.suite.config.target else f" on {one_line(self.target)}"
        if pinned := [x for x in on_the_limit if _is_pinned_down(x)]:
            too = "Even then, too" if any(x in settled for x in pinned) else "Too"
            yield (
                f"{too} near the limit to settle{on}: {_named(pinned)}. "
                "Improve the target, or move the limit."
            )
        if rough := [x for x in on_the_limit if x not in pinned]:
            yield (
                f"Near the limit{on}, perhaps by chance: {_named(rough)}. Add scenarios and record "
                "again. Today's are too few to say how many it will take."
            )
        if near := [x for x in self.checks if x.needs and x not in lost and x not in settled]:
            yield f"Too near the margin to settle{on}: {_named(near)}."
        for release, why in gone.items():
            if against := [check for check in lost if release in _in_doubt(check)]:
                yield (
                    f"The target of {release} cannot be asked again, as {why}. So more scenarios "
                    f"would not settle {_named(against)}{on}."
                )
        if waived := dict.fromkeys(check.metric for check in (*near, *lost)):
            command = shlex.join(["unswayed", "accept", "NAME", *(f"--allow={x}" for x in waived)])
            yield f"  If you judge the change harmless, take it in with: {command}"

    def _steps(self, edits: Mapping[str, _Edit], gone: Mapping[str, str]) -> Iterator[str]:
        settled = [check for edit in edits.values() for check in edit.settles]
        steps = [edit.words for edit in edits.values() if edit.words]
        bill, sides = Bill(), [self.info]
        for name, edit in edits.items():
            bill.add(self.results[name], self.info, edit.asks)
        named = self._named_baseline()
        if paired := any(check.needs for check in settled):
            for part in (x for x in self.parts if x.release not in gone):
                info = self._info(part)
                if not any(asked_alike(info.cast["target"], x.cast["target"]) for x in sides):
                    sides.append(info)
                    self._add_rebase(bill, part, edits)
            whose = [] if self.target == self.suite.config.target else [f"--target={self.target}"]
            rebase = shlex.join(["unswayed", "rebase", *named, *whose, "--record"])
            steps.append(f"Ask the baseline's target with: {rebase}")
        record = _pytest(self.suite, [self.target], *(f"--sway-baseline={x}" for x in named))
        steps.append(f"Ask today's target with: {record}")
        yield f"To settle {_named(settled)} on {one_line(self.target)}:"
        yield from (f"  {place}. {step}" for place, step in enumerate(steps, 1))
        yield f"  That is {bill}.{' The report will say that the run was extended.' * paired}"

    def _add_rebase(self, bill: Bill, part: ReleasedTarget, edits: Mapping[str, _Edit]) -> None:
        """A rebase brings every experiment up to today's size, edited or not."""
        for name, now in self.results.items():
            if then := part.experiments.get(name):
                asks = edits[name].asks if name in edits else _planned(now) * now.repeats
                bill.add(then, self._info(part), asks)

    def _edit(
        self, result: ExperimentResult, checks: list[Check], may_repeat: bool
    ) -> _Edit | None:
        """Of raising the sample, repeating and adding scenarios, the first that settles most."""
        needs = [(check, _needs(check, result)) for check in checks]

        def with_at_most(limit: int) -> _Edit:
            within = [(c, x.scenarios) for c, x in needs if x.scenarios and x.scenarios <= limit]
            size = max([_planned(result), *(scenarios for _, scenarios in within)])
            words = self._to_enlarge(result, size)
            return _Edit(words, size * result.repeats, [check for check, _ in within])

        options = [with_at_most(result.available), with_at_most(_most(result))]
        repeated = [(check, x.repeats) for check, x in needs if x.repeats]
        if repeated and may_repeat and self._varies(result):
            repeats = max(times for _, times in repeated)
            words = f"In {CONFIG_FILE}, set repeats = {repeats} under [experiments.{result.name}]."
            options.insert(1, _Edit(words, _planned(result) * repeats, [c for c, _ in repeated]))
        best = max(options, key=lambda each: len(each.settles))
        return best if best.settles else None

    def _to_enlarge(self, result: ExperimentResult, size: int) -> str:
        config, name, words = self.suite.config, result.name, []
        if size > result.available:
            own = config.experiments.get(name)
            what = f"cases to {one_line(own.cases)}" if own else f"{name} scenarios to fixtures/"
            words.append(f"Add {size - result.available:,} {what}, to make {size:,}.")
        models = dict.fromkeys([self.target, *(part.target for part in self.parts)])
        short = [
            f"[models.{one_line(x)}]"
            for x in models
            if x in config.models and config.models[x].sample.get(name, size) < size
        ]
        if short:
            tables = " and ".join(short)
            words.append(f"In {CONFIG_FILE}, set sample.{name} = {size} under {tables}.")
        return " ".join(words)

    def _varies(self, result: ExperimentResult) -> bool:
        """Repeats average out chance, so they are no use if asking again gives the same reply."""
        if (floor := result.metrics.get("noise_floor")) and floor.values:
            return bool(floor.estimate)
        config = self.info.cast["target"].snapshot["config"]
        return not config.get("callable") and config.get("params", {}).get("temperature") != 0

    def _why_gone(self, part: ReleasedTarget) -> str | None:
        then, now = self._info(part).cast["target"], self.info.cast["target"]
        if then.snapshot["config"].get("model") == now.snapshot["config"].get("model"):
            for name in part.experiments.keys() & self.results.keys():
                if newly_served(part.experiments[name], self.results[name]):
                    return "its name now stands for another model"
        return why_it_cannot_be_asked(self.suite, then)

    def _info(self, part: ReleasedTarget) -> TargetInfo:
        return self.releases.named(part.release).targets[part.target]

    def _named_baseline(self) -> list[str]:
        """The baseline's name, unless the commands would find it by themselves."""
        if not self.baseline:
            return []
        latest = Part(self.baseline.latest.release, self.baseline.latest.target)
        usual = latest in self.releases.heads(self.target, self.suite.config.target)
        return [] if usual else [latest.release]


def _planned(result: ExperimentResult) -> int:
    return len(result.scenarios) + len(result.unasked)


def _in_doubt(check: Check) -> set[str]:
    return {x.release for x in check.comparisons if x.verdict == "inconclusive" and check.needs}


def _is_pinned_down(check: Check) -> bool:
    """Whether its interval is narrow enough to say that the true figure is near the limit."""
    return (check.high or 0) - (check.low or 0) <= check.limits.margin / 2


def _most(result: ExperimentResult) -> int:
    return max(_MOST_SCENARIOS, _MOST_TIMES_THE_POOL * result.available)


def _needs(check: Check, result: ExperimentResult) -> Needs:
    """What settles its comparisons, and its threshold too where that can be settled."""
    if not (scenarios := check.is_undecided_by_its_limit and _to_clear_the_limit(check, result)):
        return check.needs or Needs()
    paired = check.needs.scenarios if check.needs else scenarios
    return Needs(paired and max(paired, scenarios))


def _to_clear_the_limit(check: Check, result: ExperimentResult) -> int | None:
    metric = result.metrics[check.metric.partition(".")[2]]
    # Stricter than the gate, since new scenarios will not give the very same figure.
    confidence = 0.99 if check.limits.admit(metric.estimate or 0) else 0.999
    for times in range(2, _most(result) // _planned(result) + 1):
        larger = _copied(metric, times)
        found = larger.interval(larger.values, confidence)
        enough_for_a_slice = check.by and check.limits.nearly_admit(*found)
        if enough_for_a_slice or check.limits.verdict(found.low, found.high) != "inconclusive":
            return times * _planned(result)
    return None


def _copied(metric: Metric, times: int) -> Metric:
    """The metric as it would be if each scenario stood for this many."""
    copies = [f"{n} " for n in range(times)]
    return replace(
        metric,
        values={n + name: x for n in copies for name, x in metric.values.items()},
        classes={n + name: x for n in copies for name, x in metric.classes.items()},
        groups={n + name: n + x for n in copies for name, x in metric.groups.items()},
    )


def _named(checks: Iterable[Check]) -> str:
    names = list(dict.fromkeys(one_line(check.metric) for check in checks))
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} more checks"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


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
