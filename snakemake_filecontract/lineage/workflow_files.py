"""One digest for a workflow as it is written and configured, and the files behind it.

While it stays the same, a job's description need not be made again to be compared.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from snakemake_filecontract.lineage import scripts
from snakemake_filecontract.lineage.digests import LARGE, Digests
from snakemake_filecontract.lineage.job import Role
from snakemake_filecontract.lineage.record import Read
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.observation import config_keys
from snakemake_filecontract.observation.places import Places
from snakemake_filecontract.observation.tracked import name_of
from snakemake_filecontract.values import Incomparable, portable_digest


def digest_of_workflow(digests: Digests, paths: Iterable[str], given: Any, may_write: bool) -> str:
    """`paths` may also be software. `given` is the command line's configuration."""
    store, reads, meanings = digests.store, [], list[object]()
    places = Places(str(store.workdir), frozenset())
    # Most are Snakemake's own modules, which this spares a closer look.
    paths = (os.path.abspath(path) for path in paths if "-packages/" not in path)
    for name in sorted({store.name(path) for path in paths if places.of_file(path).matters}):
        if os.path.isfile(store.absolute(name)) and (listing := digests.listing(name)):
            content = digests.of_listing(name, listing, defer=listing.size > LARGE)
            reads.append(read := Read(name, Role.WORKFLOW, content))
            meaning = scripts.meaning(digests, read, may_write)
            meanings.append((name, meaning[0] if meaning else content.sha256 or content.signature))
    key = portable_digest((meanings, given), str(store.workdir))
    if may_write and given:
        store.share(dict(_digests_of_keys(given, str(store.workdir))), f"{key} given")
    return store.share(reads, key) if may_write else key


def given_keys(store: Store, workflow: str | None) -> dict[str, str]:
    """The digest of each key that `--config` set."""
    return dict(store.shared(f"{workflow} given") or {})


def _digests_of_keys(given: Any, workdir: str) -> Iterator[tuple[str, str]]:
    for name in (name_of(config_keys.ROOT, key) for key in given):
        with suppress(Incomparable):
            yield name, config_keys.digest_of_key(name, given, workdir)
