"""The programs that are compared, and the proof that they are not one and the same."""

import json
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from snakemake_filecontract import durable
from snakemake_filecontract.checks import process
from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.reading.streams import sha256

BUILT_IN = ("duckdb", "polars")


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
                remedy = nearest(name, BUILT_IN)
                raise Refusal(
                    Finding("BAD_OPTION", "implementation", expected, quote(name), remedy)
                )
        try:
            words = given["command"]
            words = shlex.split(words) if isinstance(words, str) else words
            program, *arguments = words
        except ValueError as error:
            found, remedy = quote(given["command"]), "Name a program, and close each quote."
            raise Refusal(
                Finding("BAD_OPTION", given["name"], "a command", found, remedy)
            ) from error
        is_built_in = program.casefold() in BUILT_IN and not arguments
        return cls(given["name"], (program.casefold(),) if is_built_in else tuple(words))

    @property
    def is_built_in(self) -> bool:
        return len(self.command) == 1 and self.command[0] in BUILT_IN

    @property
    def fingerprint(self) -> tuple[str, ...]:
        """Each file by its content, so that a copy or a link is the same program."""
        if self.is_built_in:
            return self.command
        words = shutil.which(self.command[0]) or self.command[0], *self.command[1:]
        return tuple(sha256(Path(word)) if os.path.isfile(word) else word for word in words)

    def run(self, request: Mapping[str, Any], scratch: Path, timeout: float) -> "Run":
        """Raises Fault unless it keeps to the protocol."""
        rows, identity, asked = (
            scratch / name for name in ("rows_file", "identity_file", "request.json")
        )
        durable.remove(rows)
        durable.remove(identity)
        asked.write_text(
            json.dumps({**request, "rows_file": str(rows), "identity_file": str(identity)})
        )
        words = self.command
        if self.is_built_in:
            words = sys.executable, "-P", "-m", f"{__package__}.with_{self.command[0]}"
        started = time.perf_counter()
        code, said = process.run([*words, str(asked)], self.name, Path.cwd(), timeout, {})
        seconds = time.perf_counter() - started
        if code:
            raise failed("exit code 0", f"exit code {code}\n{said}".strip())
        try:
            engine = json.loads(identity.read_bytes())
            rows.stat()
            return Run(rows, str(engine["name"]), str(engine["version"]), seconds)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise failed(
                "a rows_file, and an identity_file with name and version", str(error)
            ) from error


@dataclass(frozen=True)
class Run:
    rows: Path
    engine: str
    version: str
    seconds: float


def failed(expected: str, found: str, line: int | None = None) -> Fault:
    remedy = "Make the program keep to the protocol in docs/parity.md."
    return Fault("IMPLEMENTATION_FAILED", expected, found, remedy, line)


def require_distinct(implementations: Sequence[Implementation]) -> None:
    names = [implementation.name for implementation in implementations]
    if len(names) < 2:
        raise _self_comparison(f"only {names[0]}" if names else "none")
    require_different(names, (name.casefold() for name in names), "have one name")
    require_different(names, (i.fingerprint for i in implementations), "are one program")


def require_different(names: Sequence[str], traits: Iterable[object], sameness: str) -> None:
    first: dict[object, int] = {}
    for index, trait in enumerate(traits):
        if (earlier := first.setdefault(trait, index)) != index:
            raise _self_comparison(f"{listed([names[earlier], names[index]])}, which {sameness}")


def _self_comparison(found: str) -> Refusal:
    expected = "at least two implementations, all distinct"
    remedy = (
        "One that agrees with itself shows nothing. Compare duckdb with polars, or add your own."
    )
    return Refusal(Finding("SELF_COMPARISON", "implementations", expected, found, remedy))
