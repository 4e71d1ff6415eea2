"""The check that every finding code is provoked can itself fail."""

import re
import sys

import finding_codes
from harness import ROOT


def test_a_code_counts_once_the_product_gives_it_and_not_when_a_test_names_it(project):
    project.write(
        "test_two.py",
        """
        import subprocess, pytest
        from snakemake_filecontract.findings import Finding, Refusal, require_format

        def test_in_this_process():
            Finding("TRUNCATED", "made", "by", "the", "test")  # CORRUPT
            with pytest.raises(Refusal):
                require_format({"format_version": 2}, 1, "contract", "a")

        def test_in_another():
            subprocess.run(["filecontract", "check", "absent"], capture_output=True)
    """,
    )
    project.env["PYTHONPATH"] = str(ROOT / "tests")
    plugins = "-p", "finding_codes", "-p", "quick_tier", "--finding-codes", "-n", "1"
    printed = project.call([sys.executable, "-m", "pytest", *plugins], code=1).stdout
    assert "2 passed" in printed
    missing = set(re.findall(r"No test provoked the finding (\w+)", printed))
    assert set(finding_codes.in_source()) - missing == {"FORMAT_TOO_NEW", "FILE_MISSING"}
