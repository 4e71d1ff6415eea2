"""The commands that are interrupted, and what must hold afterwards."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from unittest import mock

from crashes.disk import Disk
from crashes.scenarios import FILESYSTEMS, SHAPES, Promotion

from snakemake_filecontract import durable
from snakemake_filecontract.discovery.bindings import signature
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.promotion.accepting import accept
from snakemake_filecontract.promotion.journal_line import Placement
from snakemake_filecontract.promotion.recovery import unfinished_jobs
from snakemake_filecontract.promotion.restoring import restore
from snakemake_filecontract.snapshot import provenance, publish
from snakemake_filecontract.snapshot.membership import Membership
from snakemake_filecontract.snapshot.plan import Extras, PublicationPlan
from snakemake_filecontract.snapshot.release import Release
from snakemake_filecontract.snapshot.verify import verify


class NoMetadata:
    def __getattr__(self, name):
        return lambda *_: {} if name == "read" else None


@dataclass(frozen=True)
class Command:
    """It replaces the version "old" with "newer", which is kept or lies in quarantine."""

    name: str
    shape: str
    filesystem: str

    def __str__(self):
        return f"{self.name} of {self.shape}, {self.filesystem}"

    @property
    def job(self):
        return Promotion(self.shape, Placement.STAGED, True, self.filesystem)

    def prepare(self, root):
        replace(self.job, rebuild=False).prepare(root)
        with Disk(root, **FILESYSTEMS[self.filesystem]).attached() as disk:
            if self.name == "restore":
                self.job.run(disk, "newer")
            self.job.run(disk, "old")
            if self.name != "restore":
                replace(self.job, job_fails=True).run(disk, "newer")

    def prologue(self, disk):
        pass

    def run(self, disk):
        with suppress(OSError, Refusal):
            self._command(disk.root / "work")
            disk.mark("succeeded")

    def _command(self, workdir):
        path = min(SHAPES[self.shape])
        if self.name == "restore":
            first = Store(workdir).read(path).versions[0]
            restore(workdir, path, first.content.sha256, NoMetadata())
        else:
            accept(workdir, path, NoMetadata(), force=True, kept=False)

    def recover(self, disk):
        self.job.recover(disk)

    def check(self, disk, marks, power_lost):
        job, old, new = self.job, self.job.files("old"), self.job.files("newer")
        self.recover(disk)
        found = job.found(disk.root)
        assert found in (old, new), f"neither all old nor all new: {found}"
        assert found == new or power_lost or "succeeded" not in marks, "a success was taken back"
        if found == old and self.name == "accept":
            assert job.is_pending(disk.root), "the old outputs pass for current"
        elif found == old:
            # A job folder that has no line yet does leave it pending, which costs a run at most.
            assert not unfinished_jobs(disk.root / "work"), "the job is not as it was"
        # History is not synced, and gives way on a full disk.
        if not power_lost and "error" not in marks:
            files = filter(os.path.isfile, disk.root.rglob("*"))
            assert old[max(old)] in {path.read_bytes() for path in files}, "a version is lost"

    def check_next_run(self, disk):
        job = self.job
        if job.found(disk.root) != job.files("newer"):
            self._command(disk.root / "work")
        assert job.found(disk.root) == job.files("newer"), "it cannot be repeated"


@dataclass(frozen=True)
class Publication:
    filesystem: str = "no exchange or links"

    def __str__(self):
        return "publication"

    def prepare(self, root):
        (root / "work/results").mkdir(parents=True)
        for name in "ab":
            (root / "work/results" / name).write_text(name * 10)

    def prologue(self, disk):
        pass

    def run(self, disk):
        files = {f"results/{name}": disk.root / "work/results" / name for name in "ab"}
        release = Release("r1", "1", disk.root / "work/publish", shared=tuple(files))
        membership = Membership.derive((), (), {}, files, set(files))
        signatures = {name: signature(path) for name, path in files.items()}
        plan = PublicationPlan(release, None, membership, files, list(files), signatures, [])
        with suppress(OSError, Refusal), mock.patch.object(provenance, "gather", lambda *_: {}):
            publish.publish(plan, Extras(), disk.root, {})
            disk.mark("succeeded")

    recover = run
    """Publishing again is all the recovery there is."""

    def check(self, disk, marks, power_lost):
        final = disk.root / "work/publish/r1"
        assert final.exists() or "succeeded" not in marks, "a publication was taken back"
        if final.exists():
            assert verify(final).findings == [], "a partial snapshot"
            writable = [p for p in (final, *final.rglob("*")) if p.stat().st_mode & 0o222]
            assert not writable, "a snapshot that can be edited"

    def check_next_run(self, disk):
        self.run(disk)
        self.check(disk, {"succeeded"}, False)
        assert os.listdir(disk.root / "work/publish") == ["r1"], "scratch is left"


@dataclass(frozen=True)
class MoveByCopy:
    """As when a file that was made by hand is kept, and lies on another filesystem."""

    filesystem: str = "local"
    places = ("other/mine", "work/kept")

    def __str__(self):
        return "move between filesystems"

    def prepare(self, root):
        for place in self.places:
            (root / place).parent.mkdir(parents=True)
        (root / self.places[0]).write_bytes(b"the only copy")

    def prologue(self, disk):
        pass

    def run(self, disk):
        with suppress(OSError):
            durable.move(*(disk.root / place for place in self.places))

    recover = run

    def check(self, disk, marks, power_lost):
        paths = (disk.root / place for place in self.places)
        assert {path.read_bytes() for path in paths if path.exists()} == {b"the only copy"}

    def check_next_run(self, disk):
        self.run(disk)
        assert (disk.root / self.places[1]).read_bytes() == b"the only copy"


COMMANDS = [
    *(
        Command(name, shape, filesystem)
        for name in ("restore", "accept")
        for shape in ("file", "directory", "file and index")
        for filesystem in FILESYSTEMS
    ),
    Command("accept", "several", "local"),
    Publication(),
    MoveByCopy(),
]
