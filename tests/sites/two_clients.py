"""A project on a file server, used from its two clients. The tests read it on the server."""

import os
import tempfile
import time
from pathlib import Path

from harness import Project, wait_until

from snakemake_filecontract.promotion.liveness import HEARTBEAT_TIMEOUT

SHARES = os.environ.get("SHARES", "").split()
RULES = ("staged", "in_place")
FILES = [f"out/{rule}{end}" for rule in RULES for end in (".txt", "/part")]
# One job of each placement. It writes `value` and its host, does what `then` says, and goes on.
SNAKEFILE = """
    rule all:
        input: "out/staged.txt", "out/in_place.txt"
    for name in ("staged", "in_place"):
        rule:
            name: name
            input: "value"
            output: file=f"out/{name}.txt", folder=directory(f"out/{name}")
            shell: "bash job {rule} {output}"
"""
JOB = """
    mkdir $3; exec 3> $2 4> $3/part
    echo $(cat value) >&3; echo $(cat value) >&4
    source ./then
    hostname >&3; hostname >&4
"""
HANG = """
    touch started-$1
    if [ -e started-staged -a -e started-in_place ]; then touch started; fi
    while [ ! -e /run/go ]; do sleep 1; done
"""
# Not on the share, where a client may take a minute to see a new file.
GO = Path("/run/go")


class Shared(Project):
    def __init__(self, share):
        super().__init__(Path(tempfile.mkdtemp(dir=share), "project"))
        self.snakefile(SNAKEFILE)
        entries = (f"{{rule: {rule}, mode: {rule}, keep: 2}}" for rule in RULES)
        self.contract(f"outputs: [{', '.join(entries)}]")
        self.write("job", JOB)
        GO.unlink(missing_ok=True)

    def on(self, node, *, can_crash=False):
        """With `can_crash`, a kill ends every process of the run, its supervisor too."""
        view = Project(self.path)
        view.prefix = ["on", node, *["unshare", "--pid", "--fork", "--mount-proc"] * can_crash]
        return view

    def prepare(self, node, value, then=""):
        """Through a client, since its caches would hide a change on the server for a while."""
        script = 'if [ "$(cat value)" != "$1" ]; then echo "$1" > value; fi; echo "$2" > then'
        self.call(["on", node, "sh", "-c", script, "-", value, then])
        return self.on(node)

    def hang_on(self, node, **options):
        """A rebuild whose jobs stop in the middle of their writes."""
        for name in FILES:
            self.write(name, "old node1")
        self.prepare(node, "new", HANG)
        return self.on(node, **options).running("--forceall", until="started")

    def results(self):
        return {" ".join(self.read(name).split()) for name in FILES}

    def litter(self):
        return self.scratches() + sorted(self.path.rglob(".nfs*"))

    def wait_out_the_heartbeat(self):
        def silence():
            beating = [*self.path.glob(".*/*/journal"), *self.path.glob(".*/filecontract/runs/*")]
            return time.time() - max(path.stat().st_mtime for path in beating)

        wait_until(lambda: silence() > HEARTBEAT_TIMEOUT + 1)


def codes(report):
    return sorted(finding["code"] for finding in report["findings"])
