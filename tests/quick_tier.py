"""A pytest plugin: `--quick` leaves out property tests, and tests that start another Python.

Such a start costs more than most tests do, so a test is skipped when it comes to one.
The marker `quick` keeps a test in the tier all the same, and `slow` takes it out.
"""

import re
import subprocess

import pytest
import warm_start

_PYTHON = re.compile(r"(?:^|[/\s])(?:python[\d.]*|snakemake|filecontract)(?:\s|$)")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the quick tier")


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: in the quick tier, though it starts another Python")
    config.addinivalue_line("markers", "slow: not in the quick tier")


def pytest_collection_modifyitems(config, items):
    for item in items if config.option.quick else ():
        if item.get_closest_marker("slow") or hasattr(item.function, "hypothesis"):
            item.add_marker(pytest.mark.skip("not in the quick tier"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        if item.config.option.quick and not item.get_closest_marker("quick"):
            patch.setattr(subprocess.Popen, "__init__", _unless_python)
            patch.setattr(warm_start, "run", lambda *_: pytest.skip("not in the quick tier"))
        return (yield)


def _unless_python(process, words, *arguments, start=subprocess.Popen.__init__, **options):
    if _PYTHON.search(words if isinstance(words, str) else " ".join(map(str, words))):
        pytest.skip("not in the quick tier")
    start(process, words, *arguments, **options)
