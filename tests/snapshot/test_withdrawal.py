"""A withdrawal holds."""

import shutil
import tempfile

import pytest
from tampering import unlock

import snakemake_filecontract as fc
from snakemake_filecontract.lineage.job import Input, Role
from snakemake_filecontract.release import direct, steps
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


@pytest.mark.parametrize("root", ["publish/journal", "elsewhere"])
def test_a_withdrawal_holds_in_the_projects_other_roots(lab, root):
    lab.publish(shared=[], **WITHDRAW)
    assert "WITHDRAWN_SAMPLE_USED" in lab.refusal(root=root, shared=[])
    lab.publish(root=root, shared=[], reinstate={"s2": "consent again"})


def test_a_copy_of_a_withdrawn_result_is_told_by_its_digest(lab):
    lab.make({"out/s2": "x" * 64}, ["raw/s2"], wildcards={"sample": "s2"})
    shutil.copy("out/s2", "supplement")
    errors = lab.refusal(shared=["supplement"], **WITHDRAW)
    assert errors["WITHDRAWN_SAMPLE_USED"].path == "supplement"


def test_a_mistyped_withdrawal_gets_the_nearest_id(lab):
    assert "`s2`" in lab.refusal(withdraw={"S2": "no consent"})["EXCLUSION_UNKNOWN"].remedy


def test_an_excluded_sample_in_an_aggregate_gets_a_warning(lab):
    assert lab.warnings(exclude={"s2": "QC"})["EXCLUDED_SAMPLE_USED"].path == "out/all"


def test_no_cell_of_a_withdrawn_sample_is_published(lab):
    lab.merge("out/s1", params={"born": {"s1": "1961-03-09", "s2": "1977-11-23"}})
    assert not lab.warnings(columns="all", config_keys="all", **WITHDRAW)
    published = lab.published_bytes()
    assert b"1961-03-09" in published
    assert [cell for cell in (b"1977-11-23", b"control", b"raw/s2") if cell in published] == []
    assert "Withdrawn: s2 (no consent)" in lab.project.cli("verify", "publish/r1").stdout
    assert lab.refusal(shared=["s.csv"], **WITHDRAW)["WITHDRAWN_SAMPLE_USED"].path == "s.csv"
    assert lab.refusal(references=["raw"], **WITHDRAW)["WITHDRAWN_SAMPLE_USED"].path == "raw/s2"


def test_a_withdrawn_sample_whose_files_are_gone_leaves_no_cell_either(lab):
    (lab.path / "raw/s2").unlink()
    lab.publish(discovery={"on_reject": "record"}, columns="all", shared=[], **WITHDRAW)
    assert b"1977-11-23" not in lab.published_bytes()


def test_a_root_remembers_a_withdrawal_until_it_is_lifted(lab):
    lab.publish("r1", shared=[])
    lab.publish("r2", shared=[], **WITHDRAW)
    listed = lab.project.json("list")["snapshots"]
    assert {one["run_id"]: one["withdrawn"] for one in listed} == {"r1": ["s2"], "r2": []}
    assert "holds withdrawn: s2" in lab.project.cli("list").stdout
    (lab.path / "publish/withdrawals.json").rename("lost")
    assert "as in a configuration of r2" in lab.refusal(shared=[])["WITHDRAWN_SAMPLE_USED"].expected
    (lab.path / "lost").rename("publish/withdrawals.json")
    shutil.rmtree(unlock(lab.path / "publish/r2"))
    assert list(lab.refusal(shared=[], exclude={"s2": "QC"})) == ["WITHDRAWN_SAMPLE_USED"]
    said = lab.project.cli("publish", "--run-id", "paper", "out/all", code=1).stderr
    assert "WITHDRAWN_SAMPLE_USED out/all" in said
    assert list(lab.refusal(reinstate={"s2": "consent"}, **WITHDRAW)) == ["CONFIG_INVALID"]
    lab.publish("r3", reinstate={"s2": "consent given again"})
    assert "out/s2" in lab.publish("r4").snapshot.files


@pytest.mark.parametrize("code", ["WITHDRAWN_SAMPLE_USED", "RUN_ID_TAKEN", "FILE_MISSING"])
def test_a_withdrawal_holds_though_its_own_release_was_refused(lab, code):
    lab.publish()
    if code == "FILE_MISSING":  # Discovery refuses.
        lab.edit_sheet("raw/s1", "raw/none")
    with pytest.raises(fc.Refusal, match=code):
        lab.publish(shared=[] if code == "RUN_ID_TAKEN" else ["out/all"], **WITHDRAW)
    lab.edit_sheet("raw/none", "raw/s1")
    assert "WITHDRAWN_SAMPLE_USED" in lab.refusal(shared=[])


def test_neither_a_preview_nor_a_mistyped_id_is_remembered(lab):
    release = {"run_id": "r1", "version": "1", **WITHDRAW}
    direct.preview(Config.parse({"discovery": {"registry": "s.csv"}, "publish": release}), {})
    for _ in range(2):
        assert list(lab.refusal(withdraw={"S22": "asked"})) == ["EXCLUSION_UNKNOWN"]
    assert not (lab.path / "publish").exists()


def test_a_remembered_withdrawal_needs_no_repeating_once_the_row_is_deleted(lab):
    lab.publish(shared=[], **WITHDRAW)
    lab.edit_sheet("s2,raw/s2,1977-11-23,control", "")
    shutil.rmtree(lab.path / "artifacts")
    assert lab.refusal()["WITHDRAWN_SAMPLE_USED"].path == "out/all"
    assert lab.publish("r2", shared=[]).is_new
    assert lab.publish("r3", shared=[], **WITHDRAW).is_new


@pytest.mark.parametrize("read", ["s.csv", "copy.csv", "artifacts/discovery/manifest.json"])
def test_a_result_of_a_sheet_with_the_withdrawn_row_is_refused_until_that_is_deleted(lab, read):
    def rebuild():
        lab.publish("before", shared=[], root=tempfile.mkdtemp(dir=lab.path))
        shutil.copy("s.csv", "copy.csv")
        lab.make({"cut": "rows"}, [read])
        lab.merge("cut")

    rebuild()
    assert "of a sheet that has s2" in lab.refusal(**WITHDRAW)["WITHDRAWN_SAMPLE_USED"].found
    lab.edit_sheet("\ns2,", "\n#s2,")
    rebuild()
    assert list(lab.refusal(**WITHDRAW)) == ["WITHDRAWN_SAMPLE_USED"]
    lab.edit_sheet("#s2,raw/s2,1977-11-23,control", "")
    rebuild()
    assert lab.publish(**WITHDRAW).is_new


def test_a_row_that_no_lineage_shows_is_found_in_the_result(lab):
    lab.make({"out/all": "s1\ttreated\ns22\tcontrol\ns2\t1977-11-23\n"})
    assert lab.refusal(**WITHDRAW)["WITHDRAWN_SAMPLE_USED"].place == "out/all:3"
    lab.make({"out/all": "s1\ttreated\ns22\tcontrol\ns2 was withdrawn\n"})
    assert lab.publish(**WITHDRAW).is_new


def test_a_result_of_an_earlier_sheet_is_refused_though_it_is_not_stale(lab):
    lab.publish()
    lab.make({"out/all": "rows"}, [Input("s.csv", Role.ANCIENT)])
    lab.edit_sheet("s2,raw/s2,1977-11-23,control", "")
    assert "earlier state" in lab.refusal(**WITHDRAW)["WITHDRAWN_SAMPLE_USED"].found


@pytest.mark.parametrize("lost", ["artifacts", ".snakemake", "nothing"])
def test_a_shared_folder_holds_no_result_of_a_sample_whose_row_is_deleted(lab, lost):
    lab.merge("out/s1")
    lab.publish()
    lab.edit_sheet("s2,raw/s2,1977-11-23,control", "")
    shutil.rmtree(lab.path / lost, ignore_errors=True)
    assert lab.refusal(shared=["out"])["REMOVED_SAMPLE_USED"].found == "these do: out/s2"
    assert "EXCLUDED_SAMPLE_USED" in lab.warnings("r2", shared=["out"], exclude={"s2": "control"})
    (lab.path / "out/s2").unlink()
    assert lab.publish("r3", shared=["out"]).is_new


RELEASE = (
    "filecontract:\n  discovery: {registry: s.csv}\n  publish:\n    run_id: r1\n    version: a\n"
)


@pytest.mark.parametrize(
    "stray",
    ["withdraw: {s2: asked}", "withdrawn: [s2]", "a: {Withdraw: s2}", "withdraw: s9, s2:asked"],
)
def test_a_withdrawal_beside_the_modules_section_is_refused(lab, stray):
    lab.write("c.yaml", f"{RELEASE}{stray}\n")
    assert "WITHDRAWN_SAMPLE_USED c.yaml:6" in lab.project.cli("publish", "c.yaml", code=1).stderr
    lab.write(
        "c.yaml",
        f"{RELEASE}    withdraw: {{s2: asked}}\n{stray}\nwithdrawals: [other]\nwithdrawal: [s1]",
    )
    lab.project.cli("publish", "c.yaml")


def test_a_withdrawal_that_a_second_key_hides_from_snakemake_is_refused(lab):
    lab.project.snakefile("""
        import snakemake_filecontract as fc
        configfile: "c.yaml"
        module filecontract:
            snakefile: fc.snakefile()
            config: config["filecontract"]
        use rule * from filecontract as fc_*
    """)
    lab.write("c.yaml", f"{RELEASE}    withdraw: {{s1: asked}}\n")
    assert "Columns of the registry: sample\n" in lab.project.run("fc_publish")
    lab.write("c.yaml", f"{RELEASE}    withdraw: {{s2: asked}}\n    withdraw: {{s1: asked}}\n")
    assert "WITHDRAWN_SAMPLE_USED c.yaml:6" in lab.project.fail("fc_publish")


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
