import re

import finding_codes
import pytest
import yaml
from harness import ROOT

from snakemake_filecontract.checks.catalog import BUILT_IN
from snakemake_filecontract.checks.defaults import FORMATS
from snakemake_filecontract.cli.main import COMMANDS
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.release.config import Config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONTRACTS = [
    block
    for page in PAGES
    for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
    if "outputs:" in block or "accept:" in block
]


def page(name):
    return (ROOT / "docs" / name).read_text()


def test_the_reference_has_exactly_the_codes_of_the_source():
    first_cells = "".join(re.findall(r"(?m)^\| (`[^|]*)\|", page("findings.md")))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(finding_codes.in_source())


def test_every_check_extension_and_command_is_documented():
    assert [name for name in (*BUILT_IN, *FORMATS) if f"`{name}`" not in page("checks.md")] == []
    assert [c.name for c in COMMANDS if f"| `{c.name}" not in page("commands.md")] == []


@pytest.mark.parametrize("text", CONTRACTS, ids=range(len(CONTRACTS)))
def test_every_contract_in_the_docs_is_valid(project, text):
    project.contract(text)
    contract = Contract.find(project.path)
    assert contract.entries or contract.accepted


@pytest.mark.parametrize("name", ["discovery.md", "snapshots.md", "parity.md", "report.md"])
def test_the_configurations_in_a_guide_add_up_to_a_valid_one(name):
    sections = {"discovery": {"registry": "arrivals.tsv"}}
    for block in re.findall(r"```yaml\n(.*?)```", page(name), re.DOTALL):
        data = yaml.safe_load(block)
        sections |= data.get("filecontract", data)
    assert Config.parse(sections).policy


@pytest.mark.parametrize("source", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(source):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", source.read_text()):
        target = source.parent / name if name else source
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
