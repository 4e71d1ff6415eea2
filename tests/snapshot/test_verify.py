"""A snapshot, damaged in each way."""

import json
import os
import shutil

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


def test_a_copy_verifies_under_its_run_id_alone(folder, here):
    assert fc.verify(shutil.copytree(folder, here / "elsewhere/r1")).ok
    (here / "publish/latest").symlink_to("r1")
    for path in (shutil.copytree(folder, here / "publish/r2"), here / "publish/latest"):
        assert {finding.code for finding in fc.verify(path).findings} == {"RUN_ID_MISMATCH"}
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
