"""The settings that a rule's code can read: configuration, and the Snakefile's own names."""

import dis
import functools
import logging
import os
import re
import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

from snakemake_filecontract.observation import config_keys, sources
from snakemake_filecontract.observation.places import Places
from snakemake_filecontract.values import Incomparable, digest, plain, portable_digest

_DEEPEST = 30
_LOOK_UP_BY_NAME = ("globals", "eval", "exec")
# Through these, code can reach whatever the Snakefiles define.
_OF_THE_WORKFLOW = ("workflow", "rules", "checkpoints")


def current_digest(rule: Any, name: str) -> str | None:
    """Of a name in an observation's settings. None if it cannot be told."""
    # Kept on the rule, since it equals its namesake in another workflow of this process.
    known: dict[str, str | None] = vars(rule).setdefault("filecontract_digests", {})
    if name not in known:
        known[name] = _digest(rule, name) if rule.run_func else None
    return known[name]


def _digest(rule: Any, name: str) -> str | None:
    if name.partition("/")[0] != config_keys.ROOT:
        return used_by(rule).digests.get(name)
    with suppress(Incomparable):
        return config_keys.digest_of_key(name, config_of(rule), workdir_of(rule.workflow))
    return None


def config_of(rule: Any) -> Any:
    """A module has one of its own."""
    return rule.run_func.__globals__.get("config", {})


def workdir_of(workflow: Any) -> str:
    """First asked for before any job changes to a shadow folder."""
    return str(vars(workflow).setdefault("filecontract_workdir", os.getcwd()))


def used_by(rule: Any) -> "BlockNames":
    known: dict[str, BlockNames] = vars(rule)
    return known.get("filecontract_used") or known.setdefault("filecontract_used", BlockNames(rule))


class BlockNames:
    """What a `run` block names, and the functions that it names in turn, taken or not."""

    def __init__(self, rule: Any) -> None:
        self.digests: dict[str, str] = {}
        self.files: set[str] = set()
        """Of the modules that it uses, which were imported before the job began."""
        self.names: set[str] = set()
        self.unknown: list[str] = []
        self._namespace = rule.run_func.__globals__
        self._snakefiles = rule.workflow.linemaps
        self._workdir = workdir_of(rule.workflow)
        self._places = Places(self._workdir, frozenset())
        self._seen: set[tuple[int, str]] = set()
        self._follow(rule.run_func.__code__, self._namespace)

    def _follow(self, code: types.CodeType, namespace: dict[str, Any]) -> None:
        for part in _with_nested(code):
            self.names.update(part.co_names)
            for step in dis.get_instructions(part):
                if step.opname == "IMPORT_NAME":
                    self._add_package(step.argval.partition(".")[0])
                elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    self._add(step.argval, namespace)
            # `shell` fills in the variables that its string names.
            texts = " ".join(text for text in part.co_consts if isinstance(text, str))
            for name in re.findall(r"\{(\w+)", texts):
                if name not in (*code.co_varnames, *code.co_cellvars, *part.co_varnames):
                    self._add(name, namespace)

    def _add(self, name: str, namespace: dict[str, Any]) -> None:
        if (id(namespace), name) in self._seen:
            return
        self._seen.add((id(namespace), name))
        if name not in namespace:
            if name in _LOOK_UP_BY_NAME:
                self.unknown.append(f"Its code calls {name}(), and so may use any variable.")
            return
        value = namespace[name]
        if name == "config" and namespace is self._namespace:
            return
        if name in _OF_THE_WORKFLOW and type(value).__module__.startswith("snakemake"):
            texts = (_text_of(path) for path in self._snakefiles)
            self._put("snakefiles", [*texts, list(_plain_items({"config": namespace["config"]}))])
            return
        try:
            if not self._is_imported(value):
                kind = "function" if callable(value) else "variable"
                self._put(f"{kind}/{name}", self._described(value, 0))
        except Incomparable as error:
            self.unknown.append(f"Its code uses {name}, whose {error} cannot be compared.")

    def _put(self, name: str, described: Any) -> None:
        # Two Snakefiles that are modules may each have the name.
        both = portable_digest((self.digests.get(name), described), self._workdir)
        is_bytecode = "('bytecode', " in ascii(described)
        self.digests[name] = f"{sys.implementation.cache_tag}:{both}" if is_bytecode else both

    def _is_imported(self, value: Any) -> bool:
        """If so, its files stand for it."""
        if isinstance(value, types.ModuleType):
            if value.__name__ not in sys.modules:  # One of Snakemake's, or loaded by its path.
                raise Incomparable("module")
            self._add_package(value.__name__.partition(".")[0])
            return True
        if isinstance(value, logging.Logger) or type(value).__module__ == "snakemake.logging":
            return True
        if not callable(value) or isinstance(value, functools.partial | types.MethodType):
            return False
        if self._is_of_a_snakefile(value) or not hasattr(value, "__name__"):
            return False
        self._add_package((getattr(value, "__module__", None) or "").partition(".")[0])
        return True

    def _is_of_a_snakefile(self, value: Any) -> bool:
        if isinstance(value, types.FunctionType) and value.__code__.co_filename in self._snakefiles:
            return True
        if isinstance(value, type):
            # Early releases of Snakemake 9 run a Snakefile under the name of their own module.
            return value.__module__ not in sys.modules or value.__module__ == "snakemake.workflow"
        return hasattr(value, "__wrapped__") and self._is_of_a_snakefile(value.__wrapped__)

    def _add_package(self, top: str) -> None:
        file = getattr(sys.modules.get(top), "__file__", None)
        if (0, top) in self._seen or top not in sys.modules:
            return
        self._seen.add((0, top))
        if file and not self._places.of_file(os.path.abspath(file)).matters:
            self.files.add(file)
            return
        for name, module in sorted(sys.modules.copy().items()):
            if name.partition(".")[0] == top and (file := getattr(module, "__file__", None)):
                self.files.add(os.path.abspath(file))
                # It may have read these from anywhere while it was imported.
                self._put(f"module/{name}", list(_plain_items(vars(module))))
                for imported in sorted(sources.imports(file)):
                    self._add_package(imported)

    def _described(self, value: Any, depth: int) -> Any:
        """As plain data."""
        with suppress(Incomparable):
            return plain(value)
        if depth > _DEEPEST:
            raise Incomparable(type(value).__name__)
        if self._is_imported(value):
            return getattr(value, "__name__", "")
        return [self._described(part, depth + 1) for part in self._parts(value)]

    def _parts(self, value: Any) -> Iterable[Any]:
        if isinstance(value, Mapping):
            return value.items()
        if isinstance(value, list | tuple):
            return value
        if isinstance(value, re.Pattern):
            return value.pattern, value.flags
        if isinstance(value, Enum):
            return value.name, value.value
        if isinstance(value, functools.partial):
            return value.func, value.args, value.keywords
        if isinstance(value, types.MethodType):
            return value.__func__, value.__self__
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, types.FunctionType) and value.__code__.co_filename in self._snakefiles:
            self._follow(value.__code__, value.__globals__)
            cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
            held = [cell.cell_contents for name, cell in cells if name != "__class__"]
            return _bytecode(value.__code__), value.__defaults__, value.__kwdefaults__, held
        if hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        if isinstance(value, type):
            members = vars(value).items()
            own = {n: m for n, m in members if n[0] != "_" or self._is_of_a_snakefile(m)}
            return value.__bases__, {n: m for n, m in own.items() if not _is_a_slot(m)}
        is_a_record = isinstance(value, types.SimpleNamespace) or self._is_own(type(value))
        if is_a_record and hasattr(value, "__dict__"):
            return type(value), vars(value)
        raise Incomparable(type(value).__name__)

    def _is_own(self, kind: type) -> bool:
        file = getattr(sys.modules.get(kind.__module__), "__file__", None)
        if self._is_of_a_snakefile(kind):
            return True
        return bool(file and self._places.of_file(os.path.abspath(file)).matters)


def _is_a_slot(member: Any) -> bool:
    return hasattr(member, "__set__") and not isinstance(member, property)


def _with_nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_nested(constant)


def _bytecode(code: types.CodeType) -> Any:
    """It holds no comments or line numbers. The Snakefile's own text is no Python to parse."""
    parts = [
        (
            (part.co_code, part.co_exceptiontable, part.co_names, part.co_varnames),
            (part.co_argcount, part.co_kwonlyargcount, part.co_flags),
            [_constant(c) for c in part.co_consts if not isinstance(c, types.CodeType)],
        )
        for part in _with_nested(code)
    ]
    return "bytecode", digest(parts)


def _constant(value: Any) -> Any:
    return sorted(map(ascii, value)) if isinstance(value, frozenset) else value


def _plain_items(names: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in names.items():
        with suppress(Incomparable):
            if not name.startswith("__"):
                yield name, plain(value)


def _text_of(snakefile: str) -> bytes:
    with suppress(OSError), open(snakefile, "rb") as stream:
        return stream.read()
    return str(snakefile).encode()
