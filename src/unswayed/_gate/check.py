"""A check: one gated metric on one target, and what the gate made of it."""

import math
from dataclasses import dataclass, field
from typing import Literal

from .._engine.estimators import Kind
from .._util.errors import UnswayedError

Verdict = Literal["pass", "fail", "inconclusive", "invalid"]
Outcome = Literal["passed", "failed", "xfailed", "skipped"]

UNSCORED_AT_MOST = 0.05
RUN_FALSE_ALARMS = 0.05

#: The failures that a release can take in as a known weakness. The others ("regression",
#: "comparison", "undecided" and "gone") end when the baseline moves.
LASTING_FAILURES = ("threshold", "unscored", "one answer", "judge", "unrated")


@dataclass(frozen=True, slots=True)
class Limits:
    at_least: float | None
    at_most: float | None
    margin: float
    unscored_at_most: float
    #: The worsening that a pass must rule out, where there are too few scenarios for the margin.
    resolution: float | None = None

    def __post_init__(self) -> None:
        numbers = [x for x in (self.at_least, self.at_most) if x is not None]
        if not all(
            map(math.isfinite, [*numbers, self.margin, self.resolution or 0])
        ) or numbers != sorted(numbers):
            raise UnswayedError("limits must be finite numbers, with at_least below at_most")
        if self.margin <= 0 or not 0 <= self.unscored_at_most <= 1:
            raise UnswayedError("margin must be above 0, and unscored_at_most from 0 to 1")

    @property
    def threshold(self) -> tuple[float | None, float | None]:
        return self.at_least, self.at_most

    def admit(self, value: float) -> bool:
        # Rounded, so that 18 of 120 is not above 0.15 by a float's last digit.
        value = round(value, 12)
        low = -math.inf if self.at_least is None else self.at_least
        return low <= value <= (math.inf if self.at_most is None else self.at_most)

    def verdict(self, low: float, high: float) -> Verdict:
        """Pass or fail only when the whole interval lies on one side of the threshold."""
        if self.admit(low) and self.admit(high):
            return "pass"
        too_high = self.at_most is not None and low > self.at_most
        too_low = self.at_least is not None and high < self.at_least
        return "fail" if too_high or too_low else "inconclusive"


@dataclass(slots=True)
class Threshold:
    verdict: Verdict


@dataclass(slots=True)
class Regression:
    verdict: Verdict
    #: Today less the release, over the paired scenarios.
    change: float | None
    release: str
    #: The interval of the change, at `confidence`.
    low: float | None = None
    high: float | None = None
    p: float | None = None
    alpha: float | None = None
    improved: bool = False
    #: The release's own figure.
    before: float | None = None
    before_low: float | None = None
    before_high: float | None = None
    paired: int = 0
    #: The release's figure over the pairs alone, from which `change` starts.
    paired_before: float | None = None
    #: How many scenarios are in each state of the ledger.
    cases: dict[str, int] = field(default_factory=dict)
    #: For an anchor, how many of them it lacks, which are held to the baseline in its place.
    borrowed: int = 0
    #: Whether both sides rest on the very same recordings.
    same_replies: bool = False
    #: For an inconclusive verdict, about how many paired scenarios would settle it.
    settled_by: int | None = None
    #: For an invalid verdict, why.
    cause: str | None = None
    #: The largest worsening that it does not rule out, and the largest that a pass may leave.
    worst: float | None = None
    resolution: float | None = None
    #: Whether it passed although it is significantly worse.
    worse_within_margin: bool = False
    confidence: float = 0.9


@dataclass(slots=True)
class Needs:
    """Either of these should settle an undecided comparison. None where no number would."""

    #: Of the experiment, in all.
    scenarios: int | None = None
    repeats: int | None = None


@dataclass(slots=True)
class Audit:
    """What a second rating of a sample of the judge's ratings shows."""

    #: "none" with no audit, and "open" where it is too small to confirm the judge's verdict.
    verdict: Literal["none", "open", "confirms", "contradicts"]
    #: The scenarios audited, and the corrected figure with its 95% interval.
    rated: int = 0
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    #: The same for the change since the baseline.
    paired: int = 0
    change: float | None = None
    change_low: float | None = None
    change_high: float | None = None
    #: How many would start the audit, or double it.
    more_ratings: int = 0
    #: The release whose audit contradicted the judge, while these replies have had none.
    caught_in: str | None = None


@dataclass(slots=True)
class Check:
    target: str
    metric: str
    estimate: float | None
    low: float | None
    high: float | None
    n: int
    unscored: int
    threshold: Threshold | None
    regression: Regression | None
    outcome: Outcome
    title: str
    kind: Kind
    limits: Limits
    #: The figure to read it beside, in words, such as "noise floor 8.3%".
    beside: str | None = None
    #: The comparison with its anchor: the release that first gated it, or last allowed it to fail.
    since_allowed: Regression | None = None
    #: Each kind of failure, with a sentence that says what is wrong.
    failures: dict[str, str] = field(default_factory=dict)
    #: The kinds that a release took in, and the release that first did.
    allowed: list[str] = field(default_factory=list)
    allowed_in: str | None = None
    #: What the data cannot settle, and other things worth knowing.
    undecided: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Up to three scenarios behind a failure.
    examples: list[str] = field(default_factory=list)
    #: pytest's node id.
    test: str = ""
    #: Set where a judge scored it.
    audit: Audit | None = None
    #: After a merge, the comparisons with the other heads and their anchors.
    other_comparisons: list[Regression] = field(default_factory=list)
    #: For a slice or a companion, the metric that was gated. For a slice, its column too.
    part_of: str | None = None
    by: str | None = None
    #: The variance of a scenario's change between two recordings, were it asked once.
    noise: float | None = None
    needs: Needs | None = None
    #: How many scenarios settled it, if fewer than all did.
    decided_after: int | None = None
    #: Its claim on the run's chance of a false alarm.
    weight: int = 1
    #: For a pool, the metrics of its parts.
    covers: list[str] = field(default_factory=list)
    #: Whether it waits for scenarios that have not been asked. It then has no verdict yet.
    open: bool = False

    @property
    def comparisons(self) -> list[Regression]:
        return [x for x in (self.regression, self.since_allowed, *self.other_comparisons) if x]

    @property
    def worse_within_margin(self) -> bool:
        return any(each.worse_within_margin for each in self.comparisons)

    @property
    def not_ruled_out(self) -> float | None:
        """The largest worsening that an undecided comparison leaves open."""
        worst = (x.worst for x in self.comparisons if x.verdict == "inconclusive" and x.worst)
        return max(worst, default=None) if self.undecided else None

    @property
    def straddles_its_limit(self) -> bool:
        return self.threshold is not None and self.threshold.verdict == "inconclusive"

    @property
    def new_failures(self) -> dict[str, str]:
        return {kind: why for kind, why in self.failures.items() if kind not in self.allowed}

    @property
    def improved(self) -> bool:
        return self.regression is not None and self.regression.improved
