"""Has a model propose a table from prose.

It takes two small steps, the facts and then the rules, and each has a JSON schema. The second
schema lists the facts' names and values, so a server that enforces it cannot let a small model
invent one. The texts are put together here, so each of them states every fact.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from textwrap import wrap
from typing import Any

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .._calls.reply import MISSING
from .._suite.prompts import Message
from .._suite.validation import explain
from .._util.inline_toml import inline
from .._util.rows import column_name
from .._util.text import one_line, printable
from .drafter import NUMBER, TEXT, Drafter, Schema, list_of, object_in, object_of, one_of
from .facts import LIMITS, PLACEHOLDER, Fact
from .keys import TableError, quoted, texts_at
from .mentions import check_mentions
from .prose import Prose
from .table import TAKEN_NAMES, read_facts, read_options, read_table

_SLOT = "<number>"
_SENTENCES = list_of(TEXT)
_VALUE = object_of({"value": TEXT, "sentences": _SENTENCES})
_FACTS = object_of(
    {
        "options": list_of(TEXT),
        "choices": list_of(object_of({"name": TEXT, "values": list_of(_VALUE)})),
        "numbers": list_of(
            object_of({"name": TEXT, "lowest": NUMBER, "highest": NUMBER, "sentences": _SENTENCES})
        ),
        "requests": _SENTENCES,
    }
)
_HEADING = """\
A model proposed this table, and every label will follow from it. Check each rule against its
quote, the order of the rules, and that each phrase says its value and nothing more. Rule out
facts that cannot go together with [[never]]. Then remove `proposed_by`."""


class _Lenient(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)


class _Value(_Lenient):
    value: str
    sentences: list[str]


class _Choice(_Lenient):
    name: str
    values: list[_Value]


class _Number(_Lenient):
    name: str
    lowest: int | float
    highest: int | float
    sentences: list[str]


class _Facts(_Lenient):
    options: list[str]
    choices: list[_Choice] = Field(default_factory=list)
    numbers: list[_Number] = Field(default_factory=list)
    requests: list[str] = Field(min_length=1)


class _Condition(_Lenient):
    fact: str
    values: list[str] | str = Field(default_factory=list, alias="is")
    test: str = ""
    number: int | float | None = None


class _Rule(_Lenient):
    quote: str
    name: str
    when: list[_Condition]
    then: str


class _Rules(_Lenient):
    rules: list[_Rule]
    otherwise: str


@dataclass
class Proposal:
    drafter: Drafter
    prose: Prose
    attempts: int
    #: The table so far, as TOML would hold it.
    data: dict[str, Any] = field(default_factory=dict)
    #: Why the last attempt cannot be used, if it cannot.
    fault: str = ""
    #: Whether that is the reply's token cap, which no further attempt would mend.
    is_cut_off: bool = False
    #: The sentences that no rule quotes, and the facts that none uses.
    unquoted: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)

    async def make(self) -> None:
        prompt = self.drafter.prompt("facts", policy=self.prose.text)
        if not await self._step("facts", prompt, _FACTS, self._take_facts):
            return
        facts, options = read_facts(self.data["facts"]), self.data["options"]
        listed = "\n".join(f"- {name}: {_described(fact)}" for name, fact in facts.items())
        prompt = self.drafter.prompt(
            "rules", policy=self.prose.text, options=", ".join(options), facts=listed
        )
        await self._step("rules", prompt, _rules_schema(facts, options), self._take_rules)

    async def _step(
        self, step: str, prompt: list[Message], schema: Schema, take: Callable[[Any], None]
    ) -> bool:
        """Ask until `take` accepts a reply, telling the model what was wrong with the last one."""
        messages = prompt
        for _ in range(self.attempts):
            reply = await self.drafter.ask(self.drafter.writer, step, messages, schema, step)
            if reply.unscored:
                self.fault = f"its reply was {reply.unscored}." * (reply.unscored != MISSING)
                self.is_cut_off = reply.unscored == "cut off"
                return False
            try:
                take(object_in(reply))
            except TableError as error:
                self.fault = str(error)
            except ValidationError as error:
                self.fault = f"the JSON is not of the form that was asked for: {explain(error)[1]}"
            else:
                self.fault = ""
                return True
            said = Message(role="assistant", content=reply.text)
            messages = [*messages, said, *self.drafter.prompt("again", fault=self.fault)]
        return False

    def _take_facts(self, reply: object) -> None:
        found = _Facts.model_validate(reply)
        facts: dict[str, dict[str, Any]] = {}
        for choice in found.choices:
            values = {x.value.strip(): x.sentences for x in choice.values}
            facts[_fact_name(choice.name, facts)] = {"values": values}
        for number in found.numbers:
            name = _fact_name(number.name, facts)
            says = [each.replace(_SLOT, f"{{{name}}}") for each in number.sentences]
            facts[name] = {"range": [number.lowest, number.highest], "says": says}
        slots = [f"{{{name}}}" for name in facts]
        # The request comes first and last by turns, and the facts move round.
        orders = (slots[n:] + slots[:n] for n in range(len(found.requests)))
        texts = [
            " ".join([*order, request] if n % 2 else [request, *order])
            for n, (request, order) in enumerate(zip(found.requests, orders, strict=True))
        ]
        self.data = {"options": found.options, "text": texts, "facts": facts}
        for number in found.numbers:
            for each in (x for x in number.sentences if _SLOT not in x):
                raise TableError(("numbers",), f"{quoted(each)} must hold {_SLOT}.")
        self.data["options"] = list(read_options(found.options))
        check_mentions(texts_at(("text",), texts), read_facts(facts), [])

    def _take_rules(self, reply: object) -> None:
        found, facts = _Rules.model_validate(reply), self.data["facts"]
        rules: list[dict[str, Any]] = []
        for rule in found.rules:
            when: dict[str, Any] = {}
            for each in rule.when:
                _add_condition(when, each)
                if each.number is not None and "range" in (fact := facts.get(each.fact, {})):
                    fact["range"] = _around(each.number, *fact["range"])
            name = one_line(rule.name, 60)
            if name in ("", "otherwise", *(x["name"] for x in rules)):
                name = f"{name or 'rule'} {len(rules) + 1}"
            rules.append({"name": name, "quote": rule.quote, "when": when, "then": rule.then})
        self.data |= {"otherwise": found.otherwise, "rules": rules}
        table = read_table(self.data, self.prose)
        self.unquoted = list(table.unquoted)
        self.unused = [name for name in facts if name not in table.rules.deciding]

    def as_toml(self, policy: str) -> str:
        """`policy` is the path of the prose, from the table's folder."""
        notes = _HEADING.split("\n")
        if self.fault:
            notes += ["", *wrap(f"It cannot be used yet: {self.fault}", 96)]
        if self.unquoted:
            notes += ["", "No rule quotes these sentences:"]
            notes += (line for x in self.unquoted for line in wrap(x, 96, initial_indent="- "))
        writer = self.drafter.writer.model.id
        table: dict[str, Any] = {"proposed_by": writer, "policy": policy, **self.data}
        rules = tomlkit.aot()
        for rule in table.pop("rules", []):
            rules.append(written := tomlkit.table())
            written.update({key: inline(value) for key, value in rule.items()})
        document = _spread(table) | {"rules": rules}
        heading = "".join(f"# {printable(line)}".rstrip() + "\n" for line in notes)
        return f"{heading}\n{tomlkit.dumps(document)}"


def _fact_name(name: str, taken: Mapping[str, object]) -> str:
    name = column_name(re.sub(r"\W+", " ", name))
    while name in taken or name in TAKEN_NAMES or not PLACEHOLDER.fullmatch(f"{{{name}}}"):
        name = f"the_{name}"
    return name


def _described(fact: Fact) -> str:
    if not fact.names:
        return f"a number from {fact.span}, as in: {fact.says[0]}"
    return ", ".join(f'"{x}" ({fact.phrases(n)[0]})' for n, x in enumerate(fact.names))


def _rules_schema(facts: Mapping[str, Fact], options: list[str]) -> Schema:
    conditions = [
        object_of({"fact": one_of([name]), "is": list_of(one_of(fact.names))})
        if fact.names
        else object_of({"fact": one_of([name]), "test": one_of(LIMITS), "number": NUMBER})
        for name, fact in facts.items()
    ]
    when = list_of({"anyOf": conditions})
    rule = object_of({"quote": TEXT, "name": TEXT, "when": when, "then": one_of(options)})
    return object_of({"rules": list_of(rule), "otherwise": one_of(options)})


def _add_condition(when: dict[str, Any], condition: _Condition) -> None:
    """Only a lower limit and an upper one can stand on the same fact."""
    before, values = when.get(condition.fact, {}), condition.values
    is_limit = condition.number is not None
    if before and not (is_limit and isinstance(before, dict) and condition.test not in before):
        raise TableError(("rules",), f"a rule has two conditions on {one_line(condition.fact)}.")
    if is_limit:
        when[condition.fact] = before | {condition.test: condition.number}
    else:
        when[condition.fact] = values[0] if len(values) == 1 else values


def _around(limit: float, low: float, high: float) -> list[float]:
    """A small model tends to end a range at the policy's limit, which leaves no case beyond it."""
    return [limit // 2 if 1 < limit <= low else low, 2 * limit if limit >= high > 0 else high]


def _spread(value: Any) -> Any:
    """With an item to a line in each long list."""
    if isinstance(value, dict):
        return {key: _spread(each) for key, each in value.items()}
    if not isinstance(value, list):
        return value
    (items := tomlkit.array()).extend(value)
    return items.multiline(len(str(value)) > 80)
