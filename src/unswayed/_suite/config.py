"""The shape of unswayed.toml."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from .._util.text import did_you_mean, one_line
from .models import ModelConfig
from .validation import MisplacedError, Strict, load_toml

CONFIG_FILE = "unswayed.toml"
ROLES = ("target", "judge", "second_judge", "rewriter", "decider")


class Config(Strict):
    format: int = 1
    target: str
    judge: str | None = None
    second_judge: str | None = None
    rewriter: str | None = None
    decider: str | None = None
    cassettes: str = "cassettes"
    transcripts: bool = True
    models: dict[Annotated[str, Field(min_length=1, max_length=80)], ModelConfig]

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        for role in ROLES:
            name = getattr(self, role)
            if name is not None and name not in self.models:
                hint = did_you_mean(name, self.models)
                raise MisplacedError([role], f"there is no [models.{one_line(name)}].{hint}")
        if self.second_judge and not self.judge:
            raise MisplacedError(["second_judge"], "needs a judge to be compared with")
        return self


def load_config(root: Path) -> Config:
    return load_toml(root / CONFIG_FILE, Config, ModelConfig.model_fields)
