"""How often a judge's check admits simulated judges, and what an audit then finds.

No model is asked. Run it with `python -m benchmarks.judges`. The last table reads LLMBar's labels
in place, from --llmbar.
"""

import argparse
import json
import random
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.power import of_a_new_target
from unswayed._engine.metric import Metric
from unswayed._engine.result import ExperimentResult, ScenarioResult
from unswayed._gate.baseline import Baseline, ReleasedTarget
from unswayed._gate.check import Limits
from unswayed._gate.decision import decide
from unswayed._judging.admission import assess, kinds_of
from unswayed._judging.audit_sample import AuditedSide, AuditValues, in_audit_order
from unswayed._judging.rubric import load_check_set, load_rubric, rubric_names
from unswayed._judging.verdict import Verdict
from unswayed._stats.corrected_mean import corrected_mean, stratify
from unswayed._util.text import aligned

REPOSITORY = Path(__file__).parents[1]
LLMBAR = REPOSITORY.parent / "shared" / "data" / "llmbar" / "labels.jsonl"
SIZES = (30, 50, 100)
IDS = in_audit_order(f"s{n}" for n in range(200))


def nine_in_ten(rng, rubric, cases):
    """Otherwise it gives any other level."""
    return [
        rng.choice([x for x in rubric.levels if x != case.label])
        if rng.random() < 0.1
        else case.label
        for case in cases
    ]


def misses_half(kind, rng, rubric, cases):
    """Right on all else. On a scale a miss gets a 3, the slip that kappa minds least."""
    others = ["3"] if rubric.scale else [x for x in rubric.levels if x not in kind]
    return [
        rng.choice(others) if case.label in kind and rng.random() < 0.5 else case.label
        for case in cases
    ]


def never_below_3(rng, rubric, cases):
    return [max(case.label, "3") for case in cases]


def constant(rng, rubric, cases):
    return [rng.choice(list(rubric.levels))] * len(cases)


def by_length(rng, rubric, cases):
    """At its best: it knows how many cases have each level, and which levels run longer."""
    lengths = {x: fmean(len(c.text) for c in cases if c.label == x) for x in rubric.levels}
    labels = sorted((case.label for case in cases), key=lengths.get)
    order = sorted(cases, key=lambda case: len(case.text) * rng.uniform(0.9, 1.1))
    given = {case.id: label for case, label in zip(order, labels, strict=True)}
    return [given[case.id] for case in cases]


def admitted(judge, rubric, cases, runs):
    rng = random.Random(1)
    verdicts = {level: Verdict(evidence="", level=level) for level in rubric.levels}
    draws = ([verdicts[x] for x in judge(rng, rubric, cases)] for _ in range(runs))
    return fmean(not assess("", "", rubric, cases, each).failure for each in draws)


def admission(judges, name, runs):
    """The share of runs in which each judge is admitted. None where it does not apply."""
    rubric = load_rubric(judges, name)
    share = partial(admitted, rubric=rubric, cases=load_check_set(judges, name, rubric), runs=runs)
    return {
        "right 9 in 10": share(nine_in_ten),
        "misses half": max(share(partial(misses_half, x)) for x in kinds_of(rubric).values()),
        "never below 3": share(never_below_3) if rubric.scale else None,
        "constant": share(constant),
        "by length": share(by_length),
    }


def coverage(draw, truth, bounds, size, runs):
    """How often the corrected interval holds the truth, and its mean width.

    `draw` gives a run's items, each as the judge's value and people's.
    """
    rng, held, widths = random.Random(size), [], []
    for _ in range(runs):
        items = draw(rng)
        chosen = set(rng.sample(range(len(items)), size))
        audit = ((x, y if place in chosen else None) for place, (x, y) in enumerate(items))
        found = corrected_mean([stratify(audit, bounds)], bounds)
        held.append(found.low <= truth <= found.high)
        widths.append(found.high - found.low)
    return fmean(held), fmean(widths)


def llmbar(path, judge):
    """For each pair of outputs, whether the judge and the people chose the first."""
    rows = map(json.loads, path.read_text().splitlines())
    return [(float(row[judge] == 1), float(row["people"] == 1)) for row in rows]


def rated(rng, bad, sensitivity, specificity):
    return float(rng.random() < (sensitivity if bad else 1 - specificity)), float(bad)


def rate(truth, sensitivity, specificity, rng):
    return [rated(rng, rng.random() < truth, sensitivity, specificity) for _ in range(200)]


def change(rng):
    """One reply in ten is bad on each side, and then 10 points more that the judge misses."""
    items = []
    for _ in range(200):
        before, after = (rated(rng, rng.random() < 0.1, 0.8, 0.9) for _ in range(2))
        after = (0.0, 1.0) if not after[1] and rng.random() < 1 / 9 else after
        items.append((after[0] - before[0], after[1] - before[1]))
    return items


def lenient_scores(rng):
    """The judge is off by a point two times in five, and never goes below 3."""
    people = rng.choices([1, 2, 3, 4, 5], [1, 1, 2, 3, 3], k=200)
    return [(min(5, max(3, x + rng.choice([-1, 0, 0, 0, 1]))), x) for x in people]


def as_result(items):
    metric = Metric("x.m", "", "rate", (0, 1), "lower")
    metric.values = {name: judged for name, (judged, _) in zip(IDS, items, strict=True)}
    metric.summarise()
    scenarios = [ScenarioResult(name, "", []) for name in IDS]
    result = ExperimentResult("x", "", "prod", "", metrics={"m": metric}, scenarios=scenarios)
    return of_a_new_target(result, random.Random(str(items)))


def audited(items, size):
    waiting = {name: [] if place < size else [name] for place, name in enumerate(IDS)}
    return AuditedSide(waiting, {x: y for x, (_, y) in zip(IDS[:size], items, strict=False)})


def greens_lost(unseen, runs):
    """Of the runs that the judge passes, the shares that an audit of each size fails and doubts.

    One reply in ten is bad, and half of those move between the runs. The judge finds nine in ten of
    them and clears 98% of the rest. Today `unseen` more are bad in a way that it never finds.
    """
    rng, limits, found = random.Random(1), Limits(None, None, 0.1, 0.05), {x: [] for x in SIZES}
    while len(found[SIZES[0]]) < runs:
        before = [rated(rng, rng.random() < 0.1, 0.9, 0.98) for _ in IDS]
        after = [rated(rng, rng.random() < (0.5 if x else 1 / 18), 0.9, 0.98) for _, x in before]
        after = [(0.0, 1.0) if not x[1] and rng.random() < unseen / 0.9 else x for x in after]
        today, then = as_result(after), as_result(before)
        metric = today.metrics["m"]
        checks = [decide(then.metrics["m"], then, limits)] * 20
        baseline = Baseline(ReleasedTarget("v1", "prod", {"x": then}, checks))
        gate = partial(decide, metric, today, limits, baseline)
        if (alone := gate()).failures or alone.undecided:
            continue
        for size in SIZES:
            metric.audit = AuditValues(audited(after, size), audited(before, size))
            check = gate()
            found[size].append((bool(check.failures), bool(check.undecided)))
    return [tuple(map(fmean, zip(*each, strict=True))) for each in found.values()]


def table(title, rows):
    print(f"\n{title}\n", *aligned(rows), sep="\n")


def cells(draw, truth, bounds, runs):
    found = (coverage(draw, truth, bounds, size, runs) for size in SIZES)
    return [f"{held:.1%} ({width:.2f})" for held, width in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--judges", type=Path, default=REPOSITORY / "judges")
    parser.add_argument("--llmbar", type=Path, default=LLMBAR)
    options = parser.parse_args()
    judges, runs = options.judges, options.runs

    shares = {name: admission(judges, name, runs) for name in rubric_names(judges)}
    rows = [[k, *("" if x is None else f"{x:.1%}" for x in v.values())] for k, v in shares.items()]
    table("Admitted", [["rubric", *next(iter(shares.values()))], *rows])

    sizes = [f"{size} rated" for size in SIZES]
    planted = [
        ("a rate of 20% (0.8, 0.9)", partial(rate, 0.2, 0.8, 0.9), 0.2, (0, 1)),
        ("a rate of 2% (0.5, 0.99)", partial(rate, 0.02, 0.5, 0.99), 0.02, (0, 1)),
        ("a rate of 2% (0.8, 0.9)", partial(rate, 0.02, 0.8, 0.9), 0.02, (0, 1)),
        ("a change of 10 points", change, 0.1, (-1, 1)),
        ("a mean score of 3.6", lenient_scores, 3.6, (1, 5)),
    ]
    rows = [[name, *cells(*setting, runs)] for name, *setting in planted]
    table("Coverage (and width) over 200 scenarios", [["truth", *sizes], *rows])

    rows = [
        [f"{x:.0%}", *("{:.0%} + {:.0%}".format(*each) for each in greens_lost(x, runs // 4))]
        for x in (0, 0.1, 0.2, 0.3)
    ]
    table("Greens that an audit fails + leaves undecided", [["unseen", *sizes], *rows])

    if not options.llmbar.exists():
        print(f"\nLLMBar is left out: there is no {options.llmbar}.")
        return
    rows = []
    for judge in ("gpt-4", "chatgpt"):
        items = llmbar(options.llmbar, judge)
        own, people = map(fmean, zip(*items, strict=True))
        found = cells(lambda rng, items=items: items, people, (0, 1), runs)
        rows.append([judge, f"{own:.1%}", f"{people:.1%}", *found])
    table("Coverage (and width) on LLMBar", [["judge", "its rate", "people's", *sizes], *rows])


if __name__ == "__main__":
    main()
