"""Whether the files that rules have downloaded have the checksums that the registry states."""

import functools
from collections.abc import Iterator, Mapping, Sequence

from snakemake_filecontract.discovery import checksums
from snakemake_filecontract.discovery.manifest import AcceptedRow
from snakemake_filecontract.findings import Finding, listed
from snakemake_filecontract.snapshot.collecting import Collected
from snakemake_filecontract.snapshot.lineage import LineageFile

_SHOWN = 5


def findings(
    collected: Collected,
    records: Sequence[AcceptedRow],
    rows_of: Mapping[str, Sequence[AcceptedRow]],
) -> Iterator[Finding]:
    """No record says which file is a download, so one of those that could be must match."""
    wanted = [(record, s) for record in records for s in record.remote if s.checksum]
    if not wanted:
        return
    lineage = collected.lineage
    from_storage = collected.from_storage()

    def is_made_from_others(file: LineageFile) -> bool:
        inputs = lineage.jobs[file.job].inputs if file.job else ()
        # The manifest of discovery tells a job what to fetch.
        return any(read.job and not read.path.endswith(".json") for read in inputs)

    def candidates_in(file: LineageFile) -> Iterator[LineageFile]:
        if file.path in from_storage or file.is_gap or (file.job and not is_made_from_others(file)):
            yield file

    @functools.cache
    def checksum_of(file: LineageFile, algorithm: str) -> str | None:
        if file.is_gap or file.sha256 is None:
            return None
        if algorithm != "sha256" and collected.digest_now(file.path) != file.sha256:
            return None  # It is gone, as a temp() file is.
        try:
            return checksums.of_file(file.path, algorithm, file.sha256)
        except IsADirectoryError:
            return None

    @functools.cache
    def checksums_behind(names: tuple[str, ...], algorithm: str) -> dict[str | None, str]:
        files = [lineage.files[name] for name in names]
        found = {checksum_of(c, algorithm): c.path for file in files for c in behind(file)}
        return found if found and all(file.job for file in files) else {**found, None: ""}

    behind, unchecked = lineage.reach(candidates_in), []
    own: dict[int, list[str]] = {}
    for path, members in lineage.within(rows_of).items():
        for row in rows_of[path]:
            own.setdefault(row.line, []).extend(members)
    everything = tuple(lineage.files)
    for record, source in wanted:
        names = tuple(own.get(record.line, ()))
        algorithm = str(source.checksum).partition(":")[0]
        if source.checksum in (found := checksums_behind(names or everything, algorithm)):
            continue
        if None in found:
            unchecked.append(f"{record.sample} ({source.column})")
        else:
            about = f"a download for {record.sample} ({source.column}) with {source.checksum}"
            others = listed([f"{path}: {checksum}" for checksum, path in found.items()], _SHOWN)
            remedy = "Download it again, and keep it as an output of its own. If the checksum is "
            remedy += "of other bytes, set `checksums: false` under `discovery`."
            yield Finding("DIGEST_MISMATCH", next(iter(found.values())), about, others, remedy)
    if unchecked:
        about = "each download compared with its checksum"
        found_ = f"no record of it, or no file left to hash: {listed(unchecked, _SHOWN)}"
        remedy = "Download with the plugin on. For a temp() file, the checksum must be a SHA-256."
        yield Finding("NOT_CHECKED", "discovery", about, found_, remedy, severity="warning")
