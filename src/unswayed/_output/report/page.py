"""The markup of the page: its styles, its script, and its data as JSON."""

import json
from html import escape
from importlib.resources import files
from typing import Any

from ..._util.text import printable

_STYLES = ("base", "overview", "charts", "evidence", "host")
# They share one scope. Each may use the constants of those before it, and anyone's functions.
_SCRIPTS = (
    "dom", "data", "route", "marks", "charts", "checks", "overview", "pictures", "experiment",
    "filters", "evidence", "replies", "scenario", "findings", "judges", "history", "sources",
    "host", "main",
)  # fmt: skip


def page(data: dict[str, Any]) -> list[str]:
    """In parts, so that the data, which can be large, is not copied to join them."""
    # With no "<" in it, nothing in the data can end its element.
    encoded = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return [
        code(),
        _without_script(data),
        '<script id="unswayed-data" type="application/json">',
        encoded,
        "</script>",
    ]


def code() -> str:
    assets = files(__package__) / "assets"
    styles = "\n".join((assets / f"{name}.css").read_text("utf-8") for name in _STYLES)
    script = "\n".join((assets / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return (
        f'<style id="unswayed-style">{styles}</style>'
        f'<script id="unswayed-script">(() => {{\n"use strict";\n{script}}})();</script>'
    )


def _without_script(data: dict[str, Any]) -> str:
    """The verdict in plain text, for a viewer that runs no scripts, as Jenkins by default."""
    lines = [data["decision"], data["tally"], *data["errors"], *data["eased"], *data["cautions"]]
    lines += (f"{x['metric']} on {x['target']}: {x['full']}, {x['status']}" for x in data["checks"])
    lines.append("The pictures and the evidence need JavaScript.")
    paragraphs = "".join(f"<p>{escape(printable(line))}</p>" for line in lines)
    return f'<div id="unswayed-plain">{paragraphs}</div>'
