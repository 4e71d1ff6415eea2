"""Running a check in a process of its own, with a time limit."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from snakemake_filecontract.reading.fault import Fault

DEFAULT_SECONDS = 600
TIMEOUT = {
    "description": f"seconds, above 0; {DEFAULT_SECONDS} if left out",
    "type": "number",
    "exclusiveMinimum": 0,
    "maximum": 10_000_000,
}
_KEPT_BYTES = 2000


def run(
    words: Sequence[str], shown: str, workdir: Path, seconds: float, variables: Mapping[str, str]
) -> tuple[int, str]:
    """Return the exit code and the end of what it said. Raises Fault if it gives no verdict."""
    expected = f"{shown} gives a verdict"
    # Files, not pipes: a talkative check cannot fill memory, nor a child of it block us.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                words,
                cwd=workdir,
                env={**os.environ, **variables},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=errors,
            )
        except OSError as error:
            remedy = "Install it where the job runs. A rule's conda environment is not active."
            raise Fault(
                "CHECK_CRASHED", expected, f"{words[0]}: {error.strerror}", remedy
            ) from None
        try:
            code = process.wait(seconds)
        except subprocess.TimeoutExpired:
            found = f"it was still running\n{_end_of(errors)}".strip()
            expected = f"{expected} within {seconds:g} s"
            remedy = f"In filecontract.yaml, give the check more, as in `timeout: {2 * seconds:g}`."
            raise Fault("CHECK_TIMED_OUT", expected, found, remedy) from None
        finally:
            _kill_with_children(process)
        said = _end_of(errors) or _end_of(out)
    if code < 0:
        found = f"it died: {signal.strsignal(-code)}\n{said}".strip()
        raise Fault("CHECK_CRASHED", expected, found, "Run it by hand on the file.")
    return code, said


def _kill_with_children(process: "subprocess.Popen[bytes]") -> None:
    """It stays in our process group, so that Ctrl-C and a cluster's kill reach it too."""
    if process.poll() is None:
        import psutil

        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
        process.wait()


def _end_of(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _KEPT_BYTES))
    return file.read(_KEPT_BYTES).decode(errors="replace").strip()
