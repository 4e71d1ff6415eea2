import pytest
import specimens as generate

from snakemake_filecontract.checks import Candidate
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.contract.validation import validate


@pytest.fixture(scope="session")
def specimens(tmp_path_factory):
    return generate.write_all(tmp_path_factory.mktemp("specimens"), seed=1)


@pytest.fixture
def findings(project):
    """Check a file by the default check, or else by one check as a contract would spell it."""
    contracts = {None: Contract()}

    def findings(name, content=None, check=None, path="{any}", **candidate):
        if content is not None:
            project.write(name, content)
        if check not in contracts:
            entry = f'- path: "{path}"\n  default_checks: false\n  checks:\n  - {check}\n'
            project.contract(f"outputs:\n{entry}")
            contracts[check] = Contract.find(project.path)
        contract = contracts[check]
        candidate = Candidate(project / name, name, project.path, **candidate)
        return validate(candidate, contract, contract.terms(name))

    return findings


@pytest.fixture
def codes(findings):
    """The same, as codes. That of a warning is in lower case."""
    return lambda *arguments, **options: [
        finding.code if finding.refuses else finding.code.lower()
        for finding in findings(*arguments, **options)
    ]
