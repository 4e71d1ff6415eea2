"""The jobs of Snakemake's DAG as `lineage/` needs to see them to decide about skipping."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakemake.io import is_flagged

from snakemake_filecontract.host import report
from snakemake_filecontract.host.job_settings import declared_inputs, settings_of
from snakemake_filecontract.host.outputs import guarded_outputs
from snakemake_filecontract.host.run import GuardedRun
from snakemake_filecontract.lineage.record import Content
from snakemake_filecontract.lineage.recording import Recorder
from snakemake_filecontract.lineage.reuse import Reuse, changed_input, reusable
from snakemake_filecontract.lineage.tracing import Tracer
from snakemake_filecontract.promotion.questions import may_still_run


class ChangedInputs:
    """Makes Snakemake schedule the jobs whose inputs have other bytes, whatever their times."""

    def __init__(self, dag: Any, workdir: Path) -> None:
        self._dag, self._workdir = dag, workdir
        self._seen: set[Any] = set()
        self.forced: set[str] = set()

    def scan(self) -> None:
        dag, tracer = self._dag, Tracer(self._workdir)
        new = [job for job in dag.jobs if job not in self._seen and job.output]
        self._seen.update(new)
        for job in new:
            if job.rule in dag.forcerules or not dag.forcefiles.isdisjoint(job.output):
                continue
            inputs = {tracer.store.name(declared.path) for declared in declared_inputs(job)}
            if changed := changed_input(tracer, str(job.output[0]), inputs):
                self.forced.update(map(str, job.output))
                dag.forcefiles.update(map(str, job.output))
                report.info(f"{job.output[0]} was made from other bytes of {changed}")


class UnfinishedJobs:
    def __init__(
        self, run: GuardedRun, recorder: Recorder, changed: ChangedInputs, every_rule: bool
    ) -> None:
        self._run, self._recorder, self._changed = run, recorder, changed
        self._dag, self._every_rule = run.workflow.dag, every_rule
        self.is_immediate = bool(run.workflow.remote_execution_settings.immediate_submit)
        self.skipped: set[Any] = set()
        self.must_run: set[Any] = set()

    def _is_unfinished(self, job: Any) -> bool:
        if job in self.skipped:
            return False
        # With --immediate-submit, a job counts as finished once it is submitted.
        return self.is_immediate if self._dag.finished(job) else bool(self._dag.needrun(job))

    def upstream(self, job: Any) -> list[Any]:
        return list(filter(self._is_unfinished, self._dag.dependencies[job]))

    def readers(self, job: Any) -> list[Any]:
        gone = set() if job in self.must_run else self.gone(job)
        depending = self._dag.depending[job].items() if gone else ()
        return [other for other, files in depending if gone & files and self._is_unfinished(other)]

    def gone(self, job: Any) -> set[str]:
        """Its temp() outputs that have been deleted, unless they could yet be asked for."""
        dag = self._dag
        may_grow = dag.checkpoint_jobs or dag.queue_input_jobs
        if may_grow or job in dag.targetjobs or dag.workflow.storage_settings.notemp:
            return set()
        return {name for name in job.temp_output if not os.path.lexists(name)}

    def reuse(self, job: Any, assumed: Mapping[str, Content]) -> Reuse | None:
        if job in self.must_run or self._is_forced(job) or not self._is_skippable(job):
            return None
        is_pending = not self._run.pending.forced_as_pending.isdisjoint(job.output)
        if is_pending and may_still_run(self._run.workdir, str(job.output[0])):
            return None
        self._run.commits.wait(job.input)
        job._params = job._resources = None  # They may date from before its inputs were made.
        try:
            settings = settings_of(job)
        except Exception:  # A function of the rule may read a temp() file that is gone.
            return None
        read = {name for files in self._dag.depending[job].values() for name in files}
        return reusable(
            settings,
            self._recorder.digests,
            self._recorder.methods,
            is_pending=is_pending,
            # Logs and benchmarks are not kept, so what reads one would get another run's.
            may_go_back=read <= set(job.output),
            gone=list(map(str, self.gone(job))),
            assumed=assumed,
        )

    def _is_forced(self, job: Any) -> bool:
        forced = {str(name) for name in job.products() if name in self._dag.forcefiles}
        pending = self._run.pending
        by_others = forced - pending.forced_as_pending - self._changed.forced
        return bool(
            job.rule in self._dag.forcerules or by_others or forced & pending.forced_by_module
        )

    def _is_skippable(self, job: Any) -> bool:
        return (
            0 < len(job.output) == len(guarded_outputs(job, self._every_rule))
            and not any(is_flagged(output, "update") for output in job.output)
            and (not job.benchmark or os.path.exists(job.benchmark))
        )
