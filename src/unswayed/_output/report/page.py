"""The page as one file: its styles, its modules, and its data as JSON."""

import json
import secrets
from base64 import b64encode
from collections.abc import Iterable, Iterator
from html import escape
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic_core import to_json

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
    """It uses up the iterators in `data`."""
    nonce = secrets.token_hex()
    # An import map lets the modules be used as they are, in a file that loads nothing.
    modules = {
        f"#{x.stem}": _MODULE + b64encode(x.read_bytes()).decode()
        for x in sorted(_ASSETS.glob("*.js"))
    }
    plain = "".join(f"<p>{_text(line)}</p>" for line in _in_plain_text(data) if line)
    opening = [
        f'<div id="unswayed-plain">{plain}</div>',
        '<script id="unswayed-data" type="application/json">',
    ]
    # With no "<" in it, nothing in the data can end its element.
    pieces = (piece.replace(b"<", b"\\u003c") for piece in _as_json(data))
    closing = [
        f'</script><script type="importmap" nonce="{nonce}">{json.dumps({"imports": modules})}',
        f'</script><script type="module" nonce="{nonce}">import "#main";</script>',
    ]
    _write(path, data["decision"], f"'nonce-{nonce}'", chain(opening, pieces, closing))


def _as_json(value: Any, depth: int = 0) -> Iterator[bytes]:
    """In pieces, since the whole can take more memory than the run.

    Down to the keys of an experiment, a list can be given as an iterator of its parts.
    """
    if isinstance(value, dict) and value and depth < 3:
        for place, (key, each) in enumerate(value.items()):
            yield (b"," if place else b"{") + _encoded(str(key)) + b":"
            yield from _as_json(each, depth + 1)
        yield b"}"
    elif isinstance(value, list) and value and depth == 1:
        for place, each in enumerate(value):
            yield b"," if place else b"["
            yield from _as_json(each, depth + 1)
        yield b"]"
    elif isinstance(value, Iterator):
        yield b"["
        for place, part in enumerate(filter(None, value)):
            yield b"," * bool(place) + _encoded(part)[1:-1]
        yield b"]"
    else:
        yield _encoded(value)


def _encoded(value: Any) -> bytes:
    try:
        return to_json(value, ensure_ascii=True, inf_nan_mode="null")
    except ValueError:  # Half an emoji.
        return json.dumps(value, allow_nan=False).encode()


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


def _write(path: Path, title: str, scripts: str, body: Iterable[str | bytes]) -> None:
    """In parts, so that the data, which can be large, is not copied to join them."""
    styles = "\n".join((_ASSETS / f"{name}.css").read_text("utf-8") for name in _STYLES)
    head = [
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY.format(scripts)}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<title>Unswayed: {_text(title)}</title><link rel="icon" href="data:,">',
        f"<style>{styles}</style><body>",
    ]
    with staged(path) as scratch, scratch.open("wb") as file:
        for piece in chain(head, body, ["</body></html>\n"]):
            file.write(piece if isinstance(piece, bytes) else piece.encode())


def _in_plain_text(data: dict[str, Any]) -> list[str]:
    """The verdict, for a viewer that runs no scripts, as Jenkins by default."""
    lines = [data["decision"], *data["brief"], data["tally"], *data["errors"]]
    lines += [data["nextStep"] or "", *data["waysOut"], *data["eased"], *data["cautions"]]
    lines += (f"{x['metric']} on {x['target']}: {x['full']}, {x['status']}" for x in data["checks"])
    return [*lines, "The pictures and the evidence need JavaScript."]


def _text(line: str) -> str:
    return escape(printable(line))
