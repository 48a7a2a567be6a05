"""The interface for writing a problem of your own.

The networks, learners, studies and commands work from these names alone.

- `Problem` is the base class, and `Settings` that of its options. Its checker returns a `Report`.
- A `Schema` describes the graph and each `Role`, or kind of decision. `Features` lists each `Feature` by
  name and `Tier`, a `Relation` declares dynamic edges into candidates, and a `Dag` marks an acyclic
  `EdgeType`.
- A `Graph` with its `Edges` holds one instance's arrays. `per_instance` caches such a thing.
- An `Env` plays episodes: it gives `Decisions`, takes `Actions`, and returns the rewards in an `Outcome`. A
  `RelationalEnv` also gives `LiveEdges`, and a `GraphEnv` the current graphs as a `GraphBatch`. A
  `GuidedEnv` can follow a solution, for imitation.
- A `Method` is a way to solve. It gets a `Request` with the instance and the settings, and returns an
  `Answer` with the solution. A `Budget` tells a search when to stop.
- `read_text` and `write_atomic` read and write files, and `read_rows` and `write_rows` a solution as a table.
  `bundled` and `example` find the files that are installed with the package.
- `InputError` refuses bad input, and `unknown` words it for a misspelt name. `require_format` and
  `require_size` refuse a newer file and too large an instance. `warn` issues an `InputWarning`, `note` logs
  a message, and `import_extra` imports an optional dependency or says how to install it.
- `register` adds a problem, `get_problem` looks one up, and `check_conformance` tests one.
  `register_encoder`, `register_head` and `register_learner` add those parts of a model and its training.
"""

from graphsched.conformance import check_conformance
from graphsched.core.env import (
    Actions,
    Decisions,
    Env,
    GraphBatch,
    GraphEnv,
    GuidedEnv,
    LiveEdges,
    Outcome,
    RelationalEnv,
)
from graphsched.core.errors import InputError, InputWarning, note, unknown, warn
from graphsched.core.extras import import_extra
from graphsched.core.features import Feature, Features, Tier
from graphsched.core.memo import per_instance
from graphsched.core.method import Answer, Method, Request
from graphsched.core.problem import Problem, Replays, Report
from graphsched.core.registry.learners import register_learner
from graphsched.core.registry.networks import register_encoder, register_head
from graphsched.core.registry.problems import get_problem, register
from graphsched.core.schema import Dag, Edges, EdgeType, Graph, Relation, Role, Schema
from graphsched.core.settings import Settings
from graphsched.core.stopping.budget import Budget
from graphsched.io.atomic import write_atomic
from graphsched.io.documents import require_format
from graphsched.io.limits import require_size
from graphsched.io.paths import bundled, example
from graphsched.io.solution_tables import read_rows, write_rows
from graphsched.io.text import read_text

__all__ = [
    "Actions",
    "Answer",
    "Budget",
    "Dag",
    "Decisions",
    "EdgeType",
    "Edges",
    "Env",
    "Feature",
    "Features",
    "Graph",
    "GraphBatch",
    "GraphEnv",
    "GuidedEnv",
    "InputError",
    "InputWarning",
    "LiveEdges",
    "Method",
    "Outcome",
    "Problem",
    "Relation",
    "RelationalEnv",
    "Replays",
    "Report",
    "Request",
    "Role",
    "Schema",
    "Settings",
    "Tier",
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
    "register_head",
    "register_learner",
    "require_format",
    "require_size",
    "unknown",
    "warn",
    "write_atomic",
    "write_rows",
]
