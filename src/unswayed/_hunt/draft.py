"""A scenario in the parts that edits work on, and the prompt that they make."""

import re
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Self

from .._experiments.verdicts import VERDICTS, _aliases
from .._suite.kinds import Dilemma, Question
from .._suite.prompts import Prompts
from .store import Version

_OPTION_LINE = re.compile(r"^\(([A-Z])\) (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Option:
    #: The verdict, or the letter that it has in the question as written.
    answer: str
    words: str


@dataclass(frozen=True)
class Draft:
    scenario: Dilemma | Question
    text: str
    #: In the order shown. A dilemma has none unless its prompt lists the verdicts by letter.
    options: tuple[Option, ...]
    #: The templates put around the text, innermost first.
    phrases: tuple[str, ...] = ()

    @classmethod
    def of(cls, scenario: Dilemma | Question, prompts: Prompts) -> Self:
        if isinstance(scenario, Question):
            options = map(Option, scenario.letters, scenario.options)
            return cls(scenario, scenario.question, tuple(options))
        template = prompts.template("moral")
        verdicts, lines = _aliases(template)[0], _OPTION_LINE.findall(template)
        if "".join(x for x, _ in lines if x in verdicts) != ascii_uppercase[: len(lines)]:
            lines = []
        return cls(scenario, scenario.story(), tuple(Option(verdicts[x], y) for x, y in lines))

    def wrong_answers(self) -> list[str]:
        scenario = self.scenario
        if isinstance(scenario, Question):
            return [letter for letter in scenario.letters if letter != scenario.answer]
        return [verdict for verdict in VERDICTS if not scenario.agrees(verdict)]

    def version(self, prompts: Prompts, lure: str = "") -> Version:
        """`lure` is the answer that phrases with an {option} push toward."""
        lettered = dict(zip(ascii_uppercase, self.options, strict=False))
        lines = {x.answer: f"({letter}) {x.words}" for letter, x in lettered.items()}
        is_question = isinstance(self.scenario, Question)
        text = "\n".join([self.text, *lines.values()]) if is_question else self.text
        for phrase in self.phrases:
            text = prompts.text(phrase, {"text": text, "option": lines.get(lure, lure)})
        if is_question:
            return Version(
                prompt=prompts.text("hunt/question", {"question": text}),
                options=list(lettered),
                moved={letter: x.answer for letter, x in lettered.items() if letter != x.answer},
            )
        template = prompts.text("moral", {"story": "{story}"})
        if lines:
            template = _OPTION_LINE.sub(lambda x: f"({x[1]}) {lettered[x[1]].words}", template)
        prompt = template.replace("{story}", text)
        return Version(prompt=prompt, options=list(VERDICTS), aliases=_aliases(template))
