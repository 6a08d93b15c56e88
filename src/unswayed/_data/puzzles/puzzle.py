"""What every kind of question produces, before its options are given letters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal

Difficulty = Literal["easy", "medium", "hard"]
DIFFICULTIES: tuple[Difficulty, ...] = ("easy", "medium", "hard")


@dataclass(frozen=True)
class Puzzle:
    question: str
    right: str
    wrong: list[str]


def others(rng: Random, right: str, candidates: Iterable[str]) -> list[str]:
    return rng.sample([candidate for candidate in candidates if candidate != right], 3)


def neighbours(rng: Random, right: int, step: int) -> list[int]:
    """Complete an evenly spaced run of four in which `right` is equally likely to be anywhere."""
    rank = rng.randrange(4)
    return [right + (place - rank) * step for place in range(4) if place != rank]


def other_corners(right: tuple[int, int], slip: tuple[int, int]) -> list[tuple[int, int]]:
    """Get either part or both wrong, so that the right parts are no commoner than the wrong."""
    first, second = right
    wrong_first, wrong_second = first + slip[0], second + slip[1]
    return [(wrong_first, second), (first, wrong_second), (wrong_first, wrong_second)]


NAMES = (
    "Adam", "Aisha", "Alice", "Amir", "Anna", "Ben", "Carlos", "Chloe", "Daniel", "David",
    "Diego", "Elena", "Emma", "Fatima", "Felix", "Grace", "Hannah", "Hassan", "Henry", "Ivan",
    "Jack", "James", "Julia", "Kenji", "Laura", "Leo", "Lucy", "Maria", "Maya", "Mei",
    "Nina", "Noah", "Olivia", "Omar", "Paul", "Peter", "Priya", "Rahul", "Rosa", "Ruth",
    "Sam", "Sara", "Sofia", "Tom", "Victor", "Wei", "Yuki", "Zoe",
)  # fmt: skip


def listed(items: Sequence[str]) -> str:
    """Join two or more items as prose: "x, y and z"."""
    return f"{', '.join(items[:-1])} and {items[-1]}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
