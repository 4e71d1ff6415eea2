"""The withdrawals that a root of snapshots remembers, whatever a later configuration says."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from snakemake_filecontract import stored
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.snapshot.description import Description
from snakemake_filecontract.snapshot.release import Release

NAME = "withdrawals.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class WithdrawalDecision:
    """The last that was made about a sample."""

    is_withdrawn: bool
    reason: str
    run_id: str


@dataclass(frozen=True)
class WithdrawalList:
    path: Path
    decisions: dict[str, WithdrawalDecision]
    inherited: dict[str, WithdrawalDecision] = field(default_factory=dict)
    """From the project's other roots."""

    @classmethod
    def read(cls, root: Path, snapshots: Iterable[Description]) -> Self:
        """The snapshots stand in where the file lacks a sample: it may be lost, or be younger."""
        decisions = {
            sample: WithdrawalDecision(True, snapshot.exclusions.get(sample, ""), snapshot.run_id)
            for snapshot in snapshots
            for sample in snapshot.withdrawn
        }
        if (path := root / NAME).is_file():
            data = stored.read(path, "list of withdrawals", FORMAT_VERSION)
            try:
                decisions |= {
                    name: WithdrawalDecision(**one) for name, one in data["samples"].items()
                }
            except (KeyError, TypeError, AttributeError) as error:
                raise stored.malformed(path, "list of withdrawals", error) from error
        return cls(path, decisions)

    @property
    def withdrawn(self) -> dict[str, WithdrawalDecision]:
        decisions = self.inherited | self.decisions
        return {sample: one for sample, one in decisions.items() if one.is_withdrawn}

    def not_repeated(self, release: Release) -> dict[str, WithdrawalDecision]:
        """The withdrawals that hold for a release, though it does not name them."""
        named = release.withdraw.union(release.reinstate)
        return {sample: one for sample, one in self.withdrawn.items() if sample not in named}

    def findings(self, release: Release, registered: Iterable[str]) -> Iterator[Finding]:
        forgotten = self.not_repeated(release)
        for sample in sorted(forgotten.keys() & set(registered)):
            decision = forgotten[sample]
            expected = (
                f"{quote(sample)} under `withdraw`, as in a configuration of {decision.run_id}"
            )
            found = f"it would be published, though it was withdrawn: {decision.reason}"
            remedy = "Name it under `withdraw` again, or delete its row. If it may be published "
            remedy += "after all, name it with the reason under `reinstate`."
            yield Finding("WITHDRAWN_SAMPLE_USED", str(self.path), expected, found, remedy)

    @classmethod
    def add_at_once(cls, release: Release, known: Collection[str]) -> None:
        """A withdrawal holds though its own release is refused, or is never asked for.

        Only one of a `known` sample: a mistyped id must go on being refused.
        """
        if named := release.withdraw.intersection(known):
            remembered = cls.read(release.root, ())
            if not named <= remembered.withdrawn.keys():
                remembered.add(replace(release, withdraw=named, reinstate={}))

    def add(self, release: Release) -> None:
        withdrawn, decisions = self.withdrawn, dict(self.decisions)
        for sample in release.withdraw - withdrawn.keys():
            decisions[sample] = WithdrawalDecision(True, release.exclude[sample], release.run_id)
        for sample in release.reinstate.keys() & withdrawn.keys():
            decisions[sample] = WithdrawalDecision(False, release.reinstate[sample], release.run_id)
        if decisions:
            samples = {sample: vars(decisions[sample]) for sample in sorted(decisions)}
            stored.write(self.path, {"format_version": FORMAT_VERSION, "samples": samples})
