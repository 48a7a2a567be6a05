"""Describe the public interface as plain data.

At a release, `python -m tests.surface > tests/stored/surface.json` records it for `test_surface.py`.
"""

import dataclasses
import importlib
import inspect
import json
import pkgutil
import typing
from pathlib import Path

import typer.main
from pydantic import BaseModel

import graphsched
from graphsched.cli.app import build_app
from graphsched.core import get_problem

PROBLEMS = ("workflow", "edge", "pricing", "timetable", "jobshop")
SETTINGS = ("options", "method_settings", "generator_settings", "env_settings")
PROTOCOL_METHODS = {"__call__", "__enter__", "__exit__", "__getitem__", "__iter__", "__len__"}


def public_modules():
    """The names of the modules that have an `__all__`."""
    for found in [None, *pkgutil.walk_packages(graphsched.__path__, "graphsched.")]:
        name = found.name if found else "graphsched"
        if "\n__all__ = " in Path(importlib.util.find_spec(name).origin).read_text():
            yield name


def parameters(function):
    """Each parameter's name, kind and default, in order. A default that is not a literal shows as '...'."""

    def default(value):
        if value is inspect.Parameter.empty:
            return "required"
        return repr(value) if isinstance(value, int | float | str | None) else "..."

    found = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, default(each.default)] for each in found]


def members(cls):
    """The public attributes that our own classes give `cls`: parameters for a method, None for the rest."""
    found = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("graphsched"):
            for name in [*vars(base), *inspect.get_annotations(base)]:
                if name in PROTOCOL_METHODS or not name.startswith(("_", "model_")):
                    member = getattr(cls, name, None)
                    is_method = inspect.isfunction(member) or inspect.ismethod(member)
                    found[name] = parameters(member) if is_method else None
    return found


def describe_name(path, value):
    if not inspect.isclass(value):
        is_type_alias = typing.get_origin(value) is not None
        return {path: parameters(value) if callable(value) and not is_type_alias else None}
    has_constructor = dataclasses.is_dataclass(value) or issubclass(value, tuple | BaseModel)
    has_constructor |= getattr(value.__init__, "__module__", "").startswith("graphsched")
    found = {f"{path}.{name}": each for name, each in members(value).items()}
    return {path: parameters(value) if has_constructor else None, **found}


def describe_problem(name):
    """The commands' arguments and flags for one problem, and the keywords and recipe keys that it adds."""
    found = {}
    for command_name, command in typer.main.get_command(build_app([name])).commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        found[f"{command_name} {name}"] = [
            [str(at), "POSITIONAL_ONLY", "required" if each.required else "..."]
            for at, each in enumerate(arguments)
        ]
        flags = (x for each in command.params for x in (*each.opts, *each.secondary_opts) if x[0] == "-")
        found |= {f"{command_name} {name} {flag}": None for flag in flags}
    for kind in SETTINGS:
        found |= {f"{name} {kind} {key}": None for key in getattr(get_problem(name), kind).model_fields}
    return found


def describe():
    """Map each public name, attribute, flag and setting to its parameters, or to None if it has none."""
    found = {
        f"graphsched {flag}": None for x in typer.main.get_command(build_app([])).params for flag in x.opts
    }
    for module in map(importlib.import_module, public_modules()):
        for name in module.__all__:
            found |= describe_name(f"{module.__name__}.{name}", getattr(module, name))
    for problem in PROBLEMS:
        found |= describe_problem(problem)
    return found


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in sorted(describe().items()))
    print("{\n" + ",\n".join(lines) + "\n}")
