"""Seeded generator of original multiple-choice reasoning questions."""

from unswayed._data.puzzles.assemble import MAX_COUNT, generate

__all__ = ["MAX_COUNT", "generate"]
