import gzip
import os
import pty
import subprocess
import termios
from contextlib import suppress

import pytest

GOOD = gzip.compress(b"text")


@pytest.mark.parametrize("contract", ["", 'outputs: [{path: "{any}.gz", checks: [non_empty]}]'])
def test_one_verdict_for_each_path_in_the_order_given(project, contract):
    project.contract(contract)
    project.write("z.gz", GOOD[:-1])
    project.write("a.gz", GOOD)
    project.write("folder/deep/b.gz", GOOD[:-1])
    project.write("folder/.filecontract-1/c.gz", GOOD[:-1])
    paths = ["z.gz", "./a.gz", "absent", "folder/"]
    done = project.cli("check", *paths, code=1)
    assert done.stdout.startswith("4 files checked: 3 refused, 0 with warnings.")
    assert ("No check of a contract" in done.stdout) == (not contract)
    assert "TRUNCATED folder/deep/b.gz" in done.stderr
    result = project.json("check", *paths, code=1)
    assert result["format_version"] == 1
    assert [(file["path"], file["ok"]) for file in result["files"]] == list(
        zip(paths, (False, True, False, False), strict=True)
    )


@pytest.mark.quick
def test_the_contract_applies_however_a_path_is_spelled(project):
    project.contract("outputs: [{path: out, allow_empty: true}, {path: a, checks: [non_empty]}]")
    project.write("out/empty.gz")
    project.write("a")
    project.cli("check", project / "out/empty.gz")
    assert "EMPTY_FILE a" in project.cli("check", project / "out/../a", code=1).stderr


def test_a_file_name_cannot_steer_the_terminal(project):
    project.write("\x1b[2J\udcff.gz")
    assert "\\x1b[2J\\udcff.gz" in project.cli("check", ".", code=1).stderr


def test_progress_is_shown_on_a_terminal_only(project):
    project.contract('outputs: [{path: "{any}", checks: [command: sleep 1]}]')
    for name in "ab":
        project.write(name, "text")
    assert project.cli("check", "a", "b").stderr == ""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (24, 80))
    command = ["filecontract", "check", "a", "b"]
    subprocess.run(command, cwd=project.path, env=project.env, stderr=theirs, check=True)
    os.close(theirs)
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        shown = terminal.read(4096)
    assert b"checking:" in shown


def test_a_remedy_names_the_contract_in_use_and_allow_empty_false_refuses_text(project):
    project.write("strict.yaml", "outputs: [{path: a.txt, allow_empty: false}]")
    for name in ("a.txt", "b.txt", "c.gz"):
        project.write(name)
    found = project.json("check", ".", "--contract", "strict.yaml", code=1)["findings"]
    assert [(f["code"], f["path"]) for f in found] == [
        ("EMPTY_FILE", "a.txt"),
        ("EMPTY_FILE", "c.gz"),
    ]
    assert "add to strict.yaml" in found[1]["remedy"]
