import compileall
import shutil

import pytest
from harness import ROOT, Project
from hypothesis import HealthCheck, settings

pytest_plugins = ["finding_codes", "quick_tier"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(params=["staged", "in_place"])
def mode(request, project):
    """Places every rule of the project."""
    project.contract(f'outputs: [{{path: "{{any}}", mode: {request.param}}}]')
    return request.param


@pytest.fixture
def moody(project):
    """One rule that writes the file `value` to its output, then does what the file `then` says."""
    project.snakefile("""
        rule make:
            input: "value"
            output: "out/a.txt"
            shell: "cat {input} > {output}; bash then"
    """)
    project.write("value", "old")
    project.write("then")
    return project


@pytest.fixture
def here(project, monkeypatch):
    """The project, as the working folder of this process."""
    monkeypatch.chdir(project.path)
    return project


@pytest.fixture
def example(tmp_path):
    """A copy of a folder of the checkout."""
    return lambda name: Project(shutil.copytree(ROOT / name, tmp_path / "example"))


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and parallel workers must agree on each test's name."""
    return argname if isinstance(val, bytes) else None


def pytest_sessionstart():
    """Where Python is told to write no bytecode, each Snakemake would compile the package anew."""
    compileall.compile_dir(ROOT / "snakemake_filecontract", quiet=2)
