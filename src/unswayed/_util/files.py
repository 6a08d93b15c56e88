"""Reading and writing the suite's files, with errors that name the file and the remedy."""

import codecs
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from pydantic_core import from_json

from .errors import UnswayedError
from .text import one_line

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,79}(?<!\.)")
MAX_LINE_CHARS = 1_000_000
# Windows takes these for devices, whatever follows a dot, and Git there will not check one out.
_RESERVED = re.compile(r"(?i)(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)")
#: What `portable` puts before such a name. No `NAME` begins with it.
ESCAPE = "_"
_COMPACT = json.JSONEncoder(separators=(",", ":"))
# A label in capitals, such as SEARCH, is a coding assistant's edit format, and not git's.
_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7}) (?:HEAD\b|\S*[a-z0-9])", re.MULTILINE)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def check_name(name: str, what: str) -> str:
    """Refuse a name that could not safely be one file or folder name."""
    if not NAME.fullmatch(name):
        raise UnswayedError(
            f"{one_line(name)!r} cannot name a {what}: use up to 80 letters, digits, dots, "
            "dashes and underscores, starting with a letter or digit."
        )
    return name


def is_reserved(name: str) -> bool:
    return bool(_RESERVED.match(name))


def portable(path: Path) -> Path:
    """`path`, or `_con.txt` for `con.txt`, unless a file already has the name that is reserved."""
    if is_reserved(path.name) and path.name not in (x.name for x in path.parent.glob("*")):
        return path.with_name(ESCAPE + path.name)
    return path


def digest(value: object, length: int = 16) -> str:
    """A hash of JSON data, taking keys in the order given."""
    return hashlib.sha256(_COMPACT.encode(value).encode()).hexdigest()[:length]


def shown(path: Path) -> str:
    """The path as the user would type it from here."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise UnswayedError(f"{shown(path)}: is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UnswayedError(f"{shown(path)}: cannot be read: {error.strerror}.") from None


def read_text(path: Path) -> str:
    with reading(path):
        return path.read_text(encoding="utf-8-sig")


@contextmanager
def open_data(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """A file from elsewhere, whose encoding the user can name. By default it is UTF-8."""
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        "".encode(codec)  # Some codecs, such as hex, are not for text.
    except LookupError:
        raise UnswayedError(f"There is no encoding named {one_line(str(encoding))}.") from None
    with reading(path), path.open(encoding="utf-8-sig" if codec == "utf-8" else codec) as file:
        try:
            yield file
        except UnicodeError:
            raise UnswayedError(
                f"{shown(path)}: is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its "
                'encoding: --encoding cp1252 on a command, or encoding = "cp1252" for an '
                "experiment in unswayed.toml."
            ) from None


def load_json(text: str, **options: Any) -> Any:
    """Like `json.loads`, but half an emoji, which cannot be sent or saved, becomes U+FFFD."""
    if not options:
        # It is quicker, and refuses half an emoji. The other parser then says what is wrong.
        try:
            return from_json(text)
        except (ValueError, TypeError):
            pass
    if "\\u" in text and _SURROGATE_ESCAPE.search(text):
        text = re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(json.loads(text), ensure_ascii=False))
    return json.loads(text, **options)


def read_json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object of a JSON Lines file, with its line number. Blank lines are passed over."""
    with reading(path), path.open(encoding="utf-8-sig") as file:
        yield from json_lines(file, path)


def json_lines(file: TextIO, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS + 1), ""), 1):
        if not line.strip():
            continue
        try:
            yield number, _json_object(line)
        except ValueError as error:
            raise UnswayedError(f"{shown(path)}:{number}: {error}.") from None


def _json_object(line: str) -> dict[str, Any]:
    if len(line.removesuffix("\n")) > MAX_LINE_CHARS:
        raise ValueError(f"the line is longer than the limit of {MAX_LINE_CHARS:,} characters")
    try:
        value = load_json(line)
    except RecursionError:
        raise ValueError("the line is nested too deeply") from None
    except json.JSONDecodeError as error:
        cause = f"is not JSON ({error.msg.removesuffix(' at')} at column {error.pos + 1})"
        raise ValueError(damage(line) or f"{cause}; each line must hold one object") from None
    if not isinstance(value, dict):
        raise ValueError("each line must hold one JSON object")
    return value


def damage(text: str) -> str | None:
    """What git did to a file that no longer parses, if it was git."""
    if text.startswith("version https://git-lfs"):
        return "is a Git LFS pointer, not the file itself; run `git lfs pull`"
    if re.search(r"^(<{7}|>{7}) ", text, re.MULTILINE):
        return "holds merge conflict markers; keep one side, as with `git checkout --ours`"
    return None


def refuse_conflict(path: Path, text: str) -> None:
    """For text that would parse, and be paid for, with git's markers still in it."""
    if marker := _CONFLICT_MARKER.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise UnswayedError(
            f"{shown(path)}:{line}: holds a merge conflict marker. Finish the merge. If the line "
            "is meant to be there, put a space before it."
        )


def damaged(path: Path | str, text: str, remedy: str) -> UnswayedError:
    cause = damage(text) or f"is damaged or cut short. Restore it with `git restore`, or {remedy}"
    return UnswayedError(f"{shown(Path(path))}: {cause}.")


def check_format(found: object, known: int, path: Path | str) -> None:
    if isinstance(found, int) and found > known:
        raise UnswayedError(
            f"{shown(Path(path))}: has format {found}, from a newer Unswayed; this one reads up "
            f"to format {known}. Upgrade Unswayed."
        )


@contextmanager
def staged(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path whose content then appears at `path` whole, or not at all."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            if overwrite or not path.exists():
                scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise UnswayedError(f"{shown(path)}: cannot be written: {error.strerror}.") from None


def write_text(path: Path, text: str) -> None:
    with staged(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_durably(path: Path, *parts: bytes) -> None:
    """On return the file lasts through a power cut, so what it replaces can be removed."""
    with staged(path) as scratch, scratch.open("wb") as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())
    # A new name, the file's or its folder's, lasts only once the folder that lists it is flushed.
    for folder in (path.parent, path.parent.parent):
        with suppress(OSError):  # Windows cannot open a folder, and has no need to.
            handle = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(handle)
            finally:
                os.close(handle)


def append_json_lines(path: Path, rows: list[dict[str, Any]]) -> None:
    """Add rows to a JSON Lines file, all of them or none."""
    before = read_text(path).rstrip("\n") if path.exists() else ""
    lines = [before] if before else []
    lines += (json.dumps(row, ensure_ascii=False) for row in rows)
    write_text(path, "".join(f"{line}\n" for line in lines))
