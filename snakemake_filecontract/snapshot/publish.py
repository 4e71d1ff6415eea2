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
from snakemake_filecontract.findings import Finding, Refusal, listed
from snakemake_filecontract.reading.streams import sha256
from snakemake_filecontract.snapshot import (
    bag,
    crate,
    disclosure,
    provenance,
    readme,
    terms,
    workspace,
)
from snakemake_filecontract.snapshot.description import DISCOVERY, Description
from snakemake_filecontract.snapshot.difference import Changes
from snakemake_filecontract.snapshot.disclosed import Disclosed
from snakemake_filecontract.snapshot.plan import Extras, PublicationPlan
from snakemake_filecontract.snapshot.verify import Verification, verify

_NEW_RUN_ID = "A snapshot never changes. Publish the correction under a new `run_id`."


@dataclass(frozen=True)
class Publication:
    snapshot: Verification
    is_new: bool
    """False if the same content was there already."""
    warnings: list[Finding]
    from_registry: list[str]

    @property
    def disclosed(self) -> Disclosed:
        snapshot = self.snapshot
        assert snapshot.description is not None
        return Disclosed.by(
            snapshot.description, snapshot.manifest, snapshot.files, self.from_registry
        )


def preview(
    plan: PublicationPlan, extras: Extras, code: Path, config: Mapping[str, Any]
) -> Disclosed:
    """It writes nothing, and so does not reach the gate."""
    description = _describe(plan, extras, code, config)
    if _is_taken(plan.release.path):
        digests = _digests(plan, extras, plan.files.__getitem__)
        return _same_as_published(plan, description, digests).disclosed
    names = [*plan.files, *([DISCOVERY] if plan.manifest else [])]
    return Disclosed.by(description, plan.manifest, names, plan.from_registry)


def publish(
    plan: PublicationPlan, extras: Extras, code: Path, config: Mapping[str, Any]
) -> Publication:
    final, description = plan.release.path, _describe(plan, extras, code, config)
    workspace.sweep(final.parent)
    if _is_taken(final):
        digests = _digests(plan, extras, plan.files.__getitem__)
        existing = _same_as_published(plan, description, digests)
        # Its publisher may have been killed right after the rename.
        workspace.sync_name(final)
        extras.gate(final)
        return existing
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
        tags = {
            bag.DESCRIPTION: description.to_bytes(),
            bag.CRATE: crate.to_bytes(description, digests),
            bag.README: readme.to_bytes(description, digests),
        }
        bag.seal(folder, plan.release.run_id, digests, tags)
        built = verify(folder, plan.release.run_id)
        if built.findings:
            raise Refusal(*built.findings)
        extras.gate(folder)
        # Before the rename, so that no snapshot is there whose withdrawals are not remembered.
        if plan.withdrawals:
            plan.withdrawals.add(plan.release)
        if workspace.install(folder, final):
            return Publication(replace(built, path=final), True, plan.warnings, plan.from_registry)
    existing = _same_as_published(plan, description, digests)
    workspace.sync_name(final)
    return existing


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


def _describe(
    plan: PublicationPlan, extras: Extras, code: Path, config: Mapping[str, Any]
) -> Description:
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
        provenance=provenance.gather(code, config, release.references, plan.is_sheet),
        per_group=list(release.per_group),
        withdrawn=sorted(release.withdraw & membership.excluded),
        lineage=plan.lineage,
        warnings=plan.published_warnings,
        parity=extras.parity,
        terms=terms.of_release(release),
    )


def _same_as_published(
    plan: PublicationPlan, description: Description, digests: Mapping[str, str]
) -> Publication:
    final = plan.release.path
    existing = verify(final, plan.release.run_id)
    expected = "a run id that is new, or that has this very content and these terms"
    if existing.findings or existing.description is None:
        found = "something there that does not verify"
        taken = Finding("RUN_ID_TAKEN", str(final), expected, found, _NEW_RUN_ID)
        raise Refusal(taken, *existing.findings)
    is_earlier_format = existing.description.terms is None
    if is_earlier_format and _decide_alike(existing.manifest, plan):
        digests = {**digests, DISCOVERY: existing.files[DISCOVERY]}
    changes = vars(Changes.between(existing.files, digests))
    reasons = [f"{kind}: {listed(names)}" for kind, names in changes.items() if names]
    reasons += terms.differences(existing.description, description, final)
    if reasons:
        raise Refusal(
            Finding("RUN_ID_TAKEN", str(final), expected, "\n".join(reasons), _NEW_RUN_ID)
        )
    warnings = list(plan.warnings)
    if is_earlier_format:
        expected = "a snapshot that holds only what was chosen"
        found = "one of an earlier format, which by default held every column and key"
        remedy = "`filecontract publish --dry-run` shows what it holds. Publish under a new "
        remedy += "`run_id` to disclose less."
        warnings.append(
            Finding("RUN_ID_TAKEN", str(final), expected, found, remedy, severity="warning")
        )
    return Publication(existing, False, warnings, plan.from_registry)


def _decide_alike(old: Manifest | None, plan: PublicationPlan) -> bool:
    """Formats 1 and 2 have other digests and wording, and by default every column."""

    def decision(manifest: Manifest) -> object:
        return manifest.accepted, [(row.line, row.code) for row in manifest.rejected]

    if old is None or plan.manifest is None:
        return False
    shown = {name for row in plan.manifest.accepted for name in row.columns}
    hidden = {name for row in old.accepted for name in row.columns} - shown
    old = disclosure.of_manifest(old, plan.release, () if plan.release.columns else hidden)
    return decision(old) == decision(plan.manifest)
