import importlib
import json
from pathlib import Path

import pytest

import snakemake_filecontract as fc
from snakemake_filecontract.checks import process

COLUMNS = {"Keyword": "string", "Position": "integer", "CPC": "decimal"}
ALIASES = {"keyword": "Keyword", "rank": "Position", "cpc": "CPC", "url": "URL"}
EXPORT = "Keyword,Position,CPC,URL\n007,1,1.255,a\nNA,,0.5,\ntent,3,,c\n"


@pytest.fixture(autouse=True)
def built_ins_in_this_process(monkeypatch):
    """Starting them takes most of a test's time. Tests of the commands do start them."""
    start = process.run

    def run(words, *arguments):
        if words[1:3] != ["-P", "-m"]:
            return start(words, *arguments)
        importlib.import_module(words[3]).run(json.loads(Path(words[4]).read_text()))
        return 0, ""

    monkeypatch.setattr(process, "run", run)


@pytest.fixture
def publish(here):
    """Publish exports as the table `rankings`, and open the snapshot."""

    def publish(*exports, run_id="r1", root="publish", top=None, **options):
        rows = [
            f"s{number},{here.write(f'in/{number}.csv', export).relative_to(here.path)}\n"
            for number, export in enumerate(exports or [EXPORT])
        ]
        here.write("r.csv", "sample,path\n" + "".join(rows))
        config = {
            "discovery": {"registry": "r.csv"},
            "publish": {"run_id": run_id, "version": "1.0", "root": root},
            "tables": {"rankings": {"columns": COLUMNS, "key": ["Keyword"]} | options},
        }
        if not exports:
            config["projections"] = {"seo": {"table": "rankings", "aliases": ALIASES}}
        publish.warnings = fc.publish(config | (top or {})).warnings
        return fc.open_snapshot(root, run_id)

    return publish


@pytest.fixture
def refused(here, publish):
    """The findings of a publication that must leave no snapshot."""

    def refused(*exports, **options):
        with pytest.raises(fc.Refusal) as refusal:
            publish(*exports, **options)
        assert not (here / "publish/r1").exists()
        return refusal.value.findings

    return refused
