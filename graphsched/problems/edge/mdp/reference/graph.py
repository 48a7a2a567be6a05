"""The schema of the edge problem's reference tier, and the graph of a scenario.

An actor's observation is the context of its decision. The graph has no edges. Its nodes are the raw tier's,
and hold only the scenario's constants, such as batch times and the bounds on the wait. A network that is
trained on a single scenario would learn those by heart.
"""

from graphsched.core.features import Features
from graphsched.core.schema import Graph, Role, Schema
from graphsched.problems.edge.instance import Scenario
from graphsched.problems.edge.mdp.graph import padded
from graphsched.problems.edge.mdp.raw import graph as raw_graph
from graphsched.problems.edge.mdp.reference.features import (
    CANDIDATE_WIDTH,
    MAX_ARRIVALS,
    MAX_SERVERS,
    STATE_WIDTH,
)
from graphsched.problems.edge.mdp.state import ROLES


def _numbered(name: str, meaning: str, count: int) -> Features:
    return Features.raw(**{f"{name}_{index}": meaning.format(index) for index in range(count)})


_USER_VECTOR = Features.join(
    Features.raw(
        last_generated="When the user's newest completed task was generated.",
        last_completed="When that task ended.",
        last_wait="The wait that the user chose last.",
    ),
    _numbered("queue_length", "The tasks at server {}, with those in service.", MAX_SERVERS),
    _numbered("is_idle", "1 if server {} runs no batch.", MAX_SERVERS),
)
_SERVER_VECTOR = Features.join(
    Features.raw(queue_length="The tasks at the server."),
    _numbered("arrival", "When the task at position {} of its queue arrived.", MAX_ARRIVALS),
)
# One head scores every server, so each candidate repeats its own two entries of the user's vector.
_ASSIGNMENT = Features.raw(
    queue_length="The tasks at the candidate's server.", is_idle="1 if that server runs no batch."
)
_START = Features.raw(starts='1 for the candidate "start".', holds='1 for the candidate "hold".')
_WAIT = padded(Features(), CANDIDATE_WIDTH, "unused")
_WAIT_ROLE, _ASSIGN_ROLE, _START_ROLE = ROLES

# A role lists its name, its candidates' node types, their features and its context. A wait has a single
# candidate, the user itself. `state` is the number of the critic's global features.
SCHEMA = Schema(
    nodes=raw_graph.SCHEMA.nodes,
    edges={},
    roles=(
        Role(_WAIT_ROLE, ("user",), _WAIT, _USER_VECTOR, agent="user", action="choice+value"),
        Role(_ASSIGN_ROLE, ("server",), _ASSIGNMENT, _USER_VECTOR, agent="user"),
        Role(_START_ROLE, ("server",), _START, _SERVER_VECTOR, agent="server"),
    ),
    state=STATE_WIDTH,
)


def build_graph(scenario: Scenario) -> Graph:
    """Return the graph of a scenario, which fits SCHEMA."""
    return Graph(raw_graph.build_graph(scenario).nodes, {})
