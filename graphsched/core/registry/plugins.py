"""What has been registered in this process, and the entry points of installed packages."""

import functools
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal, NamedTuple

from graphsched.core.errors import InputError, unknown
from graphsched.core.problem import Problem

_PluginKind = Literal["problem", "encoder", "head", "learner"]


class Registered(NamedTuple):
    """What has been registered in this process. Worker processes are sent a copy."""

    problems: dict[str, Problem[Any, Any]]
    """The problems that were given to `register`, by name."""
    encoders: dict[str, Any]
    """What was given to `register_encoder`, by name."""
    heads: dict[str, Any]
    """What was given to `register_head`, by name."""
    learners: dict[str, Any]
    """What was given to `register_learner`, by name."""


REGISTERED = Registered(problems={}, encoders={}, heads={}, learners={})


@functools.cache
def installed(kind: _PluginKind) -> dict[str, EntryPoint]:
    """Return the entry points that installed packages declare for this kind of plug-in, by name."""
    return {entry_point.name: entry_point for entry_point in entry_points(group=f"graphsched.{kind}s")}


def load_entry_point(kind: _PluginKind, name: str, known_names: list[str]) -> Any:
    """Import what an entry point names. If there is none, the error suggests one of `known_names`."""
    if name not in installed(kind):
        raise InputError(unknown(kind, name, known_names))
    entry_point = installed(kind)[name]
    try:
        return entry_point.load()
    except Exception as error:
        cause = f"the {kind} '{name}' cannot be loaded ({type(error).__name__}: {error})"
        raise InputError(cause, f"entry point {entry_point.value}") from None
