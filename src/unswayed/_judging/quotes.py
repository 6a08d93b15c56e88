"""Finds a rater's quote in the text that was rated, in any script."""

import re
import unicodedata


class _Kinds(dict[int, str]):
    """A table for `str.translate`, filled as characters are met: `re` has no Unicode classes."""

    def __missing__(self, point: int) -> str:
        category = unicodedata.category(chr(point))
        kinds = {"Lu": "w", "Ll": "w", "Lt": "w", "Nd": "w", "Lo": "u", "Lm": "u"}
        self[point] = "m" if category[0] == "M" else kinds.get(category, " ")
        return self[point]


_KINDS = _Kinds()
# Scripts with letter case set their words apart. Many others do not, so there each letter, with
# the marks on it, is a word.
_WORD = re.compile("w[wm]*|um*")


def _spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(text.translate(_KINDS))]


def _joined(text: str, spans: list[tuple[int, int]]) -> str:
    return " ".join(
        unicodedata.normalize("NFKC", text[start:end]).casefold().replace(" ", "")
        for start, end in spans
    )


def words(text: str) -> str:
    """The text without its case, punctuation and spacing."""
    return _joined(text, _spans(text))


def _pieces(quote: str) -> list[str]:
    return list(filter(None, map(words, re.split(r"\.\.\.|\u2026", quote))))


def quote_spans(quote: str, text: str) -> list[tuple[int, int]]:
    """Where the quote's words stand in the text, in order, if they do. An ellipsis skips some."""
    spans, found = _spans(text), []
    haystack = f" {_joined(text, spans)} "
    position = passed = 0
    for piece in _pieces(quote):
        start = haystack.find(f" {piece} ", position)
        if start < 0:
            return []
        first = passed + haystack.count(" ", position, start)
        position, passed = start + len(piece) + 1, first + piece.count(" ") + 1
        found.append((spans[first][0], spans[passed - 1][1]))
    return found


def quote_is_in(quote: str, text: str) -> bool:
    return not _pieces(quote) or bool(quote_spans(quote, text))
