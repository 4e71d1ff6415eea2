"""Withdrawn samples, and the columns that are published."""

import shutil

import pytest

import snakemake_filecontract as fc
from snakemake_filecontract.release import steps
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.snapshot.workflow import PlannedJob, Workflow

WITHDRAW = {"withdraw": {"s2": "no consent"}}


def through_a_deleted_file(lab):
    lab.make({"between": "x"}, ["raw/s2"])
    lab.merge("between")
    (lab.path / "between").unlink()


def through_a_copy(lab):
    shutil.copy("raw/s2", "copy")
    lab.merge("copy")


def after_its_row_is_deleted(lab):
    lab.publish()
    lab.edit_sheet("s2,raw/s2,1977-11-23,control", "")


def through_an_undeclared_source(lab):
    lab.make({"between": "x"}, wildcards={"sample": "s2"})
    lab.merge("between")


@pytest.mark.parametrize(
    "use",
    [
        lambda lab: None,
        through_a_deleted_file,
        through_a_copy,
        after_its_row_is_deleted,
        through_an_undeclared_source,
        lambda lab: lab.make({"out/all": "x"}, ["raw"]),
    ],
    ids=["directly", "temp", "copy", "row deleted", "wildcard", "folder"],
)
def test_nothing_may_derive_from_a_withdrawn_sample(lab, use):
    use(lab)
    errors = lab.refusal(**WITHDRAW)
    assert [(code, f.path) for code, f in errors.items()] == [("WITHDRAWN_SAMPLE_USED", "out/all")]


def test_an_excluded_sample_in_an_aggregate_gets_a_warning(lab):
    assert lab.warnings(exclude={"s2": "QC"})["EXCLUDED_SAMPLE_USED"].path == "out/all"


def test_no_cell_of_a_withdrawn_sample_is_published(lab):
    lab.merge("out/s1", params={"born": {"s1": "1961-03-09", "s2": "1977-11-23"}})
    assert not lab.warnings(**WITHDRAW)
    published = lab.published_bytes()
    assert b"1961-03-09" in published
    assert [cell for cell in (b"1977-11-23", b"control", b"raw/s2") if cell in published] == []
    assert "Withdrawn: s2 (no consent)" in lab.project.cli("verify", "publish/r1").stdout
    assert lab.refusal(shared=["s.csv"], **WITHDRAW)["WITHDRAWN_SAMPLE_USED"].path == "s.csv"


def test_a_withdrawn_sample_whose_files_are_gone_leaves_no_cell_either(lab):
    (lab.path / "raw/s2").unlink()
    lab.publish(discovery={"on_reject": "record"}, shared=[], **WITHDRAW)
    assert b"1977-11-23" not in lab.published_bytes()


def test_only_the_chosen_columns_are_published_also_in_commands(lab):
    lab.call("s1", command="age --born=1961-03-09 --as treated")
    lab.publish(columns=["Condition"], shared=[])
    snapshot = fc.open_snapshot("publish", "r1")
    assert snapshot.accepted.records[0].columns == {"sample": "s1", "condition": "treated"}
    assert b"age --born=[redacted] --as treated" in lab.published_bytes()
    assert b"1961-03-09" not in lab.published_bytes()
    assert "Did you mean `born`" in lab.refusal(columns=["bron"])["COLUMN_MISSING"].remedy


@pytest.mark.parametrize(
    ("inputs", "has_metadata", "is_planned", "is_refused"),
    [
        ([0, 1], True, True, True),
        ([0], True, True, False),
        ([0], False, True, True),
        ([0], True, False, True),
    ],
)
def test_without_records_only_the_plan_can_clear_an_aggregate(
    lab, inputs, has_metadata, is_planned, is_refused
):
    shutil.rmtree(lab.path / ".snakemake")
    jobs = [PlannedJob("call", {"sample": s}, [], [f"out/{s}"], [], False) for s in ("s1", "s2")]
    jobs.append(PlannedJob("merge", {}, [], ["out/all"], inputs, False))
    workflow = Workflow({"out/all": "merge"} if has_metadata else {}, jobs if is_planned else ())
    release = {"run_id": "r1", "version": "1", "shared": ["out/all"], **WITHDRAW}
    config = Config.parse({"discovery": {"registry": "s.csv"}, "publish": release})
    steps.write_manifest(config.policy, config.manifest, config.bindings)
    if is_refused:
        with pytest.raises(fc.Refusal, match="WITHDRAWN_SAMPLE_USED"):
            steps.publish_release(config, workflow, lab.path, {})
    else:
        assert steps.publish_release(config, workflow, lab.path, {}).warnings == []
