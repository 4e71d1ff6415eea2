"""The table of Snakemake's internals is complete, and `docs/hooks.md` shows it."""

import ast
import builtins

import pytest
import snakemake.api  # noqa: F401 (its modules can only be imported in this order)
from harness import ROOT

from snakemake_filecontract.host import seams
from snakemake_filecontract.host.seam_table import OWNERS, READS, WRAPS

ALIASES = {
    "other": "job",
    "Job": "job",
    "Workflow": "workflow",
    "DAG": "dag",
    "Executor": "executor",
    "SpawnedJobArgsFactory": "factory",
    **dict.fromkeys(("file", "input", "log"), "output"),
}
# Attributes of our own objects, and of strings, under names that stand for Snakemake's elsewhere.
OURS = {"filecontract_guard", "layout", "line", "path", "text", "wait_for_jobs", *dir(builtins.str)}
NODES = [
    node
    for path in ROOT.glob("snakemake_filecontract/host/*.py")
    for node in ast.walk(ast.parse(path.read_text()))
]


def owner_of(node):
    name = getattr(node, "id", None) or getattr(node, "attr", "")
    name = name.lstrip("_")
    return ALIASES.get(name, name)


def calls(*functions):
    return {
        (owner_of(node.args[0]), node.args[1].value)
        for node in NODES
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in functions
        if isinstance(node.args[1], ast.Constant)
    }


def test_the_table_has_all_that_the_source_replaces_or_reads():
    wrapped = {(wrap.owner, wrap.name.rstrip("?")) for wrap in WRAPS}
    assert len(calls("wrap", "_patch")) > 15
    assert calls("wrap", "_patch") - wrapped == set()
    read = {(owner, name.rstrip("?")) for owner, names in READS.items() for name in names.split()}
    used = {(owner_of(node.value), node.attr) for node in NODES if isinstance(node, ast.Attribute)}
    used = {(o, name) for o, name in used | calls("getattr", "hasattr") if o in OWNERS}
    assert {pair for pair in used - read - wrapped if pair[1] not in OURS} == set()


def test_an_attribute_that_is_only_read_is_checked_too(monkeypatch):
    monkeypatch.setitem(READS, "dag", f"{READS['dag']} renamed_since")
    with pytest.raises(Exception, match=r"(?s)UNSUPPORTED_SNAKEMAKE.*differ: dag.renamed_since\n"):
        seams.require_seams()


def test_the_page_for_maintainers_names_each_wrap_under_its_hook():
    rows = [row for row in (ROOT / "docs/hooks.md").read_text().splitlines() if row[:3] == "| `"]
    shown = {row.split("`")[1].partition("(")[0]: row.split(" | ")[-1].strip(" |") for row in rows}
    declared = {}
    for wrap in WRAPS:
        declared.setdefault(wrap.hook, []).append(f"`{wrap.owner}.{wrap.name.rstrip('?')}`")
    assert shown == {hook: ", ".join(names) for hook, names in declared.items()}
