from contextlib import chdir

import pytest
from lineage.bench import Bench
from lineage.forked import Forked

from snakemake_filecontract.cli.main import main


@pytest.fixture
def bench(here):
    return Bench(here)


@pytest.fixture
def forked(here):
    return Forked(here.path)


@pytest.fixture
def cli(capsys):
    """The command, in this process. Gives its JSON text, or else all that it printed."""

    def cli(*arguments, code=0):
        with chdir("."):
            exit_code = main(arguments)
        printed = capsys.readouterr()
        assert exit_code == code, printed
        return printed.out if "--json" in arguments else printed.out + printed.err

    return cli
