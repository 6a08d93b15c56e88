"""The shape of unswayed.toml."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from .._util.text import did_you_mean, one_line
from .experiments import Columns, ExperimentConfig, Read, check_experiment_name
from .models import ModelConfig, with_parents
from .validation import MisplacedError, Strict, load_toml

CONFIG_FILE = "unswayed.toml"
MOST_REPEATS = 100
ROLES = ("target", "judge", "second_judge", "rewriter", "decider", "reader", "user")


class Config(Strict):
    format: int = 1
    target: str
    judge: str | None = None
    second_judge: str | None = None
    rewriter: str | None = None
    decider: str | None = None
    reader: str | None = None
    user: str | None = None
    cassettes: str = "cassettes"
    transcripts: bool = True
    #: Lets git have recordings and releases that are made from files which it does not have.
    commit_private: bool = False
    strict: bool = True
    early_stop: bool = False
    skip_unused: bool = False
    models: dict[Annotated[str, Field(min_length=1, max_length=80)], ModelConfig]
    experiments: dict[Annotated[str, AfterValidator(check_experiment_name)], ExperimentConfig] = (
        Field(default_factory=dict)
    )

    #: By experiment, from the `repeats` of its table.
    repeats: dict[str, int] = Field(default_factory=dict)

    _inherit = field_validator("models", mode="before")(with_parents)

    @model_validator(mode="before")
    @classmethod
    def _take_out_repeats(cls, data: Any) -> Any:
        """Any experiment's table can have `repeats`. Only a team's own decision has more."""
        if "repeats" in data:
            raise MisplacedError(["repeats"], "belongs under an [experiments.NAME]")
        if not isinstance(tables := data.get("experiments"), dict):
            return data
        repeated = {k: x for k, x in tables.items() if isinstance(x, dict) and "repeats" in x}
        repeats = {name: table.pop("repeats") for name, table in repeated.items()}
        for name, times in repeats.items():
            if type(times) is not int or not 1 <= times <= MOST_REPEATS:
                wanted = f"must be a whole number from 1 to {MOST_REPEATS}"
                raise MisplacedError(["experiments", name, "repeats"], wanted)
        own = {name: table for name, table in tables.items() if table or name not in repeated}
        return data | {"experiments": own, "repeats": repeats}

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
    known = [*ModelConfig.model_fields, *ExperimentConfig.model_fields, *Columns.model_fields]
    of_read = [field.alias or name for name, field in Read.model_fields.items()]
    return load_toml(root / CONFIG_FILE, Config, [*known, *of_read, "extends"])
