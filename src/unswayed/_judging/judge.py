"""A model that rates texts, through recorded calls like any other."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .._calls.call import Call
from .._calls.calls import Calls
from .._calls.model import Model
from .._calls.takes import Takes
from .._suite.prompts import Prompts
from .._util.files import digest
from .admission import assess
from .rating import Agreement, titled
from .rubric import Rubric, load_check_set
from .verdict import UnusableVerdictError, Verdict, read_verdict, verdict_schema

#: Starts the step of every call to a judge.
JUDGE_STEP = "judge."
_PROMPT = "prompt"


@dataclass
class Judge:
    model: Model
    takes: Takes
    calls: Calls
    folder: Path

    def __post_init__(self) -> None:
        self._prompts = Prompts(self.folder)
        self._sources: dict[str, str] = {}

    def source(self, name: str, rubric: Rubric) -> str:
        """Names all that a score from this judge depends on."""
        if name not in self._sources:
            setup = digest(
                [self.model.url, self.model.body([]), self._prompts.template(_PROMPT)], 8
            )
            self._sources[name] = f"judge {self.model.id} ({setup}), {name} ({rubric.digest})"
        return self._sources[name]

    async def rate(
        self, name: str, rubric: Rubric, context: Mapping[str, str], text: str, scenario: str
    ) -> Verdict | str:
        """The verdict, or the reason that there is none."""
        fields = {
            "question": rubric.question,
            "guidance": rubric.guidance.strip(),
            "levels": "\n".join(f"{level}: {anchor}" for level, anchor in rubric.levels.items()),
            "checklist": rubric.checklist or "(none)",
            "context": titled(context),
            # A text cannot hold its own hash, so it cannot close its own quotation.
            "boundary": digest(text, 12),
            "text": text,
        }
        body = self.model.body(
            self._prompts.messages(_PROMPT, fields), schema=verdict_schema(rubric)
        )
        step = JUDGE_STEP + name
        call = Call(self.model, step, body, take=self.takes.of(step), scenario=scenario)
        _, reply = await self.calls.get(call)
        try:
            return read_verdict(reply, rubric, text)
        except UnusableVerdictError as error:
            return str(error)

    async def check(self, name: str, rubric: Rubric) -> Agreement:
        """The judge's agreement with the rubric's labelled check set."""
        cases = load_check_set(self.folder, name, rubric)
        verdicts = await asyncio.gather(
            *(self.rate(name, rubric, case.context, case.text, case.id) for case in cases)
        )
        return assess(self.model.name, name, rubric, cases, verdicts)
