"""The programs and packages that a job used. Many jobs share them, so each set is stored once."""

import functools
import os
import shutil
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from snakemake_filecontract.lineage.digests import LARGE, Digests
from snakemake_filecontract.lineage.listing import listing_of
from snakemake_filecontract.lineage.record import Content
from snakemake_filecontract.observation.seen import Observation, Package, Program, signature_of
from snakemake_filecontract.observation.software import version_now


class UsedProgram(NamedTuple):
    path: str
    content: Content
    name: str | None
    """If the job found it by this name: then, what that name led to for Snakemake itself."""
    first_on_path: str | None


class UsedPackage(NamedTuple):
    package: Package
    size_and_time: str | None
    """Of its witness. The rest of a signature differs from node to node."""


class Used(NamedTuple):
    programs: Sequence[UsedProgram] = ()
    packages: Sequence[UsedPackage] = ()
    search_path: str | None = None

    @classmethod
    def from_json(cls, data: Any) -> "Used":
        programs, packages, search_path = data
        return cls(
            [UsedProgram(path, Content(*content), *rest) for path, content, *rest in programs],
            [UsedPackage(Package(*package), stamp) for package, stamp in packages],
            search_path,
        )


class Software:
    def __init__(self, digests: Digests) -> None:
        self._digests, self._store = digests, digests.store
        self._share = functools.lru_cache(256)(self._examine)
        self._program = functools.lru_cache(1024)(self._examine_program)
        self.has_changed = functools.cache(self._has_changed)

    def share(self, seen: Observation, image: str | None, own_path: str | None) -> str | None:
        """Store what a job used, and give its key. `own_path` is Snakemake's PATH."""
        programs = (*seen.programs, *([Program(image, "", None)] if image else []))
        if not programs and not seen.packages:
            return None
        return self._share(programs, seen.packages, seen.search_path, own_path)

    def _examine(
        self,
        programs: Sequence[Program],
        packages: Sequence[Package],
        search_path: str | None,
        own_path: str | None,
    ) -> str:
        used = Used(
            sorted(self._program(program, own_path) for program in programs),
            [UsedPackage(package, _size_and_time(package.witness)) for package in sorted(packages)],
            search_path,
        )
        return self._store.share(used)

    def _examine_program(self, program: Program, own_path: str | None) -> UsedProgram:
        name, content = self._store.name(program.path), Content()
        listing = listing_of(program.path)
        if listing and program.signature in ("", listing.signature):
            is_too_large = listing.size > LARGE and bool(program.signature)
            content = self._digests.of_listing(name, listing, defer=is_too_large)
        first = program.name and shutil.which(program.name, path=own_path)
        return UsedProgram(name, content, program.name, first)

    def used(self, key: str | None) -> Used | None:
        """None if the store has lost it."""
        data = self._store.shared(key) if key else Used()
        return data and Used.from_json(data)

    def named(self, key: str | None) -> list[str]:
        """For strangers, so without paths: programs with digests, and packages with versions."""
        used = self.used(key) or Used()
        names = {
            f"{os.path.basename(path)} sha256:{content.sha256}"
            if content.sha256
            else os.path.basename(path)
            for path, content, *_ in used.programs
        }
        packages = (one.package for one in used.packages if one.package.language in ("python", "r"))
        return sorted(names.union(f"{p.name} {p.version}".strip() for p in packages))

    def _has_changed(self, program: UsedProgram, search_path: str | None) -> bool:
        now = self._digests.content(program.path, defer=True)
        if not self._digests.is_same(program.path, program.content, now):
            return True
        if program.name is None:
            return False
        found = shutil.which(program.name, path=search_path)
        is_found_again = found and os.path.samefile(found, self._store.absolute(program.path))
        if not is_found_again:
            return True
        # Another environment on PATH changes nothing if it holds the same program.
        first = shutil.which(program.name)
        if first == program.first_on_path or first is None:
            return first != program.first_on_path
        return self._digests.content(self._store.name(first)).sha256 != program.content.sha256

    def changes(self, key: str) -> list[tuple[str, str]]:
        """What is no longer as a job used it: each a path, and a sentence."""
        if (used := self.used(key)) is None:
            return [("", "the list of its programs and packages is lost")]
        programs = [p for p in used.programs if self.has_changed(p, used.search_path)]
        found = [(p.path, f"{os.path.basename(p.path)} changed") for p in programs]
        for package, size_and_time in used.packages:
            if _size_and_time(package.witness) != size_and_time:
                found.append((package.witness, _upgrade(package, version_now(package))))
        return found


def differences(old: Used, new: Used) -> Iterator[str]:
    """Between two runs of a job."""
    before = {os.path.basename(p.path): p.content.sha256 or p.content for p in old.programs}
    for program in new.programs:
        name, content = os.path.basename(program.path), program.content.sha256 or program.content
        if before.get(name, content) != content:
            yield f"{name} changed"
    earlier = {(one.package.language, one.package.name): one for one in old.packages}
    for package, size_and_time in new.packages:
        then = earlier.get((package.language, package.name))
        if then and (then.package.version, then.size_and_time) != (package.version, size_and_time):
            yield _upgrade(then.package, package.version)


def _upgrade(package: Package, version: str | None) -> str:
    if package.version and version and version != package.version:
        return f"{package.name} {package.version} to {version}"
    return f"{package.name} changed"


def _size_and_time(path: str) -> str | None:
    try:
        return signature_of(os.stat(path)).rsplit(":", 2)[0]
    except OSError:
        return None
