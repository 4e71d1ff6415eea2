"""Workflows on which a trace and the records must agree."""

PLANTED = """
    rule all:
        input: expand("out/{name}.txt", name=NAMES), expand("out/index/{s}.txt", s=["a", "b"])
    rule through_params:
        output: "out/params.txt"
        params: used="data/policy.txt", unused="data/unused.txt"
        shell: "cat {params.used} > {output}; echo {params.unused} > /dev/null"
    rule after_cd:
        output: "out/cd.txt"
        shell: "(cd data/deep; cat ../far.txt) > {output}"
    rule index_beside:
        input: "data/{s}.bam"
        output: "out/index/{s}.txt"
        shell: "cat {input} {input}.bai > {output}"
    rule in_run:
        output: "out/run.txt"
        run:
            with open(output[0], "w") as file:
                file.write(open('data/a "b" é.txt').read())
    rule in_script:
        output: "out/script.txt"
        script: "scripts/main.py"
    rule in_shadow:
        output: "out/shadow.txt"
        shadow: "shallow"
        shell: "cat data/policy.txt > junk; cp junk {output}"
    rule outside:
        output: "out/outside.txt"
        shell: "cat ../elsewhere/reference.txt > {output}"
    rule by_link:
        output: "out/link.txt"
        shell: "ln -s ../data/far.txt {output}"
    rule race:
        input: "out/run.txt", "out/params.txt"
        output: "out/race.txt"
        shell: "cat {input} > {output}; cat out/cd.txt >> {output} || true"
    rule spills:
        output: "out/spills.txt"
        shell:
            "echo a > {output}; echo b > out/extra.txt; echo > $PWD/../elsewhere/kept.txt;"
            "echo >> shared.log; echo > left.py; rm data/deleted.txt"
    rule edits:
        input: "data/edited.txt", "data/unused.txt"
        output: "out/edits.txt"
        shell: "sed -i s/old/new/ {input[0]}; echo > {output}"
"""
NAMES = "params cd run script shadow outside link race spills edits".split()  # noqa: SIM905

HONEST = """
    import sqlite3
    config.setdefault("linger", 600)
    rule all:
        input: "out/tidy.txt", "out/query.txt", "out/folder", "out/piped.txt", "out/moved.txt"
    rule tidy:
        input: data="data/link.txt", old=ancient("data/a.txt")
        output: protected("out/tidy.txt")
        log: "logs/tidy.log"
        params: tool="scripts/tool.py", never="data/a.txt.bak"
        shell:
            '''
            t=$(mktemp); sort {input} > $t; cp $t work.tmp; mkdir w; cp work.tmp w/x
            cat w/x > {log}
            rm -r w work.tmp; date > /dev/null; id > /dev/null
            python {params.tool} > {output}; bash scripts/tool.sh; . scripts/shared.sh
            awk -f scripts/tool.awk {input.old}
            setsid sleep {config[linger]} > /dev/null 2>&1 &
            '''
    rule query:
        input: "data/db.sqlite"
        output: "out/query.txt"
        run:
            rows = sqlite3.connect(input[0]).execute("select * from t").fetchall()
            open(output[0], "w").write(str(rows))
    rule folder:
        input: "data/many"
        output: directory("out/folder")
        shell: "cp -r {input} out/folder.tmp; mv out/folder.tmp {output}"
    rule source:
        output: pipe("out/pipe")
        shell: "echo a > {output}"
    rule sink:
        input: "out/pipe"
        output: "out/piped.txt"
        shell: "cat {input} > {output}"
    rule moved:
        output: "out/moved.txt"
        shell: "echo a > {output}.tmp; mv {output}.tmp {output}"
    onsuccess:
        raise SystemExit("a handler ran")
"""


def found(report):
    return sorted((f["code"], f["rule"], f["path"]) for f in report["findings"])


def plant_faults(project):
    """Gives the findings that are due."""
    project.snakefile(f"\n    NAMES = {NAMES}{PLANTED}")
    for name in ("policy.txt", "unused.txt", "far.txt", "deep/x", 'a "b" é.txt', "by_script.txt"):
        project.write(f"data/{name}", "text")
    for name in ("a.bam", "a.bam.bai", "b.bam", "b.bam.bai", "edited.txt", "deleted.txt"):
        project.write(f"data/{name}", "old")
    project.write("scripts/helper.py", "NAME = 'data/by_script.txt'")
    project.write(
        "scripts/main.py",
        "import helper, shutil\nshutil.copyfile(helper.NAME, snakemake.output[0])",
    )
    project.write("out/cd.txt", "from an earlier run")
    (project / "out/link.txt").symlink_to("../data/far.txt")
    outside = project.write("../elsewhere/reference.txt", "text").resolve()
    kept = project.write("../elsewhere/kept.txt", "precious").resolve()
    return sorted(
        [
            ("HIDDEN_INPUT", "through_params", "data/policy.txt"),
            ("HIDDEN_INPUT", "after_cd", "data/far.txt"),
            ("HIDDEN_INPUT", "index_beside", "data/a.bam.bai"),
            ("HIDDEN_INPUT", "index_beside", "data/b.bam.bai"),
            ("HIDDEN_INPUT", "in_run", 'data/a "b" é.txt'),
            ("HIDDEN_INPUT", "in_script", "data/by_script.txt"),
            ("HIDDEN_INPUT", "in_shadow", "data/policy.txt"),
            ("HIDDEN_INPUT", "outside", str(outside)),
            ("HIDDEN_INPUT", "by_link", "data/far.txt"),
            ("HIDDEN_INPUT", "race", "out/cd.txt"),
            ("UNDECLARED_OUTPUT", "spills", "out/extra.txt"),
            ("UNDECLARED_OUTPUT", "spills", str(kept)),
            ("UNDECLARED_OUTPUT", "spills", "shared.log"),
            ("UNDECLARED_OUTPUT", "spills", "left.py"),
            ("UNDECLARED_OUTPUT", "spills", "data/deleted.txt"),
            ("CHANGED_INPUT", "edits", "data/edited.txt"),
        ]
    )


def lay_out_honest_workflow(project):
    project.snakefile(HONEST)
    for name in (
        "data/a.txt",
        "data/many/x",
        "data/many/sub/y",
        "out/folder/stale",
        "out/tidy.txt",
    ):
        project.write(name, "text")
    (project / "out/tidy.txt").chmod(0o444)
    (project / "data/link.txt").symlink_to(project.write("../elsewhere/real.txt", "text"))
    project.write("scripts/tool.py", "import json, decimal; print(1)")
    project.write("scripts/tool.sh", "true")
    project.write("scripts/shared.sh", "true")
    project.write("scripts/tool.awk", "{}")
    create = "import sqlite3; sqlite3.connect('data/db.sqlite').execute('create table t(a)')"
    project.call(["python", "-c", create])
