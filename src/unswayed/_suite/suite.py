"""A suite's folder, and where things are in it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .._util.errors import UnswayedError
from .._util.files import reading
from .._util.text import did_you_mean, one_line
from .config import CONFIG_FILE, Config, load_config
from .models import ModelConfig


@dataclass(frozen=True)
class Suite:
    root: Path
    config: Config

    @classmethod
    def load(cls, root: Path) -> Self:
        return cls(root, load_config(root))

    @classmethod
    def find(cls) -> Self:
        """The suite that the current folder is in."""
        here = Path.cwd()
        for folder in (here, *here.parents):
            if (folder / CONFIG_FILE).is_file():
                return cls.load(folder)
        raise UnswayedError(
            f"There is no {CONFIG_FILE} here or above. Change to a suite's folder, or write one "
            "with `unswayed init DIR`."
        )

    @property
    def behaviors(self) -> Path:
        return self.root / "behaviors"

    @property
    def fixtures(self) -> Path:
        return self.root / "fixtures"

    @property
    def prompts(self) -> Path:
        return self.fixtures / "prompts"

    @property
    def judges(self) -> Path:
        return self.root / "judges"

    @property
    def cassettes(self) -> Path:
        return self.root / self.config.cassettes

    @property
    def releases(self) -> Path:
        return self.root / "reports" / "releases"

    @property
    def latest(self) -> Path:
        return self.root / "reports" / "latest"

    @property
    def case_files(self) -> list[Path]:
        """The files of the suite's own experiments, which may lie outside it."""
        return [self.root / each.cases for each in self.config.experiments.values()]

    def model_config(self, name: str) -> ModelConfig:
        if name not in self.config.models:
            hint = did_you_mean(name, self.config.models)
            raise UnswayedError(f"{CONFIG_FILE} has no [models.{one_line(name)}].{hint}")
        return self.config.models[name]


def file_digest(path: Path) -> str:
    """A hash of a file that is the same in a checkout with CRLF line endings."""
    with reading(path):
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


def is_source(path: Path) -> bool:
    """Whether a file is one that a person wrote, rather than a tool's by-product."""
    return path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
