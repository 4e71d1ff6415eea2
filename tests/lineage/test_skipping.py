"""Which jobs run, with real Snakemake."""

import os

from lineage.forked import CLUSTER
from lineage.rebuilds import Trial

CHAIN = """
    rule count:
        input: "out/head"
        output: "out/count"
        log: "logs/count"
        benchmark: "logs/time"
        shell: "sh count.sh < {input} > {output}; echo count >> ran"
    rule head:
        input: "tmp/sorted"
        output: "out/head", temp(directory("tmp/work"))
        params: top=config["top"]
        group: "g"
        shell: "mkdir {output[1]}; head -n {params.top} {input} > {output[0]}; echo head >> ran"
    rule sort:
        input: "source"
        output: temp("tmp/sorted")
        shell: "sort {input} > {output}; echo sort >> ran"
"""


def test_only_the_jobs_run_that_could_give_other_bytes(forked):
    def run(top, *arguments, code=0):
        printed = forked.run(*arguments, "--config", f"top={top}", code=code)
        return forked.ran(), printed

    forked.snakefile(CHAIN)
    forked.write("count.sh", "wc -l")
    forked.write("source", "b\na\nc\n")
    run(2)
    forked.write("source", "c\nb\na\n")
    ran, printed = run(2)
    assert ran == ["sort"] and "0 of 1 rebuilt output changed" in printed
    assert "2 jobs skipped" in printed
    assert forked.is_up_to_date("--config", "top=2", guarded=False)
    os.utime(forked / "source")
    assert run(2, "--max-checksum-file-size", "0")[0] == []
    assert run(1)[0] == ["count", "head", "sort"]
    assert run("bad", code=1)[0] == ["sort"]
    assert (run(2)[0], forked.read("out/count"), forked.scratches()) == ([], "2", [])
    assert run(2, "-f", "out/count")[0] == ["count"]
    forked.write("source", "c\nb\nx\n")
    os.utime(forked / "source", (1, 1))
    assert (run(2)[0], forked.read("out/head")) == (["count", "head", "sort"], "b\nc")
    forked.write("count.sh", "wc -c")
    assert (run(2)[0], forked.read("out/count")) == (["count"], "4")


def test_a_skipped_job_is_not_submitted_even_as_part_of_a_group(forked):
    forked.snakefile("""
        rule last:
            input: "out/first"
            output: "out/last"
            params: n=config["size"]
            group: "g"
            shell: "echo {params.n} > {output}; echo last >> ran"
        rule first:
            input: "source"
            output: "out/first"
            group: "g"
            shell: "cat {input} > {output}; echo first >> ran"
    """)

    def run(n):
        forked.write("source", "text" * 20_000)
        flags = [*CLUSTER, "--max-checksum-file-size", "0"]
        return forked.run(*flags, "--config", f"size={n}")

    run(1)
    assert forked.ran() == ["first", "last"]
    run(1)
    assert (forked.ran(), (forked / "submitted").read_text()) == ([], "\n")
    assert "1 of 1 rebuilt output changed" in run(2)
    assert (forked.ran(), forked.read("out/last")) == (["last"], "2")


def test_a_job_that_leaves_more_than_its_outputs_is_not_brought_back(forked):
    forked.snakefile("""
        rule all:
            input: "a/indexed", "d/reader", "b/report", "c/updated"
        rule indexed:
            output: "a/indexed"
            params: n=config["size"]
            shell: "sh -c 'echo {params.n} | tee $0 > $0.idx' {output}"
        rule family:
            output: "e/index.one"
            params: n=config["size"]
            shell: "sh -c 'echo same > $0; echo {params.n} > e/index.two' {output}"
        rule reader:
            input: "e/index.one"
            output: "d/reader"
            shell: "cat e/index.two > {output}"
        rule logged:
            output: "b/logged"
            log: "b/log"
            params: n=config["size"]
            shell: "echo {params.n} | tee {output} > {log}"
        rule report:
            input: "b/log", "b/logged"
            output: "b/report"
            shell: "cat {input} > {output}"
        rule updated:
            output: update("c/updated")
            params: n=config["size"]
            shell: "echo {params.n} >> {output}"
    """)
    for n in "121":
        forked.run("--config", f"size={n}")
        assert forked.read("d/reader") == n
    results = [forked.read(name).split() for name in ("a/indexed.idx", "b/report", "c/updated")]
    assert results == [["1"], ["1", "1"], ["1", "2", "1"]]


def test_a_random_workflow_gives_what_a_full_rebuild_gives(tmp_path):
    """`make test-skipping` tries many more."""
    counts = Trial(tmp_path, seed=2).run(edits=8)
    assert counts["skipped"] and counts["ran"]
