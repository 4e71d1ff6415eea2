"""Running the workflow in a view, under strace."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from snakemake_filecontract import durable
from snakemake_filecontract.audit.footprint import Declaration
from snakemake_filecontract.audit.trace import syscalls, view
from snakemake_filecontract.audit.trace.activity import Activity
from snakemake_filecontract.audit.trace.processes import BEGIN, END, Processes
from snakemake_filecontract.findings import Finding, Refusal

_NEEDS_A_VIEW = "Trace on Linux 5.12 or later, where user namespaces and overlays are allowed."


@dataclass(frozen=True)
class TracedJob:
    declared: Declaration
    did: Activity
    began: int
    """By the filesystem's clock, in nanoseconds."""
    finished: bool


@dataclass(frozen=True)
class Recording:
    jobs: list[TracedJob]
    exit_code: int
    not_understood: list[str]
    unattributed: int
    """Processes that used files, but cannot be tied to a parent."""
    root: str
    """Put before an absolute path, it leads into the view as the run left it."""


@contextmanager
def record(arguments: Sequence[str]) -> Iterator[Recording]:
    """Snakemake's own output goes to stderr. The view is gone afterwards."""
    strace = _require_strace()
    workdir = Path.cwd()
    with ExitStack() as stack:
        scratch = Path(tempfile.mkdtemp(prefix=".filecontract-trace-"))
        stack.callback(durable.remove, scratch)
        lines, strace_end = os.pipe()
        output = stack.enter_context(open(lines, encoding="latin-1", newline="\n"))
        snakemake = [sys.executable, "-P", "-m", "snakemake_filecontract.host.traced", *arguments]
        command = [strace, *syscalls.OPTIONS, f"--output=/proc/self/fd/{strace_end}", *snakemake]
        process = _start_in_view(command, workdir, scratch, strace_end)
        processes = Processes(str(workdir))
        stack.callback(_stop, process)
        # These keep the view alive, and readable, after its last process has ended.
        handles = [
            os.open(f"/proc/{process.pid}/{name}", os.O_RDONLY) for name in ("ns/mnt", "root")
        ]
        for handle in handles:
            stack.callback(os.close, handle)
        for line in output:
            processes.take(line)
            # Or strace would wait for a daemon that a job has left, and for its children.
            if processes.first_has_ended and "+++" in line:
                _kill_traced(process)
        root = f"/proc/self/fd/{handles[1]}"
        jobs = [_job(Path(root + stem), activity) for stem, activity in processes.jobs.items()]
        yield Recording(
            jobs, process.wait(), processes.not_understood, processes.unattributed, root
        )


def require_tracing(workdir: Path, scratch: Path) -> None:
    """Refuse as `record` would in that folder, without running a workflow."""
    _require_strace()
    _start_in_view([sys.executable, "-S", "-c", ""], workdir, scratch, os.dup(2)).wait()


def _job(stem: Path, activity: Activity) -> TracedJob:
    begin, end = stem.with_suffix(BEGIN), stem.with_suffix(END)
    declared = Declaration.from_json(json.loads(begin.read_text()))
    finished = end.exists() and end.read_text() == "finished"
    return TracedJob(declared, activity, begin.stat().st_mtime_ns, finished)


def _require_strace() -> str:
    strace = shutil.which("strace")
    if sys.platform != "linux" or strace is None:
        _unavailable("no strace on the PATH", "Install it; on Debian, apt install strace.")
    if os.path.realpath("/proc/self") != f"/proc/{os.getpid()}":
        found = "a /proc that numbers processes as another PID namespace does"
        _unavailable(found, "Mount this namespace's own, as `unshare --mount-proc` does.")
    probe = subprocess.run(
        [strace, *syscalls.OPTIONS, sys.executable, "-S", "-c", ""],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if probe.returncode or "execve(" not in probe.stderr:
        found = f"an strace that cannot trace here: {probe.stderr.strip()[-500:]}"
        _unavailable(found, "Use strace 5.9 or later, and permit ptrace: in Docker, SYS_PTRACE.")
    return strace


def _start_in_view(
    command: list[str], workdir: Path, scratch: Path, passed: int
) -> "subprocess.Popen[bytes]":
    with tempfile.TemporaryFile() as reason:

        def enter() -> None:
            try:
                view.enter(workdir, scratch)
            except OSError as error:
                os.write(reason.fileno(), os.fsencode(str(error)))
                raise

        try:
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                pass_fds=[passed],
                preexec_fn=enter,
            )
        except subprocess.SubprocessError:
            reason.seek(0)
            found = f"no view that would protect your files: {os.fsdecode(reason.read())}"
            _unavailable(found, _NEEDS_A_VIEW)
        finally:
            os.close(passed)


def _kill_traced(strace: "subprocess.Popen[bytes]") -> None:
    """Ask the kernel whom our strace traces. A number in its text may since name another."""
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError), ExitStack() as stack:
            # This descriptor stands for one process, even if its number is used again.
            process = os.open(f"/proc/{name}", os.O_RDONLY)
            stack.callback(os.close, process)
            status = Path(f"/proc/self/fd/{process}/status").read_bytes()
            if b"\nTracerPid:\t%d\n" % strace.pid in status:
                signal.pidfd_send_signal(process, signal.SIGKILL)


def _stop(strace: "subprocess.Popen[bytes]") -> None:
    if strace.poll() is None:
        _kill_traced(strace)
        strace.kill()
        strace.wait()


def _unavailable(found: str, remedy: str) -> NoReturn:
    expected = "a traced run in a disposable view. Nothing was run"
    raise Refusal(Finding("TRACE_UNAVAILABLE", ".", expected, found, remedy))
