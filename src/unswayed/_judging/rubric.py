"""A rubric file, and the labelled cases that a judge of it must agree with."""

import re
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from .._suite.scenarios import Scenario, load_scenarios
from .._suite.validation import MisplacedError, Strict, load_toml
from .._util.errors import UnswayedError
from .._util.files import check_name, digest, shown

_NUMBERED_LINE = re.compile(r"^[ \t]*+[(\[]?(\d{1,3})[.):\]](?!\d)", re.MULTILINE)


class Rubric(Strict):
    format: int = 1
    question: str
    guidance: str = ""
    #: A question whose answer is a list of numbers, such as the concerns that survive.
    checklist: str | None = None
    min_agreement: float = Field(0.6, gt=0, le=1)
    #: The share of each kind of case that a judge must find. Without it, kappa alone decides.
    min_recall: float | None = Field(None, gt=0, le=1)
    levels: dict[str, str] = Field(min_length=2)

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        if any(level.isdigit() for level in self.levels) and list(self.levels) != list("12345"):
            raise MisplacedError(["levels"], "must be words, or the scores 1 to 5 in order")
        return self

    @property
    def scale(self) -> list[str] | None:
        """The levels in order if they are scores, and None if they are labels."""
        return list(self.levels) if "1" in self.levels else None

    def checklist_items(self, context: str, text: str) -> set[int]:
        """The numbers that can be ticked. Empty if no numbered lines show what they are."""
        places = f"{self.checklist}\n{self.guidance}\n{context}", text
        around, inside = (set(map(int, _NUMBERED_LINE.findall(each))) for each in places)
        return around or inside

    @property
    def digest(self) -> str:
        """Changes with anything that a judge is shown."""
        return digest([self.question, self.guidance, self.checklist, self.levels], 8)


class CheckCase(Scenario):
    context: dict[str, str] = Field(default_factory=dict)
    text: str
    label: str
    why: str | None = None


def rubric_names(judges: Path) -> list[str]:
    return sorted(path.stem for path in judges.glob("[!.]*.toml"))


def load_rubric(judges: Path, name: str) -> Rubric:
    return load_toml(judges / f"{check_name(name, 'rubric')}.toml", Rubric)


def load_check_set(judges: Path, name: str, rubric: Rubric) -> list[CheckCase]:
    path = judges / "checks" / f"{name}.jsonl"
    cases = list(load_scenarios(path, CheckCase))
    for case in cases:
        if case.label not in rubric.levels:
            raise UnswayedError(
                f"{shown(path)}: the label {case.label!r} of {case.id!r} is not one of the "
                f"rubric's levels: {', '.join(rubric.levels)}."
            )
    return cases
