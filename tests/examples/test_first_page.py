import re
import subprocess

import pytest
from harness import ROOT

GUIDES = {"start.md": 6, "promotion.md": 5, "lineage.md": 6, "snapshots.md": 4, "audit.md": 4}


@pytest.mark.parametrize(("page", "shown"), GUIDES.items())
def test_a_guide_prints_what_it_shows(project, page, shown):
    blocks = re.findall(r"(?s)```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text())
    assert sum(kind == "text" for kind, _ in blocks) == shown
    for kind, text in blocks:
        if kind == "sh":
            command = ["bash", "-c", f"exec 2>&1\n{text}true"]
            printed = subprocess.check_output(command, cwd=project.path, env=project.env, text=True)
        elif kind == "text":
            assert [line for line in text.splitlines() if line not in printed] == [], printed
