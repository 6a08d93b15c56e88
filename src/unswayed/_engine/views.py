"""How the report shows an experiment. Views are plain data, and no run or release stores them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Literal, TypeVar

_Value = TypeVar("_Value")
#: A mapping, or a function from the run's conditions to one.
Given = Mapping[str, _Value] | Callable[[Sequence[str]], Mapping[str, _Value]]
ChartKind = Literal["bars", "holding", "lines", "splits", "spread"]
Row = str | tuple[str, ...] | None


@dataclass(frozen=True)
class Chart:
    kind: ChartKind | Literal["matrix"]
    title: str
    rows: Given[Row] = field(default_factory=dict)
    caption: str = ""
    rubric: str | None = None
    levels: Sequence[str] = ()


@dataclass(frozen=True)
class Views:
    """The arguments of `Experiment.describe`, and the charts in the order declared."""

    question: str = ""
    titles: Given[str] = field(default_factory=dict)
    notes: Given[str] = field(default_factory=dict)
    controls: Given[str] | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    setting: Sequence[str] = ()
    checklist: str | None = None
    trim: bool = False
    charts: Sequence[Chart] = ()

    def of(self, conditions: Sequence[str]) -> "Views":
        """For one run: with every function called, and every pattern matched."""

        def called(given: Given[_Value]) -> dict[str, _Value]:
            return dict(given(conditions) if callable(given) else given)

        def matched(given: Given[str]) -> dict[str, str]:
            found: dict[str, str] = {}
            for key, value in called(given).items():
                for each in conditions:
                    if each == key or fnmatchcase(each, key):
                        found.setdefault(each, value)
            return found

        first = {"*": conditions[0]} if conditions else {}
        return replace(
            self,
            titles=matched(self.titles),
            notes=matched(self.notes),
            controls=matched(first if self.controls is None else self.controls),
            charts=[replace(each, rows=called(each.rows)) for each in self.charts],
        )
