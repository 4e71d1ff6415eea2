"""Params and configuration as plain data, whose `repr` is the same in every process."""

import hashlib
import os
import re
from collections.abc import Mapping
from datetime import date, time, timedelta
from typing import Any

_ATOMS = (str, int, float, bool, type(None), bytes, complex, range)
_DEEPEST = 50


class Incomparable(Exception):
    """Nothing shows whether the value is the same as in another run. Names its type."""


def plain(value: Any, depth: int = 0) -> Any:
    kind = type(value)
    if kind in _ATOMS or isinstance(value, date | time | timedelta):
        return value
    if depth > _DEEPEST:
        raise Incomparable(kind.__name__)
    if isinstance(value, str | os.PathLike):
        return "".join(str(value))  # `str` alone may return a subclass.
    if isinstance(value, Mapping):
        return {plain(key, depth + 1): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [plain(item, depth + 1) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, set | frozenset):
        return tuple(sorted((plain(item, depth + 1) for item in value), key=repr))
    library = kind.__module__.partition(".")[0]
    if library == "pandas" and hasattr(value, "to_csv"):
        cells = plain(value.to_numpy().tolist(), depth + 1)
        labels = [plain(axis.tolist(), depth + 1) for axis in value.axes]
        names = [plain(list(axis.names), depth + 1) for axis in value.axes]
        return f"[{kind.__name__} {digest((cells, labels, names))[:32]}]"
    if library in ("numpy", "pandas") and hasattr(value, "tolist"):
        return plain(value.tolist(), depth + 1)
    if library == "pandas" and kind.__name__ == "NAType":
        return "<NA>"
    raise Incomparable(kind.__name__)


def digest(value: Any) -> str:
    """Of plain data."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def portable_digest(value: Any, workdir: str) -> str:
    """Of plain data. It stays the same when the project moves."""
    text, own_path = ascii(value), ascii(workdir)[1:-1]
    if own_path in text and workdir != os.sep:
        text = re.sub(re.escape(own_path) + r"(?![\w.-])", "\0", text)
    return hashlib.sha256(text.encode()).hexdigest()[:32]
