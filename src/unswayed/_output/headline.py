"""The decision in words, alike in the terminal, the summary and the report."""

from collections.abc import Iterable
from typing import Literal, get_args

from .._gate import figures
from .._gate.audit_verdict import AS_SCORED
from .._gate.check import Check
from .._results.run import Run
from .._util.errors import ExitCode
from .._util.text import count, one_line

Outcome = Literal["no worse", "undecided", "failed", "no verdict"]
Status = Literal[
    "regressed",
    "failed",
    "invalid",
    "undecided",
    "worse, within the margin",
    "known weakness",
    "passed",
    "not applicable",
]
_MEANS_NOTHING = {"one answer", "judge", "unrated", "comparison"}
_WORST_PARTS = 2


def status(check: Check) -> Status:
    """A check in a word or few. A known weakness can be undecided or improved as well."""
    if "regression" in check.new_failures:
        return "regressed"
    if check.new_failures.keys() == {"undecided"}:
        return "undecided"
    if check.new_failures:
        return "invalid" if check.new_failures.keys() & _MEANS_NOTHING else "failed"
    if check.failures:
        return "known weakness"
    if check.undecided:
        return "undecided"
    if check.outcome == "skipped":
        return "not applicable"
    return "worse, within the margin" if check.worse_within_margin else "passed"


def is_undecided(check: Check) -> bool:
    """Neither shown to hold nor shown to fail, whether or not a strict gate fails it for that."""
    return bool(check.undecided) and check.new_failures.keys() <= {"undecided"}


def worst_first(checks: Iterable[Check]) -> list[Check]:
    """A whole metric comes before its parts. Each change is set against its own margin."""

    def badness(check: Check) -> tuple[int, bool, float]:
        moved = (abs(x.change or 0) for x in check.comparisons if x.verdict == "fail")
        size = max(moved, default=check.not_ruled_out or 0) / check.limits.margin
        return get_args(Status).index(status(check)), bool(check.part_of), -size

    return sorted(checks, key=badness)


def notable(checks: Iterable[Check]) -> list[Check]:
    """Worst first. A slice is among them only if it says more than its whole metric does."""
    found, ranked = list[Check](), worst_first(checks)
    wholes = {(x.target, x.metric): x for x in ranked if not x.part_of}
    for check in ranked:
        whole = wholes.get((check.target, check.part_of or ""))
        if whole and status(whole) == status(check):
            like = sum((x.target, x.part_of) == (check.target, check.part_of) for x in found)
            found += [check] * (status(check) == "regressed" and like < _WORST_PARTS)
        elif not whole or check.failures or check.worse_within_margin:
            found.append(check)
        else:
            found += [check] * bool(check.undecided and not whole.new_failures)
    return found


def outcome(run: Run) -> Outcome:
    """What the run has shown. Only "no worse" is green."""
    return _verdict(run)[0]


def decision(run: Run) -> str:
    """The outcome as one sentence, with its reason."""
    return _verdict(run)[1]


def conclude(run: Run) -> None:
    """Put both in the run, for the tools that read run.json."""
    run.verdict, run.headline = _verdict(run)


def _verdict(run: Run) -> tuple[Outcome, str]:
    if run.exit_code == ExitCode.CHECK_FAILED:
        if (failures := _failures(run)) or not any(x.new_failures for x in run.checks):
            return "failed", f"The gate fails: {failures or 'a test failed'}."
    elif why := _why_no_verdict(run):
        return "no verdict", f"No verdict: {why}."
    parents = {part.release for info in run.targets.values() for part in info.parents}
    since = one_line(" and ".join(sorted(parents)))
    if why := _why_undecided(run, since):
        return "undecided", f"Undecided: {why}."
    judged = any(x.audit and x.audit.verdict in ("none", "open") for x in run.checks)
    scored = f", {AS_SCORED}" if judged else ""
    return "no worse", f"The gate passes: no worse than {since}, within the margins{scored}."


def _failures(run: Run) -> str:
    statuses = [status(check) for check in run.checks]
    counted = [
        (statuses.count("regressed"), "check", "regressed"),
        (statuses.count("failed"), "check", "failed"),
        (statuses.count("invalid"), "check", "could not be judged"),
        (len(run.other_failures), "other test", "failed"),
    ]
    return ", ".join(f"{count(n, noun)} {verb}" for n, noun, verb in counted if n)


def _why_no_verdict(run: Run) -> str | None:
    if run.exit_code != ExitCode.PASSED:
        causes: dict[int, str] = {
            ExitCode.NEEDS_RECORDING: "the run needs recording",
            ExitCode.NO_TESTS: "no test was selected",
            ExitCode.INTERRUPTED: "the run was interrupted",
        }
        return causes.get(run.exit_code, "the run could not finish")
    gated = any(check.n or check.failures or check.undecided for check in run.checks)
    return None if gated else "no test failed, but no figure was gated"


def _why_undecided(run: Run, since: str) -> str | None:
    if not since:
        return "there is no baseline yet, so only thresholds were checked"
    undecided = [check for check in run.checks if is_undecided(check)]
    if open_to := [check for check in undecided if check.not_ruled_out is not None]:
        worst = worst_first(open_to)[0]
        size = figures.size(worst.not_ruled_out or 0, worst.kind)
        release = next(x.release for x in worst.comparisons if x.worst == worst.not_ruled_out)
        where = one_line(f"{worst.metric} since {release}")
        return f"a worsening of up to {size} in {where} cannot be ruled out"
    if undecided:
        return f"{count(len(undecided), 'check')} could not be shown to hold"
    if not all(
        any(x.regression and x.regression.paired for x in run.checks_of(t)) for t in run.targets
    ):
        return f"nothing could be compared with {since}, so only thresholds were checked"
    if run.incomplete:
        return f"the checks that ran are no worse than {since}, but {run.incomplete[0]}"
    return None


def tally(run: Run) -> str:
    """The counts behind the decision. Those before the semicolon add up."""
    # Recording stops when one check fails, which can leave its slices open.
    cut_short = sum(is_undecided(x) and bool(x.decided_after) for x in run.checks)
    undecided = sum(map(is_undecided, run.checks)) - cut_short
    decided = [check for check in run.checks if not is_undecided(check)]
    failing = sum(bool(check.new_failures) for check in decided)
    skipped = sum(status(check) == "not applicable" for check in decided)
    held, alone = "passed", 0
    if any(info.baseline for info in run.targets.values()):
        sound = [x for x in decided if not x.new_failures and status(x) != "not applicable"]
        held, alone = "no worse", sum(not any(c.paired for c in x.comparisons) for x in sound)
    parts = [
        failing and f"{failing} failing",
        f"{len(decided) - failing - skipped - alone} {held}",
        (undecided or not cut_short) and f"{undecided} undecided",
        cut_short and f"{cut_short} undecided because recording stopped at that failure",
        alone and f"{alone} with nothing to compare",
        skipped and f"{skipped} not applicable",
    ]
    weak = sum(status(check) == "known weakness" for check in run.checks)
    worse = sum(check.worse_within_margin and not check.new_failures for check in decided)
    among = [
        weak and count(weak, "known weakness", "known weaknesses"),
        worse and f"{worse} worse, within the margin",
        (improved := sum(check.improved for check in run.checks)) and f"{improved} improved",
    ]
    first, rest = (", ".join(str(x) for x in each if x) for each in (parts, among))
    return f"{count(len(run.checks), 'check')}: {first}{f'; among them, {rest}' if rest else ''}."


def said_once(remarks: Iterable[tuple[str, str]]) -> list[str]:
    """A line for each remark, with the names of all the checks that it is about."""
    about: dict[str, dict[str, None]] = {}
    for name, remark in remarks:
        about.setdefault(remark, {})[name] = None
    lines = []
    for remark, (first, *others) in about.items():
        more = f" and {count(len(others), 'more check')}" if others else ""
        lines.append(f"{first}{more}: {remark}")
    return lines


def cautions(run: Run) -> list[str]:
    """What a reader should know before trusting the figures."""
    found: list[str] = []
    for name, info in run.targets.items():
        target = one_line(name)
        found += (
            f"{target} is held to the results of {one_line(part.target)} in {part.release}."
            for part in info.parents
            if part.target != name
        )
        if len(heads := [part.release for part in info.parents if part.target == name]) > 1:
            found.append(
                f"{target} is held to {' and '.join(heads)}, since neither follows the other, as "
                "after a merge. The next `unswayed accept` joins them."
            )
        found += (
            f"{experiment} on {target} was extended after its baseline was accepted, {how}. "
            "Extending a run after seeing its result makes a chance verdict likelier."
            for experiment, how in info.extended.items()
        )
        if info.read_anew:
            found.append(
                f"This Unswayed reads some replies differently, so {info.baseline} was scored "
                f"again from its cassettes. That moved {one_line(', '.join(info.read_anew), 300)}."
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
            label = "its right answers were chosen by a model, not by people (model-labelled)."
            where.setdefault(label, {})[result.name] = None
        if any(
            rating.by == "model" for trial in result.trials() for rating in trial.ratings.values()
        ):
            where.setdefault("scored from model-labelled ratings.", {})[result.name] = None
    return where
