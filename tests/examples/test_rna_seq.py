"""Run by `make test-rna-seq`, which says what it needs."""

import gzip
import shutil
import sys

from harness import ROOT, Project, jobs_in

import snakemake_filecontract as fc

TOOLS = ("fastp", "STAR", "samtools", "featureCounts", "multiqc")


def example(path):
    made = shutil.ignore_patterns("data", "results", "logs", ".snakemake")
    project = Project(shutil.copytree(ROOT / "examples/rna-seq", path, ignore=made))
    project.call([sys.executable, "scripts/simulate.py"])
    return project


def results(project):
    """All that does not hold the time of day."""
    patterns = ("sorted/*", "counts/*", "qc/*.idxstats", "trimmed/*/*.gz", "trimmed/*/*.json")
    files = [path for pattern in patterns for path in (project / "results").glob(pattern)]
    files.append(project / "results/star_index/genomeParameters.txt")
    files.append(project / "results/qc/multiqc_report_data/multiqc_general_stats.txt")
    return {str(path.relative_to(project.path)): path.read_bytes() for path in files}


def test_it_builds_and_rebuilds_as_plain_snakemake_does_each_job_once(tmp_path):
    plain, guarded = example(tmp_path / "plain"), example(tmp_path / "guarded")
    jobs = jobs_in(plain.run(guarded=False))
    expected = results(plain)
    assert gzip.decompress(expected["results/trimmed/A/lane1_failed.fastq.gz"]) == b""
    induced, other = (
        row.split()[-2:] for row in expected["results/counts/genes.tsv"].splitlines()[2:4]
    )
    assert int(induced[0]) > 3 * int(other[0]) > 0

    for tool in TOOLS:
        real = shutil.which(tool, path=guarded.env["PATH"])
        shim = f'#!/bin/bash\necho {tool} >> {tmp_path}/calls\nexec -a {tool} {real} "$@"\n'
        plain.write(f"../bin/{tool}", shim).chmod(0o755)
    guarded.env["PATH"] = f"{tmp_path / 'bin'}:{guarded.env['PATH']}"
    for arguments in ((), ("--forceall",)):
        (tmp_path / "calls").write_text("")
        assert jobs_in(guarded.run(*arguments)) == jobs
        assert len((tmp_path / "calls").read_text().split()) == len(jobs) - 1  # Less rule all.
        assert results(guarded) == expected
        assert guarded.tree().keys() == plain.tree().keys()
    assert guarded.is_up_to_date()


def test_the_module_alone_takes_it_from_its_sheets_to_a_verified_release(tmp_path):
    project = example(tmp_path / "release")
    project.run("--snakefile", "release.smk")
    snapshot = fc.open_snapshot(project / "publish", "r1")
    assert [row.columns["condition"] for row in snapshot.accepted.records] == [
        *("treated", "treated", "untreated")
    ]
    lineage = snapshot.description.lineage
    assert {file.state for file in lineage.files.values()} == {"recorded"}
    behind = lineage.reach(lambda file: filter(None, [file.source]))
    assert behind(lineage.files["results/sorted/A.bam"]) == set(snapshot.accepted.files("A"))
    assert lineage.undeclared_references == []
