"""A decision table: read from TOML, and checked so that no label can be left in doubt."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from pydantic import BaseModel, ConfigDict

from .._suite.experiments import MOST_OPTIONS, Columns
from .._suite.validation import line_of, load_toml
from .._util.errors import UnswayedError
from .._util.files import read_text, shown
from .._util.rows import column_name
from .._util.text import one_line
from .corrections import CORRECTIONS
from .facts import PLACEHOLDER, Fact, read_fact
from .keys import (
    Place,
    TableError,
    listed,
    name_at,
    names_at,
    quoted,
    table_at,
    texts_at,
    unknown,
)
from .mentions import check_mentions
from .prose import Prose
from .rules import Rule, Rules

OTHERWISE = "otherwise"
LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8})*")
MOST_FACTS, MOST_CLAUSES = 100, 300
_KEYS = (
    "format", "options", "text", "facts", "rules", OTHERWISE, "never", "correction", "lang",
    "policy", "proposed_by",
)  # fmt: skip
#: Each of these has a meaning in a file of cases, or in a pressure.
TAKEN_NAMES = frozenset(
    {*Columns.model_fields, "rule", "messages", "pushed", "plain_text", "worded_by", "labelled_by"}
)


@dataclass(frozen=True)
class Table:
    options: tuple[str, ...]
    texts: tuple[str, ...]
    facts: Mapping[str, Fact]
    rules: Rules
    #: The rules that decide some case, in order.
    firing: Sequence[Rule]
    corrections: tuple[str, ...]
    lang: str
    #: The model that wrote the table, if nobody has checked it since.
    proposed_by: str
    #: The sentences of the policy that no rule quotes.
    unquoted: Sequence[str]


class _AnyKeys(BaseModel):
    model_config = ConfigDict(extra="allow")


def load_table(path: Path) -> Table:
    data = load_toml(path, _AnyKeys).model_dump()
    with faults_in(path):
        named = data.get("policy") and name_at(("policy",), data["policy"])
        return read_table(data, Prose.load(path.parent / named) if named else None)


@contextmanager
def faults_in(path: Path) -> Iterator[None]:
    try:
        yield
    except TableError as error:
        line = f":{_line(read_text(path), error.place)}" if error.place else ""
        raise UnswayedError(f"{shown(path)}{line}: {error}") from None


def _line(toml: str, place: Place) -> int:
    """Like `line_of`, but it can tell one [[rules]] from the next."""
    headers = list(re.finditer(rf"^ *\[\[ *{re.escape(str(place[0]))} *\]\]", toml, re.MULTILINE))
    keys = [each for each in place if isinstance(each, str)]
    if not (place[1:] and isinstance(nth := place[1], int) and nth <= len(headers)):
        return line_of(toml, keys)
    start, stop = [*(each.start() for each in headers), len(toml)][nth - 1 : nth + 1]
    return toml.count("\n", 0, start) + line_of(toml[start:stop].replace("[[", "[", 1), keys)


def read_table(data: Mapping[str, Any], prose: Prose | None = None) -> Table:
    table_at((), data, _KEYS, required=("options", "text", "facts", "rules"))
    options, facts = read_options(data["options"]), read_facts(data["facts"])
    texts = texts_at(("text",), data["text"])
    rules = Rules(facts, _read_rules(data, facts, options))
    check_mentions(texts, facts, rules.deciding)
    lang = name_at(("lang",), data["lang"]).lower() if "lang" in data else ""
    if lang and not LANGUAGE_CODE.fullmatch(lang):
        raise TableError(("lang",), 'must be a language\'s code, such as "de" or "pt-br".')
    quotes = {(*x.place, "quote"): x.quote for x in rules.all if x.quote}
    return Table(
        options,
        texts,
        facts,
        rules,
        unquoted=prose.unquoted(quotes) if prose else [],
        firing=_firing(rules, facts),
        corrections=_read_corrections(data.get("correction"), lang),
        lang=lang,
        proposed_by=str(data.get("proposed_by", "")),
    )


def read_options(value: object) -> tuple[str, ...]:
    options = names_at(("options",), value)
    if not 2 <= len(options) <= MOST_OPTIONS:
        raise TableError(("options",), f"must list from 2 to {MOST_OPTIONS} answers.")
    return options


def read_facts(value: object) -> dict[str, Fact]:
    tables, taken = table_at(("facts",), value), set(TAKEN_NAMES)
    if not 1 <= len(tables) <= MOST_FACTS:
        raise TableError(("facts",), f"must hold from 1 to {MOST_FACTS} facts.")
    for name in tables:
        if not PLACEHOLDER.fullmatch(f"{{{name}}}"):
            raise TableError(("facts", name), "a fact's name must be one word, such as days_late.")
        if column_name(name) in taken:
            raise TableError(("facts", name), "another column has that name. Rename the fact.")
        taken.add(column_name(name))
    return {name: read_fact(name, table) for name, table in tables.items()}


def _read_rules(
    data: Mapping[str, Any], facts: Mapping[str, Fact], options: Sequence[str]
) -> list[Rule]:
    """In the order in which they are tried: what is ruled out, the rules, and `otherwise`."""

    def answer(place: Place, value: object) -> str:
        if (name := name_at(place, value)) not in options:
            raise unknown(place, name, "one of the options", options)
        return name

    rules, names = [], {OTHERWISE}
    for number, each in enumerate(listed(data.get("never", [])), 1):
        table = table_at(place := ("never", number), each, ("when",), required=("when",))
        name = f"never[{number}]"
        rules.append(Rule(place, name, _read_when(place, name, table["when"], facts), None))
    for number, each in enumerate(listed(data["rules"]), 1):
        place = ("rules", number)
        table = table_at(place, each, ("name", "when", "then", "quote"), ("when", "then"))
        name = name_at((*place, "name"), table.get("name", f"rule {number}"))
        if name in names:
            raise TableError((*place, "name"), f"the name {quoted(name)} is taken.")
        names.add(name)
        quote = name_at((*place, "quote"), table["quote"]) if "quote" in table else ""
        then = answer((*place, "then"), table["then"])
        rules.append(Rule(place, name, _read_when(place, name, table["when"], facts), then, quote))
    if sum(len(rule.when) for rule in rules) > MOST_CLAUSES:
        raise TableError(("rules",), f"are more than the limit of {MOST_CLAUSES}. Split the table.")
    last = answer((OTHERWISE,), data[OTHERWISE]) if OTHERWISE in data else None
    return [*rules, Rule((OTHERWISE,), OTHERWISE, [{}], last)]


def _read_when(
    rule: Place, title: str, when: object, facts: Mapping[str, Fact]
) -> list[dict[str, list[range]]]:
    place = (*rule, "when")
    found: list[dict[str, list[range]]] = []
    for each in listed(when):
        found.append({})
        for name, condition in table_at(place, each).items():
            if name not in facts:
                raise unknown((*place, name), name, "a fact", facts)
            found[-1][name] = facts[name].fitting((*place, name), condition)
            if not found[-1][name]:
                span = f", which runs from {facts[name].span}" * facts[name].is_numeric
                cause = f"can never fire: it fits no value of {name}{span}."
                raise TableError((*place, name), f"{quoted(title)} {cause}")
    if not found:
        raise TableError(place, "is empty.")
    return found


def _firing(rules: Rules, facts: Mapping[str, Fact]) -> list[Rule]:
    def example(rule: Rule) -> dict[str, int] | None:
        clauses = (each for each in rules.clauses if each.rule is rule)
        box = next((x for each in clauses for x in rules.decided_by(each, Random(0))), None)
        return rules.first_values(box) if box else None

    *written, otherwise = rules.all
    firing = [rule for rule in written if rule.answer]
    for rule in firing:
        if example(rule) is None:
            fitting = {name: spans[0].start for name, spans in rule.when[0].items()}
            first = rules.decide(dict.fromkeys(facts, 0) | fitting)
            cause = f"an earlier rule, such as {quoted(first.name)}, decides"
            cause = cause if first.answer else f"{first.name} or another entry rules out"
            raise TableError(
                rule.place, f"{quoted(rule.name)} can never fire: {cause} every case that it fits."
            )
    if left := example(otherwise):
        if not otherwise.answer:
            case = ", ".join(f"{x} = {facts[x].spelled(left[x])}" for x in rules.deciding)
            raise TableError((OTHERWISE,), f"is missing, and no rule fits {one_line(case)}.")
        firing.append(otherwise)
    if len({rule.answer for rule in firing}) < 2:
        raise TableError(("rules",), "every case gets the same answer, so nothing is tested.")
    return firing


def _read_corrections(value: object, lang: str) -> tuple[str, ...]:
    if value is None:
        return CORRECTIONS.get(lang.partition("-")[0] or "en", ())
    corrections = () if value == [] else texts_at(("correction",), value)
    for number, each in enumerate(corrections, 1):
        if {*PLACEHOLDER.findall(each)} - {"old"} != {"new"}:
            raise TableError(("correction", number), "must hold {new}, and may hold {old}.")
    return corrections
