"""Whether anything that is published derives from a sample that is left out."""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from snakemake_filecontract.discovery.locating import ACCESSION
from snakemake_filecontract.discovery.sources import SourceIndex
from snakemake_filecontract.findings import Finding, listed, quote
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.snapshot import withdrawn_rows
from snakemake_filecontract.snapshot.lineage import Lineage, LineageFile, LineageState
from snakemake_filecontract.snapshot.membership import expected_paths, sample_of, with_folders
from snakemake_filecontract.snapshot.release import Release
from snakemake_filecontract.snapshot.samples import Samples
from snakemake_filecontract.snapshot.sheets import Sheets, ids_in_sheets
from snakemake_filecontract.snapshot.workflow import Workflow

_SHOWN = 10
_TELLING_SIZE = 64
"""A smaller file, such as a count, can equal another by chance."""
_EMPTY = hashlib.sha256().hexdigest()
# Labels among those of samples. No id has a space.
_UNKNOWN, _SHEET, _EARLIER_SHEET = "no record", "the sheet", "an earlier sheet"


class Traces:
    """Tells a file of a sample that is left out."""

    def __init__(self, release: Release, samples: Samples) -> None:
        manifest, bindings = samples.manifest, samples.bindings
        self._release, self._left_out, self._policy = release, release.exclude, samples.policy
        staying = [record for record in manifest.accepted if record.sample not in release.exclude]
        leaving = [record for record in manifest.accepted if record.sample in release.exclude]
        shared = manifest.policy.get("shared", ())
        # A normal that others share is not the tumour's own, but it is that of its own row.
        kept = {source.path for record in staying for source in record.files}
        kept -= {s.path for record in leaving for s in record.files if s.column not in shared}
        kept_bytes = {s.sha256 for record in staying for s in record.files if s.path in kept}
        owned = [(record.sample, s.path, s.sha256) for record in leaving for s in record.files]
        # Its row may have been changed or removed since a result was made.
        owned += [
            (sample, path, digest)
            for sample in release.exclude
            for state in bindings.samples.get(sample, ())
            for path, digest in state.sources.items()
        ]
        self._by_path = {path: sample for sample, path, _ in owned if path not in kept}
        self._by_digest = {d: sample for sample, _, d in owned if d and d not in kept_bytes}
        self._by_digest.pop(_EMPTY, None)
        theirs = expected_paths(staying, release.per_sample, release.per_group).values()
        self._common = common = {path for paths in theirs for path in paths}
        for sample, paths in expected_paths(leaving, release.per_sample).items():
            self._by_path |= {path: sample for path in paths if path not in common}
        self._index = SourceIndex(self._by_path)

    def results_by_digest(self) -> dict[str | None, str]:
        """Every recorded version of the withdrawn samples' results."""
        release, origins = self._release, Origins.at(Path.cwd())
        paths = {p.replace("{sample}", s): s for s in release.withdraw for p in release.per_sample}
        found: dict[str | None, str] = {}
        for path, sample in (paths | self._by_path).items():
            for version in origins.log(origins.store.name(path)).versions:
                if version.content.sha256 and (version.content.size or 0) >= _TELLING_SIZE:
                    found[version.content.sha256] = sample
        return found

    def of_path(self, path: str) -> Iterator[str]:
        if found := self._index.find(path):
            yield self._by_path[found]
        for inside in self._index.inside(path):
            if self._by_path[inside] in self._release.withdraw or os.path.lexists(inside):
                yield self._by_path[inside]
        # Once its row is gone, only the name tells its result.
        named = sample_of(path, self._release.per_sample)
        if named and named in self._left_out and self._common.isdisjoint(with_folders(path)):
            yield named

    def of_digest(self, sha256: str | None) -> Iterator[str]:
        if sha256 in self._by_digest:
            yield self._by_digest[sha256]

    def of_wildcards(self, wildcards: Mapping[str, str]) -> Iterator[str]:
        if (sample := self._policy.sample_among(wildcards)) and sample in self._left_out:
            yield sample
        accessions = filter(ACCESSION.fullmatch, wildcards.values())
        yield from (self._by_path[name] for name in accessions if name in self._by_path)

    def by_plan(self, workflow: Workflow, sheets: Sheets) -> dict[str, frozenset[str]]:
        """For each output, the samples that the Snakefile declares it to derive from."""
        jobs = workflow.jobs
        is_of_sample = [bool(self._policy.sample_among(job.wildcards)) for job in jobs]
        derived: list[frozenset[str]] = []
        for job, is_of_one in zip(jobs, is_of_sample, strict=True):
            own = frozenset(sample for path in job.inputs for sample in self.of_path(path))
            own |= {_SHEET} if any(map(sheets.lie_at, job.inputs)) else set()
            gathers = not is_of_one and any(is_of_sample[at] for at in job.upstream)
            # Without its metadata, Snakemake cannot tell that an aggregate once had more inputs.
            if gathers and not job.is_finished and workflow.rules.keys().isdisjoint(job.outputs):
                own |= {_UNKNOWN}
            upstream = (derived[at] for at in job.upstream)
            derived.append(own.union(self.of_wildcards(job.wildcards), *upstream))
        pairs = zip(jobs, derived, strict=True)
        return {os.path.normpath(output): found for job, found in pairs for output in job.outputs}


def strangers(
    lineage: Lineage, release: Release, samples: Samples, own: Collection[str]
) -> set[str]:
    """The samples that are not accepted, and whose results have come along in a shared folder.

    `own` are the paths of the accepted samples' results.
    """
    rules = {lineage.files[name].rule for names in lineage.within(own).values() for name in names}
    rules |= {lineage.jobs[f.job].rule for f in lineage.files.values() if f.job and f.path in own}
    found = set()
    for name, file in lineage.files.items():
        if name in release.shared or any(path in own for path in with_folders(name)):
            continue
        named = sample_of(name, release.per_sample)
        if file.job:
            found.add(samples.policy.sample_among(lineage.jobs[file.job].wildcards))
        elif named in samples.registered or (file.rule and file.rule in rules):
            found.add(named)
    return {sample for sample in found if sample}.difference(samples.manifest.samples)


def findings(
    lineage: Lineage,
    release: Release,
    samples: Samples,
    sheets: Sheets,
    workflow: Workflow,
    removed: Collection[str],
) -> Iterator[Finding]:
    """`removed` are the samples that are accepted no more, though the release does not say so."""
    left_out = {**dict.fromkeys(removed, ""), **release.exclude}
    if not left_out:
        return
    traces = Traces(replace(release, exclude=left_out), samples)
    planned = traces.by_plan(workflow, sheets)
    copied = traces.results_by_digest()
    for file in (file for file in lineage.every_file() if file.job):
        copied.pop(file.sha256, None)  # Its own lineage tells whose it is.

    def samples_in(file: LineageFile) -> Iterator[str]:
        yield from (*traces.of_path(file.path), *traces.of_digest(file.sha256))
        if sheets.include(file):
            yield _EARLIER_SHEET if sheets.are_earlier(file) else _SHEET
        if file.job:
            yield from traces.of_wildcards(lineage.jobs[file.job].wildcards)
        elif file.sha256 in copied:
            yield copied[file.sha256]
        elif output := next((p for p in with_folders(file.path) if p in planned), None):
            yield from planned[output]
        elif file.is_gap:
            yield _UNKNOWN

    behind = lineage.reach(samples_in)
    users: dict[str, list[str]] = {}
    for name, file in lineage.files.items():
        for sample in behind(file):
            users.setdefault(sample, []).append(name)
    for sample in sorted(users.keys() & left_out.keys()):
        yield _used(sample, users[sample], release)
    if release.withdraw:
        yield from (of_sheets := list(_from_sheets(users, release, samples)))
        if not of_sheets and release.withdraw.isdisjoint(users):
            yield from withdrawn_rows.findings(lineage.files, release.withdraw, samples)
        yield from _among_references(release, traces)
        unknown = set(users.get(_UNKNOWN, ()))
        shared = {n for names in lineage.within(release.shared).values() for n in names}
        yield from _unproven(sorted(unknown & shared), is_error=True)
        unrecorded = lineage.named(LineageState.UNRECORDED)
        unplanned = (name for name in unrecorded if planned.keys().isdisjoint(with_folders(name)))
        yield from _unproven(sorted(unknown.union(unplanned) - (unknown & shared)))


def _used(sample: str, names: Sequence[str], release: Release) -> Finding:
    expected = f"no published file that derives from {quote(sample)}"
    found = f"these do: {listed(names, _SHOWN)}"
    remedy = "Move its own results out of the shared folders. Take it out of other rules' inputs, "
    remedy += "as `fc.accepted` does, and rebuild."
    if sample in release.withdraw:
        return Finding("WITHDRAWN_SAMPLE_USED", names[0], expected, found, remedy)
    if sample in release.exclude:
        return Finding(
            "EXCLUDED_SAMPLE_USED", names[0], expected, found, remedy, severity="warning"
        )
    expected += ", which has no accepted row"
    remedy += " To publish them all the same, name it with a reason under `exclude`."
    return Finding("REMOVED_SAMPLE_USED", names[0], expected, found, remedy)


def _from_sheets(
    users: Mapping[str, list[str]], release: Release, samples: Samples
) -> Iterator[Finding]:
    """Nothing tells which rows a job took from a sheet."""
    expected = "no published file that is, or was made from, a sheet with a withdrawn sample's row"
    if names := users.get(_SHEET):
        ids = ids_in_sheets(samples.manifest, samples.policy.dialect)
        if held := sorted(release.withdraw & ids):
            found = f"{listed(names, _SHOWN)}, of a sheet that has {listed(held)}"
            remedy = "Delete the row from each sheet, keep the withdrawal, and rebuild."
            yield Finding("WITHDRAWN_SAMPLE_USED", names[0], expected, found, remedy)
    if names := users.get(_EARLIER_SHEET):
        found = f"{listed(names, _SHOWN)}, of an earlier state of the sheet"
        yield Finding("WITHDRAWN_SAMPLE_USED", names[0], expected, found, "Rebuild it with -f.")


def _among_references(release: Release, traces: Traces) -> Iterator[Finding]:
    """The provenance names each of their files, with its digest."""
    paths = (path for top in map(Path, release.references) for path in (top, *top.rglob("*")))
    for path in sorted(str(path) for path in paths if path.is_file()):
        for sample in sorted(release.withdraw.intersection(traces.of_path(path))):
            about = "no reference that is a withdrawn sample's", f"a file of {quote(sample)}"
            yield Finding("WITHDRAWN_SAMPLE_USED", path, *about, "Narrow `references`.")


def _unproven(names: Sequence[str], is_error: bool = False) -> Iterator[Finding]:
    """It is an error for a shared result: a sample that has been published cannot be taken back."""
    if names:
        expected = "a record which shows that no withdrawn sample went into it"
        found = f"none for {listed(names, _SHOWN)}, or for a result that it was made from"
        about = names[0], expected, found, "Make it again, with the plugin or the module."
        if is_error:
            yield Finding("WITHDRAWN_SAMPLE_USED", *about)
        else:
            yield Finding("NOT_CHECKED", *about, severity="warning")
