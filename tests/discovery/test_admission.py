import gzip
import hashlib
import os
from pathlib import Path

import pytest

import snakemake_filecontract as fc
from snakemake_filecontract.discovery import discover as discovery
from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.lineage import digests
from snakemake_filecontract.release.steps import write_manifest

ROWS = {
    "good,L1,1,2": None,
    "good,L2,3,": None,
    "../up,,4,": "BAD_ID",
    "a b,,5,": "BAD_ID",
    ",,6,": "BAD_ID",
    "slash,1/2,7,": "BAD_ID",
    "twice,L1,8,": "DUPLICATE_ID",
    "twice,L1,9,": "DUPLICATE_ID",
    "Case,L1,10,": "DUPLICATE_ID",
    "case,L2,11,": "DUPLICATE_ID",
    "one,,12,": "DUPLICATE_FILE",
    "other,,link,": "DUPLICATE_FILE",
    "itself,,13,13": "DUPLICATE_FILE",
    "late,L1,14,absent": "FILE_MISSING",
    "late,L2,15,": "SIBLING_REJECTED",
    "blank,,,": "FILE_MISSING",
    "lonely,,,16": "MATE_MISSING",
    "cut,,cut.gz,": "FILE_INVALID",
    "short,,empty.txt,": "FILE_INVALID",
    "folder,,.,": "FILE_INVALID",
    "wide,,17,,surplus": "ROW_RAGGED",
}


@pytest.fixture
def mixed(here):
    for number in range(1, 18):
        here.write(str(number), "reads")
    (here / "link").symlink_to("12")
    here.write("cut.gz", gzip.compress(b"reads")[:-1])
    here.write("empty.txt")
    here.contract('outputs: [{path: "{any}.txt", checks: [non_empty]}]')
    here.write("r.csv", "\n".join(["sample,unit,fastq_1,fastq_2", *ROWS]))
    return here


def test_every_row_is_accepted_or_rejected_by_a_named_rule(mixed):
    manifest = mixed.json("discover", "r.csv", "--on-reject", "record")
    codes = {row["line"]: row.get("code") for row in manifest["accepted"] + manifest["rejected"]}
    assert codes == dict(enumerate(ROWS.values(), 2))
    first = manifest["accepted"][0]
    assert first["columns"] == {"sample": "good", "unit": "L1", "fastq_1": "1", "fastq_2": "2"}
    assert [file["sha256"] for file in first["files"]] == [hashlib.sha256(b"reads").hexdigest()] * 2
    assert (
        manifest["registry"]["sha256"] == hashlib.sha256((mixed / "r.csv").read_bytes()).hexdigest()
    )


def test_by_default_a_rejection_stops_with_all_findings(mixed):
    printed = mixed.cli("discover", "r.csv", "--output", "m.json", code=1).stderr
    for line, code in enumerate(ROWS.values(), 2):
        assert code is None or f"{code} r.csv:{line}" in printed
    assert not (mixed / "m.json").exists()


def test_the_same_inputs_give_the_same_bytes(mixed):
    for name in ("a/m.json", "b/m.json"):
        mixed.cli("discover", "r.csv", "--on-reject", "record", "--output", name)
        os.utime(mixed / "1", (1e9, 1e9))
        with (mixed / "filecontract.yaml").open("a") as contract:
            contract.write("\n# a comment is no change of policy")
    assert (mixed / "a/m.json").read_bytes() == (mixed / "b/m.json").read_bytes()


def test_stray_files_and_expected_jobs_can_be_shown(here):
    here.write("in/a"), here.write("in/stray"), here.write("r.tsv", "sample\tpath\na\tin/a\n")
    shown = here.json("discover", "r.tsv", "--expand", "out/{sample}.bam", "--unregistered")
    assert shown["unregistered"] == ["in/stray"]
    assert shown["targets"] == {"out/{sample}.bam": ["out/a.bam"]}


def test_a_schema_checks_the_other_columns(here):
    here.write("r.csv", "sample,Age,site\na,31,north\nb,old,north\nc,31,\nd,-1,north\n")
    properties = {"age": {"type": "integer", "minimum": 0}, "site": {"enum": ["north"]}}
    schema = {"properties": properties, "required": ["site"], "additionalProperties": False}
    manifest = fc.discover("r.csv", files=[], schema=schema, on_reject="record")
    assert manifest.samples == ["a"]
    assert [row.code for row in manifest.rejected] == ["SCHEMA_VIOLATION"] * 3


def test_a_source_is_hashed_again_only_if_it_changed_whatever_its_time(here, monkeypatch):
    hashed = []
    sha256 = digests.hash_file
    monkeypatch.setattr(digests, "hash_file", lambda p: hashed.append(Path(p).name) or sha256(p))
    source = here.write("a", "one")
    here.write("r.csv", "sample,path\ns,a\n")
    policy, manifest, state = Policy(Path("r.csv")), Path("m.json"), Path("state.json")
    for _ in range(2):
        write_manifest(policy, manifest, state)
    assert hashed.count("a") == 1
    assert discovery.is_current(discovery.Survey.take(policy), manifest, Bindings.load(state))
    before = source.stat()
    source.write_text("two")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not discovery.is_current(discovery.Survey.take(policy), manifest, Bindings.load(state))
    (record,) = write_manifest(policy, manifest, state).manifest.accepted
    assert record.files[0].sha256 == hashlib.sha256(b"two").hexdigest()
