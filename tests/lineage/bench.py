"""Jobs that are recorded as promotion records them, with no Snakemake."""

import os
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage import kept
from snakemake_filecontract.lineage.describing import Environment, described
from snakemake_filecontract.lineage.job import Code, Input, Job, Output
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.reuse import Circumstances, Reuse, reusable
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.lineage.versions import Previous
from snakemake_filecontract.observation.library import observed_environment
from snakemake_filecontract.observation.seen import Observation
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.lifecycle import Attempt
from snakemake_filecontract.promotion.run import Options, Run

LARGE = 100_000
NOTHING_HIDDEN = Observation()


def job(outputs, inputs=(), rule="make", code="", **facts):
    temporary, folders = facts.pop("temporary", ()), facts.pop("folders", ())
    environment = facts.pop("environment", Environment())
    description = Job(
        rule,
        tuple(Output(name, name in folders, name in temporary) for name in outputs),
        tuple(Input(i) if isinstance(i, str) else i for i in inputs),
        digests={"source": code, **facts.pop("digests", {})},
        code=Code("template"),
        **facts,
    )
    return described(description, os.getcwd(), environment)


def attempt(project, contents, fails=False, rule="make", inputs=(), logs=(), **facts):
    """A job through the real life cycle, as far as its commit or its rollback."""
    outputs = [Output(name, isinstance(text, dict), **facts) for name, text in contents.items()]
    description = job(contents, inputs, rule, params={"n": 1}, logs=logs)
    with closing(Run(project.path, Options(), Contract.find(project.path))) as run:
        attempt = Attempt(run, description._replace(outputs=tuple(outputs)))
        stage = attempt.start()
        for output, content in contents.items():
            for name, text in content.items() if isinstance(content, dict) else [("", content)]:
                if text is not None:
                    project.write(os.path.join(stage.paths[output], name), text)
        return attempt.fail(JobState.FAILED) if fails else _finish(attempt)


def _finish(attempt):
    try:
        attempt.check()
        attempt.promote()
        return attempt.commit(set())
    except Refusal as refusal:
        return attempt.fail(JobState.REFUSED, refusal.findings)


class Bench:
    def __init__(self, project):
        self.project, self.path, self.write = project, project.path, project.write
        self.store = Store(project.path)
        self.defer = False
        self.run_id = ""

    def process(self, **options):
        options = Options(defer_hashing=self.defer, run_id=self.run_id, **options)
        return Run(self.path, options, Contract.find(self.path))

    def make(self, contents, inputs=(), seen=NOTHING_HIDDEN, **facts):
        return self.run(job(contents, inputs, **facts), contents, seen)

    def run(self, description, contents, seen=NOTHING_HIDDEN):
        """`contents` has text for each output, a dict of them for a folder, or what makes it."""
        run = self.process()
        started = run.recorder.start(description)
        with tempfile.TemporaryDirectory(dir=self.path.parent) as scratch:
            previous = self.put(contents, Path(scratch))
            record = run.recorder.finish(started, seen, {}, self.paths(contents))
            return run.versions.commit(record, previous, self.run_id or None)

    def sh(self, command, outputs=("out/a",), inputs=(), **facts):
        """A real command, observed in place. Gives its description."""
        description = job(outputs, inputs, code=command, **facts)
        with closing(self.process(observes=True, mode="in_place")) as run:
            attempt = Attempt(run, description)
            environment = observed_environment(os.environ, attempt.start().log, inputs)
            for output in outputs:
                (self.path / output).parent.mkdir(exist_ok=True)
            has_failed = subprocess.run(["bash", "-ec", command], env=environment).returncode
            attempt.fail(JobState.FAILED) if has_failed else _finish(attempt)
        return description

    def paths(self, outputs):
        return {name: self.path / name for name in outputs}

    def put(self, contents, scratch):
        previous = {}
        for index, (output, content) in enumerate(contents.items()):
            if os.path.lexists(self.path / output):
                previous[output] = Previous(scratch / str(index))
                durable.rename(self.path / output, previous[output].path)
            if callable(content):
                (self.path / output).parent.mkdir(exist_ok=True)
                content(self.path / output)
                continue
            for name, text in content.items() if isinstance(content, dict) else [("", content)]:
                self.write(os.path.join(output, name), text)
            if isinstance(content, dict):
                self.write(f"{output}/.snakemake_timestamp")
        return previous

    def record(self, name):
        return self.store.record(self.store.read(name).latest)

    def present(self, description, settings={}):  # noqa: B006
        return Present.at(self.path).with_job(description, settings.get)

    def reuse(self, description, **circumstances):
        answer = reusable(self.present(description), Circumstances(**circumstances))
        return answer if isinstance(answer, Reuse) else None

    def kept(self):
        files = filter(Path.is_file, (self.path / kept.FOLDER).rglob("*"))
        return sorted(path.read_text() for path in files if path.name[0] != ".")
