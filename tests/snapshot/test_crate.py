"""The RO-Crate, as the library and the validator of RO-Crate see it."""

import hashlib
import json
import shutil

import pytest
from harness import ROOT
from rocrate.rocrate import ROCrate
from tampering import unlock

from snakemake_filecontract.release import steps
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.snapshot.workflow import Workflow

PROCESS, WORKFLOW = (f"https://w3id.org/ro/wfrun/{name}/0.5" for name in ("process", "workflow"))
VALIDATOR = ROOT / ".venv-crate"
AUTHORS = ["A lab", {"name": "An author", "orcid": "https://orcid.org/0000-0000-0000-0000"}]


def publish(lab, **options):
    lab.write("Snakefile", "rule all: ..."), lab.write("out/a b%.vcf.txt", "by hand")
    config = Config.parse({"publish": {"run_id": "r1", "version": "1", **options}})
    steps.publish_release(config, Workflow(), lab.path / "Snakefile", {})
    return lab.path / "publish/r1"


def test_it_opens_in_the_library(lab):
    crate = ROCrate(publish(lab, shared=["out", "Snakefile"], license="cc0-1.0", authors=AUTHORS))
    assert crate.license.id == "https://spdx.org/licenses/CC0-1.0"
    assert [author["name"] for author in crate.root_dataset["author"]] == ["A lab", "An author"]
    assert crate.mainEntity["programmingLanguage"]["name"] == "Snakemake"
    actions = {action["name"]: action for action in crate.get_by_type("CreateAction")}
    call, merge = actions["call sample=s1"], actions["merge"]
    assert [entity["name"] for entity in call["object"]] == ["raw/s1", "ref", "q"]
    assert call["result"][0] in merge["object"]
    (run,) = (action for action in actions.values() if action["instrument"] is crate.mainEntity)
    assert merge["result"][0] in run["result"]
    formats = [file["encodingFormat"] for file in crate.data_entities]
    assert sorted(formats) == [*["application/octet-stream"] * 3, *["text/plain"] * 2]
    for file in crate.data_entities:
        assert hashlib.sha256(file.source.read_bytes()).hexdigest() == file["sha256"]


@pytest.mark.skipif(not VALIDATOR.is_dir(), reason="needs `make .venv-crate/.ready`")
@pytest.mark.parametrize(
    ("options", "claimed", "profile"),
    [
        ({"shared": "out"}, {PROCESS}, "process-run-crate"),
        (
            {"shared": ["out", "Snakefile"], "license": "Ask us", "authors": AUTHORS},
            {PROCESS, WORKFLOW},
            "workflow-run-crate",
        ),
    ],
)
def test_the_validator_passes_each_profile_that_it_claims(lab, options, claimed, profile):
    folder = unlock(shutil.copytree(publish(lab, **options), lab.path / "copy"))
    crate = json.loads((folder / "ro-crate-metadata.json").read_text())
    assert {one["@id"] for one in crate["@graph"][1]["conformsTo"]} & {PROCESS, WORKFLOW} == claimed
    # The validator would download the context, so the library's copy is put in its place.
    (file,) = VALIDATOR.glob("lib/*/site-packages/rocrate/data/ro-crate.jsonld")
    context = json.loads(file.read_text())
    assert context["@id"] == crate["@context"][0]
    crate["@context"][0] = context["@context"]
    (folder / "ro-crate-metadata.json").write_text(json.dumps(crate))
    offline = "--offline", "--cache-path", lab.path / "cache", "--skip-availability-check"
    report = "--output-format", "json", "--output-file", "report.json"
    command = VALIDATOR / "bin/rocrate-validator", "-y", "validate", "--profile-identifier", profile
    lab.project.call([*command, *offline, *report, folder])
    result = json.loads(lab.project.read("report.json"))
    assert (result["passed"], result["issues"]) == (True, [])
