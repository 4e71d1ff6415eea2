import json

import pytest
from harness import ROOT

from snakemake_filecontract.checks.catalog import BUILT_IN
from snakemake_filecontract.contract import entries as contract
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Refusal


def mistakes(project, text):
    project.contract(text)
    with pytest.raises(Refusal) as raised:
        Contract.find(project.path)
    return raised.value.findings


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("mode: stage", "Did you mean `staged`?"),
        ("Allow_Empty: true", "Did you mean `allow_empty`?"),
        ("checks: [nonempty]", "Did you mean `non_empty`?"),
        ("checks: [{tabel: {}}]", "Did you mean `table`?"),
        ("checks: [{table: {columns: {a: int}}}]", "Did you mean `integer`?"),
        ("checks: [{table: {min_row: 1}}]", "Did you mean `min_rows`?"),
        ("checks: [{table: {min_rows: 2, max_rows: 1}}]", "no larger than"),
        ("checks: [{table: {encoding: hex}}]", "an encoding"),
        ("checks: [size]", "with a value"),
        ("checks: [{size: {min: 5 bananas}}]", "such as 500"),
        ("checks: [{contains: '('}]", "regular expression"),
        ("checks: [{max_shrink: {rows: 10}}]", "per cent sign"),
        ("checks: [{json: {schema: absent.json}}]", "No such file"),
        ("checks: [{json: {schema: {type: int}}}]", "a JSON Schema"),
        ("checks: [{python: 'own.py:jugde'}]", "Did you mean `judge`?"),
        ("checks: [{python: own.py}]", "FILE.py:FUNCTION"),
        ("checks: [{python: 'absent:judge'}]", "a module"),
        ("checks: [{command: 'test -s {output}'}]", "Write {path}"),
        ("checks: [{max_shrink: 10%}]", "as in {bytes: ...}"),
        ("checks: non_empty", "a list"),
        ("path: again", "after line 2"),
        ("\tmode: staged", "Indent with spaces"),
    ],
)
def test_a_mistake_is_named_with_its_line(project, line, said):
    project.write("own.py", "def judge(path): ...")
    (finding,) = mistakes(project, f"outputs:\n  - path: a\n    {line}\n")
    assert finding.place == "filecontract.yaml:3"
    assert said in str(finding)


def test_all_mistakes_are_reported_together(project):
    found = mistakes(project, "outputs:\n- {path: a, mdoe: staged}\n- {rule: b, checks: [fasq]}\n")
    assert [finding.line for finding in found] == [2, 3]


def test_a_newer_version_is_refused_by_name(project):
    (finding,) = mistakes(project, "version: 2\nnew_key: 1")
    assert (finding.code, finding.found) == ("FORMAT_TOO_NEW", "contract format version 2")


def test_every_matching_entry_applies(project):
    project.contract("""
        outputs:
          - {path: "r/{sample}.gz", allow_empty: true, checks: [non_empty]}
          - {rule: pack, mode: in_place, checks: [fastq]}
          - {path: r/a.gz, rule: other, checks: [fasta]}
    """)
    terms = Contract.find(project.path).terms("r/a.gz", "pack")
    assert (terms.mode, terms.allow_empty) == ("in_place", True)
    assert [(name, wildcards) for name, _, wildcards in terms.checks] == [
        ("non_empty", {"sample": "a"}),
        ("fastq", {}),
    ]


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs/filecontract.schema.json").read_text())
    assert published == contract.schema(BUILT_IN), "run: filecontract schema"


def test_a_contract_says_how_much_history_to_keep(project):
    project.contract("history: {max_bytes: 2 kB}\noutputs: [{rule: a, keep: 3}]")
    contract = Contract.find(project.path)
    assert contract.history_bytes == 2000
    assert (contract.terms("x", "a").keep, contract.terms("x", "b").keep) == (3, 1)
    project.contract("history:\n  max_bytes: lots")
    with pytest.raises(Refusal, match=r"(?s)filecontract.yaml:2.*a size, such as"):
        Contract.find(project.path)
