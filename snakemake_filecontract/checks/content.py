"""Checks that fit any file: its size, its digest, its lines, and text that it holds."""

import re
import stat
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable
from snakemake_filecontract.checks.base import (
    FILE_NAME,
    Candidate,
    Check,
    CheckType,
    of_files,
    options,
)
from snakemake_filecontract.checks.bounds import Bounds, count_options, size_in_bytes
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.reading import rows, streams
from snakemake_filecontract.reading.options import InvalidOption

_SEE_LOG = "Check the job's input and log."
_OVERLAP = 4096


def total_size(path: Path) -> int:
    """Of a file, or of the files in a folder."""
    return durable.size_of(path.resolve())


def _non_empty(candidate: Candidate) -> Iterator[Finding]:
    if candidate.path.is_dir():
        members = durable.walk(candidate.path.resolve())
        files = (path for path, status in members if not stat.S_ISDIR(status.st_mode))
        if all(path.name == ".snakemake_timestamp" for path in files):
            yield candidate.finding("EMPTY_FILE", "a folder with a file in it", "none", _SEE_LOG)
        return
    with streams.open_content(candidate.path) as content:
        if not content.read(1):
            found = "nothing, once decompressed" if candidate.path.stat().st_size else "no bytes"
            yield candidate.finding("EMPTY_FILE", "a file with content", found, _SEE_LOG)


def _size(value: dict[str, Any], workdir: Path) -> Check:
    sizes = {end: size_in_bytes(size, end) for end, size in value.items()}
    bounds = Bounds.from_options(sizes)
    return lambda c: bounds.check(c, "SIZE_OUT_OF_RANGE", total_size(c.path), "byte")


def _sha256(expected: str, candidate: Candidate) -> Iterator[Finding]:
    if (found := streams.sha256(candidate.path)) != expected.lower():
        remedy = f"Make the file again or, if it is right, write `sha256: {found}` in {FILE_NAME}."
        yield candidate.finding("DIGEST_MISMATCH", f"sha256 {expected.lower()}", found, remedy)


def count_lines(path: Path) -> int:
    count, last = 0, "\n"
    with rows.open_text(path, None, newline=None, errors="replace") as text:
        for last in iter(partial(text.read, streams.CHUNK), ""):
            count += last.count("\n")
    return count + (not last.endswith("\n"))


def _lines(value: Any, workdir: Path) -> Check:
    bounds = Bounds.from_options(value if isinstance(value, dict) else {"min": value, "max": value})
    return of_files(lambda c: bounds.check(c, "LINE_COUNT", count_lines(c.path), "line"))


def _first_match(path: Path, pattern: re.Pattern[str]) -> tuple[int, str] | None:
    """A line that is too long to hold is searched in pieces that overlap."""
    number, carried = 1, ""
    with rows.open_text(path, None, newline=None, errors="replace") as text:
        for piece in iter(partial(text.readline, streams.CHUNK), ""):
            line = carried + piece
            # Past the first character of a later piece, ^ cannot match.
            found = pattern.search(line, int(bool(carried)), len(line) - line.endswith("\n"))
            goes_on = len(piece) == streams.CHUNK and not piece.endswith("\n")
            if found and not (goes_on and found.start() > len(line) - _OVERLAP):
                return number, line[max(0, found.start() - 40) : found.end() + 80].rstrip("\n")
            number, carried = (number, line[-_OVERLAP:]) if goes_on else (number + 1, "")
    return None


def _text(wanted: bool, value: str, workdir: Path) -> Check:
    try:
        pattern = re.compile(value)
    except (re.error, OverflowError, RecursionError) as error:
        remedy = "Put a backslash before each bracket or * that is meant as text."
        raise InvalidOption("a regular expression", f"{quote(value)}: {error}", remedy) from error

    def check(candidate: Candidate) -> Iterator[Finding]:
        found = _first_match(candidate.path, pattern)
        if wanted and not found:
            expected = f"a line that matches `{value}`"
            yield candidate.finding("TEXT_MISSING", expected, "none", _SEE_LOG)
        elif found and not wanted:
            expected, line = f"no line that matches `{value}`", found[0]
            yield candidate.finding(
                "TEXT_FORBIDDEN", expected, quote(found[1]), _SEE_LOG, line=line
            )

    return of_files(check)


_A_SIZE = {"description": "bytes, or a size such as 10 kB", "type": ["integer", "string"]}
_A_PATTERN = {"description": "a regular expression", "type": "string", "minLength": 1}
TYPES = (
    CheckType(
        "non_empty",
        {"description": "the name alone", "type": ["null", "boolean"]},
        lambda value, workdir: (lambda candidate: ()) if value is False else _non_empty,
    ),
    CheckType("size", options("`min`, `max` or both", min=_A_SIZE, max=_A_SIZE), _size),
    CheckType(
        "sha256",
        {"description": "64 hexadecimal digits", "type": "string", "pattern": "^[0-9a-fA-F]{64}$"},
        lambda value, workdir: of_files(partial(_sha256, value)),
    ),
    CheckType(
        "lines",
        options("a count, or `min` and `max`", False, **count_options())
        | {"type": ["integer", "object"], "minimum": 0},
        _lines,
    ),
    CheckType("contains", _A_PATTERN, partial(_text, True)),
    CheckType("excludes", _A_PATTERN, partial(_text, False)),
)
