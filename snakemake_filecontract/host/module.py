"""What the rules of the includable module need from the workflow that includes them."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from snakemake.logging import logger

from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.findings import Finding, render
from snakemake_filecontract.host import module_jobs
from snakemake_filecontract.host.checkpoint import accepted_by
from snakemake_filecontract.host.reviews import Reviews
from snakemake_filecontract.host.seams import as_workflow_error, require_seams
from snakemake_filecontract.release import steps
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.release.watch import Watch
from snakemake_filecontract.snapshot.membership import rows_by_path
from snakemake_filecontract.snapshot.workflow import Workflow


class Module:
    def __init__(self, workflow: Any, data: object) -> None:
        require_seams()
        self._workflow = workflow
        self._default_target = workflow.default_target
        self._main_globals = workflow.modifier_stack[0].globals
        self._always: list[str] = []
        with as_workflow_error():
            self.config = Config.parse(data, workflow.configfiles)
        self._watch = Watch(self.config, _warn)
        module_jobs.rerun(workflow, self._outdated)
        if self.config.release:
            module_jobs.before_job(workflow, str(self.config.publication), self._before_publishing)

    def restore_default_target(self) -> None:
        """Snakemake makes a module's first rule the default of a workflow that has none yet."""
        self._workflow.default_target = self._default_target

    def always(self, output: str) -> str:
        """An output that is made each time: an old one proves nothing about today's bytes."""
        self._always.append(output)
        return output

    def artifact(self, step: str, name: str = "receipt.json") -> str:
        return str(self.config.artifact(step, name))

    @property
    def snakefile(self) -> str:
        return str(self._workflow.main_snakefile)

    @property
    def mutation(self) -> str | None:
        """From --config alone: a configuration file may well use this word for its own ends."""
        name = self._workflow.config_settings.config.get("mutation")
        return None if name is None else str(name)

    def recorded_config(self, wildcards: Any) -> dict[str, Any]:
        """Called late, when the workflow has read all its configuration."""
        return steps.recorded_config(self.config, self._main_globals["config"])

    def per_sample(self, checkpoints: Any) -> list[str]:
        release = self.config.release
        if not self.config.policy or not release:
            return []
        with as_workflow_error():
            records = accepted_by(checkpoints.discover).records
            return list(rows_by_path(records, release.per_sample, release.per_group))

    @functools.cached_property
    def _stray_withdrawals(self) -> dict[str, Finding]:
        """Asked late, when the workflow has read all its configuration."""
        whole, files = self._main_globals["config"], self._workflow.configfiles
        return steps.find_stray_withdrawals(self.config, whole, files)

    def _before_publishing(self, dag: Any, job: Any) -> None:
        upstream = module_jobs.upstream_of(dag, job)
        guard = getattr(self._workflow, "filecontract_guard", None)
        reviews = guard.reviews if guard else Reviews(self._workflow, Path.cwd(), (), True)
        findings = list(module_jobs.made_with_other_settings(dag, upstream, reviews))
        jobs = module_jobs.planned_jobs(dag, upstream)
        steps.leave_workflow(self.config, Workflow({}, jobs, findings, self._stray_withdrawals))

    def _outdated(self, dag: Any) -> Iterator[str]:
        yield from self._always
        if self.config.release and self._stray_withdrawals:
            # Or one that is added after the publication would meet "Nothing to be done".
            known = Bindings.load(self.config.bindings).samples
            if not known.keys().isdisjoint(self._stray_withdrawals):
                yield str(self.config.publication)
        jobs = module_jobs.planned_jobs(dag, set(dag.jobs)) if self.config.policy else []
        yield from self._watch.outdated(jobs, module_jobs.runs_jobs(self._workflow))
        if self.config.policy:
            yield from module_jobs.made_from_other_samples(dag)


def _warn(findings: Sequence[Finding]) -> None:
    if findings:
        logger.warning(render(findings))
