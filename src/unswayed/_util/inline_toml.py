"""TOML as a person would write it."""

from typing import Any

import tomlkit


def inline(value: Any) -> Any:
    """With each table in it on one line."""
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: inline(each) for key, each in value.items()})
    return table
