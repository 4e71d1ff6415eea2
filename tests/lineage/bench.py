"""Jobs that are recorded as promotion records them, with no Snakemake."""

import os
import tempfile
from pathlib import Path

from snakemake_filecontract.promotion.job import Job, Options, Output, Run

from snakemake_filecontract import durable
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage import versions
from snakemake_filecontract.lineage.record import DeclaredInput, JobSettings
from snakemake_filecontract.lineage.recording import Recorder
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.lifecycle import Attempt

LARGE = 100_000


def job(outputs, inputs=(), rule="make", **settings):
    declared = tuple(DeclaredInput(i) if isinstance(i, str) else i for i in inputs)
    return JobSettings(rule, inputs=declared, outputs=tuple(outputs), **settings)


def attempt(project, contents, fails=False, rule="make", inputs=(), logs=(), **facts):
    """A job through the real life cycle, as far as its commit or its rollback."""
    outputs = [Output(name, isinstance(text, dict), **facts) for name, text in contents.items()]
    run = Run(project.path, Options(), Contract.find(project.path))
    settings = job(contents, inputs, rule, params={"n": 1}, logs=logs)
    attempt = Attempt(run, Job(rule, tuple(outputs), settings=settings))
    stage = attempt.start()
    for output, content in contents.items():
        for name, text in content.items() if isinstance(content, dict) else [("", content)]:
            if text is not None:
                project.write(os.path.join(stage.paths[output], name), text)
    try:
        if fails:
            return attempt.fail(JobState.FAILED)
        attempt.check()
        attempt.promote()
        return attempt.commit(set())
    except Refusal as refusal:
        return attempt.fail(JobState.REFUSED, refusal.findings)
    finally:
        run.ledger.close(compact=False)


class Bench:
    def __init__(self, project):
        self.project, self.path, self.write = project, project.path, project.write
        self.store = Store(project.path)
        self.defer = False

    def recorder(self):
        return Recorder(self.path, Contract.find(self.path), self.defer)

    def make(self, contents, inputs=(), **settings):
        return self.run(job(contents, inputs, **settings), contents)

    def run(self, settings, contents):
        """`contents` has text for each output, a dict of them for a folder, or what makes it."""
        recorder = self.recorder()
        started = recorder.start(settings)
        with tempfile.TemporaryDirectory(dir=self.path.parent) as scratch:
            previous = self.put(contents, Path(scratch))
            return recorder.commit(recorder.finish(started, list(contents), {}), previous)

    def put(self, contents, scratch):
        previous = {}
        for index, (output, content) in enumerate(contents.items()):
            if os.path.lexists(self.path / output):
                previous[output] = scratch / str(index)
                durable.rename(self.path / output, previous[output])
            if callable(content):
                (self.path / output).parent.mkdir(exist_ok=True)
                content(self.path / output)
                continue
            for name, text in content.items() if isinstance(content, dict) else [("", content)]:
                self.write(os.path.join(output, name), text)
        return previous

    def record(self, name):
        return self.store.job(self.store.read(name).latest)

    def kept(self):
        folder = self.path / versions.FOLDER
        return sorted(
            path.read_text() for path in folder.rglob("*") if path.is_file() and path.name[0] != "."
        )
