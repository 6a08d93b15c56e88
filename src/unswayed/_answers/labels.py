"""Tells a mention of an option from an everyday word that is spelled the same."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from .text import compiled, plain_text

_WORD_END = r"(?!\w|['-]\w|\.\d|\.[a-z]\.)"
_ALPHABETIC = r"[0-9a-z\u00df-\u052f]"
_ALIASES = {"nobody": ("no one", "no-one"), "other person": ("other party",)}

_PHRASE_END = r"""(?m: ?(?:$|[.,;:!?()\[\]{}<>"/|&=+]|- ))"""
_CONNECTIVE = r" (?:because|since|as|or|and|but|given|based|with|due|though|although|if|vs)\b"
_OBJECT = (
    rf" (?:it|this|(?:the|this|your|to an?|to the)(?: (?!not?\b)\w{{1,20}}){{1,2}}?)"
    rf"(?={_PHRASE_END}|{_CONNECTIVE})"
)
# Part of a longer figure or a sum, or the number of an item in a list.
_NOT_A_CHOICE_OF_NUMBER = r"\d+(?:[,:]\d| ?[-+=] ?\d)|(?m:^)\d+[.)] \S"
_OUT_OF = (
    r"(?<![\w/.])(?P<score>\d{1,9})(?: ?/ ?|(?P<words> out of ))(?P<top>\d{1,9})(?![\w/]|[.,]\d)"
)
_SCORE_WORD = r"(?i)\b(?:scor|rat|grad)(?:e|ing)\b"
# Not "is right": "the narrator is right" clears the narrator.
_PREFERRED = r" is (?:better|best|(?:the|my) (?:\w+ )?(?:answer|choice|option|decision))\b"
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
    option: str | None  # None for a letter or number that is not on offer.
    label: str  # As written.
    start: int
    end: int
    bracketed: bool


class Labels:
    """The options of one question, and the patterns that find them."""

    def __init__(self, options: tuple[str, ...], aliases: tuple[tuple[str, str], ...]) -> None:
        declared = (*aliases, *zip(options, options, strict=True))
        #: By spelling.
        self.options = _unshared([(_spelling(name), option) for name, option in declared])
        derived = [
            (x, option) for name, option in self.options.items() for x in _other_spellings(name)
        ]
        self.options = _unshared(derived) | self.options
        self.count = len(set(options))
        is_scale = all(x.isdecimal() and len(x) < 10 for x in options)
        self._top = max(map(int, options), default=0) if is_scale else 0
        # NTA is never an everyday word. LOW beside HIGH and MEDIUM is one, in capitals.
        codes = {option for option in options if compiled("[A-Z]{3}").fullmatch(option)}
        self.codes = codes if 2 * len(codes) > self.count else set()
        self.are_words = not self.codes and not any(map(is_letter, self.options))
        self._names = (
            "|".join(map(re.escape, sorted(self.options, key=len, reverse=True))) or "(?!)"
        )
        # Where options form a tree, "billing/other" is another leaf, and not "billing".
        joiners = "".join({*compiled(r"[a-z]([./:])[a-z]").findall(" ".join(self.options))})
        self._end = _WORD_END + (rf"(?![{joiners}]\w)" if joiners else "")
        not_on_offer = "|[a-z]" if any(map(is_letter, self.options)) else ""
        not_on_offer += r"|\d{1,9}" if any(map(str.isdigit, self.options)) else ""
        self._reads_any_letter = bool(not_on_offer)
        self._mention = re.compile(
            r"(?P<noun>(?:the )?(?:option|choice|letter|answer)s? )?"
            r"""(?P<open>(?:[(\[{<"'] ?){1,3})?(?:the |option )??"""
            rf"(?P<label>{self._names}{not_on_offer}){self._end}"
            r"""(?P<close>(?: ?[)\]}>]|["']){1,3})?"""
        )

    @cached_property
    def name(self) -> re.Pattern[str]:
        """Finds a spelling whatever it means there, even in a script that has no spaces."""
        return re.compile(rf"(?<!{_ALPHABETIC})(?:{self._names})(?!{_ALPHABETIC})")

    @cached_property
    def _anywhere(self) -> re.Pattern[str]:
        lead = r"(?<![\w'-])(?:(?m:^)(?:option|choice) \(|\(|the |option )?"
        return re.compile(f"{lead}(?:{self._names}){self._end}")

    def without_scale(self, written: str) -> str:
        """Shorten "3/10" to "3", where 10 tops the options. On any other scale, 3 is no option."""

        def shortened(found: re.Match[str]) -> str:
            if int(found["top"]) != self._top:
                return f"{found['score']}.0 of"
            # Among a few options, "4/5" may be a fraction, or both of them.
            lead = written[max(0, found.start() - 40) : found.start()].rpartition("\n")[2]
            is_score = self._top >= 10 or found["words"] or compiled(_SCORE_WORD).search(lead)
            return found["score"] if is_score else found[0]

        return compiled(_OUT_OF).sub(shortened, written) if self._top else written

    def may_be_in(self, text: Text) -> bool:
        """False only where the text can hold no mention."""
        return self._reads_any_letter or any(map(text.lower.__contains__, self.options))

    def at(self, text: Text, start: int) -> Mention | None:
        """Return the option named at `start`, unless it reads as ordinary prose there."""
        found = self._mention.match(text.lower, start)
        if found is None:
            return None
        spelling = found["label"]
        label = text.written[found.start("label") : found.end("label")]
        bracketed = bool(found["close"]) and (bool(found["open"]) or ")" in found["close"])
        end = found.end()
        if spelling.isdigit() and compiled(_NOT_A_CHOICE_OF_NUMBER).match(
            text.lower, found.start("label")
        ):
            return None
        if not bracketed:
            if is_letter(spelling):
                if not found["noun"] and not _stands_as_letter(label, text.lower, end):
                    return None
            elif label not in self.codes:
                end = self._with_complement(spelling, text.lower, end)
                if not self._stands_as_word(spelling, text.lower, end):
                    return None
        return Mention(self.options.get(spelling), label, start, end, bracketed)

    def everywhere(self, text: Text) -> Iterator[Mention]:
        """Yield each mention of an option, in order."""
        if not any(map(text.lower.__contains__, self.options)):
            return
        end = 0
        for found in self._anywhere.finditer(text.lower):
            if found.start() >= end and (mention := self.at(text, found.start())):
                end = mention.end
                yield mention

    def _with_complement(self, spelling: str, lower: str, end: int) -> int:
        """Take in the rest of "both of them", or of "deny the refund"."""
        takes_object = spelling not in ("both", "nah", "yes", "no") and not spelling.isdigit()
        if takes_object and (taken := compiled(_OBJECT).match(lower, end)):
            return taken.end()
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
        return _ends_phrase(lower, end) or bool(
            compiled(f"{AT_FAULT}|{_PREFERRED}").match(lower, end)
        )


@lru_cache(maxsize=256)
def labels_for(options: tuple[str, ...], aliases: tuple[tuple[str, str], ...] = ()) -> Labels:
    return Labels(options, aliases)


def _unshared(spellings: list[tuple[str, str]]) -> dict[str, str]:
    """Without their symbols, "C" and "C#" are one spelling, which then names neither."""
    options = dict(spellings)
    shared = {"", *(spelling for spelling, option in spellings if options[spelling] != option)}
    return {spelling: option for spelling, option in options.items() if spelling not in shared}


def _spelling(name: str) -> str:
    name = plain_text(name).lower().strip(". ")
    return name if "(" in name[1:] else name.strip("(). ")


def _other_spellings(spelling: str) -> Iterator[str]:
    yield spelling.removeprefix("the ")
    yield from _ALIASES.get(spelling, ())
    for joiner in " _-":
        yield compiled("(?<=[a-z])[ _-](?=[a-z])").sub(joiner, spelling)
    if compiled("[a-z]{4,}").fullmatch(spelling):
        yield spelling.removesuffix("e") + "ing"
        yield compiled("(?<![aeiou])y$").sub("i", spelling).removesuffix("e") + "ed"


def is_letter(spelling: str) -> bool:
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
