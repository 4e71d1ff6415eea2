"""What a snapshot tells of the registry."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from snakemake_filecontract.discovery.manifest import AcceptedRow, Manifest, Rejection
from snakemake_filecontract.discovery.projection import column_named
from snakemake_filecontract.discovery.sources import SourceIndex
from snakemake_filecontract.findings import Finding, listed
from snakemake_filecontract.lineage.redaction import REDACTED, without_url_secrets
from snakemake_filecontract.patterns import wildcards_in
from snakemake_filecontract.reading.table import folded
from snakemake_filecontract.snapshot.lineage import Lineage
from snakemake_filecontract.snapshot.release import Release

_WORD = re.compile(r"[^\W_]+")
# Shorter cells, such as 1 or F, stand in most commands by chance.
_SHORTEST_HIDDEN = 4


def published(manifest: Manifest, release: Release, needed: Collection[str] = ()) -> Manifest:
    """Without the withdrawn samples' cells, and with only the chosen and the `needed` columns."""
    chosen = _chosen(manifest, release, needed)

    def cells(given: Mapping[str, str]) -> dict[str, str]:
        return {name: cell for name, cell in given.items() if chosen is None or name in chosen}

    def accepted(record: AcceptedRow) -> AcceptedRow:
        if record.sample in release.withdraw:
            return AcceptedRow(record.sample, "", record.line, {}, ())
        remote = tuple(replace(s, location=without_url_secrets(s.location)) for s in record.remote)
        columns = cells({**record.columns, **{s.column: s.location for s in remote}})
        groups = tuple(map(cells, record.groups))
        return replace(record, columns=columns, remote=remote, groups=groups)

    def rejected(row: Rejection) -> Rejection:
        if chosen is None and not release.withdraw:
            return replace(row, columns={n: without_url_secrets(c) for n, c in row.columns.items()})
        # A finding may quote any cell, also of another row.
        blank = map(without_values, row.findings)
        if row.sample in release.withdraw:
            return Rejection(row.sample, "", row.line, {}, tuple(blank))
        return replace(row, columns=cells(row.columns), findings=tuple(blank))

    return replace(
        manifest,
        accepted=list(map(accepted, manifest.accepted)),
        rejected=list(map(rejected, manifest.rejected)),
    )


def without_values(finding: Finding) -> Finding:
    """Its code and its place, for a finding that may quote a cell or a setting."""
    return replace(finding, expected=REDACTED, found=REDACTED, remedy="")


def _chosen(manifest: Manifest, release: Release, needed: Collection[str]) -> set[str] | None:
    if release.columns is None or not manifest.accepted:
        return None
    names = tuple(manifest.accepted[0].columns)
    patterns = (*release.per_sample, *release.per_group)
    wildcards = (name for pattern in patterns for name in wildcards_in(pattern))
    # Verification needs these to work out which files each sample must have.
    always = {folded(name) for name in (manifest.policy["id"], *wildcards, *needed)}
    asked = {column_named(name, names, "publish.columns") for name in release.columns}
    return asked | {name for name in names if folded(name) in always}


def without_hidden_cells(lineage: Lineage, whole: Manifest, shown: Manifest) -> Lineage:
    """A job may have been given a cell that is not published, in its params or its command."""

    def cells_of(manifest: Manifest) -> set[str]:
        tables = [row.columns for row in manifest.rejected]
        tables += (table for row in manifest.accepted for table in (row.columns, *row.groups))
        return {cell for table in tables for cell in table.values()}

    public = cells_of(shown) | {text for row in shown.accepted for text in (row.sample, row.unit)}
    public |= {source.path for row in shown.accepted for source in row.files}
    hidden = {cell for cell in cells_of(whole) - public if len(cell) >= _SHORTEST_HIDDEN}
    if not hidden:
        return lineage
    clear = _Eraser(hidden).clear
    jobs = {
        id_: replace(job, params=clear(job.params), command=clear(job.command))
        for id_, job in lineage.jobs.items()
    }
    return replace(lineage, jobs=jobs)


class _Eraser:
    """Finds any of very many texts in one pass, by their first words."""

    def __init__(self, texts: Collection[str]) -> None:
        self._texts = texts
        self._spans: dict[str, set[tuple[int, int]]] = {}
        for text in texts:
            if word := _WORD.search(text):
                self._spans.setdefault(word[0], set()).add((word.start(), len(text)))

    def clear(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.clear(key): self.clear(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.clear, value))
        if not isinstance(value, str):
            return REDACTED if str(value) in self._texts and type(value) in (int, float) else value
        pieces: list[str] = []
        done = 0
        for word in _WORD.finditer(value):
            for before, length in sorted(self._spans.get(word[0], ()), reverse=True):
                start = word.start() - before
                if start >= done and value[start : start + length] in self._texts:
                    pieces += value[done:start], REDACTED
                    done = start + length
        return "".join(pieces) + value[done:]


def published_sheets(
    manifest: Manifest, release: Release, results: Collection[str]
) -> Iterator[Finding]:
    """A sheet among the results would tell all that the manifest has been cleared of."""
    sheets = SourceIndex(sheet["path"] for sheet in (manifest.registry, *manifest.joined))
    named = [*manifest.samples, *(row.sample for row in manifest.rejected)]
    samples = sorted(release.withdraw.intersection(named))
    for name in filter(sheets.find, results) if samples else ():
        expected, found = "no cell of a withdrawn sample", f"the rows of {listed(samples)}"
        remedy = "Take the sheet out of `shared`: discovery.json has the other rows."
        yield Finding("WITHDRAWN_SAMPLE_USED", name, expected, found, remedy)
