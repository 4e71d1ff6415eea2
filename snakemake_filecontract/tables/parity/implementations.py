"""The programs that are compared, and the proof that they are not one and the same."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable
from snakemake_filecontract.checks import process
from snakemake_filecontract.findings import Finding, Refusal, listed
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.streams import sha256
from snakemake_filecontract.tables.parity.options import Implementation


@dataclass(frozen=True)
class Answer:
    rows: Path
    engine: str
    version: str
    seconds: float


def _fingerprint(program: Implementation) -> tuple[str, ...]:
    """Each file by its content, so that a copy or a link is the same program."""
    if program.is_built_in:
        return program.command
    words = shutil.which(program.command[0]) or program.command[0], *program.command[1:]
    return tuple(sha256(Path(word)) if os.path.isfile(word) else word for word in words)


def run(
    program: Implementation, request: Mapping[str, Any], scratch: Path, timeout: float
) -> Answer:
    """Raises Fault unless it keeps to the protocol."""
    rows, identity, asked = (
        scratch / name for name in ("rows_file", "identity_file", "request.json")
    )
    durable.remove(rows)
    durable.remove(identity)
    asked.write_text(
        json.dumps({**request, "rows_file": str(rows), "identity_file": str(identity)})
    )
    words = program.command
    if program.is_built_in:
        words = sys.executable, "-P", "-m", f"{__package__}.with_{program.command[0]}"
    started = time.perf_counter()
    code, said = process.run([*words, str(asked)], program.name, Path.cwd(), timeout, {})
    seconds = time.perf_counter() - started
    if code:
        raise failed("exit code 0", f"exit code {code}\n{said}".strip())
    try:
        engine = json.loads(identity.read_bytes())
        rows.stat()
        return Answer(rows, str(engine["name"]), str(engine["version"]), seconds)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise failed(
            "a rows_file, and an identity_file with name and version", str(error)
        ) from error


def failed(expected: str, found: str, line: int | None = None) -> Fault:
    remedy = "Make the program keep to the protocol in docs/parity.md."
    return Fault("IMPLEMENTATION_FAILED", expected, found, remedy, line)


def require_distinct(implementations: Sequence[Implementation]) -> None:
    names = [implementation.name for implementation in implementations]
    if len(names) < 2:
        raise _self_comparison(f"only {names[0]}" if names else "none")
    require_different(names, (name.casefold() for name in names), "have one name")
    require_different(names, map(_fingerprint, implementations), "are one program")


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
