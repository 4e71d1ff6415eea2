"""The scripts and modules among the files that a job read."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

_CODE = re.compile(
    r"\.(so(\.\d+)*|py|pyc|jar|java|class|pm|pl|rb|jl|[Rr]|[cm]?js|smk|sif|simg|Rprofile|Renviron"
    r"|(ba|z)?sh|awk|sed|jq|lua|Rmd|qmd|ipynb)$"
)
_PYTHON, _SHELL, _R = (
    r"python|pypy|ipython|jupyter|papermill|snakemake",
    r"(ba|da)?sh$",
    r"R(script)?$",
)
_INTERPRETERS = {".py": _PYTHON, ".ipynb": _PYTHON, ".sh": _SHELL, ".bash": _SHELL, ".r": _R}
_ANY_INTERPRETER = rf"{_PYTHON}|{_SHELL}|{_R}|perl|ruby|node|julia|[gm]?awk"
_BYTECODE = re.compile(r"(.*)/([^/]+?)\.[a-z]+-?\d+(?:\.opt-\d)?\.pyc")
_IMPORT = re.compile(rb"(?:^|[:;])[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))", re.MULTILINE)


def is_code(path: str) -> bool:
    """By its name, or if that has no ending, by a first line that names an interpreter."""
    if "." in path.rpartition("/")[2]:
        return bool(_CODE.search(path))
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as stream:
        return stream.read(2) == b"#!"
    return False


def is_read_as_data(path: str, readers: Iterable[str]) -> bool:
    """Whether a program other than its interpreter has read it, which sees its comments too."""
    interpreter = _INTERPRETERS.get(os.path.splitext(path)[1].lower(), _ANY_INTERPRETER)
    return not all(re.match(interpreter, reader) for reader in readers)


def is_bytecode(path: str) -> bool:
    return path.endswith(".pyc") and bool(_BYTECODE.fullmatch(path))


def source_of(bytecode: str, looked_at: Iterable[str]) -> str | None:
    if not (found := _BYTECODE.fullmatch(bytecode)):
        return None
    if found[1].endswith("/__pycache__"):
        return f"{os.path.dirname(found[1])}/{found[2]}.py"
    # PYTHONPYCACHEPREFIX keeps it under the source's whole path.
    return next(filter(f"{found[1]}/{found[2]}.py".endswith, looked_at), None)


def imports(script: str) -> set[str]:
    """The top-level modules that its text names. One too many does no harm."""
    with suppress(OSError), open(script, "rb") as stream:
        lists = (first or second for first, second in _IMPORT.findall(stream.read()))
        words = (re.match(rb"\s*(\w*)", item) for names in lists for item in names.split(b","))
        return {word[1].decode() for word in words if word and word[1]}
    return set()
