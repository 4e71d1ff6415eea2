"""What Snakemake deletes on purpose takes its kept versions and its quarantine with it."""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.host.outputs import guarded_outputs
from snakemake_filecontract.host.seams import as_workflow_error
from snakemake_filecontract.lineage import kept
from snakemake_filecontract.lineage.upgrade import upgrade
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.layout import Layout


async def clean(
    dag: Any,
    workdir: Path,
    every_rule: bool,
    original: Callable[..., Awaitable[None]],
    only_temp: bool = False,
    dryrun: bool = False,
) -> None:
    """For `--delete-all-output` and `--delete-temp-output`."""
    jobs = {
        job: Layout(workdir, map(str, outputs))
        for job in (() if dryrun else dag.jobs)
        if (outputs := guarded_outputs(job, every_rule))
        and (not only_temp or any(output.is_temp for output in job.output))
    }
    with as_workflow_error():
        for (
            layout
        ) in jobs.values():  # Or the outputs that a killed job has set aside would be back.
            recovery.roll_back_if_abandoned(layout)
        dag.workflow.iocache.deactivate()
        await original(only_temp=only_temp, dryrun=dryrun)
        for job, layout in jobs.items():
            if not only_temp or all(output.is_temp for output in job.output):
                recovery.forget(layout)
            elif unfinished := recovery.load(workdir, layout.primary):
                recovery.empty_quarantine(unfinished)
        if jobs:
            upgrade(workdir)
            free_versions_of_removed(dag, workdir, only_temp)


def free_versions_of_removed(dag: Any, workdir: Path, only_temp: bool = True) -> None:
    if (workdir / kept.FOLDER).is_dir():
        outputs = (f for job in dag.jobs for f in job.output if f.is_temp or not only_temp)
        with suppress(Refusal):
            kept.free_with_indexes(workdir, [str(f) for f in outputs if not os.path.lexists(f)])
