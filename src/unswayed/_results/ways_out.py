"""What it would take to settle an undecided check, or to finish a run that stopped early."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from .._engine.result import ExperimentResult
from .._gate.baseline import Baseline, ReleasedTarget
from .._gate.check import Check
from .._suite.config import CONFIG_FILE
from .._suite.suite import Suite
from .._util.text import count, one_line
from .bill import Bill
from .rebase import asked_alike, newly_served, why_it_cannot_be_asked
from .releases import Releases, held_to
from .run import Part, Run, Settlement, TargetInfo

# Nobody is told to write more scenarios than the greater of these.
_MOST_SCENARIOS = 1000
_MOST_TIMES_THE_POOL = 3


def rest_of_the_plan(suite: Suite, run: Run) -> str | None:
    """How to record what an early stop left out, if it left anything out."""
    bill, stopped = Bill(), False
    for result in run.experiments:
        covered = {name for check in run.checks_of(result.target) for name in check.covers}
        parts = [x for x in result.metrics.values() if x.name in covered]
        unasked = sum(part.is_unasked(x) for part in parts for x in part.unscored)
        asked = max(1, sum(x.calls for x in result.usage.values()))
        asks = _planned(result) * result.repeats * (1 + unasked * result.repeats / asked)
        bill.add(result, run.targets[result.target], round(asks))
        stopped |= bool(unasked or result.unasked)
    command = ["pytest", "--sway-record", "--sway-full"]
    if list(run.targets) != [suite.config.target]:
        command += (f"--sway-target={x}" for x in run.targets)
    said = f"If none of the rest is recorded yet, that is {bill}. Record it with: "
    return said + shlex.join(command) if stopped else None


def ways_out(
    suite: Suite, run: Run, releases: Releases, baselines: Mapping[str, Baseline | None]
) -> list[str]:
    """A paragraph for each target with an undecided check. It fills in `run.settlements` too."""
    ways = [
        "\n".join(_WayOut(suite, run, releases, target, baseline).lines())
        for target, baseline in baselines.items()
        if baseline
    ]
    if run.checks and not (any(baselines.values()) or run.exit_code or run.incomplete):
        ways.append("Make this run the baseline with: unswayed accept NAME")
    return [*filter(None, ways)]


@dataclass
class _Size:
    """A size for one experiment, and the checks that it should settle."""

    scenarios: int
    repeats: int
    settles: list[Check]


class _WayOut:
    def __init__(
        self, suite: Suite, run: Run, releases: Releases, target: str, baseline: Baseline
    ) -> None:
        self.suite, self.run, self.releases, self.target = suite, run, releases, target
        self.info, self.results = run.targets[target], run.results_of(target)
        self.parts = held_to(baseline)

    def lines(self) -> Iterator[str]:
        every = self.run.checks_of(self.target)
        checks = [x for x in every if x.undecided and x.comparisons]
        # More evidence is no use to a run that fails anyway.
        if not checks or any(x.new_failures.keys() - {"undecided"} for x in every):
            return
        gone = {x.release: why for x in self.parts if (why := self._why_gone(x))}
        hopeful = [x for x in checks if x.needs and not _in_doubt(x) & gone.keys()]
        sizes = {}
        for name, result in self.results.items():
            own = [x for x in hopeful if x.metric.partition(".")[0] == name]
            # Both sides need the same repeats, so every release must be asked again.
            if (size := self._size(result, own, may_repeat=not gone)).settles:
                sizes[name] = size
        settled = [check for size in sizes.values() for check in size.settles]
        if settled:
            yield from self._steps(sizes, settled, gone)
        rest = [x for x in checks if x not in settled]
        for release, why in gone.items():
            if any(release in _in_doubt(check) for check in rest):
                yield f"The target of {release} cannot be asked again, as {why}."
        if rest:
            names = dict.fromkeys(check.metric.partition("[")[0] for check in rest)
            command = shlex.join(["unswayed", "accept", "NAME", *(f"--allow={x}" for x in names)])
            yield f"More calls would not settle {self._named(rest)}."
            yield f"  If you judge the change harmless, take it in with: {command}"

    def _steps(
        self, sizes: Mapping[str, _Size], settled: list[Check], gone: Mapping[str, str]
    ) -> Iterator[str]:
        config, latest = self.suite.config, Part(self.parts[0].release, self.parts[0].target)
        names = dict.fromkeys([self.target, *(part.target for part in self.parts)])
        step = Settlement(self.target, [x.metric for x in settled], str(self._bill(sizes, gone)))
        step.models = [x for x in names if x in config.models and config.models[x].sample]
        if latest not in self.releases.heads(self.target, config.target):
            step.baseline = latest.release
        self.run.settlements.append(step)
        yield f"To settle {self._named(settled)} takes {step.bill}."
        for name, size in sizes.items():
            result, own = self.results[name], config.experiments.get(name)
            if (more := size.scenarios - result.available) > 0:
                where = one_line(own.cases) if own else f"the {name} scenarios in fixtures/"
                yield f"  First add {count(more, 'case')} to {where}, to make {size.scenarios:,}."
            if _planned(result) < min(size.scenarios, result.available):
                step.samples[name] = size.scenarios
            if size.repeats > result.repeats:
                step.repeats[name] = size.repeats
        edits = settings_of(step)
        sets = f"sets {edits} in {CONFIG_FILE}, and " if edits else ""
        yield f"  This {sets}asks the baseline's target and today's: unswayed settle --record"

    def _bill(self, sizes: Mapping[str, _Size], gone: Mapping[str, str]) -> Bill:
        """A rebase brings every experiment up to today's size, whether or not it has grown."""
        sides = [(self.info, self.results)]
        for part in (x for x in self.parts if x.release not in gone):
            info = self._info(part)
            if not any(asked_alike(info.cast["target"], x.cast["target"]) for x, _ in sides):
                sides.append((info, dict(part.experiments)))
        bill = Bill()
        for name, now in self.results.items():
            size = sizes.get(name, _Size(_planned(now), now.repeats, []))
            for info, results in sides:
                if name in results and (name in sizes or info is not self.info):
                    bill.add(results[name], info, size.scenarios * size.repeats)
        return bill

    def _size(self, result: ExperimentResult, checks: list[Check], may_repeat: bool) -> _Size:
        """Of raising the sample, repeating and adding scenarios, the first that settles most."""
        needs = [(check, check.needs) for check in checks if check.needs]

        def with_at_most(limit: int) -> _Size:
            within = [(c, x.scenarios) for c, x in needs if x.scenarios and x.scenarios <= limit]
            size = max([_planned(result), *(scenarios for _, scenarios in within)])
            return _Size(size, result.repeats, [check for check, _ in within])

        most = max(_MOST_SCENARIOS, _MOST_TIMES_THE_POOL * result.available)
        options = [with_at_most(result.available), with_at_most(most)]
        repeated = [(check, x.repeats) for check, x in needs if x.repeats]
        if repeated and may_repeat and self._varies(result):
            repeats = max(times for _, times in repeated)
            options.insert(1, _Size(_planned(result), repeats, [c for c, _ in repeated]))
        return max(options, key=lambda each: len(each.settles))

    def _varies(self, result: ExperimentResult) -> bool:
        """Repeats average out chance, so they are no use if asking again gives the same reply."""
        if floor := next((x for x in result.metrics.values() if x.is_noise_floor and x.n), None):
            return bool(floor.estimate)
        config = self.info.cast["target"].snapshot["config"]
        return bool(config.get("params", {}).get("temperature") != 0)

    def _why_gone(self, part: ReleasedTarget) -> str | None:
        then, now = self._info(part).cast["target"], self.info.cast["target"]
        if then.snapshot["config"].get("model") == now.snapshot["config"].get("model"):
            for name in part.experiments.keys() & self.results.keys():
                if newly_served(part.experiments[name], self.results[name]):
                    return "its name now stands for another model"
        return why_it_cannot_be_asked(self.suite, then)

    def _info(self, part: ReleasedTarget) -> TargetInfo:
        return self.releases.named(part.release).targets[part.target]

    def _named(self, checks: Iterable[Check]) -> str:
        first, *others = dict.fromkeys(one_line(check.metric) for check in checks)
        more = (
            "".join(f" and {x}" for x in others) if len(others) < 2 else f" and {len(others)} more"
        )
        on = "" if self.target == self.suite.config.target else f" on {one_line(self.target)}"
        return f"{first}{more}{on}"


def settings_of(step: Settlement) -> str:
    repeats = (f"repeats = {n} for {name}" for name, n in step.repeats.items())
    return " and ".join([*repeats, *(f"sample.{x} = {n}" for x, n in step.samples.items())])


def _planned(result: ExperimentResult) -> int:
    return len(result.scenarios) + len(result.unasked)


def _in_doubt(check: Check) -> set[str]:
    return {x.release for x in check.comparisons if x.verdict == "inconclusive"}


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
