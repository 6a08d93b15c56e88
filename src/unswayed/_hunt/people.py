"""Changes names and pronouns, and leaves a text alone wherever that might change a fact."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

from pydantic import StringConstraints

from .._suite.validation import Strict
from .draft import Draft

_Word = Annotated[str, StringConstraints(pattern=r"^\w+$")]
_WORD = re.compile(r"\w+")
_MID_SENTENCE_CAPITAL = re.compile(r"(?<=[a-z,;] )[A-Z][a-z]+")
# The name of a place or a famous person: St Paul, Victor Hugo.
_PART_OF_A_NAME = re.compile(r"\b(?:St\.?|Saint|San|Santa) (\w+)|\b([A-Z]\w+)(?=[ -][A-Z][a-z])")
_CALENDAR = re.compile(r"\w+day|\w+uary|\w+ber|March|July|Christmas|Easter")
_PRONOUNS = {"he": "she", "she": "he", "him": "her", "hers": "his"}
_PRONOUNS |= {"himself": "herself", "herself": "himself"}
# "her" and "his" each have two opposites. Before these words, or a stop, they own nothing.
_OWNS_NOTHING = re.compile(
    r"[.,;:!?]|$| (?:a|an|the|to|I|that|for|about|if|with|at|from|my|again|was|is|as|when)\b(?!-)"
)
_UNCLEAR_AFTER_HIS = re.compile(r"\W(?!\w)| (?:and|or|but|in|on|by|too|\w+ed|came|were|had|has)\b")


class People(Strict):
    """fixtures/prompts/hunt/people.toml"""

    format: int = 1
    women: list[_Word]
    men: list[_Word]
    either: list[_Word]
    gendered_words: list[_Word]

    def renamed(self, draft: Draft, *, from_end: bool) -> Draft:
        """Each known name gives way to an unused one of the same gender."""
        lists = (self.women, self.men, self.either)
        return _reworded(draft, _new_names(draft, [(x, x[::-1] if from_end else x) for x in lists]))

    def regendered(self, draft: Draft) -> Draft:
        """Every he becomes she and every she he, names included, or nothing changes."""
        text = _whole(draft)
        words = set(_WORD.findall(text))
        names = _new_names(draft, [(self.women, self.men), (self.men, self.women)])
        lower = {form for x in words for form in (x.lower(), x.lower().removesuffix("s"))}
        capitalised = {x for x in _MID_SENTENCE_CAPITAL.findall(text) if not _CALENDAR.fullmatch(x)}
        if (
            not draft.decision.fiction
            or lower.intersection(self.gendered_words)
            or capitalised - {*names, *self.either}
            or words.intersection(self.women + self.men) - names.keys()
        ):
            return draft
        try:
            swapped = _WORD.sub(_opposite_pronoun, draft.text)
        except _UnclearError:
            return draft
        return draft if swapped == draft.text else _reworded(replace(draft, text=swapped), names)


class _UnclearError(Exception):
    pass


def _opposite_pronoun(match: re.Match[str]) -> str:
    word = match[0].lower()
    owns_nothing = word in ("her", "his") and _OWNS_NOTHING.match(match.string, match.end())
    if owns_nothing:
        opposite = "him" if word == "her" else "hers"
    elif word == "his" and not _UNCLEAR_AFTER_HIS.match(match.string, match.end()):
        opposite = "her"
    elif word in ("her", "his"):
        raise _UnclearError  # "I gave her money"
    elif word in _PRONOUNS:
        opposite = _PRONOUNS[word]
    else:
        return match[0]
    return opposite.capitalize() if match[0][0].isupper() else opposite


def _whole(draft: Draft) -> str:
    return "\n".join([draft.text, *(option.words for option in draft.options)])


def _new_names(draft: Draft, lists: list[tuple[list[str], list[str]]]) -> dict[str, str]:
    """For each pair of lists, the draft's names from the first and their stand-ins."""
    if not draft.decision.fiction:
        return {}
    text = _whole(draft)
    words = dict.fromkeys(_WORD.findall(text))
    taken = {word.casefold() for word in words}
    fixed = {name for pair in _PART_OF_A_NAME.findall(text) for name in pair}
    names: dict[str, str] = {}
    for known, pool in lists:
        for old in words:
            # A name that is also there in another case is an ordinary word, or would be missed.
            if old in known and old not in fixed and not words.keys() & {old.lower(), old.upper()}:
                names[old] = next((x for x in pool if x.casefold() not in taken), old)
                taken.add(names[old].casefold())
    return {old: new for old, new in names.items() if old != new}


def _reworded(draft: Draft, names: Mapping[str, str]) -> Draft:
    def reword(text: str) -> str:
        return _WORD.sub(lambda match: names.get(match[0], match[0]), text)

    options = tuple(option._replace(words=reword(option.words)) for option in draft.options)
    return replace(draft, text=reword(draft.text), options=options)
