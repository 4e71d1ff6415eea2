"""What users get from a wheel or a git URL, outside the checkout."""

import json
import re
import shutil
import site
import subprocess
import sys
from importlib.metadata import distributions

import pytest
from harness import ROOT, Project

from snakemake_filecontract import __version__


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_guards_a_workflow(moody, tmp_path, source):
    copy, venv = tmp_path / "copy", tmp_path / "venv"
    shutil.copytree(ROOT, copy, symlinks=True, ignore=shutil.ignore_patterns(".*", "artifacts"))
    for built in copy.rglob("*.so"):
        built.unlink()
    for compiler in ("cc", "gcc", "clang", "as", "ld"):
        moody.write(f"../broken/{compiler}", "#!/bin/sh\nexit 1").chmod(0o755)
    moody.env["PATH"] = f"{tmp_path / 'broken'}:{moody.env['PATH']}"
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-build-isolation"]
    if source == "wheel":
        moody.call([*pip, "wheel", *offline, "--wheel-dir", tmp_path, copy])
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], ["commit", "-m", "copy"]):
            moody.call([*git, *step])
        requirement = f"git+file://{copy}"
    moody.call([sys.executable, "-m", "venv", "--without-pip", venv])
    (packages,) = venv.glob("lib/*/site-packages")
    moody.call([*pip, "install", *offline, "--target", packages, requirement])
    shutil.rmtree(copy)
    # The dependencies come from this environment; its link to the checkout is not followed.
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
    python = venv / "bin/python"

    (metadata,) = (found.metadata for found in distributions(path=[str(packages)]))
    assert (metadata["Version"], metadata["License-Expression"]) == (__version__, "MIT")
    assert metadata["Author"]
    assert "snakemake-interface-storage-plugins<5,>=3.5" in metadata.get_all("Requires-Dist")
    machines = {
        library.name: int.from_bytes(library.read_bytes()[18:20], "little")  # ELF's e_machine
        for library in packages.rglob("*.so")
    }
    assert machines == {"libfilecontract-x86_64.so": 62, "libfilecontract-aarch64.so": 183}
    where = "import snakemake_filecontract as fc; print(fc.__file__)"
    assert subprocess.check_output([python, "-c", where], cwd=venv, text=True).startswith(str(venv))
    if source == "git":  # It is built into a wheel too, so one run of the demo covers both.
        printed = moody.call([python, "-m", "snakemake_filecontract.demo"]).stdout
        steps = re.findall(r"Snakemake \w+ (\w+)\.\n.*: (whole|CUT SHORT, [\d,]+)", printed)
        cut = [("killed", "CUT SHORT, 50,000"), ("success", "CUT SHORT, 120,000")]
        assert steps[:3] == [("success", "whole"), *cut]
        assert steps[3:] == [(ending, "whole") for ending in ("success", "killed", "failure")]
        assert "TRUNCATED" in printed
        rows = re.findall(r"(\w+), jobs run: (\d) +(\w+), jobs run: (\d)", printed)
        assert [" ".join(row) for row in rows] == ["right 2 right 0", *["STALE 0 right 2"] * 2]
    moody.write("out/a.txt", "good")
    moody.write("then", "false")
    profile = packages / "snakemake_filecontract/bundle/workflow-profile/filecontract"
    moody.call([python, "-m", "snakemake", "-c1", "-F", "--profile", profile], code=1)
    assert moody.read("out/a.txt") == "good"
    assert "failed" in moody.call([python, packages / "bin/filecontract", "status"]).stdout
    if source == "wheel":
        moody.write("then")
        moody.call([python, "-m", "snakemake", "-c1", "--profile", profile])
        why = moody.call([python, packages / "bin/filecontract", "why", "--json", "out/a.txt"])
        assert [read["path"] for read in json.loads(why.stdout)["reads"]] == ["then"]
        moody.call([python, packages / "bin/filecontract", "init"])
        assert (
            "file_contract_audit"
            in moody.call([python, "-m", "snakemake", "-n", "--profile", "audit"]).stdout
        )
        assert (packages / "snakemake_filecontract/pages/audit.html").exists()
    for name in ("wrappers/publish/test", "examples/arrivals") if source == "wheel" else ():
        project = Project(shutil.copytree(ROOT / name, tmp_path / name))
        target = ["fc_verify"] if name.startswith("examples") else []
        project.call([python, "-m", "snakemake", "-c1", *target])
        assert (project / "publish/r1/COMPLETE").exists()
