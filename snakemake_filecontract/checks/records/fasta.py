"""FASTA."""

import string
from functools import partial
from pathlib import Path

from snakemake_filecontract.checks.records.invalid import invalid
from snakemake_filecontract.reading import streams

RESIDUES = (string.ascii_letters + "*-.=").encode()


def count_fasta(path: Path) -> int:
    """Lines are read in pieces, since one may hold a whole chromosome."""
    count, number, header_line, starts_line, in_header = 0, 0, 0, True, False
    with streams.open_content(path) as content:
        for piece in iter(partial(content.readline, streams.CHUNK), b""):
            if starts_line:
                number += 1
                if in_header := piece.startswith(b">"):
                    if not piece[1:].strip():
                        raise invalid("a name after >", "none", number)
                    count, header_line = count + 1, number
            if not in_header and (residues := piece.strip()):
                if not count:
                    raise invalid("a FASTA record that starts with >", residues, number)
                if odd := residues.translate(None, RESIDUES + b" "):
                    raise invalid("letters of a sequence", odd, number)
                header_line = 0
            starts_line = piece.endswith(b"\n")
    # Earlier records may be empty: MMseqs2 starts each cluster with one.
    if header_line:
        raise invalid("a sequence below the last name", "none", header_line)
    return count
