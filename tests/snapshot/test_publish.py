import gzip
import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import bagit
import pytest

import snakemake_filecontract as fc
from snakemake_filecontract.lineage.redaction import without_secrets
from snakemake_filecontract.snapshot import workspace


def refusal(publish, here, **options):
    before = sorted(here.path.glob("publish/*"))
    with pytest.raises(fc.Refusal) as raised:
        publish(**options)
    assert sorted(here.path.glob("publish/*")) == before
    return {finding.code for finding in raised.value.findings}, str(raised.value)


def test_a_snapshot_is_a_read_only_bag_of_the_declared_files_alone(publish, here):
    names = ["out/a b.txt", "out/100%.txt", "out/50%20 \u00e9\u5b57.txt"]
    for name in (
        *names,
        "out/undeclared",
        "out/beta.plots/.DS_Store",
        "out/alpha.plots/.snakemake_timestamp",
    ):
        here.write(name, name)
    (here / "out/linked").symlink_to("summary.tsv")
    publish(shared=[*names, "out/linked"])
    folder = here / "publish/r1"
    bagit.Bag(str(folder)).validate()
    for manifest in ("manifest", "tagmanifest"):
        here.call(["sh", "-c", f"cd publish/r1 && sha256sum -c {manifest}-sha256.txt"])
    snapshot = fc.open_snapshot("publish", "r1")
    assert (snapshot.version, snapshot.samples) == ("1.0", ["alpha", "beta"])
    assert len(snapshot.files) == 9
    assert [snapshot.file(name).read_text() for name in names] == names
    statuses = [path.lstat() for path in (folder, *folder.rglob("*"))]
    assert not any(status.st_mode & 0o222 for status in statuses)
    assert os.listdir(here / "publish") == ["r1"]
    with (here / "out/alpha.count").open("r+") as result:
        result.write("edited in place")
    assert fc.verify(folder).ok


def test_the_same_content_is_a_no_op_and_other_content_is_refused(publish, here):
    assert publish().is_new
    before = here.tree(hide=["artifacts"])
    assert not publish().is_new
    assert here.tree(hide=["artifacts"]) == before
    assert "it has version '1.0'" in refusal(publish, here, version="1.1")[1]
    here.write("out/beta.count", "corrected")
    codes, said = refusal(publish, here)
    assert codes == {"RUN_ID_TAKEN"}
    assert "changed: out/beta.count" in said
    publish(run_id="r2", exclude={"alpha": "failed QC"})
    difference = here.json("diff", "publish/r1", "publish/r2")
    assert difference["samples"] == {"added": [], "removed": ["alpha"], "changed": ["beta"]}
    assert difference["files"]["removed"] == ["out/alpha.count", "out/alpha.plots/a"]
    assert here.json("diff", "publish/r1", "publish/r1")["same"]


TERMS = {"license": "CC0-1.0", "exclude": {"beta": "QC"}, "authors": ["A lab"]}


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ({"license": "MIT"}, "it has the `license` 'CC0-1.0'"),
        ({"authors": []}, "it has the `authors`"),
        ({"config_keys": "all"}, "it has the `config_keys` none"),
        ({"columns": "all"}, "changed: discovery.json"),
        ({"exclude": {"beta": "swapped"}}, "another reason for leaving out beta"),
        ({"references": ["in"]}, "other references"),
    ],
)
def test_other_terms_need_another_run_id(publish, here, other, said):
    publish(**TERMS)
    assert not publish(**TERMS).is_new
    codes, text = refusal(publish, here, **TERMS | other)
    assert codes == {"RUN_ID_TAKEN"}
    assert said in text


def test_files_are_published_with_a_readme_and_no_configuration(lab):
    cli = lab.project.cli
    lab.write("out/<b>notes.txt", "by hand")
    words = "--run-id", "paper", "--license", "CC0-1.0", "out/all", "out/<b>notes.txt"
    assert "    out/all\n" in cli("publish", "--dry-run", *words).stdout
    assert not (lab.path / "publish").exists()
    assert "It discloses 2 files, 2 sample ids, 5 other paths." in cli("publish", *words).stdout
    readme = lab.project.read("publish/paper/README.md")
    assert "\n    out/<b>notes.txt: no record says what made it\n" in readme
    assert "\n    out/all: made by the step merge\n" in readme
    assert "parameters: q = config['q']\n      command: call {input}\n" in readme
    commands = "; ".join(re.findall(r"(?m)^    (sha256sum .*)", readme))
    printed = lab.project.call(["sh", "-ec", f"cd publish/paper; {commands}"]).stdout
    assert fc.verify("publish/paper").digest in printed
    lab.write("config.yaml", "filecontract: {publish: {run_id: r1, version: a}}")
    assert "set `run_id` there" in cli("publish", "--run-id", "r2", "config.yaml", code=2).stderr


def test_a_lacking_sample_is_named_and_needs_a_recorded_exclusion(publish, here):
    (here / "out/beta.count").unlink()
    assert "published but not complete: beta" in refusal(publish, here)[1]
    (here / "out/beta.plots/b").unlink()
    assert "accepted but not published: beta" in refusal(publish, here)[1]
    assert refusal(publish, here, exclude={"beta": "QC", "gamma": "QC"})[0] == {"EXCLUSION_UNKNOWN"}
    assert refusal(publish, here, exclude={"beta": " "})[0] == {"CONFIG_INVALID"}
    assert refusal(publish, here, exclude={"alpha": "QC", "beta": "QC"})[0] == {"NO_SAMPLES"}
    publish(exclude={"beta": "failed QC"})
    assert "Excluded: beta (failed QC)" in here.cli("verify", "publish/r1").stdout


def test_recorded_rejections_are_carried_into_the_snapshot(publish, here):
    (here / "in/beta").unlink()
    publish(discovery={"on_reject": "record"})
    snapshot = fc.open_snapshot("publish", "r1")
    assert snapshot.samples == ["alpha"]
    assert snapshot.description.rejected == [{"sample": "beta", "line": 3, "code": "FILE_MISSING"}]


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("cut.gz", gzip.compress(b"a")[:-1], "TRUNCATED"),
        ("line\nbreak", "", "BAD_FILE_NAME"),
        ("a%25b", "", "BAD_FILE_NAME"),
        ("a%0Ab", "", "BAD_FILE_NAME"),
        ("discovery.json", "{}", "BAD_FILE_NAME"),
        ("../outside", "", "CONFIG_INVALID"),
    ],
)
def test_a_file_that_cannot_be_published(publish, here, name, content, code):
    here.write(name, content)
    assert refusal(publish, here, shared=[name])[0] == {code}


def test_a_result_from_other_bytes_is_stale(publish, here):
    publish()
    os.utime(here.write("in/beta", "BETA"), (1e9, 1e9))
    codes, said = refusal(publish, here, run_id="r2")
    assert codes == {"STALE_RESULT"}
    assert "out/beta.count" in said
    assert "out/alpha.count" not in said


@pytest.mark.parametrize("versions", [("1.0", "1.0"), ("1.0", "2.0")])
def test_of_two_publishers_at_once_one_wins_whole(publish, here, monkeypatch, versions):
    barrier, install = threading.Barrier(2, timeout=60), workspace.install
    monkeypatch.setattr(workspace, "install", lambda *paths: (barrier.wait(), install(*paths))[1])
    with ThreadPoolExecutor() as pool:
        attempts = [pool.submit(publish, version=version) for version in versions]
    outcomes = [
        a.exception().findings[0].code if a.exception() else a.result().is_new for a in attempts
    ]
    assert set(outcomes) == {True, False if versions[0] == versions[1] else "RUN_ID_TAKEN"}
    assert fc.verify("publish/r1").ok
    assert os.listdir(here / "publish") == ["r1"]


def test_provenance_has_the_revision_and_the_references(publish, here):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "r.csv"], ["commit", "-m", "start"]):
        here.call([*git, *step])
    revision = here.call(["git", "rev-parse", "HEAD"]).stdout.strip()
    here.write("genome.fa")
    for run_id, clean in (("r1", True), ("r2", False)):
        publish(run_id=run_id, references=["genome.fa"])
        facts = json.loads(here.read(f"publish/{run_id}/snapshot.json"))["provenance"]
        assert facts["code"] == {"revision": revision, "clean": clean}
        here.write("r.csv", here.read("r.csv") + "\n\n")
    assert facts["references"]["genome.fa"].startswith("e3b0c442")
    assert not (here / "publish/r1/data/genome.fa").exists()


def test_secrets_are_dropped_by_name_and_by_form(monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "hunter2hunter2")
    secrets = {
        "dbPassword": "hunter2",
        "aws": {"secret_access_key": "hunter2"},
        "credentials": {"user": "hunter2"},
        "ncbi_key": "hunter2",
        "url": "postgres://me:hunter2@db/x",
        "signed": ["s3://bucket/a?X-Amz=hunter2"],
        "extra": "--threads 4 --api-key hunter2",
        "odbc": "Server=db;Pwd=hunter2",
        "copied": "hunter2hunter2",
    }
    ordinary = {"threshold": 10, "author": "lab", "key": ["gene"], "keyword": "a", "twopass": True}
    recorded = without_secrets(secrets | ordinary)
    assert "hunter2" not in json.dumps(recorded)
    assert {name: recorded[name] for name in ordinary} == ordinary
