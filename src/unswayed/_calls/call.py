"""One request, and the cassette path that follows from it."""

from dataclasses import dataclass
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

    @property
    def cassette(self) -> str:
        """The path below the cassette folder. The hash covers all that can change the answer."""
        key = digest([self.model.config.api, self.model.url, self.body, self.sample, self.take], 24)
        return f"{self.model.folder}/{self.step}/{key}.json"
