"""Hash the code that decides a study's results, so that an edit makes the cells that use it train again.

A *plug-in* is a problem, an encoder, a head or a learner that a user has registered or installed. Its hash
covers all that it reaches by name: functions, classes, modules and constants, in any of the user's files.
It is taken from the objects in memory and not from source files, because a notebook has none, and because a
file may have changed since it was imported. Comments, docstrings and unrelated code beside a plug-in do not
count. Installed libraries count by name alone, and graphsched by its version.
"""

import contextlib
import copyreg
import dis
import functools
import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import torch
from pydantic import BaseModel
from torch_geometric.nn import MessagePassing

from graphsched.core.registry.plugins import REGISTERED, installed, load_entry_point
from graphsched.processes.jobs import PYG_GENERATED_MODULES

_PLAIN_TYPES = (type(None), bool, int, float, complex, str, bytes)
_ALWAYS_LIBRARIES = {"graphsched", "torch", "torch_geometric", *sys.stdlib_module_names}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_HEAP_TYPE = 1 << 9
"""CPython's flag of a class that a `class` statement made, as opposed to one that is built in."""

_hash_before_running: dict[str, str] = {}
"""By a plug-in's hash after a study in this process, its hash before that study."""


class Part(NamedTuple):
    """A problem, an encoder, a head or a learner, which may be built in."""

    kind: Any
    """One of "problem", "encoder", "head" and "learner"."""
    name: str


def code_of(parts: Iterable[Part]) -> tuple[str, ...]:
    """Return the library's version, followed by the hash of each part that is a plug-in."""
    # An import statement would make a cycle, since the package imports this module's callers.
    version = importlib.import_module("graphsched").__version__
    hashes = filter(None, map(_present_hash, sorted(set(parts))))
    return version, *(_hash_before_running.get(each, each) for each in hashes)


@contextlib.contextmanager
def side_effects_ignored(parts: Iterable[Part]) -> Iterator[None]:
    """Keep what plug-ins change in the block, such as a cache or a counter, from counting as edits."""
    before = {part: hashes[0] for part in set(parts) if (hashes := code_of([part])[1:])}
    try:
        yield
    finally:
        _hash_before_running.update({_present_hash(part): old_hash for part, old_hash in before.items()})


def _present_hash(part: Part) -> str:
    """Hash a plug-in as it is in memory. A built-in part gives an empty string."""
    kind, name = part
    registered = getattr(REGISTERED, f"{kind}s")
    if name in registered:
        return _Hasher(set(_packages_of(registered[name]))).hash(registered[name])
    if name in installed(kind):
        package = installed(kind)[name].module.partition(".")[0]
        return _Hasher({package}).hash(load_entry_point(kind, name, []))
    return ""


def _packages_of(plugin: Any) -> Iterator[str]:
    """Yield the top-level packages that define a registered object, or the objects that it holds."""
    if isinstance(plugin, functools.partial):
        plugin = (plugin.func, *plugin.args, *plugin.keywords.values())
    if isinstance(plugin, tuple):
        for item in plugin:
            yield from _packages_of(item)
    else:
        yield (getattr(plugin, "__module__", None) or "").partition(".")[0]


class _Hasher:
    """Hashes an object with all that it refers to, in a way that is the same in every process.

    Args:
        own_packages: The plug-in's packages, which are the user's code even if they are installed.
    """

    def __init__(self, own_packages: set[str]) -> None:
        self._own_packages = own_packages
        self._seen: dict[int, tuple[str, Any]] = {}
        """What stands for each object, by its id. The object is kept too, so that no other takes its id."""
        self._definitions: list[Any] = []
        """The functions, classes and modules that have been met. They are hashed one after another, since a
        recursion through a large program would go too deep."""

    def hash(self, plugin: Any) -> str:
        hashes = [self._token(plugin)]
        for definition in self._definitions:  # The list grows meanwhile.
            hashes.append(self._hash_contents(definition))
        return self._token(" ".join(hashes))

    def _token(self, value: Any) -> str:
        """Return what stands for an object in another's hash: its own hash, or a definition's number."""
        if type(value) in _PLAIN_TYPES:
            return hashlib.sha256(repr(value).encode()).hexdigest()
        if id(value) not in self._seen:
            self._seen[id(value)] = str(len(self._definitions)), value
            if isinstance(value, FunctionType | type | ModuleType):
                self._definitions.append(value)
            else:
                self._seen[id(value)] = self._hash_contents(value), value
        return self._seen[id(value)][0]

    def _hash_contents(self, value: Any) -> str:
        if isinstance(value, set | frozenset):  # Its order differs from one process to the next.
            tokens = sorted(map(self._token, sorted(value, key=repr)))
        else:
            tokens = [self._token(item) for item in self._contents(value)]
        return self._token(" ".join(tokens))

    def _contents(self, value: Any) -> Iterable[Any]:
        """Return what an object consists of."""
        if isinstance(value, FunctionType):
            return self._function_contents(value)
        if isinstance(value, CodeType):
            return _code_contents(value)
        if isinstance(value, type):
            return self._class_contents(value)
        if isinstance(value, ModuleType):
            return [value.__name__] if self._is_library(value.__name__) else _members(value)
        if isinstance(value, tuple | list):
            return [type(value), *value]
        if type(value) is dict or isinstance(value, MappingProxyType):
            return list(value.items())
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        # A decorator such as `functools.cache` or `numba.njit` gives an object that holds the function.
        if callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
            return [type(value), value.__wrapped__]
        return [type(value), *_state(value)]

    def _function_contents(self, function: FunctionType) -> Iterator[Any]:
        namespace = function.__globals__
        if self._is_library(namespace.get("__name__", "")):
            yield f"{function.__module__}.{function.__qualname__}"
        else:
            yield from (function.__code__, function.__defaults__, function.__kwdefaults__, vars(function))
            yield from self._named_objects(function.__code__, namespace)
        # A library's function counts here too, since a decorator's closure holds the user's function.
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                yield cell.cell_contents

    def _named_objects(self, code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
        """Yield the global values that some code reads, and the user's modules that it imports as it runs."""
        instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
        for position, instruction in enumerate(instructions):
            name = instruction.argval
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and not _is_special(name):
                yield namespace.get(name)
            elif instruction.opname == "IMPORT_NAME":
                # The two instructions before it load the number of leading dots, and the names to import.
                level, names = (each.argval for each in instructions[position - 2 : position])
                if level or not self._is_library(name):
                    with contextlib.suppress(ImportError):
                        yield __import__(name, namespace, None, names, level)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from self._named_objects(constant, namespace)

    def _class_contents(self, cls: type) -> Iterator[Any]:
        yield cls.__qualname__
        # A class from `exec(source, {})` claims to be of the module `builtins`.
        from_exec = cls.__module__ == "builtins" and cls.__flags__ & _HEAP_TYPE
        if self._is_library(cls.__module__) and not from_exec:
            yield cls.__module__
            return
        yield cls.__bases__
        if issubclass(cls, BaseModel):  # Pydantic moves the defaults out of the class's own attributes.
            yield {name: (field.default, field.default_factory) for name, field in cls.model_fields.items()}
        for name, member in _members(cls):
            if not (issubclass(cls, MessagePassing) and self._is_from_pyg(name, member)):
                yield name, member

    @staticmethod
    def _is_from_pyg(name: str, member: Any) -> bool:
        """Say whether PyG added a method to a `MessagePassing` class, as it does when that is first used."""
        module = str(member.__module__) if isinstance(member, FunctionType) else ""
        return name.startswith(("_orig_", "_jinja_")) or module.endswith(PYG_GENERATED_MODULES)

    def _is_library(self, module_name: str) -> bool:
        package = module_name.partition(".")[0]
        if package in _ALWAYS_LIBRARIES:
            return True
        if not package or package in self._own_packages:
            return False
        module = sys.modules.get(package)
        spec = getattr(module, "__spec__", None) if module else importlib.util.find_spec(package)
        paths = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
        return any(_LIBRARY_FOLDERS.intersection(Path(path).parts) for path in paths if path)


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _members(owner: type | ModuleType) -> list[tuple[str, Any]]:
    """Return the attributes of a class or a module, but for special ones that are no methods."""
    return [
        (name, member)
        for name, member in sorted(vars(owner).items())
        if not _is_special(name) or isinstance(member, FunctionType | staticmethod | classmethod)
    ]


def _code_contents(code: CodeType) -> Iterator[Any]:
    """Yield a function's parameters and instructions, without its place in a file or its docstring."""
    yield code.co_argcount, code.co_kwonlyargcount, code.co_varnames, code.co_exceptiontable
    for instruction in dis.get_instructions(code):
        if instruction.opcode in dis.hasconst:
            yield instruction.opname, code.co_consts[instruction.arg or 0]
        else:
            yield instruction.opname, instruction.arg, instruction.argrepr


def _state(value: Any) -> list[Any]:
    """Return the data of any other object, as pickle would store it, or else its attributes."""
    try:
        if isinstance(value, torch.Tensor):  # Its pickle holds the address of its memory.
            return [value.detach().cpu().tolist()]
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:
        return [getattr(value, "__dict__", None)]
    if isinstance(reduced, str):  # The name of a global object.
        return [reduced]
    return [list(item) if isinstance(item, Iterator) else item for item in reduced]
