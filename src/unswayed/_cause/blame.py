"""What `unswayed blame` found, in words and as reports/latest/blame.json."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, cast

from pydantic import ValidationError

from .._engine.estimators import Kind
from .._gate import figures
from .._results.run import Run
from .._results.schema import adapter
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import digest, read_text, write_text
from .._util.text import one_line
from .changes import Changes
from .search import Finding
from .worsening import Regressed

BLAME_FILE = "blame.json"
_SHAPES = {
    "one": "That change is the cause, and is enough by itself.",
    "either": "Either is enough by itself, so undo both. Each effect is with the other undone.",
    "together": "The two matter only together, so undoing either one is enough.",
    "sum": "Each of the two does a part of it, so undo both.",
}


@dataclass
class Cause:
    #: With its text, unless that is withheld.
    change: str
    what: str
    #: Of undoing it, with the 95% interval.
    effect: float
    low: float
    high: float


@dataclass(kw_only=True)
class Blame:
    format: Literal[1] = 1
    target: str
    metric: str
    release: str
    kind: Kind
    causes: list[Cause]
    #: Whether the causes are the whole story, and whether undoing them brings the figure back.
    resolved: bool
    back: Literal["yes", "no", "unclear"] | None
    conclusion: list[str]
    calls: int
    #: A digest of the replies that it explains.
    explains: str
    #: Those of every search on these replies, which `unswayed prune` keeps.
    cassettes: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        for cause in self.causes:
            effect = _with_interval(cause.effect, cause.low, cause.high, self.kind)
            yield from (cause.change, f"  Undoing it: {effect}")
        yield from self.conclusion

    def without_quotes(self) -> "Blame":
        return replace(self, causes=[replace(x, change=x.what) for x in self.causes])


def blame_of(
    run: Run, found: Regressed, changes: Changes, finding: Finding, cassettes: list[str]
) -> Blame:
    check, parts = found.check, changes.parts
    return Blame(
        target=check.target,
        metric=check.metric,
        release=found.released.release,
        kind=check.kind,
        causes=[Cause(str(parts[k]), parts[k].what, *x) for k, x in finding.effects.items()],
        resolved=finding.resolved,
        back=finding.back,
        conclusion=[*_conclusion(found, finding)],
        calls=len(cassettes),
        explains=_identity(run, check.target, check.metric),
        cassettes=cassettes,
    )


def _conclusion(found: Regressed, finding: Finding) -> Iterator[str]:
    release, kind = one_line(found.released.release), found.check.kind
    if finding.shape == "none":
        yield (
            "Unresolved: asked afresh, the target did no worse than with every change undone. "
            "The failure may be chance, or its cause may lie outside these changes."
        )
    elif not finding.effects:
        yield (
            "Unresolved: on fresh calls, no change that the search suspected had a clear effect. "
            "The worsening may be spread over many changes, or be too small for this many cases."
        )
    elif finding.resolved:
        yield _SHAPES[finding.shape]
    else:
        yield "Unresolved: this matters, but it is not shown to be the whole story."
    if finding.left and finding.back:
        them = "it" if len(finding.effects) == 1 else "both"
        verdict = {
            "yes": f"Undoing {them} brings the figure back",
            "no": f"Undoing {them} does not bring the figure back",
            "unclear": f"It is unclear whether undoing {them} brings the figure back",
        }[finding.back]
        figure, left = figures.figure(finding.figure, kind), _with_interval(*finding.left, kind)
        yield f"{verdict}: it is then {figure}, which is {left} from {release} on the same cases."


def _with_interval(change: float, low: float, high: float, kind: Kind) -> str:
    estimate, start, end = (figures.change(x, kind) for x in (change, low, high))
    return f"{estimate} (95% interval {start.removesuffix(' pts')} to {end})"


def _identity(run: Run, target: str, metric: str) -> str:
    """Empty unless that check regressed in the run."""
    result = run.results_of(target).get(metric.partition(".")[0])
    checks = (x for x in run.checks_of(target) if x.metric == metric)
    failed = [x.release for check in checks for x in check.comparisons if x.verdict == "fail"]
    return digest([failed[0], sorted(result.pins.items())]) if result and failed else ""


def stored_blame(suite: Suite) -> Blame | None:
    """The file is only a result. If it is damaged, `unswayed blame` writes it again for nothing."""
    with suppress(UnswayedError, ValidationError):
        return cast(Blame, adapter(Blame).validate_json(read_text(suite.latest / BLAME_FILE)))
    return None


def load_blame(suite: Suite, run: Run) -> Blame | None:
    """The stored one, if it explains this run."""
    blame = stored_blame(suite)
    return blame if blame and blame.explains == _identity(run, blame.target, blame.metric) else None


def save_blame(suite: Suite, blame: Blame, *, quotes: bool) -> None:
    blame = blame if quotes else blame.without_quotes()
    write_text(suite.latest / BLAME_FILE, f"{adapter(Blame).dump_json(blame, indent=1).decode()}\n")


def tidy_blame(suite: Suite, run: Run, *, quotes: bool) -> None:
    """After a run: remove a file that it has outdated, and keep quotes out if it must."""
    if not (blame := stored_blame(suite)):
        return
    # A run that is unfinished, of another target or held to no release says nothing about it.
    info = run.targets.get(blame.target)
    if info and info.baseline and not (run.errors or run.incomplete or load_blame(suite, run)):
        (suite.latest / BLAME_FILE).unlink()
    elif not quotes:
        withhold_quotes(suite)


def withhold_quotes(suite: Suite) -> None:
    if blame := stored_blame(suite):
        save_blame(suite, blame, quotes=False)
