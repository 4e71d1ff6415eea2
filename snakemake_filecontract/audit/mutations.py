"""Edits to the specimen that take one cause away. An audit that cannot fail proves nothing."""

from dataclasses import dataclass
from pathlib import Path

from snakemake_filecontract.findings import Finding, Refusal, quote
from snakemake_filecontract.reading.settings_file import nearest


@dataclass(frozen=True)
class Mutation:
    breaks: tuple[str, ...]
    """The findings that it is meant to turn to FAIL. Others may follow."""
    file: str
    edits: tuple[tuple[str, str], ...]
    """Each text, where it first stands, and what replaces it. An empty one starts a new file."""

    def apply(self, specimen: Path) -> None:
        path = specimen / self.file
        text = path.read_text() if path.exists() else ""
        for old, new in self.edits:
            start = text.index(old)
            text = text[:start] + new + text[start + len(old) :]
        path.write_text(text)


def _rules(breaks: str, *edits: tuple[str, str]) -> Mutation:
    return Mutation((breaks,), "Snakefile", edits)


_POLICY = '        policy=at("policy/threshold.txt"),\n'
_GUARD = "storage-provider: filecontract\n"
_TMP = "{params.final:q}.tmp"

MUTATIONS = {
    "unstable-params": _rules(
        "BASELINE_CONVERGES", (_POLICY, f"{_POLICY}    params:\n        process=os.getpid(),\n")
    ),
    "undeclare-policy": _rules(
        "DECLARED_POLICY_CHANGE_PLANS_RERUN",
        (_POLICY, f"    params:\n{_POLICY}"),
        ("{input.policy:q}", "{params.policy:q}"),
    ),
    "freeze-threshold": Mutation(
        ("DECLARED_POLICY_CHANGE_REBUILDS_CURRENT_VALUE",),
        "scripts/render.sh",
        (('$(cat "$2")', "10"),),
    ),
    "declare-hidden-policy": _rules(
        "HIDDEN_POLICY_CHANGE_MISSES_RERUN",
        (
            '    output:\n        at("results/hidden',
            f'{_POLICY}    output:\n        at("results/hidden',
        ),
    ),
    "stage-in-place-writer": _rules(
        "IN_PLACE_FAILURE_POISONS_FINAL", ("PARTIAL > {params.final:q}", f"PARTIAL > {_TMP}")
    ),
    "bypass-scratch": _rules(
        "ATOMIC_FAILURE_PRESERVES_FINAL", (f"complete > {_TMP};", "complete > {params.final:q};")
    ),
    "skip-promotion": _rules(
        "ATOMIC_SUCCESS_PROMOTES_COMPLETE_OUTPUT", (f" && mv {_TMP} {{params.final:q}}", "")
    ),
    "guard-plain-runs": Mutation(
        ("PLAIN_REBUILD_FAILURE_LOSES_OUTPUT", "PLAIN_RUN_TRUSTS_MALFORMED_OUTPUT"),
        "profiles/plain/config.yaml",
        (("cores:", f"{_GUARD}cores:"),),
    ),
    "disable-guard": Mutation(
        ("GUARDED_REBUILD_FAILURE_KEEPS_OUTPUT",), "profiles/guarded/config.yaml", ((_GUARD, ""),)
    ),
    "disable-checks": Mutation(
        ("GUARDED_RUN_REFUSES_MALFORMED_OUTPUT",),
        "filecontract.yaml",
        (("", "outputs: [{rule: specimen_rebuild, default_checks: false}]\n"),),
    ),
    "undeclare-registry": _rules(
        "REGISTRY_CHANGE_INVALIDATES_DISCOVERY",
        ('input:\n        at("arrivals.tsv")', 'params:\n        at("arrivals.tsv")'),
        ("discover {input:q}", "discover {params:q}"),
    ),
    "admit-by-listing": _rules(
        "UNREGISTERED_ARRIVAL_STAYS_OUT",
        (
            "fc.accepted(checkpoints.specimen_discover).samples",
            'sorted(glob_wildcards(at("incoming/{sample}.txt")).sample)',
        ),
    ),
    "declare-folder": _rules(
        "FOLDER_LISTING_MISSES_ARRIVAL",
        (
            '    output:\n        at("results/listed',
            '        at("incoming"),\n    output:\n        at("results/listed',
        ),
    ),
    "drop-membership": Mutation(
        ("INCOMPLETE_PUBLICATION_IS_REFUSED",),
        "publish.yaml",
        (("per_sample", "shared"), ("{sample}", "alpha")),
    ),
}


def mutation_named(name: str) -> Mutation:
    if name not in MUTATIONS:
        expected = f"one of {', '.join(MUTATIONS)}"
        remedy = nearest(name, MUTATIONS)
        raise Refusal(Finding("BAD_OPTION", "mutation", expected, quote(name), remedy))
    return MUTATIONS[name]
