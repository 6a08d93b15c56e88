"""Hypothesis composes sets of edits. One that flips an answer then loses each that it can."""

import runpy
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Self, TypeVar

from hypothesis import given, settings
from hypothesis import strategies as st

from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import shown
from .._util.text import one_line
from .draft import Draft
from .edits import DraftEdit, Edit

OWN_EDITS_FILE = "hunt_edits.py"
#: The sets of edits drawn for one scenario.
EXAMPLES = 9
_BYTES_A_DRAW = 8192
_Drawn = TypeVar("_Drawn")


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
        by_kind: dict[str, st.SearchStrategy[DraftEdit]] = {
            kind: st.sampled_from([x for x in changes if x.kind == kind])
            for kind in dict.fromkeys(x.kind for x in changes)
        }
        for kind, strategy in self.own.items():
            by_kind[kind] = by_kind.get(kind, st.nothing()) | strategy.map(partial(self._own, kind))
        kinds = (st.tuples(st.booleans(), each) for each in by_kind.values())
        with _blamed_on(self.path):
            sets = _draw(st.tuples(*kinds), random)
        for drawn in sets:
            best: list[DraftEdit] | None = [change for wanted, change in drawn if wanted]
            if best and flips(best):
                while best:
                    fewer = ([each for each in best if each is not gone] for gone in best)
                    best = next(filter(flips, list(fewer)), None)
                return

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


def _draw(strategy: st.SearchStrategy[_Drawn], random: Random) -> list[_Drawn]:
    """Examples that depend on the seed alone, so that a hunt can resume.

    Hypothesis's own search goes by the clock and by the modules that happen to be imported. Both
    differ between a live call and a replayed one. Its entry for fuzzers takes our bytes instead.
    """
    examples: list[_Drawn] = []

    @settings(database=None, deadline=None)
    @given(strategy)
    def keep(example: _Drawn) -> None:
        examples.append(example)

    for _ in range(EXAMPLES):
        keep.hypothesis.fuzz_one_input(random.randbytes(_BYTES_A_DRAW))  # type: ignore[attr-defined]
    return examples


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
