import json
import re
import tarfile

from harness import ROOT


def rankings(project, run_id):
    return json.loads(project.read(f"reports/{run_id}/figures.json"))["figures"][0]["value"]


def test_from_exports_to_a_report_and_then_a_correction(example):
    project = example("examples/market-snapshot")
    project.call(["python", "generate_exports.py"])
    # The newest file is not the right one: only the registry says which is.
    project.write("exports/south.example-2026-01-19-latest.csv", "Keyword;Position;CPC\nx;1;1\n")
    project.run()
    assert rankings(project, "r1") == 7 * 30 + 12
    assert "<svg" in project.read("reports/r1/report.html")

    project.call(["python", "generate_exports.py", "--correct"])
    assert "RUN_ID_TAKEN" in project.fail()  # No defect is fixed in place.
    project.run("--configfile", "correction.yaml")
    assert rankings(project, "r2") == 8 * 30
    (shown,) = re.findall(r"(?s)```text\n(.*?)```", (ROOT / "docs/market-snapshot.md").read_text())
    assert shown in project.cli("diff", "publish/r1", "publish/r2").stdout
    assert project.json("verify-report", "reports/r1")["version"] == "1.0"
    assert project.json("verify-report", "reports/r2")["version"] == "1.1"
    third = "--implementation", "duckdb", "--implementation", "perl=perl third_reader.pl"
    result = project.json("parity", "publish/r2", "--projection", "seo", *third)
    assert [(i["engine"], i["result"]) for i in result["implementations"]] == [
        ("duckdb", "PASS"),
        ("perl", "PASS"),
    ]


def test_nothing_is_published_while_parity_fails(example):
    project = example("examples/market-snapshot")
    project.call(["python", "generate_exports.py"])
    project.write(
        "third_reader.pl", project.read("third_reader.pl").replace("tr/,/./r", "s/,.*//r")
    )
    programs = "[polars, {name: perl, command: perl third_reader.pl}]"
    project.write("more.yaml", f"filecontract: {{parity: {{implementations: {programs}}}}}")
    assert "PARITY_MISMATCH" in project.fail("--configfile", "more.yaml", guarded=False)
    assert json.loads(project.read("artifacts/parity/r1/seo.parity.json"))["result"] == "FAIL"
    assert not (project / "publish/r1").exists()
    assert not (project / "reports").exists()


def test_plain_snakemake_keeps_a_report_from_before_editions_were_kept(example):
    project = example("examples/market-snapshot")
    project.call(["python", "generate_exports.py"])
    with tarfile.open(ROOT / "tests/stored/version-1.tar.gz") as archive:
        released = [m for m in archive if m.name.startswith(("publish/", "reports/"))]
        archive.extractall(project.path / "old", released, filter="data")
    (project / "old/reports").rename(project / "reports")
    project.write("sent.html", (project / "reports/r1/report.html").read_bytes())
    project.run(guarded=False)
    assert rankings(project, "r1") == 7 * 30 + 12
    sent = "--page", "sent.html", "--snapshot", "old/publish/r1"
    assert project.json("verify-report", "reports/r1", *sent)["figures"] == 4
