"""One digest for a workflow as it is written and configured, and the files behind it.

While it stays the same, a job's description need not be made again to be compared.
"""

import os
from collections.abc import Iterable
from typing import Any

from snakemake_filecontract.lineage import scripts
from snakemake_filecontract.lineage.digests import LARGE, Digests
from snakemake_filecontract.lineage.job import Role
from snakemake_filecontract.lineage.record import Read
from snakemake_filecontract.observation.places import Places
from snakemake_filecontract.values import portable_digest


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
    return digests.store.share(reads, key) if may_write else key
