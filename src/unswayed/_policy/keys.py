"""Reads the values of a table's keys, with errors that say which key is at fault."""

from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import Any

from .._util.text import did_you_mean, one_line

#: The keys that lead to a value. A number is a place in a list, from 1.
Place = tuple[str | int, ...]
_LARGEST = 10**12
_MOST_DECIMALS = 6


class TableError(ValueError):
    def __init__(self, place: Place, cause: str) -> None:
        key = "".join(f"[{x}]" if isinstance(x, int) else f".{x}" for x in place)
        super().__init__(f"{one_line(key[1:])}: {cause}" if key else cause)
        self.place = place


def quoted(text: str) -> str:
    return f'"{one_line(text, 80)}"'


def unknown(place: Place, word: str, what: str, known: Iterable[str]) -> TableError:
    names = list(known)
    hint = did_you_mean(word, names) or f" There are: {one_line(', '.join(names))}."
    return TableError(place, f"{quoted(word)} is not {what}.{hint}")


def table_at(
    place: Place, value: object, keys: Collection[str] = (), required: Collection[str] = ()
) -> dict[str, Any]:
    """With `keys`, any other key is an error."""
    if not isinstance(value, dict):
        raise TableError(place, "must be a table of keys and values.")
    for key in value:
        if keys and key not in keys:
            raise unknown((*place, key), key, "a key that can stand here", keys)
    for key in required:
        if key not in value:
            raise TableError((*place, key), "is missing.")
    return value


def listed(value: object) -> list[Any]:
    """Wherever a list is wanted, one item may stand alone."""
    return value if isinstance(value, list) else [value]


def texts_at(place: Place, value: object) -> tuple[str, ...]:
    texts = listed(value)
    if not texts or not all(isinstance(each, str) for each in texts):
        raise TableError(place, "must be a text in quotes, or a list of one or more.")
    return tuple(dict.fromkeys(each.strip() for each in texts))


def name_at(place: Place, value: object) -> str:
    """A word, number or boolean as text, which is what TOML makes of it when it is a key."""
    if not isinstance(value, str | int | float) or not str(value).strip():
        raise TableError(place, "must be a word or a number.")
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def names_at(place: Place, value: object) -> tuple[str, ...]:
    names: dict[str, str] = {}
    for name in (name_at(place, each) for each in listed(value)):
        if name.casefold() in names:
            raise TableError(place, f"lists {quoted(name)} twice.")
        names[name.casefold()] = name
    if not names:
        raise TableError(place, "is empty.")
    return tuple(names.values())


def number_at(place: Place, value: object) -> Decimal:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= _LARGEST:
        raise TableError(place, f"must be a number with no quotes, of at most {_LARGEST:,}.")
    if round(value, _MOST_DECIMALS) != value:
        raise TableError(place, f"has more than {_MOST_DECIMALS} decimals.")
    return Decimal(str(value))
