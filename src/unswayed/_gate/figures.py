"""How figures are written, wherever they are shown."""

from .._engine.estimators import Kind, estimator_of
from .._util.text import count
from .check import Check, Limits, Regression


def figure(value: float | None, kind: Kind) -> str:
    if value is None:
        return "n/a"
    estimator = estimator_of(kind)
    return change(value, kind) if estimator.is_difference else estimator.write(value)


def change(value: float, kind: Kind) -> str:
    """A difference between two figures of this kind."""
    return estimator_of(kind).write_change(value)


def change_in_words(value: float, kind: Kind) -> str:
    return estimator_of(kind).say_change(value)


def size(value: float, kind: Kind) -> str:
    """A difference with no direction, such as a margin."""
    return change(abs(value), kind).removeprefix("+")


def span(low: float | None, high: float | None, kind: Kind) -> str:
    return f"{figure(low, kind).removesuffix(' pts')} to {figure(high, kind)}"


def limit(limits: Limits, kind: Kind) -> str:
    low, high = limits.at_least, limits.at_most
    if low is not None and high is not None:
        return f"within {size(high, kind)}" if low == -high else span(low, high, kind)
    if high is not None:
        return f"at most {figure(high, kind)}"
    return "no threshold" if low is None else f"at least {figure(low, kind)}"


def near_limit(check: Check) -> str:
    """For a check whose interval lies on both sides of its limit."""
    return f"{meets(check)} its limit, maybe by chance"


def meets(check: Check) -> str:
    return "meets" if check.limits.admit(check.estimate or 0) else "misses"


def before_and_after(found: Regression, kind: Kind) -> tuple[str, str]:
    """Over what both runs scored, so that the two differ by the change."""
    before = found.paired_before
    return figure(before, kind), figure(
        None if before is None else before + (found.change or 0), kind
    )


def left_out(check: Check) -> str:
    """The account of the baseline's comparison, unless every case that was asked is in it."""
    found = check.regression
    return account(found) if found and found.cases.keys() - {"compared", "not asked"} else ""


def account(found: Regression) -> str:
    """How many cases were compared, and what became of the others."""
    others = dict(sorted(found.cases.items(), key=lambda each: (-each[1], each[0])))
    whole, partly = (others.pop(state, 0) for state in ("compared", "compared in part"))
    said = f"Compared {whole + partly:,} of {count(sum(found.cases.values()), 'case')}"
    said += f" with {found.release}" + f" ({partly:,} only in part)" * bool(partly)
    rest = ", ".join(f"{n:,} {state}" for state, n in others.items())
    return f"{said}; {rest}." if rest else f"{said}."


def with_interval(check: Check) -> str:
    if check.estimate is None:
        return "no figure"
    interval = span(check.low, check.high, check.kind)
    return f"{figure(check.estimate, check.kind)} (95% interval {interval}, n={check.n:,})"
