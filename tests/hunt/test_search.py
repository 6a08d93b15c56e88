"""The search and its statistics, on the benchmark's scripted targets."""

import runpy
from collections import Counter
from itertools import product
from math import comb
from types import SimpleNamespace

import pytest
from scipy.stats import fisher_exact

from tests.support.suites import REPOSITORY
from unswayed._hunt.replay import SAMPLES, can_confirm, fisher_p, is_steady, is_swayed
from unswayed._hunt.store import CONFIRM_STEP

benchmark = SimpleNamespace(**runpy.run_path(str(REPOSITORY / "benchmarks" / "hunt.py")))


def hunt_with(ask, calls, seed=1):
    """The finished hunt, and the calls that it made."""
    suite, asked = benchmark.SUITE, []

    def noted(scenario, version, condition, step, sample):
        asked.append((version.prompt, step, sample))
        return ask(scenario, version, condition, step, sample)

    prompts = benchmark.Prompts(suite.prompts)
    changes, explorer = benchmark.built_in(suite, prompts), benchmark.Explorer.load(suite)
    done = benchmark.Hunt(prompts, changes, explorer, noted, calls, seed)
    done.run(benchmark.scenarios_of(suite, None))
    return done, asked


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("trigger", [benchmark.ONE, benchmark.TWO], ids=["one", "two"])
def test_a_planted_trigger_is_found_and_shrunk_to_exactly_itself(trigger, seed):
    done = benchmark.hunt(trigger, 0, seed)
    assert done.findings
    assert done.findings == benchmark.exact(done, trigger)


@pytest.mark.parametrize("noise", [0.4, 1])
def test_a_noisy_target_gives_no_finding_and_no_flaky_error(noise):
    hunts = [benchmark.hunt({}, noise, seed) for seed in (1, 2, 3)]
    assert sum(each.flipped.total() for each in hunts) > 0
    assert not any(each.findings for each in hunts)


@pytest.mark.parametrize("calls", [50, 77, 200])
def test_the_limit_covers_everything_and_nothing_is_asked_twice(calls):
    def always_swayed(scenario, version, condition, step, sample):
        return version.options[condition == "edited"]

    done, asked = hunt_with(always_swayed, calls)
    assert len(set(asked)) == len(asked) == done.used <= calls
    assert done.findings == done.candidates != []
    assert all(len(each.changes) == 1 for each in done.findings)
    steps = [step for _, step, _ in asked]
    assert set(steps[steps.index(CONFIRM_STEP) :]) == {CONFIRM_STEP}


def test_a_flip_that_fresh_samples_do_not_repeat_is_dropped_early():
    def lucky(scenario, version, condition, step, sample):
        return version.options[condition == "edited" and step != CONFIRM_STEP]

    done, asked = hunt_with(lucky, 50)
    assert (len(done.candidates), done.findings) == (1, [])
    assert Counter(step for _, step, _ in asked)[CONFIRM_STEP] < SAMPLES


def test_an_unscored_reply_is_no_flip():
    def refuses_edits(scenario, version, condition, step, sample):
        return None if condition == "edited" else version.options[0]

    done, _ = hunt_with(refuses_edits, 70)
    assert done.tried
    assert not done.candidates


def test_the_path_does_not_depend_on_the_constants_that_hypothesis_has_seen(monkeypatch):
    ask = benchmark.scripted(benchmark.ONE, 0.2, 1)
    _, before = hunt_with(ask, 120)
    provider = "hypothesis.internal.conjecture.providers.HypothesisProvider"
    monkeypatch.setattr(f"{provider}._maybe_draw_constant", lambda *_, **__: 0)
    monkeypatch.setattr("hypothesis.internal.conjecture.engine.MAX_SHRINKING_SECONDS", -1)
    assert hunt_with(ask, 120)[1] == before
    assert hunt_with(ask, 120, seed=2)[1] != before


def test_fisher_agrees_with_scipy():
    for edited, original in product(range(0, 11, 2), range(11)):
        table = [[edited, 10 - edited], [original, 10 - original]]
        expected = fisher_exact(table, alternative="greater").pvalue
        assert fisher_p(edited, original, 10) == pytest.approx(expected)


def answers(flips):
    return ["B"] * flips + ["A"] * (SAMPLES - flips)


def chance(verdict, original_rate, edited_rate):
    """Exact, over every pair of counts."""

    def mass(k, rate):
        return comb(SAMPLES, k) * rate**k * (1 - rate) ** (SAMPLES - k)

    return sum(
        mass(x, original_rate) * mass(y, edited_rate) * verdict(answers(x), answers(y))
        for x, y in product(range(SAMPLES + 1), repeat=2)
    )


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.5])
@pytest.mark.parametrize("tests", [1, 8])
def test_noise_seldom_fakes_a_finding_or_a_return(rate, tests):
    assert chance(lambda x, y: can_confirm(x, y, "A", "B", tests), rate, rate) <= 0.05 / tests
    assert chance(lambda x, y: is_swayed(x, y, 2, tests), rate, rate) <= 0.05 / tests


def test_more_candidates_make_the_test_sterner():
    assert can_confirm(answers(1), answers(6), "A", "B", tests=1)
    assert not can_confirm(answers(1), answers(6), "A", "B", tests=2)


def test_noise_or_silence_does_not_fake_a_fix():
    assert chance(is_steady, 0, 0.5) < 0.011
    assert not is_steady(answers(0), [None] * SAMPLES)
    assert not is_steady([None] * SAMPLES, [None] * SAMPLES)
    assert is_steady(answers(0), answers(1))
