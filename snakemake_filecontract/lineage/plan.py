"""What a run would do with each job that Snakemake schedules, and how to say so."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from snakemake_filecontract.findings import counted, listed
from snakemake_filecontract.lineage.lookahead import Node
from snakemake_filecontract.lineage.record import Content
from snakemake_filecontract.lineage.reruns import Outdated
from snakemake_filecontract.lineage.reuse import Reuse
from snakemake_filecontract.lineage.verdict import Reason

Action = Literal["run", "skip", "maybe"]


class Planned(NamedTuple):
    rule: str
    outputs: list[str]
    action: Action
    reasons: list[str]
    seconds: float | None
    """How long it took last time."""


class Scheduled(Protocol[Node]):
    def upstream(self, job: Node) -> Collection[Node]: ...

    def readers(self, job: Node) -> Collection[Node]:
        """Those that read one of its temp() outputs which is gone."""

    def made_by(self, job: Node) -> Collection[str]: ...

    def judge(self, job: Node, assumed: Mapping[str, Content]) -> Reuse | list[Reason] | None:
        """As if its inputs were ready. None if that cannot be told yet."""

    def about(self, job: Node) -> tuple[str, list[str], float | None]:
        """Its rule, its outputs and its last duration."""


def plan(order: Sequence[Node], jobs: Scheduled[Node]) -> list[Planned]:
    """`order` has each job after those that it waits for."""
    assumed: dict[str, Content] = {}
    answers = {}
    for job in order:
        answers[job] = answer = jobs.judge(job, assumed)
        assumed |= answer.assumed if isinstance(answer, Reuse) else {}
    decided: dict[Node, tuple[Action, list[str]]] = {}
    needed: dict[Node, tuple[Action, list[str]]] = {}
    while True:
        for job in order:
            own = _decision(job, answers[job], decided, jobs)
            decided[job] = needed[job] if job in needed and own[0] != "run" else own
        before = dict(needed)
        for job in reversed(order):
            actions = {needed.get(r, decided[r])[0] for r in jobs.readers(job) if r in decided}
            wanted: Action = (
                "run" if "run" in actions else "maybe" if "maybe" in actions else "skip"
            )
            if _RANK[wanted] > _RANK[decided[job][0]]:
                needed[job] = wanted, ["a later job needs its temp() output, which is gone"]
        if needed == before:
            break
    return [
        Planned(rule, outputs, *decided[job], seconds)
        for job in order
        for rule, outputs, seconds in [jobs.about(job)]
    ]


_RANK = {"skip": 0, "maybe": 1, "run": 2}


def _decision(
    job: Node,
    answer: Reuse | list[Reason] | None,
    decided: Mapping[Node, tuple[Action, list[str]]],
    jobs: Scheduled[Node],
) -> tuple[Action, list[str]]:
    remade = [
        other for other in jobs.upstream(job) if other in decided and decided[other][0] != "skip"
    ]
    if isinstance(answer, list):
        # What is wrong with a file that is about to be made again may not last.
        open_ = {name for other in remade for name in jobs.made_by(other)}
        if lasting := [reason.text for reason in answer if reason.subject not in open_]:
            return "run", lasting
    if remade:
        rules = sorted({jobs.about(other)[0] for other in remade})
        return "maybe", [f"only if rule {listed(rules, 3)} gives other bytes"]
    if not isinstance(answer, Reuse):
        return "maybe", ["that depends on a checkpoint, or on a large file that is not yet hashed"]
    how = "nothing that it used differs"
    return "skip", [how if answer.is_in_place else f"{how} from a kept version, which comes back"]


def summary(jobs: Sequence[Planned]) -> str:
    parts = []
    for action, words in ("run", "will run"), ("maybe", "may run"), ("skip", "will be skipped"):
        own = [job for job in jobs if job.action == action]
        seconds = sum(job.seconds or 0 for job in own)
        parts.append(
            f"{len(own):,} {words}" + (f" ({duration(seconds)} last time)" if seconds else "")
        )
    return f"of {counted(len(jobs), 'job')}, {', '.join(parts)}"


def announcement(added: Sequence[Outdated]) -> Iterator[str]:
    seconds = sum(found.record.seconds or 0 for found in added)
    took = f", which took {duration(seconds)} last time" if seconds else ""
    yield f"adding {counted(len(added), 'job')} that Snakemake would leave{took}:"
    causes = Counter(found.reasons[0].text for found in added)
    yield from (f"  {counted(count, 'job')}: {text}" for text, count in causes.most_common(5))
    if len(causes) > 5:
        yield "  and others, which `filecontract plan` lists"
    yield "  Jobs after them run if their inputs change. If the change does not matter, run"
    yield "  `snakemake --touch` once; `--storage-filecontract-rerun snakemake` adds no job."


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds >= 0.05 else "under 0.1 s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
