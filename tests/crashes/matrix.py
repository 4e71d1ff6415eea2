"""Every kill, error and power loss for one scenario. Run as a program, for all of them."""

import errno
import os
import random
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from crashes import power
from crashes.commands import COMMANDS
from crashes.disk import Disk, Killed
from crashes.scenarios import FILESYSTEMS, JOBS

from snakemake_filecontract import durable

SCENARIOS = [*JOBS, *COMMANDS]
ERRORS = (errno.ENOSPC, errno.EIO, errno.EACCES)


@contextmanager
def folder():
    """In memory if there is such a place, since the matrix makes a great many.

    It always has the same path, by which a journal finds its copy on another filesystem.
    """
    temporary = "/dev/shm" if os.access("/dev/shm", os.W_OK) else tempfile.gettempdir()
    base = Path(temporary, f"crashes-{os.getpid()}").resolve()
    base.mkdir()
    try:
        yield base / "root"
    finally:
        durable.remove(base)


class Matrix:
    def __init__(self, scenario, samples):
        self.scenario, self.samples = scenario, samples
        self.tried = Counter()
        self._chance = random.Random(str(scenario))
        self._seen = set()

    def _disk(self, root):
        return Disk(root, **FILESYSTEMS[self.scenario.filesystem])

    @contextmanager
    def after(self, *faults):
        """The disk after a run that meets the first fault, and a recovery for each further one."""
        with folder() as root:
            self.scenario.prepare(root)
            disk = self._disk(root)
            with disk.attached():
                self.scenario.prologue(disk)
            disk.log[:] = (operation for operation in disk.log if operation.kind != "mark")
            for number, fault in enumerate(faults):
                with disk.attached(fault), suppress(Killed):
                    (self.scenario.recover if number else self.scenario.run)(disk)
            yield disk

    def _check(self, disk, marks, power_lost, what):
        try:
            with disk.attached():
                self.scenario.check(disk, marks, power_lost)
                self.scenario.check_next_run(disk)
        except Exception as error:
            error.add_note(f"{self.scenario}: {what}")
            raise

    def operations(self, *before):
        with self.after(*before, None) as disk:
            # The log is all that happened, or some change bypasses `durable`.
            assert _plain(power.replay(disk.nodes, disk.log, {})) == _plain(
                power.replay(self._disk(disk.root).nodes, [], {})
            )
            return disk.count

    def strike(self, *before, codes=(None, *ERRORS)):
        """A kill before one operation is also a kill after the one before it."""
        for number in range(self.operations(*before) + 1):
            for code in codes:
                with self.after(*before, (number, code)) as disk:
                    if code and not disk.struck:
                        continue
                    marks = {op.details[0] for op in disk.log if op.kind == "mark"}
                    self._check(
                        disk, marks, False, f"{before}, then {code} at {number}, {disk.struck}"
                    )
                self.tried["injected errors" if code else "crash points"] += 1

    def lose_power(self, *faults, edit=list):
        """`edit` changes the log, to show what an fsync is needed for."""
        with self.after(*faults) as disk:
            nodes, log = disk.nodes, edit(disk.log)
        # Earlier moments belong to the run without a fault.
        first = self._length_before(faults, edit)
        for end, unsafe, marks in power.moments(log):
            for fates in (
                power.fates(log, unsafe, self._chance, self.samples) if end >= first else ()
            ):
                fate_of = dict(zip(unsafe, fates, strict=True))
                tree = power.replay(nodes, log[:end], fate_of)
                if (tree, marks) not in self._seen:
                    self._seen.add((tree, marks))
                    with folder() as root:
                        power.materialise(tree, root)
                        story = "\n".join(
                            f"{fate_of.get(i, 'safe')} {op}"[:150] for i, op in enumerate(log[:end])
                        )
                        self._check(self._disk(root), marks, True, f"power loss, {faults}\n{story}")
                    self.tried["power-loss states"] += 1

    def _length_before(self, faults, edit):
        with self.after(*faults[:-1]) as disk:
            return len(edit(disk.log))

    def kills(self, most=None):
        points = range(self.operations() + 1)
        return [
            (n, None)
            for n in sorted(self._chance.sample(points, min(most or len(points), len(points))))
        ]

    def run(self, recoveries=None):
        """`recoveries` limits the kills whose recovery is interrupted in its turn."""
        self.strike()
        self.lose_power(None)
        for kill in self.kills(recoveries):
            self.strike(kill)
            self.lose_power(kill, None)
        return self.tried


def _plain(tree):
    _, mode, _, content = tree
    return mode, [(n, _plain(c)) for n, c in content] if isinstance(content, tuple) else content


def _thoroughly(scenario):
    return Matrix(scenario, samples=32).run(recoveries=3)


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        total = sum(pool.map(_thoroughly, reversed(SCENARIOS)), Counter())
    counts = ", ".join(f"{count:,} {what}" for what, count in sorted(total.items()))
    print(f"{len(SCENARIOS)} scenarios: {counts}; nothing was lost")
