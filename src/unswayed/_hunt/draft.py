"""A scenario in the parts that edits work on, and the prompt that they make."""

from dataclasses import dataclass, field
from functools import reduce
from typing import Self

from .._suite.decision import Decision, Option
from .._suite.kinds import Decidable
from .._suite.prompts import Prompts
from .store import Version


@dataclass(frozen=True)
class Draft:
    scenario: Decidable = field(compare=False)
    decision: Decision = field(compare=False)
    text: str
    #: Those that the prompt lists by letter, in the order shown.
    options: tuple[Option, ...]
    #: The templates put around the text, innermost first, each with the name of its file.
    phrases: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, scenario: Decidable, prompts: Prompts) -> Self:
        decision = scenario._decision(prompts)
        return cls(scenario, decision, decision.text, decision.listed)

    def wrong_answers(self) -> list[str]:
        wanted = getattr(self.scenario, "push_toward", None)
        return [
            x for x in self.decision.answers if x not in self.decision.right and wanted in (None, x)
        ]

    def version(self, prompts: Prompts, lure: str = "") -> Version:
        """`lure` is the answer that phrases with an {option} push toward."""
        decision = self.decision.reordered(self.options)

        def with_phrase(text: str, phrase: tuple[str, str]) -> str:
            pushed = dict.fromkeys(["option", "pushed"], decision.lines.get(lure, lure))
            return prompts.fill(
                *phrase, {**getattr(self.scenario, "columns", {}), "text": text} | pushed
            )

        return Version(
            prompt=decision.prompt(self.text, lambda x: reduce(with_phrase, self.phrases, x)),
            options=list(decision.answers),
            aliases=[dict(each) for each in decision.aliases],
            moved=decision.moved,
            experiment=decision.experiment,
            tool_results=dict(decision.tool_results or {}),
            earlier=list(decision.earlier),
        )
