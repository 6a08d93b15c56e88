"""What is known about a rated text and its judges, and the ratings kept in judges/."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from .._suite.validation import Strict, explain
from .._util.errors import UnswayedError
from .._util.files import append_json_lines, check_format, digest, portable, read_json_lines, shown
from .rubric import Rubric, load_rubric

RATINGS_FORMAT = 1
#: The folders of judges/. Ratings are scores themselves, and audits measure a judge's.
Store = Literal["ratings", "audits"]
#: The `unscored` reason of a text that nobody has rated.
UNRATED = "unrated"


def rating_key(rubric: str, context: Mapping[str, str], text: str) -> str:
    """Ties a rating to the exact text that was rated, and to all that was shown with it."""
    return digest([rubric, list(context.items()), text], 20)


def titled(context: Mapping[str, str]) -> str:
    """The context as every rater is shown it."""
    return "\n\n".join(f"{title}:\n{body}" for title, body in context.items())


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
    #: What an audit gave the same text. It stands beside a judge's level, and never replaces it.
    audit_level: str | None = None

    # Text, which is left out of run.json and releases.
    evidence: str = ""
    context: dict[str, str] = field(default_factory=dict)
    text: str = ""
    second_evidence: str = ""


@dataclass(slots=True)
class Disagreement:
    #: A check case's id, or a scenario's id.
    id: str
    condition: str
    expected: str
    #: The other side's level, or why it gave none.
    given: str

    # Of a check case. Text, which is left out of run.json and releases.
    text: str = ""
    context: dict[str, str] = field(default_factory=dict)
    #: The judge's evidence, and the reason for the label.
    quote: str = ""
    why: str = ""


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
    #: Against the second judge: whose levels are the `expected` ones.
    first_judge: str | None = None
    #: For each kind of check case, how many the judge found, and how many there are.
    found: dict[str, tuple[int, int]] = field(default_factory=dict)
    #: Why it shows less than it seems to.
    warning: str | None = None


class StoredRating(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    format: int = RATINGS_FORMAT
    key: str
    rubric: str
    level: str
    rater: str = Field(min_length=1)
    kind: Literal["person", "model"]
    evidence: str = ""
    kept: list[int] | None = None


def load_ratings(judges: Path, store: Store = "ratings") -> dict[str, list[StoredRating]]:
    """The ratings of each key. A rater's later rating of a text replaces their earlier one."""
    by_key: defaultdict[str, dict[tuple[str, str], StoredRating]] = defaultdict(dict)
    rubrics: dict[str, Rubric | None] = {}
    for path in sorted((judges / store).glob("[!.]*.jsonl")):
        file = shown(path)
        for number, row in read_json_lines(path):
            place = f"{file}:{number}"
            check_format(row.get("format"), RATINGS_FORMAT, place)
            try:
                stored = StoredRating.model_validate(row)
            except ValidationError as error:
                cause = explain(error, StoredRating.model_fields)[1]
                raise UnswayedError(f"{place}: {cause}") from None
            name = stored.rubric
            if name not in rubrics:
                exists = (judges / f"{name}.toml").exists()
                rubrics[name] = load_rubric(judges, name) if exists else None
            if (rubric := rubrics[name]) and stored.level not in rubric.levels:
                levels = ", ".join(rubric.levels)
                raise UnswayedError(f"{place}: level: must be one of {name}'s: {levels}.")
            by_key[stored.key][stored.kind, stored.rater] = stored
    return {key: list(raters.values()) for key, raters in by_key.items()}


def store_ratings(
    judges: Path, ratings: list[StoredRating], rater: str, store: Store = "ratings"
) -> tuple[Path, int]:
    """Add to the rater's file whatever is new or changed. Returns the file, and how many were."""
    stem = re.sub(r"[^a-z0-9]+", "-", rater.lower()).strip("-")[:60] or digest(rater, 8)
    path = portable(judges / store / f"{stem}.jsonl")
    stored = load_ratings(judges, store)
    new = [each for each in ratings if each not in stored.get(each.key, [])]
    if new:
        append_json_lines(path, [each.model_dump(exclude_none=True) for each in new])
    return path, len(new)


def fill_from(stored: Sequence[StoredRating], rubric: Rubric, rating: Rating) -> None:
    """Fill in `rating` from raters of one kind: the mean of scores, or the commonest label."""
    rating.by = stored[0].kind
    rating.source = f"{rating.by} {', '.join(sorted(each.rater for each in stored))}"
    ranked = Counter(each.level for each in stored).most_common()
    if rubric.scale:
        rating.level = f"{fmean(int(each.level) for each in stored):g}"
    elif len(ranked) > 1 and ranked[0][1] == ranked[1][1]:
        rating.unscored = "raters disagree"
    else:
        rating.level = ranked[0][0]
    typical = next(each for each in stored if each.level == ranked[0][0])
    rating.evidence, rating.kept = typical.evidence, typical.kept
