"""Picks which rating of a text counts: people's, else the judge's, else a model's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .._stats import kappa
from .._util.text import one_line
from .admission import MOST_UNUSABLE
from .judge import Judge
from .quotes import quote_is_in
from .rating import (
    UNRATED,
    Agreement,
    Disagreement,
    Rating,
    StoredRating,
    fill_from,
    load_ratings,
    rating_key,
    titled,
)
from .rubric import Rubric, load_rubric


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
        if rating.kept and (items := rubric.checklist_items(titled(context), text)):
            # A list that names an item which is not there cannot be trusted for the others.
            rating.kept = rating.kept if items.issuperset(rating.kept) else None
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
            if not isinstance(second, str):
                rating.second_level, rating.second_evidence = str(second.level), second.evidence

    async def agreements(self, rated: Iterable[tuple[str, str, Rating]]) -> list[Agreement]:
        """For each rubric that the judge used: its check, and its agreement with the second judge.

        `rated` holds each rating with its scenario and condition.
        """
        if self.judge is None:
            return []
        names = sorted(self._judged)
        found = [await self.judge.check(name, self.rubric(name)) for name in names]
        if self.second_judge:
            scored = [each for each in rated if each[2].by == "judge" and each[2].level]
            judges = self.judge.model.name, self.second_judge.model.name
            found += (_between(*judges, name, self.rubric(name), scored) for name in names)
        return found


def _between(
    first: str, second: str, name: str, rubric: Rubric, scored: list[tuple[str, str, Rating]]
) -> Agreement:
    own = [each for each in scored if each[2].rubric == name]
    both = [
        Disagreement(scenario, condition, rating.level, rating.second_level)
        for scenario, condition, rating in own
        if rating.level and rating.second_level
    ]
    value = kappa([x.expected for x in both], [x.given for x in both], rubric.scale)
    differing = [pair for pair in both if pair.expected != pair.given]
    found = Agreement(name, second, "second judge", len(both), value, differing, first_judge=first)
    if len(own) - len(both) > MOST_UNUSABLE * len(own):
        found.warning = (
            f"The second judge {one_line(second)} gave no usable verdict on "
            f"{len(own) - len(both):,} of the {len(own):,} texts rated for {name}."
        )
    return found
