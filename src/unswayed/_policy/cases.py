"""Draws labelled cases from a table: every answer and rule in turn, and mostly near misses."""

import re
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from random import Random
from typing import TypeVar

from .._util.files import digest
from .boxes import Box
from .corrections import correction
from .facts import PLACEHOLDER, Fact
from .keys import Place, TableError, quoted
from .rules import Clause, Rule, Values
from .table import Table

_Item = TypeVar("_Item")
#: The facts that a text states, each with its value and its phrase.
Said = Mapping[str, tuple[int, str]]
_NEAR_MISSES_FOR_EACH_OTHER = 4
#: A kind of case is taken to be used up after this many repeats, and two more for each new case.
_SPARE_REPEATS = 3


@dataclass(frozen=True)
class Case:
    id: str
    text: str
    rule: Rule
    said: Said
    #: Whether a change to one fact would change the answer.
    is_near_miss: bool = False
    new_fact: str = ""
    answer_after: str = ""
    said_after: Said | None = None
    group: str = ""
    #: Set if a model reworded it: the model, the table's own wording, and any new language.
    worded_by: str = ""
    plain_text: str = ""
    lang: str = ""


def case_id(text: str) -> str:
    """It follows from the text, so a case keeps its recordings whatever else changes."""
    return f"case-{digest(' '.join(text.casefold().split()), 12)}"


def draw_cases(
    table: Table, seed: int, groups: int = 0, left_out: Collection[str] = ()
) -> Iterator[Case]:
    """Every case that the table can give, once. Any number from the start is a fair sample."""
    answers: dict[str, str | None] = dict.fromkeys(left_out)
    if not groups:
        return _Drawer(table, Random(str(seed)), answers).cases()
    drawers = [
        _Drawer(_share(table, n, groups), Random(f"{seed} {n}"), answers, f"phrases-{n + 1}")
        for n in range(groups)
    ]
    # The groups stay of one size, so the cases end when those of any group do.
    return chain.from_iterable(zip(*(each.cases() for each in drawers), strict=False))


def _share(table: Table, group: int, groups: int) -> Table:
    """The table with only one group's texts and phrases, so that no two groups share any."""

    def dealt(place: Place, phrases: tuple[str, ...]) -> tuple[str, ...]:
        if not any(PLACEHOLDER.sub("", each).strip() for each in phrases):
            return phrases  # A bare value, or silence, is no choice of words.
        if len(phrases) < groups:
            raise TableError(
                place, f"{groups} groups need {groups} wordings, and it has {len(phrases)}."
            )
        return phrases[group::groups]

    def of(fact: Fact) -> Fact:
        lists = [dealt(*each) for each in fact.phrase_lists()]
        own = dict(zip(fact.own_phrases, lists, strict=False))
        return replace(fact, own_phrases=own, says=lists[-1])

    facts = {name: of(fact) for name, fact in table.facts.items()}
    return replace(table, texts=dealt(("text",), table.texts), facts=facts)


def _in_turn(sources: Iterable[Iterator[_Item]]) -> Iterator[_Item]:
    """One item from each, round and round, until all have run out."""
    queue = deque(sources)
    while queue:
        for item in (source := queue.popleft()):
            yield item
            queue.append(source)
            break


class _Drawer:
    def __init__(
        self, table: Table, random: Random, answers: dict[str, str | None], group: str = ""
    ) -> None:
        self._table, self._rules, self._random, self._group = table, table.rules, random, group
        #: By id, the answer of each case so far, or None for one that is to be left out.
        self._answers = answers
        self._decks: dict[Hashable, list[int]] = {}

    def cases(self) -> Iterator[Case]:
        rules = self._shuffled(self._table.firing)
        return _in_turn(
            _in_turn([self._of_rule(rule) for rule in rules if rule.answer == option])
            for option in self._shuffled(self._table.options)
        )

    def _of_rule(self, rule: Rule) -> Iterator[Case]:
        yield from _in_turn(self._of_clause(x) for x in self._rules.clauses if x.rule is rule)

    def _of_clause(self, clause: Clause) -> Iterator[Case]:
        rules = self._rules
        limits = [
            (fact, move)
            for fact in rules.deciding
            if self._table.facts[fact].is_numeric
            for band in range(1, len(rules.bands[fact]))
            for move in ((band - 1, band), (band, band - 1))
        ]
        kinds = [*self._shuffled(limits), *((x, None) for x in self._shuffled(rules.deciding))]
        near = _in_turn(self._near_misses(clause, *kind) for kind in kinds)
        others = self._from(clause, lambda: next(rules.decided_by(clause, self._random), None))
        yield from _in_turn([near] * _NEAR_MISSES_FOR_EACH_OTHER + [others])
        yield from self._all_the_rest(clause)

    def _near_misses(
        self, clause: Clause, fact: str, move: tuple[int, int] | None
    ) -> Iterator[Case]:
        """With `move`, the fact stands right at the limit between those two bands."""
        fixed = {}
        if move:
            band = self._rules.bands[fact][move[0]]
            fixed[fact] = band[-1] if move[0] < move[1] else band[0]
        rivals = [
            other
            for other in self._rules.clauses
            if other.rule.answer not in (None, clause.rule.answer)
            # The change must take a case into the earlier of the two, or out of it.
            and fact in min(clause, other, key=lambda each: each.index).box
        ]
        search = partial(self._rules.near_miss, clause, fact=fact, move=move, random=self._random)
        yield from _in_turn(
            self._from(clause, partial(search, x), fact, fixed) for x in self._shuffled(rivals)
        )

    def _from(
        self,
        clause: Clause,
        search: Callable[[], Box | None],
        near: str | None = None,
        fixed: Values | None = None,
    ) -> Iterator[Case]:
        """Random cases from the boxes that `search` finds, until few new ones are left."""
        tries = _SPARE_REPEATS
        while tries and (box := search()):
            values = {
                fact: self._within(self._deal(self._rules.bands_in(box, fact), clause, fact, bits))
                for fact, bits in box.items()
                if fact in self._table.facts
            } | dict(fixed or {})
            text = self._deal(self._table.texts, clause)
            said = next(self._wordings(text, {}, partial(self._one_phrase, clause, values)))
            if case := self._case(clause, text, values, said, near):
                yield case
            tries += 2 if case else -1

    def _all_the_rest(self, clause: Clause) -> Iterator[Case]:
        def every_phrase(box: Box, fact: Fact) -> Iterator[tuple[int, str]]:
            values = chain.from_iterable(self._rules.bands_in(box, fact.name))
            return ((value, phrase) for value in values for phrase in fact.phrases(value))

        for box in self._rules.decided_by(clause, self._random):
            unstated = self._rules.first_values(box)
            for text in self._table.texts:
                for said in self._wordings(text, {}, partial(every_phrase, box)):
                    values = unstated | {fact: value for fact, (value, _) in said.items()}
                    if case := self._case(clause, text, values, said):
                        yield case

    def _wordings(
        self, text: str, said: Said, choices: Callable[[Fact], Iterable[tuple[int, str]]]
    ) -> Iterator[Said]:
        """The ways to go on from `said` until every placeholder has a phrase."""
        parts = (text, *(phrase for _, phrase in said.values()))
        name = next((x for each in parts for x in PLACEHOLDER.findall(each) if x not in said), None)
        if name is None:
            yield said
            return
        for choice in choices(self._table.facts[name]):
            yield from self._wordings(text, {**said, name: choice}, choices)

    def _one_phrase(self, clause: Clause, values: Values, fact: Fact) -> list[tuple[int, str]]:
        phrases = fact.phrases(value := values[fact.name])
        return [(value, self._deal(phrases, clause, fact.name, phrases))]

    def _written(self, text: str, said: Said, own: str = "") -> str:
        def filled(match: re.Match[str]) -> str:
            value, phrase = said[name := match[1]]
            if name == own:
                return self._table.facts[name].spelled(value)
            return self._written(phrase, said, name)

        # An empty phrase leaves two spaces.
        return re.sub(r"(?<=\S)  +", " ", PLACEHOLDER.sub(filled, text)).strip()

    def _case(
        self, clause: Clause, text: str, values: Values, said: Said, near: str | None = None
    ) -> Case | None:
        """None if its text has been drawn before."""
        written, answer = self._written(text, said), clause.rule.answer
        if not written:
            raise TableError(("text",), "can come out empty. Add some words to it.")
        if (key := case_id(written)) in self._answers:
            if self._answers[key] not in (None, answer):
                raise TableError(("text",), f"{quoted(written)} can mean two different answers.")
            return None
        self._answers[key] = answer
        case = Case(key, written, clause.rule, said, group=self._group)
        for fact in sorted(self._shuffled(self._rules.deciding), key=lambda name: name != near):
            for band in self._shuffled(self._rules.changes(values, fact)):
                case = replace(case, is_near_miss=True)
                if not self._table.corrections:
                    return case
                if corrected := self._corrected(case, text, values, fact, self._within(band)):
                    return corrected
        return case

    def _corrected(
        self, case: Case, text: str, values: Values, changed: str, value: int
    ) -> Case | None:
        after = {**values, changed: value}

        def as_before(fact: Fact) -> list[tuple[int, str]]:
            phrases, (_, phrase) = fact.phrases(after[fact.name]), case.said.get(fact.name, (0, ""))
            kept = fact.name in case.said and phrase in phrases
            return [(after[fact.name], phrase if kept else self._random.choice(phrases))]

        said = next(self._wordings(text, {}, as_before))
        wording = self._random.choice(self._table.corrections)
        if not said[changed][1]:  # Silence takes nothing back.
            return None
        if not (new_fact := correction(wording, case.text, self._written(text, said))):
            return None
        answer = self._rules.decide(after).answer or ""
        return replace(case, new_fact=new_fact, answer_after=answer, said_after=said)

    def _deal(self, items: Sequence[_Item], clause: Clause, *key: Hashable) -> _Item:
        """From a shuffled deck, so that within a rule each item gets an equal share of cases."""
        deck = self._decks.setdefault((clause.index, *key), [])
        deck += () if deck else self._shuffled(range(len(items)))
        return items[deck.pop()]

    def _within(self, band: range) -> int:
        return self._random.randrange(band.start, band.stop)

    def _shuffled(self, items: Sequence[_Item]) -> list[_Item]:
        return self._random.sample(items, len(items))
