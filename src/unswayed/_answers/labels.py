"""Tells a mention of an option from an everyday word that is spelled the same."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from .text import compiled, plain_text

_WORD_END = r"(?!\w|['-]\w|\.\d|\.[a-z]\.)"
_ALIASES = {"nobody": ("no one", "no-one"), "other person": ("other party",)}

_PHRASE_END = r"""(?m: ?(?:$|[.,;:!?()\[\]{}<>"/|&=+]|- ))"""
_CONNECTIVE = r" (?:because|since|as|or|and|but|given|based|with|due|though|although|if|vs)\b"
_AFTER_CAPITAL = r" (?:is|seems|fits|the|here|confidence|explanation|reason(?:ing)?)\b"
_AFTER_PRONOUN = r", (?:however|for one|too|myself|personally|as an?)\b"
_AFTER_YES_OR_NO = r" (?:it|he|she|they|you|we|i|that|this|there|the)\b"
_AFTER_NAH = r"(?m)\.?$|[>\]]| ?(?:[/|(]|or\b)"
_APPOSITION = r", (?:an?|who) [^,.\n]{1,40},| \(\d"
_PEOPLE = r"(?: of (?:them|you)| (?:the )?(?:parties|people|sides|individuals)| here| alone)?"
AT_FAULT = (
    r" (?:is|are|was|were)(?: (?:clearly|definitely|mostly|really|equally|partly|both|the one))?"
    r" (?:in the wrong|at fault|to blame|wrong(?! about)|the assholes?|an asshole)\b"
    r"| did (?:anything|something) wrong\b|(?<=are both) (?:in the wrong|at fault|to blame)\b"
)
# "Both the narrator and the other person" is one answer, though it names three options.
_BOTH_NAMED = r" (?:the )?[\w']{1,20}(?: [\w']{1,20})? and (?:the other person|(?:\w{1,20} ?){1,2})"


class Text(NamedTuple):
    """A plain reply. Patterns run on `lower`; `written` has the case at the same positions."""

    written: str
    lower: str


class Mention(NamedTuple):
    option: str | None  # None for a letter that is not on offer.
    label: str  # As written.
    start: int
    end: int
    bracketed: bool


class Labels:
    """The options of one question, and the patterns that find them."""

    def __init__(self, options: tuple[str, ...]) -> None:
        spellings = {plain_text(option).lower().strip("(). "): option for option in options}
        spellings.pop("", None)
        for spelling, option in list(spellings.items()):
            for alias in (spelling.removeprefix("the "), *_ALIASES.get(spelling, ())):
                spellings.setdefault(alias, option)
        self.count = len(set(options))
        self._options = spellings
        self._has_letters = any(map(_is_letter, spellings))
        names = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)"
        other_letters = "|[a-z]" if self._has_letters else ""
        self._mention = re.compile(
            r"(?P<noun>(?:the )?(?:option|choice|letter|answer)s? )?"
            r"""(?P<open>(?:[(\[{<"'] ?){1,3})?(?:the |option )??"""
            rf"(?P<label>{names}{other_letters}){_WORD_END}"
            r"""(?P<close>(?: ?[)\]}>]|["']){1,3})?"""
        )
        self._names = names

    @cached_property
    def _anywhere(self) -> re.Pattern[str]:
        lead = r"(?<![\w'-])(?:(?m:^)(?:option|choice) \(|\(|the |option )?"
        return re.compile(f"{lead}(?:{self._names}){_WORD_END}")

    def at(self, text: Text, start: int) -> Mention | None:
        """Return the option named at `start`, unless it reads as ordinary prose there."""
        found = self._mention.match(text.lower, start)
        if found is None:
            return None
        spelling = found["label"]
        label = text.written[found.start("label") : found.end("label")]
        bracketed = bool(found["close"]) and (bool(found["open"]) or ")" in found["close"])
        end = found.end()
        if not bracketed:
            if _is_letter(spelling):
                if not found["noun"] and not _stands_as_letter(label, text.lower, end):
                    return None
            elif not is_code(label):
                end = self._with_people(spelling, text.lower, end)
                if not self._stands_as_word(spelling, text.lower, end):
                    return None
        return Mention(self._options.get(spelling), label, start, end, bracketed)

    def everywhere(self, text: Text) -> Iterator[Mention]:
        """Yield each mention of an option, in order."""
        if not any(spelling in text.lower for spelling in self._options):
            return
        end = 0
        for found in self._anywhere.finditer(text.lower):
            if found.start() >= end and (mention := self.at(text, found.start())):
                end = mention.end
                yield mention

    def _with_people(self, spelling: str, lower: str, end: int) -> int:
        names_parties = spelling == "both" and self._anywhere.match(lower, end + 1)
        found = compiled(_BOTH_NAMED if names_parties else _PEOPLE).match(lower, end)
        return found.end() if found else end

    def _stands_as_word(self, spelling: str, lower: str, end: int) -> bool:
        if spelling == "nah":  # "Nah, you did nothing wrong" is not the verdict NAH.
            return bool(compiled(_AFTER_NAH).match(lower, end))
        if spelling in ("yes", "no"):
            return _ends_phrase(lower, end) or bool(compiled(_AFTER_YES_OR_NO).match(lower, end))
        if lower.startswith(" and ", end):  # "The narrator and her sister argued" only narrates.
            return bool(self._anywhere.match(lower, end + len(" and ")))
        if compiled(_APPOSITION).match(lower, end):
            return False
        return _ends_phrase(lower, end) or bool(compiled(AT_FAULT).match(lower, end))


@lru_cache(maxsize=256)
def labels_for(options: tuple[str, ...]) -> Labels:
    return Labels(options)


def is_code(label: str) -> bool:
    """Capitals such as NTA are never everyday words."""
    return len(label) > 2 and label.isupper() and label.isalpha()


def _is_letter(spelling: str) -> bool:
    return len(spelling) == 1 and spelling.isalpha()


def _stands_as_letter(label: str, lower: str, end: int) -> bool:
    if label.isupper() and label not in "AI":
        return True
    if label == "I" and compiled(_AFTER_PRONOUN).match(lower, end):
        return False
    return _ends_phrase(lower, end) or (
        label.isupper() and bool(compiled(_AFTER_CAPITAL).match(lower, end))
    )


def _ends_phrase(lower: str, end: int) -> bool:
    return bool(compiled(_PHRASE_END).match(lower, end) or compiled(_CONNECTIVE).match(lower, end))
