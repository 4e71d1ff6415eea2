"""What discovery remembers between runs: each source's digest, and how each sample has changed.

Losing it costs no result. But a source that has gone to an archive then counts as missing, and
nothing tells that a result without a record was made from a source since replaced.
"""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from snakemake_filecontract import durable, stored
from snakemake_filecontract.discovery.manifest import AcceptedRow
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage.listing import Listing, listing_of

FORMAT_VERSION = 2

Signature = str | None


def signature(path: str | Path) -> Signature:
    listing = listing_of(str(path))
    return listing and listing.signature


@dataclass
class Binding:
    signature: Signature
    sha256: str
    bytes: int
    members: int | None = None
    replaced_at: int = 0
    """When other bytes than before were found, in nanoseconds. 0 if they never were."""
    is_valid: bool = False
    passed: str = ""
    """The identity of the checks under which it had no finding at all."""


@dataclass(frozen=True)
class SampleState:
    """What the registry said of a sample from a moment on."""

    since: int
    """In nanoseconds. 0 for the first that was seen, since nothing is known of earlier ones."""
    sources: Mapping[str, str]
    """The digest of each path, and the checksum of each URL or accession."""
    cells: Mapping[str, Sequence[str]]
    """The distinct values in each column of its rows."""

    @classmethod
    def of(cls, records: Sequence[AcceptedRow], since: int) -> Self:
        sources = {s.path: s.sha256 for record in records for s in record.files}
        sources |= {s.location: s.checksum or "" for record in records for s in record.remote}
        cells = {name: sorted({r.columns[name] for r in records}) for name in records[0].columns}
        return cls(since, sources, cells)


@dataclass
class Bindings:
    files: dict[str, Binding] = field(default_factory=dict)
    samples: dict[str, list[SampleState]] = field(default_factory=dict)
    """Oldest first."""
    stamp: str = ""
    manifest: str = ""
    """With `stamp`: the digests of what the last discovery saw, and of its manifest."""

    @classmethod
    def load(cls, path: Path | None) -> Self:
        try:
            data = stored.read(path, "bindings", FORMAT_VERSION) if path else {}
            if data["format_version"] == 1:
                return cls({name: _from_version_1(old) for name, old in data["files"].items()})
            files = {name: Binding(**binding) for name, binding in data["files"].items()}
            samples = {
                name: [SampleState(**state) for state in states]
                for name, states in data["samples"].items()
            }
            return cls(files, samples, data["stamp"], data["manifest"])
        except Refusal as refusal:
            if refusal.findings[0].code == "FORMAT_TOO_NEW":
                raise
        except (FileNotFoundError, KeyError, TypeError, AttributeError):
            pass
        return cls()

    def save(self, path: Path) -> None:
        files = {name: vars(binding) for name, binding in self.files.items()}
        samples = {name: list(map(vars, states)) for name, states in self.samples.items()}
        data = vars(self) | {"files": files, "samples": samples}
        stored.write(path, {"format_version": FORMAT_VERSION, **data})

    @property
    def valid_paths(self) -> set[str]:
        return {path for path, binding in self.files.items() if binding.is_valid}

    @property
    def edited_samples(self) -> set[str]:
        return {sample for sample, states in self.samples.items() if len(states) > 1}

    def has_accepted(self, stamp: str) -> bool:
        """Whether the last discovery saw the same, and did not refuse."""
        return self.stamp == stamp and bool(self.manifest)

    def unchanged(self, path: str, current: Signature) -> Binding | None:
        binding = self.files.get(path)
        return binding if binding and current and binding.signature == current else None

    def bind(self, path: str, listing: Listing, sha256: str, now: int) -> Binding:
        known = self.files.get(path)
        # Not the time of the change: a job that read the old bytes may have ended after it.
        replaced_at = 0 if not known else known.replaced_at if known.sha256 == sha256 else now
        members = None if listing.files is None else len(listing.files)
        self.files[path] = Binding(listing.signature, sha256, listing.size, members, replaced_at)
        return self.files[path]

    def bind_sample(self, sample: str, records: Sequence[AcceptedRow], changed_at: int) -> None:
        """`changed_at` is the last time that its sheets or its sources were written."""
        state = SampleState.of(records, changed_at)
        if sample not in self.samples:
            # A source may have been replaced while its row was rejected, or under version 1.
            times = {p: self.files[p].replaced_at for p in state.sources if p in self.files}
            replaced = [path for path, time_ns in times.items() if time_ns]
            state = replace(state, since=min(changed_at, max(times.values(), default=0)))
            sources = {**state.sources, **dict.fromkeys(replaced, "")}
            self.samples[sample] = [SampleState(0, sources, state.cells)]
        last = self.samples[sample][-1]
        if (last.sources, last.cells) != (state.sources, state.cells):
            self.samples[sample].append(state)

    def state_at(self, sample: str, time_ns: int) -> SampleState | None:
        states = self.samples.get(sample, [])
        return next((state for state in reversed(states) if state.since <= time_ns), None)

    def changed_columns(self, sample: str, time_ns: int) -> list[str]:
        """Those whose cells are not what they were at that time. Adding a column changes none."""
        if (then := self.state_at(sample, time_ns)) is None:
            return []
        now = self.samples[sample][-1]
        return [name for name, cells in now.cells.items() if then.cells.get(name, cells) != cells]


def _from_version_1(old: Mapping[str, Any]) -> Binding:
    numbers: Iterable[int] = old["signature"]
    replaced_at = old["since"] if old["has_changed"] else 0
    size, is_valid = old["signature"][0], bool(old["passed"])
    return Binding(":".join(map(str, numbers)), old["sha256"], size, None, replaced_at, is_valid)


def filesystem_time(state: Path | None) -> int:
    """By the clock that stamps the results, which on a file server is not this host's."""
    if state:
        with suppress(OSError):
            durable.make_folders(state.parent)
            os.utime(state.parent)
            return state.parent.stat().st_mtime_ns
    return time.time_ns()
