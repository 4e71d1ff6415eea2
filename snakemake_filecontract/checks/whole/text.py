"""JSON, FASTQ, SAM and VCF. Text that is cut between two records is beyond these checks.

A cut never adds a newline. So a short last record that has one was written that way: it gets
a warning, since hand-made files of that kind are in use.
"""

import codecs
import json
import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from snakemake_filecontract.checks.records.fastq import Parser
from snakemake_filecontract.checks.whole.binary import tail
from snakemake_filecontract.checks.whole.inner import KEPT
from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading import streams
from snakemake_filecontract.reading.fault import Fault, truncated

_WINDOW = 1 << 16
_WINDOWS = (_WINDOW, KEPT, streams.LONGEST_LINE)
_JSON_START = re.compile(r'[\[{"\d-]|true|false|null|NaN|Infinity|//|/\*|\x1e')
_SAM_TAG = re.compile(rb"\w\w:(?:[ZH]:.*|[Aif]:.*[^+-]|A:.|B:\w(?:,.*[^,+-])?)", re.DOTALL)


def _odd(expected: str, found: str) -> Fault:
    remedy = "If that is not intended, correct the rule or the file's name."
    return Fault("FORMAT_MISMATCH", expected, found, remedy)


def json_text(file: BinaryIO, size: int) -> None:
    json_chunks(streams.chunks(file))


def json_chunks(chunks: Iterator[bytes]) -> None:
    first = next(chunks, b"")
    depth, in_string, escape, is_plain, has_begun = 0, False, "", True, False
    for chunk in codecs.iterdecode(chain([first], chunks), json.detect_encoding(first), "replace"):
        if not has_begun and (start := chunk.lstrip()):
            if not _JSON_START.match(start):
                raise _odd("JSON", f"text that starts with {quote(start[:20])}")
            has_begun = True
        text = (escape + chunk).replace("\\\\", "")
        escape = "\\" if text.endswith("\\") else ""
        pieces = text.replace('\\"', "").split('"')
        outside = "".join(pieces[in_string::2])
        in_string ^= len(pieces) % 2 == 0
        depth += sum(map(outside.count, "[{")) - sum(map(outside.count, "]}"))
        is_plain = is_plain and not any(sign in outside for sign in ("'", "//", "/*", "#"))
    if in_string or depth > 0:
        if not is_plain:
            raise _odd("JSON", "comments or single quotes, so that its end cannot be checked")
        where = "a string" if in_string else "a bracket"
        raise truncated("JSON that closes all that it opens", f"the file ends inside {where}")


def fastq(file: BinaryIO, size: int) -> None:
    if (start := file.read(_WINDOW).lstrip())[:1] not in (b"@", b""):
        raise _odd("FASTQ", f"text that starts with {quote(start[:20])}")
    file.seek(_after_a_late_record(file, size))
    try:
        deque(Parser(strict=False).name_lines(file), maxlen=0)
    except Fault as fault:
        if fault.code == "TRUNCATED":
            raise
        raise _odd(fault.expected, fault.found) from fault


def _after_a_late_record(file: BinaryIO, size: int) -> int:
    """A place near the end where a record starts. Zero if records do not have four lines."""
    for window in _WINDOWS:
        if size <= window:
            break
        lines = tail(file, size, window).splitlines(keepends=True)[1:]
        for i in range(len(lines) - 5, max(-1, len(lines) - 1000), -1):
            name, bases, plus, scores, following = lines[i : i + 5]
            signs = name[:1] + plus[:1] + following[:1]
            if signs == b"@+@" and len(bases) == len(scores) and bases[:1] not in b"@+":
                return size - sum(map(len, lines[i:]))
    return 0


def _last_lines(file: BinaryIO, size: int) -> tuple[bytes, bytes, bool]:
    """The last line but one, the last line, and whether that is ended."""
    for window in _WINDOWS:
        end = tail(file, size, window)
        lines = end.rstrip(b"\r\n").rsplit(b"\n", 2)
        if len(lines) == 3 or size <= window:
            before, last = [b"", *lines][-2:]
            return before, last, end.endswith((b"\n", b"\r"))
    return b"", b"", True  # Too long to check.


def _fields(line: bytes) -> list[bytes]:
    return line.split(b"\t") if b"\t" in line else line.split()


def _require_tabs(file: BinaryIO, name: str, header_start: bytes) -> None:
    start = file.read(_WINDOW).removeprefix(codecs.BOM_UTF8).lstrip()
    if start and not start.startswith(header_start) and b"\t" not in start:
        raise _odd(name, f"text that starts with {quote(start[:20])}")


def _short(name: str, found: str, ended: bool) -> Fault:
    expected = f"a whole last line of {name}"
    return _odd(expected, found) if ended else truncated(expected, found)


def sam(file: BinaryIO, size: int) -> None:
    _require_tabs(file, "SAM", b"@")
    _, last, ended = _last_lines(file, size)
    fields = _fields(last)
    if not fields or last.startswith(b"@CO"):
        return
    if last.startswith(b"@"):
        lacks_length = last.startswith(b"@SQ") and b"LN:" not in last
        if not ended and (lacks_length or not re.fullmatch(rb"\w\w:.+", fields[-1])):
            raise _short("SAM", f"the header line {quote(last)}", ended)
    elif len(fields) < 11:
        raise _short("SAM", f"{len(fields)} of 11 fields", ended)
    elif len(fields) == 11 and fields[10] != b"*" and len(fields[10]) < len(fields[9]):
        raise _short("SAM", f"{len(fields[10]):,} of {len(fields[9]):,} scores", ended)
    elif len(fields) > 11 and not ended and not _SAM_TAG.fullmatch(fields[-1]):
        raise _short("SAM", f"the tag {quote(fields[-1])}", ended)


def vcf(file: BinaryIO, size: int) -> None:
    _require_tabs(file, "VCF", b"#")
    before, last, ended = _last_lines(file, size)
    fields = _fields(last)
    if not fields or (ended and last.startswith(b"#")):
        return
    file.seek(0)
    if last.startswith(b"#") and not last.startswith(b"#CHROM"):
        # Header lines alone are a real input of bcftools, but those state no file format.
        is_open = b"=" not in last or (b"=<" in last and not last.rstrip().endswith(b">"))
        if is_open or (file.read(12) == b"##fileformat" and before.startswith(b"##")):
            raise _short("VCF", f"the header line {quote(last)}", ended)
        return
    # Records may lack the samples that the header names, so the one before says more.
    model = before if before and not before.startswith(b"#") else _column_line(file)
    width = len(_fields(model.rstrip()))
    width = width if width > 9 and not last.startswith(b"#") else 8
    if len(fields) < width:
        raise _short("VCF", f"{len(fields):,} of {width:,} columns", ended)
    if not ended and (not fields[width - 1] or (width > 9 and last[-1:] in b"/|:,")):
        raise _short("VCF", f"the last column {quote(fields[-1])}", ended)


def _column_line(file: BinaryIO) -> bytes:
    lines = chain(iter(partial(file.readline, streams.LONGEST_LINE), b""), [b""])
    line = next(line for line in lines if not line.startswith(b"##"))
    return line if line.startswith(b"#") else b""
