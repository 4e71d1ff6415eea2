import json
import os

import pytest
from harness import ROOT

import snakemake_filecontract as fc
from snakemake_filecontract.checks.base import contract_lines
from snakemake_filecontract.checks.catalog import BUILT_IN
from snakemake_filecontract.contract import schema as contract
from snakemake_filecontract.contract.entries import Contract, ContractEntry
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
        ("checks: [{python: 'own.py:enuogh'}]", "Did you mean `enough`?"),
        ("checks: [{python: own.py}]", "FILE.py:FUNCTION"),
        ("checks: [{python: 'absent:enough'}]", "a module"),
        ("checks: [{command: 'test -s {output}'}]", "Write {path}"),
        ("checks: [{max_shrink: 10%}]", "as in {bytes: ...}"),
        ("checks: [{python: 'pipe.py:enough'}]", "a named pipe"),
        ("checks: [{json: {schema: pipe.py}}]", "a named pipe"),
        ('checks: [{json: {schema: "a\\0"}}]', "without a NUL"),
        ('checks: [{command: "a\\0"}]', "without a NUL"),
        ('rule: "a\\0"', "without a NUL"),
        ("<<: text", "mappings to merge"),
        ("checks: non_empty", "a list"),
        ("path: again", "after line 2"),
        ("\tmode: staged", "Indent with spaces"),
    ],
)
def test_a_mistake_is_named_with_its_line(project, line, said):
    project.write("own.py", "def enough(path): ...")
    os.mkfifo(project / "pipe.py")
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


@pytest.mark.parametrize(
    ("make", "found"),
    [
        (os.mkfifo, "a named pipe"),
        (os.mkdir, "a folder"),
        (lambda path: os.symlink("/dev/zero", path), "a device"),
    ],
)
def test_a_contract_that_is_no_regular_file_is_refused_unread(project, make, found):
    make(project / "filecontract.yaml")
    with pytest.raises(Refusal, match=f"(?s)IO_ERROR .*filecontract.yaml.*{found}"):
        Contract.find(project.path)


def test_a_nul_in_a_path_is_a_mistake(project):
    (finding,) = mistakes(project, 'outputs:\n- path: "a\\0b"')
    assert (finding.code, finding.line) == ("CONTRACT_INVALID", 2)


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later(project):
    project.contract("""
        outputs:
          - &a {path: x, keep: 2, mode: auto}
          - &b {rule: r, keep: 3, checks: [non_empty]}
          - {<<: [*a, *b], mode: staged}
    """)
    merged = Contract.find(project.path).entries[2]
    assert (merged.pattern.text, merged.rule, len(merged.checks)) == ("x", "r", 1)
    assert merged.switches == {"keep": 2, "mode": "staged"}


def test_a_path_is_tried_against_few_entries_of_a_long_contract(project, monkeypatch):
    paths = [f"r/{i}.txt" if i % 2 else f"r/{{sample}}/{i}.txt" for i in range(1000)]
    project.contract(json.dumps({"outputs": [{"path": p, "keep": i} for i, p in enumerate(paths)]}))
    contract, tried, match = Contract.find(project.path), [], ContractEntry.match
    monkeypatch.setattr(ContractEntry, "match", lambda *given: tried.append(given) or match(*given))
    names = [path.format(sample="a") for path in paths]
    assert [contract.terms(name).keep for name in names] == list(range(1000))
    assert len(tried) < 2000
    unused = list(contract.unmatched({"a": names[:400], "b": ["r/{s}/400.txt"]}, []))
    assert (len(unused), unused[0].found) == (20, "'r/401.txt', which matches none")
    assert unused[-1].found.endswith("nor do 579 later entries")


@pytest.mark.parametrize("path", ["r/a.gz", '{odd} *name\\: "é" #1.gz'])
def test_the_lines_of_a_remedy_can_be_pasted_as_they_are(project, path):
    project.contract(contract_lines(path, "allow_empty: true").partition("\n")[2])
    contract = Contract.find(project.path)
    assert (contract.terms(path).allow_empty, contract.terms("b.gz").allow_empty) == (True, None)


def test_a_no_break_space_pasted_from_a_web_page_is_named(project):
    (finding,) = mistakes(project, "version:\xa01\noutputs: []")
    assert "Line 1 has a no-break space" in finding.remedy


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", [("CONTRACT_EMPTY", "warning")]),
        ("# outputs: []", [("CONTRACT_EMPTY", "warning")]),
        ("outputs:", [("CONTRACT_EMPTY", "warning")]),
        ("version: 1\noutputs:", [("CONTRACT_EMPTY", "note")]),
        ("history: {max_bytes: 0}", []),
        (
            "outputs: [{path: 'out/{x}.tsv', checks: [non_empty]}]",
            [("CONTRACT_ENTRY_UNUSED", "warning")],
        ),
        ("outputs: [{path: 'out/{x}.txt', checks: [non_empty]}]", []),
    ],
)
def test_a_contract_that_checks_nothing_is_told_in_a_run_and_at_publication(here, text, expected):
    here.contract(text)
    in_a_run = Contract.find(here.path).unmatched({"make": ["out/{name}.txt"]}, [])
    assert [(finding.code, finding.severity) for finding in in_a_run] == expected
    here.write("out/a.txt", "a")
    told = fc.publish({"publish": {"run_id": "r1", "version": "1", "shared": ["out"]}}).warnings
    assert [(f.code, f.severity) for f in told if f.path == "filecontract.yaml"] == expected
