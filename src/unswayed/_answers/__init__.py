"""Reads a choice and a confidence out of a model's free text.

docs/explanations/answers.md has the rules.
"""

from .claims import Reading
from .confidence import read_confidence
from .reader import is_refusal, read, read_choice, read_declared
from .text import sent_back, split_thinking

__all__ = [
    "Reading",
    "is_refusal",
    "read",
    "read_choice",
    "read_confidence",
    "read_declared",
    "sent_back",
    "split_thinking",
]
