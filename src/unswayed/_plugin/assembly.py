"""Puts what the tests found together into one `Run`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from .. import _experiments
from .._calls.model import same_target
from .._calls.takes import complete_take
from .._cause.blame import tidy_blame
from .._cause.diagnosis import diagnose
from .._engine.result import ExperimentResult
from .._engine.runner import cast_of
from .._engine.setup import Setup
from .._engine.trial import UNBOUGHT
from .._gate.baseline import gone_checks
from .._gate.check import Check
from .._gate.slices import add_slices
from .._hunt.store import edit_tallies
from .._results.accept import suite_digest
from .._results.rebase import ROLE_STEPS
from .._results.run import Run, TargetInfo
from .._results.schema import RUN_FORMAT
from .._results.ways_out import extensions
from .._suite.config import CONFIG_FILE
from .._util.errors import ExitCode, Shortfall
from .._util.text import aligned, count, did_you_mean, one_line, printable
from .rescorer import Rescorer
from .session import Evidence, Session

_RAN_TO_THE_END = (ExitCode.PASSED, ExitCode.CHECK_FAILED, ExitCode.NO_TESTS)


@dataclass
class Gathered:
    """What the controller has heard from the tests."""

    #: By node id.
    evidence: dict[str, Evidence] = field(default_factory=dict)
    #: Tests that failed with no check behind it, and tests that could not be set up or collected.
    failed: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    deselected: bool = False
    #: Set where only the suite's own files can have deselected tests, which excuses no check.
    must_be_whole: bool = False
    #: The digests of the suite's files when the run began.
    files: dict[str, str] = field(default_factory=dict)

    def details(self) -> dict[str, str]:
        """By error, the foreign text that goes with it. No file may hold that."""
        return {x.error[0]: x.detail for x in self.evidence.values() if x.error and x.detail}

    def for_terminal(self, errors: Sequence[str]) -> list[str]:
        details = self.details()
        whole = ["\n".join(filter(None, [each, details.pop(each, "")])) for each in errors]
        # The rest belong to misses that were merged into the last error.
        return [*whole, *dict.fromkeys(details.values())]


def assemble(session: Session, gathered: Gathered, exit_status: int, stopped_early: bool) -> Run:
    settings = session.settings
    Rescorer(session).catch_up()
    evidence = [gathered.evidence[test] for test in sorted(gathered.evidence)]
    errors = dict(each.error for each in evidence if each.error)
    errors |= {f"{one_line(x)} raised an error.": ExitCode.COULD_NOT_RUN for x in gathered.broken}
    reasons = {
        "some tests were deselected": gathered.deselected,
        "it was interrupted": stopped_early or exit_status not in _RAN_TO_THE_END,
        "it was one shard": settings.shard is not None,
    }
    results = _results(session)
    checks = [check for each in evidence for check in each.checks]
    for result in results:
        add_slices(result, checks)
    run = Run(
        format=RUN_FORMAT,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        exit_code=exit_status,
        checks=checks,
        targets={},
        strict=settings.strict,
        incomplete=[reason for reason, holds in reasons.items() if holds],
        other_failures=sorted(gathered.failed),
        base_ref=settings.base_ref,
        judge_checks=[agreement for each in evidence for agreement in each.judge_checks],
        findings=[finding for each in evidence for finding in each.findings],
        edit_tallies=edit_tallies(session.suite, settings.targets),
        experiments=results,
        other_pins={name: pin for each in evidence for name, pin in each.pins.items()},
    )
    if whole := not errors and not run.incomplete:
        errors = dict.fromkeys(_unused_overrides(session, run), ExitCode.COULD_NOT_RUN)
    if whole or (gathered.must_be_whole and not errors and not reasons["it was interrupted"]):
        for target, baseline in session.baselines.items():
            run.checks += gone_checks(target, baseline, run.checks) if baseline else []
    unbought = any(UNBOUGHT in x.unscored for result in results for x in result.tallies.values())
    if unbought and not run.incomplete and not session.suite.config.skip_unused:
        run.incomplete.append("an option that selects tests left some conditions unasked")
    defined = ((x.target, metric.name) for x in results for metric in x.metrics.values())
    order = {key: place for place, key in enumerate(defined)}
    run.checks.sort(key=lambda x: order.get((x.target, x.metric), len(order)))
    if settings.rerecord and not (errors or settings.shard or reasons["it was interrupted"]):
        for setup in session.setups.values():
            _put_in_force(session, setup, run.pins, whole=True)
    run.targets = {target: target_info(session, run, target) for target in settings.targets}
    run.errors = list(errors)
    if errors:
        run.exit_code = min(errors.values())
    elif exit_status in (ExitCode.PASSED, ExitCode.NO_TESTS) and any(
        x.new_failures for x in run.checks
    ):
        run.exit_code = ExitCode.CHECK_FAILED
    for target, baseline in session.baselines.items():
        if baseline and not errors:
            setup, quotes = session.setups[target], settings.transcripts
            diagnose(run, setup, session.releases, baseline, quotes=quotes)
    tidy_blame(session.suite, run, quotes=settings.transcripts)
    actors = [x for setup in session.setups.values() for x in setup.actors.values()]
    run.suite_digest = suite_digest(session.suite, (x.model for x in actors), gathered.files)
    return run


def _results(session: Session) -> list[ExperimentResult]:
    """In an order that does not depend on the order of the tests."""
    found = session.shared.whole() if session.shared else session.outcomes.values()
    built_in = {name: place for place, name in enumerate(_experiments.NAMES)}
    results = [each for each in found if isinstance(each, ExperimentResult)]
    results.sort(key=lambda x: (built_in.get(x.name, len(built_in)), x.name))
    return sorted(results, key=lambda x: session.settings.targets.index(x.target))


def _unused_overrides(session: Session, run: Run) -> list[str]:
    config = session.suite.config
    known = {*_experiments.NAMES, *config.experiments, *(x.name for x in run.experiments)}
    found = [
        f"{CONFIG_FILE}: experiments.{one_line(name)} has only `repeats`, but there is no such "
        f"experiment.{did_you_mean(name, known)}"
        for name in sorted(config.repeats.keys() - known)
    ]
    for target in session.settings.targets:
        own = config.models.get(target)
        for key in (*own.sample, *own.thresholds, *own.margins) if own else ():
            if (name := key.partition(".")[0]) not in known:
                found.append(
                    f"{CONFIG_FILE}: models.{one_line(target)}: there is no experiment "
                    f"{one_line(name)}.{did_you_mean(name, known)}"
                )
            elif "[" in key and key not in (gated := [x.metric for x in run.checks_of(target)]):
                found.append(
                    f"{CONFIG_FILE}: models.{one_line(target)}: no test gates the slice "
                    f"{one_line(key)}.{did_you_mean(key, gated)}"
                )
    return found


def keep_failing_takes(session: Session, checks: Iterable[Check]) -> None:
    """A take counts as soon as it fails a check, so that stopping the run cannot bury that."""
    for check in checks if session.settings.rerecord else ():
        result = session.outcomes.get((check.target, check.metric.partition(".")[0]))
        if check.new_failures and isinstance(result, ExperimentResult):
            _put_in_force(session, session.setups[check.target], result.pins, whole=False)


def _put_in_force(session: Session, setup: Setup, cassettes: Iterable[str], *, whole: bool) -> None:
    takes, folder = setup.actors["target"].takes, setup.target.folder
    parts = (name.split("/") for name in cassettes)
    steps = {x for model, x, _ in parts if model == folder and not x.startswith(ROLE_STEPS)}
    if takes.underway and any(whole or takes.by_step.get(x) != takes.underway for x in steps):
        complete_take(session.suite.cassettes, setup.target, takes.underway, steps, whole)
        takes.by_step |= dict.fromkeys(steps, takes.underway)


def target_info(session: Session, run: Run, target: str) -> TargetInfo:
    setup = session.setups[target]
    left_out = {name: sorted(x) for name, x in setup.scope.left_out.items()}
    info = TargetInfo(cast_of(setup), left_out=left_out)
    if baseline := session.baselines[target]:
        released = baseline.latest
        info.compared_with(baseline)
        info.extended = extensions(session.releases, baseline)
        metrics = (m for x in released.experiments.values() for m in x.metrics.values())
        today = {metric.name: metric.estimate for metric in metrics}
        moved = (x.metric for x in released.checks if today.get(x.metric, x.estimate) != x.estimate)
        info.read_anew = list(dict.fromkeys(moved))
        release = session.releases.named(released.release)
        then = release.targets[released.target].cast["target"]
        same = same_target(info.cast["target"].snapshot, then.snapshot)
        info.takes_since_baseline = setup.actors["target"].takes.since(
            then.takes if same or released.target == target else {}, same_settings=same
        )
        info.replaced_replies = len(release.replaced_in(run.pins_of(target), released.target))
    return info


def merged(errors: Sequence[str], shortfalls: Mapping[str, Shortfall]) -> list[str]:
    """`shortfalls` are by error. Jobs share some cassettes, which count once."""
    misses = [shortfalls[error] for error in errors if error in shortfalls]
    if len(misses) < 2:
        return list(errors)
    total = len(set().union(*(each.cassettes for each in misses)))
    shared = sum(len(each.cassettes) for each in misses) - total
    rows = [(each.job, count(len(each.cassettes), "call")) for each in misses]
    lines = [
        f"The run needs recording: no cassette for {count(total, 'call')}.",
        *(f"  {line}" for line in aligned(rows)),
        *([f"  ({shared:,} of these are shared, and made once)"] if shared else []),
        *dict.fromkeys(f"  why: {each.why}" for each in misses),
    ]
    return [*(error for error in errors if error not in shortfalls), printable("\n".join(lines))]
