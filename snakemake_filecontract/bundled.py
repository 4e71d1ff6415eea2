"""The files that travel with the package: profiles, wrappers, the module and its specimen."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_SCRIPTS = f"{_PACKAGE}/workflow/scripts/"
SPECIMEN = _PACKAGE / "workflow" / "specimen"


def bundled(name: str) -> Path:
    """A wheel holds them inside the package; a checkout, at its top level."""
    in_wheel = _PACKAGE / "bundle" / name
    return in_wheel if in_wheel.exists() else _PACKAGE.parent / name


_WRAPPERS = bundled("wrappers")


def snakefile() -> str:
    """The includable module, for the `snakefile:` of a `module` statement."""
    return str(_PACKAGE / "workflow" / "Snakefile")


def wrapper(name: str) -> str:
    """A wrapper of this installation, for a rule's `wrapper:`."""
    names = sorted(path.parent.name for path in _WRAPPERS.glob("*/wrapper.py"))
    if name not in names:
        raise ValueError(f"expected the name of a wrapper ({', '.join(names)}), found {name!r}")
    return f"file:{_WRAPPERS / name}"


def is_own_script(path: str) -> bool:
    """Whether a job runs one of the module's scripts, or one of the wrappers."""
    return path.startswith((_SCRIPTS, f"{_WRAPPERS}/"))


def specimen_files() -> list[str]:
    names = (path.relative_to(SPECIMEN) for path in SPECIMEN.rglob("*") if path.is_file())
    return sorted(str(name) for name in names if not name.parts[0].startswith("."))
