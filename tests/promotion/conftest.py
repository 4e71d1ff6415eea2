"""Real commands, run through the life cycle that Snakemake's adapters feed, without Snakemake."""

import subprocess
from dataclasses import dataclass, field

import pytest
from snakemake_filecontract.promotion.job import Job, Options, Output, Run
from snakemake_filecontract.promotion.recipe import Recipe, placeholder

from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage.record import DeclaredInput, JobSettings
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.lifecycle import Ending, Stage
from snakemake_filecontract.promotion.neighbours import Declared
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
        project.write("data/in.txt", "input\n")

    @staticmethod
    def fill(command, paths):
        return command.replace("@2", paths[-1]).replace("@", paths[0])

    def describe(self, command, outputs=("o/a.txt",), inputs=("data/in.txt",), rule="r", logs=()):
        outputs = [Output(o) if isinstance(o, str) else o for o in outputs]
        names = dict(enumerate(output.path for output in outputs))
        code = self.fill(command, list(map(placeholder, names)))
        declared = tuple(map(DeclaredInput, inputs))
        return Job(
            rule,
            tuple(outputs),
            recipe=Recipe("shell", code, names, command, inputs, logs),
            settings=JobSettings(rule, inputs=declared, outputs=tuple(names.values())),
            finished_inputs=inputs,
        )

    def supervisor(self, **options):
        supervisor = Supervisor(Run(self.path, Options(**options), Contract.find(self.path)))
        supervisor.declare(Declared(inputs=["data/in.txt"], patterns=["o/{sample}.txt"]))
        return supervisor

    def execute(self, job, stage):
        paths = [stage.paths.get(output.path, output.path) for output in job.outputs]
        command = ["bash", "-ec", self.fill(job.recipe.source, paths)]
        return subprocess.run(command, cwd=self.path).returncode == 0

    def run(self, command, *outputs, options=None, **facts):
        job = self.describe(command, outputs or ("o/a.txt",), **facts)
        supervisor, result = self.supervisor(**options or {}), Result()
        try:
            outcome = supervisor.start(0, job)
            while isinstance(outcome, Stage):
                result.placements.append("staged" if outcome.paths else "in_place")
                result.findings += outcome.warnings
                if not self.execute(job, outcome):
                    result.ending = supervisor.fail(0, JobState.FAILED)
                    break
                outcome = supervisor.finish(0)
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
        supervisor._attempts[0].transaction.close()
        supervisor.close()
        return self.found(*outputs)

    def found(self, *outputs):
        return recovery.load(self.path, Layout(self.path, outputs or ("o/a.txt",)).primary)


@pytest.fixture
def jobs(project):
    return Jobs(project)


@pytest.fixture(params=["staged", "in_place"])
def placed(request):
    return {"mode": request.param}
