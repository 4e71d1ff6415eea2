"""What is stored about an output is no easier to reach than the output, and goes with it."""

import stat
import tarfile

import pytest
from harness import ROOT
from lineage.bench import attempt

import snakemake_filecontract as fc
from snakemake_filecontract.lineage.redaction import REDACTED, Redactor

GROUP, OTHERS = 3, 0


def readable_by(project, shift, text):
    """The files with this text that the group, or others, can reach and read."""

    def allows(path, bit):
        return stat.S_IMODE(path.stat().st_mode) >> shift & bit

    holding = [p for p in project.path.rglob("*") if p.is_file() and text in p.read_bytes()]
    assert holding
    return [
        path
        for path in holding
        if allows(path, 4) and all(allows(f, 1) for f in path.parents if project.path in f.parents)
    ]


@pytest.mark.parametrize(("mode", "kept_out"), [(0o700, [GROUP, OTHERS]), (0o2770, [OTHERS])])
def test_kept_versions_quarantine_and_records_are_as_private_as_the_folder(here, mode, kept_out):
    (here / "private").mkdir()
    (here / "private").chmod(mode)
    for text, fails in (("secret 1", False), ("secret 2", False), ("secret 3", True)):
        attempt(here, {"private/a": text, "private/d": {"m": text}}, fails)
    for text in (b"secret 1", b"secret 3", b"private/a"):
        reached = {shift: readable_by(here, shift, text) for shift in (GROUP, OTHERS)}
        assert [shift for shift in reached if not reached[shift]] == kept_out


def test_what_an_earlier_release_has_stored_is_tightened(here):
    with tarfile.open(ROOT / "tests/stored/lineage-1.tar.gz") as archive:
        archive.extractall(here.path, filter="data")
    (here / "out").chmod(0o700)
    assert readable_by(here, OTHERS, b"out/top.txt")
    assert fc.history("out/top.txt").versions[1].kept
    stored = [*readable_by(here, OTHERS, b"out/top.txt"), *readable_by(here, OTHERS, b"a\nb\nc")]
    assert [path for path in stored if {"kept", "lineage"} & set(path.parts)] == []


@pytest.mark.parametrize(
    ("how", "left"),
    [(["--delete-all-output"], []), (["--delete-temp-output"], ["kept 1"]), (["-F"], ["kept 1"])],
)
def test_what_snakemake_deletes_takes_its_versions_with_it(bench, how, left):
    bench.project.snakefile("""
        rule last:
            input: "tmp"
            output: "out"
            shell: "echo kept {config[size]} | tr -d '\\\\n' > {output}"
        rule first:
            output: temp("tmp")
            shell: "echo temporary {config[size]} | tr -d '\\\\n' > {output}"
    """)
    for size in (1, 2):
        bench.project.run("--notemp", "-F", "--config", f"size={size}")
    assert bench.kept() == ["kept 1", "temporary 1"]
    bench.project.run(*how, "--config", "size=2")
    assert bench.kept() == left


@pytest.mark.parametrize(
    ("name", "value", "is_hidden"),
    [
        ("sig_level", 0.05, False),
        ("sort_key", "padj", False),
        ("signature", "SBS1", False),
        ("max_tokens", 512, False),
        ("pass", "two", True),
        ("api_key", "short", True),
        ("key", "a8F3kL09qZx71mNb4T", True),
    ],
)
def test_words_of_science_are_no_secrets(name, value, is_hidden):
    assert Redactor(()).value({name: value}) == {name: REDACTED if is_hidden else value}
