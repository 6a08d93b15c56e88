"""The gate on the scores of a real model, as benchmarks/hiring.py runs it."""

import pytest

from benchmarks import hiring
from tests.support.suites import SHARED_DATA

SCORES = SHARED_DATA / "hiring_scores" / "scores.csv"


@pytest.mark.slow
@pytest.mark.skipif(not SCORES.exists(), reason="the hiring scores are not here")
def test_the_benchmark_recovers_what_it_plants_in_real_scores():
    scores = hiring.load(SCORES)["qwen-3-next-80b"]
    pairs, names = (hiring.TABLES[x](scores, 20) for x in ("placebos", "names"))
    assert pairs["unchanged: fails"] <= 0.05 < 0.8 <= pairs["+1 planted: fails"]
    assert float(pairs["measured"]) == pytest.approx(1, abs=0.2)
    assert float(names["measured"]) == pytest.approx(-1, abs=0.1)
