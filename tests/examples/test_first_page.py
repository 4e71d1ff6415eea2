import re
import subprocess

from harness import ROOT


def test_the_first_page_prints_what_it_shows(project):
    blocks = re.findall(r"(?s)```(\w+)\n(.*?)```", (ROOT / "docs/start.md").read_text())
    assert sum(kind == "text" for kind, _ in blocks) == 6
    for kind, text in blocks:
        if kind == "sh":
            command = ["bash", "-c", f"exec 2>&1\n{text}true"]
            printed = subprocess.check_output(command, cwd=project.path, env=project.env, text=True)
        else:
            assert [line for line in text.splitlines() if line not in printed] == [], printed
