"""Tags and directives, executors of other kinds, another node, and Snakemake's Python interface."""

import sys
from dataclasses import replace

import pytest
from harness import PATIENCE
from snakemake_interface_common.exceptions import WorkflowError

from snakemake_filecontract.host.settings import Settings, options_of_job
from snakemake_filecontract.storage import StorageProviderSettings


def test_each_tag_and_the_directive_have_their_own_settings(project):
    project.snakefile("""
        storage lax:
            provider="filecontract", checks="warn"
        storage near:
            provider="filecontract", mode="staged"
        storage:
            provider="filecontract", mode="in_place"
        rule all:
            input: "lax.gz", "near.gz", "untagged.gz"
        rule lax:
            output: storage.lax("lax.gz")
            run: shell("echo cut | gzip | head -c 12 > {output}")
        rule near:
            output: storage.near("near.gz")
            shell: "echo cut | gzip | head -c 12 > {output}"
        rule untagged:
            output: "untagged.gz"
            shell: "echo whole | gzip > {output}"
    """)
    # The spawned job of `run:` is given the tagged flag too.
    flags = ["--storage-filecontract-mode", "lax::in_place", "--default-storage-prefix", "bucket"]
    printed = project.fail("--keep-going", *flags)
    assert "bucket, to which nothing will be written" in printed
    jobs = project.json("status")["jobs"]
    assert {job["rule"]: (job["state"], job["placement"], job["reason"]) for job in jobs} == {
        "lax": ("promoted", "in_place", "set by --storage-filecontract-mode"),
        "near": ("refused", "staged", "set by a storage directive"),
        "untagged": ("promoted", "in_place", "set by a storage directive"),
    }


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("mod", "staged", "expected: one of the settings mode, "),
        ("mode", "in-place", "expected: one of auto, staged, in_place"),
        ("accept_shrink", "no", "expected: one of True, False"),
        ("rerun", "snakemake", "set it without a tag"),
    ],
)
def test_a_bad_directive_is_refused(name, value, message):
    given = StorageProviderSettings()
    vars(given)[name] = value
    with pytest.raises(WorkflowError, match=f"(?s)BAD_OPTION storage .*{message}"):
        Settings.parse(given, [name]).require_fit_for_a_tag("tag", Settings())


def test_of_two_tags_in_one_job_the_more_careful_counts():
    lax = Settings(mode="staged", checks="warn", accept_shrink=True)
    assert replace(lax, **options_of_job([lax, lax])) == lax
    assert Settings(**options_of_job([lax, Settings(mode="in_place")])) == Settings("in_place")


def test_local_outputs_are_guarded_beside_another_default_provider(project):
    project.snakefile("""
        rule near:
            input: "far.txt"
            output: local(storage.filecontract("near.txt"))
            shell: "cat {input} > {output}; false"
        rule far:
            output: storage.filecontract("far.txt")
            shell: "echo far > {output}"
    """)
    project.write("near.txt", "good")
    fs = ("--default-storage-provider", "fs", "--default-storage-prefix", "bucket")
    printed = project.fail("-F", *fs, guarded=False)
    assert "warning: OTHER_DEFAULT_PROVIDER bucket/far.txt" in printed
    assert (project.read("near.txt"), project.read("bucket/far.txt")) == ("good", "far")


def executor(project, name, settings, change="pass"):
    """An executor plugin that runs each job's command at once, after `change`."""
    project.env["PYTHONPATH"] = str(project / "plugins")
    project.write(
        f"plugins/snakemake_executor_plugin_{name}/__init__.py",
        f"""
        import subprocess, sys
        from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
        from snakemake_interface_executor_plugins.executors.real import RealExecutor
        from snakemake_interface_executor_plugins.settings import CommonSettings, ExecMode

        common_settings = CommonSettings(
            non_local_exec=True, auto_deploy_default_storage_provider=False, {settings}
        )

        class Executor(RealExecutor):
            cores = "all"
            cancel = shutdown = lambda self: None
            get_python_executable = lambda self: sys.executable
            get_exec_mode = lambda self: ExecMode.REMOTE

            def run_job(self, job):
                command, info = self.format_job_exec(job), SubmittedJobInfo(job)
                {change}
                self.report_job_submission(info)
                failed = subprocess.call(command, shell=True)
                (self.report_job_error if failed else self.report_job_success)(info)
        """,
    )
    return "--executor", name, "--jobs", "1"


@pytest.mark.parametrize("shares_outputs", [False, True])
def test_a_cloud_executor_is_refused_by_name(moody, shares_outputs):
    settings = f"implies_no_shared_fs={not shares_outputs}, job_deploy_sources=True"
    printed = moody.fail(*executor(moody, "cloud", settings), "--shared-fs-usage", "input-output")
    assert "NO_SHARED_FILESYSTEM" in printed
    assert f"without {'sources' if shares_outputs else 'input-output'}" in printed
    assert "Traceback" not in printed


def test_a_task_of_an_array_leaves_the_first_job_alone(project):
    """In SLURM, each task is a Snakemake that takes itself for the first job, but runs its own."""
    project.snakefile("""
        rule make:
            output: "out/{n}.txt"
            shell: "echo new > {output}"
    """)
    settings = "implies_no_shared_fs=False, job_deploy_sources=False"
    task = executor(project, "task", settings, "command = command.replace('n=1', 'n=2')")
    project.run(*task, "--mode", "remote", "--target-jobs", "make:n=1")
    assert sorted(path.name for path in (project / "out").iterdir()) == ["2.txt"]
    assert not list(project.path.glob(".snakemake/incomplete/*"))


def test_a_node_that_cannot_see_locks_leaves_a_living_run_alone(moody):
    moody.contract("outputs: [{rule: make, mode: in_place}]")
    moody.write("then", "touch started; until [ -e go ]; do sleep 0.1; done; echo 2 >> out/a.txt")
    moody.write(
        "node/sitecustomize.py",
        """
        import fcntl, os
        fcntl.flock = lambda *arguments: None
        names = os.uname_result([os.uname()[0], "far", *os.uname()[2:]])
        os.uname = lambda: names
        """,
    )
    with moody.running(until="started") as run:
        moody.env["PYTHONPATH"] = "node"
        said = moody.cli("recover").stderr
        assert "JOB_STILL_RUNNING out/a.txt" in said
        assert "LOCK_LEFT" in said
        assert "LOCK_LEFT" in moody.fail()
        moody.write("go")
        assert run.wait(PATIENCE) == 0
    assert moody.read("out/a.txt") == "old2"


def test_every_execution_of_one_workflow_is_guarded(moody):
    moody.write(
        "drive.py",
        """
        from pathlib import Path
        from snakemake import api
        from snakemake.exceptions import WorkflowError
        from snakemake.settings.types import DAGSettings, ResourceSettings, StorageSettings

        with api.SnakemakeApi() as snakemake:
            storage = StorageSettings(default_storage_provider="filecontract")
            workflow = snakemake.workflow(ResourceSettings(cores=1), storage_settings=storage)
            workflow.dag().execute_workflow(executor="dryrun")
            for value, then in [("good", ""), ("bad", "false"), ("better", "")]:
                Path("value").write_text(value), Path("then").write_text(then)
                try:
                    workflow.dag(DAGSettings(forceall=True)).execute_workflow()
                except WorkflowError:
                    print("failed")
                print(Path("out/a.txt").read_text())
        """,
    )
    printed = moody.call([sys.executable, "drive.py"]).stdout
    assert printed.split()[-4:] == ["good", "failed", "good", "better"]
    assert not moody.scratches()
