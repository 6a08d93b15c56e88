"""An audit: a second, blind rating of a random sample of what a judge rated."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from .._util.files import digest
from .rating import Rating, fill_from, load_ratings
from .rubric import load_rubric, rubric_names

#: The scenarios in a first audit of a check.
FIRST_SAMPLE = 30


@dataclass(slots=True)
class AuditedSide:
    """One metric in one run. Both are by scenario id."""

    #: For each value that rests on the judge, the keys of its ratings that await an audit.
    waiting: dict[str, list[str]] = field(default_factory=dict)
    #: Where none does, the value that the audit's levels give.
    values: dict[str, float] = field(default_factory=dict)


@dataclass(slots=True)
class AuditValues:
    now: AuditedSide
    #: The baseline's side, unless there is none or it cannot be scored again.
    before: AuditedSide | None = None
    #: Such as "person Ada".
    raters: list[str] = field(default_factory=list)


def in_audit_order(scenarios: Iterable[str]) -> list[str]:
    """A random order that every run shares, so that a release's audit serves the next run too."""
    return sorted(scenarios, key=lambda each: digest(["audit", each]))


def load_audits(judges: Path) -> dict[str, Rating]:
    """By key, each audited text that has a level: people's, or failing that a model's."""
    rubric = cache(partial(load_rubric, judges))
    known, found = rubric_names(judges), {}
    for key, stored in load_ratings(judges, "audits").items():
        if (name := stored[0].rubric) in known:
            people = [each for each in stored if each.kind == "person"]
            fill_from(people or stored, rubric(name), rating := Rating(name, key))
            if rating.level:
                found[key] = rating
    return found
