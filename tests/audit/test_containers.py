"""Jobs that a trace could misread. Every run has a PID namespace of its own around it."""

import json
import os
import subprocess

import pytest

APART = ["unshare", *(["-r"] if os.geteuid() else []), "--pid", "--fork", "--mount-proc"]
pytestmark = pytest.mark.skipif(
    subprocess.run([*APART, "unshare", "-rpf", "true"], capture_output=True).returncode,
    reason="needs nested namespaces",
)

# The bystanders get the low numbers that the job's processes have in their own namespace.
BESIDE_BYSTANDERS = """
    for _ in 1 2 3 4 5 6; do sleep 600 & done
    filecontract audit --trace --json -- --scheduler greedy > report.json
    jobs -r | wc -l
"""


def test_jobs_are_attributed_or_named_and_no_bystander_is_killed(project):
    project.snakefile("""
        rule all:
            input: "contained", "ring", "rooted"
        rule contained:
            output: "contained"
            shell: "unshare -rpf sh -c 'cat hidden; cat hidden; :' > {output}; setsid sleep 600 &"
        rule ring:
            input: "hidden"
            output: "ring"
            shell: "python ring.py > {output}"
        rule rooted:
            output: "rooted"
            shell: "unshare -r --root=/ true > {output}"
    """)
    project.write("hidden", "text")
    setup = "ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120))"
    project.write("ring.py", f"import ctypes; print({setup})")  # io_uring_setup
    has_io_uring = int(project.call(["python", "ring.py"]).stdout) >= 0
    project.write("steps.sh", BESIDE_BYSTANDERS)
    assert project.call([*APART, "bash", "steps.sh"]).stdout.strip() == "6"
    findings = json.loads(project.read("report.json"))["findings"]
    assert {(f["code"], f["rule"], f["severity"]) for f in findings} == {
        ("HIDDEN_INPUT", "contained", "error"),
        ("NOT_TRACEABLE", "rooted", "note"),
        ("NOT_TRACEABLE", "ring", "error") if has_io_uring else ("UNREAD_INPUT", "ring", "note"),
    }


def test_nothing_is_traced_where_proc_shows_other_numbers(project):
    unmounted = [word for word in APART if word != "--mount-proc"]
    said = project.call([*APART, *unmounted, "filecontract", "audit", "--trace"], code=1).stderr
    assert "TRACE_UNAVAILABLE" in said
    assert "--mount-proc" in said
