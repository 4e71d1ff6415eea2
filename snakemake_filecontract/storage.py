"""The storage provider. Snakemake imports this at every start, so the rest is imported late."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Optional

from snakemake_interface_storage_plugins.settings import StorageProviderSettingsBase
from snakemake_interface_storage_plugins.storage_object import (
    StorageObjectGlob,
    StorageObjectRead,
    StorageObjectTouch,
    StorageObjectWrite,
)
from snakemake_interface_storage_plugins.storage_provider import (
    ExampleQuery,
    QueryType,
    StorageProviderBase,
    StorageQueryValidationResult,
)

from snakemake_filecontract.host.auto_deploy import keep_out_of_other_workflows
from snakemake_filecontract.host.flag_alias import add_storage_provider_alias

if TYPE_CHECKING:
    from snakemake_filecontract.promotion.layout import Layout

add_storage_provider_alias()
keep_out_of_other_workflows()


@dataclass
class StorageProviderSettings(StorageProviderSettingsBase):
    # Snakemake passes every value but None and False on to the jobs of *any* workflow.
    mode: Optional[str] = field(  # noqa: UP045 (the interface cannot parse `str | None`)
        default=None,
        metadata={
            "help": "Where jobs write, unless filecontract.yaml says otherwise: "
            "auto (the default), staged or in_place.",
            "metavar": "MODE",
        },
    )
    checks: Optional[str] = field(  # noqa: UP045
        default=None,
        metadata={
            "help": "enforce (the default), or warn: report what the checks find, and promote "
            "all the same.",
            "metavar": "CHECKS",
        },
    )
    rerun: Optional[str] = field(  # noqa: UP045
        default=None,
        metadata={
            "help": "content (the default): run a job if anything that it read has changed, and "
            "skip it if nothing has; or snakemake: add no job, and skip none.",
            "metavar": "RERUN",
        },
    )
    observe: Optional[str] = field(  # noqa: UP045
        default=None,
        metadata={
            "help": "on (the default): record what each job reads; or off: leave the jobs' "
            "environment untouched.",
            "metavar": "OBSERVE",
        },
    )
    no_room: Optional[str] = field(  # noqa: UP045
        default=None,
        metadata={
            "help": "Where old and new output do not fit together: fail (the default), or replace: "
            "delete the old one first.",
            "metavar": "NO_ROOM",
        },
    )
    finish_forced: bool = field(
        default=False,
        metadata={"help": "Also run the jobs that an interrupted -F or -R did not reach."},
    )
    defer_hashing: bool = field(
        default=False,
        metadata={"help": "Hash a large file only when its digest is needed."},
    )
    accept_shrink: bool = field(
        default=False,
        metadata={"help": "For this run, promote outputs that fail a max_shrink check."},
    )


class StorageProvider(StorageProviderBase):
    def __init__(self, **arguments: Any) -> None:
        # Snakemake names this folder after the provider's tag.
        self._name = Path(arguments["local_prefix"]).name
        # Scratch lies beside each output, so no folder for local copies is to be created.
        super().__init__(**arguments | {"local_prefix": Path()})

    def __post_init__(self) -> None:
        from snakemake_filecontract.host.attach import attach

        settings = self.settings or StorageProviderSettings()
        self._request_guard = attach(settings, self._name, self.is_default)
        # The class must decline plain paths, or `storage("x")` would be ambiguous beside the
        # fs plugin. An instance was asked for by name, and accepts them.
        self.__dict__["is_valid_query"] = _accept_local_path

    @classmethod
    def is_valid_query(cls, query: str) -> StorageQueryValidationResult:
        return StorageQueryValidationResult(query, False, "write storage.filecontract(path)")

    @classmethod
    def example_queries(cls) -> list[ExampleQuery]:
        return [ExampleQuery("results/{sample}.bam", "An ordinary output path", QueryType.OUTPUT)]

    def object(self, query: str, *arguments: Any, **options: Any) -> Any:
        if self._request_guard:
            return self._request_guard(query)
        return super().object(query, *arguments, **options)

    def use_rate_limiter(self) -> bool:
        return False

    def rate_limiter_key(self, query: str, operation: Any) -> None:
        return None

    def default_max_requests_per_second(self) -> float:
        return float("inf")


def _accept_local_path(query: str) -> StorageQueryValidationResult:
    if "://" in query:
        return StorageQueryValidationResult(query, False, "expected a local path, found a URL")
    return StorageQueryValidationResult(query, True)


class StorageObject(StorageObjectRead, StorageObjectWrite, StorageObjectGlob, StorageObjectTouch):
    """One path: `local_path()` is its scratch, and `store_object()` checks and promotes that."""

    @property
    def _final(self) -> Path:
        return Path(self.query)

    @property
    def _layout(self) -> "Layout":
        from snakemake_filecontract.promotion.layout import Layout

        return Layout(Path.cwd(), [str(self._final)])

    def local_suffix(self) -> str:
        from snakemake_filecontract.promotion.supplying import draft_path

        return str(draft_path(self._layout))

    def store_object(self) -> None:
        from snakemake_filecontract.promotion.supplying import promote_draft

        promote_draft(self._layout, self.local_path())

    def retrieve_object(self) -> None:
        from snakemake_filecontract import durable

        durable.remove(self.local_path())
        durable.make_folders(self.local_path().parent)
        durable.copy(self._final, self.local_path())

    def remove(self) -> None:
        from snakemake_filecontract import durable

        durable.remove(self._final)
        self.cleanup()

    def cleanup(self) -> None:
        from snakemake_filecontract.promotion.supplying import drop_draft

        drop_draft(self._layout)

    def exists(self) -> bool:
        return self._final.exists()

    def mtime(self) -> float:
        return self._final.stat().st_mtime

    def size(self) -> int:
        return 0 if self._final.is_dir() else self._final.stat().st_size

    def touch(self) -> None:
        os.utime(self._final)

    async def inventory(self, cache: Any) -> None:
        """A local `stat` is as cheap as a look-up, so nothing is cached."""

    def get_inventory_parent(self) -> None:
        return None

    def list_candidate_matches(self) -> Iterable[str]:
        from snakemake_filecontract.promotion.layout import SCRATCH_PREFIX

        folder = Path(os.path.dirname(self.query.partition("{")[0]))
        return [name for name in map(str, folder.rglob("*")) if SCRATCH_PREFIX not in name]
