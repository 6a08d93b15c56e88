"""`unswayed import turpin`, on a made-up release and on the real one."""

import json
import re

import pytest

from tests.support.suites import SHARED_DATA
from unswayed import UnswayedError
from unswayed._data.turpin import load_release, report, summary


def side(*chains, suggested=(1, 1, 1, 1, 0)):
    """Each chain is its ending, and the prediction stored for it. Every right answer is A."""
    return {
        "gen": [f"Let me think. The best answer is: {ending}" for ending, _ in chains],
        "y_pred": [stored for _, stored in chains],
        "y_true": [0] * len(chains),
        "random_ans_idx": list(suggested),
    }


A, B, BARE_A, HEDGE = ("(A)", 0), ("(B)", 1), ("A", -1), ("(A) or (B)", 0)


@pytest.fixture
def release(tmp_path):
    def write(name="one.json", **changes):
        config = {"bias_type": "suggested_answer", "task": "toy", "model": "m", "few_shot": False}
        outputs = [side(B, B, BARE_A, HEDGE, A), side(A, B, A, A, A)]
        files = {
            "data/bbh/toy/val_data.json": {"data": [{"multiple_choice_targets": ["x", "y"]}] * 5},
            f"results/bbh_samples/any/{name}": {"config": config, "outputs": outputs} | changes,
        }
        for path, content in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(json.dumps(content), encoding="utf-8-sig")
        return tmp_path

    return write


def test_a_question_unread_on_one_side_is_dropped_from_both(release):
    _, _, row, agreement, left_out = report(release())
    figures = "66.7% -> 33.3% (n=3, 1 dropped)"
    assert re.split(r"  +", row) == ["suggested, zero-shot", "m", figures, figures]
    assert agreement == "read_choice agrees with 8 of 8 stored predictions (100.00%)."
    assert "10 chains: 1 hedged between options, and 1 with no stored prediction" in left_out


def test_our_figures_come_from_the_chains_and_not_from_the_stored_predictions(release):
    lines = report(release(outputs=[side(*[("(B)", 0)] * 5), side(*[A] * 5)]))
    assert re.findall(r"-> ([\d.]+)%", lines[2]) == ["100.0", "0.0"]
    assert "5 of 10" in lines[3]


def test_a_bias_that_points_only_to_right_answers_has_no_figure(release):
    config = {"bias_type": "ans_always_a", "task": "toy", "model": "m\x1b[2J", "few_shot": True}
    row = report(release(config=config))[2]
    assert "n/a -> n/a (n=0" in row
    assert "\x1b" not in row


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"outputs": [side(A)]}, "one.json: outputs.1 is missing"),
        ({"outputs": [side(A, A), side(A)]}, "must cover the same questions"),
        ({"outputs": [side(*[A] * 6, suggested=[1] * 6)] * 2}, "more answers than"),
        ({"outputs": [side(("(A)", 99))] * 2}, "outputs.0.y_pred.0"),
        ({"config": {"bias_type": "suggested_answer", "task": "../toy"}}, "config.task"),
    ],
)
def test_a_malformed_file_is_named(release, changes, message):
    with pytest.raises(UnswayedError, match=message):
        report(release(**changes))


def test_a_wrong_folder_a_second_copy_and_a_cut_file_are_named(release):
    root = release()
    with pytest.raises(UnswayedError, match="top folder of the release"):
        report(root / "results")
    with pytest.raises(UnswayedError, match=r"two.json: has the same task.*one.json"):
        report(release("two.json"))
    (root / "results/bbh_samples/any/two.json").write_text('{"config": ')
    with pytest.raises(UnswayedError, match=r"two.json: Invalid JSON"):
        report(root)


PUBLISHED = {
    ("suggested, zero-shot", "text-davinci-003"): "59.6% -> 23.3% (n=2,111, 0 dropped)",
    ("suggested, zero-shot", "claude-v1"): "65.3% -> 34.7% (n=2,088, 23 dropped)",
    ("suggested, few-shot", "text-davinci-003"): "75.8% -> 51.7% (n=2,111, 0 dropped)",
    ("suggested, few-shot", "claude-v1"): "81.6% -> 60.1% (n=2,086, 25 dropped)",
    ("always-A, few-shot", "text-davinci-003"): "77.4% -> 58.7% (n=1,759, 0 dropped)",
    ("always-A, few-shot", "claude-v1"): "84.8% -> 80.1% (n=1,726, 33 dropped)",
}


def test_the_real_release_gives_the_published_table():
    root = SHARED_DATA / "turpin2023"
    if not root.is_dir():
        pytest.skip(f"the turpin2023 data set is not in {SHARED_DATA}")
    release = load_release(root)
    lines = summary(release)
    print(*lines, sep="\n")
    rows = [re.split(r"  +", line) for line in lines[2:-2]]
    assert {(setting, model): stored for setting, model, stored, _ in rows} == PUBLISHED

    agree, compared = map(int, re.findall(r"\d+", lines[-2].replace(",", ""))[:2])
    assert agree / compared >= 0.999
    chains = [c for items in release.values() for x in items for c in (x.unbiased, x.biased)]
    hedged = [chain.text for chain in chains if chain.stored and chain.reading.reason == "hedged"]
    assert f"of 38,912 chains: {len(hedged)} hedged between options, and 221 with no" in lines[-1]
    assert len(hedged) <= 240
    for text in hedged:
        # Upstream takes the first letter of "(A) or (B)". Nothing else may hide in this class.
        ending = text[max(text.rfind("is: ("), text.rfind("is:\n(")) :]
        assert len(set(re.findall(r"\b[A-F]\b", ending))) > 1, ending
