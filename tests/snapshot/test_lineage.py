"""Publication rests on records, and a snapshot carries them."""

import hashlib
import json
import os
import shutil
import time

import pytest
from lineage.bench import attempt, job
from tampering import reseal, unlock

import snakemake_filecontract as fc
from snakemake_filecontract.lineage import reruns
from snakemake_filecontract.lineage.adoption import adopt
from snakemake_filecontract.lineage.job import Input, Role
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.versions import record_edit
from snakemake_filecontract.observation.config_keys import digest_of_key
from snakemake_filecontract.observation.seen import Observation
from snakemake_filecontract.snapshot.lineage import LineageState
from snakemake_filecontract.values import portable_digest


def replace_under_an_old_time(lab, name, text="other bytes"):
    os.utime(lab.write(name, text), (0, 0))


def test_a_snapshot_leads_from_each_file_to_its_sources(lab):
    assert lab.publish().warnings == []
    lineage = lab.lineage()
    merge = lineage.jobs[lineage.files["out/all"].job]
    call = lineage.jobs[merge.inputs[1].job]
    assert (merge.rule, call.wildcards, call.command) == ("merge", {"sample": "s2"}, "call {input}")
    source = call.inputs[0]
    assert (source.path, source.state) == ("raw/s2", "source")
    assert source.sha256 == hashlib.sha256(b"raw/s2 v1;").hexdigest()


@pytest.mark.parametrize("name", ["raw/s2", "ref"])
def test_a_result_of_other_inputs_is_refused_whatever_their_times(lab, name):
    replace_under_an_old_time(lab, name)
    errors = lab.refusal()
    assert list(errors) == ["STALE_RESULT"]
    assert f"{name} has changed since out/s2 was made" in errors["STALE_RESULT"].found


def test_an_aggregate_of_earlier_results_is_refused(lab):
    lab.call("s1", quality=30)
    assert lab.refusal()["STALE_RESULT"].path == "out/all"


def test_an_ancient_reference_counts_once_the_provenance_names_it(lab):
    lab.make({"out/all": "a"}, [Input("genes", Role.ANCIENT), "out/s1"])
    lab.write("genes", "one")
    lab.make({"out/all": "b"}, [Input("genes", Role.ANCIENT), "out/s1"])
    lab.write("genes", "two")
    assert "genes has changed" in lab.refusal(references=["genes"])["STALE_RESULT"].found
    assert lab.publish().is_new


def test_a_reference_that_no_job_declared_is_marked(lab):
    lab.write("other", "genome")
    assert lab.warnings(references=["ref", "other"])["NOT_CHECKED"].path == "other"
    assert lab.lineage().undeclared_references == ["other"]


def test_an_edit_by_hand_is_refused_until_it_is_accepted_and_then_marked(lab):
    lab.write("out/all", "nicer numbers")
    assert list(lab.refusal()) == ["RESULT_MODIFIED"]
    record_edit(lab.path, "out/all")
    lab.publish()
    assert "Edited by hand: out/all" in lab.project.cli("verify", "publish/r1").stdout


def test_a_folder_that_has_lost_a_file_is_refused_and_an_added_one_is_unrecorded(lab):
    lab.make({"plots": {"a": "1", "b": "2"}}, ["out/all"])
    lab.write("plots/c", "3")
    lab.publish(shared=["plots"])
    assert lab.lineage().named(LineageState.UNRECORDED) == ["plots/c"]
    (lab.path / "plots/b").unlink()
    assert lab.refusal(shared=["plots"])["RESULT_MODIFIED"].found == "plots has lost b"
    assert lab.publish("r2", shared=["plots/a"]).is_new


def test_an_index_that_a_job_wrote_into_its_input_folder_is_no_edit(lab):
    lab.make({"db": {"genome": "1"}}, ["ref"])
    lab.sh("echo index > db/genome.fai; echo mapped > out/all", ["out/all"], ["db"])
    assert lab.warnings() == {}
    lab.write("db/genome", "2")
    assert "RESULT_MODIFIED" in lab.refusal()
    time.sleep(0.002)
    lab.make({"db": {"genome": "3"}}, ["ref"])
    assert list(lab.refusal()) == ["STALE_RESULT"]


@pytest.mark.parametrize("pending", ["out/s2", "notes"])
def test_the_kept_output_of_a_failed_job_is_refused(lab, pending):
    lab.write("notes/a", "made before the plugin")
    attempt(lab.project, {pending: {"a": "new"} if pending == "notes" else "new"}, fails=True)
    assert (
        pending in lab.refusal(per_sample=[], shared=["out/all", "notes"])["RESULT_PENDING"].found
    )


def test_new_modes_a_copy_and_archived_sources_change_nothing(lab, monkeypatch):
    digest = lab.publish().snapshot.digest
    os.chmod(lab.path / "raw/s1", 0o444)
    assert not lab.publish().is_new
    lab.project.call(["cp", "-a", lab.path, copy := lab.path.with_name("copy")])
    monkeypatch.chdir(copy)
    shutil.rmtree("raw")
    again = lab.publish()
    assert (again.is_new, again.snapshot.digest) == (False, digest)
    assert [finding.code for finding in again.warnings] == ["SOURCE_ARCHIVED"]
    assert lab.publish("r2").is_new


def test_results_without_a_record_are_published_and_marked(lab):
    shutil.rmtree(lab.path / ".snakemake")
    lab.project.contract("outputs: [{rule: call, checks: [non_empty]}]")
    assert "`rule:` entries" in lab.warnings()["NOT_CHECKED"].expected
    unrecorded = lab.project.json("verify", "publish/r1")["unrecorded"]
    assert unrecorded == ["out/all", "out/s1", "out/s2"]


def test_the_checks_of_a_rule_apply_by_the_record_alone(lab):
    lab.project.contract("outputs: [{rule: merge, checks: [{command: 'false'}]}]")
    assert [finding.path for finding in lab.refusal().values()] == ["out/all"]


def test_a_result_of_another_sample_is_refused(lab):
    lab.call("s1", source="raw/s2")
    lab.merge()
    assert "only from 's2'" in lab.refusal()["LINEAGE_MISMATCH"].found


def test_a_result_that_lacks_a_run_registered_since_is_refused(lab):
    lab.write("s.csv", "sample,fastq_1\ns1,raw/s1\ns2,raw/s2\n")
    lab.publish()
    lab.write("raw/more", "another run")
    lab.edit_sheet("s2,raw/s2", "s2,raw/s2\ns2,raw/more")
    assert "older than raw/more" in lab.refusal()["STALE_RESULT"].found


def job_of(data, name):
    return data["lineage"]["jobs"][data["lineage"]["files"][name]["job"]]


FORGERIES = {
    "other source": lambda data: job_of(data, "out/s1")["inputs"][0].update(sha256="0" * 64),
    "other output": lambda data: job_of(data, "out/s1")["outputs"].update({"out/s1": "0" * 64}),
    "other sample": lambda data: job_of(data, "out/s1").update(
        inputs=job_of(data, "out/s2")["inputs"]
    ),
    "no job": lambda data: data["lineage"]["jobs"].popitem(),
    "no entry": lambda data: data["lineage"]["files"].pop("out/s1"),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_verify_follows_the_lineage(lab, name):
    folder = unlock(lab.publish().snapshot.path.absolute())
    data = json.loads((folder / "snapshot.json").read_text())
    FORGERIES[name](data)
    (folder / "snapshot.json").write_text(json.dumps(data))
    reseal(folder)
    assert {finding.code for finding in fc.verify(folder).findings} == {"LINEAGE_MISMATCH"}


def test_diff_says_why_each_file_changed(lab):
    lab.publish(columns="all", config_keys="all"), lab.publish("plain1")
    assert fc.diff("publish/plain1", "publish/r1").samples.changed == []
    lab.write("raw/s2", "resequenced")
    lab.call("s1", quality=30), lab.call("s2"), lab.merge()
    lab.publish("r2", columns="all", config_keys="all"), lab.publish("plain2")
    assert (
        "is not published may differ"
        in fc.diff("publish/plain1", "publish/plain2").reasons["out/s1"][0]
    )
    reasons = fc.diff("publish/r1", "publish/r2").reasons
    param, source = "rule call: param q 20 -> 30", "source raw/s2 changed"
    assert [reasons[f"out/{name}"] for name in ("s1", "s2")] == [[param], [source]]
    assert reasons["out/all"] == [param, source]
    assert f"out/s1\n    {param}\n" in lab.project.cli("diff", "publish/r1", "publish/r2").stdout


def test_a_changed_row_is_told_and_may_be_made_to_refuse(lab):
    lab.make({"design": "from the sheet, undeclared"})
    lab.publish()
    lab.edit_sheet("control", "treated")
    warning = lab.warnings("r2", shared=["out/all", "design"], columns="condition")["ROW_CHANGED"]
    assert warning.found == "condition changed after design, out/all, out/s2 was made"
    assert lab.project.json("verify", "publish/r2")["changed_rows"] == [
        {"sample": "s2", "columns": ["condition"], "files": ["design", "out/all", "out/s2"]}
    ]
    assert lab.publish("r3", {"rebuild_on": "born"}).is_new
    assert [row.sample for row in lab.lineage("r3").changed_rows] == ["s2"]
    assert b"condition" not in lab.published_bytes("r3")
    for rebuild_on in ("condition", {"condition": "merge"}):
        assert list(lab.refusal(discovery={"rebuild_on": rebuild_on})) == ["STALE_RESULT"]
    lab.call("s2"), lab.merge()
    assert not lab.warnings("r4", {"rebuild_on": "condition"})


def test_a_download_must_have_the_checksum_of_its_row(lab):
    md5 = hashlib.md5(b"reads").hexdigest()
    lab.write("s.csv", f"sample,fastq_1,md5\ns1,https://me:hunter2@x.example/a,{md5}\n")

    def download(text):
        lab.make({"got": text}, rule="download")
        lab.call("s1", source="got")

    download("an error page")
    assert lab.refusal(shared=[])["DIGEST_MISMATCH"].path == "got"
    download("reads")
    assert not lab.warnings(shared=[])
    assert b"hunter2" not in lab.published_bytes()
    (lab.path / "got").unlink()
    assert "no file left to hash" in lab.warnings("r2", shared=[])["NOT_CHECKED"].found


def test_a_result_of_a_pair_is_required_of_the_rows_that_name_one(lab):
    lab.write("s.csv", "sample,path,normal\ns1,raw/s1,s2\ns2,raw/s2,\n")
    options = {"per_group": "pairs/{sample}_vs_{normal}"}
    assert lab.refusal(**options)["FILE_MISSING"].path == "pairs/s1_vs_s2"
    lab.make({"pairs/s1_vs_s2": "somatic"}, ["out/s1", "out/s2"])
    assert not lab.warnings(**options)
    errors = lab.refusal(**options, shared=[], withdraw={"s2": "no consent"})
    assert errors["WITHDRAWN_SAMPLE_USED"].path == "pairs/s1_vs_s2"


def test_list_names_the_snapshots_and_what_only_looks_like_one(lab):
    digests = [lab.publish(run_id).snapshot.digest for run_id in ("r1", "r2")]
    lab.write("publish/half/snapshot.json", "{"), lab.write("publish/notes/a")
    listed = lab.project.json("list")
    assert [(s["run_id"], s["version"], s["digest"]) for s in listed["snapshots"]] == [
        ("r1", "1", digests[0]),
        ("r2", "1", digests[1]),
    ]
    assert [(f["code"], f["path"]) for f in listed["findings"]] == [
        ("NO_COMPLETE_MARKER", "publish/half")
    ]


def in_command(value, workdir):
    return {"digests": {"variable/X": portable_digest(value, workdir)}}


def read(key, **config):
    return {"seen": Observation(settings={key: digest_of_key(key, config, "/")})}


SETTINGS = {
    "the same": ({"params": {"q": 1}}, {"params": {"q": 1}}, False),
    "a param": ({"params": {"q": 1}}, {"params": {"q": 2}}, True),
    "the threads": ({"digests": {"context": "1"}}, {"digests": {"context": "2"}}, False),
    "the code": ({"code": "a"}, {"code": "b"}, True),
    "an input": ({"inputs": ["ref"]}, {"inputs": ["raw/s1"]}, True),
    "a moved input": ({"inputs": ["ref"]}, {"inputs": ["moved"]}, False),
    "a value in the command": (in_command(1, "/old"), in_command(2, "/old"), True),
    "the project's place": (in_command("/old/a", "/old"), in_command("/new/a", "/new"), False),
    "a key that a script reads": (read("config/q", q=1), {}, True),
    "a key that is as it was": (read("config/q", q=2), {}, False),
    "a section that a script reads": (read("config/tools", tools={"x": 2}), {}, True),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_record_is_held_against_the_settings_of_the_last_run(lab, name):
    then, now, is_stale = SETTINGS[name]
    shutil.copy("ref", "moved")
    lab.make({"a": "result"}, **then)
    config, present = {"q": 2, "tools": {"x": 1}}, Present.at(lab.path)
    present.workflow = lab.store.share([], "a later run")
    left = reruns.Left(
        (), lambda: job(["a"], **now), lambda key: digest_of_key(key, config, "/"), None
    )
    reruns.review(lab.record("a"), left, present, may_write=True)
    only = {"per_sample": [], "shared": ["a"], "references": []}
    found = lab.refusal(**only) if is_stale else lab.warnings(**only)
    assert list(found) == ["STALE_RESULT"] * is_stale


@pytest.mark.parametrize("hidden", ["genes", "count.sh", "../genes"])
def test_a_result_is_refused_once_a_file_that_it_read_undeclared_has_changed(lab, hidden):
    lab.write(hidden, "echo 1\n")
    lab.sh(f"bash {hidden} > counts", ["counts"])
    lab.merge("counts", "ref")
    assert lab.warnings() == {}
    replace_under_an_old_time(lab, hidden, "echo 2\n")
    found = lab.refusal()["STALE_RESULT"].found
    assert f"{os.path.basename(hidden)} changed, which this job read without declaring it" in found


def test_a_changed_key_that_a_run_block_read_is_refused_by_the_command_and_the_module(lab):
    lab.project.snakefile("""
        import snakemake_filecontract as fc
        configfile: "c.yaml"
        module filecontract:
            snakefile: fc.snakefile()
            config: config["filecontract"]
        use rule * from filecontract as fc_*
        rule cut:
            output: "cut"
            run: Path(output[0]).write_text(str(config["least"]))
    """)
    section = "filecontract: {publish: {run_id: r1, version: a, shared: cut, config_keys: least}}"
    lab.write("c.yaml", f"least: 1\n{section}")
    lab.project.run("cut")
    lab.write("c.yaml", f"least: 2\n{section}")
    assert "c.yaml changed since a run" in lab.project.cli("publish", "c.yaml", code=1).stderr
    assert "config/least changed" in lab.project.fail("fc_publish", guarded=False)
    lab.project.run("fc_publish")
    snapshot = fc.open_snapshot("publish", "r1")
    assert snapshot.file("cut").read_text() == "2"
    assert snapshot.description.provenance["config"] == {"least": 2}
    assert lab.project.is_up_to_date("fc_publish")


def test_a_key_is_not_published_if_the_run_had_another_value_for_it(lab):
    lab.project.snakefile("""
        configfile: "c.yaml"
        rule a:
            output: "a"
            params: v=config["in_param"], d=config["day"], p=config["pattern"]
            shell: "echo {params.v} {config[in_command]} '{config[day]}' > {output}"
        rule b:
            input: "a"
            output: "b{n}"
            params: p=config["pattern"].replace("1", "{n}"), q=config["filled"], c=-config["other"]
            run: Path(output[0]).write_text(str([config["in_block"], config["day"]]))
    """)
    keys = "in_param", "in_command", "in_block", "other"
    settings = "".join(f"{key}: 1\n" for key in keys)
    settings += "day: {1: 2024-01-31}\npattern: a1\nfilled: 'x{n}'\n"
    section = "filecontract: {publish: {run_id: r1, version: a, shared: b1, config_keys: all}}"
    lab.write("c.yaml", settings + section)
    lab.project.run("b1", "--config", *(f"{key}=2" for key in keys))
    found = {f["found"] for f in lab.project.json("publish", "c.yaml", code=1)["findings"]}
    names = 'config["in_param"]', *(f"config/{key}" for key in keys)
    assert {text.replace("'", '"') for text in found} == {f"another {name}" for name in names}
    lab.project.run("b1")
    lab.project.cli("publish", "c.yaml")


def test_a_reader_is_told_of_a_job_that_was_not_seen_or_was_adopted(lab):
    lab.publish()
    assert "may have read other files" not in lab.project.read("publish/r1/README.md")
    lab.merge(seen=Observation(unknown=("it called lims.example",)))
    lab.write("old", "made before")
    adopt(lab.path, [job(["old"], rule="early")], ["old"])
    lab.publish("r2", shared=["out/all", "old"])
    facts = {j.rule: (j.is_observed, j.is_adopted) for j in lab.lineage("r2").jobs.values()}
    assert facts == {"call": (True, False), "merge": (False, False), "early": (False, True)}
    readme = lab.project.read("publish/r2/README.md")
    assert (readme.count("may have read other"), readme.count("only after it had run")) == (2, 1)
    assert b"lims.example" not in lab.published_bytes("r2")


def test_diff_names_other_software_and_another_undeclared_file(lab):
    lab.write("one", "1"), lab.write("two", "2")
    for run_id, command in ("r1", "cat one"), ("r2", "tac two"):
        lab.sh(f"{command} > out/all", ["out/all"])
        lab.publish(run_id)
    assert fc.diff("publish/r1", "publish/r2").reasons["out/all"] == [
        "rule make: input one was removed",
        "rule make: input two was added",
        "rule make: other software: cat, tac",
    ]
