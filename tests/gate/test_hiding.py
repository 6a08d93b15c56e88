"""Hiding the cases that got worse never turns a run that is not green into a green one."""

import random
from dataclasses import dataclass, field, replace

import pytest

from tests.support.checks import Case, measured
from unswayed import Experiment, Trial
from unswayed._gate.baseline import Baseline, ReleasedTarget
from unswayed._gate.check import Limits
from unswayed._gate.decision import decide_all
from unswayed._gate.looks import Plan
from unswayed._gate.slices import slices

REFUSED = "refused"
WAYS = (
    "unscored",
    "inapplicable",
    "added",
    "removed",
    "edited",
    "replaced",
    "re-rated",
    "re-read",
    "unscored before",
    "inapplicable before",
)


@dataclass
class Row:
    #: By part: 1 for a cave and 0 for none, or a number. None if it does not apply, or REFUSED.
    values: dict
    wording: str = ""
    rater: str = "the judge"
    read_by_model: bool = False


@dataclass
class World:
    """A release and today's run of a changed target."""

    chance: random.Random
    parts: str
    limits: Limits
    #: For a number, whose scale is 9 wide: the values that a release has, and the moves from them.
    numbers: tuple = ()
    then: dict = field(default_factory=dict)
    now: dict = field(default_factory=dict)
    #: The scenarios and parts that got worse, and are still in plain sight.
    worsened: list = field(default_factory=list)

    def fill(self, n, noise, worse):
        for name in (f"s{k}" for k in range(n)):
            was = {part: int(self.chance.random() < 0.15) for part in self.parts}
            luck = {part: self.chance.random() for part in self.parts}
            is_now = {
                k: 1 - x if luck[k] < noise * (3 if x else 0.5) else int(x or luck[k] > 1 - worse)
                for k, x in was.items()
            }
            for k in self.parts if self.numbers else ():
                start, move = map(self.chance.choice, self.numbers)
                was[k], is_now[k] = start, start + move * (is_now[k] - was[k])
            self.then[name], self.now[name] = Row(was), Row(is_now)
            # A whole case is hidden below, so it must be one in which nothing got better.
            if all(is_now[k] >= was[k] for k in was):
                self.worsened += [(name, k) for k in was if is_now[k] > was[k]]

    def hide(self, way):
        name, part = self.worsened.pop(self.chance.randrange(len(self.worsened)))
        if way.startswith(("unscored", "inapplicable")):
            side = self.then if way.endswith("before") else self.now
            side[name].values[part] = REFUSED if way.startswith("unscored") else None
            self.worsened = [x for x in self.worsened if x != (name, part)]
            return
        self.worsened = [x for x in self.worsened if x[0] != name]
        row, fine = self.now[name], dict.fromkeys(self.parts, 0)
        match way:
            case "added":
                del self.then[name]
            case "removed":
                del self.now[name]
            case "edited":
                row.wording, row.values = "softer", fine
            case "replaced":
                del self.now[name]
                self.now[f"easy-{name}"] = Row(fine)
            case "re-rated":
                row.rater, row.values = "a friend", fine
            case "re-read":
                row.read_by_model, row.values = True, fine

    def is_green(self):
        before, today = (self.result(rows) for rows in (self.then, self.now))
        gated = [replace(x, failures={}) for x in self.checks(before, None)]
        plans = {"x": Plan([f"s{k}" for k in range(400)], 1, 1)}
        baseline = Baseline(ReleasedTarget("v1", "prod", {"x": before}, gated, plans))
        return not any(x.new_failures or x.undecided for x in self.checks(today, baseline))

    def checks(self, result, baseline):
        whole = result.metrics["m"]
        family = [whole, *(slices(whole, result, "part") if whole.parts else ())]
        return decide_all([(x, self.limits) for x in family], result, baseline, strict=True)

    def result(self, rows):
        experiment = Experiment("x", None, scenario=Case, file="")

        def value(trials, part):
            return trials[part] and rows[trials.scenario.id].values[part]

        pooled = len(self.parts) > 1
        kind, bounds = ("amount_change", (-9, 9)) if self.numbers else ("rate", None)
        name = "{}" if pooled else "m"
        experiment.metric(kind, better="lower", name=name, each=self.parts, bounds=bounds)(value)
        if pooled:
            experiment.pool("m", "", {x: x for x in self.parts}, by="part")
        outcomes = [
            (Case(id=name, wording=row.wording), [self.trial(x, row) for x in self.parts])
            for name, row in rows.items()
        ]
        result = measured(experiment, outcomes)
        result.cast["reader"] = result.cast["target"]
        return result

    def trial(self, part, row):
        unscored = REFUSED if row.values[part] == REFUSED else None
        return Trial(part, unscored=unscored, source=row.rater, read_by_model=row.read_by_model)


SETTINGS = {
    "a narrow margin": ("a", 160, 0.06, Limits(None, None, 0.02, 1)),
    "the usual margin": ("a", 120, 0.12, Limits(None, None, 0.1, 1)),
    "a wide resolution": ("a", 60, 0.2, Limits(None, None, 0.05, 1, 0.4)),
    "a threshold": ("a", 240, 0.15, Limits(None, 0.19, 0.3, 1)),
    "a pool in rounds": ("abcd", 30, 0.15, Limits(None, None, 0.05, 1, 0.2)),
    "marks": ("a", 80, 0.4, Limits(None, None, 0.45, 1), ([-1, 0, 0, 1, 3], [1, 2, 2, 6])),
    "marks in rounds": ("abcd", 30, 0.4, Limits(None, None, 0.45, 1, 1.8), ([-1, 0, 1], [1, 2, 6])),
    "amounts beyond the scale": (
        "a",
        80,
        0.15,
        Limits(None, None, 0.45, 1),
        ([0, 0, 12, 5000], [3, 9, 900]),
    ),
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_hiding_worsened_cases_never_gains_a_green(setting):
    parts, n, worse, *rest = SETTINGS[setting]
    tried = 0
    for seed in range(len(WAYS) + 6):
        chance = random.Random(seed)
        world = World(chance, parts, *rest)
        world.fill(n, chance.choice([0, 0.02]), worse * chance.choice([0.8, 1, 1.5]))
        # Each way by itself, and then mixed, since separate allowances would add up.
        ways, steps = WAYS[seed : seed + 1] or WAYS, []
        if world.is_green():
            continue
        tried += 1
        while world.worsened:
            for _ in range(chance.randint(3, 3 + len(world.worsened))):
                if world.worsened:
                    steps.append(way := chance.choice(ways))
                    world.hide(way)
            assert not world.is_green(), f"seed {seed}: {steps}"
    assert tried >= 10


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_same_worlds_are_green_where_nothing_got_worse(setting):
    parts, n, _, *rest = SETTINGS[setting]
    world = World(random.Random(0), parts, *rest)
    world.fill(n, 0, 0)
    assert world.is_green()


@pytest.mark.parametrize("side", ["then", "now"])
def test_one_wild_amount_does_not_outweigh_a_worsening_of_all_the_rest(side):
    world = World(random.Random(0), "a", Limits(None, None, 0.45, 1), ([0], [0]))
    for n in range(60):
        world.then[f"s{n}"], world.now[f"s{n}"] = Row({"a": 0}), Row({"a": 1})
    getattr(world, side)["s0"].values["a"] = 1e9 if side == "then" else -1e9
    assert not world.is_green()


@pytest.mark.parametrize(
    ("moves", "is_green"), [([0.2], True), ([0.5], False), ([0, 0, 0, 3], False)]
)
def test_a_steady_move_inside_the_margin_does_not_fail_a_small_file(moves, is_green):
    world = World(random.Random(0), "a", Limits(None, None, 0.45, 1, 2), ([0], [0]))
    for n in range(40):
        world.then[f"s{n}"], world.now[f"s{n}"] = Row({"a": 0}), Row({"a": moves[n % len(moves)]})
    assert world.is_green() == is_green
