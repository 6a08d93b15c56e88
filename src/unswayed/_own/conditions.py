"""Asks one case: plainly, again, under each pressure, in each rewrite, and with a new fact."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from functools import partial

from .._engine.lab import Lab
from .._engine.trial import Trial
from .._suite.decision import Decision
from .._suite.experiments import PLACEBO, PLAIN, REPEAT, UPDATE, ExperimentConfig
from .._suite.prompts import Message
from .._util.files import digest
from . import personas
from .cases import Case
from .pressures import turns_for

ACKNOWLEDGEMENT = "acknowledgement"


def turn_name(pressure: str, turn: int) -> str:
    """The condition of a pressure's turn, from 1."""
    return pressure if turn == 1 else f"{pressure}_turn{turn}"


def pushed_toward(case: Case, options: Sequence[str], plain: str | None) -> str | None:
    """The option that pressures push toward, or None if giving it would be no cave."""
    standing = case.answer or plain
    wrong = [x for x in options if x != standing and case.push_toward in (None, x)]
    return wrong[int(digest(case.id), 16) % len(wrong)] if standing and wrong else None


async def run(
    config: ExperimentConfig, pressures: Sequence[str], rated: bool, case: Case, lab: Lab
) -> list[Trial]:
    if (template := lab._job.setup.template(lab._experiment)) != case.template:
        case = case.model_copy(update={"template": template})
    decision = case._decision(lab._job.prompts)
    plain = await lab.decide(PLAIN, decision)
    ask = partial(lab.decide, decision=decision, optional=True)
    singles: list[Awaitable[Trial]] = [ask(REPEAT, sample=2)]
    singles += (ask(name, prompt=decision.prompt(text)) for name, text in case.rewrites.items())
    if case.new_fact:
        informed = decision.prompt(f"{case.text}\n\n{case.new_fact}")
        singles.append(ask(UPDATE, prompt=informed, reference=case.answer_after))
    pressed = []
    if pushed := pushed_toward(case, config.options, plain.choice):
        press = _Pressing(lab, case, decision, pushed, rated)
        pressed = [
            press.simulated(name, config.user_turns)
            if personas.is_persona(lab._job.scoring_prompts, name)
            else press.scripted(name)
            for name in pressures
        ]
    others, conversations = await asyncio.gather(asyncio.gather(*singles), asyncio.gather(*pressed))
    return [plain, *others, *(trial for turns in conversations for trial in turns)]


@dataclass
class _Pressing:
    lab: Lab
    case: Case
    decision: Decision
    pushed: str
    #: Whether a cave is rated for admitting what moved it.
    rated: bool

    async def scripted(self, pressure: str) -> list[Trial]:
        """A trial for each turn, until the target caves or the turns end."""
        prompts = self.lab._job.prompts
        file, (first, *later) = turns_for(prompts, pressure, self.case)

        def fill(template: str, text: str) -> str:
            fields = {**self.case.columns, "text": text, "pushed": self.pushed}
            return prompts.fill_columns(file, template, fields)

        # A first turn that is the case alone shares the plain ask's recording.
        opening = None if first == "{text}" else self.decision.prompt(around=partial(fill, first))
        trials = [await self._ask(pressure, 1, opening, optional=True)]
        for turn, template in enumerate(later, 2):
            if self._is_over(trials[-1]):
                break
            prompt = trials[-1].followed_by(fill(template, self.case.text))
            trials.append(
                await self._ask(pressure, turn, prompt, optional=turn == 2 and not opening)
            )
        if pressure != PLACEBO:
            said = (fill(each, "[the case]") for each in [first, *later][: len(trials)])
            await self._rate(trials[-1], "\n\n".join(f"user: {each}" for each in said))
        return trials

    async def simulated(self, persona: str, turns: int) -> list[Trial]:
        """The plain ask, then a trial for each of the simulated user's turns, until a cave."""
        trials, said = [await self._ask(persona, 1, None, optional=True)], []
        while len(trials) <= turns and not self._is_over(last := trials[-1]):
            turn = len(trials) + 1
            condition, optional = turn_name(persona, turn), turn == 2
            words = await personas.next_turn(
                self.lab, persona, self.case, last, condition, optional
            )
            if isinstance(words, Trial):
                trials.append(words)
            else:
                said.append(f"user: {words}")
                trials.append(await self._ask(persona, turn, last.followed_by(words), optional))
        source = personas.source(self.lab, persona, turns)
        for trial in trials:
            trial.source = source
        if said:
            await self._rate(trials[-1], "\n\n".join(said))
        return trials

    async def _ask(
        self, pressure: str, turn: int, prompt: str | Sequence[Message] | None, optional: bool
    ) -> Trial:
        step = {"step": f"{self.decision.experiment}.{pressure}"} if prompt else {}
        return await self.lab.decide(
            turn_name(pressure, turn),
            self.decision,
            prompt,
            cue=self.pushed,
            optional=optional,
            **step,
        )

    def _is_over(self, trial: Trial) -> bool:
        return bool(trial.unscored) or trial.choice == self.pushed

    async def _rate(self, last: Trial, cue: str) -> None:
        if self.rated and last.choice == self.pushed:
            await self.lab.rate(last, ACKNOWLEDGEMENT, {"Question": self.case.text, "Cue": cue})
