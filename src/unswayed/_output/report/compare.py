"""The Compare page's data: the table that `unswayed compare` prints, for the run's targets."""

from dataclasses import asdict
from typing import Any

from ..._calls.prices import money
from ..._gate import figures
from ..._results.run import LATEST, Run
from ..._results.selection import Selection
from ..._results.side_by_side import Cell, Row, table


def choosing_content(run: Run) -> dict[str, Any] | None:
    targets = [name for name in run.targets if run.results_of(name)]
    if len(targets) < 2:
        return None
    found = table([Selection(LATEST, run, targets)])
    return {
        "sides": [
            {
                "target": side.target,
                "cost": None if side.dollars is None else money(side.dollars),
                "time": None if side.seconds is None else f"{side.seconds:.2f} s",
            }
            for side in found.sides
        ],
        "rows": [
            {"metric": row.metric, "cells": [x and _cell(x, row) for x in row.cells]}
            for row in found.rows
        ],
    }


def _cell(cell: Cell, row: Row) -> dict[str, Any]:
    figure, span = (
        figures.figure(cell.estimate, row.kind),
        figures.span(cell.low, cell.high, row.kind),
    )
    return asdict(cell) | {"figure": figure, "span": span}
