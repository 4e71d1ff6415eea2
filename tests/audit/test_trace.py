import os
import shutil
import subprocess

import pytest
from audit.workflows import found, lay_out_honest_workflow, plant_faults
from harness import GUARD

from snakemake_filecontract.audit.patterns import Generaliser

MOUNT = "mount -t tmpfs a /mnt; mkdir /mnt/u /mnt/w; mount -t overlay a /mnt -o "
LAYERS = "lowerdir=/etc,upperdir=/mnt/u,workdir=/mnt/w,userxattr"
pytestmark = pytest.mark.skipif(
    subprocess.run(["unshare", "-rm", "sh", "-ec", MOUNT + LAYERS], capture_output=True).returncode,
    reason="needs user namespaces and overlays",
)


def trace(project, *arguments, code):
    return project.json("audit", "--trace", "--", "--scheduler", "greedy", *arguments, code=code)


@pytest.fixture(params=["as we are", "in a user namespace"])
def user(request, project):
    if request.param != "as we are":
        if os.geteuid():
            pytest.skip("the same as the other")
        project.prefix = ["setpriv", "--bounding-set=-sys_admin", "--inh-caps=-sys_admin"]


@pytest.mark.parametrize("flags", [(), GUARD], ids=["plain", "guarded"])
def test_every_planted_fault_is_found_and_nothing_else_and_no_file_changes(project, flags, user):
    faults, kept = plant_faults(project), project / "../elsewhere/kept.txt"
    before = project.tree(hide=())

    report = trace(project, *flags, code=1)
    assert found(report) == sorted([*faults, ("UNREAD_INPUT", "edits", "data/unused.txt")])
    by_rule = {finding["rule"]: finding for finding in report["findings"]}
    assert by_rule["index_beside"]["line_to_add"] == 'input: "data/{s}.bam.bai"'
    assert "(Snakefile:4)" in by_rule["through_params"]["remedy"]
    assert "rule after_cd: a race" in by_rule["race"]["found"]
    assert project.tree(hide=()) == before
    assert kept.read_text() == "precious"


@pytest.mark.parametrize("flags", [(), GUARD], ids=["plain", "guarded"])
def test_an_honest_workflow_that_has_run_before_is_clean(project, flags):
    lay_out_honest_workflow(project)

    report = trace(project, *flags, code=0)
    assert found(report) == []
    rules = {rule["rule"]: rule for rule in report["rules"]}
    assert {i["path"]: i["dry_run_notices"] for i in rules["tidy"]["inputs"]} == {
        "data/link.txt": True,
        "data/a.txt": False,
    }
    (direct,), (moved,) = rules["query"]["outputs"], rules["moved"]["outputs"]
    assert (moved["partial_data_possible"], moved["same_filesystem"]) == (False, True)
    assert direct["partial_data_possible"] == (not flags)
    assert bool(direct["validated_by"]) == bool(flags)


def test_what_the_report_says_of_a_dry_run_is_what_one_does(project):
    project.snakefile("""
        rule a:
            input: "plain", ancient("old"), "folder"
            output: "out"
            shell: "cat plain old folder/x > {output}"
    """)
    files = {"old": "old", "folder": "folder/x", "plain": "plain"}
    for name in files.values():
        project.write(name, "1")
    (rule,) = trace(project, code=0)["rules"]
    project.run(guarded=False)
    noticed = {}
    for declared, name in files.items():
        project.write(name, "2")
        noticed[declared] = not project.is_up_to_date(guarded=False)
    assert noticed == {i["path"]: i["dry_run_notices"] for i in rule["inputs"]}


def test_the_contract_accepts_a_finding_with_a_reason(project):
    project.snakefile('rule a:\n output: "out"\n shell: "cat x.lic > {output}"')
    project.write("x.lic")
    project.contract('audit: {accept: [{path: "{any}.lic"}]}')
    assert "reason" in project.cli("audit", "--trace", code=1).stderr
    project.contract('audit: {accept: [{path: "{any}.lic", reason: only a licence}]}')
    assert "Accepted: HIDDEN_INPUT x.lic (rule a): only a licence" in (
        project.cli("audit", "--trace").stdout
    )


def test_a_write_outside_the_view_is_prevented_and_named(project):
    target = f"/usr/filecontract-test-{os.getpid()}"
    project.snakefile(f'rule a:\n params: "{target}"\n shell: "echo > {{params}}"')
    codes = {finding["code"] for finding in trace(project, code=1)["findings"]}
    assert not os.path.exists(target)
    assert codes == {"WRITE_BLOCKED", "TRACE_INCOMPLETE"}


def test_a_run_of_no_job_is_not_clean(moody):
    assert found(trace(moody, "--dry-run", code=1)) == [("TRACE_INCOMPLETE", None, ".")]


def test_an_output_in_storage_stops_the_trace_before_its_job(project):
    project.snakefile('rule a:\n output: storage.fs("remote/a.txt")\n shell: "echo > {output}"')
    project.write("remote/a.txt", "precious")
    assert "TRACE_UNAVAILABLE" in project.cli("audit", "--trace", code=1).stderr
    assert project.read("remote/a.txt") == "precious"


@pytest.mark.parametrize("script", [None, "echo 'ptrace: Operation not permitted' >&2; exit 1", ""])
def test_without_a_working_strace_nothing_is_called_clean(moody, script):
    if script is not None:
        moody.write("bin/strace", f"#!/bin/sh\n{script}").chmod(0o755)
    command = shutil.which("filecontract", path=moody.env["PATH"])
    moody.env["PATH"] = str(moody / "bin")
    assert "TRACE_UNAVAILABLE" in moody.call([command, "audit", "--trace"], code=1).stderr
    assert not (moody / "out").exists()


def test_data_is_not_taken_for_code_nor_a_link_for_a_copy(project):
    project.write("workflow/rules/more.smk", 'rule script:\n output: "o/script"\n script: "s.py"')
    project.write("workflow/rules/s.py", "open(snakemake.output[0], 'w')")
    project.write(
        "workflow/Snakefile",
        """
        rule all:
            input: expand("o/{name}", name=["inline", "linked", "cached", "script", "folder"])
        include: "rules/more.smk"
        rule inline:
            output: "o/inline"
            shell: "perl -pe1 a.txt > {output}; python -mbase64 b.txt"
        rule linked:
            input: "a.txt"
            output: "o/linked"
            shell: "ln {input} {output}; echo x >> {output}"
        rule cached:
            input: workflow.source_path("declared.txt")
            output: "o/cached"
            params: workflow.source_path("hidden.txt")
            shell: "cat {input} {params} > {output}"
        rule folder:
            input: "many"
            output: directory("o/folder")
            shell: "cp -al {input} {output}"
        """,
    )
    for name in ("a.txt", "b.txt", "many/c", "workflow/declared.txt", "workflow/hidden.txt"):
        project.write(name, "text")
    report = trace(project, code=1)
    assert found(report) == [
        ("CHANGED_INPUT", "linked", "a.txt"),
        ("HIDDEN_INPUT", "cached", "workflow/hidden.txt"),
        ("HIDDEN_INPUT", "inline", "a.txt"),
        ("HIDDEN_INPUT", "inline", "b.txt"),
    ]
    rules = {rule["rule"]: rule for rule in report["rules"]}
    assert rules["cached"]["inputs"][0]["path"] == "workflow/declared.txt"
    assert rules["folder"]["outputs"][0]["partial_data_possible"]
    assert rules["script"]["listed_folders"] == []
    assert project.read("a.txt") == "text"


@pytest.mark.parametrize(
    ("first", "second", "pattern"),
    [
        ("v1/chr1.txt", "v1/chr2.txt", "v1/chr{n}.txt"),
        ("ref.1.{x}", "ref.1.{x}", "ref.1.{{x}}"),
        ("1_a.txt", "2_b.txt", None),
    ],
)
def test_a_line_to_add_holds_for_every_job(first, second, pattern):
    jobs = [({"n": "1"}, {first}), ({"n": "2"}, {second})]
    assert Generaliser(jobs).pattern(first, {"n": "1"}) == pattern
