"""The supervisor as a process, in a session of its own.

There the file work does not compete with Snakemake's scheduler for the interpreter lock, and it
survives a kill of Snakemake, whose jobs it then rolls back at once.
"""

import os
import pickle
import resource
import signal
import socket
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from snakemake_filecontract.findings import Refusal, printable

if TYPE_CHECKING:
    from snakemake_filecontract.promotion.run import Options
    from snakemake_filecontract.promotion.supervisor import Supervisor

# Jobs inherit it, which tells their processes from all others.
RUN_VARIABLE = "FILECONTRACT_SUPERVISOR"
_SECONDS_TO_DIE = 5


class SupervisorLost(ConnectionError):
    def __init__(self) -> None:
        super().__init__(0, "the process that supervises filecontract's jobs has ended")


class _Channel:
    """One call at a time, in two system calls at either end."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._reader = connection.makefile("rb", 1 << 16)

    def send(self, message: object) -> None:
        self._socket.sendall(pickle.dumps(message))

    def receive(self) -> Any:
        return pickle.load(self._reader)

    def close(self) -> None:
        self._reader.close()
        self._socket.close()


class SupervisorProcess:
    """Snakemake's end. `calls` stands for the supervisor, and may be used from any thread."""

    def __init__(self, workdir: Path, options: "Options") -> None:
        self._idle: list[_Channel] = []
        self._lock = threading.Lock()
        self._control, theirs = socket.socketpair()
        token = os.urandom(8).hex()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                stdout=sys.__stderr__,
                cwd=workdir,
                start_new_session=True,
            )
        self._greeting = workdir, options, sys.path, token, os.getsid(0)
        os.environ[RUN_VARIABLE] = token
        self.calls = cast("Supervisor", _Calls(self))

    def call(self, name: str, *arguments: Any) -> Any:
        channel = None
        try:
            channel = self._channel()
            channel.send((name, arguments))
            result, error = channel.receive()
        except BaseException as lost:
            if channel:
                channel.close()
            if isinstance(lost, OSError | EOFError | pickle.UnpicklingError):
                raise SupervisorLost from None
            raise
        self._idle.append(channel)
        if error:
            raise error
        return result

    def _channel(self) -> _Channel:
        with suppress(IndexError):
            return self._idle.pop()
        ours, theirs = socket.socketpair()
        channel = _Channel(ours)
        # macOS may lose a descriptor that its sender closes before it has arrived.
        with theirs, self._lock:
            socket.send_fds(self._control, [b"+"], [theirs.fileno()])
            if not self._control.recv(1):
                raise EOFError
        channel.send(self._greeting)
        return channel

    def close(self) -> None:
        os.environ.pop(RUN_VARIABLE, None)
        if not self._idle:  # It was never needed, and may not even have started up.
            self._process.kill()
        with suppress(OSError):
            self._control.send(b".")
        self._process.wait()
        self._control.close()
        while self._idle:
            self._idle.pop().close()


class _Calls:
    def __init__(self, process: SupervisorProcess) -> None:
        self._process = process

    def __getattr__(self, name: str) -> Any:
        return lambda *arguments: self._process.call(name, *arguments)


class _Server:
    def __init__(self) -> None:
        self._supervisor: Supervisor | None = None
        self._lock = threading.Lock()

    def serve(self, control: socket.socket) -> None:
        """Until Snakemake says that it is done, or dies."""
        while True:
            message, descriptors = b"", list[int]()
            with suppress(OSError):
                message, descriptors, _, _ = socket.recv_fds(control, 1, 1)
            if not descriptors:
                break
            os.set_inheritable(descriptors[0], False)
            with suppress(OSError):
                control.send(message)
            channel = _Channel(socket.socket(fileno=descriptors[0]))
            threading.Thread(target=self._answer, args=(channel,), daemon=True).start()
        if self._supervisor:
            if not message and self._supervisor.runs_in_place():
                _kill_jobs(self._token, self._session)
            endings = self._supervisor.roll_back_all()
            self._supervisor.close(waits=bool(message))
            for ending in endings:
                what = "rolled back" if ending.is_settled else "could not roll back"
                text = f"filecontract: {what} the interrupted job for {', '.join(ending.outputs)}"
                with suppress(OSError):  # The terminal may be gone too.
                    print(printable(text), file=sys.stderr, flush=True)

    def _answer(self, channel: _Channel) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            greeting = channel.receive()
            while True:
                name, arguments = channel.receive()
                try:
                    supervisor = self._supervisor or self._set_up(*greeting)
                    reply: tuple[Any, Any] = getattr(supervisor, name)(*arguments), None
                except (Refusal, OSError) as error:
                    reply = None, error
                except Exception:
                    reply = None, RuntimeError(traceback.format_exc())
                channel.send(reply)

    def _set_up(
        self, workdir: Path, options: "Options", path: list[str], token: str, session: int
    ) -> "Supervisor":
        from snakemake_filecontract.contract.entries import Contract
        from snakemake_filecontract.promotion.run import Run
        from snakemake_filecontract.promotion.supervisor import Supervisor

        with self._lock:
            if self._supervisor is None:
                # A contract may name a module that only the Snakefile has put on the path.
                sys.path[:], self._token, self._session = path, token, session
                self._supervisor = Supervisor(Run(workdir, options, Contract.find(workdir)))
            return self._supervisor


def _kill_jobs(token: str, session: int) -> None:
    """A job that outlives Snakemake would write to the old output that is about to be back.

    One that has left Snakemake's session, as a daemon or a cluster's job does, is spared.
    """
    import psutil

    for _ in range(_SECONDS_TO_DIE):
        jobs = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                is_ours = os.getsid(process.pid) == session
                if is_ours and process.environ().get(RUN_VARIABLE) == token:
                    jobs += [process, *process.children(recursive=True)]
        for process in jobs:
            with suppress(psutil.Error, OSError):
                if os.getsid(process.pid) == session:
                    process.kill()  # psutil makes sure that the number has not been reused.
        if not jobs:
            return
        psutil.wait_procs(jobs, timeout=0.2)


if __name__ == "__main__":
    # A cluster signals every process of a job. This one ends when Snakemake does.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    # Each running job holds a few files open.
    with suppress(ValueError, OSError):
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    import snakemake_filecontract.promotion.supervisor  # noqa: F401 (while Snakemake builds its DAG)

    _Server().serve(control)
    os._exit(0)  # A thread may still be in a long check.
