"""A withdrawn sample's row in a result, where no lineage shows how it got there.

It may have been cut out by hand, or written from a table that the Snakefile had loaded.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.snapshot.samples import Samples

_LARGEST = 16 << 20
# Shorter cells and small numbers stand beside an id by chance.
_TELLING = re.compile(r"(?![\d.,-]{0,5}$).{3}")


def findings(
    names: Iterable[str], withdrawn: Collection[str], samples: Samples
) -> Iterator[Finding]:
    """A line of text that has the id, and another cell of its row."""
    cells = {sample: _cells_of(sample, samples) for sample in sorted(withdrawn)}
    searches = {s: (_any_of([s]), _any_of(own)) for s, own in cells.items() if own}
    for name in (name for name in names if searches and os.path.getsize(name) <= _LARGEST):
        content = Path(name).read_bytes()
        for sample, (id_, cell) in searches.items():
            lines = content.splitlines() if sample.encode() in content else ()
            numbers = (
                n for n, line in enumerate(lines, 1) if id_.search(line) and cell.search(line)
            )
            if number := next(numbers, None):
                expected = "no row of a withdrawn sample"
                found = f"{quote(sample)} with a cell that the registry has, or had, for it"
                remedy = "Make the file again without that sample."
                yield Finding("WITHDRAWN_SAMPLE_USED", name, expected, found, remedy, number)


def _cells_of(sample: str, samples: Samples) -> set[str]:
    states = samples.bindings.samples.get(sample, ())
    cells = {cell for state in states for column in state.cells.values() for cell in column}
    for rows in (samples.manifest.accepted, samples.manifest.rejected):
        cells.update(cell for row in rows if row.sample == sample for cell in row.columns.values())
    return set(filter(_TELLING.match, cells)) - {sample}


def _any_of(texts: Iterable[str]) -> re.Pattern[bytes]:
    choices = b"|".join(re.escape(text.encode(errors="replace")) for text in texts)
    return re.compile(rb"(?<![\w.-])(?:%b)(?![\w-])" % choices)
