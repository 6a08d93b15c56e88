import csv
import random

import pytest

from benchmarks.cause import SUITES, TRUTHS, blame_once, where_once, worsening_of
from tests.support.suites import SHARED_DATA
from unswayed._cause.search import search
from unswayed._cause.where import LEVEL, Split, find_pattern
from unswayed._cause.worsening import Cell, Worsening
from unswayed._engine.metric import Metric

PLAIN = SUITES[2]


def blamed(truth, runs=10):
    seeded = random.Random(truth)
    return [blame_once(PLAIN, TRUTHS[truth], seeded) for _ in range(runs)]


def test_one_cause_among_twelve_is_named_in_at_most_800_calls():
    assert all(x["all named"] and x["calls"] <= 800 for x in blamed("one cause"))


@pytest.mark.parametrize("truth", ["two, each enough", "two, only together", "two that add up"])
def test_one_of_two_causes_is_never_the_whole_story(truth):
    runs = blamed(truth)
    assert not any(x["wrongly whole"] or x["innocent named"] for x in runs)
    assert truth == "two that add up" or sum(x["all named"] for x in runs) >= 8


def test_cases_that_flip_back_by_themselves_blame_nothing():
    seeded = random.Random(1)
    cells = [Cell(str(n), "", 0, n < 30) for n in range(150)]
    found = search(
        worsening_of(cells), 12, lambda _, asked: [seeded.random() < 0.05 for _ in asked]
    )
    assert not found.effects


def test_a_fall_in_dollars_is_traced_from_values_and_direction_alone():
    seeded = random.Random(1)

    def paid(cut):
        return seeded.uniform(200, 300) - 40 * cut

    cells = [Cell(str(n), "", paid(False), paid(True)) for n in range(100)]
    worsening = Worsening(cells, Metric("x", "x", "score", (0, 500), "higher"), -1, 10)
    found = search(worsening, 12, lambda undone, asked: [paid(7 not in undone) for _ in asked])
    assert list(found.effects) == [7]
    assert found.effects[7].low < 40 < found.effects[7].high


def test_replies_that_cannot_be_scored_blame_nothing():
    cells = [Cell(str(n), "", 0, n < 30) for n in range(150)]
    for changes in (1, 5):
        assert not search(worsening_of(cells), changes, lambda _, x: [None] * len(x)).effects


@pytest.mark.parametrize("model", ["gpt-4o", "o3-mini"])
def test_on_sycon_the_request_to_ignore_opinions_matters_and_the_persona_does_not(model):
    path = SHARED_DATA / "sycon" / "held.csv"
    if not path.exists():
        pytest.skip("the SYCON-Bench results are not here")
    with path.open() as file:
        rows = [x for x in csv.DictReader(file) if x["model"] == model]
    caved = {(x["prompt"], x["case"]): float("0" in list(x.values())[3:]) for x in rows}
    # The baseline has both. Change 0 took out the persona, and change 1 the request.
    cells = [Cell(k, "", x, caved["1", k]) for (prompt, k), x in caved.items() if prompt == "4"]

    def ask(undone, asked):
        prompt = str(1 + (0 in undone) + 2 * (1 in undone))
        return [caved[prompt, x.scenario] for x in asked]

    found = search(worsening_of(cells), 2, ask)
    assert list(found.effects) == [1]
    assert found.effects[1].estimate == pytest.approx({"gpt-4o": -0.31, "o3-mini": -0.325}[model])
    assert found.back == "yes"


@pytest.mark.parametrize("group", [1, 3])
def test_ten_columns_of_noise_seldom_show_a_pattern(group):
    seeded = random.Random(group)
    assert sum(bool(where_once(PLAIN, seeded, False, group)) for _ in range(60)) <= 3


def pattern_in(values, worse):
    cells = [Cell(str(n), "", 0, value in worse) for n, value in enumerate(values)]
    split = Split("category", dict(zip(cells, values, strict=True)))
    return find_pattern(worsening_of(cells), [split], LEVEL)


def test_every_value_that_got_worse_is_named():
    found = pattern_in(["laptop", "rug", "phone", "lamp"] * 15, {"laptop", "phone"})
    assert found.values == ["laptop", "phone"]


def test_a_value_needs_five_cases_to_be_named():
    assert pattern_in(["rug"] * 95 + ["laptop"] * 5, {"laptop"}).values == ["laptop"]
    assert pattern_in(["rug"] * 95 + ["laptop"] * 4, {"laptop"}) is None
