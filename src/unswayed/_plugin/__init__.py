"""The pytest plugin. `entry` loads in every project; the rest only in a suite."""

from pathlib import Path

import pytest


def argument_path(config: pytest.Config, argument: str) -> Path:
    return (config.invocation_params.dir / argument.partition("::")[0]).resolve()
