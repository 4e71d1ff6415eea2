"""Building a snapshot in scratch, verifying it, and renaming it into place."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable, progress, stored
from snakemake_filecontract.discovery.bindings import signature
from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.reading.streams import sha256
from snakemake_filecontract.snapshot import bag, crate, provenance, workspace
from snakemake_filecontract.snapshot.description import DISCOVERY, Description
from snakemake_filecontract.snapshot.difference import Changes
from snakemake_filecontract.snapshot.plan import Extras, PublicationPlan
from snakemake_filecontract.snapshot.verify import Verification, verify

_NEW_RUN_ID = "A snapshot never changes. Publish the correction under a new `run_id`."


@dataclass(frozen=True)
class Publication:
    snapshot: Verification
    is_new: bool
    """False if the same content was there already."""
    warnings: list[Finding]


def publish(
    plan: PublicationPlan, extras: Extras, code: Path, config: Mapping[str, Any]
) -> Publication:
    final = plan.release.path
    workspace.sweep(final.parent)
    if _is_taken(final):
        digests = _digests(plan, extras, lambda name: plan.files[name])
        existing = _same_as_published(plan, digests)
        extras.gate(final)
        return Publication(existing, False, plan.warnings)
    with workspace.workspace(final.parent) as folder:
        data = folder / bag.PAYLOAD
        for parent in sorted({p for name in plan.files for p in Path(name).parents} | {Path()}):
            durable.make_folder(data / parent)

        def copy(name: str) -> Path:
            durable.copy_content(plan.files[name], data / name)
            return data / name

        digests = _digests(plan, extras, copy)
        if plan.manifest:
            durable.write(data / DISCOVERY, stored.to_bytes(plan.manifest.to_json()))
        facts = provenance.gather(code, config, plan.release.references)
        description = _describe(plan, extras, facts)
        tags = {
            bag.DESCRIPTION: description.to_bytes(),
            bag.CRATE: crate.to_bytes(description, digests, plan.release.license),
        }
        bag.seal(folder, plan.release.run_id, digests, tags)
        built = verify(folder, plan.release.run_id)
        if built.findings:
            raise Refusal(*built.findings)
        extras.gate(folder)
        if workspace.install(folder, final):
            return Publication(replace(built, path=final), True, plan.warnings)
    return Publication(_same_as_published(plan, digests), False, plan.warnings)


def _is_taken(final: Path) -> bool:
    """An empty folder holds nothing to lose, and a rename replaces it."""
    return os.path.lexists(final) and not (durable.is_folder(final) and not os.listdir(final))


def _digests(
    plan: PublicationPlan, extras: Extras, locate: Callable[[str], Path]
) -> dict[str, str]:
    names = list(plan.files)
    sizes = [os.path.getsize(plan.files[name]) for name in names]
    found = progress.map_files(lambda name: sha256(locate(name)), names, sizes, "publishing")
    digests = dict(zip(names, found, strict=True))
    remedy = "Stop whatever writes to it, and run again."
    changed = [
        Finding("SOURCE_CHANGED", str(path), "the bytes that were checked", "others", remedy)
        for name, path in plan.files.items()
        if signature(path) != plan.signatures[name]
        or extras.digests.get(name, digests[name]) != digests[name]
    ]
    if changed:
        raise Refusal(*changed)
    if plan.manifest:
        digests[DISCOVERY] = hashlib.sha256(stored.to_bytes(plan.manifest.to_json())).hexdigest()
    return digests


def _describe(plan: PublicationPlan, extras: Extras, facts: dict[str, Any]) -> Description:
    release, membership = plan.release, plan.membership
    accepted, rejected = (
        (plan.manifest.accepted, plan.manifest.rejected) if plan.manifest else ((), ())
    )
    return Description(
        run_id=release.run_id,
        version=release.version,
        per_sample=list(release.per_sample),
        shared=plan.shared,
        sources=[
            {"sample": record.sample, "unit": record.unit, **source.to_json()}
            for record in accepted
            for source in record.files
        ],
        accepted=sorted(membership.accepted),
        published=sorted(membership.published),
        complete=sorted(membership.complete),
        exclusions={s: why for s, why in release.exclude.items() if s in membership.excluded},
        rejected=[{"sample": row.sample, "line": row.line, "code": row.code} for row in rejected],
        tables=extras.tables,
        provenance=facts,
        per_group=list(release.per_group),
        withdrawn=sorted(release.withdraw & membership.excluded),
        lineage=plan.lineage,
        warnings=plan.published_warnings,
        parity=extras.parity,
    )


def _same_as_published(plan: PublicationPlan, digests: Mapping[str, str]) -> Verification:
    final = plan.release.path
    existing = verify(final)
    expected = "a run id that is new, or that has this very content"
    if existing.findings or existing.description is None:
        found = "something there that does not verify"
        taken = Finding("RUN_ID_TAKEN", str(final), expected, found, _NEW_RUN_ID)
        raise Refusal(taken, *existing.findings)
    if existing.description.lineage is None and _decide_alike(existing.manifest, plan.manifest):
        digests = {**digests, DISCOVERY: existing.files[DISCOVERY]}
    changes = vars(Changes.between(existing.files, digests))
    reasons = [f"{kind}: {listed(names)}" for kind, names in changes.items() if names]
    if existing.description.version != plan.release.version:
        reasons.append(f"it has version {quote(existing.description.version)}")
    if existing.description.exclusions.keys() != plan.membership.excluded:
        reasons.append("it has other exclusions")
    if reasons:
        raise Refusal(
            Finding("RUN_ID_TAKEN", str(final), expected, "\n".join(reasons), _NEW_RUN_ID)
        )
    # Its publisher may have been killed right after the rename.
    workspace.sync_name(final)
    return existing


def _decide_alike(first: Manifest | None, second: Manifest | None) -> bool:
    """Since version 1, findings have been reworded, and a policy has more to its digest."""

    def decision(manifest: Manifest) -> object:
        rejected = [(row.line, row.code, row.columns) for row in manifest.rejected]
        return manifest.registry, manifest.accepted, rejected

    return first is not None and second is not None and decision(first) == decision(second)
