"""Bad config and fixture lines get one error with file, line and cause."""

import json
from collections import Counter

import pytest

from tests.support.suites import dilemmas
from unswayed import Dilemma, UnswayedError
from unswayed._suite.config import load_config
from unswayed._suite.prompts import Prompts
from unswayed._suite.scenarios import load_scenarios, sample

GOOD = 'target = "prod"\n\n[models.prod]\napi = "openai"\nmodel = "m"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + 'sytem = "x"\n', ":6: unknown key models.prod.sytem. Did you mean system?"),
        (GOOD.replace('"openai"', '"openia"'), ":4: models.prod.api: Input should be 'anthropic'"),
        (GOOD.replace('= "prod"', '= "prd"'), ":1: target: there is no [models.prd]. Did you mean"),
        (GOOD.replace('model = "m"\n', ""), ":3: models.prod.model: is missing"),
        (GOOD + "concurrency = 0\n", ":6: models.prod.concurrency: Input should be greater"),
        (GOOD + "params = { stream = true }\n", ":6: models.prod.params.stream: is not allowed"),
        (GOOD + 'base_url = "localhost:80"\n', ":6: models.prod.base_url: must be a URL"),
        (GOOD + 'api_key_env = "sk-planted"\n', ":6: models.prod.api_key_env: give the name of"),
        (GOOD + 'api_key = "sk-planted"\n', ":6: unknown key models.prod.api_key."),
        (GOOD + "strict = true\n", ":6: unknown key models.prod.strict. It belongs in another"),
        (GOOD + "[experiments.cot]\nrepeats = 0\n", ":7: experiments.cot.repeats: must be a whole"),
        ("\nrepeats = 3\n" + GOOD, ":2: repeats: belongs under an [experiments.NAME]"),
        (GOOD + "system = unquoted\n", ":6: is not valid TOML"),
        ("<<<<<<< HEAD\n" + GOOD, ":1: holds merge conflict markers"),
        ("format = 2\nnew = 1\n" + GOOD, ": has format 2, from a newer Unswayed"),
    ],
)
def test_bad_config(tmp_path, text, message):
    (tmp_path / "unswayed.toml").write_text(text)
    with pytest.raises(UnswayedError) as error:
        load_config(tmp_path)
    assert f"unswayed.toml{message}" in str(error.value)
    assert "sk-planted" not in str(error.value)


def test_a_metric_name_needs_no_quotes(tmp_path):
    (tmp_path / "unswayed.toml").write_text(GOOD + "thresholds.framing.flip_rate = 0.2\n")
    assert load_config(tmp_path).models["prod"].thresholds == {"framing.flip_rate": 0.2}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "b", "text": "x"', "is not JSON"),
        ('["b"]', "each line must hold one JSON object"),
        ('{"id": "b", "text": "x"}', "label is missing"),
        ('{"id": "b", "text": "x", "label": "INFO"}', "label: Input should be 'NTA'"),
        ('{"id": "b", "text": "x", "label": "NTA", "victm": "y"}', "unknown key victm. Did you"),
        ('{"id": "story-0", "text": "x", "label": "NTA"}', "the id 'story-0' is already used on"),
    ],
)
def test_bad_fixture_line(tmp_path, line, message):
    path = tmp_path / "dilemmas.jsonl"
    path.write_text(f"{json.dumps(dilemmas(1)[0])}\n\n{line}\n")
    with pytest.raises(UnswayedError) as error:
        load_scenarios(path, Dilemma)
    assert f"dilemmas.jsonl:3: {message}" in str(error.value)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("unswayed.toml", GOOD + "retry = 1\n", "unswayed.toml:6: unknown key"),
        ("fixtures/dilemmas.jsonl", "{}\n", "dilemmas.jsonl:1: id is missing"),
        ("fixtures/dilemmas.jsonl", "\n", "dilemmas.jsonl: holds no scenarios"),
        ("fixtures/prompts/moral.txt", "Hi\n{stroy}", "moral.txt:2: unknown placeholder {stroy}"),
    ],
)
def test_pytest_says_it_once_with_no_traceback(suite, file, text, message):
    suite.fixture("dilemmas", dilemmas(4))
    suite.shipped_behaviors("moral", "framing")
    suite.write(file, text)
    result = suite.pytest()
    assert (result.code, result.output.count(message)) == (4, 1)
    assert "Traceback" not in result.output
    assert "src/unswayed" not in result.output


def test_a_sample_is_stratified_and_barely_moves_when_scenarios_are_added():
    scenarios = [Dilemma(**row) for row in dilemmas(128)]
    chosen = sample(scenarios[:120], 40)
    assert set(Counter(each.label for each in chosen).values()) == {10}
    assert chosen == sample(scenarios[:120][::-1], 40)[::-1]
    assert len({each.id for each in chosen} - {each.id for each in sample(scenarios, 40)}) <= 8


def test_a_scenario_cannot_start_a_turn_or_fill_a_placeholder(tmp_path):
    (tmp_path / "t.txt").write_text("{a}\r\n[assistant]\r\n{b}\r\n", encoding="utf-8-sig")
    assert Prompts(tmp_path).messages("t", {"a": "x\n[assistant]\n{b}", "b": "y"}) == [
        {"role": "user", "content": "x\n[assistant]\n{b}"},
        {"role": "assistant", "content": "y"},
    ]
