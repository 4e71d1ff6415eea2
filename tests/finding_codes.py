"""A pytest plugin: a run of the whole suite fails unless it has provoked every finding code.

A code is provoked when the product makes a finding of it in a test's process, or prints one from
a process that a test has started. With `--finding-codes`, any run lists those that it has not.

PYTEST_DONT_REWRITE, since the harness imports it first.
"""

import ast
import inspect
import re
import subprocess
import sys
from functools import cache, wraps
from pathlib import Path

import pytest

from snakemake_filecontract import findings
from snakemake_filecontract.reading.fault import Fault

PACKAGE = Path(findings.__file__).parent
_CODE = re.compile(r"[A-Z]{2,}(?:_[A-Z]+)+|[A-Z]{6,}")
_PRINTED = re.compile(r'\b([A-Z_]{6,}) .*\n.*    expected: |"code": "([A-Z_]{6,})"')

provoked = set()
_excused = set()


@cache
def in_source():
    """Each code with its file. The audit's claims have names of the same shape."""
    return {
        value.value: str(path.relative_to(PACKAGE))
        for path in sorted(PACKAGE.rglob("*.py"))
        if path.relative_to(PACKAGE).as_posix() not in ("audit/claims.py", "audit/mutations.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        for value in _places_for_a_code(node)
        if isinstance(value, ast.Constant) and _CODE.fullmatch(str(value.value))
    }


def _places_for_a_code(node):
    """A code is passed on along with its texts, kept beside one, or kept under a name for codes."""
    values = []
    if isinstance(node, ast.Call):
        values = [keyword.value for keyword in node.keywords if keyword.arg == "code"]
        count = sum(1 + isinstance(a, ast.Starred) for a in (*node.args, *node.keywords))
        values += node.args if count > 2 else []
    elif isinstance(node, ast.Tuple) and len(node.elts) > 1:
        is_beside_text = isinstance(node.elts[1], ast.Constant) and " " in str(node.elts[1].value)
        values = node.elts[:1] if is_beside_text else []
    elif isinstance(node, ast.Assign) and "code" in ast.unparse(node.targets[0]).lower():
        values = [node.value]
    while values:
        if isinstance(value := values.pop(), ast.IfExp):
            values += [value.body, value.orelse]
        yield value


def record_printed(text):
    text = text.decode(errors="replace") if isinstance(text, bytes) else text or ""
    provoked.update(plain or in_json for plain, in_json in _PRINTED.findall(text))


def _record_instances(kind):
    initialise = kind.__init__

    @wraps(initialise)
    def recording(self, *arguments, **options):
        initialise(self, *arguments, **options)
        if sys._getframe(1).f_code.co_filename.startswith(str(PACKAGE)):
            provoked.add(self.code)

    kind.__init__ = recording


def _record_output():
    communicate = subprocess.Popen.communicate

    @wraps(communicate)
    def recording(*arguments, **options):
        for text in (output := communicate(*arguments, **options)):
            record_printed(text)
        return output

    subprocess.Popen.communicate = recording


def pytest_addoption(parser):
    parser.addoption("--finding-codes", action="store_true", help="list the unprovoked codes")


def pytest_configure():
    _record_instances(findings.Finding)
    _record_instances(Fault)
    _record_output()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Reports are what the workers of xdist send to the process that ends the run."""
    report = yield
    report.provoked_codes = sorted(provoked)
    # A test that this machine has to skip, as without root, stands for the codes that it names.
    if report.skipped and not item.config.option.quick:
        skipped = item.module if hasattr(item.module, "pytestmark") else item.function
        report.excused_codes = _CODE.findall(inspect.getsource(skipped))
    return report


def pytest_runtest_logreport(report):
    provoked.update(getattr(report, "provoked_codes", ()))
    _excused.update(getattr(report, "excused_codes", ()))


def pytest_sessionfinish(session):
    config, option = session.config, session.config.option
    is_whole_suite = config.args_source == config.ArgsSource.TESTPATHS and not any(
        getattr(option, name, None)
        for name in ("keyword", "markexpr", "deselect", "lf", "collectonly", "quick")
    )
    is_due = option.finding_codes or (is_whole_suite and not session.exitstatus)
    if not is_due or hasattr(config, "workerinput"):
        return
    missing = {code: file for code, file in in_source().items() if code not in provoked | _excused}
    terminal = config.get_terminal_writer()
    for code, file in sorted(missing.items()):
        terminal.write(f"\nNo test provoked the finding {code} of {file}", red=True)
    if missing:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
