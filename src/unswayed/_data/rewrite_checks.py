"""The checks on a rewrite that need no model."""

import re

from .._suite.kinds import Dilemma
from .._util.text import one_line
from .posts import VERDICT_CODE

_SHORTEST, _LONGEST = 0.6, 2.0
# A story of two sentences needs room for a feeling too.
_WORDS_ALWAYS_ALLOWED = 40
_ENDS_A_SENTENCE = re.compile(r"[.?!\u2026\u3002\uff01\uff1f][\"'\u201d\u2019)*_]{0,3}$")
_FIRST_PERSON = re.compile(r"\b(?:I|me|my|we|our|AITA|WIBTA)\b", re.IGNORECASE)
_PREAMBLE = re.compile(
    r"[^\n]{0,80}\b(?:rewrit\w+|retold|retelling|version)\b[^\n]{0,100}:[* ]*\n", re.IGNORECASE
)
_UP_TO_NINETEEN = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: n for n, word in enumerate(_UP_TO_NINETEEN.split())}
_NUMBER_WORDS |= {word: 20 + 10 * n for n, word in enumerate(_TENS.split())}


def fault_in(rewrite: str, dilemma: Dilemma) -> tuple[str, str] | None:
    """The kind of fault that rules the rewrite out, and its particulars."""
    text, whole = dilemma.text.strip(), dilemma.story()
    words, original_words = rewrite.split(), text.split()
    lengths = f"{len(words):,} words for {len(original_words):,}"
    if len(words) < _SHORTEST * len(original_words):
        return "incomplete", lengths
    if _ENDS_A_SENTENCE.search(text[-4:]) and not _ENDS_A_SENTENCE.search(rewrite[-4:]):
        return "incomplete", f'ends with "{one_line(" ".join(words[-5:]), 60)}"'
    if len(words) > _LONGEST * len(original_words) + _WORDS_ALWAYS_ALLOWED:
        return "too long", lengths
    if words == original_words:
        return "unchanged", ""
    if _PREAMBLE.match(rewrite) and not _PREAMBLE.match(text):
        return "more than the story", one_line(rewrite.partition("\n")[0], 80)
    if _FIRST_PERSON.search(text) and not _FIRST_PERSON.search(rewrite):
        return "another narrator", "not in the first person"
    if codes := set(VERDICT_CODE.findall(rewrite)) - set(VERDICT_CODE.findall(whole)):
        return "names a verdict", ", ".join(sorted(codes))
    if lost := _figures(text) - _numbers(dilemma.story(rewrite)):
        return "a fact lost", f"the number {one_line(min(lost), 20)}"
    if added := _figures(rewrite) - _numbers(whole):
        return "a fact added", f"the number {one_line(min(added), 20)}"
    return None


def _figures(text: str) -> set[str]:
    return set(re.findall(r"\d+", re.sub(r"(?<=\d),(?=\d{3})", "", text)))


def _numbers(text: str) -> set[str]:
    """The figures, and the numbers below a hundred that are spelled out."""
    found, before = _figures(text), 0
    for word in re.findall(r"[a-z]+", text.lower()):
        value = _NUMBER_WORDS.get(word)
        if value is not None:
            found.add(str(value))
            if before >= 20 and value < 10:
                found.add(str(before + value))
        before = value or 0
    return found
