"""The start of a Snakemake that does not use us, and big folders."""

import re
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from bench_jobs import PEERS
from measure import Cost, compare, run

SNAKEMAKE = ["snakemake", "--cores", "2", "--scheduler", "greedy"]
TWO = {name: PEERS[name] for name in ("plain Snakemake", "filecontract")}
FOLDER = """
rule many:
    output: directory("results/many")
    shell: "mkdir {{output}}; seq {files} | split -l 1 -a 6 - {{output}}/"
"""


def start_up() -> None:
    """By Python's own timer, since the difference is far below the noise of a whole start."""
    times = []
    for _ in range(7):
        command = [sys.executable, "-X", "importtime", "-m", "snakemake", "--version"]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        ours = re.findall(r"(\d+) \| ( *)snakemake_\w*filecontract", said)
        outermost = min(len(indent) for _, indent in ours)
        times.append(sum(int(time) for time, indent in ours if len(indent) == outermost) / 1000)
    print(f"Added to the start of any Snakemake: {statistics.median(times):.1f} ms")


def folders(folder: Path, files: int = 20_000) -> None:
    def rebuild(peer: str) -> Cost:
        """With `sync`, since plain Snakemake leaves the writing to the kernel."""
        return run(["sh", "-c", '"$@" && sync', "sh", *SNAKEMAKE, "-F", *TWO[peer]], folder / peer)

    print(f"Rebuilding a folder of {files:,} files, and then `sync`")
    for peer in TWO:  # Each replaces what it made itself.
        (folder / peer).mkdir()
        (folder / peer / "Snakefile").write_text(FOLDER.format(files=files))
        rebuild(peer)
    compare({peer: partial(rebuild, peer) for peer in TWO}, rounds=5)


if __name__ == "__main__":
    start_up()
    with tempfile.TemporaryDirectory() as name:
        folders(Path(name))
