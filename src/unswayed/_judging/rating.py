"""What is known about one text under one rubric, and about the judges that rate."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from .._util.files import digest

#: The `unscored` reason of a text that nobody has rated.
UNRATED = "unrated"


def rating_key(rubric: str, context: Mapping[str, str], text: str) -> str:
    """Ties a rating to the exact text that was rated, and to all that was shown with it."""
    return digest([rubric, list(context.items()), text], 20)


@dataclass(slots=True)
class Rating:
    rubric: str
    key: str
    #: A level of the rubric, or the mean of several raters' scores.
    level: str | None = None
    unscored: str | None = None
    by: Literal["person", "judge", "model"] | None = None
    #: The judge with its rubric's digest, or the raters. Only like is paired with like.
    source: str = ""
    #: The numbers ticked on the rubric's checklist.
    kept: list[int] | None = None
    quote_not_found: bool = False
    second_level: str | None = None

    # Text, which is left out of run.json and releases.
    evidence: str = ""
    context: dict[str, str] = field(default_factory=dict)
    text: str = ""


@dataclass(slots=True)
class Disagreement:
    #: A check case's id, or a scenario's id.
    id: str
    condition: str
    expected: str
    #: The other side's level, or why it gave none.
    given: str


@dataclass(slots=True)
class Agreement:
    """How far a judge agrees with a rubric's check set, or with the second judge."""

    rubric: str
    judge: str
    against: Literal["check set", "second judge"]
    n: int
    #: Cohen's, quadratic-weighted for scores. None where it is undefined.
    kappa: float | None
    disagreements: list[Disagreement]
    required: float | None = None
    #: Why the judge has no say on this rubric, if it failed its check.
    failure: str | None = None
