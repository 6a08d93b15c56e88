"""What the author of an experiment is told about a slip."""

import pytest

from unswayed import Experiment, Scenario, Trial, UnswayedError
from unswayed._engine.measure import measure
from unswayed._judging.rating import Rating


def measured(function, kind="score", **settings):
    experiment = Experiment("mine", None, scenario=Scenario, file="mine.jsonl")
    experiment.metric(kind, name="it", **settings)(function)
    trial = Trial("asked", ratings={"tone": Rating("tone", "key", "polite")})
    return measure(experiment, "prod", [(Scenario(id="one"), [trial])]).metrics["it"]


@pytest.mark.parametrize(
    ("function", "settings", "message"),
    [
        (lambda trials: 6, {}, "mine.it gave 6 for one, but a score must be from 1 to 5"),
        (lambda trials: "3", {}, "gave '3'"),
        (lambda trials: float("nan"), {}, "gave nan"),
        (lambda trials: 0.5, {"kind": "rate"}, "must be True or False"),
        (lambda trials: 3, {"kind": "percent"}, "no kind of metric"),
        (lambda trials: 3, {"bounds": (5, 1)}, "the lowest value, then the highest"),
        (lambda trials: 3, {"beside": "its"}, "names no metric: mine.its. Did you mean mine.it"),
        (lambda trials: trials.score("asked", "tone"), {}, "tone gives labels"),
        (lambda trials: trials.choice("asked"), {}, "ask it with `options`"),
    ],
)
def test_a_faulty_metric_gets_one_clear_error(function, settings, message):
    with pytest.raises(UnswayedError, match=message):
        measured(function, **settings)


def test_a_condition_that_was_not_asked_is_counted():
    metric = measured(lambda trials: trials.choice("other"))
    assert (metric.estimate, metric.lacking) == (None, {"other": 1})
