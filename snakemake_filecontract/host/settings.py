"""The plugin's settings, from the command line and from `storage` directives."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from snakemake_filecontract.contract.entries import MODES
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.host.seams import workflow_error

_FLAG = "--storage-filecontract-"
_CHOICES = {
    "mode": MODES,
    "checks": ("enforce", "warn"),
    "rerun": ("content", "snakemake"),
    "observe": ("on", "off"),
    "no_room": ("fail", "replace"),
}
_OF_A_JOB = ("mode", "checks", "accept_shrink")
_OF_THE_WHOLE_RUN = ("rerun", "observe", "no_room", "finish_forced", "defer_hashing")
# Snakemake itself reads these from a directive.
_OF_EVERY_PROVIDER = ("keep_local", "retrieve", "max_requests_per_second")


@dataclass(frozen=True)
class Settings:
    mode: str = "auto"
    checks: str = "enforce"
    accept_shrink: bool = False
    rerun: str = "content"
    observe: str = "on"
    no_room: str = "fail"
    finish_forced: bool = False
    defer_hashing: bool = False
    mode_set_by: str = f"{_FLAG}mode"

    @classmethod
    def parse(cls, given: Any, in_directive: Sequence[str] = ()) -> Self:
        """Snakemake puts whatever a directive says on the settings, unchecked."""
        names = [field.name for field in fields(given) if field.name not in _OF_EVERY_PROVIDER]
        values = {k: v for k, v in vars(given).items() if k not in _OF_EVERY_PROVIDER}
        # In a profile, YAML reads a bare `on` or `off` as a truth value.
        truth = {"true": "on", "false": "off"}
        values["observe"] = truth.get(str(values.get("observe")).lower(), values.get("observe"))
        for name, value in values.items():
            place, remedy = f"storage directive, {name}", "Correct it in the Snakefile."
            if name not in names:
                raise _bad(place, f"one of the settings {', '.join(names)}", quote(name), remedy)
            choices = _CHOICES.get(name, (True, False))
            if value is not None and value not in choices:
                if name not in in_directive:
                    place = _flag_of(name)
                    remedy = "Name targets before this flag, since it takes every word after it."
                raise _bad(place, f"one of {', '.join(map(str, choices))}", quote(value), remedy)
        if "mode" in in_directive:
            values["mode_set_by"] = "a storage directive"
        return cls(**{name: value for name, value in values.items() if value is not None})

    def require_fit_for_a_tag(self, tag: str, of_the_run: Self) -> None:
        for name in _OF_THE_WHOLE_RUN:
            if getattr(self, name) not in (getattr(of_the_run, name), getattr(Settings, name)):
                expected = f"that a tag sets only {', '.join(_OF_A_JOB)}"
                remedy = "It holds for the whole run, so set it without a tag."
                raise _bad(f"storage tag {tag}", expected, name, remedy)


def options_of_job(tagged: Sequence[Settings]) -> dict[str, Any]:
    """What the tags of a job's outputs set. Where they differ, the most careful one counts."""
    if not tagged:
        return {}
    placing = min(tagged, key=lambda one: ("in_place", "staged", "auto").index(one.mode))
    return {
        "mode": placing.mode,
        "mode_set_by": placing.mode_set_by,
        "checks": "warn" if all(one.checks == "warn" for one in tagged) else "enforce",
        "accept_shrink": all(one.accept_shrink for one in tagged),
    }


def arguments_for_jobs(workflow: Any, snakemakes: Callable[[], Iterator[str]]) -> Iterator[str]:
    """Snakemake passes a tagged value on as `tag:value`, but reads only `tag::value`."""
    yield from (argument for argument in snakemakes() if not argument.startswith(_FLAG))
    given = workflow.storage_provider_settings.get("filecontract")
    for name in (*_OF_A_JOB, *_OF_THE_WHOLE_RUN) if given else ():
        values = {tag: value for tag, value in given.get_field_settings(name).items() if value}
        if name in _CHOICES and values:
            words = [f"{tag}::{value}" if tag else value for tag, value in values.items()]
            yield shlex.join([_flag_of(name), *words])
        elif values.get(None):
            yield _flag_of(name)


def _flag_of(name: str) -> str:
    return _FLAG + name.replace("_", "-")


def _bad(place: str, expected: str, found: str, remedy: str) -> Exception:
    return workflow_error(Finding("BAD_OPTION", place, expected, found, remedy))
