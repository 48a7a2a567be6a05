"""Problems and encoders by name: the built-in ones, those registered in this process, and other packages'."""

import functools
import importlib
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple

from graphsched.core.errors import InputError, unknown
from graphsched.core.problem import Problem

LayerFactory = Callable[[int, int | None], Any]

ENCODERS = ("gin", "gat", "sage", "transformer", "none")
_PROBLEMS = ("workflow", "edge", "pricing", "timetable", "jobshop")


class Registered(NamedTuple):
    """What this process has added. Worker processes are sent a copy."""

    problems: dict[str, Problem[Any, Any]]
    encoders: dict[str, LayerFactory]


REGISTERED = Registered({}, {})


@functools.cache
def _installed(kind: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"graphsched.{kind}s")}


def _load(kind: str, name: str, known: list[str]) -> Any:
    if name not in _installed(kind):
        raise InputError(unknown(kind, name, known))
    point = _installed(kind)[name]
    try:
        return point.load()
    except Exception as error:
        cause = f"the {kind} '{name}' cannot be loaded ({type(error).__name__}: {error})"
        raise InputError(cause, f"entry point {point.value}") from None


def register(problem: Problem[Any, Any]) -> None:
    """Make a problem available under its name, in this process."""
    if problem.name in _PROBLEMS:
        raise ValueError(f"'{problem.name}' is the name of a built-in problem")
    REGISTERED.problems[problem.name] = problem


def problem_names() -> list[str]:
    return sorted({*_PROBLEMS, *REGISTERED.problems, *_installed("problem")})


@functools.cache
def _installed_problem(name: str) -> Problem[Any, Any]:
    found = _load("problem", name, problem_names())
    problem = found() if isinstance(found, type) and issubclass(found, Problem) else found
    if not isinstance(problem, Problem) or problem.name != name:
        point = _installed("problem")[name]
        raise InputError(f"is not a Problem whose name is '{name}'", f"entry point {point.value}")
    return problem


def get_problem(name: str) -> Problem[Any, Any]:
    """A problem's module is imported when it is first asked for."""
    if name in _PROBLEMS:
        return importlib.import_module(f"graphsched.problems.{name}.problem").PROBLEM
    return REGISTERED.problems.get(name) or _installed_problem(name)


def register_encoder(name: str, layer: LayerFactory) -> None:
    """Make a PyG layer available as an encoder, in this process.

    `layer(width, edge_dim)` builds it for one edge type, with `width` channels in and out; `edge_dim` is
    None for edges without features. It is called as `conv((sources, targets), edge_index)`, with
    `edge_attr=` too if there are features and its `forward` takes them.
    """
    if name in ENCODERS:
        raise ValueError(f"'{name}' is the name of a built-in encoder")
    REGISTERED.encoders[name] = layer


def encoder_names() -> list[str]:
    return list(dict.fromkeys([*ENCODERS, *REGISTERED.encoders, *_installed("encoder")]))


def added_encoder(name: str) -> LayerFactory:
    return REGISTERED.encoders.get(name) or _load("encoder", name, encoder_names())
