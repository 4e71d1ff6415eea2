"""Builds the library that is preloaded into jobs. `python hatch_build.py` rebuilds it in place."""

import platform
import subprocess
import sys
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).parent
SOURCE = ROOT / "snakemake_filecontract/observation/preload"
MACHINES = ("x86_64", "aarch64")
OLDEST_GLIBC = "2.17"
FLAGS = [
    *("-std=gnu11", "-O2", "-Wall", "-Wextra", "-Werror"),
    *("-shared", "-fPIC", "-fvisibility=hidden"),
    f"-Wl,--version-script={SOURCE / 'versions.map'}",
]


def build(machines):
    """Nothing elsewhere than where `ziglang` is a build requirement."""
    if sys.platform != "linux" or platform.machine() not in MACHINES:
        return
    for machine in machines:
        library = SOURCE / f"libfilecontract-{machine}.so"
        compiler = [sys.executable, "-m", "ziglang", "cc", "-s"]
        target = f"--target={machine}-linux-gnu.{OLDEST_GLIBC}"
        sources = sorted(SOURCE.glob("*.c"))
        # Running jobs have the old file mapped, so it must not be overwritten.
        unfinished = library.with_name(f"new-{library.name}")
        subprocess.run([*compiler, target, *FLAGS, *sources, "-ldl", "-o", unfinished], check=True)
        yield unfinished.replace(library)


class BuildHook(BuildHookInterface):
    def initialize(self, version, build_data):
        # The library is data to Python, so one wheel with both serves every platform.
        for library in build([platform.machine()] if version == "editable" else MACHINES):
            build_data["artifacts"].append(f"/{library.relative_to(ROOT)}")


if __name__ == "__main__":
    print(*build([platform.machine()]))
