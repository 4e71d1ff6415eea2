"""Asking a workflow what only Snakemake can tell, through a dry run with the guard."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import Finding, Refusal

ANSWER_VARIABLE = "FILECONTRACT_ANSWER"
_LAST_LINES = 15


def ask(question: str, arguments: Sequence[str]) -> Any:
    """`dry_run.py` answers. `arguments` are the user's for Snakemake."""
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer")
        ours = ["--dry-run", "--storage-provider", "filecontract"]
        done = subprocess.run(
            [sys.executable, "-P", "-m", "snakemake", *ours, *arguments],
            env={**os.environ, ANSWER_VARIABLE: f"{question}:{answer}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if done.returncode == 0 and answer.exists():
            return pickle.loads(answer.read_bytes())
    found = "\n".join(done.stdout.strip().splitlines()[-_LAST_LINES:]) or "no answer"
    remedy = "Give the arguments of a real run after `--`, and try them with `snakemake -n`."
    raise Refusal(Finding("WORKFLOW_UNREADABLE", ".", "a dry run that succeeds", found, remedy))
