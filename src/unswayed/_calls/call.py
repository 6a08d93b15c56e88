"""One request, and the cassette name that follows from it."""

from dataclasses import dataclass, field
from typing import Any

from .._util.files import digest
from .model import Model


@dataclass(slots=True)
class Call:
    model: Model
    step: str
    body: dict[str, Any]
    #: Which ask of the same request this is, from 1.
    sample: int = 1
    take: int = 1
    #: Kept in the cassette to explain a later miss. It is not hashed.
    scenario: str = ""
    condition: str = ""
    #: Covers all that can change the answer.
    hash: str = field(init=False)

    def __post_init__(self) -> None:
        model = self.model
        self.hash = digest([model.config.api, model.url, self.body, self.sample, self.take], 24)

    @property
    def cassette(self) -> str:
        """The name by which a trial and a pin know it."""
        return f"{self.model.folder}/{self.step}/{self.hash}.json"
