import os
import subprocess

import pytest
from harness import Project

from snakemake_filecontract.observation import library, log, reader
from snakemake_filecontract.observation.seen import Expected


class Bench(Project):
    """Runs commands under the library, without Snakemake."""

    def observe(self, command, code=0, told=(), **declared):
        """`told` are records that the host would add."""
        assert library.library(), "build the library with `python hatch_build.py`"
        self.log = self.path.with_name("log")
        reader.start_log(self.log)
        log.append(self.log, told)
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        inputs = [str(self.path / name) for name in declared.get("inputs", ())]
        environment = library.observed_environment(self.env, self.log, inputs)
        done = subprocess.run(
            ["bash", "-ec", command], cwd=self.path, env=environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (code, "")
        self.printed = done.stdout
        return reader.read(self.log, Expected(str(self.path), **declared))

    def names(self, paths):
        return {os.path.relpath(getattr(path, "path", path), self.path) for path in paths}

    def compile(self, name, source, *flags):
        self.call(["gcc", self.write("p.c", source), "-o", name, *flags])


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "project")
