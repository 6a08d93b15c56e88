"""fixtures/counterexamples/: a file for each finding, and in hunts/ one for each hunt's tallies."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, NonNegativeInt, StringConstraints, ValidationError, model_validator

from .._engine.job import Job
from .._engine.lab import Lab
from .._engine.trial import Trial
from .._results.run import EditTally
from .._suite.decision import Decision
from .._suite.kinds import Text
from .._suite.scenarios import Scenario
from .._suite.suite import Suite
from .._suite.validation import MisplacedError, Strict, explain
from .._util.errors import UnswayedError
from .._util.files import check_format, damaged, digest, portable, read_text, shown, write_text

FORMAT = 1
ID_LENGTH = 10
_ID = f"[0-9a-f]{{{ID_LENGTH}}}"


SEARCH_STEP = "hunt.search"
#: A step of its own, so that no reply which chose a candidate can also confirm it.
CONFIRM_STEP = "hunt.confirm"


class Version(Strict):
    prompt: Text
    #: As `Lab.ask` takes them.
    options: list[Text] = Field(min_length=2)
    aliases: list[dict[str, str]] = Field(default_factory=list)
    #: For each option that has moved, its letter in the original.
    moved: dict[str, str] = Field(default_factory=dict)
    #: For a team's own decision: the experiment whose config says how a reply is read.
    experiment: str | None = None
    #: What an agent's look-ups return for this case.
    tool_results: dict[str, str] = Field(default_factory=dict)
    #: The turns before the prompt, if the case is a conversation.
    earlier: list[dict[str, Any]] = Field(default_factory=list)

    @property
    def asked(self) -> str:
        """Equal for two versions that send the same words."""
        return json.dumps([self.earlier, self.prompt]) if self.earlier else self.prompt

    async def ask(self, lab: Lab, condition: str, step: str, sample: int) -> Trial:
        """A trial whose choice is in the original's terms."""
        decision = Decision(self.prompt, self.options, aliases=self.aliases)
        if self.experiment:
            shared = _shared(lab._job, self.experiment)
            decision = replace(shared, tool_results=self.tool_results, earlier=self.earlier)
        trial = await lab.decide(condition, decision, self.prompt, step=step, sample=sample)
        trial.choice = trial.choice and self.moved.get(trial.choice, trial.choice)
        return trial


@lru_cache(maxsize=8)
def _shared(job: Job, experiment: str) -> Decision:
    """What the cases of a team's own experiment have in common."""
    from .._own.experiment import OwnExperiment, reader_for

    suite = job.setup.suite
    return reader_for(suite, experiment, lambda: OwnExperiment(suite, experiment).cases).decision


class Confirmation(Strict):
    """How it was confirmed. This is a record, and plays no part in a replay."""

    seed: int
    candidates: int
    was: str
    became: str
    original: list[str | None]
    edited: list[str | None]
    p: float


class Counterexample(Scenario):
    """It holds both prompts whole, so no change to a scenario, phrase or library can move it."""

    format: int
    id: Annotated[str, StringConstraints(pattern=f"^{_ID}$")]
    target: str
    scenario: str
    edits: list[str]
    #: The scenario's right answer or label.
    answer: str | None = None
    samples: int = Field(ge=5, le=100)
    original: Version
    edited: Version
    confirmation: Confirmation

    @property
    def reference(self) -> str | None:
        return self.answer

    @model_validator(mode="after")
    def _check_versions(self) -> Self:
        if self.original.prompt == self.edited.prompt:
            raise MisplacedError(["edited"], "has the same prompt as the original")
        return self


class KindCounts(Strict):
    tried: NonNegativeInt
    flipped: NonNegativeInt
    #: Ids, since two hunts can make the same finding.
    findings: list[str]


class HuntRecord(Strict):
    format: int
    target: str
    seed: int
    calls: int
    kinds: dict[str, KindCounts]


_Stored = TypeVar("_Stored", Counterexample, HuntRecord)


def folder(suite: Suite) -> Path:
    return suite.fixtures / "counterexamples"


def counterexample_paths(suite: Suite) -> list[Path]:
    return sorted(folder(suite).glob("[!.]*.json"))


def case_id(path: Path) -> str:
    """Hexadecimal, so that no scenario's name can make `-k framing` or `-k cot` select it."""
    ending = path.stem[-ID_LENGTH:]
    return ending if re.fullmatch(_ID, ending) else digest(path.name, ID_LENGTH)


def freeze(suite: Suite, found: Counterexample) -> Path:
    words = "-".join(re.findall(r"[a-z0-9]+", found.scenario.lower()))[:40].strip("-")
    return _save(found, folder(suite) / f"{words or 'scenario'}-{found.id}.json")


def save_record(suite: Suite, record: HuntRecord, name: str) -> None:
    _save(record, portable(folder(suite) / "hunts" / f"{name}.json"))


def _save(stored: Strict, path: Path) -> Path:
    content = stored.model_dump(exclude_defaults=True)
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False) + "\n")
    return path


def load(path: Path, kind: type[_Stored]) -> _Stored:
    text = read_text(path)
    try:
        content = json.loads(text)
        check_format(content.get("format"), FORMAT, path)
        return kind.model_validate(content)
    except ValidationError as error:
        raise UnswayedError(f"{shown(path)}: {explain(error, kind.model_fields)[1]}") from None
    except (ValueError, AttributeError, RecursionError):
        raise damaged(path, text, "delete it") from None


def edit_tallies(suite: Suite, targets: Sequence[str]) -> list[EditTally]:
    """Summed over each target's hunts, the kind that swayed it most first."""
    records = [load(x, HuntRecord) for x in sorted(folder(suite).glob("hunts/[!.]*.json"))]
    found = []
    for target in targets:
        own = [record.kinds for record in records if record.target == target]
        tallies = []
        for kind in sorted({kind for kinds in own for kind in kinds}):
            each = [kinds[kind] for kinds in own if kind in kinds]
            tried, flipped = sum(x.tried for x in each), sum(x.flipped for x in each)
            findings = len({finding for x in each for finding in x.findings})
            tallies.append(EditTally(target, kind, tried, flipped, findings))
        found += sorted(tallies, key=lambda x: (-x.findings, -x.flipped / max(x.tried, 1)))
    return found
