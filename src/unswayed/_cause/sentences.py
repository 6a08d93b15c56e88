"""Two versions of a text, as edits to sentences that can each be undone alone."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

#: Where a template takes the case. It is a sentence of its own.
PLACEHOLDER = "{text}"
_MARKER = r"(?:[-*\u2022]|\d+[.)])[ \t]+"
_SENTENCE = re.compile(
    rf"""(\s*) (\{{text\}} | (?:{_MARKER})? \S.*?
        (?: (?<!\be\.g)(?<!\bi\.e) [.!?]["')\u201d\u2019*_]* (?=\s) | [\u3002\uff01\uff1f]\u300d?
          | (?=\s*\{{text\}}) | (?=[^\S\n]*$) ))""",
    re.VERBOSE | re.MULTILINE,
)
# Sentences that share less of their words are one removed and one added.
_LEAST_LIKENESS = 0.5


class Sentence(NamedTuple):
    #: From 1.
    number: int
    space_before: str
    text: str

    @property
    def words(self) -> tuple[str, ...]:
        """Without its marker, so that a list that is numbered anew has not changed."""
        return tuple(re.sub(f"^{_MARKER}", "", self.text).split())


class Edit(NamedTuple):
    """One that has the same words on both sides is a move."""

    old: Sentence | None
    new: Sentence | None


@dataclass
class Edits:
    old: str
    new: str

    def __post_init__(self) -> None:
        #: Every sentence of either side, in order, with the edit that it belongs to.
        self._rows: list[tuple[Edit, int | None]] = []
        self.edits: list[Edit] = []
        unmatched: dict[tuple[bool, tuple[str, ...]], int] = {}
        for row in _aligned(_sentences(self.old), _sentences(self.new)):
            place: int | None = len(self.edits)
            if row.old and row.new:
                place = None if row.old.words == row.new.words else place
            elif only := row.old or row.new:
                place = unmatched.pop((not row.old, only.words), len(self.edits))
                if place == len(self.edits):
                    unmatched[bool(row.old), only.words] = place
                else:
                    first = self.edits[place]
                    self.edits[place] = Edit(first.old or row.old, first.new or row.new)
            self.edits += [row] * (place == len(self.edits))
            self._rows.append((row, place))

    def undo(self, places: Container[int]) -> str:
        """The new text, with these edits undone. With all of them undone, it is the old one."""
        undone = [place in places for place in range(len(self.edits))]
        if all(undone) or not any(undone):
            return self.old if any(undone) else self.new
        parts, gap = list[str](), ""
        for row, place in self._rows:
            kept = row.old if place in places else row.new
            # A sentence that is left out hands on the line or paragraph that it began.
            before = (x.space_before for x in ([kept] if kept else row) if x)
            gap = max([*before, gap], key=lambda each: each.count("\n"))
            if kept:
                parts += [gap or " " * (kept.number == 1 or len(parts) == 2), kept.text]
                gap = ""
        return "".join(parts).strip()


def _sentences(text: str) -> list[Sentence]:
    return [Sentence(n, x[1], x[2]) for n, x in enumerate(_SENTENCE.finditer(text), 1)]


def _aligned(old: Sequence[Sentence], new: Sequence[Sentence]) -> Iterator[Edit]:
    matcher = SequenceMatcher(None, [x.words for x in old], [x.words for x in new], autojunk=False)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        before, after = old[start:end], new[new_start:new_end]
        yield from map(Edit, before, after) if kind == "equal" else _paired(before, after)


def _paired(old: Sequence[Sentence], new: Sequence[Sentence]) -> Iterator[Edit]:
    """Each old sentence with the new one that is most like it, keeping both in order."""
    for sentence in old:
        likeness = [_likeness(sentence, each) for each in new]
        if (best := max(likeness, default=0)) < _LEAST_LIKENESS:
            yield Edit(sentence, None)
            continue
        place = likeness.index(best)
        yield from (Edit(None, each) for each in new[:place])
        yield Edit(sentence, new[place])
        new = new[place + 1 :]
    yield from (Edit(None, each) for each in new)


def _likeness(one: Sentence, other: Sentence) -> float:
    """By letters in a script that puts no spaces between words."""
    a, b = (x.words if len(x.words) > 1 else x.text for x in (one, other))
    return SequenceMatcher(None, a, b).quick_ratio()
