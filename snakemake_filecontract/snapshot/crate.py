"""A snapshot's lineage as an RO-Crate, whose root is the snapshot's folder."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from snakemake_filecontract import stored
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.description import Description
from snakemake_filecontract.snapshot.lineage import Lineage, LineageFile, LineageJob, LineageState
from snakemake_filecontract.snapshot.media_types import media_type

Entity = dict[str, Any]

_RO_CRATE = "https://w3id.org/ro/crate/1.1"
_PROCESS_RUN = "https://w3id.org/ro/wfrun/process/0.5", "Process Run Crate"
_WORKFLOW_RUN = "https://w3id.org/ro/wfrun/workflow/0.5", "Workflow Run Crate"
_WORKFLOW = "https://w3id.org/workflowhub/workflow-ro-crate/1.0", "Workflow RO-Crate"
_SNAKEMAKE = "https://w3id.org/workflowhub/workflow-ro-crate#snakemake"
_STATES = {
    LineageState.UNRECORDED: "Unrecorded: no record says what made it.",
    LineageState.EDITED: "Edited by hand after its job.",
    LineageState.SOURCE: "A source that the registry names.",
}


def to_bytes(description: Description, digests: Mapping[str, str]) -> bytes:
    crate = _Crate(description, digests)
    actions = [crate.action(id_, job) for id_, job in crate.lineage.jobs.items()]
    workflow = crate.workflow()
    profiles = [_PROCESS_RUN] if actions or workflow else []
    profiles += [_WORKFLOW_RUN, _WORKFLOW] if workflow else []
    terms = description.terms or {}
    authors = enumerate(terms.get("authors", ()), 1)
    root = {
        "@id": "./",
        "@type": "Dataset",
        "name": f"{description.run_id}, version {description.version}",
        "description": f"The results of a Snakemake workflow. See {bag.DESCRIPTION}.",
        "identifier": description.run_id,
        "version": description.version,
        "datePublished": description.provenance.get("published_at"),
        "license": {"@id": crate.add(_licence(terms.get("license")))},
        "author": _links(crate.add(_person(*author)) for author in authors),
        "conformsTo": _links(crate.add(_profile(*profile)) for profile in profiles),
        "hasPart": _links(crate.parts),
        "mainEntity": workflow and {"@id": workflow},
        "mentions": _links([*([crate.run(workflow)] if workflow else []), *actions]),
    }
    descriptor = {
        "@id": bag.CRATE,
        "@type": "CreativeWork",
        "about": {"@id": "./"},
        "conformsTo": _links([_RO_CRATE, *([_WORKFLOW[0]] if workflow else [])]),
    }
    return stored.to_bytes(
        {
            "@context": [f"{_RO_CRATE}/context", {"sha256": "http://schema.org/sha256"}],
            "@graph": [descriptor, _filled(root), *crate.entities.values()],
        }
    )


class _Crate:
    def __init__(self, description: Description, digests: Mapping[str, str]) -> None:
        self.lineage = description.lineage or Lineage()
        self.entities: dict[str, Entity] = {}
        self._provenance = description.provenance
        self._published: dict[tuple[str, str | None], str] = {}
        self.parts = [self._part(name, digests[name]) for name in sorted(digests)]
        self._results: dict[str | None, dict[str, None]] = {}
        inputs = [read for job in self.lineage.jobs.values() for read in job.all_inputs]
        for file in (*self.lineage.files.values(), *inputs):
            self._results.setdefault(file.job, {})[self._file(file)] = None
        self._raw = [self._file(read) for read in inputs if not read.job]

    def add(self, entity: Entity) -> str:
        self.entities.setdefault(entity["@id"], _filled(entity))
        return str(entity["@id"])

    def _part(self, name: str, sha256: str) -> str:
        file = self.lineage.files.get(name)
        id_ = self._published[file.path if file else name, sha256] = f"{bag.PAYLOAD}/{_url(name)}"
        about = file and _STATES.get(file.state)
        return self.add(
            {
                "@id": id_,
                "@type": "File",
                "name": name,
                "encodingFormat": media_type(name),
                "sha256": sha256,
                "description": about,
            }
        )

    def _file(self, file: LineageFile) -> str:
        """One that was not published is described, but is no part of the crate."""
        return self._published.get((file.path, file.sha256)) or self.add(
            {
                "@id": f"#file/{file.sha256}/{_url(file.path)}",
                "@type": "CreativeWork",
                "name": file.path,
                "sha256": file.sha256,
                "description": _STATES.get(file.state),
            }
        )

    def action(self, id_: str, job: LineageJob) -> str:
        return self.add(
            {
                "@id": f"#job/{id_}",
                "@type": "CreateAction",
                "name": job.name,
                "description": job.command,
                "instrument": {"@id": self._rule(job)},
                "startTime": job.started_at,
                "endTime": job.made_at,
                "object": _links([*map(self._file, job.all_inputs), *self._values(id_, job)]),
                "result": _links(self._results.get(id_, ())),
            }
        )

    def _rule(self, job: LineageJob) -> str:
        variant = stored.digest_of([job.script, job.software, job.programs])[:12]
        return self.add(
            {
                "@id": f"#rule/{_url(job.rule)}/{variant}",
                "@type": "SoftwareApplication",
                "name": job.rule,
                "description": job.script and f"{job.script['path']} ({job.script['sha256']})",
                "softwareRequirements": [
                    *(f"{kind}: {_text(value)}" for kind, value in job.software.items()),
                    *self.lineage.programs_of(job),
                ],
            }
        )

    def _values(self, owner: str, job: LineageJob) -> Iterator[str]:
        facts = {name: {"value": _text(value)} for name, value in job.params.items()}
        facts |= {n: {"description": f"Written as: {text}"} for n, text in job.expressions.items()}
        for name, fact in facts.items():
            id_ = f"#value/{owner}/{_url(name)}"
            yield self.add({"@id": id_, "@type": "PropertyValue", "name": name, **fact})

    def workflow(self) -> str | None:
        """The profiles of workflows require the Snakefile itself, which is published if chosen."""
        snakefile = self._provenance.get("snakefile")
        if not (id_ := snakefile and self._published.get((snakefile["path"], snakefile["sha256"]))):
            return None
        language = {
            "@id": _SNAKEMAKE,
            "@type": "ComputerLanguage",
            "name": "Snakemake",
            "url": {"@id": "https://snakemake.readthedocs.io"},
            "version": self._provenance["software"].get("snakemake"),
        }
        self.entities[id_] |= _filled(
            {
                "@type": ["File", "SoftwareSourceCode", "ComputationalWorkflow"],
                "encodingFormat": "text/plain",
                "version": self._provenance["code"]["revision"],
                "programmingLanguage": {"@id": self.add(language)},
            }
        )
        return str(id_)

    def run(self, workflow: str) -> str:
        """The jobs may be of several invocations of Snakemake; this is all of them together."""
        jobs, files = self.lineage.jobs.values(), self.lineage.files.values()
        return self.add(
            {
                "@id": "#run",
                "@type": "CreateAction",
                "name": "The recorded jobs of the workflow",
                "instrument": {"@id": workflow},
                "startTime": min((job.started_at for job in jobs), default=None),
                "endTime": max((job.made_at for job in jobs), default=None),
                "object": _links(dict.fromkeys(self._raw)),
                "result": _links(self._file(f) for f in files if f.state is LineageState.RECORDED),
            }
        )


def _licence(text: str | None) -> Entity:
    id_ = "#license"
    if text and re.fullmatch(r"https?://[\w./%~+=?&#:-]+", text):
        id_ = text
    elif text and re.fullmatch(r"[\w.-]+", text) and not text.lower().startswith("licenseref-"):
        with suppress(InvalidLicenseExpression):
            id_ = f"https://spdx.org/licenses/{canonicalize_license_expression(text)}"
    return {"@id": id_, "@type": "CreativeWork", "name": text or "No licence is stated."}


def _person(number: int, author: Mapping[str, str]) -> Entity:
    return {
        "@id": author.get("orcid", f"#author/{number}"),
        "@type": "Person",
        "name": author["name"],
    }


def _profile(id_: str, name: str) -> Entity:
    return {"@id": id_, "@type": "CreativeWork", "name": name, "version": id_.rpartition("/")[2]}


def _links(ids: Iterable[str]) -> list[Entity]:
    return [{"@id": id_} for id_ in ids]


def _filled(entity: Entity) -> Entity:
    return {name: value for name, value in entity.items() if value not in (None, [])}


def _url(text: str) -> str:
    return quote(text, errors="backslashreplace")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
