"""What the module asks of Snakemake's jobs, and the reruns that it adds whatever the triggers."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from snakemake.settings.enums import RerunTrigger

from snakemake_filecontract.findings import Finding, listed
from snakemake_filecontract.host.reviews import Reviews, has_its_inputs
from snakemake_filecontract.host.seams import as_workflow_error, wrap
from snakemake_filecontract.snapshot.workflow import PlannedJob


def rerun(workflow: Any, outdated: Callable[[Any], Iterable[str]]) -> None:
    """`outdated` takes the DAG, and gives the outputs that must be made again.

    It is asked each time that Snakemake decides what to run, as after a checkpoint.
    """

    async def update_needrun(original: Any, *arguments: Any, **options: Any) -> Any:
        with as_workflow_error():
            workflow.dag.forcefiles.update(outputs := list(outdated(workflow.dag)))
        if guard := getattr(workflow, "filecontract_guard", None):
            guard.pending.forced_by_module.update(outputs)
        return await original(*arguments, **options)

    def build_dag(original: Callable[[], None]) -> None:
        wrap(workflow.dag, "update_needrun", update_needrun)
        original()

    if workflow.is_main_process:
        wrap(workflow, "_build_dag", build_dag)


def before_job(workflow: Any, output: str, prepare: Callable[[Any, Any], None]) -> None:
    """`prepare` takes the DAG and the job of this output, just before it starts or is submitted."""

    def register_running(original: Callable[[Any], None], jobs: Any) -> None:
        original(jobs)
        members = (job for unit in jobs for job in (unit.jobs if unit.is_group() else [unit]))
        for job in members if runs_jobs(workflow) else ():
            if output in job.output:
                with as_workflow_error():
                    prepare(workflow.dag, job)

    def build_dag(original: Callable[[], None]) -> None:
        wrap(workflow.dag, "register_running", register_running)
        original()

    if workflow.is_main_process:
        wrap(workflow, "_build_dag", build_dag)


def runs_jobs(workflow: Any) -> bool:
    """False in a dry run, and for options such as --summary."""
    return workflow.executor_plugin is not None and not workflow.dryrun


def upstream_of(dag: Any, job: Any) -> set[Any]:
    return set(dag.bfs(dag.dependencies, job)) - {job}


def planned_jobs(dag: Any, among: set[Any]) -> list[PlannedJob]:
    """Each after those that it depends on. A checkpoint only chooses the files that a job reads."""
    jobs = [job for level in dag.toposorted(among) for job in level]
    positions = {job: position for position, job in enumerate(jobs)}
    return [
        PlannedJob(
            job.rule.name,
            job.wildcards_dict or {},
            list(map(str, job.input)),
            list(map(str, job.output)),
            [positions[other] for other in dag.dependencies[job] if not other.is_checkpoint],
            dag.finished(job),
        )
        for job in jobs
    ]


def made_with_other_settings(dag: Any, among: set[Any], reviews: Reviews) -> Iterator[Finding]:
    """Compare the jobs that this run leaves with their rules, so that their records say what
    differs. For those without one, Snakemake's metadata has to do."""
    persistence, present = dag.workflow.persistence, reviews.present()
    found: dict[tuple[str, str], list[str]] = {}
    for job in sorted(among, key=lambda job: list(job.output)):
        if not job.output or dag.finished(job) or dag.needrun(job) or reviews.review(job, present):
            continue
        changed = {
            "params": persistence.params_changed(job),
            "code": any(persistence.code_changed(job)),
            "inputs": any(persistence.input_changed(job)),
        }
        for what in (what for what, has_changed in changed.items() if has_changed):
            found.setdefault((job.rule.name, what), []).append(str(job.output[0]))
    for (rule, what), outputs in found.items():
        text = f"other {what}, by Snakemake's metadata"
        text += f"\nthat also concerns {listed(outputs[1:], 10)}" if outputs[1:] else ""
        remedy = f"Make it again with `-R {rule}`, or return to the settings that it was made with."
        yield Finding(
            "STALE_RESULT", outputs[0], "a result of today's settings", text, remedy, rule=rule
        )


def made_from_other_samples(dag: Any) -> Iterator[str]:
    """The outputs of jobs whose input function now gives other files, as when a row is removed."""
    if RerunTrigger.INPUT in dag.workflow.dag_settings.rerun_triggers:
        return  # Snakemake sees that itself.
    for job in dag.jobs:
        if has_its_inputs(job) and any(map(callable, job.rule.input)) and not dag.finished(job):
            yield from map(str, dag.workflow.persistence.input_changed(job))
