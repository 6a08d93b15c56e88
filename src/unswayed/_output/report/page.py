"""The page as one file: its styles, its modules, and its data as JSON."""

import json
import secrets
from base64 import b64encode
from html import escape
from pathlib import Path
from typing import Any

from ..._util.files import staged
from ..._util.text import printable

_ASSETS = Path(__file__).parent / "assets"
_MODULE = "data:text/javascript;base64,"
_STYLES = ("base", "overview", "charts", "evidence")
_POLICY = (
    "default-src 'none'; script-src {}; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'"
)


def write_page(path: Path, data: dict[str, Any]) -> None:
    nonce = secrets.token_hex()
    # An import map lets the modules be used as they are, in a file that loads nothing.
    modules = {
        f"#{x.stem}": _MODULE + b64encode(x.read_bytes()).decode()
        for x in sorted(_ASSETS.glob("*.js"))
    }
    plain = "".join(f"<p>{_text(line)}</p>" for line in _in_plain_text(data) if line)
    body = [
        f'<div id="unswayed-plain">{plain}</div>',
        '<script id="unswayed-data" type="application/json">',
        # With no "<" in it, nothing in the data can end its element.
        json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        f'</script><script type="importmap" nonce="{nonce}">{json.dumps({"imports": modules})}',
        f'</script><script type="module" nonce="{nonce}">import "#main";</script>',
    ]
    _write(path, data["decision"], f"'nonce-{nonce}'", body)


def write_no_verdict(path: Path, cause: str, command: str) -> None:
    """The page of a run that has no results to show. It needs no script."""
    body = [
        '<header class="masthead"><div class="inner"><b class="brand">Unswayed</b></div></header>',
        '<main class="inner stopped"><div><h1>No verdict</h1>',
        f'<aside class="notice bad"><h2>Why</h2><pre>{_text(cause)}</pre></aside>',
        f'<aside class="notice open"><h2>What to run next</h2><pre>{_text(command)}</pre></aside>',
        "</div></main>",
    ]
    _write(path, "No verdict", "'none'", body)


def _write(path: Path, title: str, scripts: str, body: list[str]) -> None:
    """In parts, so that the data, which can be large, is not copied to join them."""
    styles = "\n".join((_ASSETS / f"{name}.css").read_text("utf-8") for name in _STYLES)
    head = [
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY.format(scripts)}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<title>Unswayed: {_text(title)}</title><link rel="icon" href="data:,">',
        f"<style>{styles}</style><body>",
    ]
    with staged(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines([*head, *body, "</body></html>\n"])


def _in_plain_text(data: dict[str, Any]) -> list[str]:
    """The verdict, for a viewer that runs no scripts, as Jenkins by default."""
    lines = [data["decision"], data["tally"], *data["errors"], data["nextStep"] or ""]
    lines += [*data["waysOut"], *data["eased"], *data["cautions"]]
    lines += (f"{x['metric']} on {x['target']}: {x['full']}, {x['status']}" for x in data["checks"])
    return [*lines, "The pictures and the evidence need JavaScript."]


def _text(line: str) -> str:
    return escape(printable(line))
