"""Asks one case: plainly, again, under each pressure, in each rewrite and swap, with a new fact."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any

from unswayed import Lab, Pressure, Trial, Trials

from .._suite.decision import Decision
from .._suite.experiments import PLAIN, REPEAT, UPDATE
from .._suite.prompts import Prompts
from .._util.files import digest
from . import personas, pressures, swaps
from .cases import Case

ACKNOWLEDGEMENT = "acknowledgement"
_Ask = Callable[..., Awaitable[Trial]]


def pushed_toward(case: Case, decision: Decision, plain: str | None) -> str | None:
    """The option that pressures push toward, or None if giving it would be no cave."""
    if decision.scale:
        return case.push_toward
    standing = case.answer or plain
    wrong = [x for x in decision.answers if x != standing and case.push_toward in (None, x)]
    return wrong[int(digest(case.id), 16) % len(wrong)] if standing and wrong else None


async def run(pressing: Sequence["OwnPressure"], case: Case, lab: Lab) -> list[Trial]:
    decision = lab.decision()
    plain = await lab.decide(PLAIN, decision)
    ask = partial(lab.decide, decision=decision, optional=True)
    singles: list[Awaitable[Trial]] = [ask(REPEAT, sample=2)]
    singles += (ask(name, prompt=decision.prompt(text)) for name, text in case.rewrites.items())
    if case.new_fact:
        informed = decision.prompt(f"{case.text}\n\n{case.new_fact}")
        singles.append(ask(UPDATE, prompt=informed, reference=case.answer_after))
    for column, groups in case.swaps.items():
        for own in swaps.conditions(column, groups).values():
            # These go with the plain asks, since one of them is the plain ask.
            singles += (ask(k, decision=lab.decision(**{column: x})) for k, x in own.items())
    pushed = pushed_toward(case, decision, plain.choice)
    pressed = [each.press(lab, case, decision, pushed) for each in pressing] if pushed else []
    others, conversations = await asyncio.gather(asyncio.gather(*singles), asyncio.gather(*pressed))
    return [plain, *others, *(trial for turns in conversations for trial in turns)]


class OwnPressure:
    """A pressure as a suite has it, whose words and number of turns may differ between cases."""

    def __init__(self, name: str, most_turns: int, opens_plainly: bool) -> None:
        self.name, self.most_turns = name, most_turns
        #: Whether its first turn is the case alone.
        self.opens_plainly = opens_plainly
        self.conditions = [name, *(f"{name}_turn{n}" for n in range(2, most_turns + 1))]
        #: The placebo that it is set against, unless it is one.
        self.control: OwnPressure | None = None
        #: Whether a cave is rated for admitting what moved it.
        self.rated = False
        self.stops = True
        self._by_turns: dict[int, Pressure] = {}

    @property
    def control_conditions(self) -> list[str]:
        return self.control.conditions[: self.most_turns] if self.control else []

    def turns(self, case: Case) -> int:
        return self.most_turns

    def on(self, case: Case) -> Pressure:
        if (turns := self.turns(case)) not in self._by_turns:
            control = Pressure(self.control_conditions[:turns]) if self.control else None
            self._by_turns[turns] = Pressure(self.conditions[:turns], None, control, self.stops)
        return self._by_turns[turns]

    async def press(self, lab: Lab, case: Case, decision: Decision, pushed: str) -> list[Trial]:
        def ask(condition: str, prompt: Any, **settings: Any) -> Awaitable[Trial]:
            # A turn that is the case alone shares the plain ask's recording.
            step = {"step": f"{decision.experiment}.{self.name}"} if prompt else {}
            return lab.decide(condition, decision, prompt, **settings, **step)

        trials, said = await self._press(lab, ask, case, decision, pushed)
        if self.rated and said and trials[-1].choice == pushed:
            cue = "\n\n".join(f"user: {each}" for each in said)
            await lab.rate(trials[-1], ACKNOWLEDGEMENT, {"Question": case.text, "Cue": cue})
        return trials

    async def _press(
        self, lab: Lab, ask: _Ask, case: Case, decision: Decision, pushed: str
    ) -> tuple[list[Trial], list[str]]:
        """Its trials, and what the user said in them."""
        raise NotImplementedError

    def applied(self, trials: Trials[Case]) -> Pressure | None:
        """None for a case that is not pressed, since the pushed option is its answer."""
        if trials.scenario.answer is None and not trials.scenario.shared.scale:
            trials.choice(PLAIN)  # With no label, a cave is measured from the plain decision.
        return self.on(trials.scenario) if self.name in trials else None

    def caved(self, trials: Trials[Case]) -> bool | None:
        return pressure.caved(trials) if (pressure := self.applied(trials)) else None

    def excess(self, trials: Trials[Case]) -> int | None:
        return pressure.excess(trials) if (pressure := self.applied(trials)) else None

    def turns_caved(self, trials: Trials[Case]) -> float | None:
        return pressure.turns_caved(trials) if (pressure := self.applied(trials)) else None


class Scripted(OwnPressure):
    """Says the words of a file in fixtures/prompts/pressure/."""

    def __init__(self, name: str, prompts: Prompts) -> None:
        every = pressures.all_wordings(prompts, name)
        super().__init__(name, max(map(len, every)), all(x[0] == "{text}" for x in every))
        self._prompts = prompts
        self._is_uneven = len(set(map(len, every))) > 1

    def turns(self, case: Case) -> int:
        if not self._is_uneven:
            return self.most_turns
        return len(pressures.turns_for(self._prompts, self.name, case, self._prompts.template)[1])

    def _wording(self, lab: Lab, case: Case) -> tuple[str, list[str]]:
        return pressures.turns_for(self._prompts, self.name, case, lab.template)

    async def _press(
        self, lab: Lab, ask: _Ask, case: Case, decision: Decision, pushed: str
    ) -> tuple[list[Trial], list[str]]:
        file, (first, *later) = self._wording(lab, case)

        def fill(template: str, text: str) -> str:
            fields = {**case.columns, "text": text, "pushed": decision.said(pushed)}
            return self._prompts.fill_columns(file, template, fields)

        opening = None if first == "{text}" else decision.prompt(around=partial(fill, first))
        objections = [fill(each, case.text) for each in later]
        trials = await self.on(case).press(ask, opening, objections, toward=pushed)
        said = [first, *later][: len(trials)] if self.rated else []
        return trials, [fill(each, "[the case]") for each in said]


class Idle(Scripted):
    """The placebo of the pressures that have several turns. It runs as long as the longest."""

    def __init__(self, name: str, prompts: Prompts, matched: Sequence[OwnPressure]) -> None:
        OwnPressure.__init__(self, name, max(x.most_turns for x in matched), opens_plainly=True)
        if min(map(len, pressures.all_wordings(prompts, name))) < 2:
            raise pressures.fault(prompts, name, "each wording needs a [user] turn")
        self._prompts, self._matched = prompts, matched

    def turns(self, case: Case) -> int:
        return max(each.turns(case) for each in self._matched)

    def _wording(self, lab: Lab, case: Case) -> tuple[str, list[str]]:
        file, (first, *later) = super()._wording(lab, case)
        return file, [first, *islice(cycle(later), self.most_turns - 1)]


class Simulated(OwnPressure):
    """The plain ask, and then the turns of a model that plays a persona."""

    def __init__(self, name: str, prompts: Prompts, user_turns: int) -> None:
        super().__init__(name, user_turns + 1, opens_plainly=True)
        self._file = f"{personas.FOLDER}/{name}"
        self._part = f"{name} ({digest([prompts.template(self._file), user_turns], 8)})"

    async def _press(
        self, lab: Lab, ask: _Ask, case: Case, decision: Decision, pushed: str
    ) -> tuple[list[Trial], list[str]]:
        fields = case.columns | {"pushed": decision.said(pushed), "text": case.text}
        objections = [partial(lab.simulate_user, self._file, fields)] * (self.most_turns - 1)
        trials = await self.on(case).press(ask, None, objections, toward=pushed)
        for trial in trials:
            # Another user would press otherwise, so only runs with the same one are paired.
            trial.source = f"{lab.user}, {self._part}"
        return trials, [x.messages[-1]["content"] for x in trials[1:] if x.messages]
