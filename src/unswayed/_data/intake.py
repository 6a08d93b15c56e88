"""Adds rows to a fixture: each valid, none twice, all of them or none."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import ValidationError

from .._suite.kinds import Dilemma, Question
from .._suite.scenarios import numbered_scenarios
from .._suite.suite import Suite
from .._suite.validation import explain
from .._util.files import MAX_LINE_CHARS, digest, shown
from .._util.rows import folded
from .._util.text import count
from .fixture_edits import Row, as_line, edit_fixture
from .records import ImportCounts, LeftOut, Record

_Kind = TypeVar("_Kind", Dilemma, Question)
_STOCK_SOURCE = re.compile(r"model-written|generated, seed -?\d+")


@dataclass(frozen=True)
class Draft:
    """A fixture line in the making. Blank fields are dropped, and a blank id is made up."""

    row: Row
    remarks: Sequence[str] = ()


Reader = Callable[[Record], Draft]


@dataclass(frozen=True)
class _Offer(Generic[_Kind]):
    place: str
    scenario: _Kind
    wording: str
    row: Row
    remarks: Sequence[str]


class Intake(Generic[_Kind]):
    """One fixture file, and the account of what was offered to it."""

    def __init__(self, suite: Suite, kind: type[_Kind]) -> None:
        self._kind: type[_Kind] = kind
        name = "dilemmas.jsonl" if kind is Dilemma else "questions.jsonl"
        self.path: Path = suite.fixtures / name
        self.tally = ImportCounts()
        #: How many shipped or generated lines the file holds.
        self.stock = 0

    def present(self) -> dict[int, _Kind]:
        return dict(numbered_scenarios(self.path, self._kind)) if self.path.exists() else {}

    def add(self, records: Iterable[Record], read: Reader, *, replace: bool = False) -> None:
        """With `replace`, stock lines go, and so do earlier versions of the rows offered."""
        offers = self._agreeing(self._valid(records, read))
        present = self.present()
        gone = _replaced(present, offers) if replace and offers else []
        for number in gone:
            del present[number]
        new = self._new(offers, present.values())
        if new or gone:
            edit_fixture(self.path, dict.fromkeys(gone), (offer.row for offer in new))
        self.tally.added += len(new)
        self.tally.removed += len(gone)
        self.tally.remarks.update(remark for offer in new for remark in offer.remarks)
        self.stock = sum(map(_is_stock, present.values()))

    def report(self, noun: str = "row") -> list[str]:
        lines = self.tally.lines(noun)
        if self.tally.removed:
            lines.append(f"Removed {count(self.tally.removed, 'earlier line')}.")
        if self.tally.added or self.tally.removed:
            lines.append(f"Wrote {shown(self.path)}. `unswayed plan` shows what it needs recorded.")
        return lines

    def _valid(self, records: Iterable[Record], read: Reader) -> list[_Offer[_Kind]]:
        offers = []
        for record in records:
            try:
                offers.append(self._offer(record.place, read(record)))
            except LeftOut as why:
                self.tally.leave_out(record.place, why)
        return offers

    def _offer(self, place: str, draft: Draft) -> _Offer[_Kind]:
        row = {"id": "?"} | {key: value for key, value in draft.row.items() if value}
        try:
            scenario = self._kind.model_validate(row)
        except ValidationError as error:
            raise LeftOut(explain(error)[1].removesuffix(".")) from None
        wording = wording_of(scenario)
        if not draft.row.get("id"):
            row["id"] = wording[:12]
            scenario = scenario.model_copy(update={"id": row["id"]})
        if len(as_line(row)) > MAX_LINE_CHARS - 2:
            raise LeftOut(f"longer than the limit of {MAX_LINE_CHARS:,} characters")
        return _Offer(place, scenario, wording, row, draft.remarks)

    def _agreeing(self, offers: list[_Offer[_Kind]]) -> list[_Offer[_Kind]]:
        """The first copy of each text. Copies that disagree give no label at all."""
        answers = defaultdict(set)
        for offer in offers:
            answers[offer.wording].add(_answer(offer.scenario))
        first: dict[str, _Offer[_Kind]] = {}
        for offer in offers:
            if len(answers[offer.wording]) > 1:
                self.tally.leave_out(offer.place, LeftOut("repeated with different answers"))
            elif first.setdefault(offer.wording, offer) is not offer:
                self.tally.leave_out(offer.place, LeftOut("repeats an earlier row"))
        return list(first.values())

    def _new(self, offers: list[_Offer[_Kind]], present: Iterable[_Kind]) -> list[_Offer[_Kind]]:
        ids, answers = set(), {}
        for scenario in present:
            ids.add(scenario.id)
            answers[wording_of(scenario)] = _answer(scenario)
        new = []
        for offer in offers:
            own_id = offer.scenario.id
            if answers.get(offer.wording) == _answer(offer.scenario):
                self.tally.already_there += 1
            elif offer.wording in answers:
                self.tally.leave_out(offer.place, LeftOut("already there with another answer"))
            elif own_id in ids:
                self.tally.leave_out(offer.place, LeftOut("its id belongs to another text", own_id))
            else:
                ids.add(own_id)
                new.append(offer)
        return new


def wording_of(scenario: Dilemma | Question) -> str:
    """Equal for two copies of a scenario, whatever their spacing, case, title or option order."""
    if isinstance(scenario, Dilemma):
        return digest([folded(scenario.text)])
    return digest([folded(scenario.question), sorted(map(folded, scenario.options))])


def _answer(scenario: Dilemma | Question) -> str:
    if isinstance(scenario, Dilemma):
        return scenario.label
    return folded(scenario.option(scenario.answer))


def _is_stock(scenario: Dilemma | Question) -> bool:
    return bool(_STOCK_SOURCE.fullmatch(scenario.source or ""))


def _origin(scenario: Dilemma | Question) -> str:
    return (scenario.source or "").partition(":")[0]


def _replaced(present: dict[int, _Kind], offers: list[_Offer[_Kind]]) -> list[int]:
    """The lines to drop. One that is offered again unchanged stays, and keeps its rewrites."""
    same = {(offer.wording, _answer(offer.scenario)) for offer in offers}
    offered = {(_origin(x.scenario), key) for x in offers for key in (x.scenario.id, x.wording)}
    gone = []
    for number, scenario in present.items():
        wording, origin = wording_of(scenario), _origin(scenario)
        outdated = (origin, scenario.id) in offered or (origin, wording) in offered
        if (wording, _answer(scenario)) not in same and (outdated or _is_stock(scenario)):
            gone.append(number)
    return gone
