"""The run in Markdown, short enough for a pull-request comment."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from .._gate import figures
from .._gate.audit_verdict import audit_words
from .._gate.check import Check
from .._results.run import Run
from .._util.text import count, one_line, printable
from .brief import brief, what_changed
from .headline import (
    cautions,
    decision,
    is_undecided,
    notable,
    said_once,
    status,
    tally,
    worst_first,
)

SUMMARY_FILE = "summary.md"

# GitHub refuses a longer comment than 65,536 characters.
_MOST_CHARS = 60_000
_MOST_LIST_CHARS = 15_000
_MOST_ERROR_CHARS = 4_000
_MOST_CHANGES, _LONGEST_QUOTE = 25, 200
_OWN_CODE = re.compile(r"`((?:unswayed|pytest) [^`]*)`")


def summary(run: Run) -> str:
    opening = [f"### Unswayed: {inert(decision(run))}"]
    if run.checks:
        opening += [*map(_sentence, brief(run)), tally(run)]
    if run.incomplete:
        opening.append(f"**Not the whole suite**: {', and '.join(run.incomplete)}.")
    if run.errors or run.next_step:
        opening.append(_errors(run.errors, run.next_step))
    checks = notable(run.checks)
    failing = [check for check in checks if check.new_failures and not is_undecided(check)]
    others = [f"The test {test} failed." for test in run.other_failures]
    improved = [check for check in checks if check.improved and not check.new_failures]
    undecided = [
        (_named(run, x), " ".join([*x.undecided, figures.left_out(x)]))
        for x in checks
        if is_undecided(x) and x.comparisons
    ]
    worse = [x for x in checks if x.worse_within_margin and not x.new_failures]
    sections = [
        *opening,
        *_since_base_ref(run),
        *_listed("Failing", [*(_failure(run, x) for x in failing), *others]),
        *_what_changed(run),
        *_listed("Undecided", said_once(undecided)),
        *(block(printable(way)[:_MOST_ERROR_CHARS]) for way in run.ways_out),
        *_listed("Worse, within the margin", [_moved(run, check) for check in worse]),
        *_listed("Improved", [_moved(run, check) for check in improved]),
        *_listed("Notes", cautions(run)),
        *(_table(run, target) for target in run.targets if run.checks_of(target)),
    ]
    while sum(len(section) + 2 for section in sections) > _MOST_CHARS:
        sections[-2:] = ["The rest is in the report."]
    return "\n\n".join(sections) + "\n"


def _errors(errors: Sequence[str], next_step: str | None) -> str:
    text = "\n".join(errors)
    cut = "\n... The rest is in the log." if len(text) > _MOST_ERROR_CHARS else ""
    lines = [printable(text)[:_MOST_ERROR_CHARS] + cut, one_line(next_step or "", 1000)]
    return block("\n".join(filter(None, lines)))


def _since_base_ref(run: Run) -> list[str]:
    if run.base_ref is None:
        return []
    ref = inert(run.base_ref)
    sections = _listed(f"Eased since {ref} ({len(run.eased):,})", run.eased)
    if not sections and not run.errors:
        sections = [f"No limit, check or scenario was eased since {ref}."]
    title = f"Read the diff: these files changed since {ref}, and can decide the verdict"
    return sections + _listed(title, run.to_review)


def _what_changed(run: Run) -> Iterator[str]:
    for changed in run.changed:
        # A prompt's own words could pass for the summary's, so they stand apart as code.
        lines = [x.in_words(_LONGEST_QUOTE) for x in changed.changes[:_MOST_CHANGES]]
        if more := len(changed.changes[_MOST_CHANGES:]):
            lines.append(f"And {more:,} more, which are in run.json.")
        offer = printable(changed.offer)[:_MOST_ERROR_CHARS]
        if text := "\n\n".join(filter(None, ["\n".join(lines), offer])):
            yield f"#### {inert(what_changed(run, changed))}\n\n{block(text)}"


def _listed(title: str, items: Sequence[str]) -> list[str]:
    lines = [f"- {_sentence(item)}" for item in items]
    lines = lines[: bisect(list(accumulate(map(len, lines))), _MOST_LIST_CHARS)]
    if more := len(items) - len(lines):
        lines.append(f"- **And {more:,} more**, which are in `run.json`.")
    return [f"#### {title}\n\n" + "\n".join(lines)] if lines else []


def _sentence(text: str) -> str:
    """Messages mark a command with backticks, which would only clutter it here."""
    return inert(_OWN_CODE.sub(r'"\1"', text))


def _named(run: Run, check: Check) -> str:
    return f"{check.metric} on {one_line(check.target)}" if len(run.targets) > 1 else check.metric


def _failure(run: Run, check: Check) -> str:
    figure = "" if check.estimate is None else f" is {figures.with_interval(check)}"
    said = [*check.new_failures.values(), *filter(None, [figures.left_out(check)])]
    return f"{_named(run, check)}{figure}{'.' if figure else ':'} {' '.join(said)}"


def _moved(run: Run, check: Check) -> str:
    found = next((x for x in check.comparisons if x.worse_within_margin), check.comparisons[0])
    change = f"{figures.change(found.change or 0, check.kind)} since {found.release}"
    return f"{_named(run, check)} is {figures.with_interval(check)}, a change of {change}."


def _table(run: Run, target: str) -> str:
    checks = worst_first(run.checks_of(target))
    baseline = " and ".join(dict.fromkeys(x.release for x in run.targets[target].parents))
    against = f"against {inert(baseline)}" if baseline else "with no baseline"
    lines = [
        f"#### Target: {inert(target)}, {against}",
        "",
        f"<details><summary>{count(len(checks), 'check')} in a table</summary>",
        "",
        "| check | verdict | figure | 95% interval | n | limit | change |",
        "|---|---|--:|--:|--:|---|--:|",
        *(f"| {' | '.join(_cells(check))} |" for check in checks),
        "",
        "</details>",
    ]
    return "\n".join(lines)


def _cells(check: Check) -> list[str]:
    change = check.regression.change if check.regression else None
    verdict = f"**{status(check)}**" if check.new_failures else status(check)
    verdict += ", undecided" * (verdict == "known weakness" and is_undecided(check))
    verdict += f" ({cell(audit_words(check))})" if check.audit else ""
    near = f" ({figures.near_limit(check)})" if check.straddles_its_limit else ""
    return [
        cell(check.metric) + (f" ({cell(check.beside)})" if check.beside else ""),
        verdict,
        figures.figure(check.estimate, check.kind),
        figures.span(check.low, check.high, check.kind) if check.n else "",
        f"{check.n:,}",
        figures.limit(check.limits, check.kind) + near,
        "" if change is None else figures.change(change, check.kind),
    ]


# A backslash stops neither a mention nor a link, but a code span stops everything. So all that is
# not plainly a word or a number goes in one.
_PLAIN = re.compile(
    r"""\(? "? ( [A-Za-z]+ (-[A-Za-z]+)* ('s)? | ([np]=)? [+-]? \d[\d,]* (\.\d+)? %? )
        "? \)? [.,;:]?""",
    re.VERBOSE | re.ASCII,
)
_LIST_MARKER = re.compile(r"\d+[.)]")
_LONGEST = 600


def inert(text: str) -> str:
    """`text` on one line that renders as written: no markup, link, mention or emoji."""
    words = one_line(text, _LONGEST).split()
    plain = [bool(_PLAIN.fullmatch(word)) for word in words]
    if words and _LIST_MARKER.fullmatch(words[0]):
        plain[0] = False
    parts = []
    for is_plain, group in groupby(zip(plain, words, strict=True), key=lambda pair: pair[0]):
        run = " ".join(word for _, word in group)
        body = run[:-1] if len(run) > 1 and run[-1] in ".,;:" else run
        parts.append(run if is_plain else _code(body) + run[len(body) :])
    return " ".join(parts)


def cell(text: str) -> str:
    """Like `inert`, for a table, where a pipe ends the cell even inside a code span."""
    return inert(text).replace("|", "\\|")


def block(text: str) -> str:
    """Several lines of printable text, as a code block that they cannot close."""
    fence = "`" * max(3, _most_backticks(text) + 1)
    return f"{fence}text\n{text}\n{fence}"


def _code(text: str) -> str:
    fence = "`" * (_most_backticks(text) + 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def _most_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
