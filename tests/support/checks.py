"""Results made from lists of values, and checks and releases of them."""

from dataclasses import replace
from itertools import count

from unswayed import Experiment, Scenario, Trial
from unswayed._engine.measure import measure
from unswayed._engine.result import ModelSnapshot
from unswayed._gate.baseline import Baseline, ReleasedTarget
from unswayed._gate.check import LASTING_FAILURES, Limits
from unswayed._gate.decision import decide

_PROMPTS = count()


def measured(experiment, outcomes, system=None):
    """Each result is of a new target, unless it is given the `system` prompt of another."""
    result = measure(experiment, "prod", outcomes)
    snapshot = {"config": {}, "system": system or f"Prompt {next(_PROMPTS)}", "files": {}}
    result.cast = {"target": ModelSnapshot("prod", snapshot)}
    return result


class Case(Scenario):
    wording: str = ""
    label: str = "a"
    lang: str | None = None

    @property
    def reference(self):
        return self.label


def result_of(
    values, kind="rate", better="lower", *, cases=None, balanced=False, version=1, system=None
):
    """`values` are by position. "refused" is an unscored reply, and None is not applicable."""
    experiment = Experiment("x", None, scenario=Case, file="", version=version)

    @experiment.metric(kind, better=better, balanced=balanced)
    def m(trials):
        return values[int(trials["only"].text)]

    trials = [
        Trial("only", unscored=x if x == "refused" else None, text=str(n))
        for n, x in enumerate(values)
    ]
    cases = cases or [Case(id=f"s{n}") for n in range(len(values))]
    return measured(experiment, [(c, [t]) for c, t in zip(cases, trials, strict=True)], system)


def check(result, baseline=None, *, at_least=None, at_most=None, margin=0.1, strict=False, of=None):
    limits = Limits(at_least, at_most, margin, 0.05)
    return decide(of or result.metrics["m"], result, limits, baseline, strict=strict)


def taken_in(found, release):
    """The check as `accept --allow all` stores it."""
    allowed = [kind for kind in found.failures if kind in LASTING_FAILURES]
    first = release if found.new_failures else found.allowed_in
    return replace(found, allowed=allowed, allowed_in=first if allowed else None)


def accepted(result, name="v1", before=None, *, gated=1, plan=None, **limits):
    """The baseline after this result is accepted, with any failure allowed."""
    found = check(result, before, **limits)
    taken = taken_in(found, name)
    checks = [taken, *(replace(taken, metric=f"x.other{n}") for n in range(gated - 1))]
    latest = ReleasedTarget(name, "prod", {"x": result}, checks, {"x": plan} if plan else {})
    if before is None or found.new_failures:
        return Baseline(latest)
    return Baseline(latest, anchors=before.anchors or {"x.m": [before.latest]})


def is_green(found):
    return not (found.new_failures or found.undecided)


def ones(k, n=120):
    return [1] * k + [0] * (n - k)
