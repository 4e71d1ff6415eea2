"""Real conda and real Apptainer. `make test-software` installs both from conda-forge."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

RULES = """
    rule all:
        input: "out/shell.gz", "out/script.txt"
    rule shell:
        input: "value"
        output: "out/shell.gz"
        {deployment}
        shell: "(cat {{input}}; bash where) | gzip | head -c $(cat length) > {{output}}; bash then"
    rule script:
        input: "value"
        output: "out/script.txt"
        {deployment}
        script: "copy.sh"
"""


@pytest.fixture(scope="session")
def conda(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conda")
    (folder / "env.yaml").write_text("channels: [conda-forge]\ndependencies: [jq]\n")
    flags = ["--software-deployment-method", "conda", "--conda-prefix", folder]
    return f"conda: '{folder}/env.yaml'", flags, "command -v jq", str(folder)


@pytest.fixture(scope="session")
def apptainer(tmp_path_factory):
    """An image of a few of this machine's programs. It sees no folder but the working one."""
    root = tmp_path_factory.mktemp("root")
    for name in ("bash", "sh", "cat", "gzip", "head", "sleep", "touch"):
        libraries = subprocess.check_output(["ldd", f"/bin/{name}"], text=True)
        for path in map(Path, [f"/bin/{name}", *re.findall(r"/\S+", libraries)]):
            (root / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, root / path.relative_to("/"))
    (root / "name").write_text("only in the image")
    image = tmp_path_factory.mktemp("image") / "image.sif"
    subprocess.run(["apptainer", "--quiet", "build", image, root], check=True)
    flags = ["--software-deployment-method", "apptainer", "--apptainer-args=--contain --no-privs"]
    return f"container: '{image}'", flags, "cat /name", "only in the image"


@pytest.mark.parametrize("method", ["conda", "apptainer"])
def test_success_refusal_failure_and_a_kill(project, mode, method, request):
    deployment, flags, where, expected = request.getfixturevalue(method)
    project.snakefile(RULES.format(deployment=deployment))
    project.write("copy.sh", 'cat value > "${snakemake_output[0]}"; bash then')
    for name, text in {"where": where, "value": "old\n", "length": "999", "then": ""}.items():
        project.write(name, text)

    def results():
        value, place = project.call(["zcat", "out/shell.gz"]).stdout.splitlines()
        assert place.startswith(expected)
        return [value, project.read("out/script.txt")]

    project.run(*flags)
    assert results() == ["old", "old"]
    assert project.jobs("placement") == {"shell": mode, "script": mode}
    for output, reads in ("shell.gz", {"where", "length", "then"}), ("script.txt", {"then"}):
        why = project.json("why", f"out/{output}")
        if method == "conda":
            assert why["observed"] and {read["path"] for read in why["reads"]} == reads
        else:
            assert not why["observed"] and "It ran in a container." in why["unknown"]

    project.write("value", "new\n")
    project.write("length", "20")
    assert "TRUNCATED out/shell.gz" in project.fail("out/shell.gz", *flags)
    project.write("length", "999")
    project.write("then", "false")
    project.fail("--keep-going", *flags)
    assert results() == ["old", "old"]

    project.write("then", "touch started; sleep 600")
    project.kill_during(*flags)
    project.cli("recover")
    assert results() == ["old", "old"]

    project.write("then")
    project.run(*flags)
    assert results() == ["new", "new"]
    assert not project.scratches()
