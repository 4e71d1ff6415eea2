"""The `python` check: the user's own function, in a process that may crash or hang."""

import importlib.machinery
import importlib.util
import json
import symtable
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from snakemake_filecontract.checks import process
from snakemake_filecontract.checks.base import Candidate, Check, CheckType, options
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.reading.options import InvalidOption
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.reading.streams import open_raw


def _require_function(source: str, name: str, workdir: Path) -> None:
    """As far as that can be seen without running the user's code."""
    if not source.endswith(".py"):
        package = source.partition(".")[0]
        search = [str(workdir), *sys.path]
        if package not in sys.modules and not (
            importlib.machinery.PathFinder.find_spec(package, search)
            or importlib.util.find_spec(package)
        ):
            remedy = "Install it, or name a file that ends with .py."
            raise InvalidOption("a module that can be imported", quote(source), remedy)
        return
    try:
        with open_raw(workdir / source) as file:
            text = importlib.util.decode_source(file.read())
        names = list(symtable.symtable(text, source, "exec").get_identifiers())
    except OSError as error:
        remedy = "Give its path from the working folder."
        raise InvalidOption("a Python file", f"{source}: {error.strerror}", remedy) from error
    except (SyntaxError, ValueError) as error:
        raise InvalidOption("valid Python", str(error), "Correct the file.") from error
    if name not in names and "import *" not in text:
        raise InvalidOption(f"a function of {source}", quote(name), nearest(name, names))


def _build(value: Any, workdir: Path) -> Check:
    given = value if isinstance(value, dict) else {"function": value}
    source, _, name = given["function"].rpartition(":")
    _require_function(source, name, workdir)
    shown = f"`{given['function']}`"

    def check(candidate: Candidate) -> Iterator[Finding]:
        request = {
            "path": str(candidate.path.absolute()),
            "name": candidate.name,
            "previous": candidate.previous and str(candidate.previous.absolute()),
            "wildcards": dict(candidate.wildcards),
        }
        with tempfile.NamedTemporaryFile() as answer:
            runner = str(Path(__file__).with_name("function_runner.py"))
            words = [sys.executable, "-B", "-P", runner, source, name]
            words += [json.dumps(request), answer.name]
            seconds = given.get("timeout", process.DEFAULT_SECONDS)
            code, said = process.run(words, shown, workdir, seconds, {})
            complaints = answer.read()
        # A function that calls exit(0) has given no verdict either.
        if code or not complaints:
            found = said or f"it ended with exit code {code}"
            remedy = "Correct the function, or take it out of filecontract.yaml."
            yield candidate.finding("CHECK_CRASHED", f"{shown} gives a verdict", found, remedy)
            return
        for complaint in json.loads(complaints):
            remedy = "Correct what the function reports."
            yield candidate.finding("FUNCTION_FAILED", f"{shown} accepts it", complaint, remedy)

    return check


_FUNCTION = {
    "description": "FILE.py:FUNCTION or MODULE:FUNCTION",
    "type": "string",
    "pattern": r"^[^.:][^:]*:\w+$|^\..*\.py:\w+$",
}
_OPTIONS = options("", function=_FUNCTION, timeout=process.TIMEOUT)
_OPTIONS |= _FUNCTION | {"type": ["string", "object"], "required": ["function"]}
TYPES = (CheckType("python", _OPTIONS, _build),)
