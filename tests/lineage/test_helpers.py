import importlib.util
import json

from snakemake_filecontract.lineage.helpers import helper_digests, module_digests, named_programs


def test_the_source_files_that_code_refers_to_are_found_at_any_depth(here):
    files = ["scripts/a.py", "scripts/lib/__init__.py", "scripts/lib/b.py", "scripts/c.R", "d.sh"]
    for name in files:
        here.write(name, "")
    here.write("scripts/main.py", "import os, a\nfrom lib import b\nrun('sh d.sh')\n")
    here.write("scripts/a.py", "import main\nrun('Rscript c.R')\n")

    def found():
        source = (here / "scripts/main.py").read_bytes()
        command = "python 'scripts/main.py' in.txt"
        return helper_digests(source, "scripts/main.py"), named_programs(command, "elsewhere")

    for name in files:
        before = found()
        here.write(name, here.read(name) + "\n# edited")
        assert all(old != new for old, new in zip(before, found(), strict=True)), name
    assert named_programs("cat in.txt > d.sh", ".", declared=["d.sh"]) == []


def test_only_the_workflows_own_modules_count(here):
    spec = importlib.util.spec_from_file_location("own", here.write("own.py", "A = 1"))
    assert len(module_digests(importlib.util.module_from_spec(spec), [str(here.path)])) == 1
    assert module_digests(json.loads, ["/"]) == []
