"""A folder with a workflow in it, run by real Snakemake."""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import warm_start
from finding_codes import record_printed

from snakemake_filecontract.promotion.homes import JOBS
from snakemake_filecontract.promotion.quarantine import disguised

ROOT = Path(__file__).parent.parent
SHARED_FILES = ROOT.parent / "shared" / "files"
GUARD = ("--storage-provider", "filecontract")
PATIENCE = 120


def environment(**extra):
    unwanted = "SNAKEMAKE_PROFILE", "PYTEST_"
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(unwanted)}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return inherited | {"PATH": path} | extra


_USUAL_ENVIRONMENT = environment()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


class Project:
    def __init__(self, path):
        self.path = path
        self.env = environment()
        self.prefix = []
        path.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content=""):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        path.write_bytes(content)
        return path

    def snakefile(self, text):
        self.write("Snakefile", text)

    def contract(self, text):
        self.write("filecontract.yaml", text)

    def read(self, name):
        return (self.path / name).read_text().strip()

    def command(self, *arguments, guarded=True):
        common = ("--cores", "2", "--latency-wait", "1", "--scheduler", "greedy")
        return [*self.prefix, "snakemake", *common, *(GUARD if guarded else ()), *arguments]

    def call(self, command, code=0):
        """`code` may be None, for any."""
        command = list(map(str, command))
        if command[0] == "snakemake" and self.env == _USUAL_ENVIRONMENT:
            done = warm_start.run(command, self.path, self.env, 5 * PATIENCE)
            record_printed(done.stdout + done.stderr)
        else:
            done = subprocess.run(
                command,
                cwd=self.path,
                env=self.env,
                capture_output=True,
                text=True,
                stdin=subprocess.DEVNULL,
                timeout=5 * PATIENCE,
            )
        assert code in (None, done.returncode), done.stdout + done.stderr
        return done

    def run(self, *arguments, guarded=True, code=0):
        """Run Snakemake, and return all that it printed."""
        done = self.call(self.command(*arguments, guarded=guarded), code)
        return done.stdout + done.stderr

    def fail(self, *arguments, guarded=True):
        return self.run(*arguments, guarded=guarded, code=1)

    def is_up_to_date(self, *arguments, guarded=True):
        return "Nothing to be done" in self.run("-n", *arguments, guarded=guarded)

    @contextmanager
    def running(self, *arguments, until, guarded=True):
        """Yield a Snakemake whose job has created the file `until`. It is killed afterwards."""
        (self / until).unlink(missing_ok=True)
        log = self.path.with_name(f"{self.path.name}-{os.urandom(4).hex()}.log")
        with log.open("w") as file:
            process = subprocess.Popen(
                self.command(*arguments, guarded=guarded),
                cwd=self.path,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
                # A test run in the background inherits an ignored SIGINT.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        process.log = log
        try:
            wait_until(lambda: (self / until).exists() or process.poll() is not None)
            assert (self / until).exists(), log.read_text()
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            record_printed(log.read_bytes())

    def kill_during(self, *arguments, until="started", guarded=True):
        """As a crash of the machine would: the supervisor dies too, and rolls nothing back."""
        with self.running(*arguments, until=until, guarded=guarded) as process:
            for child in psutil.Process(process.pid).children():
                with suppress(psutil.Error):
                    if "supervisor" in child.cmdline()[-1]:
                        child.kill()

    def cli(self, *arguments, code=0):
        done = self.call([*self.prefix, "filecontract", *arguments], code)
        assert "Traceback" not in done.stderr
        return done

    def json(self, command, *arguments, code=0):
        return json.loads(self.cli(command, "--json", *arguments, code=code).stdout)

    def jobs(self, field):
        return {job["rule"]: job[field] for job in self.json("status")["jobs"]}

    def scratches(self):
        return sorted(filter(Path.is_dir, self.path.rglob(".filecontract-*")))

    def quarantined(self, name):
        (path,) = self.path.rglob(f"{JOBS}/*/.snakemake/quarantine-*/{disguised(name)}")
        return path

    def tree(self, hide=(".snakemake",)):
        """Every path with its content and mode."""
        return {
            str(path.relative_to(self.path)): (_content(path), path.lstat().st_mode)
            for path in self.path.rglob("*")
            if not set(hide).intersection(path.relative_to(self.path).parts)
        }


def _content(path):
    if path.is_symlink():
        return os.readlink(path)
    return path.read_bytes() if path.is_file() else None


def jobs_in(printed):
    """The rule of each job that a run started."""
    return sorted(re.findall(r"(?m)^(?:local)?(?:rule|checkpoint) (\w+):", printed))
