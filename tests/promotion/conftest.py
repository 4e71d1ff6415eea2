"""Real commands, run through the life cycle that Snakemake's adapters feed, without Snakemake."""

import os
import subprocess
from dataclasses import dataclass, field

import pytest

from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage.job import Code, Input, Job, Output, placeholder
from snakemake_filecontract.observation.library import observed_environment
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.lifecycle import Ending, Stage
from snakemake_filecontract.promotion.neighbours import Declared
from snakemake_filecontract.promotion.run import Options, Run
from snakemake_filecontract.promotion.supervisor import Supervisor


@dataclass
class Result:
    placements: list = field(default_factory=list)
    """One for each time that the command ran."""
    findings: list = field(default_factory=list)
    ending: Ending | None = None

    @property
    def codes(self):
        return [finding.code for finding in self.findings]


class Jobs:
    """In a command, `@` stands for the first output and `@2` for the second."""

    def __init__(self, project):
        self.project, self.path = project, project.path
        self.observes = True
        project.write("data/in.txt", "input\n")

    @staticmethod
    def fill(command, paths):
        return command.replace("@2", paths[-1]).replace("@", paths[0])

    def describe(self, command, outputs=("o/a.txt",), inputs=("data/in.txt",), rule="r", logs=()):
        outputs = [Output(o) if isinstance(o, str) else o for o in outputs]
        marked = self.fill(command, list(map(placeholder, range(len(outputs)))))
        return Job(
            rule,
            tuple(outputs),
            tuple(map(Input, inputs)),
            tuple(logs),
            digests={"source": command},
            code=Code("shell", command, marked),
            awaited=tuple(inputs),
        )

    def supervisor(self, **options):
        options = Options(observes=self.observes, **options)
        supervisor = Supervisor(Run(self.path, options, Contract.find(self.path)))
        supervisor.declare(
            Declared(inputs=["data/in.txt"], patterns=["o/{sample}.txt"]), os.environ
        )
        return supervisor

    def prepare(self, job):
        for output in job.outputs:
            (self.path / output.path).parent.mkdir(parents=True, exist_ok=True)

    def execute(self, job, stage):
        paths = [stage.paths.get(output.path, output.path) for output in job.outputs]
        self.prepare(job)
        command = ["bash", "-ec", self.fill(job.code.source, paths)]
        inputs = [declared.path for declared in job.inputs]
        environment = stage.log and observed_environment(os.environ, stage.log, inputs)
        return subprocess.run(command, cwd=self.path, env=environment).returncode == 0

    def run(self, command, *outputs, options=None, **facts):
        job = self.describe(command, outputs or ("o/a.txt",), **facts)
        supervisor, result = self.supervisor(**options or {}), Result()
        self.prepare(job)
        try:
            outcome = supervisor.start(0, job)
            while isinstance(outcome, Stage):
                result.placements.append("staged" if outcome.paths else "in_place")
                result.findings += outcome.warnings
                if self.execute(job, outcome):
                    outcome = supervisor.finish(0)
                elif not (outcome := supervisor.second_chance(0)):
                    result.ending = supervisor.fail(0, JobState.FAILED)
                    break
            else:
                result.findings += outcome
                (result.ending,) = supervisor.commit([0])
        except Refusal as refusal:
            result.ending = supervisor.fail(0, JobState.REFUSED, refusal.findings)
        supervisor.close()
        result.findings += result.ending.findings
        return result

    def kill(self, command, *outputs, **options):
        """The job runs, and then all of its processes die. Gives it as another process finds it."""
        job, supervisor = (
            self.describe(command, outputs or ("o/a.txt",)),
            self.supervisor(**options),
        )
        self.execute(job, supervisor.start(0, job))
        supervisor._attempts[0].close()
        supervisor.close()
        return self.found(*outputs)

    def found(self, *outputs):
        return recovery.load(self.path, Layout(self.path, outputs or ("o/a.txt",)).primary)


@pytest.fixture
def jobs(project):
    return Jobs(project)


@pytest.fixture(params=["observed", "unobserved"])
def observed_or_not(request, jobs):
    jobs.observes = request.param == "observed"


@pytest.fixture(params=["staged", "in_place"])
def placed(request):
    return {"mode": request.param}
