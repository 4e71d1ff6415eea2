import gzip
import os
import shutil

import pytest


def test_a_cut_gzip_file_is_refused_with_all_that_the_user_needs(project, mode):
    project.snakefile("""
        rule pack:
            input: "value"
            output: "out/a.gz", "other/b.txt"
            shell: "cat {input} > {output[0]}; wc -c < {input} > {output[1]}"
    """)
    good = gzip.compress(b"good")
    project.write("value", good)
    project.run()
    for cut in (good[:-1], good[:-2]):
        project.write("value", cut)
        printed = project.fail()
    candidate = project.quarantined("a.gz")
    assert candidate.read_bytes() == good[:-2]
    assert "TRUNCATED out/a.gz (rule pack)" in printed
    assert "The previous output was kept: out/a.gz, other/b.txt" in printed
    assert str(candidate.relative_to(project.path)) in printed
    assert "Traceback" not in printed
    assert '.py", line' not in printed
    assert (project / "out/a.gz").read_bytes() == good
    assert project.read("other/b.txt") == str(len(good))
    assert project.jobs("findings")["pack"][0]["code"] == "TRUNCATED"
    assert "1 job: 0 promoted, 1 refused, 1 kept; 1 file at fault in 1 job" in printed
    assert project.jobs("state") == {"pack": "refused"}
    project.write("value", good)
    project.run()
    assert not project.scratches()


def test_a_missing_output_is_not_excused_by_the_old_one(project, mode):
    project.snakefile("""
        rule all:
            input: "o/a", "o/b"
        rule forgets:
            output: "o/a"
            shell: "if false; then echo > {output}; fi"
        rule dangles:
            output: "o/b"
            shell: "ln -s /nowhere/at/all {output}"
    """)
    project.write("o/a", "good")
    project.write("o/b", "good")
    printed = project.fail("-F", "--keep-going")
    assert "OUTPUT_MISSING o/a" in printed
    assert "a dangling link to /nowhere/at/all" in printed
    assert project.read("o/a") == project.read("o/b") == "good"


def test_a_failed_forced_rerun_stays_pending_even_without_dot_snakemake(moody, mode):
    moody.run()
    moody.write("then", "false")
    moody.fail("-F", "--keep-incomplete")
    assert moody.quarantined("a.txt").read_text() == "old"
    assert not moody.is_up_to_date()
    shutil.rmtree(moody / ".snakemake")
    assert not moody.is_up_to_date()
    assert moody.jobs("state") == {"make": "failed"}


def test_a_failure_records_no_metadata_and_keeps_the_old_time(moody, mode):
    moody.run()
    before = os.stat(moody / "out/a.txt").st_mtime_ns
    moody.write("value", "new")
    moody.write("then", "false")
    moody.fail()
    assert os.stat(moody / "out/a.txt").st_mtime_ns == before
    assert not moody.is_up_to_date(guarded=False)


def test_a_failed_job_leaves_the_folder_and_files_of_other_jobs(project, mode):
    project.snakefile("""
        rule all:
            input: "o/bad", "o/good"
        rule bad:
            output: "o/bad"
            shell: "echo > {output}; touch failing; false"
        rule good:
            output: "o/good"
            shell: "until test -e failing; do sleep .1; done; sleep 1; echo good > {output}"
    """)
    project.fail("--keep-going")
    assert project.read("o/good") == "good"
    assert not (project / "o/bad").exists()


def test_a_directory_with_a_log_inside_comes_back_whole(project):
    project.snakefile("""
        rule r:
            input: "value"
            output: directory("o/d")
            log: "o/d/run.log"
            benchmark: "o/d/time.tsv"
            shell: "cat {input} | tee {output}/f > {log}; test ! -e break"
    """)
    project.write("value", "old")
    project.run()
    project.write("value", "new")
    project.write("break")
    project.fail()
    assert project.read("o/d/f") == project.read("o/d/run.log") == "old"
    assert (project / "o/d/time.tsv").exists()
    assert (project.quarantined("d") / "%run%2Elog%").read_text() == "new"


def test_a_new_index_does_not_stay_beside_the_old_output(moody, mode):
    moody.write("out/a.txt", "good")
    moody.write("out/a.txt.notes", "mine")
    moody.write("out/a.txt.md5", "of the good one")
    moody.write(
        "then", "for f in $(find out -name a.txt -newer value); do echo > $f.idx; done; false"
    )
    moody.write("value", "new")
    moody.fail()
    assert sorted(p.name for p in moody.path.glob("out/a*")) == [
        "a.txt",
        "a.txt.md5",
        "a.txt.notes",
    ]
    assert moody.quarantined("a.txt.idx").exists()


def test_a_candidate_in_quarantine_is_no_sample_for_glob_wildcards(project):
    project.snakefile("""
        print("samples:", glob_wildcards("o/{sample}.txt").sample)
        rule r:
            output: "o/a.txt"
            shell: "echo > {output}; false"
    """)
    project.fail()
    assert "samples: []" in project.run("-n")


@pytest.mark.parametrize("extra", [[], ["--empty-quarantine"]])
def test_recover_keeps_the_quarantine_unless_told(moody, extra):
    moody.write("then", "false")
    moody.fail()
    moody.cli("recover", *extra)
    assert moody.json("status")["quarantine_bytes"] == (0 if extra else 3)
    assert moody.jobs("state") == {"make": "failed"}
