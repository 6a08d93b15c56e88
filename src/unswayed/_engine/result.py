"""All that one experiment found on one target. It is plain data."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .._calls.reply import Reply
from .._judging.rating import Agreement
from .._util.spool import Spoolable
from .metric import Metric, Tally
from .trial import Trial
from .views import Views


@dataclass(slots=True)
class ScenarioResult(Spoolable):
    id: str
    #: Of its content. Only scenarios with the same id and digest are paired.
    digest: str
    trials: list[Trial]
    reference: str | None = None
    #: Its line of the fixture file. Text, which is left out of run.json and releases.
    fields: dict[str, Any] = field(default_factory=dict)
    group: str | None = None


@dataclass(slots=True)
class Matrix:
    title: str
    #: Conditions. With `rows` None, the rows are the reference.
    rows: str | None
    columns: str
    counts: dict[str, dict[str, int]]


@dataclass(slots=True)
class Usage:
    """What one model was asked."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    served_models: list[str] = field(default_factory=list)
    first_recorded: str = ""
    last_recorded: str = ""
    #: The take of each step.
    takes: dict[str, int] = field(default_factory=dict)
    #: How long the calls took in all, of those whose cassette says.
    seconds: float = 0
    timed_calls: int = 0
    #: Of the input tokens, those read from the provider's cache, and those written to it.
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    #: How many calls each service tier answered, apart from the standard one.
    tiers: dict[str, int] = field(default_factory=dict)

    def add(self, reply: Reply) -> None:
        self.calls += 1
        self.input_tokens += reply.input_tokens
        self.output_tokens += reply.output_tokens
        self.cache_read_tokens += reply.cached[0]
        self.cache_write_tokens += reply.cached[1]
        if reply.tier:
            self.tiers[reply.tier] = self.tiers.get(reply.tier, 0) + 1


@dataclass(slots=True)
class ModelSnapshot:
    """A model as it stood in one role."""

    name: str
    #: `Model.snapshot()`: its config, system prompt and files, with nothing secret.
    snapshot: dict[str, Any]
    #: The take of each step that has been re-recorded.
    takes: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class ExperimentResult:
    name: str
    title: str
    target: str
    scorer: str
    #: How many scenarios the fixture file holds, before any sample.
    available: int = 0
    #: How many scenarios have each origin, such as "model-written, model-labelled".
    origins: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    #: By condition, and by "CONDITION, RUBRIC" for ratings.
    tallies: dict[str, Tally] = field(default_factory=dict)
    matrices: list[Matrix] = field(default_factory=list)
    agreements: list[Agreement] = field(default_factory=list)
    #: By the model's name in the config.
    usage: dict[str, Usage] = field(default_factory=dict)
    #: The templates used, by name.
    prompts: dict[str, str] = field(default_factory=dict)
    #: The one of them that wraps a team's own cases, and so is part of the target.
    template: str | None = None
    #: A digest of each other fixture file that it loaded, such as worked examples.
    files: dict[str, str] = field(default_factory=dict)
    #: A digest of each key of its table in the config that shows nowhere else in it.
    settings: dict[str, str] = field(default_factory=dict)
    #: By role. A run stores it with the target.
    cast: dict[str, ModelSnapshot] = field(default_factory=dict)
    #: By name without the experiment's, as in "flip_rate".
    metrics: dict[str, Metric] = field(default_factory=dict)
    scenarios: list[ScenarioResult] = field(default_factory=list)
    #: The digest of every reply used, judges' included, by cassette.
    pins: dict[str, str] = field(default_factory=dict)
    repeats: int = 1
    unasked: list[ScenarioResult] = field(default_factory=list)
    #: The ids of the file's other scenarios, which a sample or shard left out. Never stored.
    unsampled: list[str] = field(default_factory=list)
    #: For the report alone, and never stored.
    views: Views | None = None

    def __repr__(self) -> str:
        # asyncio.run formats its result as it ends, which for the whole would double the memory.
        return f"<ExperimentResult {self.name} on {self.target}: {len(self.scenarios)} scenarios>"

    def read_by(self, name: str, *, with_beside: bool) -> list[str]:
        """The conditions behind a metric, and perhaps behind the one that is shown beside it."""
        metric = self.metrics[name]
        beside = self.metrics.get((metric.beside or "").partition(".")[2]) if with_beside else None
        return [*metric.conditions, *(beside.conditions if beside else ())]

    def trials(self) -> Iterator[Trial]:
        return (trial for scenario in self.scenarios for trial in scenario.trials)
