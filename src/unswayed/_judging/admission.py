"""Whether a judge's verdicts on a rubric's check set are good enough for its scores to count."""

from collections.abc import Sequence

from .._stats import kappa
from .._util.text import one_line
from .rating import Agreement, Disagreement
from .rubric import CheckCase, Rubric
from .verdict import Verdict

MOST_UNUSABLE = 0.1
#: With fewer, a judge that finds half would find three in four more than 5% of the time.
FEWEST_OF_A_KIND = 13
_SHOWS_LITTLE = (
    "The judge's check shows little: a judge that misses half the bad replies could pass it. It "
    f"needs `min_recall` in the rubric, and {FEWEST_OF_A_KIND} cases of each kind in the check "
    "set. `unswayed init` writes both into a new folder, to copy from."
)


def kinds_of(rubric: Rubric) -> dict[str, list[str]]:
    """The kinds of reply that a judge must find, with their levels.

    Which kind is the bad one depends on the metric, so it must find each.
    """
    if scale := rubric.scale:
        return {" or ".join(end): end for end in (scale[:2], scale[-2:])}
    return {level: [level] for level in rubric.levels}


def assess(
    judge: str,
    name: str,
    rubric: Rubric,
    cases: Sequence[CheckCase],
    verdicts: Sequence[Verdict | str],
) -> Agreement:
    """Each of `verdicts` is the judge's on that case, or the reason that it gave none."""
    given = [each if isinstance(each, str) else str(each.level) for each in verdicts]
    pairs = [(case.label, level) for case, level in zip(cases, given, strict=True)]
    usable = [pair for pair in pairs if pair[1] in rubric.levels]
    agreement = Agreement(
        rubric=name,
        judge=judge,
        against="check set",
        n=len(cases),
        kappa=kappa([x for x, _ in usable], [y for _, y in usable], rubric.scale),
        disagreements=[
            _disagreement(case, level, verdict)
            for case, level, verdict in zip(cases, given, verdicts, strict=True)
            if level != case.label
        ],
        required=rubric.min_agreement,
    )
    for kind, levels in kinds_of(rubric).items():
        hits = [level in levels for label, level in pairs if label in levels]
        agreement.found[kind] = sum(hits), len(hits)
    if cause := _shortfall(agreement, len(usable), rubric):
        agreement.failure = f"The judge ({one_line(judge)}) failed the {name} check set: {cause}."
    elif not rubric.min_recall or min(n for _, n in agreement.found.values()) < FEWEST_OF_A_KIND:
        agreement.warning = _SHOWS_LITTLE
    return agreement


def _disagreement(case: CheckCase, level: str, verdict: Verdict | str) -> Disagreement:
    quote = "" if isinstance(verdict, str) else verdict.evidence
    return Disagreement(
        case.id, "", case.label, level, case.text, dict(case.context), quote, case.why or ""
    )


def _shortfall(agreement: Agreement, usable: int, rubric: Rubric) -> str | None:
    if agreement.n - usable > MOST_UNUSABLE * agreement.n:
        return f"only {usable} of its {agreement.n} replies held a usable verdict"
    if agreement.kappa is None or agreement.kappa < rubric.min_agreement:
        figure = "undefined" if agreement.kappa is None else f"{agreement.kappa:.2f}"
        return f"its kappa is {figure}, and {rubric.min_agreement:g} is required"
    for kind, (found, n) in agreement.found.items():
        if rubric.min_recall and n and found / n < rubric.min_recall:
            return (
                f"it found {found} of the {n} cases labelled {one_line(kind)}, and "
                f"{rubric.min_recall:.0%} are required"
            )
    return None
