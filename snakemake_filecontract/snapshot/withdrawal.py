"""Whether anything that is published derives from a sample that is left out."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence

from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.locating import ACCESSION
from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.discovery.sources import SourceIndex
from snakemake_filecontract.findings import Finding, listed, quote
from snakemake_filecontract.snapshot.collecting import Collected
from snakemake_filecontract.snapshot.lineage import LineageFile, LineageState
from snakemake_filecontract.snapshot.membership import expected_paths, with_folders
from snakemake_filecontract.snapshot.release import Release
from snakemake_filecontract.snapshot.workflow import Workflow

_SHOWN = 10
_EMPTY = hashlib.sha256().hexdigest()
_UNKNOWN = ""


class Traces:
    """Tells a file of a sample that is left out."""

    def __init__(
        self, release: Release, manifest: Manifest, policy: Policy, bindings: Bindings
    ) -> None:
        self._left_out, self._policy = release.exclude, policy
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
        common = {path for paths in theirs for path in paths}
        for sample, paths in expected_paths(leaving, release.per_sample).items():
            self._by_path |= {path: sample for path in paths if path not in common}
        self._index = SourceIndex(self._by_path)

    def of_path(self, path: str) -> Iterator[str]:
        found = self._index.find(path)
        yield from (self._by_path[one] for one in ([found] if found else self._index.inside(path)))

    def of_digest(self, sha256: str | None) -> Iterator[str]:
        if sha256 in self._by_digest:
            yield self._by_digest[sha256]

    def of_wildcards(self, wildcards: Mapping[str, str]) -> Iterator[str]:
        if (sample := self._policy.sample_among(wildcards)) and sample in self._left_out:
            yield sample
        accessions = filter(ACCESSION.fullmatch, wildcards.values())
        yield from (self._by_path[name] for name in accessions if name in self._by_path)

    def by_plan(self, workflow: Workflow) -> dict[str, frozenset[str]]:
        """For each output, the samples that the Snakefile declares it to derive from."""
        jobs = workflow.jobs
        is_of_sample = [bool(self._policy.sample_among(job.wildcards)) for job in jobs]
        derived: list[frozenset[str]] = []
        for job, is_of_one in zip(jobs, is_of_sample, strict=True):
            own = frozenset(sample for path in job.inputs for sample in self.of_path(path))
            gathers = not is_of_one and any(is_of_sample[at] for at in job.upstream)
            # Without its metadata, Snakemake cannot tell that an aggregate once had more inputs.
            if gathers and not job.is_finished and workflow.rules.keys().isdisjoint(job.outputs):
                own |= {_UNKNOWN}
            upstream = (derived[at] for at in job.upstream)
            derived.append(own.union(self.of_wildcards(job.wildcards), *upstream))
        pairs = zip(jobs, derived, strict=True)
        return {os.path.normpath(output): found for job, found in pairs for output in job.outputs}


def findings(
    collected: Collected,
    release: Release,
    traces: Traces,
    workflow: Workflow,
    shared: Sequence[str],
) -> Iterator[Finding]:
    lineage, planned = collected.lineage, traces.by_plan(workflow)

    def samples_in(file: LineageFile) -> Iterator[str]:
        yield from (*traces.of_path(file.path), *traces.of_digest(file.sha256))
        if file.job:
            yield from traces.of_wildcards(lineage.jobs[file.job].wildcards)
        elif output := next((p for p in with_folders(file.path) if p in planned), None):
            yield from planned[output]
        elif file.is_gap:
            yield _UNKNOWN

    behind = lineage.reach(samples_in)
    users: dict[str, list[str]] = {}
    for name, file in lineage.files.items():
        for sample in behind(file):
            users.setdefault(sample, []).append(name)
    for sample in sorted(users.keys() - {_UNKNOWN}):
        expected = f"no published file that derives from {quote(sample)}"
        found, place = f"these do: {listed(users[sample], _SHOWN)}", users[sample][0]
        remedy = "Take the sample out of that rule's inputs, as `fc.accepted` does, and rebuild."
        if sample in release.withdraw:
            yield Finding("WITHDRAWN_SAMPLE_USED", place, expected, found, remedy)
        else:
            about = place, expected, found, remedy
            yield Finding("EXCLUDED_SAMPLE_USED", *about, severity="warning")
    if release.withdraw:
        unknown = set(users.get(_UNKNOWN, ()))
        yield from _unproven(sorted(unknown.intersection(shared)), is_error=True)
        unrecorded = () if workflow.jobs else lineage.named(LineageState.UNRECORDED)
        yield from _unproven(sorted(unknown.union(unrecorded) - unknown.intersection(shared)))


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
