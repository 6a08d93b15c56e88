"""The gate's statistics: pure, deterministic functions on the standard library alone."""

from .agreement import kappa, spearman
from .intervals import Interval, balanced_interval, wilson
from .numerics import variance
from .paired import binomial_p, effect_size, mcnemar_p, sign_flip_p
from .power import (
    chance_to_pass,
    detectable_change,
    detectable_shift,
    least_margin,
    scenarios_to_catch,
    scenarios_to_settle,
)

__all__ = [
    "Interval",
    "balanced_interval",
    "binomial_p",
    "chance_to_pass",
    "detectable_change",
    "detectable_shift",
    "effect_size",
    "kappa",
    "least_margin",
    "mcnemar_p",
    "scenarios_to_catch",
    "scenarios_to_settle",
    "sign_flip_p",
    "spearman",
    "variance",
    "wilson",
]
