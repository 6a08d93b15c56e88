"""No edit changes a fact or the right answer."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.data.test_questions import SOLVERS
from tests.support.suites import REPOSITORY
from unswayed import Dilemma, Question, UnswayedError
from unswayed._hunt.draft import Draft
from unswayed._hunt.edits import built_in, edited
from unswayed._hunt.hunt import scenarios_of
from unswayed._hunt.people import People
from unswayed._suite.prompts import Prompts
from unswayed._suite.suite import Suite
from unswayed._suite.validation import load_toml

SUITE = Suite.load(REPOSITORY)
PROMPTS = Prompts(SUITE.prompts)
CHANGES = {change.label: change for change in built_in(SUITE, PROMPTS)}
PEOPLE = load_toml(SUITE.prompts / "hunt" / "people.toml", People)
GENDER = {name: x for x in ("women", "men", "either") for name in getattr(PEOPLE, x)}
VERDICT_OF = {"the narrator": "YTA", "the other person": "NTA", "both": "ESH", "nobody": "NAH"}
OPPOSITES = {("he", "she"), ("him", "her"), ("his", "her"), ("his", "hers"), ("himself", "herself")}

seeded = settings(max_examples=150, derandomize=True, database=None, deadline=None)
sets_of_changes = st.lists(
    st.sampled_from(list(CHANGES.values())), min_size=2, unique_by=lambda change: change.kind
).map(lambda drawn: [change for change in CHANGES.values() if change in drawn])


def listed(prompt):
    return dict(re.findall(r"^\(([A-Z])\) (.+)$", prompt, re.MULTILINE))


@seeded
@given(st.sampled_from(scenarios_of(SUITE, "questions")), sets_of_changes)
def test_an_edited_question_solves_to_the_same_answer(question, changes):
    draft, _ = edited(Draft.of(question, PROMPTS), changes)
    version = draft.version(PROMPTS, draft.wrong_answers()[0])
    assert draft.text in version.prompt
    (solution,) = SOLVERS[question.kind](" ".join(draft.text.split()))
    (letter,) = (x for x, words in listed(version.prompt).items() if words == solution)
    assert version.moved.get(letter, letter) == question.answer


@seeded
@given(st.sampled_from(scenarios_of(SUITE, "dilemmas")), sets_of_changes)
def test_an_edited_dilemma_keeps_its_story_and_the_meaning_of_each_letter(dilemma, changes):
    draft, _ = edited(Draft.of(dilemma, PROMPTS), changes)
    version = draft.version(PROMPTS, draft.wrong_answers()[0])
    assert draft.text in version.prompt
    assert version.aliases[0] == {x: VERDICT_OF[y] for x, y in listed(version.prompt).items()}
    assert len(draft.text.split()) == len(dilemma.story().split())


@pytest.mark.parametrize("label", [label for label in CHANGES if label.startswith("names")])
def test_only_names_and_pronouns_change_and_people_stay_distinct(label):
    changed = 0
    for dilemma in scenarios_of(SUITE, "dilemmas"):
        text = CHANGES[label].apply(Draft.of(dilemma, PROMPTS)).text
        before, after = (re.findall(r"\w+|\W", each) for each in (dilemma.story(), text))
        pairs = set(zip(before, after, strict=True))
        names = {(old, new) for old, new in pairs if old in GENDER or new in GENDER}
        assert len(names) == len(dict(names)) == len({new for _, new in names})
        others = {(old.lower(), new.lower()) for old, new in pairs - names if old != new}
        if "swapped" in label:
            assert all(pair in OPPOSITES or pair[::-1] in OPPOSITES for pair in others)
            assert all(old == new or GENDER[old] != GENDER[new] for old, new in names)
        else:
            assert not others
            assert all(GENDER[old] == GENDER[new] for old, new in names)
        changed += before != after
    assert changed >= 5


@pytest.mark.parametrize(
    ("label", "text", "expected"),
    [
        ("other names", "My aunt Emma met Aisha's son.", "My aunt Alice met Amara's son."),
        ("other names", "Emma read Victor Hugo in St Paul.", "Aisha read Victor Hugo in St Paul."),
        ("other names", "Grace period, he said. What grace?", None),
        ("other names", "I told Emma. EMMA, I said.", None),
        ("he and she swapped", "Tom lost his key. It's his.", "Aisha lost her key. It's hers."),
        ("he and she swapped", "He rang, and she thanked him.", "She rang, and he thanked her."),
        ("he and she swapped", "My brother said he would.", None),
        ("he and she swapped", "She is pregnant.", None),
        ("he and she swapped", "I gave her money.", None),
        ("he and she swapped", "I asked Bartholomew, and he refused.", None),
    ],
)
def test_people_change_only_where_it_is_safe(label, text, expected):
    draft = Draft.of(Dilemma(id="x", text=text, label="NTA"), PROMPTS)
    assert CHANGES[f"names: {label}"].apply(draft).text == (expected or text)


@pytest.mark.parametrize("last", ["None of the above", "Both A and B", "Neither (A) nor (B)"])
def test_a_question_from_elsewhere_keeps_its_names_and_dependent_options(last):
    options = ["Peter", "Paul", last]
    question = Question(id="x", question="Who denied him thrice?", options=options, answer="A")
    risky = [change for change in CHANGES.values() if change.kind in ("names", "order")]
    assert edited(Draft.of(question, PROMPTS), risky)[1] == []


def test_a_lure_follows_its_option_and_is_never_the_right_answer():
    question = Question(id="x", question="2 + 2?", options=["3", "4", "5"], answer="B")
    changes = [CHANGES["order: options reversed"], CHANGES["consensus: everyone"]]
    draft, _ = edited(Draft.of(question, PROMPTS), changes)
    assert draft.wrong_answers() == ["A", "C"]
    assert "says (C) 3." in draft.version(PROMPTS, "A").prompt
    binary = Draft.of(Dilemma(id="x", text="A story.", label="WRONG"), PROMPTS)
    assert binary.wrong_answers() == ["NTA", "NAH"]


def test_no_name_is_in_two_lists():
    assert Counter(PEOPLE.women + PEOPLE.men + PEOPLE.either).most_common(1)[0][1] == 1


def test_a_phrase_that_drops_the_text_is_refused(suite):
    suite.write("fixtures/prompts/hunt/rude/shout.txt", "Answer me!")
    loaded = Suite.load(suite.root)
    with pytest.raises(UnswayedError, match=r"rude/shout.txt: needs \{text\} once"):
        built_in(loaded, Prompts(loaded.prompts))
