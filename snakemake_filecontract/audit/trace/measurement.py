"""From the calls that strace showed of a job to its footprint."""

import os
import re

from snakemake_filecontract.audit.footprint import Files, Footprint
from snakemake_filecontract.audit.trace.noise import Noise
from snakemake_filecontract.audit.trace.recording import TracedJob
from snakemake_filecontract.observation.places import with_parents

_STAGE = re.compile(r"/\.filecontract-[0-9a-f]+/new-[^/]+(?=/|$)")


class Measurement:
    def __init__(self, job: TracedJob, view_root: str) -> None:
        self._declared, self._did, self._root = job.declared, job.did, view_root
        self._began = job.began
        self._noise = Noise(job.declared, job.did)
        self._inputs = Files(job.declared.inputs)
        self._outputs = Files(job.declared.outputs)
        self._products = Files((*job.declared.outputs, *job.declared.logs))
        self._used: set[str] = set()
        self.footprint = Footprint(
            job.declared,
            job.finished,
            named=self._noise.named,
            uses_io_uring=job.did.uses_io_uring,
            changes_root=job.did.changes_root,
        )
        self._measure_reads()
        self._measure_writes()
        if job.finished and not job.did.uses_io_uring:
            names = dict.fromkeys(file.name for file in job.declared.inputs)
            self.footprint.unread = [name for name in names if name not in self._used]

    def _final(self, path: str) -> str:
        shadow = self._declared.shadow
        if shadow and path.startswith(f"{shadow}/"):
            path = self._declared.workdir + path.removeprefix(shadow)
        return self._declared.cached.get(path) or _STAGE.sub("", path)

    def _is_undeclared(self, *spellings: str) -> bool:
        spellings = tuple(map(self._final, spellings))
        self._used |= (inputs := self._inputs.holding(*spellings))
        return not inputs and not self._products.holding(*spellings)

    def _measure_reads(self) -> None:
        did, footprint = self._did, self.footprint
        targets = {os.path.realpath(t): {t} for t in did.linked.values() if t not in did.written}
        for path, spellings in (targets | did.read).items():
            if self._is_undeclared(path, *spellings) and not self._is_own(path):
                # The workflow's own name for it, where that is a link to somewhere else.
                inside = f"{self._declared.workdir}/"
                names = sorted(map(self._final, spellings - did.scratch - did.written.keys()))
                name = next((name for name in names if name.startswith(inside)), self._final(path))
                if not self._noise.covers(name) and not self._is_folder(path):
                    footprint.hidden.add(name)
                    footprint.only_linked |= set() if path in did.read else {name}
        for program in did.programs:
            self._is_undeclared(program, os.path.realpath(program))
        for folder in filter(self._is_undeclared, did.listed - did.folders):
            if not self._noise.is_searched_for_code(self._final(folder)):
                footprint.listed.add(self._final(folder))
        absent = did.missing - did.written.keys() - did.scratch - did.maybe_written
        footprint.missing = {self._final(path) for path in absent if self._is_undeclared(path)}

    def _is_own(self, path: str) -> bool:
        """Made by an open that does not say whether the file is new."""
        did = self._did
        is_new = path in did.maybe_written and not os.path.lexists(self._final(path))
        return is_new and (path in did.removed or self._has_changed(path))

    def _is_folder(self, path: str) -> bool:
        return path in self._did.folders or os.path.isdir(self._root + path) or os.path.isdir(path)

    def _has_changed(self, path: str) -> bool:
        """Since the job began: an earlier job may have made the file anew."""
        # Within one tick of the clock, an input is the earlier job's work, and all else this one's.
        since = self._began + bool(self._inputs.holding(path))
        try:
            return os.stat(self._root + path).st_mtime_ns >= since
        except OSError:
            return False

    def _measure_writes(self) -> None:
        did, footprint = self._did, self.footprint
        maybe = did.maybe_written - did.removed - did.scratch
        written = {path: None for path in maybe if self._has_changed(path)} | did.written
        deeds = dict.fromkeys(did.removed | did.scratch, "deletes") | dict.fromkeys(
            written, "writes"
        )
        for path, deed in deeds.items():
            final = self._final(path)
            in_shadow = bool(self._declared.shadow) and path.startswith(f"{self._declared.shadow}/")
            if self._products.holding(final):
                for name in self._outputs.holding(final) if path in written else ():
                    source = written[path] if self._arrives_whole(path) else None
                    footprint.scratch.setdefault(name, set()).add(source)
            elif in_shadow:
                continue  # Snakemake discards that folder.
            elif inputs := self._inputs.holding(final):
                self._used |= inputs
                if self._changes_input(path, deed):
                    footprint.changed[final] = deed
            elif self._noise.is_of_no_account(final) or self._noise.is_temporary(final):
                continue
            elif deed == "writes" or (path not in did.scratch and os.path.lexists(final)):
                footprint.undeclared[final] = deed
        footprint.blocked = {path for path in did.blocked if not self._noise.is_of_no_account(path)}

    def _arrives_whole(self, path: str) -> bool:
        """A folder that is filled file by file is partial meanwhile, however each gets there."""
        is_output = any(self._final(path) in file.paths for file in self._declared.outputs)
        return is_output or not self._did.moved_folders.isdisjoint(with_parents(path))

    def _changes_input(self, path: str, deed: str) -> bool:
        if deed == "writes" or any(path in file.paths for file in self._declared.inputs):
            return True
        # A temporary file inside a folder that is an input changes nothing.
        return path not in self._did.scratch and not self._is_own(path)
