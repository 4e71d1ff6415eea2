"""The packages that files of software folders belong to. Each is examined once."""

import os
import re
from functools import lru_cache
from importlib import metadata

from snakemake_filecontract.observation.distributions import (
    distributions,
    is_installed,
    lines_of,
    module_of,
    version_of_folder,
)
from snakemake_filecontract.observation.places import with_parents
from snakemake_filecontract.observation.seen import Package

_SITE = re.compile(r"(.*?/(?:site|dist)-packages)/((?:__pycache__/)?[^/]+)")
_LIBRARY = re.compile(r"(.*?)\.so(?:\.([\d.]+))?$")
# The interpreter stands for its own modules. The rest is read by any program, to no effect.
_OF_NO_INTEREST = re.compile(
    r"/(lib(64)?/python3[.\d]|locale|gconv|terminfo|zoneinfo|conda-meta|pyvenv\.cfg|ssl/)"
    r"|^/etc/"
    r"|/snakemake_filecontract/"
)
_ONLY_LOOKED_AT = (".dist-info", ".egg-info", ".egg-link", ".pth")


def packages_of(path: str) -> tuple[Package, ...]:
    if site := _SITE.match(path):
        return _python_packages(site[1], site[2], version_of_folder(site[1]))
    if _OF_NO_INTEREST.search(path):
        return ()
    if package := next(filter(is_installed, with_parents(os.path.dirname(path))), None):
        folder, entry = os.path.split(package)
        return _python_packages(folder, entry, version_of_folder(folder))
    if root := _r_package_around(os.path.dirname(path)):
        return (_r_package(root, version_of_folder(root)),)
    if library := _LIBRARY.match(os.path.basename(path)):
        return (Package("library", library[1], _library_version(path), path),)
    return (Package("file", path, "", path),)


def version_now(package: Package) -> str | None:
    """Of what is installed in its place today. None if that is gone, or states none."""
    if package.language == "library":
        exists = os.path.exists(package.witness)
        return (exists and _library_version.__wrapped__(package.witness)) or None
    if package.language == "r":
        return _field(package.witness, "Version") or None
    if package.language == "python" and package.version:
        site = os.path.dirname(os.path.dirname(package.witness))
        found = metadata.distributions(name=package.name, path=[site])
        return next((distribution.version for distribution in found), None)
    return None


@lru_cache(maxsize=4096)
def _library_version(path: str) -> str:
    found = _LIBRARY.match(os.path.basename(os.path.realpath(path)))
    return (found and found[2]) or ""


@lru_cache(maxsize=4096)
def _r_package_around(folder: str) -> str | None:
    return next((f for f in with_parents(folder) if os.path.exists(f"{f}/Meta/package.rds")), None)


@lru_cache(maxsize=1024)
def _r_package(root: str, _version: int) -> Package:
    witness = f"{root}/DESCRIPTION"
    return Package("r", os.path.basename(root), _field(witness, "Version"), witness)


@lru_cache(maxsize=4096)
def _python_packages(site: str, entry: str, version: int) -> tuple[Package, ...]:
    if entry.endswith(_ONLY_LOOKED_AT):
        return ()
    module = module_of(entry.removeprefix("__pycache__/"))
    witnesses = distributions(site, version).get(module)
    if not witnesses:
        witness = f"{site}/{module}.py" if entry.startswith("__pycache__/") else f"{site}/{entry}"
        return (Package("python", module, "", witness),)
    return tuple(Package("python", _field(w, "Name"), _field(w, "Version"), w) for w in witnesses)


def _field(path: str, name: str) -> str:
    values = (line.partition(":")[2] for line in lines_of(path) if line.startswith(f"{name}:"))
    return next(values, "").strip()
