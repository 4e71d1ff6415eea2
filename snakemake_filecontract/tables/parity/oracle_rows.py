"""The oracle's own way from a text file's bytes to rows of text.

It imports nothing of the product's, and no parser that the writer or an implementation uses:
a fault that both shared would pass for agreement.
"""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Row = tuple[int, list[str]]

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def text_rows(path: Path, separator: str, quoted: bool, encoding: str | None) -> Iterator[Row]:
    with _unpacked(path) as file:
        start = file.read(4)
    unmarked = {0: "utf-16-be", 1: "utf-16-le"}.get(start.find(0), encoding or "utf-8")
    encoding = next((e for m, e in _MARKS.items() if start.startswith(m)), unmarked)
    cell = re.compile(rf' *"((?:[^"]|"")*+)"|(?! *")([^{re.escape(separator)}\r\n]*)')
    with io.TextIOWrapper(_unpacked(path), encoding, newline="") as text:
        lines = enumerate(text, 1)
        for number, line in lines:
            if not quoted or '"' not in line:
                yield number, [piece.strip() for piece in line.split(separator)]
                continue
            cells, position = [], 0
            while True:
                while not (found := cell.match(line, position)):
                    line += _up_to_a_quote(lines)
                cells.append(
                    (found[2] if found[1] is None else found[1].replace('""', '"')).strip()
                )
                position = found.end() + 1
                if line[position - 1 : position] != separator:
                    break
            yield number, cells


def _up_to_a_quote(lines: Iterator[tuple[int, str]]) -> str:
    pieces = []
    for _, line in lines:
        pieces.append(line)
        if '"' in line:
            return "".join(pieces)
    raise ValueError("a quote is never closed")


def _unpacked(path: Path) -> Any:
    with path.open("rb") as file:
        start = file.read(10)
    if start.startswith(b"\x1f\x8b"):
        return gzip.open(path)
    if re.match(rb"BZh\d1AY&SY", start):
        return bz2.open(path)
    if start.startswith(b"\xfd7zXZ"):
        return lzma.open(path)
    if re.match(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", start):
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        return zstd.open(path, options={zstd.DecompressionParameter.window_log_max.value: 31})
    return path.open("rb")
