"""A run and a release, as held in memory. `schema` says what is stored of them."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import Literal, NamedTuple

from .._engine.result import ExperimentResult
from .._engine.result import ModelSnapshot as ModelSnapshot
from .._engine.trial import Trial
from .._gate.baseline import Baseline, ReleasedTarget
from .._gate.check import Check
from .._gate.fingerprint import Difference as Difference
from .._gate.looks import Plan, make_plan
from .._judging.rating import Agreement
from .._util.files import digest
from .._util.text import one_line

RUN_FILE = "run.json"
#: What commands call the latest run, and so no release.
LATEST = "latest"
_LONGEST_QUOTE = 1000


class Part(NamedTuple):
    """One target's share of a release. It is stored as RELEASE:TARGET."""

    release: str
    target: str

    @classmethod
    def parse(cls, text: str) -> "Part":
        # A release cannot have a colon in its name, but a target can.
        return cls(*text.partition(":")[::2])

    def __str__(self) -> str:
        return f"{self.release}:{self.target}"


@dataclass(slots=True)
class TargetInfo:
    #: By role: "target", and any other that the config sets.
    cast: dict[str, ModelSnapshot]
    #: The release that it was compared with, and whose results there.
    baseline: str | None = None
    baseline_target: str | None = None
    #: Further heads that it was held to, after a merge or a change of the default target.
    other_baselines: list[str] = field(default_factory=list)
    #: Signs of retrying until green: new takes, cassettes deleted and recorded again, and the
    #: experiments whose baseline was given more scenarios or repeats after it was accepted.
    takes_since_baseline: int = 0
    replaced_replies: int = 0
    extended: dict[str, str] = field(default_factory=dict)
    #: By experiment, the scenarios that a newer reader takes to a call that was never recorded.
    left_out: dict[str, list[str]] = field(default_factory=dict)
    #: The checks for which a newer reader finds another figure in the baseline's replies.
    read_anew: list[str] = field(default_factory=list)

    def compared_with(self, baseline: Baseline) -> None:
        self.baseline, self.baseline_target = baseline.latest.release, baseline.latest.target
        self.other_baselines = [str(Part(x.release, x.target)) for x in baseline.other_heads]

    @property
    def parents(self) -> list[Part]:
        first = [Part(self.baseline, self.baseline_target or "")] if self.baseline else []
        return [*first, *map(Part.parse, self.other_baselines)]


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
    original: list[Trial] = field(default_factory=list)
    edited: list[Trial] = field(default_factory=list)


@dataclass(slots=True)
class EditTally:
    """How often a kind of edit was tried in the hunts on a target, and changed the answer."""

    target: str
    kind: str
    tried: int
    flipped: int
    findings: int


@dataclass(slots=True)
class Settlement:
    """What `unswayed settle` does for one target, before it asks both sides."""

    target: str
    checks: list[str]
    #: The calls and their price, in words.
    bill: str
    #: By experiment, the `repeats` to set, and the size of sample for each of these models.
    repeats: dict[str, int] = field(default_factory=dict)
    samples: dict[str, int] = field(default_factory=dict)
    models: list[str] = field(default_factory=list)
    #: Only where the commands would not find it by themselves.
    baseline: str | None = None


@dataclass(slots=True)
class Where:
    """Where a regressed check's worsening lies."""

    target: str
    metric: str
    release: str
    #: A column of the scenarios, "wording", or what a pool's parts are, such as "pressure".
    column: str
    #: Empty where they are withheld.
    values: list[str]
    cases: int
    #: The figure there, and everywhere else, in the release and today.
    before: float
    after: float
    rest_before: float
    rest_after: float
    #: All of that in a sentence.
    words: str = ""


@dataclass(slots=True)
class Change:
    #: Such as "Sentence 4 of the system prompt was added". It quotes nothing.
    what: str
    #: Empty where there is none, or it is withheld.
    old: str = ""
    new: str = ""

    def __str__(self) -> str:
        return self.in_words(_LONGEST_QUOTE)

    def in_words(self, longest: int) -> str:
        # Two long texts may differ only near their ends.
        same = sum(takewhile(bool, map(eq, self.old, self.new)))
        skip = max(0, same - longest // 4) if max(len(self.old), len(self.new)) > longest else 0
        quotes = (
            one_line("..." * bool(skip) + x[skip:], longest) for x in (self.old, self.new) if x
        )
        return ": ".join(filter(None, [self.what, " -> ".join(quotes)]))


@dataclass(slots=True)
class Changed:
    """What differs from the release against which a target regressed."""

    target: str
    release: str
    baseline_target: str
    #: The check that `unswayed blame` would take.
    metric: str
    changes: list[Change]
    #: The command and its price, why it cannot help, or what it has found.
    offer: str = ""


@dataclass(slots=True, kw_only=True)
class Run:
    format: int
    created: str
    exit_code: int
    checks: list[Check]
    targets: dict[str, TargetInfo]
    #: The outcome in a word or two, and in a sentence.
    verdict: str = ""
    headline: str = ""
    strict: bool = False
    #: Why it could not run. Each is a whole message.
    errors: list[str] = field(default_factory=list)
    #: The command to run next, where there is no verdict.
    next_step: str | None = None
    #: How to settle the undecided checks, a paragraph for each target.
    ways_out: list[str] = field(default_factory=list)
    settlements: list[Settlement] = field(default_factory=list)
    where: list[Where] = field(default_factory=list)
    changed: list[Changed] = field(default_factory=list)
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
    #: Once accepted: by target and experiment, the order and the looks of later recordings.
    plans: dict[str, dict[str, Plan]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # A file holds each cast once, for all of a target's results.
        for result in self.experiments:
            if info := self.targets.get(result.target):
                result.cast = info.cast

    def results_of(self, target: str) -> dict[str, ExperimentResult]:
        return {result.name: result for result in self.experiments if result.target == target}

    def checks_of(self, target: str) -> list[Check]:
        return [check for check in self.checks if check.target == target]

    def plans_for(self, target: str, release: str) -> dict[str, Plan]:
        results, checks = self.results_of(target), self.checks_of(target)
        return {name: make_plan(result, checks, release) for name, result in results.items()}

    def pins_of(self, target: str) -> dict[str, str]:
        """The digest of each reply behind one target's experiments, by cassette."""
        return {k: v for x in self.results_of(target).values() for k, v in x.pins.items()}

    @property
    def pins(self) -> dict[str, str]:
        """The digest of every reply behind it, by cassette."""
        return {k: v for x in self.experiments for k, v in x.pins.items()} | self.other_pins


@dataclass(slots=True)
class Lineage:
    """Where one target's part of a release stands among the others."""

    #: By part, the checks that later runs are held to it on, besides their baseline.
    anchors: dict[str, list[str]] = field(default_factory=dict)
    #: What differs from its baseline, by experiment; "judge" is by metric.
    changed: dict[str, list[Difference]] = field(default_factory=dict)
    #: By experiment, the scenarios and repeats that it was accepted with, if a rebase added more.
    accepted_with: dict[str, tuple[int, int]] = field(default_factory=dict)
    #: By experiment, how many scenarios a rebase took out after the target had changed, and how
    #: many it then took in as edited.
    dropped: dict[str, int] = field(default_factory=dict)
    edited: dict[str, int] = field(default_factory=dict)
    #: Every part that it descends from, so that deleting one in between breaks no chain.
    ancestors: list[str] = field(default_factory=list)
    #: The `id` of each of their releases. Two branches can accept the same name, and keep one.
    ancestor_ids: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Release:
    """An accepted run's figures and lineage. The run itself is read only when it is needed."""

    format: int
    name: str
    #: One more than the highest when it was accepted. After a merge, two can be equal.
    sequence: int
    created: str
    #: The config's target at the time, if it is one of `targets`.
    default: str | None = None
    targets: dict[str, TargetInfo]
    checks: list[Check]
    findings: list[Finding] = field(default_factory=list)
    #: By target. Format 1 stores none, and `Releases` works it out.
    lineage: dict[str, Lineage] = field(default_factory=dict)
    #: When `unswayed rebase` scored it again.
    rebased: list[str] = field(default_factory=list)
    suite_digest: str = ""
    #: The name of the file that holds the run. None in format 1, where the release holds it.
    values: str | None = None

    def keep(self, load: Callable[[], Run]) -> "Release":
        self._load = load
        return self

    @cached_property
    def id(self) -> str:
        """Tells it from a namesake, and stays the same through a rebase."""
        return digest([self.name, self.created, self.suite_digest], 8)

    @cached_property
    def run(self) -> Run:
        return self._load()

    @property
    def experiments(self) -> list[ExperimentResult]:
        return self.run.experiments

    @property
    def pins(self) -> dict[str, str]:
        return self.run.pins

    def results_of(self, target: str) -> dict[str, ExperimentResult]:
        return self.run.results_of(target)

    def checks_of(self, target: str) -> list[Check]:
        return [check for check in self.checks if check.target == target]

    def part(self, target: str) -> ReleasedTarget:
        lineage, own = self.lineage[target], (self.results_of(target), self.checks_of(target))
        taken_out = Counter(lineage.dropped) + Counter(lineage.edited)
        return ReleasedTarget(self.name, target, *own, taken_out=taken_out)

    def was_accepted_from(self, run: "Run | Release") -> bool:
        return (self.created, self.suite_digest) == (run.created, run.suite_digest)

    def replaced_in(self, today: Mapping[str, str], target: str) -> list[str]:
        """The cassettes behind a target's results that hold another reply in `today`'s pins."""
        # The first part of a name is the model's, which may have been renamed.
        pinned = {name.partition("/")[2]: pin for name, pin in self.run.pins_of(target).items()}
        return sorted(x for x, pin in today.items() if pinned.get(x.partition("/")[2], pin) != pin)
