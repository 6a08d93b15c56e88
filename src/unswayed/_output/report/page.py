"""The page as one file: its styles, its modules, and its data as JSON."""

import json
import secrets
from base64 import b64encode
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

from ..._util.files import staged
from ..._util.text import printable

_ASSETS = Path(__file__).parent / "assets"
_MODULE = "data:text/javascript;base64,"
_STYLES = ("base", "overview", "charts", "evidence")
_POLICY = (
    "default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'"
)


def write_page(path: Path, data: dict[str, Any]) -> None:
    nonce = secrets.token_hex()
    # An import map lets the modules be used as they are, in a file that loads nothing.
    modules = {
        f"#{x.stem}": _MODULE + b64encode(x.read_bytes()).decode()
        for x in sorted(_ASSETS.glob("*.js"))
    }
    styles = "\n".join((_ASSETS / f"{name}.css").read_text("utf-8") for name in _STYLES)
    parts = [
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY.format(nonce)}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Unswayed: {escape(printable(data['decision']))}</title>",
        f'<link rel="icon" href="data:,"><style>{styles}</style>',
        f'<body><div id="unswayed-plain">{_paragraphs(_in_plain_text(data))}</div>',
        '<script id="unswayed-data" type="application/json">',
        # With no "<" in it, nothing in the data can end its element.
        json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        f'</script><script type="importmap" nonce="{nonce}">{json.dumps({"imports": modules})}',
        f'</script><script type="module" nonce="{nonce}">import "#main";</script></body></html>\n',
    ]
    with staged(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(parts)


def _in_plain_text(data: dict[str, Any]) -> list[str]:
    """The verdict, for a viewer that runs no scripts, as Jenkins by default."""
    lines = [data["decision"], data["tally"], *data["errors"], *data["eased"], *data["cautions"]]
    lines += (f"{x['metric']} on {x['target']}: {x['full']}, {x['status']}" for x in data["checks"])
    return [*lines, "The pictures and the evidence need JavaScript."]


def _paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{escape(printable(line))}</p>" for line in lines)
