"""A comment added to the first rule of examples/rna-seq, with and without skipping."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

EXAMPLE = Path(__file__).parent.parent / "examples/rna-seq"
TOOLS = ("fastp", "STAR", "samtools", "featureCounts", "multiqc")
PEERS = {
    "plain Snakemake": [],
    "rerun content": ["--storage-provider", "filecontract", "--storage-filecontract-rerun=content"],
}


def snakemake(folder: Path, *flags: str) -> str:
    command = ["snakemake", "--cores", "2", *flags]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


if __name__ == "__main__":
    if not all(map(shutil.which, TOOLS)):
        print(f"Left out, since it needs {', '.join(TOOLS)}")
        sys.exit()
    print("A harmless edit to the first rule of the RNA-seq example")
    for peer, flags in PEERS.items():
        with tempfile.TemporaryDirectory() as name:
            made = shutil.ignore_patterns("data", "results", "logs", ".snakemake")
            folder = shutil.copytree(EXAMPLE, Path(name, "example"), ignore=made)
            subprocess.run([sys.executable, "scripts/simulate.py"], cwd=folder, check=True)
            snakemake(folder, *flags)
            text = (folder / "Snakefile").read_text()
            (folder / "Snakefile").write_text(
                text.replace('html} 2> {log}"', 'html} 2> {log} # x"')
            )
            start = time.perf_counter()
            rules = Counter(re.findall(r"(?m)^(?:local)?rule (\w+):", snakemake(folder, *flags)))
            seconds = time.perf_counter() - start
            del rules["all"]
            assert "Nothing to be done" in snakemake(folder, "--dry-run")
            print(f"  {peer:<18}{seconds:6.1f} s{rules.total():4} jobs: {', '.join(rules)}")
