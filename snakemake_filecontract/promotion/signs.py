"""The signs in a rule's text that it must run in place, where no output could show that.

A sign only adds caution. A false one lets readers see a partial file; a missed one can change a
result. So the patterns lean towards matching.
"""

import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

from snakemake_filecontract.lineage.job import Job, placeholder
from snakemake_filecontract.promotion.layout import folders_of, is_inside
from snakemake_filecontract.promotion.placeholders import code_of, inputs_of, outputs_of, text_of
from snakemake_filecontract.promotion.variables import OUTPUT
from snakemake_filecontract.promotion.writers import commands

# The start of a shell command, also inside a string of another language.
_COMMAND = r"""(?:^|[;&|({`"']|\b(?:then|do|else|time)\s)[ \t]*"""
_PATTERNS = {
    "it reaches outputs through `rules`": re.compile(r"\brules\.\w+\.output"),
    "it changes its working folder": re.compile(
        rf"(?m){_COMMAND}(?:cd|pushd)\s(?![ \t]*(?:=|<-))|\b(?:chdir|setwd|with_dir)\b|\bcwd="
    ),
}
_IF_UNOBSERVED = {
    "it makes a link to an output": re.compile(
        rf"""(?m){_COMMAND}ln[ \t][^;&|\n]*{OUTPUT}[^\s;&|]*[ \t]+(?!\d?[<>]|-)[^\s;&|]
        | symlink(?:_to)?\((?:[\w.]+\()*{OUTPUT}""",
        re.VERBOSE,
    ),
    "it lists a folder that may hold its output": re.compile(
        rf"""(?m){_COMMAND}(?:find|ls|tree|du)(?:[ \t]+-\w+)*(?:[ \t]+\./?)?[ \t]*(?:$|[;|&>)]|\s-)
        | {_COMMAND}(?:rg|ag|ack|fd|grep[ \t]+-\w*[rR]\w*)[ \t]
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
_COPIES_LINKS = re.compile(
    r"\bcp +(?:-\S+ +)*?(?:-[a-zA-Z]*[adPrR]|--(?:arch|no-deref|recur))|\bmv "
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


def obstacle(job: Job) -> str | None:
    """Why staging could not work at all, even under `mode: staged`."""
    if code_of(job).is_cached:
        return "the cache links to its output"
    if code_of(job).is_service:
        return "other jobs use its outputs while it runs"
    outputs = set(map(os.path.normpath, outputs_of(job).values()))
    if any(not outputs.isdisjoint((log, *folders_of(log))) for log in job.logs_and_benchmark):
        return "a log or benchmark lies inside an output"
    return None


def signs(job: Job, workdir: Path, only_writes: bool) -> Iterator[str]:
    """Those that no run in place can refute, where the final path is also the given one."""
    outputs = set(map(os.path.normpath, outputs_of(job).values()))
    folders = {folder for output in outputs for folder in folders_of(output)}
    if not (outputs | folders).isdisjoint(map(os.path.normpath, inputs_of(job))):
        yield "an output is, or lies inside, one of its inputs"
    if not outputs.isdisjoint(folders):
        yield "an output lies inside a directory output"
    if code_of(job).kind == "opaque":
        yield "its code cannot be read"
    if code_of(job).kind == "template":
        return
    if code_of(job).has_shadow and not only_writes:
        yield "it hands its output to a program in a shadow folder"
    if _leaves_out_an_output(job, text_of(job), only_writes):
        yield "it never names an output"
    if _only_touches_an_output(job, only_writes):
        yield "it only touches an output"
    if _spells_out_a_path(job, f"{workdir}{os.sep}"):
        yield "it also reaches an output, or its folder, by a literal path"
    yield from (reason for reason, pattern in _PATTERNS.items() if pattern.search(text_of(job)))
    if not only_writes and _derives_from_an_input(job):
        yield "its tool may derive an output's path from an input"
    if _COPIES_LINKS.search(text_of(job)) and any(
        os.path.islink(workdir / i) for i in inputs_of(job)
    ):
        yield "it may copy a link, which would lead elsewhere from its scratch folder"


def signs_until_observed(job: Job, only_writes: bool) -> Iterator[str]:
    """Of what a job does besides writing its outputs. Once that has been seen, they are moot."""
    yield from (reason for reason, found in _IF_UNOBSERVED.items() if found.search(text_of(job)))
    if not only_writes and code_of(job).kind == "shell" and _prints_to_an_undeclared_file(job):
        yield "its tool may print an output's path to a file that the rule does not declare"


def _leaves_out_an_output(job: Job, text: str, only_writes: bool) -> bool:
    """A program may derive the name of one output from that of another, as for an index."""
    found = set(re.findall(OUTPUT, text))
    named = {path for index, path in outputs_of(job).items() if placeholder(index) in found}
    others = set(outputs_of(job).values()).difference(
        named, (o.path for o in job.outputs if o.is_touched)
    )
    if not named or not others:
        return not named
    stems = {stem for path in named for stem in (path, os.path.splitext(path)[0])}
    own = tuple(s for s in stems if not any(name.startswith(s) for name in inputs_of(job)))
    return only_writes or not all(path.startswith(own) for path in others)


def _only_touches_an_output(job: Job, only_writes: bool) -> bool:
    """Then some other program of the job may write it, under its real name."""
    if not _leaves_out_an_output(job, _TOUCHED.sub(" ", text_of(job)), only_writes):
        return False
    return code_of(job).kind != "shell" or any(
        words and words[0] not in _HARMLESS_COMMANDS for words, _ in commands(text_of(job))
    )


def _spells_out_a_path(job: Job, here: str) -> bool:
    outputs = {os.path.normpath(o).removeprefix(here) for o in outputs_of(job).values()}
    folders = {folder for output in outputs for folder in folders_of(output)}
    text = _MAKES_FOLDER.sub(lambda m: "" if m[1].rstrip("/") in folders else m[0], text_of(job))
    # A bare word is only taken for a prefix where a prefix is expected: `echo a > a.txt` is fine.
    prefixes = set(_PREFIX_OPTION.findall(_MAKES_FOLDER.sub("", text)))
    prefixes.update(
        p for p in code_of(job).params if code_of(job).kind != "shell" or f"{p}." in text
    )
    if code_of(job).kind == "shell":
        text = _ECHOED.sub(" ", text)
    else:
        text = " ".join(
            (*_STRING.findall(text), *re.findall(r"\S*/\S*", text), *code_of(job).params)
        )
    words = set(_WORD.findall(text)).difference(inputs_of(job), job.logs_and_benchmark)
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


def _derives_from_an_input(job: Job) -> bool:
    stems = set(map(_stem, outputs_of(job).values()))
    related = {name for name in inputs_of(job) if _stem(name) in stems}
    if not related or code_of(job).kind != "shell":
        return bool(related and _EDITS_AN_INPUT.search(text_of(job)))
    # Some pipeline gets such an input, and no output.
    pipelines = _END_OF_PIPELINE.split(text_of(job))
    return any("__OUTPUT" not in p and related.intersection(_WORD.findall(p)) for p in pipelines)


def _prints_to_an_undeclared_file(job: Job) -> bool:
    """As in `md5sum {output} >> logs/sums`. Only a declared log gets the final path put back."""
    for pipeline in _END_OF_PIPELINE.split(text_of(job)):
        has_path, files = False, set[str]()
        for words, targets in commands(pipeline):
            if words[:1] == ["tee"]:
                words, targets = [], [*words[1:], *targets]
            has_path |= any("__OUTPUT" in word for word in words)
            files.update(target for target in targets if not _NO_OTHER_FILE.match(target))
        if has_path and files.difference(inputs_of(job), job.logs_and_benchmark):
            return True
    return False
