import io
import subprocess
import time
from contextlib import chdir, redirect_stderr, redirect_stdout

import pytest
from lineage.bench import Bench

import snakemake_filecontract as fc
from snakemake_filecontract.cli.main import main

CONFIG = {
    "discovery": {"registry": "r.csv"},
    "publish": {
        "run_id": "r1",
        "version": "1.0",
        "per_sample": ["out/{sample}.count", "out/{sample}.plots"],
        "shared": ["out/summary.tsv"],
    },
}


@pytest.fixture(autouse=True)
def commands_in_this_process(project, monkeypatch):
    """Starting Python takes longer than most of these tests. Those of the examples do start it."""

    def cli(*arguments, code=0):
        out, err = io.StringIO(), io.StringIO()
        with chdir(project.path), redirect_stdout(out), redirect_stderr(err):
            try:
                exit_code = main(list(map(str, arguments)))
            except SystemExit as wrong_usage:
                exit_code = wrong_usage.code
        assert exit_code == code, out.getvalue() + err.getvalue()
        return subprocess.CompletedProcess(arguments, code, out.getvalue(), err.getvalue())

    monkeypatch.setattr(project, "cli", cli)


@pytest.fixture
def publish(here):
    """Two samples with all their results, and a function that publishes them."""
    for sample in ("alpha", "beta"):
        here.write(f"in/{sample}", sample)
    here.write("r.csv", "sample,path\nalpha,in/alpha\nbeta,in/beta\n")
    for name in ("alpha.count", "beta.count", "alpha.plots/a", "beta.plots/b", "summary.tsv"):
        here.write(f"out/{name}", name)

    def publish(discovery=(), **options):
        sections = {"discovery": dict(discovery), "publish": options}
        return fc.publish({key: CONFIG[key] | sections[key] for key in CONFIG})

    return publish


class Lab(Bench):
    """Two samples, each called against a reference, and an aggregate: all with records."""

    def build(self, quality=20):
        for sample in ("s1", "s2"):
            self.call(sample, quality)
        self.merge()

    def call(self, sample, quality=20, source=None, **settings):
        inputs = [source or f"raw/{sample}", "ref"]
        text = "".join((self.path / name).read_text() for name in inputs) + f" q={quality}"
        settings = {"wildcards": {"sample": sample}, "params": {"q": quality}, **settings}
        written = {"params": {}, "expressions": {"q": "config['q']"}, "command": "call {input}"}
        settings.setdefault("written", written)
        self.make({f"out/{sample}": text}, inputs, rule="call", **settings)

    def merge(self, *inputs, **settings):
        inputs = inputs or ("out/s1", "out/s2")
        text = "".join((self.path / name).read_text() for name in inputs)
        self.make({"out/all": f"all: {text}"}, inputs, rule="merge", **settings)

    def edit_sheet(self, old, new):
        time.sleep(0.02)  # Files are stamped by a coarse clock.
        self.write("s.csv", self.project.read("s.csv").replace(old, new))

    def publish(self, run_id="r1", discovery=(), **options):
        release = {"per_sample": ["out/{sample}"], "shared": ["out/all"], "references": ["ref"]}
        return fc.publish(
            {
                "discovery": {"registry": "s.csv", **dict(discovery)},
                "publish": {"run_id": run_id, "version": "1", **release, **options},
            }
        )

    def warnings(self, *arguments, **options):
        return {f.code: f for f in self.publish(*arguments, **options).warnings}

    def refusal(self, **options):
        """The errors by their codes."""
        with pytest.raises(fc.Refusal) as raised:
            self.publish("refused", **options)
        assert not (self.path / "publish/refused").exists()
        return {finding.code: finding for finding in raised.value.findings if finding.refuses}

    def lineage(self, run_id="r1"):
        return fc.open_snapshot("publish", run_id).description.lineage

    def published_bytes(self, run_id="r1"):
        files = (self.path / "publish" / run_id).rglob("*")
        return b"".join(file.read_bytes() for file in files if file.is_file())


@pytest.fixture
def lab(here):
    lab = Lab(here)
    for name in ("raw/s1", "raw/s2", "ref"):
        here.write(name, f"{name} v1;")
    here.write(
        "s.csv",
        """
        sample,path,born,condition
        s1,raw/s1,1961-03-09,treated
        s2,raw/s2,1977-11-23,control
        """,
    )
    lab.build()
    return lab
