"""Prepares a reply for reading: sets its thinking aside, and reduces the rest to plain text.

Patterns in this package repeat without bound only where they cannot backtrack far or rescan.
That is what keeps reading time linear in the length of a reply.
"""

import json
import re
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile on first use, so that importing the package compiles nothing."""
    return re.compile(pattern)


# The group closes a block. Channels are gpt-oss's, which some servers pass through as text.
_TAG = (
    r"(?i)<(?:{0})>|\[think\]|<\|channel\|>analysis<\|message\|>|(</(?:{0})>|\[/think\]"
    r"|(?:<\|end\|>\s?<\|start\|>assistant)?<\|channel\|>final<\|message\|>)"
)


def split_thinking(reply: str) -> tuple[str, str]:
    """Return the text inside ``<think>`` tags and their like, and the visible rest.

    A block that is never closed runs to the end. A closing tag with no opening one ends a block
    that began with the reply, because some chat templates put the opening tag in the prompt.
    """
    return separate(reply)[:2]


def sent_back(reply: str) -> str:
    """Return what later turns hold of a reply.

    That is part of their requests, so a tag that was not always split off stays in.
    """
    return separate(reply, "think|thinking")[1]


def separate(reply: str, tags: str = "think|thinking|thought") -> tuple[str, str, bool]:
    """Return the thinking, the visible text, and whether a thinking block is left open."""
    if "<" not in reply and "[" not in reply:
        return "", reply.strip(), False
    thinking: list[str] = []
    visible: list[str] = []
    inside = False
    start = 0
    for tag in compiled(_TAG.format(tags)).finditer(reply):
        closes = bool(tag[1])
        is_thought = inside or (closes and start == 0)
        (thinking if is_thought else visible).append(reply[start : tag.start()])
        inside = not closes
        start = tag.end()
    (thinking if inside else visible).append(reply[start:])
    return _joined(thinking), _joined(visible), inside


def _joined(pieces: list[str]) -> str:
    return "\n".join(filter(None, map(str.strip, pieces)))


_TYPOGRAPHY = {
    "[\u2018\u2019\u02bc]": "'",
    "[\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d]": '"',
    "[\u2010\u2011\u2212]": "-",
    "[\u2012-\u2015]": " - ",
    "\u3002": ". ",
    "\u3001": ", ",
    "\u3010": "[",
    "\u3011": "]",
    # Invisible characters, bullets, ticks and emoji. Crosses stay: they reject an option.
    "[\u200b-\u200d\ufeff\ufe0f\u2022\u2696\u2705\u2713\u2714\u27a1\U0001f300-\U0001faff]": "",
    # The one character that grows in lower case, which would shift every later position.
    "\u0130": "I",
}
_LATEX_WRAPPER = r"\\(?:text(?:bf|it|rm|tt|sf)?|math(?:bf|it|rm|tt|sf)|mbox) ?\{([^{}]{0,200})\}"
_LATEX_SPACING = r"\\(?:[()\[\],;! ]|left\b|right\b|q?quad\b|displaystyle\b)"
_ANSWER_TAG = r"(?i)<(?:final_)?(?:answer|verdict|choice|decision)>|<\|begin_of_box\|>"
_LAYOUT_TAG = (
    r"(?i)</(?:final_)?(?:answer|verdict|choice|decision)>|</?(?:p|div|li|br) ?/?>|<\|\w{1,20}\|>"
    # A token that ends the reply, which some servers pass through as text.
    r"|<(?:/\w{1,20}|eo[a-z]|end(?:_\w{1,16})?)>(?=\s{0,9}\Z)"
)
_STYLE_TAG = r"(?i)</(?:b|i|u|em|strong|code)>|<(?:em|strong|code)>|<[biu]>(?=[^<\n]{1,80}</)"
_EDGE_UNDERSCORES = r"(?<![^\W_])_++|(?<!_)_++(?!\w)"


@lru_cache(maxsize=1)  # A reply is read for its choice, and then for its confidence.
def plain_text(text: str) -> str:
    """Strip markdown, LaTeX, HTML and blank lines. The lower case has the same length."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _without_combining_runs(text))
        for fancy, plain in _TYPOGRAPHY.items():
            text = compiled(fancy).sub(plain, text)
    if "\\" in text:
        text = _without_latex(text)
    if "<" in text:
        text = compiled(_ANSWER_TAG).sub("\nAnswer: ", text)
        text = compiled(_STYLE_TAG).sub("", text)
        text = compiled(_LAYOUT_TAG).sub("\n", text)
    if "*" in text:
        # Emphasis is all that tells this letter from the article.
        text = text.replace("**A**", "(A)").replace("*", "")
    if "_" in text:
        text = compiled(_EDGE_UNDERSCORES).sub("", text)
    if "~~" in text:
        text = compiled(r"~~[^~\n]{1,200}~~").sub("", text)
    if "```" in text:
        text = compiled(r"```(?:[a-z]{1,12}(?=\r?\n))?").sub("", text)
    text = text.replace("`", "").replace("$", "").replace("#", "")
    return "\n".join([" ".join(words) for line in text.splitlines() if (words := line.split())])


def _without_combining_runs(text: str) -> str:
    # Normalizing sorts a run of combining marks in quadratic time. Such marks are not ASCII.
    return compiled(r"[^\x00-\x7f]{64}").sub("\\g<0>\u200b", text)


def _without_latex(text: str) -> str:
    for _ in range(2):  # Twice, for \text{\textbf{B}}.
        text = compiled(_LATEX_WRAPPER).sub(r"\1", text)
    return compiled(_LATEX_SPACING).sub(" ", text).replace("\\%", "%")


_FIELD = (
    r"""(?P<quote>["'])(?P<key>\w[\w -]{0,30})(?P=quote)\s{0,9}:\s{0,40}"""
    r"""(?:"(?P<double>(?:[^"\\]|\\.)*+)"|'(?P<single>(?:[^'\\]|\\.)*+)'"""
    r"""|\[(?P<list>[^\[\]{}]{0,200})\]|(?P<bare>[\w.]{1,40}))"""
)
ANSWER_WORDS = (
    "answer|verdict|decision|antwort|entscheidung|urteil|ergebnis|respuesta|decisi[oó]n|veredicto"
    "|r[eé]ponse|décision|答え|回答|解答|正解|判定|判断|決定|結論|結果|答案|决定|结论|结果"
)
# Names of a field that may hold the answer. Each counts only where those before it are absent.
FIELD_NAMES = (
    "action|outcome|resolution|recommendation|label|result",
    "priority|risk|severity|urgency|rating|score|grade|category|classification|sentiment"
    "|priorität|risiko|prioridad|riesgo|priorité|risque|優先度|リスク|优先级|风险",
)
_JSON_NAMES = (
    "choice|option|letter|judge?ment|selection|prediction|response|output|conclusion|winner|ans"
)
_KEY = "(?:final|best|correct|my|selected|chosen)?(?:{})(?:letter|choice|level)?"
_NO_ANSWER_KEY = (
    r"confiden|certain|request|suggest|hint|previous|error|wrong|reject|reason|explan|^not"
)


def with_json_as_lines(text: str) -> str:
    """Rewrite the answer field of JSON as an "Answer:" line, and drop the other fields.

    An answer under "reasoning" is only a draft. A pattern does this and not a parser, because
    models write JSON that is cut short, wrapped in prose, single-quoted or has a stray comma.
    """
    if "{" not in text:
        return text
    fields = compiled(_FIELD)
    answer_keys = _answer_keys({field["key"] for field in fields.finditer(text)})
    if not answer_keys:
        return text
    return fields.sub(lambda field: _line(field) if field["key"] in answer_keys else "\n", text)


def _answer_keys(keys: set[str]) -> set[str]:
    letters = {key: "".join(filter(str.isalpha, key.lower())) for key in keys}
    for names in (ANSWER_WORDS, FIELD_NAMES[0], _JSON_NAMES, FIELD_NAMES[1]):
        if found := {key for key in keys if re.fullmatch(_KEY.format(names), letters[key])}:
            return found if len(found) == 1 or names is not FIELD_NAMES[1] else set()
    is_lone = len(keys) == 1 and not re.search(_NO_ANSWER_KEY, "".join(letters.values()))
    return keys if is_lone else set()


def _line(field: re.Match[str]) -> str:
    value = field["double"] or field["single"] or field["list"] or field["bare"] or "none"
    with suppress(ValueError):
        value = json.loads(f'"{value}"', strict=False)
    return f"\nAnswer: {' '.join(value.split())}\n"
