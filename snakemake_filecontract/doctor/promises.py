"""Which promise of docs/guarantees.md rests on which probes."""

from collections.abc import Sequence
from dataclasses import dataclass

from snakemake_filecontract.doctor.probes import Result

ESSENTIAL = ("snakemake", "rename")


@dataclass(frozen=True)
class Promise:
    name: str
    text: str
    needs: tuple[str, ...]
    otherwise: str

    def lacks(self, results: Sequence[Result]) -> list[str]:
        return [result.name for result in results if result.name in self.needs and not result.ok]


PROMISES = (
    Promise(
        "last_good_output",
        "The last good output survives a failure or a kill.",
        ESSENTIAL,
        "Outputs cannot be guarded here.",
    ),
    Promise(
        "power_loss",
        "It survives a power loss too.",
        (*ESSENTIAL, "fsync"),
        "Keep results that matter on another filesystem.",
    ),
    Promise(
        "file_never_absent",
        "A staged file is replaced in one step.",
        (*ESSENTIAL, "hard_links"),
        "Its path may be absent for a moment.",
    ),
    Promise(
        "folder_never_absent",
        "A staged folder is replaced in one step.",
        (*ESSENTIAL, "exchange"),
        "Its path is absent for a moment.",
    ),
    Promise(
        "neighbours",
        "A staged job finds the files beside its output.",
        ("symbolic_links",),
        "Set --storage-filecontract-mode in_place.",
    ),
    Promise(
        "one_attempt_at_a_time",
        "Two attempts at a job that start together exclude each other.",
        ("locks",),
        "Start one run at a time.",
    ),
    Promise(
        "order_in_time",
        "File times tell which of two files is newer.",
        ("clock",),
        "Have the clocks of this host and the file server synchronised.",
    ),
    Promise(
        "second_user",
        "Another member of the group can continue your run.",
        ("group",),
        "This matters only in a folder that you share.",
    ),
    Promise(
        "hidden_inputs",
        "What a job reads without declaring it is recorded.",
        ("observation",),
        "Jobs are guarded, but none is skipped, or run again for an undeclared file.",
    ),
    Promise("trace", "`filecontract audit --trace` can run.", ("tracing",), "Trace elsewhere."),
)
