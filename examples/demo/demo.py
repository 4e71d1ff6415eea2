"""Two workflows with and without the plugin: one whose job is killed, and one that is edited."""

import gzip
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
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
# The file, the text in it and its replacement, and the count that a build from nothing then gives.
EDITS = {
    "a comment in the script": ("select_numbers.py", "with open", "# A comment.\nwith open", 50),
    "a threshold in a file": ("threshold.txt", "50", "80", 20),
    "a change in a helper": ("criteria.py", ">=", ">", 19),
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


def show_failures() -> None:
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


def after_edits(flags: list[str]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(shutil.copytree(Path(__file__).with_name("edits"), Path(temporary, "demo")))
        command = [sys.executable, "-m", "snakemake", "--cores", "1", *flags]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        for name, old, new, expected in EDITS.values():
            (folder / name).write_text((folder / name).read_text().replace(old, new))
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
            jobs = (done.stdout + done.stderr).count("localrule ")
            is_right = int((folder / "results/count.txt").read_text()) == expected
            yield f"{'right' if is_right else 'STALE'}, jobs run: {jobs}"


def show_edits() -> None:
    print("A script imports a helper, which reads a file. Its rule declares neither.\n")
    print(f"  {'After':<28}{'plain Snakemake':<24}with the plugin")
    for edit, plain, guarded in zip(EDITS, *map(after_edits, SETUPS.values()), strict=True):
        print(f"  {edit:<28}{plain:<24}{guarded}", flush=True)


def main() -> None:
    show_failures()
    show_edits()


if __name__ == "__main__":
    main()
