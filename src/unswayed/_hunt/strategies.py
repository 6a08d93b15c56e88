"""Hypothesis composes the edits, and shrinks a set that flips an answer."""

import math
import runpy
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Self
from unittest.mock import patch

from hypothesis import Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample
from hypothesis.internal.conjecture import engine, providers

from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import shown
from .._util.text import one_line
from .draft import Draft
from .edits import DraftEdit, Edit

OWN_EDITS_FILE = "hunt_edits.py"
#: For one scenario. Hypothesis starts with the simplest, which is no edit at all.
EXAMPLES = 10

_SETTINGS = settings(
    max_examples=EXAMPLES,
    database=None,
    deadline=None,
    derandomize=False,
    phases=[Phase.generate, Phase.shrink],
    verbosity=Verbosity.quiet,
)


class _Abort(BaseException):
    """Carries an error past Hypothesis, which would take it for a failure and shrink it."""


@dataclass(frozen=True)
class Explorer:
    """Offers sets of changes to a test until one passes it, then ever smaller ones."""

    path: Path
    #: The suite's own strategies of `Edit`, by kind.
    own: Mapping[str, st.SearchStrategy[object]]

    @classmethod
    def load(cls, suite: Suite) -> Self:
        path = suite.root / OWN_EDITS_FILE
        with _blamed_on(path):
            own = runpy.run_path(str(path)).get("EDITS") if path.exists() else {}
        if not isinstance(own, dict) or not all(
            isinstance(kind, str) and isinstance(strategy, st.SearchStrategy)
            for kind, strategy in own.items()
        ):
            raise UnswayedError(
                f"{shown(path)}: must set EDITS to a dict from the name of each kind of edit to a "
                "Hypothesis strategy of unswayed.Edit."
            )
        return cls(path, own)

    def __call__(
        self, changes: Sequence[DraftEdit], flips: Callable[[list[DraftEdit]], bool], random: Random
    ) -> None:
        def condition(drawn: Sequence[tuple[bool, DraftEdit]]) -> bool:
            try:
                return flips([change for wanted, change in drawn if wanted])
            except Exception as error:
                raise _Abort from error

        by_kind: dict[str, st.SearchStrategy[DraftEdit]] = {
            kind: st.sampled_from([x for x in changes if x.kind == kind])
            for kind in dict.fromkeys(x.kind for x in changes)
        }
        for kind, strategy in self.own.items():
            by_kind[kind] = by_kind.get(kind, st.nothing()) | strategy.map(partial(self._own, kind))
        # A switch for each kind keeps the shape fixed, so that any one edit can be shrunk away.
        sets = st.tuples(*(st.tuples(st.booleans(), each) for each in by_kind.values()))
        try:
            with _repeatable(), _blamed_on(self.path), suppress(NoSuchExample):
                find(sets, condition, settings=_SETTINGS, random=random)
        except _Abort as abort:
            raise abort.__cause__ or abort from None

    def _own(self, kind: str, edit: object) -> DraftEdit:
        if not isinstance(edit, Edit):
            raise TypeError(f"the strategy {kind} must give Edit, not {type(edit).__name__}")

        def apply(draft: Draft) -> Draft:
            with _blamed_on(self.path):
                text = edit.change(draft.text)
                if not isinstance(text, str) or not text.strip():
                    raise TypeError(f"the edit {edit.name} must return the edited text")
                if text != edit.change(draft.text):
                    raise ValueError(f"the edit {edit.name} must give the same text each time")
            return replace(draft, text=text)

        return DraftEdit(kind, str(edit.name), apply)


@contextmanager
def _repeatable() -> Iterator[None]:
    """Makes the path depend on the seed and the replies alone, so that a hunt can resume.

    Hypothesis stops shrinking by the clock, and draws constants from the modules that happen to be
    imported. Both differ between a live call and a replayed one, and neither has a setting.
    """
    with (
        patch.object(engine, "MAX_SHRINKING_SECONDS", math.inf),
        patch.object(providers.HypothesisProvider, "_maybe_draw_constant", lambda *_, **__: None),
    ):
        yield


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not path.exists():
            raise
        frames = traceback.extract_tb(error.__traceback__)
        line = "".join([f":{x.lineno}" for x in frames if x.filename == str(path)][-1:])
        cause = one_line(f"{type(error).__name__}: {error}")
        raise UnswayedError(f"{shown(path)}{line}: {cause}") from None
