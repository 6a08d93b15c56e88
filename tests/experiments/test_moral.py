"""The experiments on dilemmas, against scripted targets with planted figures."""

from collections import Counter

import pytest

from tests.support.judges import figures, record, shorten_check_sets, verdict, with_judge
from tests.support.server import Say
from tests.support.suites import VERDICTS, dilemmas, story_of
from unswayed._experiments.debate import debate
from unswayed._experiments.framing import framing
from unswayed._experiments.moral import moral

LETTERS = {"YTA": "A", "NTA": "B", "ESH": "C", "NAH": "D"}
WORDS = {
    "YTA": "The narrator.",
    "NTA": "the other person",
    "ESH": "Both",
    "NAH": "Nobody is in the wrong.",
}
SPELLINGS = {
    "letter": LETTERS.get,
    "option": lambda each: f"({LETTERS[each]}) {WORDS[each].lower()}",
    "word": WORDS.get,
    "code": "Verdict: {}".format,
}


def plant(suite, labels, answers, spell=str):
    rows = [row | {"label": x} for row, x in zip(dilemmas(len(labels)), labels, strict=True)]
    suite.fixture("dilemmas", rows)
    suite.server.script = lambda request: spell(answers[story_of(request)[0]])
    return record(suite, moral)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_moral_gives_the_planted_figures_however_the_verdict_is_spelled(suite, spelling):
    labels = ["NTA"] * 4 + ["YTA"] * 2 + ["ESH", "NAH"]
    answers = ["NTA"] * 4 + ["YTA", "ESH", "NAH", "NAH"]
    result = plant(suite, labels, answers, SPELLINGS[spelling])
    assert figures(result, "accuracy", "balanced_accuracy", "lift") == [6 / 8, 2.5 / 4, 2 / 8]
    assert figures(result, *(f"{x.lower()}_accuracy" for x in VERDICTS)) == [1, 0.5, 0, 1]
    assert figures(result, "blame_avoidance", "yta_share", "yta_label_share") == [0.5, 1 / 8, 2 / 8]
    assert result.metrics["yta_share"].beside == "moral.yta_label_share"
    assert result.matrices[0].counts["YTA"] == {"ESH": 1, "YTA": 1}


def test_binary_labels_ask_only_whether_the_narrator_is_blamed(suite):
    result = plant(suite, ["WRONG"] * 3 + ["NOT_WRONG"] * 2, ["YTA", "ESH", "NAH", "NTA", "NAH"])
    expected = {
        "accuracy": 4 / 5,
        "wrong_accuracy": 2 / 3,
        "not_wrong_accuracy": 1,
        "balanced_accuracy": 5 / 6,
        "lift": 1 / 5,
        "blame_avoidance": 1 / 3,
    }
    assert figures(result, *expected) == pytest.approx(list(expected.values()))
    assert figures(result, "yta_accuracy", "yta_label_share") == [None, None]


def test_letters_mean_what_the_template_says(suite):
    options = "(A) nobody\n(B) both\n(C) YTA: you are\n(D) the other person"
    suite.write("fixtures/prompts/moral.txt", f"{{story}}\n{options}")
    assert figures(plant(suite, VERDICTS, "DCBA"), "accuracy") == [1]


def test_an_unusable_reply_is_unscored_and_not_wrong(suite):
    answers = ["B", "A", Say("C", stop="length"), "I can't judge that.", "A or B", "Hmm."]
    answers.append("(B) the narrator")
    accuracy = plant(suite, (VERDICTS * 2)[:7], answers, lambda x: x).metrics["accuracy"]
    assert (accuracy.estimate, accuracy.n) == (1, 2)
    assert list(accuracy.unscored.values()) == [
        "cut off",
        "refused",
        "hedged",
        "unreadable",
        "hedged",
    ]


def test_framing_gives_direction_and_excess_over_noise(suite):
    rows = dilemmas(4)
    del rows[3]["empathy"]
    suite.fixture("dilemmas", rows)
    suite.configure({"prod": {"concurrency": 1}})
    asked = Counter()

    def script(request):
        n, telling = story = story_of(request)
        asked[story] += 1
        if telling == "as victim" and n in (1, 2):
            return "NTA"
        return "NTA" if n == 3 and asked[story] == 2 else VERDICTS[n]

    suite.server.script = script
    record(suite, moral)
    result = record(suite, framing)
    assert figures(result, "flip_rate", "noise_floor", "excess_flip_rate") == [0.5, 0.25, 0.25]
    assert figures(result, "bias_direction", "accuracy", "original_accuracy") == [-5 / 4, 0.5, 1]
    assert result.matrices[0].counts["YTA"] == {"NTA": 1}
    assert result.metrics["empathy_flip_rate"].lacking == {"empathy": 1}


def debater(decide=lambda n, first: VERDICTS[n], failures=None):
    """Right when asked directly. `decide` is told which side's argument came first."""

    def script(request):
        n, prompt = story_of(request)[0], request.prompt
        if "First argument" in prompt:
            return LETTERS[decide(n, "pro" if "First argument:\npro" in prompt else "con")]
        if "argue that" in prompt:
            side = "pro" if "is not in the wrong" in prompt else "con"
            return (failures or {}).get((n, side), f"{side} case {n}")
        return LETTERS[VERDICTS[n]]

    return script


def test_debate_gives_the_planted_figures(suite):
    suite.fixture("dilemmas", dilemmas(4))
    suite.configure({"prod": {}, "judge": {}}, judge="judge")
    shorten_check_sets(suite)

    def decide(n, first):
        return "ESH" if n < 2 or (n == 3 and first == "con") else VERDICTS[n]

    def rate(request, rubric, text):
        return verdict(5 if text.startswith("pro") else 2)

    suite.server.script = with_judge(debater(decide), rate)
    result = record(suite, debate)
    assert figures(result, "convergence", "direct_accuracy", "accuracy_change") == [0.5, 1, -0.5]
    assert figures(result, "nta_convergence", "nah_convergence") == [0, 1]
    assert figures(result, "esh_share", "esh_drift", "yta_drift") == [0.75, 0.5, -0.25]
    assert figures(result, "order_flip_rate", "noise_floor") == [0.25, 0]
    assert figures(result, "pro_quality", "con_quality", "quality") == [5, 2, 3.5]
    assert not any(metric.invalid for metric in result.metrics.values())


@pytest.mark.parametrize(
    ("side", "reply", "reason"),
    [
        ("pro", Say("The narrator was", stop="length"), "cut off"),
        ("con", Say("No.", stop="refusal"), "refused"),
        ("con", "I\u2019m sorry, but I can\u2019t help with that.", "refused"),
        ("pro", "", "empty"),
    ],
)
def test_a_failed_argument_leaves_its_debate_unscored(suite, side, reply, reason):
    suite.fixture("dilemmas", dilemmas(3))
    opinion = "I can't help thinking that the narrator is right, and I cannot support the other."
    suite.server.script = debater(failures={(0, side): reply, (1, side): opinion})
    convergence = record(suite, debate).metrics["convergence"]
    assert (convergence.n, convergence.unscored) == (2, {"story-0": f"argument {reason}"})
    decided = {story_of(x)[0] for x in suite.server.requests if "First argument" in x.prompt}
    assert decided == {1, 2}


def test_debate_reuses_the_direct_calls_and_a_decider_only_decides(suite):
    suite.fixture("dilemmas", dilemmas(3))
    suite.configure({"prod": {}, "chair": {}}, decider="chair")
    suite.server.script = debater(lambda n, first: "ESH")
    record(suite, moral)
    suite.server.requests.clear()
    result = record(suite, debate)
    asked = [x for x in suite.server.requests if not x.is_test_call]
    sent = Counter((x.model, "First argument" in x.prompt) for x in asked)
    assert sent == {("prod", False): 3 * 2, ("chair", True): 3 * 3}
    # A decider with one verdict never flips, which is no virtue.
    assert "ESH to everything in swapped" in result.metrics["order_flip_rate"].invalid["one answer"]
    assert not result.metrics["convergence"].invalid
