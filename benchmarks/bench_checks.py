"""`filecontract check` against `gzip -t`; a BAM at two sizes; memory on a long stream."""

import argparse
import random
import tempfile
import zlib
from functools import partial
from pathlib import Path

import pysam
from measure import compare, run

READS = 20_000


def member(text: str) -> tuple[bytes, int]:
    return zlib.compress(text.encode(), 1, wbits=31), len(text)


def repeat(path: Path, block: tuple[bytes, int], size: float, header: str = "") -> None:
    with path.open("wb") as file:
        file.write(member(header)[0])
        for _ in range(round(size / block[1])):
            file.write(block[0])


def reads() -> list[tuple[str, str]]:
    rng = random.Random(1)
    return [
        ("".join(rng.choices("ACGT", k=150)), "".join(rng.choices("FFFFFFFF:,#", k=150)))
        for _ in range(READS)
    ]


def speed(folder: Path, fastq: tuple[bytes, int]) -> None:
    print("1 GB of FASTQ in gzip")
    repeat(folder / "a.fastq.gz", fastq, 1e9)
    peers = {"gzip -t": ["gzip", "-t"], "filecontract check": ["filecontract", "check"]}
    compare({name: partial(run, [*words, "a.fastq.gz"], folder) for name, words in peers.items()})


def bam_sizes(folder: Path, sam: str) -> None:
    print("The default check of a BAM")
    (folder / "a.sam").write_text(sam)
    pysam.view("-b", "-o", str(folder / "small.bam"), str(folder / "a.sam"), catch_stdout=False)
    pysam.cat("-o", str(folder / "large.bam"), *[str(folder / "small.bam")] * 500)
    sizes = {f"{(folder / n).stat().st_size / 1e6:,.0f} MB": n for n in ("small.bam", "large.bam")}
    compare({size: partial(run, ["filecontract", "check", n], folder) for size, n in sizes.items()})


def memory(folder: Path, size: float, cases: dict[str, tuple[tuple[bytes, int], str]]) -> None:
    print(f"Peak memory at {size / 1e9:g} GB of content")
    for check, (block, header) in cases.items():
        repeat(folder / "long.gz", block, size, header)
        entry = f"outputs: [{{path: long.gz, checks: [{check}]}}]"
        (folder / "filecontract.yaml").write_text(entry)
        cost = run(["filecontract", "check", "long.gz"], folder)
        print(f"  {check:<44}{cost.seconds:8.1f} s{cost.megabytes:8.0f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=10, help="for the memory test")
    gigabytes = parser.parse_args().gigabytes
    pairs = list(enumerate(reads()))
    fastq = member("".join(f"@r{i}\n{bases}\n+\n{scores}\n" for i, (bases, scores) in pairs))
    sam = "".join(f"r{i}\t4\t*\t0\t0\t*\t*\t0\t0\t{b}\t{s}\n" for i, (b, s) in pairs)
    table = member("".join(f"{i}\t{bases * 10}\n" for i, (bases, _) in pairs[:2000]))
    with tempfile.TemporaryDirectory() as name:
        speed(Path(name), fastq)
        bam_sizes(Path(name), sam)
        cases = {"fastq": (fastq, ""), "table: {columns: {n: integer}}": (table, "n\ttext\n")}
        memory(Path(name), gigabytes * 1e9, cases)
