"""What a record costs for a large output, and how long questions take among many records."""

import argparse
import os
import tempfile
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import pysam
from bench_checks import member, reads
from measure import Cost, compare, run

from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.lineage.job import Input, Job, Output
from snakemake_filecontract.lineage.upgrade import upgrade
from snakemake_filecontract.observation.seen import Observation, Opened, signature_of
from snakemake_filecontract.promotion.run import Options, Run

GUARD = ("--storage-provider", "filecontract")
# The job takes no time, so all that is added is the guard's.
SNAKEFILE = """
rule one:
    output: "results/{name}"
    shell: "ln {wildcards.name} {output}"
"""


def promotion(folder: Path, name: str, rounds: int) -> None:
    def snakemake(*flags: str) -> Cost:
        run(["rm", "-rf", "results", ".snakemake"], folder)
        return run(["snakemake", f"results/{name}", "--cores", "2", *flags], folder)

    print(f"Promoting {name}, of {(folder / name).stat().st_size / 1e9:.1f} GB")
    (folder / "Snakefile").write_text(SNAKEFILE)
    os.sync()
    deferred = (*GUARD, "--storage-filecontract-defer-hashing")
    peers = {
        "filecontract check": partial(run, ["filecontract", "check", name], folder),
        "plain Snakemake": snakemake,
        "guarded": partial(snakemake, *GUARD),
        "guarded, with hashing put off": partial(snakemake, *deferred),
    }
    compare(peers, rounds)
    run(["rm", "-r", "results", name], folder)


def large_gzip(folder: Path) -> str:
    text = "".join(f"@r{i}\n{bases}\n+\n{scores}\n" for i, (bases, scores) in enumerate(reads()))
    block, _ = member(text)
    with (folder / "a.fastq.gz").open("wb") as file:
        file.writelines([block] * round(2e9 / len(block)))
    return "a.fastq.gz"


def large_bam(folder: Path) -> str:
    rows = (f"r{i}\t4\t*\t0\t0\t*\t*\t0\t0\t{b}\t{s}\n" for i, (b, s) in enumerate(reads()))
    (folder / "a.sam").write_text("".join(rows))
    small = folder / "small.bam"
    pysam.view("-b", "-o", str(small), str(folder / "a.sam"), catch_stdout=False)
    pysam.cat("-o", str(folder / "a.bam"), *[str(small)] * round(2e9 / small.stat().st_size))
    return "a.bam"


def record(folder: Path, samples: range) -> None:
    """A chain of ten jobs for each sample, which all read one file undeclared."""
    jobs = Run(folder, Options(), Contract())
    policy = str(folder / "policy")
    seen = Observation((Opened(policy, signature_of(os.stat(policy)), None, is_code=False),))
    chains = [[f"{sample}/{step}.txt" for step in range(11)] for sample in samples]
    for name in chain.from_iterable(chains):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name)
    for names in chains:
        for step, (source, name) in enumerate(pairwise(names)):
            started = jobs.recorder.start(Job(f"step{step}", (Output(name),), (Input(source),)))
            made = jobs.recorder.finish(started, seen, {}, {name: folder / name})
            jobs.versions.commit(made._replace(placement="staged"), {})


def questions(folder: Path) -> None:
    (folder / "policy").write_text("strict")
    for samples in (range(1000), range(1000, 10_000)):
        record(folder, samples)
        upgrade(folder)
        print(f"{samples.stop * 10:,} records")
        commands = {"why, ten jobs deep": ["why", "7/10.txt"], "status": ["status"]}
        commands["status of one file"] = ["status", "7/10.txt"]
        compare({k: partial(run, ["filecontract", *v], folder) for k, v in commands.items()}, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["gzip", "bam", "questions"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for part, make in {"gzip": large_gzip, "bam": large_bam, "questions": None}.items():
        with tempfile.TemporaryDirectory() as name:
            if options.only in (part, None) and make:
                promotion(Path(name), make(Path(name)), options.rounds)
            elif options.only in (part, None):
                questions(Path(name))
