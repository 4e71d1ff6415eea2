"""Handing Snakemake's jobs to `lineage/`, which compares them with their records."""

import functools
import os
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake.io import is_flagged

from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.host.descriptions import ancient_inputs, describe, finished_at
from snakemake_filecontract.host.snakefile_values import current_digest, workdir_of
from snakemake_filecontract.lineage import reruns
from snakemake_filecontract.lineage.digests import Digests
from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.lineage.workflow_files import digest_of_workflow


class Reviews:
    def __init__(
        self, workflow: Any, workdir: Path, opened: Collection[str], may_write: bool
    ) -> None:
        """`opened` are the files that the Snakefiles were seen to read."""
        self.workflow, self.workdir, self.may_write = workflow, workdir, may_write
        self.digests = Digests(Store(workdir))
        self._opened = opened
        workdir_of(workflow)

    @functools.cached_property
    def contract(self) -> Contract:
        return Contract.find(self.workdir)

    @functools.cached_property
    def workflow_digest(self) -> str:
        return self.digest_workflow(self.may_write)

    def digest_workflow(self, may_write: bool) -> str:
        workflow = self.workflow
        imported = (m for m in list(sys.modules.values()) if m is not sys.modules["__main__"])
        modules = (getattr(module, "__file__", None) for module in imported)
        paths = {*workflow.linemaps, *map(str, workflow.configfiles), *filter(None, modules)}
        given = workflow.config_settings.config
        return digest_of_workflow(self.digests, {*paths, *self._opened}, given, may_write)

    def present(self) -> Present:
        return Present(Origins(self.digests), self.contract, workflow=self.workflow_digest)

    def with_job(self, job: Any, present: Present, **more: Any) -> Present | None:
        description = self._describe(job)
        setting = functools.partial(current_digest, job.rule)
        return description and present.with_job(description, setting, **more)

    def left(self, job: Any) -> reruns.Left:
        def earliest_end() -> float | None:
            return min(
                filter(None, (finished_at(f, self.workflow) for f in job.output)), default=None
            )

        setting = functools.partial(current_digest, job.rule)
        return reruns.Left(ancient_inputs(job), lambda: self._describe(job), setting, earliest_end)

    def _describe(self, job: Any) -> Job | None:
        try:
            return describe(job, self.workflow_digest)
        except Exception:  # A function of the rule may read a temp() file that is gone.
            return None

    def review(self, job: Any, present: Present) -> bool:
        """For a job that is left as it is. False if it has no record."""
        if record := reruns.record_in_place(job.output[0], present):
            reruns.review(record, self.left(job), present, self.may_write)
        return record is not None

    def confirm(self, job: Any, waives: bool = False) -> None:
        """After Snakemake has touched the outputs of a job that ran elsewhere, or for `--touch`."""
        with suppress(Refusal):
            if record := reruns.record_in_place(job.output[0], present := self.present()):
                known = self.with_job(job, present) if waives else None
                reruns.confirm(record, known or present, waives)


def has_its_inputs(job: Any) -> bool:
    """False while a checkpoint's output stands in for them."""
    return not any(name.flags and is_flagged(name, "checkpoint_target") for name in job.input)


def lacks_a_checkpoint(job: Any) -> bool:
    return any(is_flagged(f, "checkpoint_target") and not os.path.exists(f) for f in job.input)
