"""A snapshot, damaged in each way."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tampering import edit_json, reseal, unlock

import snakemake_filecontract as fc


@pytest.fixture
def folder(publish, here):
    publish()
    return unlock(here / "publish/r1")


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def link_to_an_equal_file(folder):
    outside = folder.parent / "outside"
    (folder / "data/out/summary.tsv").rename(outside)
    (folder / "data/out/summary.tsv").symlink_to(outside)


def list_a_path_outside(folder):
    append(folder / "manifest-sha256.txt", f"{'0' * 64}  data/../../../r.csv\n")
    reseal(folder, payload=False)


def hide_beta(folder):
    (folder / "data/out/beta.count").unlink()
    shutil.rmtree(folder / "data/out/beta.plots")
    lists = dict.fromkeys(("accepted", "published", "complete"), ("alpha",))
    edit_json(folder / "snapshot.json", **lists)
    reseal(folder)


def smuggle(name):
    return lambda folder: ((folder / "data/out" / name).touch(), reseal(folder))


DAMAGES = {
    "no marker": (lambda f: (f / "COMPLETE").unlink(), {"NO_COMPLETE_MARKER"}),
    "empty marker": (lambda f: (f / "COMPLETE").write_text(""), {"NO_COMPLETE_MARKER"}),
    "edited file": (lambda f: append(f / "data/out/summary.tsv", "x"), {"DIGEST_MISMATCH"}),
    "edited result": (
        lambda f: append(f / "data/out/beta.count", "x"),
        {"DIGEST_MISMATCH", "MEMBERSHIP_MISMATCH"},
    ),
    "edited version": (lambda f: edit_json(f / "snapshot.json", version="2"), {"DIGEST_MISMATCH"}),
    "lost file": (lambda f: (f / "data/out/summary.tsv").unlink(), {"FILE_MISSING"}),
    "lost description": (lambda f: (f / "snapshot.json").unlink(), {"FILE_MISSING"}),
    "added file": (lambda f: (f / "data/.hidden").touch(), {"FILE_UNLISTED"}),
    "added tag file": (lambda f: (f / "fetch.txt").touch(), {"FILE_UNLISTED"}),
    "pipe": (lambda f: os.mkfifo(f / "data/pipe"), {"UNSAFE_PATH"}),
    "link": (link_to_an_equal_file, {"UNSAFE_PATH", "FILE_MISSING"}),
    "path outside": (list_a_path_outside, {"UNSAFE_PATH"}),
    "newer": (lambda f: edit_json(f / "snapshot.json", format_version=4), {"FORMAT_TOO_NEW"}),
    "hidden sample": (hide_beta, {"MEMBERSHIP_MISMATCH", "FILE_MISSING"}),
    "smuggled sample": (smuggle("gamma.count"), {"MEMBERSHIP_MISMATCH"}),
    "smuggled file": (smuggle("notes"), {"FILE_UNLISTED"}),
    "false lists": (
        lambda f: (edit_json(f / "snapshot.json", complete=[]), reseal(f)),
        {"MEMBERSHIP_MISMATCH"},
    ),
}


@pytest.mark.parametrize("name", DAMAGES)
def test_each_damage_has_its_code(folder, name):
    damage, codes = DAMAGES[name]
    damage(folder)
    with pytest.raises(fc.Refusal) as raised:
        fc.open_snapshot("publish", "r1")
    assert {finding.code for finding in raised.value.findings} == codes


def test_every_reason_is_listed(folder, here):
    for name in ("no marker", "edited file", "added file"):
        DAMAGES[name][0](folder)
    (folder / "data/out/beta.count").unlink()
    result = here.json("verify", "publish/r1", code=1)
    assert (result["run_id"], result["version"]) == ("r1", "1.0")
    assert sorted(finding["code"] for finding in result["findings"]) == [
        *("DIGEST_MISMATCH", "FILE_MISSING", "FILE_UNLISTED"),
        *("MEMBERSHIP_MISMATCH", "NO_COMPLETE_MARKER"),
    ]


def zipped(folder, inside="Supplement/r 1/", rename=lambda name: name, more=()):
    with zipfile.ZipFile(path := folder.parent / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in filter(Path.is_file, folder.rglob("*")):
            archive.writestr(rename(f"{inside}{file.relative_to(folder)}"), file.read_bytes())
        for name in more:
            archive.writestr(name, "more")
    return path


def codes_of(path, digest=None):
    return {finding.code for finding in fc.verify(path, digest).findings}


@pytest.mark.parametrize("name", sorted(DAMAGES.keys() - {"pipe", "link"}))
def test_each_damage_is_found_in_a_zip(folder, name):
    DAMAGES[name][0](folder)
    findings = fc.verify(path := zipped(folder)).findings
    assert {finding.code for finding in findings} == DAMAGES[name][1]
    assert all(finding.path.startswith(str(path)) for finding in findings)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_zip_verifies_as_programs_write_it(folder):
    digest = fc.verify(folder).digest
    assert fc.verify(zipped(folder, ""), digest).ok
    assert fc.verify(zipped(folder, rename=lambda name: name.replace("/", "\\")), digest).ok
    assert fc.verify(zipped(folder, "r1/", more=["__MACOSX/r1/._COMPLETE", "paper.pdf"])).ok
    for name in ("r1/data/out/summary.tsv", "x/../r1/data/out/summary.tsv"):
        assert codes_of(zipped(folder, "r1/", more=[name])) == {"UNSAFE_PATH"}
    assert codes_of(zipped(folder, "r1/", more=["r2/COMPLETE"])) == {"MALFORMED"}
    whole = (path := zipped(folder)).read_bytes()
    path.write_bytes(whole[:-40])
    assert codes_of(path) == {"MALFORMED"}
    at = whole.index(b"summary.tsv") + len("summary.tsv")
    path.write_bytes(whole[:at] + b"\xff\xff" + whole[at + 2 :])
    assert codes_of(path) == {"IO_ERROR"}


def test_a_file_managers_litter_is_no_damage(folder):
    for name in (".DS_Store", "Thumbs.db", "._COMPLETE"):
        (folder / name).touch()
    assert fc.verify(folder).ok
    (folder / "data/out/beta.plots/.DS_Store").touch()
    (finding,) = fc.verify(folder).findings
    assert (finding.code, finding.remedy[:9]) == ("FILE_UNLISTED", "Delete it")


def test_the_digest_that_list_prints_pins_a_snapshot(folder, here):
    short = here.cli("list").stdout.split()[-1]
    assert len(short) == 12
    assert fc.verify(folder, short.upper()).ok
    for other in ("", short[:4], "0" * 12):
        assert codes_of(folder, other) == {"DIGEST_MISMATCH"}


def test_a_copy_verifies_under_any_name_but_opens_only_by_its_run_id(folder, here):
    assert fc.verify(shutil.copytree(folder, here / "publish/r2")).ok
    with pytest.raises(fc.Refusal, match="RUN_ID_MISMATCH"):
        fc.open_snapshot("publish", "r2")
    (here / "publish/r2/COMPLETE").write_text(
        here.read("publish/r1/COMPLETE").replace("r1", "r2") + "\n"
    )
    assert codes_of("publish/r2") == {"RUN_ID_MISMATCH"}
    assert not fc.verify("publish").ok
    for run_id in (None, "", "../publish/r1"):
        with pytest.raises(fc.Refusal, match="BAD_ID"):
            fc.open_snapshot("publish", run_id)


def test_only_a_pinned_digest_shows_a_consistent_forgery(folder):
    digest = fc.verify(folder).digest
    edit_json(folder / "snapshot.json", version="2")
    reseal(folder)
    assert fc.verify(folder).ok
    assert [finding.code for finding in fc.verify(folder, digest).findings] == ["DIGEST_MISMATCH"]


JSON = st.recursive(
    st.none() | st.integers() | st.text("{a}/,(", max_size=6),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(max_examples=300)
@given(data=st.data(), value=JSON, name=st.sampled_from(["snapshot.json", "data/discovery.json"]))
def test_any_stored_value_gives_a_verdict(folder, data, value, name):
    original = (folder / name).read_bytes()
    edit_json(folder / name, **{data.draw(st.sampled_from(sorted(json.loads(original)))): value})
    append(folder / name, " ")
    try:
        assert not fc.verify(folder).ok
    finally:
        (folder / name).write_bytes(original)
