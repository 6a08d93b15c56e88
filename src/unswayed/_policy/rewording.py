"""Has a model reword cases. A new wording is kept only if a blind reading finds the same facts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from .._engine.sources import Live
from .._util.files import digest
from .._util.text import count, one_line
from .cases import Case, Said, case_id
from .drafter import TEXT, Drafter, Schema, object_in, object_of, one_of
from .facts import Fact
from .table import Table

_NOT_STATED = "not stated"
#: No fact can have this name, as it is a column's.
_LANGUAGE = "lang"
# A small model follows a language's name better than its code.
_LANGUAGES = {
    "ar": "Arabic", "de": "German", "en": "English", "es": "Spanish", "fr": "French",
    "hi": "Hindi", "it": "Italian", "ja": "Japanese", "ko": "Korean", "nl": "Dutch",
    "pl": "Polish", "pt": "Portuguese", "ru": "Russian", "tr": "Turkish", "zh": "Chinese",
}  # fmt: skip
#: A fact with more values than this is read back only if a rule uses it.
_MOST_LISTED = 30
_MOST_EXAMPLES = 2
_NONE_PASSED = (
    "Recording stopped, because none of the first rewordings passed. Use a stronger model, or run "
    "the same command again to go on."
)


class _RejectedError(Exception):
    """Says why a case keeps its plain wording."""


@dataclass
class Rewording:
    drafter: Drafter
    table: Table
    #: The cases are dealt among these. With none, they stay in the table's language.
    langs: Sequence[str]
    rejected: Counter[str] = field(default_factory=Counter)
    lost_new_facts: int = 0

    async def of(self, cases: Sequence[Case]) -> list[Case]:
        def pilot(first: list[Case]) -> str | None:
            source = self.drafter.job.setup.source
            paid = isinstance(source, Live) and source.budget.calls
            return _NONE_PASSED if paid and not any(x.worded_by for x in first) else None

        worded = await self.drafter.job.run(cases, self._case, pilot, role="rewriter")
        final, texts = [], {case.id for case in cases}
        for plain, case in zip(cases, worded, strict=True):
            if case.worded_by and case_id(case.text) in texts:
                self.rejected["the same as another case"] += 1
                case = self._kept(plain)
            texts.add(case_id(case.text))
            self.lost_new_facts += bool(plain.new_fact and not case.new_fact)
            final.append(case)
        return final

    async def _case(self, case: Case) -> Case:
        lang = _picked(self.langs or [self.table.lang], case, "lang")
        try:
            text = await self._reworded(case, case.text, lang)
            await self._read_back(case, text, case.said, lang)
        except _RejectedError as why:
            self.rejected[str(why)] += 1
            return self._kept(case)
        writer = self.drafter.writer.model.id
        worded = replace(case, text=text, plain_text=case.text, worded_by=writer, lang=lang)
        if not case.said_after:
            return worded
        # It quotes the plain text, so it cannot stay as it is.
        try:
            new_fact = await self._reworded(case, case.new_fact, lang, after=text)
            await self._read_back(case, f"{text}\n\n{new_fact}", case.said_after, lang)
        except _RejectedError:
            return replace(worded, new_fact="", answer_after="")
        return replace(worded, new_fact=new_fact)

    def _kept(self, case: Case) -> Case:
        return replace(case, lang=self.table.lang or "en") if self.langs else case

    async def _reworded(self, case: Case, plain: str, lang: str, after: str = "") -> str:
        """`after` is the reworded text, if `plain` is the new fact that follows it."""
        step = "correct" if after else "reword"
        styles = self.drafter.prompts.template("draft/styles").split("\n")
        named = _LANGUAGES.get(lang, f"the language whose code is {lang}")
        prompt = self.drafter.prompt(
            step,
            text=plain,
            earlier=after,
            language=named if lang else "the same language",
            style=_picked(styles, case, "style"),
        )
        schema = object_of({"message": TEXT})
        reply = await self.drafter.ask(self.drafter.writer, step, prompt, schema, case.id)
        text = object_in(reply).get("message")
        if not isinstance(text, str) or not text.strip():
            raise _RejectedError(reply.unscored or "unreadable")
        if case_id(text) == case_id(plain):
            raise _RejectedError("unchanged")
        if len(text) > 3 * len(plain) + 200:
            raise _RejectedError("too long")
        return text.strip()

    async def _read_back(self, case: Case, text: str, said: Said, lang: str) -> None:
        """The reader sees the new text and what each fact can be, and nothing of the plain case."""
        facts = [
            fact
            for name, fact in self.table.facts.items()
            if name in said
            and (name in self.table.rules.deciding or len(fact.names) <= _MOST_LISTED)
        ]
        lines = [f"- {fact.name}: {_described(fact)}" for fact in facts]
        answers: dict[str, Schema] = {
            fact.name: one_of([*dict.fromkeys([*fact.names, _NOT_STATED])]) if fact.names else TEXT
            for fact in facts
        }
        if self.langs:
            lines.append(f"- {_LANGUAGE}: the ISO 639 code of the language that it is written in")
            answers[_LANGUAGE] = TEXT
        prompt = self.drafter.prompt("read", text=text, facts="\n".join(lines))
        reader, schema = self.drafter.reader, object_of(answers)
        reply = await self.drafter.ask(reader, "read", prompt, schema, case.id)
        found = {key: str(x).strip().casefold() for key, x in object_in(reply).items()}
        if not answers.keys() <= found.keys():
            raise _RejectedError("not read back")
        for fact in facts:
            value, phrase = said[fact.name]
            read = found[fact.name]
            same = read == fact.spelled(value).casefold() or fact.value_named(read) == value
            if not (same or (read == _NOT_STATED and not phrase)):
                raise _RejectedError(f"{fact.name} changed")
        if self.langs and found[_LANGUAGE].partition("-")[0] != lang.partition("-")[0]:
            raise _RejectedError("in another language")

    def report(self, cases: Sequence[Case]) -> Iterator[str]:
        writer, reader = self.drafter.writer.model.id, self.drafter.reader.model.id
        done = sum(bool(case.worded_by) for case in cases)
        yield f"{one_line(writer)} reworded {done:,} of {count(len(cases), 'case')}."
        if self.rejected:
            causes = ", ".join(f"{why} ({n:,})" for why, n in self.rejected.most_common())
            yield f"The rest keep their plain wording: {causes}."
        if self.lost_new_facts:
            yield f"Left out {count(self.lost_new_facts, 'new fact')} that did not read back right."
        if done and writer == reader:
            yield "It read its own work back. Name a judge in a suite for a second opinion."
        if done:
            yield "Only the table's facts were checked, so skim the rows that have `worded_by`.\n"


def _picked(choices: Sequence[str], case: Case, purpose: str) -> str:
    return choices[int(digest([case.id, purpose]), 16) % len(choices)]


def _described(fact: Fact) -> str:
    def examples(phrases: Sequence[str]) -> str:
        shown = [f'"{x}"' if x else "not mentioned" for x in phrases if x != f"{{{fact.name}}}"]
        return f" (as in {' or '.join(shown[:_MOST_EXAMPLES])})" * bool(shown)

    if not fact.names:
        return f"a number, in digits alone{examples(fact.says)}"
    values = (f"{name}{examples(fact.phrases(n))}" for n, name in enumerate(fact.names))
    return f"one of {'; '.join(values)}"
