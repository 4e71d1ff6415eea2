"""Every kind of job is observed, and concurrent jobs do not mix."""

import json
import pickle
import shutil
from pathlib import Path

import pytest

from snakemake_filecontract.observation.config_keys import ABSENT

HERE = Path(__file__).parent
START = """
import observed_jobs, re, time, helper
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
    "nothing": (set(), set()),
}


def build(bench, snakefile, rules, *arguments):
    bench.snakefile(snakefile)
    for name, text in (FILES | {f"data/{rule}": "" for rule in EXPECTED}).items():
        bench.write(name, text)
    bench.env["PYTHONPATH"] = str(HERE)
    bench.call(["snakemake", *(f"out/{rule}" for rule in rules), "-c2", *arguments])
    kept = (path.read_bytes() for path in bench.path.glob(".snakemake/seen/*.pickle"))
    seen = dict(map(pickle.loads, kept))
    for rule in rules:
        assert (seen[rule].unknown, seen[rule].written) == ((), ()), rule
        # Python lists its whole path when a library asks for the installed plugins.
        assert bench.names(seen[rule].listed).isdisjoint(["data", "out"])
        assert (bench.names(seen[rule].reads), set(seen[rule].settings)) == EXPECTED[rule], rule
    return seen


def test_each_kind_of_local_job(bench):
    rules = [rule for rule in EXPECTED if rule != "r" or shutil.which("Rscript")]
    seen = build(bench, START + OTHERS, rules)
    assert seen["python"].settings["config/unset"] == ABSENT
    assert set(seen["python"].possible_settings) == set()
    assert set(seen["bash"].possible_settings) == {"config"}
    assert set(seen["block"].possible_settings) == {"variable/NOW", "module/helper"}

    moved = type(bench)(bench.path.with_name("moved"))
    edited = START.replace("def label(n):", "\n# why\ndef label(n):\n    # so").replace(
        "3, 4", "5, 6"
    )
    before, after = seen["block"].settings, build(moved, edited, ["block"])["block"].settings
    assert [name for name in before if before[name] != after[name]] == ["variable/LIMIT"]


@pytest.mark.parametrize("grouping", [[], ["--groups", "block=g", "command=g"]])
def test_on_a_cluster(bench, grouping):
    submit = bench.write("../submit", '#!/bin/sh\nsh "$1" >> ../cluster.log 2>&1 &\necho $!')
    submit.chmod(0o755)
    cluster = ["--executor", "cluster-generic", "--cluster-generic-submit-cmd", submit, "-j2"]
    quickly = ["--seconds-between-status-checks", "1", "--group-components", "g=2"]
    build(bench, START, ["block", "command"], *cluster, *quickly, *grouping)
