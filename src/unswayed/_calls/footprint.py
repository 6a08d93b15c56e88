"""The files that a callable imports, reads and writes, seen through Python's audit hooks.

An event is put down to the innermost file of the user's own code on the stack. So a read that is
cached, or made on import, counts for each callable that imports that file, and for no other.
"""

import ast
import os
import sys
import sysconfig
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, wraps
from importlib.util import resolve_name
from types import FrameType
from typing import Any

_UNSWAYED = os.path.dirname(os.path.dirname(__file__)) + os.sep
_CALLS_THE_APP = os.path.join(_UNSWAYED, "_calls", "providers", "python.py")
_PYTHONS_OWN = tuple(sysconfig.get_path(x) + os.sep for x in ("stdlib", "platstdlib", "scripts"))
_EVENTS = {"open", "exec", "os.rename", "os.listdir", "os.scandir", "sqlite3.connect"}
# These read files to print a traceback, or to list what is installed.
_FOR_PYTHONS_OWN_ENDS = ("linecache.py", f"importlib{os.sep}metadata", "importlib_metadata")
#: Stands for a library's code on a thread of its own, which may be working for any callable.
_ANYONE = ""


@dataclass
class Footprint:
    """Absolute paths."""

    code: set[str] = field(default_factory=set)
    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    #: Of those read, the ones that the user's own code opened, and not a library for it.
    opened: set[str] = field(default_factory=set)
    #: SQLite opens its files itself, so only their time of change tells a read from a write.
    databases: dict[str, int] = field(default_factory=dict)


_by_code: defaultdict[str, Footprint] = defaultdict(Footprint)
_lock = threading.RLock()


@cache
def watch() -> None:
    """From now on. A hook cannot be removed, so only a recording adds it."""
    sys.addaudithook(_hear)
    stat = os.stat

    # Looking for a file raises no audit event, and one that is not there today may be tomorrow.
    @wraps(stat)
    def noting_what_is_missing(path: Any, *more: Any, **options: Any) -> os.stat_result:
        try:
            return stat(path, *more, **options)
        except FileNotFoundError:
            _note("stat", (path, "r", os.O_RDONLY), sys._getframe(1))
            raise

    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        abilities.update([noting_what_is_missing] * (stat in abilities))
    os.stat = noting_what_is_missing


def heard_so_far() -> object:
    """While this stays the same, so does every footprint."""
    with _lock:
        sizes = [len(part) for each in _by_code.values() for part in vars(each).values()]
        databases = [path for each in _by_code.values() for path in each.databases]
    return len(sys.modules), sum(sizes), [*map(_changed_at, databases)]


def footprint_of(module: str) -> Footprint:
    """So far, with all of the user's modules that it imports, directly or not."""
    package = module.partition(".")[0]
    modules = {file: each for each in list(sys.modules.values()) if (file := _file_of(each))}
    found, todo = Footprint(), [_ANYONE, *map(_file_of, map(sys.modules.get, _and_above(module)))]
    while todo:
        if (file := todo.pop()) in found.code:
            continue
        found.code.add(file)
        with _lock:
            own = _by_code[file]
            todo += filter(is_users, own.code)
            found.read |= own.read
            found.written |= own.written
            found.folders |= own.folders
            found.opened |= own.opened
            found.databases |= own.databases
        for name in _imports(file, modules[file].__package__) if file in modules else ():
            imported = _file_of(sys.modules.get(name))
            # The callable's own package counts even if it is installed like a library.
            if imported and (is_users(imported) or name.partition(".")[0] == package):
                todo.append(imported)
            elif name not in sys.modules:
                found.read.update(_where_it_would_be(name))
    found.code.discard(_ANYONE)
    for path, changed_at in found.databases.items():
        (found.read if _changed_at(path) == changed_at else found.written).add(path)
    return found


@cache
def is_users(file: str) -> bool:
    """Whether a file is the user's own, and not Python's, a library's or Unswayed's."""
    installed = {"site-packages", "dist-packages"}.intersection(file.split(os.sep))
    return not (installed or file.startswith(("<", _UNSWAYED, *_PYTHONS_OWN)))


def _file_of(module: object) -> str:
    # Asked for an attribute, a lazy module would load.
    with suppress(AttributeError):
        file = object.__getattribute__(module, "__dict__").get("__file__")
        return os.path.abspath(file) if isinstance(file, str) else ""
    return ""


@cache
def _imports(file: str, package: str | None) -> list[str]:
    """Each module that a file may import. Python tells of none that was loaded before."""
    names: list[str] = []
    with suppress(OSError, SyntaxError, ValueError), open(file, "rb") as source:
        for node in ast.walk(ast.parse(source.read())):
            if isinstance(node, ast.Import):
                names += (each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    names += (f"{base}.{each.name}" for each in node.names)
    return [each for name in names for each in _and_above(name)]


def _where_it_would_be(module: str) -> Iterator[str]:
    """For a module that is imported only if it is there, as local settings often are."""
    above, _, name = module.rpartition(".")
    parent = getattr(sys.modules.get(above), "__dict__", {})
    folders = sys.path if not above else () if name in parent else parent.get("__path__", ())
    files = (os.path.abspath(os.path.join(each, f"{name}.py")) for each in folders)
    return (each for each in files if is_users(each) and not os.path.exists(each))


def _and_above(module: str) -> list[str]:
    return [module.rsplit(".", n)[0] for n in range(module.count(".") + 1)]


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS:
        _note(event, arguments, sys._getframe().f_back)


def _note(event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
    if (code := _whose(event, frame)) is None:
        return
    given = arguments[1 if event == "os.rename" else 0]
    # An exception here would be raised in the app. A descriptor, for one, is no path.
    with suppress(TypeError, ValueError, OSError):
        name = given.co_filename if event == "exec" else os.fsdecode(given or ".")
        if event == "sqlite3.connect":
            name = name.removeprefix("file:").partition("?")[0]
        if name.startswith(("<", ":")):
            return
        path = os.path.abspath(name)
        with _lock:
            own = _by_code[code]
            if event == "exec":
                own.code.add(path)
            elif event == "sqlite3.connect":
                own.databases.setdefault(path, _changed_at(path))
            elif event in ("os.listdir", "os.scandir"):
                own.folders.add(path)
            elif event == "os.rename" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
                own.written.add(path)
            else:
                own.read.add(path)
                callers = _files_on_the_stack(frame)
                if event == "open" and is_users(
                    next((x for x in callers if "pathlib" not in x), "<")
                ):
                    own.opened.add(path)


def _whose(event: str, innermost: FrameType | None) -> str | None:
    """The file of the code that caused an event, or None if it is nothing to a callable."""
    for depth, file in enumerate(_files_on_the_stack(innermost)):
        if is_users(file):
            return os.path.abspath(file)
        importing = depth == 0 and "importlib._bootstrap" in file
        if event != "exec" and (importing or any(each in file for each in _FOR_PYTHONS_OWN_ENDS)):
            return None
        if file.startswith(_UNSWAYED) and file != _CALLS_THE_APP:
            return None
    return None if threading.current_thread() is threading.main_thread() else _ANYONE


def _files_on_the_stack(frame: FrameType | None) -> Iterator[str]:
    while frame:
        yield frame.f_code.co_filename
        frame = frame.f_back


def _changed_at(path: str) -> int:
    times = [0]
    for file in (path, f"{path}-wal"):
        with suppress(OSError):
            times += [found.st_mtime_ns] if (found := os.stat(file)).st_size else []
    return max(times)
