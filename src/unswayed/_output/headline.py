"""The decision in words, alike in the terminal, the summary and the report."""

from typing import Literal

from .._gate.check import Check
from .._results.run import Run
from .._util.errors import ExitCode
from .._util.text import count, one_line

Status = Literal[
    "regressed", "failed", "invalid", "known weakness", "undecided", "passed", "not applicable"
]
_MEANS_NOTHING = {"one answer", "judge", "unrated", "comparison"}


def status(check: Check) -> Status:
    """One word for a check. `check.improved` and `check.undecided` can hold beside any of them."""
    if "regression" in check.new_failures:
        return "regressed"
    if check.new_failures:
        return "invalid" if check.new_failures.keys() & _MEANS_NOTHING else "failed"
    if check.failures:
        return "known weakness"
    if check.outcome == "skipped":
        return "not applicable"
    return "undecided" if check.undecided else "passed"


def decision(run: Run) -> str:
    """One sentence: whether the gate passes, and if not, why not."""
    if run.exit_code == ExitCode.NEEDS_RECORDING:
        return "No verdict: the run needs recording."
    if run.exit_code == ExitCode.NO_TESTS:
        return "No verdict: no test was selected."
    if run.exit_code not in (ExitCode.PASSED, ExitCode.CHECK_FAILED):
        cause = "was interrupted" if run.exit_code == ExitCode.INTERRUPTED else "could not finish"
        return f"No verdict: the run {cause}."
    statuses = [status(check) for check in run.checks]
    if run.exit_code == ExitCode.CHECK_FAILED:
        counted = [
            (statuses.count("regressed"), "check", "regressed"),
            (statuses.count("failed"), "check", "failed"),
            (statuses.count("invalid"), "check", "could not be judged"),
            (len(run.other_failures), "other test", "failed"),
        ]
        causes = [f"{count(n, noun)} {verb}" for n, noun, verb in counted if n]
        return f"The gate fails: {', '.join(causes) or 'a test failed'}."
    if not any(check.n or check.failures for check in run.checks):
        return "No test failed, but no figure was gated."
    passes = "The checks that ran pass" if run.incomplete else "The gate passes"
    baselines = sorted({info.baseline for info in run.targets.values() if info.baseline})
    if not baselines:
        return f"{passes}, on thresholds alone: there is no baseline yet."
    since = " and ".join(baselines)
    if not any(check.regression and check.regression.paired for check in run.checks):
        return f"{passes}, on thresholds alone: nothing could be compared with {since}."
    return f"{passes}: no regression was found since {since}."


def tally(run: Run) -> str:
    """The counts behind the decision. Undecided checks are always counted."""
    statuses = [status(check) for check in run.checks]
    weaknesses = statuses.count("known weakness")
    failing = sum(bool(check.new_failures) for check in run.checks)
    parts = [
        failing and f"{failing} failing",
        f"{statuses.count('passed')} passed",
        weaknesses and count(weaknesses, "known weakness", "known weaknesses"),
        f"{statuses.count('undecided')} undecided",
        (skipped := statuses.count("not applicable")) and f"{skipped} not applicable",
    ]
    # These can hold beside any status, so they are counted apart and the parts add up.
    partly = sum(is_undecided(x) and status(x) != "undecided" for x in run.checks)
    besides = [
        (improved := sum(check.improved for check in run.checks)) and f"{improved} improved",
        partly and f"{partly} more partly undecided",
    ]
    listed = (", ".join(str(x) for x in each if x) for each in (parts, besides))
    return f"{count(len(run.checks), 'check')}: {'; '.join(filter(None, listed))}."


def is_undecided(check: Check) -> bool:
    """Whether the data leaves any of the check's verdicts open."""
    within_noise = check.threshold is not None and check.threshold.verdict == "inconclusive"
    return within_noise or bool(check.undecided)


def cautions(run: Run) -> list[str]:
    """What a reader should know before trusting the figures."""
    found = []
    for name, info in run.targets.items():
        target = one_line(name)
        if info.baseline_target and info.baseline_target != name:
            found.append(
                f"{target} is held to the results and known weaknesses of "
                f"{one_line(info.baseline_target)} in {info.baseline}."
            )
        if info.passed_over:
            found.append(
                f"No release holds {target}. If it was renamed, or replaces another target, "
                f"compare it once with --sway-baseline {info.passed_over}, and accept that run."
            )
        found += (
            f"{experiment} on {target} leaves out {count(len(ids), 'scenario')}: this Unswayed "
            "reads them differently, and reaches a turn or rating that was never recorded. "
            "`pytest --sway-record` adds them."
            for experiment, ids in info.left_out.items()
        )
        if takes := info.takes_since_baseline:
            found.append(f"{target} has had {count(takes, 'new take')} since {info.baseline}.")
        if replaced := info.replaced_replies:
            replies = count(replaced, "reply", "replies")
            found.append(f"{target} has {replies} changed since {info.baseline} outside any take.")
    for result in run.experiments:
        found += (f"{result.name} on {one_line(result.target)}: {x}" for x in result.warnings)
    for label, where in _model_labelled(run).items():
        found.append(f"{', '.join(where)}: {label}")
    return found


def _model_labelled(run: Run) -> dict[str, dict[str, None]]:
    where: dict[str, dict[str, None]] = {}
    for result in run.experiments:
        if any("model-labelled" in origin for origin in result.origins):
            label = "the labels are model-labelled, not a crowd's verdicts."
            where.setdefault(label, {})[result.name] = None
        if any(
            rating.by == "model" for trial in result.trials() for rating in trial.ratings.values()
        ):
            where.setdefault("scored from model-labelled ratings.", {})[result.name] = None
    return where
