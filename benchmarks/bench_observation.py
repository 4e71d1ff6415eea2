"""What observation costs: the plugin as it comes, against the plugin with `observe off`."""

import argparse
import random
import shutil
import tempfile
from functools import partial
from pathlib import Path

from bench_jobs import SNAKEFILE
from bench_trace import EXAMPLE
from measure import Cost, compare, run

GUARDED = "snakemake --cores 2 --scheduler greedy --storage-provider filecontract"
PANDAS = """
rule table:
    output: "results/table.csv"
    shell: "python -c 'import pandas; print(pandas.DataFrame([1]).to_csv())' > {output}"
"""
MANY_FILES = """
rule gather:
    input: {inputs}
    output: "results/all.txt"
    shell: "find data -type f | xargs cat > {{output}}"
"""


def build(folder: Path, observe: str) -> Cost:
    for made in ("results", "logs", ".snakemake"):
        shutil.rmtree(folder / made, ignore_errors=True)
    return run([*GUARDED.split(), "--storage-filecontract-observe", observe], folder)


def measure(title: str, folder: Path, rounds: int, snakefile: str | None = None) -> None:
    print(f"{title}; the median of {rounds}")
    if snakefile:
        (folder / "Snakefile").write_text(snakefile)
    compare({f"observe {value}": partial(build, folder, value) for value in ("off", "on")}, rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3, help="the jobs with many files get fewer")
    options = parser.parse_args()
    rounds = options.rounds
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        example = shutil.copytree(EXAMPLE, folder / "example")
        bases = "".join(random.Random(1).choices("ACGT", k=1_000_000))
        (example / "genome.fa").write_text(f">generated\n{bases}\n")
        measure("examples/variant-calling, on a generated genome of 1 Mb", example, rounds)
        measure("A job that imports pandas", folder, rounds, PANDAS)
        measure("600 tiny jobs", folder, rounds, SNAKEFILE.format(jobs=600))
        for number in range(options.files):
            path = folder / f"data/{number // 1000}/{number}.txt"
            if number % 1000 == 0:
                path.parent.mkdir(parents=True)
            path.write_text(f"{number}\n")
        for kind, inputs, fewer in (("declared", '"data"', 1), ("undeclared", "[]", 2)):
            title = f"A job that opens {options.files:,} files in a folder that is {kind}"
            measure(title, folder, max(rounds - fewer, 1), MANY_FILES.format(inputs=inputs))
