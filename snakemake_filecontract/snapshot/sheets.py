"""Telling the files in a lineage that hold the registry's rows, however a job came by them."""

import functools
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.discovery.policy import IDS
from snakemake_filecontract.discovery.sheet import SampleSheet
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.reading.table import Dialect
from snakemake_filecontract.snapshot.collecting import Collected
from snakemake_filecontract.snapshot.lineage import Lineage, LineageFile
from snakemake_filecontract.snapshot.samples import Samples


class Sheets:
    """The registry, the tables that are joined to it, and the manifest that was made of them."""

    def __init__(self, samples: Samples, collected: Collected) -> None:
        self._index = samples.sheet_index
        self.lie_at = functools.cache(self._lie_at)
        self._current, self._loaded = samples.current, collected.loaded_by_snakefile()
        files = collected.lineage.every_file()
        read = {file.sha256 for file in files if self._index.find(file.path)}
        self._earlier = {*read, *samples.earlier} - {*self._current, None}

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
        """Tells a file of a sheet and no source. Guessed cells can be tried against its digest.

        The configuration counts as a sheet here, as does a table that the Snakefile loads.
        """
        paths = {read.path for read in self._loaded}
        digests = {read.content.sha256 for read in self._loaded} - {None}

        def holds_cells(file: LineageFile) -> bool:
            is_loaded = file.path in paths or file.sha256 in digests
            return self.include(file) or (is_loaded and not file.source)

        def labels(file: LineageFile) -> Iterator[str]:
            if holds_cells(file):
                yield "sheet"
            elif file.source:
                yield "source"

        behind = lineage.reach(labels)
        return lambda file: holds_cells(file) or behind(file) == {"sheet"}

    def results(self, lineage: Lineage) -> list[str]:
        """Those that are a sheet, or behind which a job read one."""
        behind = lineage.reach(lambda file: ["sheet"] if self.include(file) else [])
        return [name for name, file in lineage.files.items() if behind(file)]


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
