"""Beside other storage plugins, and under executors that deploy them."""

from types import SimpleNamespace

import pytest
from snakemake.cli import parse_args
from snakemake.settings.types import RemoteExecutionSettings, SharedFSUsage, StorageSettings
from snakemake.spawn_jobs import SpawnedJobArgsFactory
from snakemake_interface_storage_plugins.registry import StoragePluginRegistry

from snakemake_filecontract.host import flag_alias

OURS, THEIRS = "--storage-provider filecontract", "--default-storage-provider fs"


@pytest.fixture
def provider(here):
    """The default provider that a command line gives."""
    here.write("ours/config.yaml", "storage-provider: filecontract")
    here.write("theirs/config.yaml", "default-storage-provider: fs")
    here.write("both/config.yaml", "default-storage-provider: fs\nstorage-provider: filecontract")
    flag_alias._warn_once.cache_clear()
    return lambda line: parse_args(line.split())[1].default_storage_provider


@pytest.mark.parametrize(
    "line",
    [
        f"{THEIRS} {OURS}",
        f"--profile theirs {OURS}",
        "--profile theirs --default-storage-provider=filecontract",
        "--profile theirs --workflow-profile ours",
        "--profile both",
    ],
)
def test_another_default_provider_is_not_displaced(provider, capsys, line):
    with pytest.raises(SystemExit, match="1"):
        provider(line)
    printed = capsys.readouterr().err
    assert "OTHER_DEFAULT_PROVIDER" in printed
    assert "would take the place of fs" in printed


@pytest.mark.parametrize("line", [f"{OURS} {THEIRS} --profile ours", f"--profile ours {THEIRS}"])
def test_being_displaced_is_said_once(provider, capsys, line):
    assert provider(line) == "fs"
    assert capsys.readouterr().err.count("warning: OTHER_DEFAULT_PROVIDER") == 1


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"--profile theirs --storage-provider none {OURS}", "filecontract"),
        (f"--profile ours --storage-provider none {THEIRS}", "fs"),
        ("--profile ours --default-storage-provider none", None),
        (f"--profile ours {OURS}", "filecontract"),
        ("--profile theirs --default-storage-provider s3", "s3"),
    ],
)
def test_a_clear_choice_is_followed_without_a_word(provider, capsys, line, expected):
    assert provider(line) == expected
    assert "OTHER_DEFAULT_PROVIDER" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("installed", "is_guarded", "shares_software", "deployed"),
    [
        (["filecontract", "fs"], False, False, ["fs"]),
        (["filecontract"], False, False, []),
        (["filecontract", "fs"], True, True, ["fs"]),
        (["filecontract", "fs"], True, False, ["filecontract", "fs"]),
    ],
)
def test_cloud_jobs_install_the_package_only_if_they_need_it(
    monkeypatch, installed, is_guarded, shares_software, deployed
):
    monkeypatch.setattr(StoragePluginRegistry(), "plugins", dict.fromkeys(installed))
    usage = SharedFSUsage.all() if shares_software else {SharedFSUsage.SOURCES}
    workflow = SimpleNamespace(
        remote_execution_settings=RemoteExecutionSettings(precommand="true && date"),
        storage_settings=StorageSettings(default_storage_provider="fs", shared_fs_usage=usage),
        storage_provider_settings=dict.fromkeys(installed),
        **{"filecontract_guard": object()} if is_guarded else {},
    )
    executor = SimpleNamespace(auto_deploy_default_storage_provider=True)
    steps = SpawnedJobArgsFactory(workflow).precommand(executor).split(" && ")
    assert steps[:2] == ["true", "date"]
    packages = [sorted(step.split()[4:]) for step in steps[2:]]
    assert packages == [[f"snakemake-storage-plugin-{name}" for name in deployed]] * bool(deployed)
