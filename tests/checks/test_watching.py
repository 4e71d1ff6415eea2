import gzip
import os
import random

import pytest
import specimens as generate

from snakemake_filecontract.checks import Candidate
from snakemake_filecontract.contract.entries import Contract, Terms
from snakemake_filecontract.contract.validation import validate


class Recorder:
    wants_decoded = True

    def __init__(self):
        self.bytes, self.content, self.failed = b"", b"", False

    def raw(self, chunk):
        self.bytes += chunk

    def decoded(self, chunk):
        self.content += chunk

    def undecodable(self):
        self.failed = True


@pytest.fixture
def watched(project):
    def watched(name, content=None, **terms):
        if content is not None:
            project.write(name, content)
        seen = {}

        def watch(candidate):
            assert candidate.name not in seen
            return seen.setdefault(candidate.name, Recorder())

        validate(Candidate(project / name, name), Contract(), Terms(**terms), watch)
        return seen if content is None else seen[name]

    return watched


@pytest.mark.parametrize("default_checks", [True, False])
def test_every_byte_is_shown_once_whatever_the_verdict(specimens, watched, default_checks):
    noise = random.Random(1).randbytes(2_500_000)
    for name, whole in specimens.items():
        for content in (whole, whole[:-30], whole + noise, b""):
            assert watched(name, content, default_checks=default_checks).bytes == content, name


@pytest.mark.parametrize("name", ["a.gz", "a.bz2", "a.xz", "a.zst"])
def test_compressed_content_is_shown_under_any_name(specimens, watched, name):
    for shown_as in (name, "a.unknown", "a.json"):
        seen = watched(shown_as, specimens[name])
        assert (seen.content, seen.failed) == (specimens["a.fastq"], False)
        assert watched(shown_as, specimens[name][:-9]).failed


def test_headers_and_members_are_shown_and_plain_text_is_not(specimens, watched):
    for name in ("a.bam", "a.cram", "b.cram"):
        seen = watched(name, specimens[name])
        assert b"SN:c\tLN:900000" in seen.content and b"r1" not in seen.content and not seen.failed
    assert watched("a.bcf", specimens["a.bcf"]).content.endswith(b"\tA\tB\n\0")
    assert watched("a.npz", specimens["a.npz"]).content == b"a.npy\n" + specimens["a.fastq"]
    assert watched("a.zip", specimens["a.zip"][:-200]).failed
    seen = watched("a.sam", b"CRAM1\t4")
    assert (seen.content, seen.failed) == (b"", False)


@pytest.mark.parametrize("name", ["a.gz", "a.json", "a.zip", "a.bin"])
def test_a_large_file_is_read_once(watched, monkeypatch, name):
    text = b'["%s"]' % random.Random(1).randbytes(3_000_000).hex().encode()
    packed = {"a.gz": gzip.compress(text, 1), "a.zip": generate.zipped({"a": text, "b": text})}
    content, counts, pread = packed.get(name, text), [], os.pread

    def counting(*arguments):
        counts.append(len(chunk := pread(*arguments)))
        return chunk

    monkeypatch.setattr(os, "pread", counting)
    assert watched(name, content).bytes == content
    assert sum(counts) < 1.1 * len(content)


def test_members_are_watched_and_links_are_not(project, watched):
    project.write("d/sub/a.txt", "a")
    (project / "d/link.txt").symlink_to("sub/a.txt")
    (project / "to_folder").symlink_to("d")
    os.mkfifo(project / "d/pipe.gz")
    assert list(watched("d")) == ["d/sub/a.txt"]
    assert watched("d/link.txt") == watched("to_folder") == {}
