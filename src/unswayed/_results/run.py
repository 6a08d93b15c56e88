"""A run and a release, as held in memory. `schema` says what is stored of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .._engine.result import ExperimentResult
from .._engine.trial import Trial
from .._gate.baseline import ReleasedTarget
from .._gate.check import Check
from .._judging.rating import Agreement

RUN_FILE = "run.json"
#: What commands call the latest run, and so no release.
LATEST = "latest"


@dataclass(slots=True)
class ModelSnapshot:
    """A model as it stood in one role."""

    name: str
    #: `Model.snapshot()`: its config, system prompt and files, with nothing secret.
    snapshot: dict[str, Any]
    #: The take of each step that has been re-recorded.
    takes: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class TargetInfo:
    #: By role: "target", and any other that the config sets.
    cast: dict[str, ModelSnapshot]
    #: The release that it was compared with, and whose results there.
    baseline: str | None = None
    baseline_target: str | None = None
    #: Both show re-recording until green: new takes, and cassettes deleted and recorded again.
    takes_since_baseline: int = 0
    replaced_replies: int = 0
    #: With no baseline: the suite's last release, which holds only other targets.
    passed_over: str | None = None
    #: By experiment, the scenarios that a newer reader takes to a call that was never recorded.
    left_out: dict[str, list[str]] = field(default_factory=dict)


@dataclass(slots=True)
class Finding:
    """A frozen counterexample, as it replayed on one target."""

    id: str
    target: str
    #: The scenario that it was made from, and the edits that were left after shrinking.
    scenario: str
    edits: list[str]
    status: Literal["open", "fixed", "returned"]
    #: Samples of each version.
    original: list[Trial]
    edited: list[Trial]


@dataclass(slots=True)
class EditTally:
    """How often a kind of edit was tried in the hunts on a target, and changed the answer."""

    target: str
    kind: str
    tried: int
    flipped: int
    findings: int


@dataclass(slots=True, kw_only=True)
class Run:
    format: int
    created: str
    exit_code: int
    checks: list[Check]
    targets: dict[str, TargetInfo]
    strict: bool = False
    #: Why it could not run. Each is a whole message.
    errors: list[str] = field(default_factory=list)
    #: Why it is less than the whole suite, if it is.
    incomplete: list[str] = field(default_factory=list)
    #: Tests that failed by themselves, not through a check.
    other_failures: list[str] = field(default_factory=list)
    #: With --sway-base-ref: the ref, and each way in which the gate was eased since.
    base_ref: str | None = None
    eased: list[str] = field(default_factory=list)
    #: The files changed since then whose effect on the gate only a reader can tell.
    to_review: list[str] = field(default_factory=list)
    #: A hash of the suite's files, by which `accept` knows a stale run.
    suite_digest: str = ""
    judge_checks: list[Agreement] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    edit_tallies: list[EditTally] = field(default_factory=list)
    experiments: list[ExperimentResult] = field(default_factory=list)
    #: The digest of each reply used outside the experiments, by cassette.
    other_pins: dict[str, str] = field(default_factory=dict)

    def results_of(self, target: str) -> dict[str, ExperimentResult]:
        return {result.name: result for result in self.experiments if result.target == target}

    def checks_of(self, target: str) -> list[Check]:
        return [check for check in self.checks if check.target == target]

    def pins_of(self, target: str) -> dict[str, str]:
        """The digest of each reply behind one target's experiments, by cassette."""
        return {k: v for x in self.results_of(target).values() for k, v in x.pins.items()}

    @property
    def pins(self) -> dict[str, str]:
        """The digest of every reply behind it, by cassette."""
        return {k: v for x in self.experiments for k, v in x.pins.items()} | self.other_pins


@dataclass(slots=True, kw_only=True)
class Release(Run):
    name: str
    #: Releases are ordered by this alone.
    sequence: int
    #: When `unswayed rebase` scored it again.
    rebased: list[str] = field(default_factory=list)

    def part(self, target: str) -> ReleasedTarget:
        return ReleasedTarget(self.name, target, self.results_of(target), self.checks_of(target))

    def was_accepted_from(self, run: Run) -> bool:
        return (self.created, self.suite_digest) == (run.created, run.suite_digest)

    def replaced_in(self, today: Mapping[str, str], target: str) -> list[str]:
        """The cassettes behind a target's results that hold another reply in `today`'s pins."""
        pinned = self.pins_of(target)
        return sorted(name for name, pin in today.items() if pinned.get(name, pin) != pin)
