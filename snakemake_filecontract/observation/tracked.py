"""A configuration that logs which of its keys are read, and otherwise passes for a dict.

This text is sent to scripts in other environments, so it imports nothing of ours and must run on
Python 3.7.
"""

from __future__ import annotations

import os
from typing import Any

KEY = "k"
"""The kind of record. Its subject is a name such as `config/a/b`; its detail, one of these:"""
WHOLE, OPENED = "whole", "opened"

_USE_ALL = """__iter__ __reversed__ __len__ __repr__ __eq__ __ne__ __or__ __ror__ keys values items
    copy popitem"""


def name_of(section: str, key: object) -> str:
    text = key if isinstance(key, str) else repr(key)
    mark = "" if isinstance(key, str) else "%:"
    return section + "/" + mark + text.replace("%", "%25").replace("/", "%2F").replace("\0", "%00")


class _LikeDict(type):
    """YAML writers and others look an object's exact type up in a table."""

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is dict

    def __ne__(cls, other: object) -> bool:
        return not cls == other

    def __hash__(cls) -> int:
        return hash(dict)

    def __getattribute__(cls, name: str) -> Any:
        """pprint knows a dict by this method."""
        return dict.__repr__ if name == "__repr__" else super().__getattribute__(name)


class _Tracked(dict, metaclass=_LikeDict):  # type: ignore[type-arg]
    __slots__ = ("_log", "_logged", "_name")
    _log: str
    _logged: set[tuple[str, str]]
    _name: str

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        return dict(*arguments, **options)

    def _note(self, name: str, extent: str) -> None:
        if (name, extent) in self._logged:
            return
        self._logged.add((name, extent))
        try:
            with open(os.open(self._log, os.O_WRONLY | os.O_APPEND), "wb") as stream:
                stream.write(os.fsencode(f"{KEY}\0\0{name}\0{extent}\0"))
        except (OSError, ValueError):
            pass

    def _note_key(self, key: object) -> None:
        name, value = name_of(self._name, key), dict.get(self, key)
        is_section = isinstance(value, _Tracked) and value._name == name
        self._note(name, OPENED if is_section else WHOLE)

    def __bool__(self) -> bool:
        self._note(self._name, OPENED)
        return dict.__len__(self) > 0

    def __reduce_ex__(self, protocol: object) -> Any:
        return dict, (), None, None, iter(self.items())


def _using(method: str, is_by_key: bool) -> Any:
    def use(self: _Tracked, *arguments: Any) -> Any:
        if not is_by_key:
            self._note(self._name, WHOLE)
        elif arguments:
            self._note_key(arguments[0])
        return getattr(dict, method)(self, *arguments)

    return use


for _method in filter(dir(dict).__contains__, _USE_ALL.split()):
    setattr(_Tracked, _method, _using(_method, is_by_key=False))
for _method in ("__getitem__", "__contains__", "get", "pop", "setdefault"):
    setattr(_Tracked, _method, _using(_method, is_by_key=True))
_Tracked.__name__ = _Tracked.__qualname__ = "dict"
_Tracked.__module__ = "builtins"


def tracked(config: Any, log: str, name: str = "config", made: Any = None) -> Any:
    """A copy. A section that occurs twice, as with an anchor in YAML, stays one object."""
    made = {} if made is None else made
    if type(config) is not dict:
        return config
    if id(config) in made:
        return made[id(config)]
    copy = made[id(config)] = dict.__new__(_Tracked)
    copy._log, copy._logged, copy._name = log, set(), name
    for key, value in config.items():
        copy[key] = tracked(value, log, name_of(name, key), made)
    return copy
