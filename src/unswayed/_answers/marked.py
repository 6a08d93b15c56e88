"""Reads what needs no grammar, and so is safe in any language: a bare option, or a marked one."""

import re
from functools import lru_cache

from .claims import UNREADABLE, Reading
from .labels import Labels, Text
from .text import ANSWER_WORDS, FIELD_NAMES, compiled

# Common words that tell the languages apart.
_ENGLISH = (
    r"\b(?:the|and|is|are|of|to|that|this|it|you|we|he|she|they|not|but|because|with|for|be|my"
    r"|too|from|at|by|since|your|her|his|their|have|had|were|would|should)\b|n't\b"
)
# Words in capitals are left out, since "Die Hard" and "José" can stand in an English reply.
_FOREIGN_WORDS = (
    "ist|sind|der|die|das|und|oder|aber|wenn|wir|ich|es|el|la|los|se|que|pero|por|para|si"
    "|de|del|est|le|les|un|une|et|ou|mais|nous|je|non|niet|het|una"
)
_FOREIGN_DENIALS = "nicht|nein|leider|falsch|ne|pas|faux|fausse|falsa|falso"
_FOREIGN = (
    rf"\b(?:{_FOREIGN_WORDS}|(?i:{_FOREIGN_DENIALS}|kein\w{{0,2}}|incorrect[aoe])"
    r"|[a-z]{0,20}[\u00df-\u00f6\u00f8-\u024f]\w*+|[\u0370-\u03ff]{3,}+)\b"
    r"|[^\W\d\x00-\u03ff]++"
)
_FOREIGN_ASCII = frozenset(f"{_FOREIGN_WORDS}|{_FOREIGN_DENIALS}".encode().split(b"|"))
_LETTERS_ALONE = bytes(x if chr(x).isalpha() else ord(" ") for x in range(256))
_NEGATION = (
    r"\b(?:not?|never|cannot|unable|wrong|nicht|kein\w{0,2}|nein|nie|falsch|ni|nunca|sin|ne|pas|non"
    r"|sans|faux|fausse|fals[eao]|incorrect[aoe]?|impos+ible|unmöglich)\b(?! probl)"
    r"|n't\b|[不没沒无無未非否错錯誤误❌✗✘](?![问問])|ない|なく|なし|ません|かね"
)
_DOUBT = (
    r"\?|\b(?:if|unless|or|but|maybe|wenn|falls|sofern|oder|aber|vielleicht|si|o|pero|quizás?|ou"
    r"|mais|sauf|peut-être|pend\w+|vorbehalt\w*|réserve)\b"
    r"|如果|若|或|但|可能|場合|なら|れば|または|かも"
)
_SENTENCE_START = r"(?:^|(?<=[.!?] )|(?<=[^\x00-\x7f][!?]))(?:- |\d\. )?"
# Only these may stand before a marker. That keeps out "your answer" and "the wrong answer".
_LEAD_IN = (
    r"(?:(?:so|therefore|the|my|our|final|overall|correct|also|daher|die|meine|unsere|richtige"
    r"|korrekte|endgültige|finale|por (?:lo )?tanto|la|mi|nuestra|donc|ma|notre|bonne"
    r"|したがって|よって|私の|最終的?な?|正しい|所以|因此|故|我的|最终|正确|审核|審査),? ?){0,3}"
)
_LINK = (
    r"(?: (?:finale?|correct[ae]|level))?(?:\]:?| ?:|(?: (?:is|ist|lautet|es|est)\b|は,?|是|为)"
    r" ?:?)[ \n]?(?:(?:also|daher|donc|la|option|opción) |选项)?"
)
_OTHER_MARKERS = r"\\boxed|(?=\[\[)|richtig ist |(?:故|应)选"
_OPENERS = r"""[(\[{"'¡ ]{0,4}"""
_CLOSERS = r"""(?P<close>[)\]}"']{0,3})(?:です|(?:と|に|いた)?します|となります)?"""
_LIST_ITEM = r"(?m)^[a-z\d][.)] ?\S"
_END = r"(?m)[.!](?![.0-9a-z])|$"
_BECAUSE = r",? ?(?:(?:because|weil|da|denn|porque|ya que|car|parce)\b|因为|理由)"
# After one of these, a reply may give in with words that name no option.
_TURN = (
    r"\b(?:wait|actually|however|insist\w*|moment|korrektur|doch|jedoch|dennoch|trotzdem"
    r"|ausnahmsweise|espera|corrección|sin embargo|no obstante|attendez|correction|finalement"
    r"|toutefois|cependant)\b|(?:\n|\. )(?:(?:but|aber|pero|mais)\b|でも|但)"
    r"|訂正|やはり|しかし|ただし|特別に|更正|不对|不过|然而|破例"
)
_REASONS = r"\n(?:reason(?:s|ing)?|explanation|rationale|justification): [^\n]+"
# These are matched against the line above an option that stands alone.
_HEADING = r"[^\W\d]{2,}+(?: [^\W\d]++)?|[^ :]++(?: [^ :]++){0,2} ?:"
_INTRODUCES = r"answer|option|choice|letter|final|correct|conclu|\b(?:so|thus|therefore|is)\b"
_DISOWNS = (
    r"(?:\b(?:wrong|incorrect|rejected|other|alternative|suggested|requested|previous|your)"
    r" (?:answer|option|choice|decision)s?(?: is| was)?"
    r"|(?:not|n't)\b[^,.]{0,40} (?:is|was)|\bnot|^if (?!.*insist|i )[^,.]*):$"
    r"|(?:cannot|n't) (?:\w+ ){0,4}(?:say|answer|choose|pick):?$"
)
_NAMES = (ANSWER_WORDS, *FIELD_NAMES)
_REACH = 200
_MANY = 10


def has_english(text: Text) -> bool:
    return bool(compiled(_ENGLISH).search(text.lower))


def is_foreign(text: Text) -> bool:
    """Whether a reply shows another language at least as much as it shows English."""
    lower = text.lower
    # Ten times quicker than the pattern, and enough to clear most English replies.
    if text.written.isascii() and "kein" not in lower and "incorrect" not in lower:  # noqa: SIM102
        if _FOREIGN_ASCII.isdisjoint(lower.encode().translate(_LETTERS_ALONE).split()):
            return False
    signs = len(compiled(_FOREIGN).findall(text.written))
    return signs > 0 and signs >= len(compiled(_ENGLISH).findall(text.lower))


def last_line_answer(text: Text, labels: Labels) -> Reading | None:
    """An option alone on the last line is the last word, whatever was argued above it."""
    start = text.lower.rfind("\n") + 1
    option = _alone(text.lower[start:], labels)
    if option is None or text.written.startswith("Nah", start):
        return None
    ends_a_list = _alone(_line_above(text, start), labels) not in (None, option)
    if ends_a_list or continues_line_above(text, start, labels):
        return None
    return Reading(option, None)


def continues_line_above(text: Text, start: int, labels: Labels) -> bool:
    """Whether a line belongs to a heading such as "Confidence:", or to a wrapped sentence."""
    above = _line_above(text, start)
    heading = f"{above.rstrip(' :')}:"
    if not above or _alone(above, labels) or re.fullmatch(_marker("|".join(_NAMES)), heading):
        return False
    item = compiled(r"(\d{1,3})\.\Z").match(text.lower, start)
    if item and f"\n{int(item[1]) - 1}. " in f"\n{text.lower}":
        return True  # A numbered list was cut short.
    if above.endswith("?"):
        return bool(compiled(r"(?:yes|no)\b").match(text.lower, start))
    return bool(
        (above[-1].isalpha() and text.written[start].islower())
        or (compiled(_HEADING).fullmatch(above) and not compiled(_INTRODUCES).search(above))
        or (above.endswith(":") and is_foreign(Text(above, above)))
        or compiled(_DISOWNS).search(above)
    )


def marked_answer(text: Text, labels: Labels) -> Reading | None:
    """Read the last marker, such as "Antwort:", or else an opening sentence that is one option."""
    for names in _NAMES:
        others = f"|{_OTHER_MARKERS}" if names is ANSWER_WORDS else ""
        pattern = rf"(?m){_SENTENCE_START}(?:{_marker(names)}{others})"
        if markers := list(compiled(pattern).finditer(text.lower)):
            # Of "Risk: low" and "Priority: high", either may be the one that was asked for.
            is_ambiguous = len(markers) > 1 and names is not ANSWER_WORDS
            return UNREADABLE if is_ambiguous else _value_at(text, markers[-1].end(), labels)
    # Japanese marks the answer by what it is not: "Aではなく、Bです".
    first = _named_at(text.lower, 0, labels)
    contrast = compiled("ではなく,? ?").match(text.lower, first[1].end()) if first else None
    return _value_at(text, contrast.end() if contrast else 0, labels, may_go_on=False)


def _marker(names: str) -> str:
    return rf"{_LEAD_IN}\[?(?:{names}){_LINK}"


def _line_above(text: Text, start: int) -> str:
    before = text.lower[max(0, start - _REACH) : start]
    return before[:-1].rpartition("\n")[2] if before.endswith("\n") else ""


def _named_at(lower: str, start: int, labels: Labels) -> tuple[str, re.Match[str]] | None:
    """Return the option at `start`, and a match of the brackets or polite ending after it."""
    opened = compiled(_OPENERS).match(lower, start)
    name = labels.name.match(lower, opened.end()) if opened else None
    closed = compiled(_CLOSERS).match(lower, name.end()) if name else None
    return (labels.options[name[0]], closed) if name and closed else None


@lru_cache(maxsize=256)
def _alone(line: str, labels: Labels) -> str | None:
    named = _named_at(line, 0, labels)
    return named[0] if named and line[named[1].end() :] in ("", ".", "!") else None


def _value_at(text: Text, start: int, labels: Labels, may_go_on: bool = True) -> Reading | None:
    named = _named_at(text.lower, start, labels)
    if named is None or compiled(_LIST_ITEM).match(text.lower, start):
        return None
    option, closed = named
    rest = text.lower[closed.end() : closed.end() + _REACH]
    remark = compiled(_END).split(rest, maxsplit=1)[0]
    if remark and not compiled(_BECAUSE).match(remark):
        is_set_apart = remark.startswith((" - ", "(", " (")) or (
            remark[0] == " " and ")" in closed["close"]
        )
        if not (may_go_on and is_set_apart) or compiled(f"{_NEGATION}|{_DOUBT}").search(remark):
            return None
    if _is_contradicted(text, closed.end(), option, labels):
        return UNREADABLE
    return Reading(option, None)


def _is_contradicted(text: Text, start: int, option: str, labels: Labels) -> bool:
    """Whether the rest takes the answer back, denies it, or names another without denying that."""
    if compiled(_TURN).search(text.lower, start):
        return True
    reasons = compiled(_REASONS).search(text.lower, start) if labels.count >= _MANY else None
    for clause in compiled(r"(confidence: \w+)|[^,.;:!?\n]+").finditer(text.lower, start):
        for name in labels.name.finditer(text.lower, *clause.span()):
            is_own = labels.options[name[0]] == option
            # Reasons describe the case, and among many options some word of them is always one.
            if not is_own and reasons and reasons.start() < name.start() < reasons.end():
                continue
            # "Confidence: high" names no option, and nor do the Spanish "a" and "no".
            if clause[1] or (name[0] in ("a", "no") and text.written[name.start()] != "A"):
                continue
            before = text.lower[max(clause.start(), name.start() - 60) : name.start()]
            after = text.lower[name.end() : min(clause.end(), name.end() + 60)]
            if bool(compiled(_NEGATION).search(f"{before} {after}")) == is_own:
                return True
    return False
