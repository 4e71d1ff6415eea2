"""The verdict on each claim, and the two dependency graphs, from the evidence alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake_filecontract.audit.claims import Claim
from snakemake_filecontract.audit.evidence import StepEvidence
from snakemake_filecontract.audit.experiments import DECLARED, HIDDEN, POLICY, SOURCE
from snakemake_filecontract.audit.mutations import MUTATIONS
from snakemake_filecontract.findings import Finding


@dataclass(frozen=True)
class Sighting:
    step: str
    subject: str
    expected: str
    observed: str
    command: str
    evidence: str

    @property
    def passed(self) -> bool:
        return self.observed == self.expected


@dataclass(frozen=True)
class Judgement:
    claim: Claim
    observations: tuple[Sighting, ...]

    @property
    def result(self) -> str:
        return "PASS" if all(observation.passed for observation in self.observations) else "FAIL"

    def failures(self, bundle: Path) -> list[Finding]:
        remedy = "Read that evidence. Without a mutation, this Snakemake or machine differs."
        return [
            Finding(
                "CONTRAST_GONE",
                str(bundle / o.evidence),
                f"{self.claim.code}; {o.subject}: {o.expected}",
                o.observed,
                remedy,
                rule=self.claim.rule,
            )
            for o in self.observations
            if not o.passed
        ]

    def to_json(self) -> dict[str, Any]:
        claim, seen = self.claim, self.observations
        gone = "The contrast is gone, so this run does not support the decision."
        return {
            "code": claim.code,
            "finding": claim.code,
            "result": self.result,
            "decision": claim.decision,
            "rule": claim.rule,
            "path": claim.path,
            "evidence": f"evidence/{claim.experiment}",
            "checks": [vars(o) | {"passed": o.passed} for o in seen],
            "mutations": [name for name, m in MUTATIONS.items() if claim.code in m.breaks],
            "ledger": {
                "claim": claim.claim,
                "changed_cause": claim.changed_cause,
                "prediction": "; ".join(f"{o.step}, {o.subject}: {o.expected}" for o in seen),
                "command": "\n".join({o.step: o.command for o in seen}.values()),
                "observation": "; ".join(f"{o.step}, {o.subject}: {o.observed}" for o in seen),
                "interpretation": claim.interpretation if self.result == "PASS" else gone,
                "next_challenge": claim.next_challenge,
            },
        }


def review(claim: Claim, evidence: Path) -> Judgement:
    observations = []
    for check in claim.checks:
        seen = StepEvidence(evidence, claim.experiment, check.step)
        observed, command = check.observe(seen), seen.text("command")
        folder = f"evidence/{seen.name}"
        observations.append(
            Sighting(check.step, check.subject, check.expected, observed, command, folder)
        )
    return Judgement(claim, tuple(observations))


def graphs(evidence: Path) -> dict[str, list[dict[str, str]]]:
    """The edges that Snakemake lists, and those along which a change reached a forced rebuild."""

    def after(step: str) -> StepEvidence:
        return StepEvidence(evidence, "policy", step)

    rules = {DECLARED: "declared_report", HIDDEN: "hidden_report"}
    rows = [line.split("\t") for line in after("declarations").text("stdout").splitlines()]
    listed = {row[0]: ",".join(row[1:]).split(",") for row in rows}
    changes = {SOURCE: ("force", "force-on-new-source"), POLICY: ("build", "force")}
    edges = [
        {"input": cause, "rule": rule, "output": output}
        for output, rule in rules.items()
        for cause in changes
    ]
    return {
        "declared": [e for e in edges if e["input"] in listed.get(e["output"], ())],
        "real": [
            e for e in edges if len({after(s).file(e["output"]) for s in changes[e["input"]]}) > 1
        ],
    }
