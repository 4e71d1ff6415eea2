"""An edit is cosmetic only if the language's parser says so."""

import json
import shutil

import pytest

from snakemake_filecontract.observation.essence import (
    definitions,
    essence,
    language_of,
    only_adds_functions,
)


def notebook(*cells):
    cells = [{"cell_type": kind, "source": [text], "outputs": [text]} for kind, text in cells]
    return json.dumps({"metadata": {"language_info": {"name": "python"}}, "cells": cells})


def of(function, language, *texts):
    if language == "r" and not shutil.which("Rscript"):
        pytest.skip("needs R")
    found = [function(text.encode(), language) for text in texts]
    assert None not in found
    return found


@pytest.mark.parametrize(
    ("language", "before", "after"),
    [
        ("python", "x = f(1,2)\n", "# why\r\nx = f(\r\n  1, 2,  # two\r\n)\r\n"),
        ("python", "x = 'a\\d'", 'x = "a\\d"'),
        ("bash", "a 1\nb|c", "# why\n  a   1 # one\n\n# then\nb |\n  c\n"),
        ("bash", "", "# nothing"),
        ("r", "x <- f(1,'é')", '# why\nx<-f(1,\n  "é") # two\n'),
        ("r", "f <- function(a) { a }", "f <- function(a) {\n  # why\n  a\n}"),
        ("notebook", notebook(("code", "x=1")), notebook(("markdown", "Hi"), ("code", "x = 1"))),
    ],
)
def test_comments_and_layout_are_cosmetic(language, before, after):
    assert len(set(of(essence, language, before, after))) == 1


@pytest.mark.parametrize(
    ("language", "template"),
    [
        ("python", "#!/usr/bin/python@\n"),
        ("python", '"""Usage: @"""'),
        ("python", "# /// script\n# dependencies = ['a==@']\n# ///\n"),
        ("bash", "#!/bin/bash -@\n"),
        ("bash", 'echo "a\n# @\n"'),
        ("bash", "echo a#@"),
        ("bash", "cat <<E\n# @\nE"),
        ("bash", "if cat <<E; then b; fi\n# @\nE"),
        ("bash", "a <<A | b <<B && c\n# x\nA\n# @\nB"),
        ("bash", "f() { while read a; do b; done <<E\n# @\nE\n}"),
        ("bash", "x=$(cat <<E\n# @\nE\n)"),
        ("r", "x <- 0.1000000000000000@"),
        ("r", "x <- '\n# @'"),
        ("r", "#' Figure @\n"),
        ("notebook", notebook(("code", "%env A=@"))),
    ],
)
def test_what_a_program_can_tell_is_not(language, template):
    assert len(set(of(essence, language, *(template.replace("@", n) for n in "19")))) == 2


def test_an_empty_line_in_a_string_is_not_cosmetic():
    assert len(set(of(essence, "bash", "echo 'a\nb'", "echo 'a\n\nb'"))) == 2


@pytest.mark.parametrize(
    ("language", "text"),
    [("python", "x ="), ("bash", "fi"), ("bash", "echo $LINENO"), ("r", "f("), ("perl", "1")],
)
def test_nothing_is_claimed_without_a_parse(language, text):
    assert essence(text.encode(), language) is None


def test_no_parser_runs_the_text_or_a_profile(tmp_path, monkeypatch):
    (tmp_path / "profile").write_text("touch ran")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BASH_ENV", "./profile")
    of(essence, "bash", "touch ran; echo $(touch ran)", "}\ntouch ran\n{")
    (tmp_path / ".Rprofile").write_text("file.create('ran')")
    of(essence, "r", "file.create('ran')")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("language", "helper", "function"),
    [
        ("python", "N = 1\ndef f(): return sorted(N)\n", "def @(a=1): return f()\n"),
        ("bash", "N=1\nf() { sorted $N; }\n", "@() { f; }\n"),
        ("r", "N <- 1\nf <- function() sorted(N)\n", "@ <- function(a = 1) f()\n"),
    ],
)
def test_an_added_function_is_told_from_other_changes(language, helper, function):
    new, shadowing, replacing = (function.replace("@", name) for name in ("g", "sorted", "f"))
    edits = [new + helper, helper + new, helper + shadowing, helper + replacing]
    before, *after = of(definitions, language, helper, *edits, helper.replace("1", "2") + new)
    assert [only_adds_functions(before, a) for a in after] == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("path", "start", "language"),
    [
        ("a.R", b"", "r"),
        ("clean", b"#!/usr/bin/env -S python3.12 -u\n", "python"),
        ("clean", b"#! /bin/sh\n", "bash"),
        ("a.sh", b"#!/bin/zsh\n", None),
        ("a.csv", b"# x", None),
    ],
)
def test_the_language_follows_from_the_first_line_or_the_name(path, start, language):
    assert language_of(path, start) == language
