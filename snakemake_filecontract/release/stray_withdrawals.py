"""Withdrawals that are written where they have no effect."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from snakemake_filecontract.findings import Finding, quote

_WORD = re.compile(r"[^\s,;:]+")
_EXPECTED = "each withdrawal under the one `withdraw` of `filecontract.publish`"


def find(
    config: Mapping[str, Any], files: Iterable[str | Path], in_effect: Collection[str]
) -> dict[str, Finding]:
    """By sample, the refusal that is due if a release would hold it.

    The files are read again, since of a key that is repeated Snakemake keeps only the last.
    """
    places: dict[str, tuple[str, int | None]] = {
        name: (f"config.{key}", None)
        for key, value in config.items()
        if _is_withdrawal(key)
        for name in map(str, value if isinstance(value, Mapping | list | tuple) else [value])
    }
    for file in files:
        # Snakemake has read it, perhaps as JSON or as a template that is no YAML.
        with suppress(OSError, yaml.YAMLError, RecursionError):
            for node in _names_in(yaml.compose(Path(file).read_bytes(), yaml.CSafeLoader)):
                places[node.value] = str(file), node.start_mark.line + 1
    # By words, since `P1, P2` is one text to YAML, as is `P3:reason` without its space.
    named = {word: place for text, place in places.items() for word in _WORD.findall(text)}
    return {name: _finding(name, *place) for name, place in named.items() if name not in in_effect}


def _is_withdrawal(key: object) -> bool:
    """Not `withdrawal`, which may well name an arm of a study."""
    return bool(re.fullmatch(r"withdraw(n|als)?([_-]samples)?", str(key), re.IGNORECASE))


def _names_in(top: yaml.Node | None) -> Iterator[yaml.ScalarNode]:
    waiting, seen = [top], set()
    for node in waiting:
        if id(node) in seen:  # An alias.
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            waiting.append(value)
            if isinstance(key, yaml.ScalarNode) and _is_withdrawal(key.value):
                yield from _names_under(value)


def _names_under(node: yaml.Node) -> Iterator[yaml.ScalarNode]:
    """`P3`, `{P3: reason}`, or a list of either."""
    for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
        names = [key for key, _ in item.value] if isinstance(item, yaml.MappingNode) else [item]
        yield from (name for name in names if isinstance(name, yaml.ScalarNode))


def _finding(sample: str, path: str, line: int | None) -> Finding:
    found = f"one of {quote(sample)} that has no effect: its key is elsewhere, or is repeated"
    remedy = "Move it there, with its reason. If the sample is not withdrawn, remove it here."
    return Finding("WITHDRAWN_SAMPLE_USED", path, _EXPECTED, found, remedy, line)
