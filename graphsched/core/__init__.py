"""What a problem implements, and what every other layer works from. See docs/architecture.md."""

from graphsched.core.conformance import check_conformance
from graphsched.core.env import Actions, Decisions, Env, Outcome
from graphsched.core.errors import InputError, InputWarning
from graphsched.core.problem import Problem, Report
from graphsched.core.registry import get_problem, register
from graphsched.core.schema import Edges, Graph, Role, Schema
from graphsched.core.settings import Settings

__all__ = [
    "Actions",
    "Decisions",
    "Edges",
    "Env",
    "Graph",
    "InputError",
    "InputWarning",
    "Outcome",
    "Problem",
    "Report",
    "Role",
    "Schema",
    "Settings",
    "check_conformance",
    "get_problem",
    "register",
]
