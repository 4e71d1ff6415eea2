"""What a script says, without its comments and layout, as its language's own parser tells.

No parser runs the text, or reads a profile. Where there is none, or it fails, the answer is None.
"""

import ast
import hashlib
import json
import os
import re
import subprocess
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from snakemake_filecontract.values import digest

_ENDINGS = {".py": "python", ".sh": "bash", ".bash": "bash", ".r": "r", ".ipynb": "notebook"}
_INTERPRETERS = {rb"python[\d.]*": "python", rb"(ba|da)?sh": "bash", rb"Rscript": "r"}
# Comments that some program reads: the first line, inline dependencies, and text for knitr.
_DIRECTIVES = {
    "python": re.compile(rb"\A#!.*|^# /// \w+\r?\n(?:#.*\n)+", re.MULTILINE),
    "bash": re.compile(rb"\A#!.*|^#(?:SBATCH|PBS|BSUB|\$) .*", re.MULTILINE),
    "r": re.compile(rb"\A#!.*|^#['+|*].*", re.MULTILINE),
}
_LONGEST_TEXT = 20_000_000
_PATIENCE = 30
_BASH_FUNCTION = re.compile(
    r"^ {4}(?:function )?([\w.:-]+) \(\) \n {4}\{ \n.*?^ {4}\};\n", re.M | re.S
)
# One line for each: the function that it defines, its syntax tree, and the names in it.
_R_STATEMENTS = """
for (e in parse(file("stdin"), keep.source = FALSE)) {
  assigns <- is.call(e) && is.name(e[[1]]) && as.character(e[[1]]) %in% c("<-", "=");
  defines <- assigns && is.name(e[[2]]) && is.call(e[[3]]) &&
    identical(e[[3]][[1]], as.name("function"));
  name <- if (defines) make.names(as.character(e[[2]])) else "-";
  tree <- paste(serialize(e, NULL, version = 2)[-(1:14)], collapse = "");
  writeLines(paste(c(name, tree, make.names(all.names(e))), collapse = " "))
}
"""
_NEEDED = ("PATH", "LD_LIBRARY_PATH", "TMPDIR")


class _Parsed(NamedTuple):
    function: str | None
    """The name, if it defines a function and does nothing else."""
    digest: str
    names: frozenset[str] = frozenset()


_parsed: dict[tuple[bytes, str | None], list[_Parsed] | None] = {}


def language_of(path: str, first_bytes: bytes) -> str | None:
    """`python`, `bash`, `r` or `notebook`. A first line that names an interpreter decides."""
    if not first_bytes.startswith(b"#!"):
        return _ENDINGS.get(os.path.splitext(path)[1].lower())
    words = map(os.path.basename, first_bytes[2:].partition(b"\n")[0].split())
    program = next((word for word in words if word != b"env" and word[:1] != b"-"), b"")
    return next((name for p, name in _INTERPRETERS.items() if re.fullmatch(p, program)), None)


def essence(text: bytes, language: str | None) -> str | None:
    statements = _statements(text, language)
    return None if statements is None else digest([s.digest for s in statements])


def definitions(text: bytes, language: str | None) -> dict[str, str] | None:
    """A digest for each top-level function, and under the empty name one for all the rest."""
    if (statements := _statements(text, language)) is None:
        return None
    counts = Counter(statement.function for statement in statements)
    functions = {name for name, count in counts.items() if name and count == 1}
    parts: dict[str, list[object]] = {"": []}
    for function, own, names in statements:
        # A new function changes whatever already used its name for something else.
        part = parts.setdefault(function if function in functions else "", [])
        part.append((own, sorted(names & functions)))
    return {name: digest(part)[:16] for name, part in parts.items()}


def only_adds_functions(before: Mapping[str, str], after: Mapping[str, str]) -> bool:
    """Of two results of `definitions`."""
    return before.items() < after.items()


def _statements(text: bytes, language: str | None) -> list[_Parsed] | None:
    if language not in _PARSERS or len(text) > _LONGEST_TEXT or b"\0" in text:
        return None
    key = hashlib.sha256(text).digest(), language
    if key not in _parsed:
        directives = _DIRECTIVES[language].findall(text) if language in _DIRECTIVES else []
        try:
            _parsed[key] = [_Parsed(None, digest(directives)), *_PARSERS[language](text)]
        except (OSError, SyntaxError, ValueError, RecursionError, subprocess.SubprocessError):
            _parsed[key] = None
    return _parsed[key]


def _python(text: bytes) -> list[_Parsed]:
    with warnings.catch_warnings(action="ignore"):
        body = ast.parse(text).body
    return [
        _Parsed(
            _python_function(node),
            digest(ast.dump(node)),
            frozenset(part.id for part in ast.walk(node) if isinstance(part, ast.Name)),
        )
        for node in body
    ]


def _python_function(node: ast.stmt) -> str | None:
    """A decorator, or a call among the defaults, runs when the module is imported."""
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or node.decorator_list:
        return None
    has_calls = any(isinstance(part, ast.Call) for part in ast.walk(node.args))
    return None if has_calls or node.name.startswith("__") else node.name


def _bash(text: bytes) -> list[_Parsed]:
    if b"LINENO" in text:
        raise ValueError("its layout is part of its meaning")
    # Outside a function, it prints an empty line for each comment.
    command = ["bash", "--norc", "--noprofile", "--pretty-print", "/dev/stdin"]
    printed = _output_of(command, b"whole() { :\n%s\n\n:\n}\n" % text)
    if re.search(rb"(?<!<)<<(?!<)", text):
        return [_bash_statement(None, printed)]  # A here-document can look like a function.
    statements, start = [], 0
    for found in _BASH_FUNCTION.finditer(printed):
        statements += _bash_lines(printed[start : found.start()])
        statements.append(_bash_statement(found[1], found[0]))
        start = found.end()
    return statements + _bash_lines(printed[start:])


def _bash_lines(text: str) -> list[_Parsed]:
    return [_bash_statement(None, line) for line in text.splitlines(keepends=True)]


def _bash_statement(function: str | None, text: str) -> _Parsed:
    return _Parsed(function, digest(text), frozenset(re.findall(r"[\w.:-]+", text)))


def _r(text: bytes) -> list[_Parsed]:
    program = " ".join(_R_STATEMENTS.split())
    printed = _output_of(["Rscript", "--vanilla", "--default-packages=NULL", "-e", program], text)
    return [
        _Parsed(None if name == "-" else name, digest(serialised), frozenset(names))
        for name, serialised, *names in map(str.split, printed.splitlines())
    ]


def _notebook(text: bytes) -> list[_Parsed]:
    try:
        notebook = json.loads(text)
        kernel = notebook["metadata"].get("kernelspec", {}).get("name")
        language = notebook["metadata"].get("language_info", {}).get("name")
        cells = [
            ("".join(cell["source"]).encode(), cell.get("metadata", {}).get("tags", []))
            for cell in notebook["cells"]
            if cell["cell_type"] == "code"
        ]
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("not a notebook") from error
    # A cell with IPython's own syntax, or of another kernel, counts as it is written.
    parser = "python" if language == "python" else None
    meanings = [(essence(code, parser) or code, tags) for code, tags in cells if code.strip()]
    return [_Parsed(None, digest((kernel, language, meanings)))]


def _output_of(command: list[str], text: bytes) -> str:
    environment = {name: os.environ[name] for name in _NEEDED if name in os.environ}
    done = subprocess.run(
        command,
        input=text,
        capture_output=True,
        env=environment | {"LC_ALL": "C.UTF-8"},
        timeout=_PATIENCE,
        check=True,
    )
    return done.stdout.decode("latin-1")


_PARSERS: dict[str | None, Callable[[bytes], list[_Parsed]]] = {
    "python": _python,
    "bash": _bash,
    "r": _r,
    "notebook": _notebook,
}
