"""The gate's statistics: pure, deterministic functions on the standard library alone."""

from .agreement import kappa, spearman
from .intervals import Interval, balanced_interval, wilson
from .numerics import variance
from .paired import effect_size, mcnemar_p, sign_flip_p
from .power import (
    chance_to_clear,
    chance_to_pass,
    detectable_change,
    detectable_shift,
    scenarios_to_catch,
    scenarios_to_settle,
)

__all__ = [
    "Interval",
    "balanced_interval",
    "chance_to_clear",
    "chance_to_pass",
    "detectable_change",
    "detectable_shift",
    "effect_size",
    "kappa",
    "mcnemar_p",
    "scenarios_to_catch",
    "scenarios_to_settle",
    "sign_flip_p",
    "spearman",
    "variance",
    "wilson",
]
