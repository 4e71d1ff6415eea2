"""The options under `parity`."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading.options import InvalidOption, under
from snakemake_filecontract.reading.settings_file import nearest, section

BUILT_IN = ("duckdb", "polars")

_NAME = {"type": "string", "minLength": 1}
_COMMAND = {"type": ["array", "string"], "items": {"type": "string"}, "minItems": 1, "minLength": 1}
SCHEMA = section(
    {
        "implementations": {
            "type": "array",
            "items": section({"name": _NAME, "command": _COMMAND}, "name", "command")
            | {"type": ["object", "string"]},
        },
        "gate": {"description": "whether to publish only after a PASS", "type": "boolean"},
        "repetitions": {"type": "integer", "minimum": 1, "maximum": 100},
        "timeout": {"type": "number", "exclusiveMinimum": 0, "maximum": 10_000_000},
    }
)


@dataclass(frozen=True)
class Implementation:
    name: str
    command: tuple[str, ...]
    """A built-in's name, or a program with its arguments."""

    @classmethod
    def parse(cls, given: str | Mapping[str, Any]) -> Self:
        """A built-in's name, NAME=COMMAND, or a mapping with those two."""
        if isinstance(given, str):
            name, has_command, command = given.partition("=")
            given = {"name": name.strip(), "command": command if has_command else name}
            if not has_command and name.strip().casefold() not in BUILT_IN:
                expected = f"{', '.join(BUILT_IN)}, or NAME=COMMAND"
                raise InvalidOption(expected, quote(name), nearest(name, BUILT_IN))
        try:
            words = given["command"]
            words = shlex.split(words) if isinstance(words, str) else words
            program, *arguments = words
        except ValueError as error:
            found, remedy = quote(given["command"]), "Name a program, and close each quote."
            raise InvalidOption(f"a command for {given['name']}", found, remedy) from error
        is_built_in = program.casefold() in BUILT_IN and not arguments
        return cls(given["name"], (program.casefold(),) if is_built_in else tuple(words))

    @property
    def is_built_in(self) -> bool:
        return len(self.command) == 1 and self.command[0] in BUILT_IN


@dataclass(frozen=True)
class ParityOptions:
    implementations: tuple[Implementation, ...] = tuple(map(Implementation.parse, BUILT_IN))
    repetitions: int = 1
    timeout: float = 3600
    gate: bool | None = None
    """None for whenever the extra is installed."""

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        programs = []
        for index, given in enumerate(options.get("implementations", BUILT_IN)):
            with under("implementations", index):
                programs.append(Implementation.parse(given))
        return cls(**{**options, "implementations": tuple(programs)})
