"""The signs in a rule's text that it must run in place, where no output could show that.

A sign only adds caution. A false one lets readers see a partial file; a missed one can change a
result. So the patterns lean towards matching.
"""

import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

from snakemake_filecontract.promotion.layout import folders_of, is_inside
from snakemake_filecontract.promotion.recipe import Recipe, placeholder
from snakemake_filecontract.promotion.variables import OUTPUT
from snakemake_filecontract.promotion.writers import commands

# The start of a shell command, also inside a string of another language.
_COMMAND = r"""(?:^|[;&|({`"']|\b(?:then|do|else|time)\s)[ \t]*"""
_PATTERNS = {
    "it reaches outputs through `rules`": re.compile(r"\brules\.\w+\.output"),
    "it changes its working folder": re.compile(
        rf"(?m){_COMMAND}(?:cd|pushd)\s(?![ \t]*(?:=|<-))|\b(?:chdir|setwd|with_dir)\b|\bcwd="
    ),
    "it makes a link to an output": re.compile(
        rf"""(?m){_COMMAND}ln[ \t][^;&|\n]*{OUTPUT}[^\s;&|]*[ \t]+(?!\d?[<>]|-)[^\s;&|]
        | symlink(?:_to)?\((?:[\w.]+\()*{OUTPUT}""",
        re.VERBOSE,
    ),
    "it lists a folder that may hold its output": re.compile(
        rf"""(?m){_COMMAND}(?:find|ls|tree|du)(?:[ \t]+-\w+)*(?:[ \t]+\./?)?[ \t]*(?:$|[;|&>)]|\s-)
        | \b(?:listdir|scandir|walk|list\.files|Path)\(\s*(?:["']\.["'])?\s*[,)]
        | {_COMMAND}(?:cat|ls|tar|zip|wc|cp|md5sum|for|multiqc)\s(?:[^;&|\n]*\s)?[*.](?:\s|;|$)""",
        re.VERBOSE,
    ),
}
_TOUCHED = re.compile(
    rf"""(?m){_COMMAND}(?:touch|mkdir|test|chmod|rm|\[\[?)[ \t][^;&|\n>]*
    | {OUTPUT}\)?\.(?:touch|mkdir|exists)\( | (?:file\.create|makedirs|exists|utime)\({OUTPUT}
    | open\({OUTPUT},\ *["'][wa]b?["']\)\.close""",
    re.VERBOSE,
)
_HARMLESS_COMMANDS = {"touch", "mkdir", "echo", "sleep", "true", "false", "exit", "test", "fi"}
_MAKES_FOLDER = re.compile(r"\bmkdir +-p +([\w./-]+) *(?=$|[;&\n])")
_WORD = re.compile(r"""[^\s;&|<>()=,:"'`${}]+""")
_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
_ECHOED = re.compile(r"""\b(?:echo|printf)\b(?:[^;&|<>\n$`"'*]|"[^"$`]*"|'[^']*')*""")
_PREFIX_OPTION = re.compile(
    r"""(?:\s-[pob]|\s--?[\w-]*(?:prefix|out|name)[\w-]*)[= ]["']?([\w.-]+)"""
)
_END_OF_PIPELINE = re.compile(r";|&&|\|\||(?<![\\|])\n")
_NO_OTHER_FILE = re.compile(rf"{OUTPUT}|/dev/|-|\d+$")
_EDITS_AN_INPUT = re.compile(
    r"""input\b[\w.\[\]"']*\)?\s*(?:\+|\.(?:replace|with_suffix|removesuffix)\(|\[:-|\}[._]\w)"""
    r"|(?:splitext|paste0|sub)\([^\n]*input\b"
)


def obstacle(recipe: Recipe) -> str | None:
    """Why staging could not work at all, even under `mode: staged`."""
    if recipe.is_cached:
        return "the cache links to its output"
    if recipe.is_service:
        return "other jobs use its outputs while it runs"
    outputs = set(map(os.path.normpath, recipe.outputs.values()))
    if any(not outputs.isdisjoint((log, *folders_of(log))) for log in recipe.logs):
        return "a log or benchmark lies inside an output"
    return None


def signs(recipe: Recipe, workdir: Path, only_writes: bool) -> Iterator[str]:
    outputs = set(map(os.path.normpath, recipe.outputs.values()))
    folders = {folder for output in outputs for folder in folders_of(output)}
    if not (outputs | folders).isdisjoint(map(os.path.normpath, recipe.inputs)):
        yield "an output is, or lies inside, one of its inputs"
    if not outputs.isdisjoint(folders):
        yield "an output lies inside a directory output"
    if recipe.kind == "opaque":
        yield "its code cannot be read"
    if recipe.kind == "template":
        return
    if recipe.has_shadow and not only_writes:
        yield "it hands its output to a program in a shadow folder"
    if _leaves_out_an_output(recipe, recipe.text, only_writes):
        yield "it never names an output"
    if _only_touches_an_output(recipe, only_writes):
        yield "it only touches an output"
    if _spells_out_a_path(recipe, f"{workdir}{os.sep}"):
        yield "it also reaches an output, or its folder, by a literal path"
    yield from (reason for reason, pattern in _PATTERNS.items() if pattern.search(recipe.text))
    if not only_writes and _derives_from_an_input(recipe):
        yield "its tool may derive an output's path from an input"
    if not only_writes and recipe.kind == "shell" and _prints_to_an_undeclared_file(recipe):
        yield "its tool may print an output's path to a file that the rule does not declare"


def _leaves_out_an_output(recipe: Recipe, text: str, only_writes: bool) -> bool:
    """A program may derive the name of one output from that of another, as for an index."""
    found = set(re.findall(OUTPUT, text))
    named = {path for index, path in recipe.outputs.items() if placeholder(index) in found}
    others = set(recipe.outputs.values()).difference(named, recipe.touched)
    if not named or not others:
        return not named
    stems = {stem for path in named for stem in (path, os.path.splitext(path)[0])}
    own = tuple(s for s in stems if not any(name.startswith(s) for name in recipe.inputs))
    return only_writes or not all(path.startswith(own) for path in others)


def _only_touches_an_output(recipe: Recipe, only_writes: bool) -> bool:
    """Then some other program of the job may write it, under its real name."""
    if not _leaves_out_an_output(recipe, _TOUCHED.sub(" ", recipe.text), only_writes):
        return False
    return recipe.kind != "shell" or any(
        words and words[0] not in _HARMLESS_COMMANDS for words, _ in commands(recipe.text)
    )


def _spells_out_a_path(recipe: Recipe, here: str) -> bool:
    outputs = {os.path.normpath(o).removeprefix(here) for o in recipe.outputs.values()}
    folders = {folder for output in outputs for folder in folders_of(output)}
    text = _MAKES_FOLDER.sub(lambda m: "" if m[1].rstrip("/") in folders else m[0], recipe.text)
    # A bare word is only taken for a prefix where a prefix is expected: `echo a > a.txt` is fine.
    prefixes = set(_PREFIX_OPTION.findall(_MAKES_FOLDER.sub("", text)))
    prefixes.update(p for p in recipe.params if recipe.kind != "shell" or f"{p}." in text)
    if recipe.kind == "shell":
        text = _ECHOED.sub(" ", text)
    else:
        text = " ".join((*_STRING.findall(text), *re.findall(r"\S*/\S*", text), *recipe.params))
    words = set(_WORD.findall(text)).difference(recipe.inputs, recipe.logs)
    words = {word.removeprefix(here).removeprefix("./") for word in words}
    prefixes.update(word for word in words if "/" in word.strip("/"))
    starts = tuple(prefixes - {""})
    # A lone star is far more often a product than a path.
    globs = [word.split("/") for word in words - {"*"} if "*" in word or "?" in word]
    return any(word.rstrip("/") in folders for word in words) or any(
        output.startswith(starts)
        or os.path.basename(output) in words
        or any(start.startswith(f"{output}.") or is_inside(start, output) for start in starts)
        or any(all(map(fnmatch.fnmatchcase, output.split("/"), glob)) for glob in globs)
        for output in outputs
    )


def _stem(path: str) -> str:
    folder, name = os.path.split(os.path.normpath(path))
    return os.path.join(folder, name.split(".")[0] or name)


def _derives_from_an_input(recipe: Recipe) -> bool:
    stems = set(map(_stem, recipe.outputs.values()))
    related = {name for name in recipe.inputs if _stem(name) in stems}
    if not related or recipe.kind != "shell":
        return bool(related and _EDITS_AN_INPUT.search(recipe.text))
    # Some pipeline gets such an input, and no output.
    pipelines = _END_OF_PIPELINE.split(recipe.text)
    return any("__OUTPUT" not in p and related.intersection(_WORD.findall(p)) for p in pipelines)


def _prints_to_an_undeclared_file(recipe: Recipe) -> bool:
    """As in `md5sum {output} >> logs/sums`. Only a declared log gets the final path put back."""
    for pipeline in _END_OF_PIPELINE.split(recipe.text):
        has_path, files = False, set[str]()
        for words, targets in commands(pipeline):
            if words[:1] == ["tee"]:
                words, targets = [], [*words[1:], *targets]
            has_path |= any("__OUTPUT" in word for word in words)
            files.update(target for target in targets if not _NO_OTHER_FILE.match(target))
        if has_path and files.difference(recipe.inputs, recipe.logs):
            return True
    return False
