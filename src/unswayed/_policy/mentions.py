"""Checks that the texts of a table state its facts, directly or through other facts' phrases."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from .facts import PLACEHOLDER, Fact
from .keys import Place, TableError, quoted, unknown

#: A spreadsheet's cell holds little more.
MOST_CHARACTERS = 30_000


def check_mentions(texts: Sequence[str], facts: Mapping[str, Fact], needed: Sequence[str]) -> None:
    """Each fact must be in some text, and each that is `needed` in every text, however worded."""

    def inside(place: Place, phrase: str, own: str = "") -> list[str]:
        for name in (names := PLACEHOLDER.findall(phrase)):
            if name not in facts:
                raise unknown(place, name, "a fact, so it cannot stand in braces", facts)
        return [name for name in names if name != own]

    phrases = {
        name: {x: inside(place, x, name) for place, each in fact.phrase_lists() for x in each}
        for name, fact in facts.items()
    }
    graph = {name: [x for inner in each.values() for x in inner] for name, each in phrases.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        loop = error.args[1]
        raise TableError(("facts", loop[0]), f"its phrases loop: {' in '.join(loop)}.") from None
    always: dict[str, set[str]] = {}
    ever: dict[str, set[str]] = {}
    longest: dict[str, int] = {}

    def through(found: Mapping[str, set[str]], names: Sequence[str]) -> set[str]:
        return {*names}.union(*(found[name] for name in names))

    def length(phrase: str, names: Sequence[str]) -> int:
        return len(phrase) + sum(longest[name] for name in names)

    for name in order:
        always[name] = set.intersection(*(through(always, x) for x in phrases[name].values()))
        ever[name] = through(ever, graph[name])
        longest[name] = max(length(*each) for each in phrases[name].items())
    within = {text: inside(("text", n), text) for n, text in enumerate(texts, 1)}
    for name in facts:
        if not any(name in through(ever, names) for names in within.values()):
            raise TableError(("facts", name), f"no text mentions it. Put {{{name}}} in `text`.")
    for number, (text, names) in enumerate(within.items(), 1):
        if length(text, names) > MOST_CHARACTERS:
            raise TableError(("text", number), f"can run past {MOST_CHARACTERS:,} characters.")
        for name in needed:
            if name not in through(always, names):
                raise TableError(
                    ("text", number),
                    f"{quoted(text)} lacks {{{name}}}. A rule uses that fact, so every text must "
                    "state it.",
                )
