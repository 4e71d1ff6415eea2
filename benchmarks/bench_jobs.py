"""Many tiny jobs: the plugin, with fsync on, against plain Snakemake and the fs plugin."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from measure import Cost, compare, run

SNAKEFILE = """
rule all:
    input: expand("results/{{number}}.txt", number=range({jobs}))
rule one:
    output: "results/{{number}}.txt"
    shell: "echo {{wildcards.number}} > {{output}}"
"""
PEERS = {
    "plain Snakemake": [],
    "filecontract": ["--storage-provider", "filecontract"],
    "fs plugin": ["--default-storage-provider", "fs"],
}


def build(jobs: int, flags: list[str]) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "Snakefile").write_text(SNAKEFILE.format(jobs=jobs))
        # Unbounded, the scheduler's own cost grows with the square of the jobs, and hides ours.
        scheduler = ["--scheduler", "greedy", "--scheduler-subsample", "600"]
        cost = run(["snakemake", "--cores", "2", *scheduler, *flags], folder)
        assert len(list(folder.glob("results/*.txt"))) == jobs
        return cost


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=600)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--without-fs", action="store_true")
    options = parser.parse_args()
    if options.without_fs:
        del PEERS["fs plugin"]
    print(f"{options.jobs:,} tiny jobs")
    peers = {name: partial(build, options.jobs, flags) for name, flags in PEERS.items()}
    compare(peers, options.rounds)
