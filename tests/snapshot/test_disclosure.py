"""A snapshot holds only what was chosen."""

import base64
import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import snakemake_filecontract as fc
from snakemake_filecontract.release import direct, steps
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.snapshot.disclosure import WITHHELD
from snakemake_filecontract.snapshot.workflow import Workflow

COLUMNS, KEYS = ("born", "name", "status"), ("linkage", "site")
SPELLINGS = (
    str,
    str.upper,
    lambda text: text[::-1],
    lambda text: text.replace(" ", "_"),
    lambda text: text.replace(" ", "")[:3] + "zq",
    lambda text: base64.b32encode(text.encode()).decode(),
)


def marker(*place):
    """Letters that no digest holds."""
    digest = hashlib.sha256(repr(place).encode()).hexdigest()
    letters = digest.translate(str.maketrans("0123456789abcdef", "ghjkmnpqrstvwxyz"))
    return f"{letters[:5]} {letters[5:9]}"


@settings(max_examples=20)
@given(
    columns=st.sets(st.sampled_from(COLUMNS)),
    keys=st.sets(st.sampled_from(KEYS)),
    withdraws=st.booleans(),
    is_old_record=st.booleans(),
    spelling=st.sampled_from(SPELLINGS),
)
def test_no_marker_that_was_not_chosen_is_in_the_snapshot(
    lab, columns, keys, withdraws, is_old_record, spelling
):
    samples = "s1", "s2", "no file"
    cells = {(sample, name): marker(sample, name) for sample in samples for name in COLUMNS}
    config = {key: {"deep": [marker(key)]} for key in KEYS}
    rows = [",".join([s, f"raw/{s}", *(cells[s, name] for name in COLUMNS)]) for s in samples]
    sheet = lab.write("s.csv", "\n".join([f"sample,path,{','.join(COLUMNS)}", *rows, ""]))
    values = [spelling(text) for text in (*cells.values(), *map(marker, KEYS))]
    written = {"params": {}, "expressions": {"given": "cells"}, "command": "tool {params.given}"}
    settings = {
        "params": {"given": dict(zip(values, values, strict=True))},
        "command": f"tool {' '.join(values)}",
        "written": None if is_old_record else written,
    }
    name = cells["s1", "name"]
    lab.make({f"by/{name}": "x"}, ["raw/s1"], wildcards={"name": name}, **settings)
    lab.call("s1", source=f"by/{name}", **settings)
    lab.call("s2", **settings)
    shutil.copy("s.csv", "copy")
    lab.make({"cut": cells["s1", "status"]}, ["copy"])
    lab.merge("out/s1", *(() if withdraws else ("s.csv", "cut")), **settings)
    release = {"run_id": "r1", "version": "1", "root": tempfile.mkdtemp(dir=lab.path)}
    release |= {"per_sample": "out/{sample}", "shared": "out/all", "references": "s.csv"}
    release |= {"columns": sorted(columns), "config_keys": sorted(keys)}
    release |= {"withdraw": {"s2": "no consent"} if withdraws else {}}
    discovery = {"registry": "s.csv", "on_reject": "record"}
    config["filecontract"] = {"discovery": discovery, "publish": release}
    file = lab.write("config.json", json.dumps(config))

    folder = direct.publish(Config.read(file), {}, file).snapshot.path
    own = (path for path in folder.rglob("*") if path.is_file() and "out" not in path.parts)
    text = "".join(path.read_text() for path in own)
    shown = ("s1",) if withdraws else ("s1", "s2")
    chosen = {cells[sample, name] for sample in shown for name in columns} | set(map(marker, keys))
    assert {m for m in (*cells.values(), *map(marker, KEYS)) if m in text} - {
        cells["no file", name] for name in COLUMNS if columns == set(COLUMNS)
    } == chosen
    assert {value for value in values if value in text} <= chosen
    for guessable in (sheet, Path("cut")):
        assert hashlib.sha256(guessable.read_bytes()).hexdigest() not in text


def test_columns_are_chosen_by_name(lab):
    lab.publish(columns=["Condition"])
    snapshot = fc.open_snapshot("publish", "r1")
    assert snapshot.accepted.records[0].columns == {"sample": "s1", "condition": "treated"}
    assert "Did you mean `born`" in lab.refusal(columns=["bron"])["COLUMN_MISSING"].remedy
    assert lab.warnings("r2", config_keys=["typo"])["CONFIG_INVALID"].found == "no typo"


@pytest.mark.parametrize(
    ("columns", "keys", "params", "command"),
    [
        ([], [], {}, "call {input}"),
        ([], ["q"], {"q": 20}, "call {input}"),
        ("all", "all", {"q": 20}, "call raw/s1"),
    ],
)
def test_a_value_is_filled_in_only_if_it_was_chosen(lab, columns, keys, params, command):
    lab.call("s1", command="call raw/s1")
    release = {"run_id": "r1", "version": "1", "shared": "out/s1"}
    release |= {"columns": columns, "config_keys": keys}
    section = {"discovery": {"registry": "s.csv"}, "publish": release}
    lab.write("c.json", json.dumps({"q": 20, "filecontract": section}))
    lab.project.cli("publish", "c.json")
    (job,) = lab.lineage().jobs.values()
    assert (job.params, job.command) == (params, command)


def test_a_preview_changes_nothing_and_is_what_the_publication_then_discloses(lab):
    outside = lab.write("../home/someone/genes", "genes").resolve()
    lab.merge(
        "s.csv",
        str(outside),
        written={"params": {"u": "https://lims.example/a"}, "expressions": {}, "command": None},
    )
    release = {"run_id": "r1", "version": "1", "shared": "out/all", "columns": "born"}
    section = {"discovery": {"registry": "s.csv"}, "publish": release | {"config_keys": "q"}}
    lab.write("c.json", json.dumps({"q": 20, "other": 1, "filecontract": section}))
    before = lab.project.tree()
    preview = lab.project.json("publish", "c.json", "--dry-run")
    assert lab.project.tree() == before
    assert (preview["columns"], preview["config_keys"]) == (["sample", "born"], ["q"])
    assert (preview["files"], preview["from_registry"]) == (
        ["discovery.json", "out/all"],
        ["out/all"],
    )
    assert "someone" in preview["users"]
    assert "lims.example" in preview["hosts"]
    assert {"raw/s1", "s.csv", str(outside)} <= set(preview["paths"])
    assert lab.project.json("publish", "c.json")["disclosed"].items() <= preview.items()


def test_warnings_are_stored_without_the_values_that_they_quote(lab):
    lab.publish()
    os.unlink("raw/s2")
    lab.publish("r2", exclude={"s1": "QC"})
    stored = {warning.code: warning for warning in fc.open_snapshot("publish", "r2").warnings}
    assert stored["EXCLUDED_SAMPLE_USED"].found == "these do: out/all"
    assert (stored["SOURCE_ARCHIVED"].line, stored["SOURCE_ARCHIVED"].found) == (
        3,
        "[not published]",
    )
    assert "Warning EXCLUDED_SAMPLE_USED at out/all" in lab.project.read("publish/r2/README.md")
    of_job = fc.Finding(
        "NOT_CHECKED", "out/s1", "its settings", "Ada -> Ben", "", severity="warning"
    )
    config = Config.parse({"publish": {"run_id": "r3", "version": "1", "shared": "out/s1"}})
    assert steps.publish_release(config, Workflow(findings=[of_job]), lab.path, {}).warnings == [
        of_job
    ]
    assert "with a warning: NOT_CHECKED out/s1" in lab.project.cli("verify", "publish/r3").stdout
    assert b"Ada" not in lab.published_bytes("r3")


def test_a_warning_about_the_contract_names_no_unpublished_file(lab):
    lab.project.contract("outputs: [{path: by/Ben_Ostrow, checks: [non_empty]}]")
    assert "Ostrow" in lab.warnings()["CONTRACT_ENTRY_UNUSED"].found
    (stored,) = fc.open_snapshot("publish", "r1").warnings
    assert (stored.place, stored.found, stored.remedy) == ("filecontract.yaml:1", WITHHELD, "")


def test_a_cell_that_a_rule_takes_from_the_registry_reaches_its_job_and_no_snapshot(lab):
    lab.project.snakefile("""
        import snakemake_filecontract as fc
        module filecontract:
            snakefile: fc.snakefile()
            config: {"discovery": {"registry": "s.csv"}}
        use rule * from filecontract as fc_*
        def born(wildcards):
            rows = fc.accepted(filecontract.checkpoints.discover).of(wildcards.sample).records
            return rows[0].columns["born"].replace("-", "")
        rule age:
            input: "raw/{sample}"
            output: "age/{sample}"
            params: born=born, unit="years"
            shell: "echo {params.born} > {output}"
    """)
    lab.project.run("age/s1")
    assert lab.project.read("age/s1") == "19610309"
    lab.publish(per_sample=[], shared=["age/s1"], references=[])
    (job,) = lab.lineage().jobs.values()
    assert (job.params, job.expressions) == ({"unit": "years"}, {"born": "born"})
    assert lab.published_bytes().count(b"19610309") == 1


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def test_an_undeclared_read_is_named_only_in_the_project_and_may_be_of_the_sheet(lab):
    lab.write("make.sh", "cat s.csv ../private linked | wc -l")
    lab.write("../private", "x"), os.symlink(lab.write("../elsewhere", "y").resolve(), "linked")
    lab.sh("bash make.sh > out/all", ["out/all"], ["ref"])
    assert lab.publish(per_sample=[]).disclosed.from_registry == ["out/all"]
    (job,) = lab.lineage().jobs.values()
    assert {r.path: r.sha256 for r in job.reads} == {"make.sh": sha256("make.sh"), "s.csv": None}
    unnamed = "private", "elsewhere", *map(sha256, ("../private", "linked", "s.csv"))
    assert [text for text in unnamed if text.encode() in lab.published_bytes()] == []
    assert f"wc ({sha256(shutil.which('wc'))[:12]})" in lab.project.read("publish/r1/README.md")
    assert list(lab.refusal(per_sample=[], withdraw={"s2": "asked"})) == ["WITHDRAWN_SAMPLE_USED"]


READS = {
    "declared": ("cat s.csv", ["s.csv"]),
    "undeclared": ("cat s.csv", []),
    "through a link": ("cat link", []),
    "a copy": ("cat copy", []),
    "a copy of an earlier state": ("cat earlier", ["earlier"]),
    "the manifest": ("cat state/discovery/manifest.json", []),
}


@pytest.mark.parametrize("way", READS)
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_release_of_files_knows_the_registry_however_it_was_read(lab, way, is_lost):
    release = {"run_id": "r1", "version": "1"}
    config = {"artifacts": "state", "discovery": {"registry": "s.csv"}, "publish": release}
    fc.publish(config)
    shutil.copy("s.csv", "earlier")
    lab.edit_sheet("treated", "control")
    fc.publish(config)
    shutil.copy("s.csv", "copy"), os.symlink("s.csv", "link")
    command, inputs = READS[way]
    lab.sh(f"{command} | wc -l > count", ["count"], inputs)
    digests = list(map(sha256, ("s.csv", "earlier", "state/discovery/manifest.json")))
    if is_lost:
        shutil.rmtree("state")
    paper = {"version": "1", "shared": "count"}
    assert fc.publish({"publish": {"run_id": "paper", **paper}}).disclosed.from_registry == [
        "count"
    ]
    assert [digest for digest in digests if digest.encode() in lab.published_bytes("paper")] == []
    fc.publish(config | {"publish": {"run_id": "r2", "version": "1", "withdraw": {"s2": "asked"}}})
    if is_lost:
        shutil.rmtree("state")
    with pytest.raises(fc.Refusal, match="WITHDRAWN_SAMPLE_USED count"):
        fc.publish({"publish": {"run_id": "revised", **paper}})


def test_what_discovery_and_the_snakefile_read_gives_nothing_away(lab):
    lab.project.snakefile("""
        import snakemake_filecontract as fc
        configfile: "c.yaml"
        DOSES = open("doses.txt").read()
        module filecontract:
            snakefile: fc.snakefile()
            config: {"discovery": {"registry": "s.csv", "on_reject": "record"}}
        use rule * from filecontract as fc_*
        rule count:
            input: "artifacts/discovery/manifest.json", "doses.txt"
            output: "count"
            shell: "cat {input} c.yaml | wc -l > {output}"
    """)
    lab.write("c.yaml", "pin: 4711"), lab.write("doses.txt", "s1 5mg")
    lab.write("raw/Ada_Quill.gz", "no gzip")
    lab.write("s.csv", lab.project.read("s.csv") + "\ns3,raw/Ada_Quill.gz,,\n")
    lab.project.run("count")
    lab.project.cli("publish", "--run-id", "paper", "count")
    files = "c.yaml", "doses.txt", "s.csv", "artifacts/discovery/manifest.json"
    published = lab.published_bytes("paper").decode()
    assert [text for text in ("Quill", *map(sha256, files)) if text in published] == []
    assert "c.yaml" in published
