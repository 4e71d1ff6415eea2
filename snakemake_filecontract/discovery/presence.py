"""The rules about a row's sources: that they are there, and that they are its own."""

import os
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from pathlib import Path

from snakemake_filecontract.discovery import globs
from snakemake_filecontract.discovery.admission import clashes, groups
from snakemake_filecontract.discovery.bindings import Binding
from snakemake_filecontract.discovery.locating import SourcePlace
from snakemake_filecontract.discovery.registry import Registry, Row
from snakemake_filecontract.findings import counted, listed, quote
from snakemake_filecontract.lineage.listing import Listing

_SHOWN = 5


def check_presence(
    registry: Registry, listings: Mapping[str, Listing | None], bound: Collection[str]
) -> dict[str, Listing]:
    """Return the sources that are there. One that was `bound` may have gone to an archive."""
    present, archived = {}, {}
    for row in registry.rows:
        _check_first_column(registry, row)
        for column, place in row.sources():
            if place.is_remote or not _is_unambiguous(registry, row, column, place):
                continue
            if listing := listings[place.path]:
                if _may_be_a_source(registry, row, column, place.path, listing):
                    present[place.path] = listing
            elif place.path in bound and _is_gone(place.path):
                archived[place.path] = row
            else:
                _reject_absent(registry, row, column, place.path)
    if archived:
        found = f"{counted(len(archived), 'source')} gone: {listed(list(archived), _SHOWN)}"
        remedy = "None, if they are archived: their digests stand. Else remove their rows."
        first = next(iter(archived.values()))
        _warn(
            registry, first, "SOURCE_ARCHIVED", None, "the sources that were bound", found, remedy
        )
    return present


def _check_first_column(registry: Registry, row: Row) -> None:
    first = next(iter(row.places), None)
    if first is None or row.places[first]:
        return
    if mate := next((place.path for _, place in row.sources()), None):
        remedy = f"Name the mate; a single-end file belongs under {first}."
        registry.reject(row, "MATE_MISSING", first, f"the mate of {mate}", "none", remedy)
    else:
        accession = registry.layout.accession
        column = accession if accession and row.columns[accession] else first
        found = quote(row.columns[column]) if row.columns.get(column) else "an empty cell"
        expected = "an accession such as SRR1234567" if column == accession else "a path"
        registry.reject(row, "FILE_MISSING", column, expected, found, "Add it.")


def _is_unambiguous(registry: Registry, row: Row, column: str, place: SourcePlace) -> bool:
    if place.others:
        matches = [place.path, *place.others]
        found = f"{len(matches):,}: {listed(matches, _SHOWN)}"
        remedy = "Narrow the pattern, or move the files that are not meant."
        registry.reject(row, "PATH_AMBIGUOUS", column, "one file that matches", found, remedy)
    elif place.rival:
        found = f"{place.path}, which is used, and {place.rival}"
        remedy = "Move the one that is not meant, or give an absolute path."
        expected = "a file from the registry's folder or from the working folder"
        _warn(registry, row, "PATH_AMBIGUOUS", column, expected, found, remedy)
    return not place.others


def _may_be_a_source(registry: Registry, row: Row, column: str, path: str, at: Listing) -> bool:
    if at.files is None:
        return True
    if not at.files:
        found, remedy = f"{path} is a folder with no file", "Run again once they have arrived."
    elif Path.cwd().is_relative_to(os.path.realpath(path)):
        found, remedy = f"{path} holds the working folder", "Name the sample's own file or folder."
    else:
        return True
    registry.reject(row, "FILE_INVALID", column, "a file, or a folder of files", found, remedy)
    return False


def _is_gone(path: str) -> bool:
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _reject_absent(registry: Registry, row: Row, column: str, path: str) -> None:
    try:
        os.stat(path)
    except (OSError, ValueError) as error:
        found = f"{path}: {getattr(error, 'strerror', error)}"
        found = f"nothing matches {path}" if globs.is_glob(path) else found
        remedy = "Run again once it has arrived, or correct the path: it is read from the "
        remedy += "registry's folder, then from the working folder."
        registry.reject(row, "FILE_MISSING", column, "a file", found, remedy)
    else:
        found = f"{path} is a pipe, a device, or a folder that cannot be listed"
        registry.reject(row, "FILE_INVALID", column, "a file", found, "Name a readable file.")


def check_duplicates(registry: Registry, present: Mapping[str, Listing]) -> None:
    def identity(source: tuple[Row, str, SourcePlace]) -> Hashable:
        path = source[2].path
        status = present[path].status if path in present else None
        return (status.st_dev, status.st_ino or path) if status else path

    sources = [(row, *source) for row in registry.rows for source in row.sources()]
    shared = registry.layout.shared
    pairs = list(clashes((source for source in sources if source[1] not in shared), identity))
    # Even a shared file must not stand twice in one row, as the tumour and as its normal.
    within_rows = clashes(sources if shared else (), lambda s: (s[0].line, identity(s)))
    pairs += (pair for pair in within_rows if pair[0][1] in shared)
    for (row, column, place), (other, other_column, other_place) in pairs:
        found = f"{place.path} is the same file as {other_place.path} on line {other.line}"
        remedy = "Correct a path."
        if other.sample != row.sample:
            names = ", ".join(map(quote, dict.fromkeys((column, other_column))))
            remedy += f" If samples do share it, add `shared: [{names}]` under `discovery`."
        registry.reject(row, "DUPLICATE_FILE", column, "each file once", found, remedy)


def check_same_content(registry: Registry, bindings: Mapping[str, Binding]) -> None:
    """A copy under another name is how samples get mixed up, or reads counted twice."""
    sources = [
        (row, column, path)
        for row, column, path in registry.named_files()
        if not row.findings and column not in registry.layout.shared and bindings[path].bytes
    ]
    for group in groups(sources, lambda source: bindings[source[2]].sha256):
        firsts: dict[str, tuple[Row, str, str]] = {}
        for source in group:
            row, column, path = source
            first, _, first_path = firsts.setdefault(row.sample, source)
            if first is not row and row.is_numbered:
                found = f"{path} has the same bytes as {first_path} on line {first.line}"
                remedy = "Remove one of the rows, or correct a path."
                registry.reject(row, "DUPLICATE_FILE", column, "each run once", found, remedy)
        by_line = {row.line: (row, path) for row, _, path in group if not row.findings}
        if len(by_line) > 1:
            names = [f"{path} of {quote(row.sample)}" for row, path in by_line.values()]
            found = f"the same bytes in {listed(names, _SHOWN)}"
            remedy = "Check whether one is a copy of another by mistake."
            row, column, _ = group[0]
            _warn(registry, row, "SAME_CONTENT", column, "each row's own data", found, remedy)


def _warn(registry: Registry, row: Row, code: str, column: str | None, *texts: str) -> None:
    finding = registry.finding(row, code, column, *texts)
    registry.remarks.append(replace(finding, severity="warning"))
