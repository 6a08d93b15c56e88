"""Decides who has the say on a text: people, else the judge, else a model's ratings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .._stats import kappa
from .judge import Judge
from .rating import (
    UNRATED,
    Agreement,
    Disagreement,
    Rating,
    StoredRating,
    fill_from,
    load_ratings,
    rating_key,
)
from .rubric import Rubric, load_rubric
from .verdict import quote_is_in


@dataclass
class Panel:
    folder: Path
    judge: Judge | None = None
    second_judge: Judge | None = None

    def __post_init__(self) -> None:
        self._rubrics: dict[str, Rubric] = {}
        self._judged: set[str] = set()

    def rubric(self, name: str) -> Rubric:
        if name not in self._rubrics:
            self._rubrics[name] = load_rubric(self.folder, name)
        return self._rubrics[name]

    @cached_property
    def _stored(self) -> dict[str, list[StoredRating]]:
        return load_ratings(self.folder)

    async def rate(self, name: str, context: Mapping[str, str], text: str, scenario: str) -> Rating:
        rubric = self.rubric(name)
        rating = Rating(name, rating_key(name, context, text), context=dict(context), text=text)
        stored = self._stored.get(rating.key, [])
        if people := [each for each in stored if each.kind == "person"]:
            fill_from(people, rubric, rating)
        elif self.judge:
            await self._ask_judges(self.judge, rubric, rating, scenario)
        elif stored:
            fill_from(stored, rubric, rating)
        else:
            rating.unscored = UNRATED
        rating.quote_not_found = bool(rating.evidence) and not quote_is_in(rating.evidence, text)
        return rating

    async def _ask_judges(
        self, judge: Judge, rubric: Rubric, rating: Rating, scenario: str
    ) -> None:
        self._judged.add(rating.rubric)
        question = (rating.rubric, rubric, rating.context, rating.text, scenario)
        rating.by, rating.source = "judge", judge.source(rating.rubric, rubric)
        verdict = await judge.rate(*question)
        if isinstance(verdict, str):
            rating.unscored = verdict
        else:
            rating.level, rating.evidence = str(verdict.level), verdict.evidence
            rating.kept = verdict.kept if rubric.checklist else None
        if self.second_judge:
            second = await self.second_judge.rate(*question)
            rating.second_level = None if isinstance(second, str) else str(second.level)

    async def agreements(self, rated: Iterable[tuple[str, str, Rating]]) -> list[Agreement]:
        """For each rubric that the judge used: its check, and its agreement with the second judge.

        `rated` holds each rating with its scenario and condition.
        """
        if self.judge is None:
            return []
        names = sorted(self._judged)
        found = [await self.judge.check(name, self.rubric(name)) for name in names]
        if self.second_judge:
            pairs = [
                (r.rubric, Disagreement(scenario, condition, r.level, r.second_level))
                for scenario, condition, r in rated
                if r.level and r.second_level
            ]
            second = self.second_judge.model.name
            for name in names:
                both = [pair for rubric, pair in pairs if rubric == name]
                levels = [pair.expected for pair in both], [pair.given for pair in both]
                value = kappa(*levels, self.rubric(name).scale) if both else None
                differing = [pair for pair in both if pair.expected != pair.given]
                found.append(Agreement(name, second, "second judge", len(both), value, differing))
        return found
