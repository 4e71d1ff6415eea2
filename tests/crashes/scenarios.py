"""The jobs that are interrupted, and what must hold afterwards."""

import hashlib
import os
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from unittest import mock

from snakemake_filecontract import durable
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage.job import Code, Job, Output, placeholder
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.journal_line import JobState, Placement
from snakemake_filecontract.promotion.pending import Backlog
from snakemake_filecontract.promotion.run import Options, Run
from snakemake_filecontract.promotion.supervisor import Supervisor

# Each output with the files that the job writes for it. `far` is a link to another filesystem.
SHAPES = {
    "file": {"out/a": [""]},
    "directory": {"out/d": ["/x", "/sub/y"]},
    "several": {"out/a": [""], "out/d": ["/x"], "far/b": [""]},
    "file and index": {"out/a": ["", ".bai"]},
    "file and new index": {"out/a": ["", ".csi"]},
    "file and new folder": {"out/a": ["", "_parts/sub/x"]},
}
ONLY_NEW = (".csi", "_parts/sub/x")
FILESYSTEMS = {
    "local": {},
    "no exchange": {"exchange": False},
    "no exchange or links": {"exchange": False, "links": False},
}
OURS, ANOTHER = 1, 2


@contextmanager
def supervising(root, **options):
    supervisor = Supervisor(Run(root / "work", Options(**options), Contract()))
    try:
        yield supervisor
        with suppress(OSError):
            supervisor.tidy()
    finally:  # What the death of its process would do.
        for attempt in supervisor._attempts.values():
            attempt.close()


@dataclass(frozen=True)
class Promotion:
    shape: str
    placement: Placement
    rebuild: bool
    filesystem: str
    job_fails: bool = False
    earlier: str = ""
    """How an attempt ended just before, of which not all is on disk: failed, local or watched."""
    way: str = ""
    """batched with another job, or submitted."""

    def __str__(self):
        build = ("rebuild" if self.rebuild else "first build") + " that fails" * self.job_fails
        name = f"{self.shape}, {self.placement}, {build}, {self.filesystem} {self.earlier}"
        return name.strip() + f", {self.way}" * bool(self.way)

    def files(self, version):
        return {
            output + suffix: f"{version} {output}{suffix}".encode()
            for output, suffixes in SHAPES[self.shape].items()
            for suffix in suffixes
        }

    @property
    def old(self):
        files = self.files("old") if self.rebuild else {}
        return {name: data for name, data in files.items() if not name.endswith(ONLY_NEW)}

    def prepare(self, root):
        for folder in ("work/out", "other/far", "work/.snakemake/filecontract/lineage"):
            (root / folder).mkdir(parents=True)
        (root / "work/far").symlink_to("../other/far")
        old = self.old if self.earlier in ("", "failed") else {}
        for name, data in (old | {"out/bystander": b"mine"}).items():
            (root / "work" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "work" / name).write_bytes(data)
            os.utime(root / "work" / name, (1e9, 1e9))

    def prologue(self, disk):
        if self.earlier:
            replace(self, job_fails=self.earlier == "failed").run(disk, "old", self.earlier)

    @property
    def job(self):
        names = list(SHAPES[self.shape])
        # Only a program gets a stage that repeats its folder, with links to its neighbours.
        program = "program" if self.shape == "file and index" else "tee"
        command = " ".join((program, *map(placeholder, range(len(names)))))
        outputs = tuple(Output(name, is_directory=name == "out/d") for name in names)
        return Job("rule", outputs, code=Code("shell", command, command))

    def run(self, disk, version="newer", submission="local"):
        """`watched` is a submitted job whose Snakemake does not live to see it end."""
        if self.way != "submitted" and submission != "watched":
            return self._work(disk, version, is_main_process=True)
        with supervising(disk.root) as main, suppress(OSError, Refusal):
            main.submit(OURS, self.job, False)
            disk.mark("started")
            self._work(disk, version, is_main_process=False)
            if submission != "watched" and main.has_succeeded(OURS):
                main.collect(OURS)
            elif submission != "watched":
                main.withdraw(OURS, (), False)
        return None

    def _work(self, disk, version, **options):
        """The events that `LocalJob` reports."""
        with supervising(disk.root, mode=self.placement, **options) as supervisor:
            batch = self._another_job(disk, supervisor) if self.way == "batched" else []
            try:
                stage = supervisor.start(OURS, self.job)
                disk.mark("started")
                self._write(disk.root / "work", stage.paths, version)
                supervisor.finish(OURS)
                batch.append(OURS)
            except (OSError, Refusal):
                disk.mark("failed")
                supervisor.fail(OURS, JobState.FAILED)
            endings = supervisor.commit(batch)
            if OURS in batch:
                disk.mark("succeeded" if endings[-1].state.has_succeeded else "failed")

    def _another_job(self, disk, supervisor):
        """Its commit comes first, so ours relies on its sync of their folder."""
        try:
            job = Job("another", (Output("out/another"),), code=Code("template"))
            stage = supervisor.start(ANOTHER, job)
            durable.write(
                disk.root / "work" / stage.paths.get("out/another", "out/another"), b"another"
            )
            supervisor.finish(ANOTHER)
        except (OSError, Refusal):
            supervisor.fail(ANOTHER, JobState.FAILED)
            return []
        return [ANOTHER]

    def _write(self, workdir, shown, version):
        for output, suffixes in SHAPES[self.shape].items():
            for suffix in suffixes:
                path = workdir / f"{shown.get(output, output)}{suffix}"
                for folder in reversed([p for p in path.parents if not p.exists()]):
                    durable.make_folder(folder)
                durable.write(path, b"")
                descriptor = durable.open_for_append(path)
                try:
                    for piece in (version, f" {output}{suffix}"):
                        durable.append(descriptor, piece.encode())
                finally:
                    os.close(descriptor)
        if self.job_fails:
            raise OSError("the job exits 1")

    def recover(self, disk):
        for job in recovery.unfinished_jobs(disk.root / "work", [disk.root / "other"]):
            with suppress(OSError):
                recovery.recover(job)

    def found(self, root):
        files = {}
        for top in ("out", "far"):
            for folder, folders, names in os.walk(root / "work" / top):
                folders[:] = [name for name in folders if not name.startswith(".filecontract-")]
                for name in set(names) - {".snakemake_timestamp"}:
                    path = Path(folder, name)
                    files[str(path.relative_to(root / "work"))] = path.read_bytes()
        assert files.pop("out/bystander") == b"mine", "another's file was touched"
        assert files.pop("out/another", b"another") == b"another", "a partial file of another job"
        return files

    def is_pending(self, root):
        backlog = Backlog(root / "work", lambda output: None, read_only=True)
        return any(not job.state.is_current for job in backlog.jobs_of(SHAPES[self.shape]))

    def check(self, disk, marks, power_lost):
        old, new = self.old, self.files("newer")
        if self.placement is Placement.STAGED:
            for name, data in self.found(disk.root).items():
                assert data in (old.get(name), new[name]), f"a partial file at {name}"
        self.recover(disk)
        found, is_pending = self.found(disk.root), self.is_pending(disk.root)
        if self.earlier in ("local", "watched") and power_lost and "started" not in marks:
            old = found and old  # That first build may itself be taken back, as pending.
            assert found or is_pending
        assert found in (old, new), f"neither all old nor all new: {found}"
        if found == old and old and "started" in marks:
            assert is_pending, "the old outputs pass for current"
        assert found == old or not self.job_fails, "a failed job's outputs stand"
        if not power_lost and "succeeded" in marks:
            assert found == new, "a success was taken back"
        if not power_lost and "failed" in marks:
            assert found == old or is_pending, "a failure passes for a success"
        if "out/a" in found and "error" not in marks:
            self._check_record(disk.root / "work", found, is_pending, power_lost)
        self.recover(disk)
        again = self.found(disk.root), self.is_pending(disk.root)
        assert again == (found, is_pending), "recovery is not safe to repeat"

    def _check_record(self, workdir, found, is_pending, power_lost):
        store = Store(workdir)
        version = store.read("out/a").latest
        if version and not (is_pending and power_lost):
            digest = hashlib.sha256(found["out/a"]).hexdigest()
            assert version.content.sha256 == digest, "the record is of other bytes"
        if found != self.old and not power_lost:
            assert version and store.record(version), "new outputs without a record"
            kept = filter(Path.is_file, workdir.glob(".snakemake/filecontract/kept/*/*"))
            is_kept = b"old out/a" in map(Path.read_bytes, kept)
            assert is_kept == self.rebuild, "the previous version was not kept"

    def check_next_run(self, disk):
        replace(self, job_fails=False).run(disk, "latest")
        assert self.found(disk.root) == self.files("latest"), "the next run fails"
        left = [*disk.root.glob("*/*/.filecontract-*"), *disk.root.glob("*/.filecontract-*/*")]
        assert not left, "the next run leaves scratch"


@dataclass(frozen=True)
class ThenByOtherMeans(Promotion):
    """The job fails. Then the output is made with the plugin off, and a run notices that."""

    is_synced: bool = False

    def __str__(self):
        return f"{super().__str__()}, then made by other means"

    def run(self, disk, version="newer", submission="local"):
        super().run(disk, version, submission)
        final = disk.root / "work/out/a"
        if self.job_fails and not disk.struck:
            with suppress(OSError):
                durable.remove(final)
                durable.write(final, b"theirs")
                if self.is_synced:
                    durable.sync_all((final, final.parent))
                    disk.mark("theirs")
                else:
                    (job,) = recovery.unfinished_jobs(disk.root / "work")
                    with mock.patch.object(recovery, "is_rebuilt", return_value=True):
                        recovery.recover(job)

    def check(self, disk, marks, power_lost):
        self.recover(disk)
        found = self.found(disk.root)
        assert "theirs" not in marks or found == {"out/a": b"theirs"}, "another's file was undone"
        is_theirs = found == {"out/a": b"theirs"}
        assert is_theirs or found == self.old or self.is_pending(disk.root), (
            "a torn file is current"
        )
        if self.old and found == self.old and "started" in marks:
            assert self.is_pending(disk.root), "the old outputs pass for current"


def _applies(scenario):
    """In place, only an index is rolled back with its file, and only on a rebuild."""
    if scenario.shape == "file and new index":
        return str(scenario).endswith("in_place, rebuild that fails, local")
    if scenario.placement is Placement.IN_PLACE and " and " in scenario.shape:
        return scenario.shape == "file and index" and scenario.rebuild
    return True


JOBS = [
    *filter(
        _applies,
        (
            Promotion(*options)
            for options in product(SHAPES, Placement, (True, False), FILESYSTEMS, (False, True))
        ),
    ),
    *(
        Promotion(shape, placement, True, "local", earlier=earlier)
        for shape in ("file", "several")
        for placement in Placement
        for earlier in ("failed", "local", "watched")
    ),
    *(
        Promotion(shape, placement, rebuild, "local", fails, earlier, way)
        for shape in ("file", "several")
        for placement in Placement
        for rebuild, fails, earlier, way in (
            (True, False, "", "batched"),
            (True, False, "", "submitted"),
            (True, False, "watched", "submitted"),
            (True, True, "", "submitted"),
        )
    ),
    ThenByOtherMeans("file", Placement.STAGED, True, "no exchange or links", job_fails=True),
    ThenByOtherMeans("file", Placement.IN_PLACE, False, "local", job_fails=True, is_synced=True),
]
