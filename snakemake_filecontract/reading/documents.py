"""JSON and YAML as plain data, within limits that keep time and memory small."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import accumulate
from pathlib import Path
from typing import Any

from snakemake_filecontract.reading import streams, yaml_data
from snakemake_filecontract.reading.fault import Fault

LARGEST_JSON = 32 << 20
LARGEST_YAML = 4 << 20
DEEPEST = yaml_data.DEEPEST
_LONGEST_INTEGER = 4000
_NOT_A_BRACKET = re.compile(r"[^\[\]{}]+")
_SIMPLIFY = "Split or flatten the file, or use a `command` check in filecontract.yaml."

Document = tuple[int | None, Any]
"""With its line, if the file holds one on each."""


def _read(path: Path, limit: int, name: str) -> bytes:
    with streams.open_content(path) as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise Fault("TOO_LARGE", f"at most {limit >> 20} MiB of {name}", "more", _SIMPLIFY)
    return content


def _too_deep(line: int | None) -> Fault:
    return Fault("TOO_DEEP", f"at most {DEEPEST} levels of nesting", "more", _SIMPLIFY, line)


def json_documents(path: Path, lines: bool = False, allow_nan: bool = False) -> Iterator[Document]:
    if not lines:
        yield None, _parse_json(_read(path, LARGEST_JSON, "JSON"), None, allow_nan)
        return
    with streams.open_content(path) as file:
        for number, line in streams.lines(file):
            if line.strip():
                yield number, _parse_json(line, number, allow_nan)


def _parse_json(content: bytes, line: int | None, allow_nan: bool) -> Any:
    def constant(name: str) -> float:
        if not allow_nan:
            remedy = "Write null, or in filecontract.yaml: `json: {allow_nan: true}`."
            raise Fault("JSON_INVALID", "a number that JSON allows", name, remedy, line)
        return float(name)

    try:
        text = content.decode(json.detect_encoding(content))
        if text.count("[") + text.count("{") > DEEPEST and _depth(text) > DEEPEST:
            raise _too_deep(line)
        return json.loads(text, parse_constant=constant, parse_int=_integer)
    except UnicodeError as error:
        raise Fault("BAD_ENCODING", "Unicode text", str(error), "Write UTF-8.", line) from error
    except json.JSONDecodeError as error:
        remedy = "Correct the file, or the job that wrote it."
        if error.msg == "Extra data":
            remedy = "For a value on each line, in filecontract.yaml: `json: {lines: true}`."
        found = f"{error.msg} at column {error.colno}" if error.doc.strip() else "no value"
        raise Fault("JSON_INVALID", "valid JSON", found, remedy, line or error.lineno) from error


def _depth(text: str) -> int:
    outside = "".join(text.replace("\\\\", "").replace('\\"', "").split('"')[::2])
    steps = (1 if bracket in "[{" else -1 for bracket in _NOT_A_BRACKET.sub("", outside))
    return next((depth for depth in accumulate(steps) if depth > DEEPEST), 0)


def _integer(digits: str) -> int | Decimal:
    """Converting a very long integer takes quadratic time, so Python refuses to."""
    return int(digits) if len(digits) < _LONGEST_INTEGER else Decimal(digits)


def yaml_documents(path: Path) -> Iterator[Document]:
    for document in yaml_data.load(_read(path, LARGEST_YAML, "YAML")).documents or [None]:
        yield None, document
