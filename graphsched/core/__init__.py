"""What a problem implements, and what every other layer works from. See docs/extending.md."""

from graphsched.core.conformance import check_conformance
from graphsched.core.env import Actions, Decisions, Env, LiveEdges, Outcome, RelationalEnv
from graphsched.core.errors import InputError, InputWarning, note, unknown, warn
from graphsched.core.extras import import_extra
from graphsched.core.files import bundled, example, read_text, require_format, write_atomic
from graphsched.core.limits import require_size
from graphsched.core.memo import per_instance
from graphsched.core.problem import Problem, Report
from graphsched.core.registry import get_problem, register, register_encoder
from graphsched.core.rows import read_rows, write_rows
from graphsched.core.schema import Edges, Graph, Relation, Role, Schema
from graphsched.core.settings import Settings

__all__ = [
    "Actions",
    "Decisions",
    "Edges",
    "Env",
    "Graph",
    "InputError",
    "InputWarning",
    "LiveEdges",
    "Outcome",
    "Problem",
    "Relation",
    "RelationalEnv",
    "Report",
    "Role",
    "Schema",
    "Settings",
    "bundled",
    "check_conformance",
    "example",
    "get_problem",
    "import_extra",
    "note",
    "per_instance",
    "read_rows",
    "read_text",
    "register",
    "register_encoder",
    "require_format",
    "require_size",
    "unknown",
    "warn",
    "write_atomic",
    "write_rows",
]
