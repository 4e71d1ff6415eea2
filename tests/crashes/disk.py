"""The system calls under `durable`, recorded, and stopped or failed at will."""

import errno
import linecache
import os
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from crashes.power import Node, Operation

from snakemake_filecontract import durable
from snakemake_filecontract.promotion import homes, liveness

_CALLS = "mkdir open write fsync chmod rename link symlink unlink rmdir".split()  # noqa: SIM905


class Killed(BaseException):
    """From here on every operation raises this, so no handler can change the disk."""


class Disk:
    """A real folder. Each top-level folder in it stands for a filesystem of its own."""

    def __init__(self, root, links=True, exchange=True):
        self.root, self.links, self.can_exchange = root, links, exchange
        self.log, self.nodes, self._ids = [], [], {}
        self.count, self.struck = 0, None
        self._fault = None
        self._lock = threading.RLock()
        self._scan(root)

    @contextmanager
    def attached(self, fault=None):
        """`fault` is the number of an operation, with an errno, or with None for a kill."""
        self.count, self.struck, self._fault = 0, None, fault
        calls = {name: self._guarded(name) for name in _CALLS}
        with (
            mock.patch.multiple(
                durable,
                os=SimpleNamespace(**vars(os) | calls),
                exchange=self._guarded("exchange"),
                copy_content=lambda source, target: durable.write(target, source.read_bytes()),
                copy=self._copy,
            ),
            mock.patch.object(homes, "_mount_of", self._mount_of),
            # A simulated disk is written out in no order, so its change times say nothing.
            mock.patch.object(liveness, "LAST_WRITE_NS", 10**15),
        ):
            yield self

    def mark(self, event):
        self.log.append(Operation("mark", (), (event,)))

    def _guarded(self, name):
        def call(*arguments, **options):
            if name == "open" and not arguments[1] & os.O_CREAT:
                return os.open(*arguments)
            with self._lock:
                self._strike(name, arguments)
                return getattr(self, f"_{name}")(*arguments, **options)

        return call

    def _strike(self, name, arguments):
        number, self.count = self.count, self.count + 1
        at, code = self._fault or (-1, 0)
        if code is None and number >= at:
            self.struck = self.struck or name
            raise Killed
        if number == at:
            self.struck = name
            self.mark("error")
            if name == "write":
                self._write(arguments[0], arguments[1][: len(arguments[1]) // 2])
            raise OSError(code, os.strerror(code))

    def _scan(self, path):
        status = os.lstat(path)
        if status.st_ino not in self._ids:
            node = self.nodes[self._new(path)]
            if path.is_symlink():
                node.content = os.readlink(path)
            elif path.is_dir():
                node.content = {child.name: self._scan(child) for child in path.iterdir()}
            else:
                node.content = path.read_bytes()
        return self._id(path)

    def _new(self, path):
        status = os.lstat(path)
        self._ids[status.st_ino] = len(self.nodes)
        self.nodes.append(Node({} if path.is_dir() else b"", status.st_mode, status.st_mtime_ns))
        return len(self.nodes) - 1

    def _id(self, place):
        return self._ids[(os.fstat(place) if isinstance(place, int) else os.lstat(place)).st_ino]

    def _entry(self, path):
        return self._ids[os.stat(os.path.dirname(path)).st_ino], path.name

    def _name(self, *changes):
        """One atomic change of names: each a path, and the node that it had or gets."""
        entries = [(*self._entry(path), node, appears) for path, node, appears in changes]
        self.log.append(Operation("names", tuple(e[0] for e in entries), tuple(entries)))

    def _mount_of(self, path):
        return 0, path.split(os.sep)[: len(self.root.parts) + 1][-1]

    def _require_one_filesystem(self, *paths):
        if len({self._mount_of(os.path.realpath(path.parent)) for path in paths}) > 1:
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))

    def _mkdir(self, path):
        os.mkdir(path)
        self._name((path, self._new(path), True))

    def _open(self, path, flags, mode):
        existed = os.path.exists(path)
        descriptor = os.open(path, flags, mode)
        if not existed:
            self._name((path, self._new(path), True))
        elif flags & os.O_TRUNC:
            self._data(descriptor, None, b"")
        return descriptor

    def _write(self, descriptor, data):
        offset = os.fstat(descriptor).st_size
        os.write(descriptor, data)
        self._data(descriptor, offset, data)
        return len(data)

    def _data(self, descriptor, offset, data):
        details = offset, data, os.fstat(descriptor).st_mtime_ns
        self.log.append(Operation("data", (self._id(descriptor),), details))

    def _fsync(self, descriptor):
        status = os.fstat(descriptor)
        if status.st_ino not in self._ids and any(
            os.path.samestat(status, above.stat()) for above in self.root.parents
        ):
            return
        self.log.append(Operation("sync", (self._id(descriptor),), (_call_site(),)))

    def _chmod(self, path, mode):
        os.chmod(path, mode)
        self.log.append(Operation("mode", (self._id(path),), (os.lstat(path).st_mode,)))

    def _rename(self, source, target):
        self._require_one_filesystem(source, target)
        os.rename(source, target)
        if not os.path.lexists(source):  # Between two names of one file, it does nothing.
            self._name((source, self._id(target), False), (target, self._id(target), True))

    def _exchange(self, first, second):
        self._require_one_filesystem(first, second)
        if not self.can_exchange or not _exchange(first, second):
            return False
        self._name((first, self._id(first), True), (second, self._id(second), True))
        return True

    def _link(self, source, target, **options):
        self._require_one_filesystem(source, target)
        if not self.links:
            raise OSError(errno.EPERM, os.strerror(errno.EPERM))
        os.link(source, target, **options)
        self._name((target, self._id(target), True))

    def _symlink(self, target, path):
        os.symlink(target, path)
        self.nodes[node := self._new(path)].content = target
        self._name((path, node, True))

    def _unlink(self, path, remove=os.unlink):
        path = Path(path)
        node = self._id(path)
        remove(path)
        self._name((path, node, False))

    def _rmdir(self, path):
        self._unlink(path, os.rmdir)

    def _copy(self, source, target):
        for path, status in durable.walk(source):
            copy = target / path.relative_to(source)
            if path.is_dir():
                durable.make_folder(copy)
            else:
                durable.write(copy, path.read_bytes())
                os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
                details = status.st_size, b"", status.st_mtime_ns
                self.log.append(Operation("data", (self._id(copy),), details))


_exchange = durable.exchange


def _call_site():
    """The statement that asked for an fsync, and those of the helpers on the way to it."""
    frame, site = sys._getframe(), []
    while frame := frame.f_back:
        file, function = frame.f_code.co_filename, frame.f_code.co_name
        is_helper = function.startswith("sync")
        if "snakemake_filecontract" in file and not (is_helper and file == durable.__file__):
            site.append(f"{function}: {linecache.getline(file, frame.f_lineno).strip()}")
            if not is_helper:
                break
    return " > ".join(reversed(site))
