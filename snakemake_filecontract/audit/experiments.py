"""The experiments on the specimen: what each changes, runs and keeps. They give no verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Step:
    """One run of Snakemake."""

    name: str
    arguments: str
    changes: Mapping[str, str] = field(default_factory=dict)
    """Files that get this content first."""


@dataclass(frozen=True)
class Experiment:
    """Steps that follow each other in one fresh copy of the specimen."""

    name: str
    watched: tuple[str, ...]
    """The files that the evidence of each step keeps."""
    steps: tuple[Step, ...]
    profile: str = "plain"


DECLARED, HIDDEN = "results/declared.txt", "results/hidden.txt"
SOURCE, POLICY = "data/source.txt", "policy/threshold.txt"
VALUE, MEMBERS, LISTED = "results/value.json", "results/members.txt", "results/listed.txt"
COMPLETE = "publish/r1/COMPLETE"
_BOTH = "declared_report hidden_report"
_ARRIVAL = {"incoming/gamma.txt": "reads of gamma\n"}
_THREE_ROWS = "sample\tpath\n" + "".join(
    f"{sample}\tincoming/{sample}.txt\n" for sample in ("alpha", "beta", "gamma")
)


def _writer(name: str, final: str) -> Experiment:
    steps = (Step("write", f"specimen_{name.replace('-', '_')}"),)
    return Experiment(name, (f"published/{final}.txt", f"published/{final}.txt.tmp"), steps)


def _rebuild(mood: str, profile: str) -> Experiment:
    steps = (
        Step("build", "specimen_rebuild"),
        Step("rebuild", "specimen_rebuild", {"data/mood.txt": f"{mood}\n"}),
    )
    return Experiment(f"{mood}-{profile}", (VALUE,), steps, profile)


EXPERIMENTS = {
    experiment.name: experiment
    for experiment in (
        Experiment(
            "policy",
            (SOURCE, POLICY, DECLARED, HIDDEN),
            (
                Step("build", _BOTH),
                Step("plan", f"--dry-run {_BOTH}"),
                Step("plan-declared", "--dry-run declared_report", {POLICY: "20\n"}),
                Step("plan-hidden", "--dry-run hidden_report"),
                Step("run", _BOTH),
                Step("force", f"{_BOTH} --force"),
                Step("force-on-new-source", f"{_BOTH} --force", {SOURCE: "delta 35\n"}),
                Step("declarations", f"{_BOTH} --detailed-summary"),
            ),
        ),
        Experiment(
            "registry",
            ("arrivals.tsv", MEMBERS),
            (
                Step("build", "specimen_members"),
                Step("plan-unregistered", "--dry-run specimen_members", _ARRIVAL),
                Step("force-unregistered", "specimen_members --forceall"),
                Step(
                    "plan-registered", "--dry-run specimen_members", {"arrivals.tsv": _THREE_ROWS}
                ),
                Step("run-registered", "specimen_members"),
            ),
        ),
        Experiment(
            "listing",
            (LISTED,),
            (
                Step("build", "specimen_list_folder"),
                Step("run", "specimen_list_folder", _ARRIVAL),
                Step("force", "specimen_list_folder --force"),
            ),
        ),
        Experiment(
            "publication",
            (COMPLETE,),
            (
                Step("without-beta", "specimen_publish"),
                Step("make-beta", "results/copies/beta.txt"),
                Step("with-beta", "specimen_publish"),
            ),
        ),
        *(_rebuild(mood, p) for mood in ("fail", "malformed") for p in ("plain", "guarded")),
        _writer("in-place-failure", "in_place"),
        _writer("atomic-failure", "atomic_failure"),
        _writer("atomic-success", "atomic_success"),
    )
}
