"""The docs agree with the code, and their links lead somewhere."""

import doctest
import re

import pytest

from docs.write_commands import PAGE, page
from tests.support.suites import REPOSITORY
from unswayed._suite.config import Config, load_config
from unswayed._suite.experiments import ExperimentConfig
from unswayed._suite.models import ModelConfig

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("examples/*/README.md")]
PAGES += [*REPOSITORY.glob("docs/**/*.md"), *REPOSITORY.glob("notes/*.md")]


def test_the_command_reference_is_current():
    assert PAGE.read_text() == page(), "run: python docs/write_commands.py"


def test_the_config_page_names_every_key_and_its_example_loads(tmp_path):
    text = (REPOSITORY / "docs/reference/config.md").read_text()
    tables = Config, ModelConfig, ExperimentConfig
    keys = {key for table in tables for key in table.model_fields} - {"models", "experiments"}
    assert {key for key in keys if f"`{key}`" not in text} == set()
    (tmp_path / "unswayed.toml").write_text(re.search(r"```toml\n(.*?)```", text, re.S)[1])
    assert load_config(tmp_path).judge == "grader"


def anchors(path):
    headings = re.findall(r"^#+ (.+)", path.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_between_pages_resolves():
    broken = []
    for path in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
            target = path.parent / file if file else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {file}#{anchor}")
    assert broken == []


@pytest.mark.parametrize(
    "path", [x for x in PAGES if "```pycon" in x.read_text()], ids=lambda x: x.name
)
def test_a_python_session_gives_what_it_shows(path):
    sessions = "\n".join(re.findall(r"```pycon\n(.*?)```", path.read_text(), re.S))
    examples = doctest.DocTestParser().get_doctest(sessions, {}, path.name, str(path), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > failed == 0
