"""Running an experiment, and the raw evidence that it leaves. Verdicts read only that."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from snakemake_filecontract.audit.experiments import EXPERIMENTS, Experiment

_JOB = re.compile(r"(?m)^(?:local)?(?:rule|checkpoint) (\w+):")


@dataclass(frozen=True)
class StepEvidence:
    """The folder of one step, under evidence/."""

    evidence: Path
    experiment: str
    step: str

    @property
    def name(self) -> str:
        number = [step.name for step in EXPERIMENTS[self.experiment].steps].index(self.step) + 1
        return f"{self.experiment}/{number}-{self.step}"

    @property
    def path(self) -> Path:
        return self.evidence / self.name

    def text(self, name: str) -> str:
        return (self.path / f"{name}.txt").read_text(errors="replace").strip()

    @property
    def exit_code(self) -> int:
        return int(self.text("exit-code"))

    @property
    def printed(self) -> str:
        return f"{self.text('stdout')}\n{self.text('stderr')}"

    @property
    def jobs(self) -> list[str]:
        """The rule of each job that it planned or ran."""
        return _JOB.findall(self.printed)

    def file(self, name: str) -> str | None:
        """What a watched file held after the step. None if it was not there."""
        path = self.path / "files" / name
        return path.read_text(errors="replace").strip() if path.exists() else None


def perform(experiment: Experiment, specimen: Path, copy: Path, evidence: Path) -> None:
    shutil.copytree(specimen, copy)
    # Snakemake reads some of its options from these, and the profile too.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SNAKEMAKE_")}
    for step in experiment.steps:
        for name, content in step.changes.items():
            _change(copy, name, content)
        words = [
            *step.arguments.split(),
            *("--profile", f"profiles/{experiment.profile}", "--workflow-profile", "none"),
        ]
        done = subprocess.run(
            [sys.executable, "-m", "snakemake", *words],
            cwd=copy,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        edits = (f"printf {shlex.quote(repr(c)[1:-1])} > {n}" for n, c in step.changes.items())
        files = {
            "command.txt": "\n".join((*edits, shlex.join(["snakemake", *words]), "")).encode(),
            "exit-code.txt": b"%d\n" % done.returncode,
            "stdout.txt": done.stdout,
            "stderr.txt": done.stderr,
        }
        for name in (name for name in experiment.watched if (copy / name).exists()):
            files[f"files/{name}"] = (copy / name).read_bytes()
        for name, data in files.items():
            path = StepEvidence(evidence, experiment.name, step.name).path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


def _change(copy: Path, name: str, content: str) -> None:
    """Snakemake compares times, and some filesystems keep whole seconds."""
    newest = max(path.stat().st_mtime_ns for path in copy.glob("results/**/*"))
    deadline = time.monotonic() + 3
    (copy / name).write_text(content)
    while (copy / name).stat().st_mtime_ns <= newest and time.monotonic() < deadline:
        time.sleep(0.1)
        (copy / name).write_text(content)
