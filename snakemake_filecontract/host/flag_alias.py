"""`--storage-provider`, which Snakemake lacks: a second name for `--default-storage-provider`."""

import functools
import sys
from contextlib import suppress
from typing import Any

from snakemake_interface_storage_plugins.registry import StoragePluginRegistry

_NAME = "filecontract"
_ORIGINAL = "--default-storage-provider"
_ALIAS = "--storage-provider"


def add_storage_provider_alias() -> None:
    register_cli_args = StoragePluginRegistry.register_cli_args

    def register_with_alias(registry: Any, parser: Any) -> None:
        register_cli_args(registry, parser)
        # This runs for every workflow, and so may not fail, whatever has changed in Snakemake.
        with suppress(AttributeError, KeyError):
            actions = parser._option_string_actions
            if _ALIAS not in actions:
                # One action with two names, so that either on the command line overrides a profile.
                actions[_ALIAS] = actions[_ORIGINAL]
                actions[_ALIAS].option_strings.append(_ALIAS)
                _watch_for_other_providers(parser, actions[_ALIAS])

    StoragePluginRegistry.register_cli_args = register_with_alias


def _watch_for_other_providers(parser: Any, action: Any) -> None:
    """There is one default provider, and the parser forgets all but the one that wins."""
    named: list[str] = []
    convert, parse = action.type or str, parser.parse_args
    read_profile = parser._config_file_parser.parse

    def from_profile(stream: Any) -> Any:
        keys = read_profile(stream)
        named.extend(str(keys[flag[2:]]) for flag in (_ORIGINAL, _ALIAS) if flag[2:] in keys)
        return keys

    def from_command_line(value: str) -> Any:
        named.append(value)
        if value.lower() == "none":
            named.clear()
        return convert(value)

    def parse_args(*arguments: Any, **options: Any) -> Any:
        named.clear()
        parsed = parse(*arguments, **options)
        others = [name for name in named if name != _NAME and name.lower() != "none"]
        if others and _NAME in named:
            winner = getattr(parsed, action.dest)
            if winner == _NAME:
                parser.exit(1, f"filecontract cannot go on.\n{_conflict(others[-1], True)}\n")
            _warn_once(_conflict(winner, False))
        return parsed

    parser._config_file_parser.parse = from_profile
    action.type, parser.parse_args = from_command_line, parse_args


def _conflict(other: str, is_displaced: bool) -> str:
    from snakemake_filecontract.findings import Finding

    found = f"{other} takes the place of {_NAME}, so outputs are not guarded"
    remedy = f"To store outputs with {other}, drop {_NAME} from the flags and profiles."
    if is_displaced:
        found = f"{_NAME} would take the place of {other}, and no output would reach that storage"
    finding = Finding(
        "OTHER_DEFAULT_PROVIDER",
        _ALIAS,
        expected="one default storage provider",
        found=found,
        remedy=f"{remedy}\nlocal(storage.{_NAME}(path)) still guards a local output.\n"
        f"To keep and guard all outputs here: {_ALIAS} none {_ALIAS} {_NAME}",
        severity="error" if is_displaced else "warning",
    )
    return str(finding)


@functools.cache
def _warn_once(text: str) -> None:
    """With a profile, the command line is parsed twice."""
    print(f"filecontract: {text}", file=sys.stderr)
