"""One request, and the cassette name that follows from it."""

from dataclasses import dataclass, field
from typing import Any

from .._util.files import digest
from .model import AFTER, Model

#: How the step of a tool's result starts. It is stored like a reply, but no model gave it.
LOOK_UP_STEP = "look-up."


@dataclass(slots=True)
class Call:
    model: Model
    step: str
    body: dict[str, Any]
    #: Which ask of the same request this is, from 1.
    sample: int = 1
    take: int = 1
    #: Kept in the cassette to explain a later miss. It is hashed only for a target with state.
    scenario: str = ""
    condition: str = ""
    #: In a plan, how many calls like it may be made, as the steps of a tool loop are.
    times: int = 1
    #: Covers all that can change the answer.
    hash: str = field(init=False)

    def __post_init__(self) -> None:
        model = self.model
        # A session cannot fork, so no two conversations share a turn.
        own = [self.scenario, self.condition] if model.keeps_state else []
        request = [model.config.api, model.url, self.body, self.sample, self.take]
        self.hash = digest(request + own, 24)

    @property
    def after(self) -> str | None:
        """For a target that keeps state, the id of the reply that this call follows."""
        return self.body.get(AFTER) if self.model.keeps_state else None

    @property
    def cassette(self) -> str:
        """The name by which a trial and a pin know it."""
        return f"{self.model.folder}/{self.step}/{self.hash}.json"
