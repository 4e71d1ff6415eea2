"""Records for results that were made without the plugin, and that Snakemake finds up to date."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from snakemake_filecontract import durable, progress
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.lineage import project
from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.lineage.recording import NOT_OBSERVED, Recorder
from snakemake_filecontract.lineage.versions import Versions

_ADOPTED = "it was adopted, so nobody saw what its job read"


def adopt(
    workdir: Path, jobs: Sequence[Job], products: Collection[str]
) -> tuple[list[Job], list[str]]:
    """Gives the jobs that now have a record, and why others have none.

    `products` are the outputs and logs of all jobs of the workflow.
    """
    origins = Origins.at(workdir)
    digests, store = origins.digests, origins.store
    jobs = [job for job in jobs if _is_unrecorded(job, origins)]
    names = {store.name(output.path) for job in jobs for output in job.outputs}
    names |= {store.name(declared.path) for job in jobs for declared in job.inputs}
    sizes = {name: listing.size for name in sorted(names) if (listing := digests.listing(name))}
    progress.map_files(digests.content, list(sizes), list(sizes.values()), "hashing")
    files = project.share(digests, set(map(store.name, products))) if jobs else None
    recorder, versions = Recorder(digests), Versions(digests, Contract.find(workdir))
    adopted, errors = [], []
    for job in jobs:
        paths = {output.path: workdir / output.path for output in job.outputs}
        record = recorder.finish(recorder.start(job), NOT_OBSERVED, {}, paths)
        times = [durable.modified_ns(p) / 1e9 for p in paths.values() if os.path.lexists(p)]
        made_at = max(times or [output.finished_at or 0 for output in job.outputs])
        observed = record.observed._replace(project=files, unknown=[_ADOPTED])
        record = record._replace(
            observed=observed, started=made_at, finished=made_at, host="", user=""
        )
        error = versions.commit(record, {}).error
        adopted += [] if error else [job]
        errors += [error] if error else []
    recorder.close()
    return adopted, errors


def _is_unrecorded(job: Job, origins: Origins) -> bool:
    """Also one that plain Snakemake has made again since its record, but none that was edited."""
    existing = [o for o in job.outputs if os.path.lexists(origins.store.absolute(o.path))]
    if any(not o.is_temporary for o in job.outputs if o not in existing):
        return False
    if not existing:
        names = (origins.store.name(o.path) for o in job.outputs)
        return all(o.finished_at for o in job.outputs) and not any(map(origins.origin, names))
    found = {o: origins.origin(origins.store.name(o.path)) for o in existing}
    if not any(found.values()):
        return True
    times = [
        (o.finished_at, durable.modified_ns(origins.store.workdir / o.path) / 1e9) for o in found
    ]
    is_as_snakemake_left_it = all(end and abs(end - time) < 1e-3 for end, time in times)
    return is_as_snakemake_left_it and any(
        origin is None or origins.has_content(origin.version.path, origin.content) is False
        for origin in found.values()
    )
