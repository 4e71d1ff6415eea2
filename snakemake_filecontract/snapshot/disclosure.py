"""What a snapshot tells of the registry, the configuration and the jobs: only what was chosen."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from snakemake_filecontract import names
from snakemake_filecontract.discovery.manifest import AcceptedRow, Manifest, Rejection
from snakemake_filecontract.discovery.projection import column_named
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.lineage.redaction import without_url_secrets
from snakemake_filecontract.patterns import wildcards_in
from snakemake_filecontract.reading.table import folded
from snakemake_filecontract.snapshot.collecting import Collected
from snakemake_filecontract.snapshot.lineage import ChangedRow, Lineage, LineageFile, LineageJob
from snakemake_filecontract.snapshot.release import ALL, Release
from snakemake_filecontract.snapshot.settings import value_of
from snakemake_filecontract.snapshot.sheets import Sheets

WITHHELD = "[not published]"
# What these have found is of published files alone. Any other may quote a cell or a setting.
_TOLD_IN_FULL = {
    "CONTRACT_EMPTY",
    "EXCLUDED_SAMPLE_USED",
    "FORMAT_MISMATCH",
    "NO_EOF_BLOCK",
    "NO_FINAL_NEWLINE",
    "NO_ROWS",
    "PARITY_NOT_CHECKED",
    "TOTALS_ROW",
}


def hidden_columns(manifest: Manifest, release: Release, needed: Collection[str]) -> set[str]:
    """Those that were not chosen, and that neither the patterns nor the tables have `needed`."""
    rows: list[AcceptedRow | Rejection] = [*manifest.accepted, *manifest.rejected]
    if release.columns == ALL or not rows:
        return set()
    columns = tuple(rows[0].columns)
    patterns = (*release.per_sample, *release.per_group)
    wildcards = (name for pattern in patterns for name in wildcards_in(pattern))
    # Verification needs these to work out which files each sample must have.
    always = manifest.policy["id"], manifest.policy.get("unit") or "", *wildcards, *needed
    asked = (column_named(name, columns, "publish.columns") for name in release.columns)
    shown = set(map(folded, (*always, *asked)))
    return {name for row in rows for name in row.columns if folded(name) not in shown}


def of_manifest(manifest: Manifest, release: Release, hidden: Collection[str]) -> Manifest:
    """Without the hidden columns, the withdrawn samples' cells, and the digests of the sheets."""

    def cells(given: Mapping[str, str]) -> dict[str, str]:
        return {n: without_url_secrets(cell) for n, cell in given.items() if n not in hidden}

    def accepted(row: AcceptedRow) -> AcceptedRow:
        if row.sample in release.withdraw:
            return AcceptedRow(row.sample, "", row.line, {}, ())
        remote = tuple(replace(s, location=without_url_secrets(s.location)) for s in row.remote)
        groups = tuple(map(cells, row.groups))
        return replace(row, columns=cells(row.columns), remote=remote, groups=groups)

    def rejected(row: Rejection) -> Rejection:
        findings = tuple(of_registry(finding, manifest) for finding in row.findings)
        if row.sample in release.withdraw:
            return Rejection(row.sample, "", row.line, {}, findings)
        if hidden:  # It may be rejected because its cells have slipped into other columns.
            return Rejection(row.sample * names.is_safe(row.sample), "", row.line, {}, findings)
        return replace(row, columns=cells(row.columns), findings=findings)

    return Manifest(
        {"path": manifest.registry["path"]},
        manifest.policy,
        list(map(accepted, manifest.accepted)),
        list(map(rejected, manifest.rejected)),
        [{"path": sheet["path"]} for sheet in manifest.joined],
    )


def of_registry(finding: Finding, manifest: Manifest) -> Finding:
    """Its code and its line. The rest of a finding of discovery may quote any cell of any row."""
    sheets = [sheet["path"] for sheet in (manifest.registry, *manifest.joined)]
    path, line = (finding.path, finding.line) if finding.path in sheets else (sheets[0], None)
    return Finding(finding.code, path, WITHHELD, WITHHELD, "", line, severity=finding.severity)


def of_warning(warning: Finding, named: Collection[str]) -> Finding:
    """`named` are the paths that may be told. A remedy is for the author, and may name any."""
    if warning.code in _TOLD_IN_FULL:
        return replace(warning, remedy="")
    path = warning.path if warning.path in named else WITHHELD
    return replace(warning, path=path, found=WITHHELD, remedy="")


def of_lineage(
    collected: Collected,
    release: Release,
    sheets: Sheets,
    hidden: Collection[str],
    manifest: Manifest | None,
    config: Mapping[str, Any],
) -> Lineage:
    """`manifest` and `config` are as they are published."""
    lineage = collected.lineage
    published = {(file.path, file.sha256) for file in lineage.files.values()}
    hidden = set(map(folded, hidden))
    is_guessable = sheets.made_of_cells(lineage)

    def wildcards(job: LineageJob) -> dict[str, str]:
        return {n: WITHHELD if folded(n) in hidden else text for n, text in job.wildcards.items()}

    def shown(file: LineageFile) -> LineageFile:
        if (file.path, file.sha256) in published:
            return file
        path, job = file.path, lineage.jobs.get(file.job or "")
        if job and wildcards(job) != job.wildcards:  # Each of its paths holds each wildcard.
            number = list(job.outputs).index(path) + 1
            path = f"[output {number} of {replace(job, wildcards=wildcards(job)).name}]"
        return replace(file, path=path, sha256=None if is_guessable(file) else file.sha256)

    outputs: dict[str | None, dict[str, str | None]] = {}
    for file in (file for file in lineage.every_file() if file.job):
        told, made = shown(file), lineage.jobs[file.job or ""].outputs[file.path]
        own = outputs.setdefault(file.job, {})
        own[told.path] = own.get(told.path) or (made if told.sha256 == file.sha256 else None)

    # Whatever a job was given may then be told: it can carry nothing that is left out.
    is_filled_in = release.config_keys == ALL and not hidden and not release.withdraw

    def may_be_named(read: LineageFile) -> bool:
        """Outside the project, only what the snapshot names anyway: an output, or a source."""
        return bool(read.path not in collected.outside or read.job or read.source)

    def job_of(id_: str, job: LineageJob) -> LineageJob:
        params, command = collected.filled_in(id_)
        if is_filled_in:
            job = replace(job, params=params, expressions={}, command=command)
        known = [n for n, text in job.expressions.items() if _is_from(text, params.get(n), config)]
        return replace(
            job,
            wildcards=wildcards(job),
            params=job.params | {name: params[name] for name in known},
            expressions={name: text for name, text in job.expressions.items() if name not in known},
            inputs=list(map(shown, job.inputs)),
            reads=[shown(read) for read in job.reads if may_be_named(read)],
            outputs=outputs.get(id_, {}),
        )

    jobs = {id_: job_of(id_, job) for id_, job in lineage.jobs.items()}
    columns = {name for row in manifest.accepted for name in row.columns} if manifest else set()
    changed_rows = [_of_changed_row(row, columns) for row in lineage.changed_rows]
    return replace(lineage, jobs=jobs, changed_rows=changed_rows, is_filled_in=is_filled_in)


def _of_changed_row(row: ChangedRow, published: Collection[str]) -> ChangedRow:
    """That a sample's diagnosis has changed tells something of it."""
    columns = (name if name in published else WITHHELD for name in row.columns)
    return replace(row, columns=list(dict.fromkeys(columns)))


def _is_from(expression: str, value: Any, config: Mapping[str, Any]) -> bool:
    """Whether a param has the very value that is published under the key that it names."""
    try:
        return bool(value_of(expression, config) == value)
    except LookupError:
        return False
