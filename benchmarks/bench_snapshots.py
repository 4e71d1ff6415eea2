"""Verifying 4 GiB against bagit-python, and discovery and publication at two sizes."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import compare, run

from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.lineage.digests import Digests
from snakemake_filecontract.lineage.job import Input, Job, Output
from snakemake_filecontract.lineage.recording import Recorder
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.lineage.versions import Versions
from snakemake_filecontract.observation.seen import Observation

FILES, FILE_MEBIBYTES = 64, 64
SIZES = 2000, 20_000
RELEASE = """
discovery: {registry: s.csv}
publish: {run_id: r1, version: one, per_sample: ["out/{sample}"], shared: [out/all]}
"""


def verification(folder: Path) -> None:
    print(f"Verifying {FILES * FILE_MEBIBYTES / 1024:g} GiB in {FILES} files")
    (folder / "results").mkdir()
    block = os.urandom(1 << 20)
    for number in range(FILES):
        with (folder / f"results/{number}.bin").open("wb") as file:
            file.writelines([block] * FILE_MEBIBYTES)
    (folder / "config.yaml").write_text("publish: {run_id: r1, version: one, shared: [results]}")
    run(["filecontract", "publish", "config.yaml"], folder)
    peers = (["bagit.py", "--validate"], ["filecontract", "verify"])
    compare({" ".join(words): partial(run, [*words, "publish/r1"], folder) for words in peers})


def discovery(folder: Path) -> None:
    (folder / "reads").mkdir()
    for number in range(max(SIZES)):
        (folder / f"reads/s{number}_S{number}.fastq").write_text(f"@r{number}\nACGT\n+\nIIII\n")
    for label, cell in (("paths", "reads/s{0}_S{0}.fastq"), ("patterns", "reads/s{0}_S*.fastq")):
        print(f"Discovery, by {label}")
        peers = {}
        for count in SIZES:
            rows = (f"s{number}\t{cell.format(number)}\n" for number in range(count))
            (folder / f"{count}.tsv").write_text("sample\tpath\n" + "".join(rows))
            command = ["filecontract", "discover", f"{count}.tsv", "--json"]
            peers[f"{count:,} samples"] = partial(run, command, folder)
        compare(peers)


def recorded_project(folder: Path, count: int) -> Path:
    """A job for each sample and one over all, recorded without Snakemake to save its time."""
    (folder / "out").mkdir(parents=True)
    digests = Digests(Store(folder))
    recorder, versions = Recorder(digests), Versions(digests, Contract.find(folder))

    def make(rule: str, output: str, inputs: list[str]) -> None:
        started = recorder.start(Job(rule, (Output(output),), tuple(map(Input, inputs))))
        (folder / output).write_text(output)
        versions.commit(recorder.finish(started, Observation(), {}, {output: folder / output}), {})

    samples = [f"s{number}" for number in range(count)]
    for sample in samples:
        (folder / sample).write_text(sample)
        make("call", f"out/{sample}", [sample])
    make("merge", "out/all", [f"out/{sample}" for sample in samples])
    (folder / "s.csv").write_text("sample,path\n" + "".join(f"{s},{s}\n" for s in samples))
    (folder / "config.yaml").write_text(RELEASE)
    return folder


def publication(folder: Path) -> None:
    projects = {f"{n:,} samples": recorded_project(folder / str(n), n) for n in (1000, 10_000)}
    for words in (["publish", "config.yaml"], ["verify", "publish/r1"]):
        print(f"{words[0]}, with lineage")
        command = ["filecontract", *words]
        compare({name: partial(run, command, project) for name, project in projects.items()}, 1)


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (verification, discovery, publication)}
    for chosen in sys.argv[1:] or measures:
        with tempfile.TemporaryDirectory() as name:
            measures[chosen](Path(name))
