"""The rule of a snapshot: published = complete = accepted, less the recorded exclusions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from snakemake_filecontract.discovery.manifest import AcceptedRow
from snakemake_filecontract.discovery.projection import Accepted
from snakemake_filecontract.findings import Finding, listed
from snakemake_filecontract.patterns import wildcards_in, without_constraints
from snakemake_filecontract.reading.settings_file import nearest


def rows_by_path(
    records: Sequence[AcceptedRow], per_sample: Sequence[str], per_group: Sequence[str] = ()
) -> dict[str, list[AcceptedRow]]:
    """The files or folders that these rows must have, each with the rows that it is for."""
    rows: dict[str, list[AcceptedRow]] = {}
    accepted = Accepted(records)
    for patterns, is_optional in ((per_sample, False), (per_group, True)):
        for pattern in patterns:
            chosen = accepted.having(*wildcards_in(pattern)) if is_optional else accepted
            for record in chosen.records:
                for path in accepted.paths_of(record, pattern):
                    rows.setdefault(path, []).append(record)
    return rows


def expected_paths(
    records: Sequence[AcceptedRow], per_sample: Sequence[str], per_group: Sequence[str] = ()
) -> dict[str, list[str]]:
    """The files or folders that each sample must have."""
    paths: dict[str, dict[str, None]] = {record.sample: {} for record in records}
    for path, rows in rows_by_path(records, per_sample, per_group).items():
        for row in rows:
            paths[row.sample][path] = None
    return {sample: list(found) for sample, found in paths.items()}


@dataclass(frozen=True)
class Membership:
    accepted: frozenset[str]
    excluded: frozenset[str]
    published: frozenset[str]
    """Samples with at least one of their files."""
    complete: frozenset[str]
    """Samples with all of them, undamaged."""
    lacking: Mapping[str, Sequence[str]]
    undeclared: Sequence[str]
    """Files that belong to no sample and are not shared."""

    @classmethod
    def derive(
        cls,
        records: Sequence[AcceptedRow],
        patterns: Sequence[str],
        exclusions: Collection[str],
        present: Collection[str],
        shared: Collection[str] = (),
        damaged: Collection[str] = (),
        per_group: Sequence[str] = (),
    ) -> Self:
        """From the files that are there, whatever any list says of them."""
        accepted = {record.sample for record in records}
        staying = [record for record in records if record.sample not in exclusions]
        expected = expected_paths(staying, patterns, per_group)
        wanted = {path for paths in expected.values() for path in paths}
        found: set[str] = set()
        spoiled: set[str] = set()
        strangers: set[str] = set()
        undeclared: list[str] = []
        for name in present:
            owners = wanted.intersection(with_folders(name))
            found |= owners
            spoiled |= owners if name in damaged else set()
            if not owners and name not in shared:
                sample = sample_of(name, patterns)
                if sample is None or sample in expected:
                    undeclared.append(name)
                else:
                    strangers.add(sample)
        lacking = {
            s: [path for path in paths if path not in found] for s, paths in expected.items()
        }
        published = {s for s, paths in expected.items() if not paths or not found.isdisjoint(paths)}
        complete = {
            s for s, paths in expected.items() if not lacking[s] and spoiled.isdisjoint(paths)
        }
        sets = map(frozenset, (accepted, exclusions, published | strangers, complete))
        return cls(*sets, lacking, undeclared)  # type: ignore[call-arg, arg-type]

    def differences(self, place: str, remedy: str) -> Iterator[Finding]:
        required = self.accepted - self.excluded
        for label, samples in {
            "accepted but not published": required - self.published,
            "published but not complete": (required & self.published) - self.complete,
            "published but not accepted": self.published - self.accepted,
            "published but excluded": self.published & self.accepted & self.excluded,
        }.items():
            if samples:
                expected = "published = complete = accepted, less the recorded exclusions"
                found = f"{label}: {listed(sorted(samples))}"
                yield Finding("MEMBERSHIP_MISMATCH", place, expected, found, remedy)
        if unknown := self.excluded - self.accepted:
            expected, found = "exclusions that name accepted samples", listed(sorted(unknown))
            remedy = (
                f"{nearest(min(unknown), sorted(self.accepted))} A rejected one needs no entry."
            )
            yield Finding("EXCLUSION_UNKNOWN", place, expected, found, remedy)


def with_folders(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition("/")[0]


def sample_of(name: str, patterns: Sequence[str]) -> str | None:
    for pattern in map(without_constraints, patterns):
        for path in with_folders(name):
            if values := pattern.match(path):
                return values.get("sample") or next(iter(values.values()))
    return None
