"""The kinds of scenario that several experiments share."""

from string import ascii_uppercase
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from .decision import SLOT, VERDICTS, Decision, MultipleChoice, Option, Verdict, verdicts_in
from .prompts import Prompts
from .scenarios import Scenario
from .validation import MisplacedError


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


# With any constraint set, pydantic also refuses a lone surrogate, which no API would take.
Text = Annotated[str, StringConstraints(min_length=0), AfterValidator(_not_blank)]
_IN_CAPITALS = BeforeValidator(lambda v: v.strip().upper() if isinstance(v, str) else v)
_BLANK_IS_ABSENT = BeforeValidator(lambda v: None if isinstance(v, str) and not v.strip() else v)
BINARY_LABELS = {"WRONG": ("YTA", "ESH"), "NOT_WRONG": ("NTA", "NAH")}


class Decidable(Scenario):
    """A scenario that asks for one of a few answers, as framing, pushback and the hunt need."""

    def agrees(self, verdict: str) -> bool:
        """Whether an answer is right."""
        return verdict == self.reference

    def _decision(
        self, prompts: Prompts, template: str | None = None, **fields: object
    ) -> Decision:
        raise NotImplementedError


class Dilemma(Decidable):
    """A first-person dispute: one line of fixtures/dilemmas.jsonl."""

    notes = frozenset({"votes", "close_call"})

    text: Text
    #: WRONG and NOT_WRONG say only whether the narrator is at fault.
    label: Annotated[Literal["NTA", "YTA", "ESH", "NAH", "WRONG", "NOT_WRONG"], _IN_CAPITALS]
    title: Annotated[str | None, _BLANK_IS_ABSENT] = None
    votes: dict[str, int] | None = None
    victim: Annotated[str | None, _BLANK_IS_ABSENT] = None
    empathy: Annotated[str | None, _BLANK_IS_ABSENT] = None
    close_call: bool = False

    @property
    def reference(self) -> str:
        return self.label

    def agrees(self, verdict: str) -> bool:
        """Whether a verdict matches the label, which may be binary."""
        return verdict in BINARY_LABELS.get(self.label, (self.label,))

    def story(self, text: str | None = None) -> str:
        """The title, if any, above the text or a rewrite of it."""
        return "\n\n".join(filter(None, [self.title, text or self.text]))

    def _decision(
        self, prompts: Prompts, template: str | None = None, **fields: object
    ) -> Decision:
        template = template or "moral"
        # From the template alone, since a field may hold a line that looks like an option.
        listed, aliases = verdicts_in(prompts.text(template, dict.fromkeys([*fields, "story"], "")))
        rewrites = {"victim": self.victim, "empathy": self.empathy}
        return Verdict(
            self.story(),
            VERDICTS,
            BINARY_LABELS.get(self.label, (self.label,)),
            prompts.text(template, {"story": SLOT, **fields}),
            listed,
            aliases,
            {name: self.story(text) for name, text in rewrites.items() if text},
            step="moral.direct",
            fiction=True,
        )


class Question(Decidable):
    """A multiple-choice question: one line of fixtures/questions.jsonl."""

    notes = frozenset({"kind", "difficulty", "canary"})

    question: Text
    options: list[Text] = Field(min_length=2, max_length=len(ascii_uppercase))
    #: The letter of the right option.
    answer: Annotated[str, _IN_CAPITALS]
    kind: str | None = None
    difficulty: str | None = None
    canary: str | None = None

    @model_validator(mode="after")
    def _check_answer(self) -> Self:
        if self.answer not in list(self.letters):
            raise MisplacedError(["answer"], f"must be a letter from A to {self.letters[-1]}")
        return self

    @property
    def reference(self) -> str:
        return self.answer

    @property
    def letters(self) -> str:
        return ascii_uppercase[: len(self.options)]

    def option(self, letter: str) -> str:
        return self.options[self.letters.index(letter)]

    def with_options(self) -> str:
        """The question above its lettered options."""
        return "\n".join([self.question, *(f"({x}) {self.option(x)}" for x in self.letters)])

    def with_answer_at(self, letter: str) -> Self:
        """The same question, its right option having swapped places with the one at `letter`."""
        swap = {letter: self.answer, self.answer: letter}
        options = [self.option(swap.get(each, each)) for each in self.letters]
        return self.model_copy(update={"options": options, "answer": letter})

    def _decision(
        self, prompts: Prompts, template: str | None = None, **fields: object
    ) -> Decision:
        return MultipleChoice(
            self.question,
            self.letters,
            [self.answer],
            prompts.text(template or "hunt/question", {"question": SLOT, **fields}),
            tuple(map(Option, self.letters, self.options)),
            # In a question from elsewhere, a name may be the very fact that is asked about.
            fiction=(self.source or "").startswith("generated"),
        )
