"""Every kind of rule: built once, then failing with a new value, then mended."""

import json

from harness import Project

SCRIPT = """
    import os
    with open(snakemake.output[0], "w") as file:
        file.write(open(snakemake.input[0]).read())
    assert not os.path.exists("break")
"""
KINDS = """
    KINDS = "shell run script bash wrapper template shadow shadowrun checkpoint module".split()
    rule all:
        input: expand("out/{kind}.txt", kind=KINDS)
    rule shell:
        input: "value"
        output: "out/shell.txt"
        log: "logs/shell.log"
        benchmark: "logs/shell.tsv"
        shell: "cat {input} > {output}; echo {log} > {log}; test ! -e break"
    rule run:
        input: "value"
        output: text="out/run.txt"
        run:
            with open(output.text, "w") as file:
                file.write(open(input[0]).read())
            assert not os.path.exists("break")
    rule script:
        input: "value"
        output: "out/script.txt"
        script: "tool/wrapper.py"
    rule bash:
        input: "value"
        output: "out/bash.txt"
        script: "copy.sh"
    rule wrapper:
        input: "value"
        output: "out/wrapper.txt"
        wrapper: "file:tool"
    rule template:
        input: value="value", template="template.jinja"
        output: "out/template.txt"
        params: value=open("value").read(), divisor=int(not os.path.exists("break"))
        template_engine: "jinja2"
    rule shadow:
        input: "value"
        output: "out/shadow.txt"
        shadow: "shallow"
        shell: "cat {input} > {output}; touch junk; test ! -e break"
    rule shadowrun:
        input: "value"
        output: "out/shadowrun.txt"
        params: ok=not os.path.exists("break")
        shadow: "minimal"
        run:
            shell("cat {input} > {output}")
            assert params.ok
    checkpoint first:
        input: "value"
        output: "out/first.txt"
        shell: "cat {input} > {output}; test ! -e break"
    rule after_checkpoint:
        input: lambda wildcards: checkpoints.first.get().output
        output: "out/checkpoint.txt"
        shell: "cat {input} > {output}"
    module other:
        snakefile: "other.smk"
    use rule * from other as other_*
"""


def outputs(project):
    return {path.name: path.read_text() for path in (project / "out").glob("*.txt")}


def test_every_kind_keeps_its_old_output_and_is_rebuilt_later(project, mode):
    if mode == "staged":
        (project / "filecontract.yaml").unlink()  # None of them needs telling.
    project.snakefile(KINDS)
    project.write("tool/wrapper.py", SCRIPT)
    project.write("tool/environment.yaml", "dependencies: [python]")
    project.write("copy.sh", 'cat value > "${snakemake_output[0]}"; test ! -e break')
    project.write("template.jinja", "{{ params.value }}{% set _ = 1 / params.divisor %}")
    project.write(
        "other.smk",
        """
        rule copy:
            input: "value"
            output: "out/module.txt"
            shell: "cat {input} > {output}; test ! -e break"
        """,
    )
    project.write("value", "old")
    project.run()
    built = outputs(project)
    assert list(built.values()) == ["old"] * 11
    assert set(project.jobs("placement").values()) == {mode}
    assert project.read("logs/shell.log") == "logs/shell.log"
    assert project.read("logs/shell.tsv").startswith("s\t")

    project.write("value", "new")
    project.write("break")
    assert "0 promoted, 0 refused, 10 kept" in project.fail("--keep-going")
    assert outputs(project) == built

    (project / "break").unlink()
    project.run()
    assert outputs(project) == dict.fromkeys(built, "new")
    assert not project.scratches()
    assert not (project / "junk").exists()


def test_a_notebook_is_staged_and_keeps_its_old_output(project):
    code = "open(snakemake.output[0], 'w').write(open('value').read())\n"
    cell = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    cell["source"] = code + "assert open('value').read() == 'old'"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    metadata = {"kernelspec": kernel, "language_info": {"name": "python"}}
    notebook = {"cells": [cell], "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    project.write("book.py.ipynb", json.dumps(notebook))
    project.snakefile("""
        rule book:
            input: "value"
            output: "out/a.txt"
            notebook: "book.py.ipynb"
    """)
    project.write("value", "old")
    project.run()
    project.write("value", "new")
    project.fail()
    assert project.read("out/a.txt") == "old"
    assert project.jobs("placement") == {"book": "staged"}


def test_a_retry_starts_clean_and_leaves_no_quarantine(project, mode):
    project.snakefile("""
        rule r:
            output: "out/a.gz"
            resources: attempt=lambda wildcards, attempt: attempt
            shell: "echo {resources.attempt} | gzip | head -c {resources.attempt}5 >> {output}"
    """)
    assert "TRUNCATED" in project.run("--retries", "1")
    assert project.call(["gzip", "-dc", "out/a.gz"]).stdout == "2\n"
    assert not project.scratches()


def test_cache_hits_are_judged_and_refused_outputs_are_not_cached(project):
    cache = Project(project.path.with_name("cache"))
    project.env["SNAKEMAKE_OUTPUT_CACHE"] = str(cache.path)
    project.snakefile("""
        rule r:
            output: "out/a.gz"
            cache: True
            shell: "echo text | gzip | head -c $(cat length) > {output}"
    """)
    project.write("length", "12")
    project.fail("--cache")
    assert not list(cache.path.iterdir())
    project.write("length", "99")
    project.run("--cache")
    (entry,) = cache.path.iterdir()
    (project / "out/a.gz").unlink()
    entry.write_bytes(entry.read_bytes()[:-4])
    assert "TRUNCATED" in project.fail("--cache")
    assert not (project / "out/a.gz").exists()
