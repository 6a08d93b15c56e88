"""Loads a file of cases with no suite around it."""

from unswayed._own.cases import load_cases
from unswayed._suite.decision import Decision
from unswayed._suite.experiments import ExperimentConfig


def config_for(**settings):
    return ExperimentConfig.model_validate(
        {"cases": "x", "options": ["approve", "deny"]} | settings
    )


def load(path, content=None, placeholders=(), **settings):
    if content is not None:
        path.write_text(content, encoding="utf-8")
    config = config_for(**settings)
    return load_cases(path, config, Decision("", config.options), {*placeholders})
