"""Which keys of the configuration a job's code reads, and their digests."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from snakemake_filecontract import values
from snakemake_filecontract.observation import tracked
from snakemake_filecontract.observation.log import records_in

ROOT = "config"
ABSENT = "absent"

# config["a"], .get("a") and [["a"]]; R's $a; and bash's snakemake_config[a].
_KEY = r"""(?:\[\[?|\.get\()\s*["']([^"'\\]+)["']\s*(?:\]\]?|(?:,[^()]*)?\))|\$`?([\w.]+)`?"""
_KEY_IN_BASH = re.compile(r"snakemake_config\[(\w+)\]")
_COMPUTED_KEY = re.compile(r"""config\[\[?\s*[^"'\s\[]""")
_WORD = re.compile(r"""["']([\w.-]+)["']""")
# These tell a subclass from a dict, and would write other bytes for it, or refuse it.
_SEES_THROUGH = re.compile(
    r"\b(pickle|cloudpickle|marshal|joblib|dill|shelve|to_pickle|torch\.save|(np|numpy)\.savez?"
    r"|is (not )?dict)\b"
)
_SOURCE = Path(tracked.__file__).read_text()


class ForScript:
    """Pickled in place of the configuration, it arrives as a tracked one."""

    def __init__(self, config: Any, log: Path) -> None:
        self._names = {"source": _SOURCE, "config": config, "log": str(log)}

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, ("exec(source, globals()) or tracked(config, log)", self._names)


def can_be_tracked(config: Any, python: str) -> bool:
    return type(config) is dict and not _SEES_THROUGH.search(python)


def keys_read(log: Path) -> set[str]:
    """A section counts whole if it was fetched, and none of its keys was seen to be read."""
    noted = [(name, extent) for kind, _, name, extent in records_in(log) if kind == tracked.KEY]
    whole = {name for name, extent in noted if extent == tracked.WHOLE}
    sections = {name.rpartition("/")[0] for name, _ in noted}
    return _outermost(whole | {name for name, _ in noted if name not in sections})


def keys_named(text: str, config: Any, wildcards: Iterable[str] = ()) -> set[str]:
    """A section counts whole unless the text also names a key inside it.

    A key that is computed is taken for any that a string of the text, or a wildcard, spells.
    """
    mentioned = [keys for keys, _ in _mentions(text)]
    if _COMPUTED_KEY.search(text) and isinstance(config, Mapping):
        mentioned += [(key,) for key in (*_WORD.findall(text), *wildcards) if key in config]
    names = {_name(keys, config) for keys in mentioned} - {ROOT}
    return {name for name in names if not any(other.startswith(f"{name}/") for other in names)}


def sections_passed_on(text: str, config: Any) -> set[str]:
    """A compiled function can read a section without being noticed."""
    names = (_name(keys, config) for keys, is_argument in _mentions(text) if is_argument)
    return {name for name in names if isinstance(_value(name, config), Mapping)}


@lru_cache(maxsize=256)
def _mentions(text: str) -> list[tuple[tuple[str, ...], bool]]:
    """The keys of each mention, also through variables, and whether it ends an argument."""
    found: list[tuple[tuple[str, ...], bool]]
    found = [((key,), False) for key in _KEY_IN_BASH.findall(text)]
    waiting: list[tuple[str, tuple[str, ...]]] = [(ROOT, ())]
    known = {ROOT}
    for variable, above in waiting:
        assignment = r"(?:\b([\w.]+)[ \t]*(?:<-|=)[ \t]*(?:snakemake[.@])?)?"
        use = rf"(?<!\$)\b{re.escape(variable)}\b((?:{_KEY})*)"
        for match in re.finditer(assignment + use, text):
            keys = (*above, *(first or second for first, second in re.findall(_KEY, match[2])))
            found.append((keys, text[match.end() :][:200].lstrip().startswith((",", ")"))))
            if match[1] and match[1] not in known:
                known.add(match[1])
                waiting.append((match[1], keys))
    return found


def _name(keys: tuple[str, ...], config: Any) -> str:
    name = ROOT
    for key in keys:
        if not isinstance(config, Mapping):
            break
        name, config = tracked.name_of(name, key), config.get(key)
    return name


def _outermost(names: set[str]) -> set[str]:
    return {name for name in names if names.isdisjoint(_sections_above(name))}


def _sections_above(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


_NOT_SET = object()


def _value(name: str, config: Any) -> Any:
    for step in name.split("/")[1:]:
        items = config.items() if isinstance(config, Mapping) else ()
        config = next((v for key, v in items if tracked.name_of("", key) == f"/{step}"), _NOT_SET)
    return config


def digest_of_key(name: str, config: Any, workdir: str) -> str:
    """Raises `Incomparable`."""
    value = _value(name, config)
    return ABSENT if value is _NOT_SET else values.portable_digest(values.plain(value), workdir)
