"""Telling the files in a lineage that hold the registry's rows, however a job came by them."""

import functools
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.discovery.policy import IDS
from snakemake_filecontract.discovery.sheet import SampleSheet
from snakemake_filecontract.discovery.sources import SourceIndex
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.reading.table import Dialect
from snakemake_filecontract.snapshot.collecting import Collected
from snakemake_filecontract.snapshot.lineage import Lineage, LineageFile


class Sheets:
    """The registry, the tables that are joined to it, and the manifest that was made of them."""

    def __init__(self, paths: Collection[str], collected: Collected) -> None:
        self._index = SourceIndex(paths)
        self.lie_at = functools.cache(self._lie_at)
        self._current = {collected.digest_now(path) for path in paths} - {None}
        files = collected.lineage.every_file()
        read = {file.sha256 for file in files if self._index.find(file.path)}
        self._earlier = read - self._current - {None}

    def _lie_at(self, path: str) -> bool:
        """Whether this is a sheet, or a folder that holds one."""
        return bool(self._index.find(path) or self._index.inside(path))

    def include(self, file: LineageFile) -> bool:
        """By its path, or as a copy."""
        return self.lie_at(file.path) or file.sha256 in self._current or self.are_earlier(file)

    def are_earlier(self, file: LineageFile) -> bool:
        """Whether this is a sheet as it once was. Nothing tells which rows it had."""
        return file.sha256 in self._earlier

    def made_of_cells(self, lineage: Lineage) -> Callable[[LineageFile], bool]:
        """Tells a file of a sheet and no source. Guessed cells can be tried against its digest."""

        def labels(file: LineageFile) -> Iterator[str]:
            if self.include(file):
                yield "sheet"
            elif file.source:
                yield "source"

        behind = lineage.reach(labels)
        return lambda file: self.include(file) or behind(file) == {"sheet"}


def ids_in_sheets(manifest: Manifest, dialect: Dialect) -> set[str]:
    """Also those of rows that are commented out, or that only a joined table has."""
    found = {*manifest.samples, *(row.sample for row in manifest.rejected)}
    of_joined = Dialect(encoding=dialect.encoding, quoted=dialect.quoted)
    choices = manifest.policy["id"], *IDS
    for sheet in (manifest.registry, *manifest.joined):
        own = dialect if sheet is manifest.registry else of_joined
        # Outside the module, the options with which it was read may not be known.
        with (
            suppress(Refusal, OSError),
            SampleSheet.open(Path(sheet["path"]), choices, own) as table,
        ):
            found.update(table.ids(table.required("id", *choices)))
    return found
