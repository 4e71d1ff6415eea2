"""Run one workflow with and without the plugin, and show what is at the final path each time."""

import gzip
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OUTPUT = "results/numbers.txt.gz"
SETUPS = {
    # Without these, it would stop at the lock and the incomplete file that the kill leaves.
    "Plain Snakemake": ["--nolock", "--rerun-incomplete"],
    "With --storage-provider filecontract": ["--storage-provider", "filecontract"],
}
STEPS = {
    "a good run": "none",
    "a rebuild that is killed": "hang",
    "a rebuild that exits 0 with a cut file": "cut",
}


def build(folder: Path, flags: list[str], trouble: str) -> tuple[str, str]:
    """Return how Snakemake ended, and what it printed."""
    process = subprocess.Popen(
        [sys.executable, "-m", "snakemake", "--cores", "1", "--forceall", *flags],
        cwd=folder,
        env=os.environ | {"TROUBLE": trouble},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    while trouble == "hang" and process.poll() is None:
        if (folder / "hanging").exists():
            os.killpg(process.pid, signal.SIGKILL)
        time.sleep(0.05)
    printed, _ = process.communicate()
    if not (folder / "last_run").exists() or (folder / "last_run").read_text().strip() != trouble:
        raise SystemExit(f"Snakemake did not run the job:\n{printed}")
    endings = {0: "reports success", -signal.SIGKILL: "was killed"}
    return endings.get(process.returncode, "reports failure"), printed


def describe(path: Path) -> str:
    if not path.exists():
        return "MISSING"
    try:
        lines = gzip.decompress(path.read_bytes()).count(b"\n")
    except EOFError:
        return f"CUT SHORT, {path.stat().st_size:,} bytes"
    return f"whole, {path.stat().st_size:,} bytes, {lines:,} lines"


def main() -> None:
    for title, flags in SETUPS.items():
        print(f"\n{title}")
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(shutil.copytree(Path(__file__).parent, Path(temporary, "demo")))
            for step, trouble in STEPS.items():
                ending, printed = build(folder, flags, trouble)
                print(f"  After {step}, Snakemake {ending}.")
                print(f"      {OUTPUT}: {describe(folder / OUTPUT)}", flush=True)
    start = printed.index("filecontract: a job")
    print(f"\nWhat the last run said:\n\n{printed[start:].partition('Shutting down')[0]}")


if __name__ == "__main__":
    main()
