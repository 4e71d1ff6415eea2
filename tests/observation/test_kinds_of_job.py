"""Every kind of job is observed, and concurrent jobs do not mix."""

import json
import shutil

import pytest
from harness import jobs_in

from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.observation.config_keys import ABSENT

START = """
import re, time, helper
configfile: "config.yaml"
LIMIT, UNUSED, NOW = 3, 4, time.time()
HERE = workflow.basedir + "/words"
class Style:
    pattern = re.compile("a")
def label(n):
    return f"{n}={LIMIT} {Style.pattern.pattern} {config['title']}"
rule block:
    output: "out/block"
    run:
        assert open("data/block").read() == helper.text() and NOW and HERE
        shell("cat data/command; echo {config[cut][least]} '" + label(1) + "' > {output}")
rule command:
    output: "out/command"
    shell: "cat data/command > {output}"
"""
OTHERS = """
rule shadowed:
    output: "out/shadowed"
    shadow: "shallow"
    shell: "cat data/shadowed > litter; cp litter {output}"
rule python:
    output: "out/python"
    script: "scripts/a.py"
rule bash:
    output: "out/bash"
    script: "scripts/a.sh"
rule r:
    output: "out/r"
    script: "scripts/a.R"
rule wrapped:
    output: "out/wrapped"
    params: source=workflow.source_path("data/wrapped")
    wrapper: "file:tool"
rule book:
    output: "out/book"
    notebook: "book.py.ipynb"
rule nothing:
    output: touch("out/nothing")
"""
CELL = "open(snakemake.output[0], 'w').write(open('data/book').read() + snakemake.config['title'])"
NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 4,
    "metadata": {
        "language_info": {"name": "python"},
        "kernelspec": {"name": "python3", "display_name": "Python", "language": "python"},
    },
    "cells": [
        {"cell_type": "code", "source": CELL, "metadata": {}, "outputs": [], "execution_count": 1}
    ],
}
FILES = {
    "config.yaml": "title: Spring\ncut: {least: 3, most: 9}\n",
    "helper.py": "def text(): return ''",
    "scripts/limits.py": "KEY = 'le' + 'ast'",
    "scripts/a.py": """
        from limits import KEY
        config = snakemake.config
        assert config["cut"][KEY] == 3 and not config.get("unset")
        open(snakemake.output[0], "w").write(open("data/python").read())
    """,
    "scripts/a.sh": "cat data/bash > ${snakemake_output[0]}; : ${snakemake_config[title]}",
    "scripts/a.R": """
        cut <- snakemake@config[["cut"]]
        writeLines(c(readLines("data/r"), paste(cut$most)), snakemake@output[[1]])
    """,
    "tool/environment.yaml": "",
    "tool/wrapper.py": """
        from snakemake.shell import shell
        shell("cat {snakemake.params.source} > {snakemake.output}")
    """,
    "book.py.ipynb": json.dumps(NOTEBOOK),
}
BLOCK = {"config/title", "config/cut/least", "function/label", "function/Style"}
BLOCK |= {"variable/LIMIT", "variable/HERE"}
EXPECTED = {
    "block": ({"data/block", "data/command", "helper.py"}, BLOCK),
    "command": ({"data/command"}, set()),
    "shadowed": ({"data/shadowed"}, set()),
    "python": ({"data/python", "scripts/limits.py"}, {"config/cut/least", "config/unset"}),
    "bash": ({"data/bash"}, {"config/title"}),
    "r": ({"data/r"}, {"config/cut/most"}),
    "wrapped": ({"data/wrapped"}, set()),
    "book": ({"data/book"}, {"config/title"}),
}


def build(project, snakefile, rules, *arguments):
    project.snakefile(snakefile)
    for name, text in (FILES | {f"data/{rule}": "" for rule in EXPECTED}).items():
        project.write(name, text)
    targets = [f"out/{rule}" for rule in rules]
    project.run(*targets, *arguments)
    origins = Origins.at(project.path)
    seen = {rule: origins.origin(f"out/{rule}").record.observed for rule in rules}
    for rule, observed in seen.items():
        assert [*observed.unknown, *observed.written, *observed.appended] == [], rule
        # Python lists its whole path when a library asks for the installed plugins.
        assert {folder.path for folder in observed.listed}.isdisjoint(["data", "out"])
        assert ({r.path for r in observed.reads}, set(observed.settings)) == EXPECTED[rule], rule
    # This has each recorded setting compared with what another process makes of it.
    project.snakefile(f"{snakefile}UNRELATED = 1")
    # Snakemake itself always runs a job again whose params hold a `source_path`.
    assert project.is_up_to_date(*(target for target in targets if target != "out/wrapped"))
    return seen


def test_each_kind_of_local_job(project):
    rules = [rule for rule in EXPECTED if rule != "r" or shutil.which("Rscript")]
    seen = build(project, START + OTHERS, rules, "out/nothing")
    assert (project / "out/nothing").exists()  # It runs no code, so there is nothing to record.
    assert Origins.at(project.path).origin("out/nothing") is None
    assert seen["python"].settings["config/unset"] == ABSENT
    assert set(seen["python"].possible_settings) == set()
    assert set(seen["bash"].possible_settings) == {"config"}
    assert set(seen["block"].possible_settings) == {"variable/NOW", "module/helper"}

    moved = type(project)(project.path.with_name("moved"))
    edited = START.replace("def label(n):", "\n# why\ndef label(n):\n    # so").replace(
        "3, 4", "5, 6"
    )
    before, after = seen["block"].settings, build(moved, edited, ["block"])["block"].settings
    assert [name for name in before if before[name] != after[name]] == ["variable/LIMIT"]


def test_a_comment_reruns_the_job_that_copies_a_script_and_not_the_one_that_runs_it(project):
    project.snakefile("""
        rule runs:
            output: "ran"
            shell: "bash tool.sh > {output}"
        rule copies:
            output: "copied"
            shell: "cp tool.sh {output}"
    """)
    project.write("tool.sh", "echo 1 # old")
    project.run("ran", "copied")
    project.write("tool.sh", "echo 1 # new")
    assert jobs_in(project.run("ran", "copied")) == ["copies"]
    assert project.read("copied") == "echo 1 # new"


@pytest.mark.parametrize("grouping", [[], ["--groups", "block=g", "command=g"]])
def test_on_a_cluster(project, grouping):
    submit = project.write("../submit", '#!/bin/sh\nsh "$1" >> ../cluster.log 2>&1 &\necho $!')
    submit.chmod(0o755)
    cluster = [
        "--executor",
        "cluster-generic",
        "--cluster-generic-submit-cmd",
        submit,
        "--jobs",
        "2",
    ]
    quickly = ["--seconds-between-status-checks", "1", "--group-components", "g=2"]
    build(project, START, ["block", "command"], *cluster, *quickly, *grouping)


def test_a_block_in_snakemakes_own_process_and_a_template_are_said_to_be_unobserved(project):
    project.snakefile("""
        rule block:
            input: "page"
            output: "block"
            run: open(output[0], "w")
        rule page:
            input: "template"
            output: "page"
            template_engine: "jinja2"
    """)
    project.write("template", "text")
    project.run("--force-use-threads")
    unknown = " ".join(project.json("why", "block")["unknown"])
    assert "inside Snakemake's process" in unknown and "rendered its template" in unknown


@pytest.mark.parametrize("reason", ["switched off", "no library"])
def test_without_observation_a_job_is_guarded_and_its_environment_untouched(project, reason):
    """The library's name holds the processor's, so another platform finds none."""
    elsewhere = "import platform\nplatform.machine = lambda: 'riscv64'\n"
    project.write("../site/sitecustomize.py", elsewhere if reason == "no library" else "")
    project.env["PYTHONPATH"] = str(project / "../site")
    project.snakefile('rule a:\n output: "a"\n shell: "env > {output} 2>&1"')
    project.run("--storage-filecontract-observe", "on" if reason == "no library" else "off")
    assert "LD_PRELOAD" not in project.read("a") and "FILECONTRACT_LOG" not in project.read("a")
    why = project.json("why", "a")
    assert (why["current"], why["observed"]) == (True, False)
    assert ("this platform" in why["unknown"][0]) == (reason == "no library")
