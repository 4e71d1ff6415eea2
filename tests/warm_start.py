"""Real Snakemake, forked from a process that has imported it, which is most of a small run's time.

The tests import nothing of the product ahead. The fork has the pipes that a started process would
have, and ends as one does, with its threads joined and its exit handlers run.
"""

import gc
import importlib
import json
import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

IMPORTED_AHEAD = ["snakemake.cli", "snakemake.report.html_reporter", "smart_open", "yte"]
_MESSAGE_BYTES = 1 << 17
_idle_servers = []


def run(command, folder, environment, timeout):
    """As `subprocess.run`. Each call must give the same environment, since imports read it."""
    server = _idle_servers.pop() if _idle_servers else _start_server(environment)
    (out, their_out), (err, their_err) = os.pipe(), os.pipe()
    request = json.dumps({"command": command, "folder": str(folder)}).encode()
    socket.send_fds(server, [request], [their_out, their_err])
    os.close(their_out)
    os.close(their_err)
    pid = int(server.recv(_MESSAGE_BYTES))
    try:
        printed = _read_to_the_end([out, err], time.monotonic() + timeout)
        code = int(server.recv(_MESSAGE_BYTES))
    except BaseException:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        raise
    finally:
        os.close(out)
        os.close(err)
    _idle_servers.append(server)
    return subprocess.CompletedProcess(command, code, *printed)


def _start_server(environment):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, __file__, *IMPORTED_AHEAD]
        subprocess.Popen(command, stdin=theirs, env=environment, cwd="/")
    return ours


def _read_to_the_end(pipes, deadline):
    printed = dict.fromkeys(pipes, b"")
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ)
        while selector.get_map():
            assert time.monotonic() < deadline, printed
            for key, _ in selector.select(1):
                if chunk := os.read(key.fd, 1 << 16):
                    printed[key.fd] += chunk
                else:
                    selector.unregister(key.fd)
    return [text.decode() for text in printed.values()]


def _serve():
    """Returns only in a fork, with its command. The server ends when the tests do."""
    tests = socket.socket(fileno=os.dup(0))
    while True:
        request, pipes, _, _ = socket.recv_fds(tests, _MESSAGE_BYTES, 2)
        if not request:
            sys.exit()
        pid = os.fork()
        if not pid:
            tests.close()
            for number, source in enumerate([os.open(os.devnull, os.O_RDONLY), *pipes]):
                os.dup2(source, number)
                os.close(source)
            return json.loads(request)
        for pipe in pipes:
            os.close(pipe)
        tests.send(b"%d" % pid)
        tests.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


if __name__ == "__main__":
    program = shutil.which("snakemake")
    sys.path[0] = os.path.dirname(program)
    for name in sys.argv[1:]:
        importlib.import_module(name)
    # Snakemake would wait a second for the timer of its rate limit before it exits.
    threading.Timer.daemon = property(lambda _: True, lambda *_: None)
    gc.freeze()
    request = _serve()
    os.chdir(request["folder"])
    sys.argv = [program, *request["command"][1:]]
    sys.exit(sys.modules["snakemake.cli"].main())
