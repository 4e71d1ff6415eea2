"""The seam check, on every release of Snakemake in the supported range.

python tests/every_release.py VENV     where VENV has the package, and may be changed
"""

import re
import subprocess
import sys
from pathlib import Path

from packaging.version import Version

from snakemake_filecontract.host.seams import SUPPORTED

CHECK = "import snakemake.api, snakemake_filecontract.host.seams as seams; seams.require_seams()"

if __name__ == "__main__":
    python = str(Path(sys.argv[1], "bin", "python"))
    pip = [python, "-m", "pip", "--disable-pip-version-check"]
    index = subprocess.check_output([*pip, "index", "versions", "snakemake"], text=True)
    first, last = map(Version, SUPPORTED.split(" to "))
    known = map(Version, re.search("Available versions: (.*)", index)[1].split(", "))
    releases, refused = sorted(version for version in known if first <= version <= last), []
    for release in releases:
        subprocess.run([*pip, "install", "-q", "--no-compile", f"snakemake=={release}"], check=True)
        done = subprocess.run([python, "-c", CHECK], capture_output=True, text=True)
        refused += [release] if done.returncode else []
        print(release, done.stderr[-400:] if done.returncode else "ok", flush=True)
    print(f"{len(releases) - len(refused)} of {len(releases)} releases can be guarded")
    sys.exit(bool(refused) or not releases)
