"""The command line's --sway options, checked."""

import re
from dataclasses import dataclass
from typing import Self

import pytest

from .._calls.budget import Budget
from .._engine.setup import Scope, Setup
from .._engine.sources import Live
from .._suite.private import shows_text
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from . import argument_path

_SELECTING_OPTIONS = "keyword markexpr deselect ignore ignore_glob lf stepwise"


@dataclass(frozen=True)
class Settings:
    targets: list[str]
    record: bool
    rerecord: bool
    pilot: bool
    strict: bool
    #: Whether to ask every scenario, even where the config allows an early stop.
    full: bool
    transcripts: bool
    baseline: str | None
    base_ref: str | None
    shard: tuple[int, int] | None
    max_dollars: float | None
    max_calls: int | None
    #: Whether the command line may leave some of behaviors/ out.
    selective: bool

    @classmethod
    def read(cls, config: pytest.Config, suite: Suite) -> Self:
        option = config.option
        record = option.sway_record or option.sway_rerecord
        if option.sway_shard and not record:
            raise UnswayedError("--sway-shard divides a recording. Add --sway-record.")
        for flag, value in (("budget", option.sway_budget), ("max-calls", option.sway_max_calls)):
            if value is not None and not value >= 0:
                raise UnswayedError(f"--sway-{flag} cannot be {value}.")
        paths = {argument_path(config, argument) for argument in config.args}
        whole = bool(paths & {suite.root, suite.behaviors})
        return cls(
            targets=list(dict.fromkeys(option.sway_target or [suite.config.target])),
            record=record,
            rerecord=option.sway_rerecord,
            pilot=not option.sway_no_pilot,
            strict=option.sway_strict or suite.config.strict,
            full=option.sway_full,
            transcripts=shows_text(suite) and not option.sway_no_transcripts,
            baseline=option.sway_baseline,
            base_ref=option.sway_base_ref,
            shard=_shard(option.sway_shard) if option.sway_shard else None,
            max_dollars=option.sway_budget,
            max_calls=option.sway_max_calls,
            selective=not whole
            or any(getattr(option, x, None) for x in _SELECTING_OPTIONS.split()),
        )

    def setups(self, suite: Suite) -> dict[str, Setup]:
        live = Live(Budget(self.max_calls, self.max_dollars), self.pilot) if self.record else None
        setups = {x: Setup.of(suite, x, live, rerecord=self.rerecord) for x in self.targets}
        for setup in setups.values():
            setup.scope = Scope(self.shard)
        return setups


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UnswayedError(f"--sway-shard {text}: write it as 2/4, for the second of four.")
    return int(match[1]), int(match[2])
