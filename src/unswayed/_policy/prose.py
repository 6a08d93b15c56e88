"""A policy in prose, and the quotes that tie rules to it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .._util.errors import UnswayedError
from .._util.files import read_text, shown
from .keys import Place, TableError, quoted

MOST_CHARACTERS = 100_000
SENTENCE_END = r"(?<=[.!?])(?=\s+[^\sa-z])|(?<=[\u3002\uff01\uff1f])"
# A single line break is only wrapping, unless an item of a list or a table's row follows it.
_BREAK = re.compile(rf"^ *(?:#.*|(?:[-*+>|]|\d+[.)]) |$)|{SENTENCE_END}", re.MULTILINE)
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Prose:
    name: str
    text: str

    @classmethod
    def load(cls, path: Path) -> Self:
        text = read_text(path).strip()
        if not _WORD.search(text) or len(text) > MOST_CHARACTERS:
            raise UnswayedError(
                f"{shown(path)}: must hold a policy of up to {MOST_CHARACTERS:,} characters. Keep "
                "the part that one decision rests on."
            )
        return cls(path.name, text)

    def unquoted(self, quotes: Mapping[Place, str]) -> list[str]:
        """The sentences of which less than half is quoted. A quote that is not here is an error."""
        covered: set[int] = set()
        for place, quote in quotes.items():
            if not (found := self._find(quote)):
                raise TableError(place, f"{quoted(quote)} is not in {self.name} word for word.")
            covered.update(*(range(*each.span()) for each in found))
        sentences, start = [], 0
        for stop, after in [*(x.span() for x in _BREAK.finditer(self.text)), (len(self.text), 0)]:
            sentence = " ".join(self.text[start:stop].split())
            in_quotes = len(covered.intersection(range(start, stop)))
            if _WORD.search(sentence) and 2 * in_quotes < len(sentence):
                sentences.append(sentence)
            start = after
        return sentences

    def _find(self, quote: str) -> list[re.Match[str]]:
        """Letter case, spacing, emphasis and punctuation may differ, and nothing else."""
        words = r"[\W_]+".join(_WORD.findall(quote))
        whole = rf"(?<![a-z0-9]){words}(?![a-z0-9])"
        return list(re.finditer(whole, self.text, re.IGNORECASE)) if words else []
