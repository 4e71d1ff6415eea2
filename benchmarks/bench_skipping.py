"""What it costs to decide which jobs run: for nothing to do, for skips, and for a large input."""

import argparse
import json
import os
import tempfile
import time
from base64 import urlsafe_b64encode
from functools import partial
from pathlib import Path

from bench_scaling import TWO
from measure import Cost, compare, run

from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.lineage.store import record_from_json
from snakemake_filecontract.promotion.run import Options, Run

SNAKEMAKE = ["snakemake", "--cores", "2", "--scheduler", "greedy"]
GUARDED = [*SNAKEMAKE, *TWO["filecontract"]]
HIDDEN_READS = """
rule all:
    input: expand("results/n{{number}}.txt", number=range({jobs}))
rule one:
    input: "source"
    output: "results/n{{number}}.txt"
    shell: ". ./helper.sh; cat {{input}} policy > {{output}}"
"""
LARGE_INPUT = """
rule all:
    input: "size", "unrelated"
rule size:
    input: "large"
    output: "size"
    shell: "wc -c < {input} > {output}"
rule unrelated:
    output: "unrelated"
    shell: "date +%s.%N > {output}"
"""


def write_workflow(folder: Path, jobs: int) -> None:
    (folder / "Snakefile").write_text(HIDDEN_READS.format(jobs=jobs))
    for name in ("source", "policy", "helper.sh"):
        (folder / name).write_text("true\n")


def finish_all(folder: Path, jobs: int) -> None:
    """One job is run, and what it left is copied, since scheduling them all takes very long."""
    first = "results/n0.txt"
    run([*GUARDED, "--", first], folder)
    (metadata,) = (folder / ".snakemake/metadata").iterdir()
    process = Run(folder, Options(), Contract())
    (stored,) = process.store.read(first).jobs.values()
    del stored["job"]["digests"]["files"]  # It would be that of the first job.
    record = json.dumps(stored)
    text, content = metadata.read_text(), (folder / first).read_bytes()
    made = (folder / first).stat().st_mtime_ns
    names = [f"results/n{number}.txt" for number in range(1, jobs)]
    for name in names:
        (folder / name).write_bytes(content)
        os.utime(folder / name, ns=(made, made))
        copy = metadata.with_name(urlsafe_b64encode(name.encode()).decode())
        copy.write_text(text.replace(first, name))
    for name in names:
        own = record_from_json(json.loads(record.replace(first, name)))
        process.versions.commit(own._replace(id=os.urandom(12).hex()), {}, is_fresh=True)


def nothing_to_do(folder: Path, jobs: int, rounds: int) -> None:
    print(f"A run with nothing to do, over {jobs:,} finished jobs with two hidden reads each")
    write_workflow(folder, jobs)
    finish_all(folder, jobs)
    before = (folder / "results/n1.txt").stat()
    compare(
        {name: partial(run, [*SNAKEMAKE, *flags], folder) for name, flags in TWO.items()}, rounds
    )
    assert (folder / "results/n1.txt").stat().st_ctime_ns == before.st_ctime_ns


def skips(folder: Path, jobs: int, rounds: int) -> None:
    def after_a_touch(command: list[str]) -> Cost:
        os.utime(folder / "source")
        return run([*command, "--max-checksum-file-size", "0"], folder)

    print(f"{jobs:,} tiny jobs whose input was touched")
    write_workflow(folder, jobs)
    run(GUARDED, folder)
    peers = {"plain Snakemake runs them": SNAKEMAKE, "filecontract skips them": GUARDED}
    compare({name: partial(after_a_touch, command) for name, command in peers.items()}, rounds)


def large_input(folder: Path, gigabytes: int) -> None:
    print(f"A touched input of {gigabytes} GB, beside an unrelated job")
    (folder / "Snakefile").write_text(LARGE_INPUT)
    with (folder / "large").open("wb") as file:
        file.truncate(gigabytes * 10**9)
    run(GUARDED, folder)
    for name, flags in reversed(TWO.items()):
        os.utime(folder / "large")
        (folder / "unrelated").unlink()
        start, cost = time.time(), run([*SNAKEMAKE, *flags], folder)
        waited = float((folder / "unrelated").read_text()) - start
        print(f"  {name:<20}that job ran after {waited:.2f} s of {cost.seconds:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["nothing", "skips", "large"])
    parser.add_argument("--jobs", type=int, default=10_000, help="that are finished")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    parts = {
        "nothing": partial(nothing_to_do, jobs=options.jobs, rounds=options.rounds),
        "skips": partial(skips, jobs=1000, rounds=options.rounds),
        "large": partial(large_input, gigabytes=10),
    }
    for part, measure in parts.items():
        if options.only in (part, None):
            with tempfile.TemporaryDirectory() as name:
                measure(Path(name))
