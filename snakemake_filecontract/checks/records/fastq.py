"""FASTQ, with wrapped records, empty lines and colour space."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from snakemake_filecontract.checks.records.fasta import RESIDUES
from snakemake_filecontract.checks.records.invalid import invalid
from snakemake_filecontract.reading import streams
from snakemake_filecontract.reading.fault import truncated

_MATE_NUMBER = re.compile(r"(?:/[123]|(?<=\.\d)\d*\.[123])$")
_BATCH = 1 << 17


def count_fastq(path: Path) -> int:
    with streams.open_content(path) as content:
        return sum(map(len, Parser(strict=True).name_lines(content)))


def fastq_names(path: Path) -> Iterator[str]:
    with streams.open_content(path) as content:
        for line in chain.from_iterable(Parser(strict=True).name_lines(content)):
            yield line[1:].decode(errors="replace")


def are_mates(first: str, second: str) -> bool:
    """Names agree up to the first space, apart from a final /1 and /2, or SRA's .1 and .2."""
    first, second = (name.partition(" ")[0].partition("\t")[0] for name in (first, second))
    if first == second:
        return True
    return first[:-1] == second[:-1] and all(map(_MATE_NUMBER.search, (first, second)))


class Parser:
    """Unless it is strict, it objects only to what keeps it from following the records."""

    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self._line = self._first_line = 0
        self._name = b""
        """Of the record that is being read. Empty between two records."""
        self._bases = self._rows = 0
        self._scores: int | None = None
        self._is_colour_space = False

    def name_lines(self, content: BinaryIO) -> Iterator[list[bytes]]:
        """The first line of each record, many at a time. Raises Fault."""
        rest = b""
        while chunk := content.read(max(_BATCH, len(rest))):
            *lines, rest = (text := rest + chunk).split(b"\n")
            if max(len(rest), len(lines[0]) if lines else 0) > streams.LONGEST_LINE:
                raise streams.line_too_long(self._line + 1)
            yield self._take_all([line.rstrip(b"\r") for line in lines] if b"\r" in text else lines)
        yield self._take(rest.rstrip(b"\r"), is_ended=False) if rest else []
        if self._name:
            found = f"the file ends inside it, with {self._scores or 0:,} of {self._bases:,} scores"
            if self._strict:
                raise invalid("a whole FASTQ record", found, self._first_line)
            raise truncated("a whole last record", found)

    def _take_all(self, lines: list[bytes]) -> list[bytes]:
        names, start = [], 0
        while self._name and start < len(lines):
            names += self._take(lines[start])
            start += 1
        end = len(lines) - (len(lines) - start) % 4
        if _are_four_line_records(*(columns := [lines[start + i : end : 4] for i in range(4)])):
            names += columns[0]
            self._line += end - start
            start = end
        for line in lines[start:]:
            names += self._take(line)
        return names

    def _take(self, line: bytes, is_ended: bool = True) -> list[bytes]:
        """Return the first line of the record that this line completes, if it does."""
        self._line += 1
        if not self._name:
            if line and not line.startswith(b"@"):
                raise invalid("a FASTQ record that starts with @", line, self._line)
            self._name, self._first_line = line, self._line
            self._bases, self._rows, self._scores = 0, 0, None
            return []
        if self._scores is not None:
            self._scores += len(line)
        elif line.startswith(b"+"):
            if self._strict and line[1:] not in (b"", self._name[1:]):
                raise invalid("+ alone, or with the record's name", line, self._line)
            self._scores = 0
            if self._bases:
                return []
        else:
            self._take_bases(line)
            return []
        # In colour space, the leading base may have no score.
        is_short = self._scores < self._bases - self._is_colour_space
        is_last_line = self._rows == 1 and is_ended and bool(line or self._strict)
        if (is_short and is_last_line) or (self._strict and self._scores > self._bases):
            expected = f"{self._bases:,} scores, one for each base"
            raise invalid(expected, f"{self._scores:,}", self._first_line)
        if is_short:
            return []
        name, self._name = self._name, b""
        return [name]

    def _take_bases(self, line: bytes) -> None:
        if not self._rows:
            self._is_colour_space = line[:1].isalpha() and line[1:2].isdigit()
        is_odd = line.translate(None, RESIDUES + b"0123") if self._rows else not line.isascii()
        # No cut gives such a line, so the text is something else, such as SAM.
        if (self._strict and is_odd) or line.startswith(b"@") or b"\t" in line:
            raise invalid("bases, or the + line", line, self._line)
        self._bases += len(line)
        self._rows += 1


def _are_four_line_records(
    names: list[bytes], bases: list[bytes], pluses: list[bytes], scores: list[bytes]
) -> bool:
    """The usual case, decided for many records at once."""
    # In sorted order, all that lies between two lines that start with @ does so too.
    if not names or min(names)[:1] != b"@" or max(names)[:1] != b"@":
        return False
    if pluses.count(b"+") != len(names) and pluses != [b"+" + name[1:] for name in names]:
        return False
    return list(map(len, bases)) == list(map(len, scores)) and all(map(bytes.isascii, bases))
