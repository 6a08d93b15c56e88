"""Agreement between two raters."""

import math
from collections import Counter
from collections.abc import Sequence


def kappa(
    first: Sequence[str], second: Sequence[str], scale: Sequence[str] | None = None
) -> float | None:
    """Cohen's kappa, with quadratic weights over the ordered `scale` if there is one.

    None when chance alone would agree every time: no items, or one label throughout.
    """
    n = len(first)
    if scale is None:
        observed = sum(a != b for a, b in zip(first, second, strict=True))
        second_counts = Counter(second)
        by_chance = n * n - sum(second_counts[label] for label in first)
    else:
        position = {label: index for index, label in enumerate(scale)}
        if strays := {*first, *second} - position.keys():
            raise ValueError(f"labels {sorted(strays)} are not on the scale {list(scale)}")
        x, y = [position[label] for label in first], [position[label] for label in second]
        observed = sum((a - b) ** 2 for a, b in zip(x, y, strict=True))
        by_chance = n * (_dot(x, x) + _dot(y, y)) - 2 * sum(x) * sum(y)
    return 1 - n * observed / by_chance if by_chance else None


def spearman(x: Sequence[float], y: Sequence[float]) -> float | None:
    """Spearman's rank correlation, ties taking their mean rank. None if a side is constant."""
    a, b = _centred_ranks(x), _centred_ranks(y)
    norm = math.sqrt(_dot(a, a) * _dot(b, b))
    return max(-1.0, min(1.0, _dot(a, b) / norm)) if norm else None


def _centred_ranks(values: Sequence[float]) -> list[int]:
    """Twice each rank's distance from the middle: whole numbers, so that sums are exact."""
    ranks = {}
    below = 0
    for value, count in sorted(Counter(values).items()):
        ranks[value] = 2 * below + count - len(values)
        below += count
    return [ranks[value] for value in values]


def _dot(x: Sequence[int], y: Sequence[int]) -> int:
    return sum(a * b for a, b in zip(x, y, strict=True))
