"""Telling a cosmetic edit of a script or a Snakefile from a real one, without keeping its text."""

import hashlib
import io
import os
import tokenize
from contextlib import suppress
from typing import Any

from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage.digests import Digests
from snakemake_filecontract.lineage.job import Role
from snakemake_filecontract.lineage.record import Content, Read
from snakemake_filecontract.lineage.verdict import Likeness
from snakemake_filecontract.observation import essence
from snakemake_filecontract.values import digest

_LONGEST = 16 << 20
_LAYOUT = (tokenize.INDENT, tokenize.NEWLINE)


def meaning(digests: Digests, read: Read, may_write: bool = True) -> list[Any] | None:
    """Its essence and its definitions. They are stored while the file has these bytes."""
    name, sha256 = read.path, read.content.sha256
    if sha256 is None:
        return None
    with suppress(Refusal):
        if (name, sha256) not in digests.meanings and (log := digests.store.read(name)).essences:
            digests.meanings.update({(name, sha): found for sha, found in log.essences.items()})
    if (name, sha256) not in digests.meanings:
        with suppress(OSError), open(digests.store.absolute(name), "rb") as file:
            if hashlib.sha256(text := file.read(_LONGEST)).hexdigest() == sha256:
                found = _parse(name, text, read.role)
                if not may_write:
                    return found
                digests.meanings[name, sha256] = found
                if found:
                    digests.store.try_to_append(name, ("essence", (sha256, found)))
    return digests.meanings.get((name, sha256))


def compare(digests: Digests, read: Read, now: Content) -> Likeness:
    """For a file that has other bytes."""
    before = meaning(digests, read)
    after = before and meaning(digests, read._replace(content=now))
    if not before or not after:
        return Likeness.OTHER
    if before[0] == after[0]:
        return Likeness.SAME
    has_grown = before[1] and after[1] and essence.only_adds_functions(before[1], after[1])
    return Likeness.EXTENDED if has_grown else Likeness.OTHER


def _parse(name: str, text: bytes, role: Role) -> list[Any] | None:
    language = essence.language_of(name, text[:200])
    if role is Role.WORKFLOW and language is None:
        return [found, None] if (found := _of_workflow_file(name, text)) else None
    found = essence.essence(text, language)
    return [found, essence.definitions(text, language)] if found else None


def _of_workflow_file(name: str, text: bytes) -> str | None:
    if name.endswith((".yaml", ".yml", ".json")):
        import yaml

        with suppress(yaml.YAMLError, RecursionError, ValueError):
            data = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            if isinstance(data, dict):  # The terms of a release make no result.
                data.pop("filecontract", None)
            return digest(data)
    elif name.endswith(".smk") or os.path.basename(name).lower() == "snakefile":
        # Snakemake's parser starts from these tokens.
        with suppress(SyntaxError, tokenize.TokenError, ValueError):
            tokens = tokenize.tokenize(io.BytesIO(text).readline)
            said = (t for t in tokens if t.type not in (tokenize.COMMENT, tokenize.NL))
            return digest([t.type if t.type in _LAYOUT else t.string for t in said])
    return None
