"""A job's code with placeholders for its outputs, so that every language is read in one way."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from snakemake_filecontract.lineage.job import Code, Job, placeholder
from snakemake_filecontract.promotion.variables import without_variables

_REFERENCE = re.compile(
    r"""
    (?P<open>\$?\{)?
    (?: snakemake\s*[.@_]\s* | (?<![\w.@$/-]) (?P<bare>) ) output\b
    (?: (?: \.get\( | \[\[? ) \s* (?P<quote>\\?["']?) (?P<key>\w+) (?P=quote) \s*
        (?: (?: ,[^()]* )? \) | \]\]? )
      | [.$] (?P<attribute>\w+) )?
    (?(open) (?: (?: [:!]\w+ )? \} )? )
    | (?<=[(,=]) \s* snakemake (?=\s*[,)\n])
    """,
    re.VERBOSE,
)
# In `run:` blocks, the word "output" in a message: code has no other word right after it.
_KEYWORD = r"(?:if|for|and|or|else|in|is|not|as|return|yield)\b"
_WORD_AFTER = re.compile(rf" (?!{_KEYWORD})[a-zA-Z]")
_LIST_METHODS = ("get", "items", "values", "keys")


def code_of(job: Job) -> Code:
    assert job.code is not None
    return job.code


def text_of(job: Job) -> str:
    """Its code without comments, and with placeholders also for variables that hold an output."""
    return without_variables(code_of(job).marked, is_shell=code_of(job).kind == "shell")


def outputs_of(job: Job) -> dict[int, str]:
    """The guarded ones, by the number of their placeholder."""
    return {index: output.path for index, output in enumerate(job.outputs) if output.is_guarded}


def inputs_of(job: Job) -> list[str]:
    return [declared.copy or declared.path for declared in job.inputs]


def with_placeholders(
    source: str,
    count: int,
    names: Mapping[str, Sequence[int]],
    first_index: int = 0,
    bare: bool = False,
) -> str:
    """Replace `snakemake.output[0]` and its spellings in Python, R, Julia, Rust and Bash.

    `bare` is for `run:` blocks, where the name is just `output`. Whatever is handed the whole
    `snakemake` object is handed every output.
    """

    def replacement(found: re.Match[str]) -> str:
        is_prose = found[0] == "output" and _WORD_AFTER.match(source, found.end())
        if found["bare"] is not None and (is_prose or not bare):
            return found[0]
        key = found["key"] or found["attribute"] or ""
        if key in names:
            return " ".join(map(placeholder, names[key]))
        if key.isdigit():
            return placeholder(int(key) - first_index)
        if found["quote"] or (found["attribute"] and key not in _LIST_METHODS):
            return found[0]  # An optional output that this rule lacks, or a file output.txt.
        return " ".join(map(placeholder, range(count)))

    return _REFERENCE.sub(replacement, source)


def strings_in(value: object, depth: int = 4) -> Iterator[str]:
    """The texts and paths in a parameter's value."""
    if isinstance(value, str | os.PathLike):
        yield str(value)
    elif depth and isinstance(value, Mapping):
        yield from strings_in(list(value.values()), depth - 1)
    elif depth and isinstance(value, list | tuple | set):
        for item in value:
            yield from strings_in(item, depth - 1)
