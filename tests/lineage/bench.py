"""Jobs that are recorded as promotion records them, with no Snakemake."""

import os
import tempfile
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.lineage import versions
from snakemake_filecontract.lineage.record import DeclaredInput, JobSettings
from snakemake_filecontract.lineage.recording import Recorder
from snakemake_filecontract.lineage.store import Store

LARGE = 100_000


def job(outputs, inputs=(), rule="make", **settings):
    declared = tuple(DeclaredInput(i) if isinstance(i, str) else i for i in inputs)
    return JobSettings(rule, inputs=declared, outputs=tuple(outputs), **settings)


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
