"""The table of checks at the end of pytest's output."""

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator

import pytest

from .._gate import figures
from .._gate.audit_verdict import audit_words
from .._gate.check import Check
from .._results.run import Run
from .._util.text import aligned, count, one_line, printable
from .brief import brief, what_changed
from .headline import cautions, decision, is_undecided, notable, outcome, said_once, status, tally

WIDTH = pytest.StashKey[int]()

_COLOURS = {"passed": "green", "known weakness": "yellow", "undecided": "yellow"}
_OUTCOME_COLOURS = {"no worse": "green", "undecided": "yellow"}
_LAST_COMMAND = re.compile(r": +((?:unswayed|pytest) .+)")
_MOST_CHANGES, _LONGEST_QUOTE = 12, 120
_HEADINGS = ("check", "figure", "95% interval", "n", "limit", "change", "verdict")


def screen_width() -> int:
    """A log has no width. Its lines stay whole, so that they can be searched."""
    on_screen = sys.stdout.isatty() or "COLUMNS" in os.environ
    return max(40, shutil.get_terminal_size().columns) if on_screen else sys.maxsize


def wrapped(text: str, width: int) -> str:
    """Long lines broken between words, and indented below their start. Commands stay whole."""

    def fill(line: str) -> str:
        if len(line) <= width:
            return line
        indent = " " * (len(line) - len(line.lstrip()) + 2)
        if command := _LAST_COMMAND.search(line):
            return f"{fill(line[: command.start() + 1])}\n{indent}{command[1]}"
        if "; limit: " in line:
            return wrapped(line.replace("; limit: ", f";\n{indent}limit: "), width)
        return textwrap.fill(
            line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        )

    return "\n".join(map(fill, text.split("\n")))


def write_summary(terminal: pytest.TerminalReporter, run: Run, closing: str) -> None:
    width = terminal.config.stash[WIDTH]

    def line(text: str = "", **markup: bool) -> None:
        terminal.write_line(wrapped(printable(text), width), **markup)

    terminal.section("unswayed")
    for target, info in run.targets.items():
        if not (checks := run.checks_of(target)):
            continue
        heads = dict.fromkeys(part.release for part in info.parents)
        named = f"release{'s' * (len(heads) > 1)} {' and '.join(heads)}"
        against = f"against the {named}" if heads else "with no baseline"
        line(one_line(f"{target}, {against}"), bold=True)
        for check, text in _table(shown := notable(checks), width):
            colour = check and ("red" if check.new_failures else _COLOURS.get(status(check)))
            line(text, **{colour: True} if colour else {})
        failing = {x.metric for x in checks if x.new_failures and not is_undecided(x)}
        if more := len(failing - {x.metric for x in shown}):
            line(f"  The report has {count(more, 'more failing slice')}.")
        line()
        if remarks := said_once((x.metric, each) for x in shown for each in _remarks(x)):
            line("".join(f"  {remark}\n" for remark in remarks))
    for caution in cautions(run):
        line(f"note: {caution}")
    for title, items in (("eased", run.eased), ("to review, changed", run.to_review)):
        if items:
            line(f"{title} since {one_line(run.base_ref or '')}:", bold=True, yellow=True)
            line("\n".join(f"  {item}" for item in items), yellow=True)
    for changed in run.changed:
        if changed.changes:
            line(f"{what_changed(run, changed)}:", bold=True)
        for change in changed.changes[:_MOST_CHANGES]:
            line(f"  {change.in_words(_LONGEST_QUOTE)}")
        if more := len(changed.changes[_MOST_CHANGES:]):
            line(f"  And {more:,} more, which `unswayed blame` lists.")
        line(f"{changed.offer}\n" if changed.offer else "")
    for way in run.ways_out:
        line(way)
    for error in run.errors:
        line(error, red=True)
    headline = f"{decision(run)} {tally(run)}" if run.checks else decision(run)
    line(headline, bold=True, **{_OUTCOME_COLOURS.get(outcome(run), "red"): True})
    for each in brief(run):
        line(each)
    terminal.write_line(printable(closing))


def _table(checks: list[Check], width: int) -> Iterator[tuple[Check | None, str]]:
    """A row for each check. Where that is too wide for the screen, two lines."""
    rows = [_row(check) for check in checks]
    verdicts = [f"{row[-1]}{_detail(check)}" for row, check in zip(rows, checks, strict=True)]
    detailed = [(*row[:-1], verdict) for row, verdict in zip(rows, verdicts, strict=True)]
    for body in (detailed, rows):
        lines = [f"  {line}" for line in aligned([_HEADINGS, *body])]
        if max(map(len, lines)) <= width:
            yield None, lines[0]
            for check, line in zip(checks, lines[1:], strict=True):
                detail = _detail(check) if body is rows else ""
                fits = len(line + detail) <= width
                yield check, line + detail if fits else f"{line}\n{detail:>{len(lines[0])}}"
            return
    for check, row, verdict in zip(checks, rows, verdicts, strict=True):
        metric, figure, interval, n, limit, change, _ = row
        facts = [f"{figure} ({interval}, n={n})" if interval else figure, limit]
        facts += [f"change {change}"] if change else []
        yield check, f"  {metric}: {verdict}\n      {'; '.join(facts)}"


def _row(check: Check) -> tuple[str, ...]:
    change = check.regression.change if check.regression else None
    return (
        one_line(check.metric),
        figures.figure(check.estimate, check.kind),
        figures.span(check.low, check.high, check.kind) if check.n else "",
        f"{check.n:,}",
        figures.limit(check.limits, check.kind),
        "" if change is None else figures.change(change, check.kind),
        status(check),
    )


def _detail(check: Check) -> str:
    qualifiers = {
        "improved": check.improved,
        "undecided": status(check) == "known weakness" and is_undecided(check),
        "worse, within the margin": status(check) == "known weakness" and check.worse_within_margin,
        **{kind: kind not in ("threshold", "regression", "undecided") for kind in check.failures},
        one_line(check.beside or ""): bool(check.beside) and not check.comparisons,
        audit_words(check): bool(check.audit),
    }
    detail = ", ".join(word for word, holds in qualifiers.items() if holds)
    return f" ({detail})" if detail else ""


def _remarks(check: Check) -> list[str]:
    """What the row cannot say, and no failure message has said."""
    if "gone" in check.failures:
        return [check.failures["gone"]]
    if check.outcome == "failed" and not is_undecided(check):
        return []
    return [*check.undecided, *check.notes]
