"""What a record costs for a large output, and how long questions take among many records."""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

import pysam
from bench_checks import member, reads
from measure import Cost, compare, run
from snakemake_filecontract.promotion.job import Options, Run

from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.lineage.record import DeclaredInput, JobSettings
from snakemake_filecontract.promotion.journal_line import JobState, JournalLine, Placement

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
    """A chain of ten jobs for each sample."""
    jobs = Run(folder, Options(), Contract())
    for sample in samples:
        (folder / str(sample)).mkdir()
        names = [f"{sample}/{step}.txt" for step in range(11)]
        for step, name in enumerate(names):
            (folder / name).write_text(name)
            if step:
                inputs, rule = (DeclaredInput(names[step - 1]),), f"step{step}"
                started = jobs.recorder.start(JobSettings(rule, inputs=inputs, outputs=(name,)))
                jobs.recorder.commit(jobs.recorder.finish(started, [name], {}), {})
                jobs.ledger.add(JournalLine(rule, (name,), JobState.RUNNING, Placement.STAGED))
    jobs.ledger.close(compact=False)


def questions(folder: Path) -> None:
    for samples in (range(1000), range(1000, 10_000)):
        record(folder, samples)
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
