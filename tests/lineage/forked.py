"""Real Snakemake, forked from a process that has imported it. That spares most of a small run."""

import multiprocessing
import os
import sys

from harness import PATIENCE, Project

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *("snakemake.cli", "snakemake.workflow", "snakemake_filecontract.host.guard"),
        *("pandas", "requests", "smart_open", "jinja2", "docutils.core", "snakemake.report"),
    ]
)

# The job runs to its end before the submission does.
CLUSTER = (
    *("--executor", "cluster-generic", "--jobs", "2", "--seconds-between-status-checks", "1"),
    *("--cluster-generic-submit-cmd", "sh -c 'echo >> submitted; sh \"$0\" >&2; echo 1'"),
)
BY_CONTENT = ("--storage-filecontract-rerun", "content")


def _snakemake(folder, command, environment, log):
    from snakemake.cli import main

    os.chdir(folder)
    os.environ.update(environment)
    with open(log, "w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = command
    main(command[1:])


class Forked(Project):
    def run(self, *arguments, guarded=True, code=0):
        """`code` may be None, for any."""
        log = self.path.with_name(f"{self.path.name}.log")
        command = self.command(*arguments, guarded=guarded)
        process = _CONTEXT.Process(target=_snakemake, args=(self.path, command, self.env, log))
        process.start()
        process.join(5 * PATIENCE)
        process.kill()
        printed = log.read_text()
        assert code in (None, process.exitcode), printed
        return printed

    def ran(self):
        """The jobs that have written their name to the file `ran` since the last call."""
        names = self.read("ran").split() if (self / "ran").exists() else []
        (self / "ran").unlink(missing_ok=True)
        return sorted(names)
