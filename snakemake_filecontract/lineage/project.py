"""All files of a project. An adopted job may have read any of them."""

import os
from collections.abc import Collection, Iterator
from typing import Any

from snakemake_filecontract.lineage.digests import Digests
from snakemake_filecontract.lineage.listing import LITTER
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.lineage.record import Content
from snakemake_filecontract.lineage.store import Store

_NOT_THE_PROJECTS = (*LITTER, ".snakemake", ".git", "__pycache__")


def files_of(store: Store, products: Collection[str]) -> Iterator[str]:
    """Less the `products`: the outputs and logs of its jobs."""
    for folder, folders, names in os.walk(store.workdir):
        here = f"{folder}/".removeprefix(f"{store.workdir}/")
        folders[:], names = (
            [n for n in found if not n.startswith(_NOT_THE_PROJECTS) and here + n not in products]
            for found in (folders, names)
        )
        yield from (here + name for name in names)


def share(digests: Digests, products: Collection[str]) -> str:
    """Store what the project holds now, and give its key."""
    files = {name: digests.content(name, defer=True) for name in files_of(digests.store, products)}
    return digests.store.share({"products": sorted(products), "files": files})


def first_change(origins: Origins, stored: Any) -> str | None:
    if stored is None:
        return "the list of its files is lost, so anything"
    then = dict(stored["files"])
    for name in files_of(origins.store, set(stored["products"])):
        if name not in then:
            log = origins.log(name)
            if not (log.versions or log.is_written or origins.origin(name)):
                return name
        elif (content := Content(*then.pop(name))) != Content() and not origins.has_content(
            name, content
        ):
            return name
    return next(iter(then), None)
