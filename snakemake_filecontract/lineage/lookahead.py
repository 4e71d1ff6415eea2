"""Skipping across temp() files that have been deleted.

A job whose temp() output is gone can be skipped only together with every job that reads it, and
so only once all that those wait for has ended or can be skipped too.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Generic, Protocol, TypeVar

from snakemake_filecontract.lineage.record import Content
from snakemake_filecontract.lineage.reuse import Reuse

Node = TypeVar("Node", bound=Hashable)


class Graph(Protocol[Node]):
    """The jobs that a run has yet to finish."""

    def upstream(self, job: Node) -> Collection[Node]:
        """Those that it waits for."""

    def readers(self, job: Node) -> Collection[Node]:
        """Those that read one of its temp() outputs which is gone."""

    def reuse(self, job: Node, assumed: Mapping[str, Content]) -> Reuse | None:
        """`assumed` has what its inputs will be, where that is not what lies at their paths."""


@dataclass(frozen=True)
class Outlook(Generic[Node]):
    skipped: dict[Node, Reuse]
    """Upstream first. Either all of them are skipped, or none."""
    needed: set[Node]
    """These must run, for themselves or for another."""
    undecided: set[Node]
    awaited: list[Node]
    """Once these have ended, more is known of the undecided."""


def look_ahead(job: Node, jobs: Graph[Node]) -> Outlook[Node]:
    """For a job whose inputs are ready, and for the others that its fate is tied to."""
    if (own := jobs.reuse(job, {})) is None:
        return Outlook({}, {job}, set(), [])
    members = _reached([job], lambda member: (*jobs.upstream(member), *jobs.readers(member)))
    upstream = {member: jobs.upstream(member) for member in members}
    readers = {member: jobs.readers(member) for member in members}
    matching: dict[Node, Reuse] = {}
    assumed: dict[str, Content] = {}
    running = []
    for member in TopologicalSorter(upstream).static_order():
        if all(other in matching for other in upstream[member]):
            if reuse := own if member == job else jobs.reuse(member, assumed):
                matching[member] = reuse
                assumed |= reuse.assumed
            else:
                running.append(member)
    relying: dict[Node, list[Node]] = {member: [] for member in members}
    for member in members:
        for other in (*upstream[member], *readers[member]):
            relying[other].append(member)
    held_up = _reached(members - matching.keys(), relying.__getitem__)
    # What a job that must run waits for cannot wait for it in turn.
    needed = _reached(running, lambda member: held_up.intersection(upstream[member]))
    return Outlook(
        skipped={member: reuse for member, reuse in matching.items() if member not in held_up},
        needed={member for member in needed if readers[member]},
        undecided={member for member in held_up - needed if readers[member]},
        awaited=running,
    )


def _reached(starts: Iterable[Node], following: Callable[[Node], Iterable[Node]]) -> set[Node]:
    reached = set(waiting := list(starts))
    for job in waiting:
        new = set(following(job)) - reached
        reached |= new
        waiting += new
    return reached
