"""The noise floor: how often an answer changes when nothing else does."""

from typing import Any

from unswayed import Experiment, Trials


def measure_noise(experiment: Experiment[Any], plain: str, title: str) -> None:
    """Add `noise_floor`, to an experiment whose condition "repeat" asks `plain` again."""

    def noise_floor(trials: Trials[Any]) -> bool:
        return trials.choice("repeat") != trials.choice(plain)

    noise_floor.__doc__ = title
    experiment.metric("rate", better="lower", noise_floor=True)(noise_floor)
