"""The protocol of a vectorised environment, which steps many episodes at once.

The caller repeats two calls until no decision is left. `Env.observe` returns the pending `Decisions`, each
with its feasible candidates. `Env.step` takes the `Actions` that answer them, and returns the `Outcome`.

In the shapes, D counts decisions, C the candidates of all those decisions together, and E live edges.
A node is given by its index among the nodes of its type, in the graph of its own instance.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from graphsched.core.arrays import offsets_of
from graphsched.core.schema import Edges, EdgeType, Graph

MISFIT = "the environment's decisions do not fit its schema or its graph; check_conformance tells how"
"""The error message for decisions whose shapes or node indices a network cannot use."""


class LiveEdges(NamedTuple):
    """The E dynamic edges that lead from nodes into C candidates, grouped by candidate.

    Their type is the `Relation` of the decisions' role. They hold for these decisions only.
    """

    offsets: np.ndarray
    """int64 [C + 1]: candidate c receives the edges from `offsets[c]` up to `offsets[c + 1]`, or none."""
    source: np.ndarray
    """int64 [E]: the node that each edge comes from. Its type is `Relation.source`."""
    weight: np.ndarray
    """float32 [E]: multiplies the edge's message. A candidate's weights should add up to about 1 at most."""
    features: np.ndarray
    """float32 [E, Relation.features]: the features of each edge."""


class Decisions(NamedTuple):
    """The D pending decisions of one role, with their C feasible candidates stored one after another.

    An infeasible candidate is simply absent, so its probability is exactly 0 and it costs nothing to score.
    Every decision has at least one candidate. A node is given by its index among the nodes of its type, in
    the graph of its own instance.
    """

    role: int
    """The index of the role in `Schema.roles`."""
    episode: np.ndarray
    """int64 [D]: the episode that each decision belongs to."""
    stream: np.ndarray
    """int64 [D]: the reward stream that each decision belongs to; see `Env.stream_episode`."""
    agent: np.ndarray
    """int64 [D]: the acting node, or 0 if the role has none."""
    context: np.ndarray
    """float32 [D, Role.context]: the features of each decision as a whole, which its candidates share."""
    state: np.ndarray
    """float32 [D, Schema.state]: the global features of each decision's episode. Only critics see them."""
    offsets: np.ndarray
    """int64 [D + 1]: decision d owns the candidates from `offsets[d]` up to `offsets[d + 1]`."""
    nodes: np.ndarray
    """int64 [C, len(Role.candidate)]: the nodes that make up each candidate, such as a task and a VM."""
    features: np.ndarray
    """float32 [C, Role.features]: the live features of each candidate."""
    edges: LiveEdges | None = None
    """An environment leaves this None. A network that uses them gets `RelationalEnv.live_edges` here."""
    clock: np.ndarray | None = None
    """float32 [C], optional: when each candidate would start or end, in the unit of the schema's `Dag`.

    The `scan` encoder's head compares candidates by this time plus the longest path that follows them.
    """


@dataclass(frozen=True)
class GraphBatch(Sequence[Graph]):
    """Several graphs in one set of arrays, which is much cheaper to build and to encode than a list."""

    stacked: Graph
    """The rows of all graphs, one graph after another. An edge's nodes are counted within its own graph."""
    offsets: Mapping[str | EdgeType, np.ndarray]
    """int64 [graphs + 1] for each node type and edge type: where each graph's rows begin."""
    node_ids: Mapping[str, np.ndarray] = field(default_factory=dict)
    """int64 [nodes] for each node type that has lost nodes: their indices in their instance's graph.

    They increase within each graph. Decisions go on naming nodes by these indices.
    """

    @classmethod
    def of(cls, graphs: Sequence[Graph], node_ids: Mapping[str, np.ndarray] | None = None) -> "GraphBatch":
        """Stack some graphs.

        Args:
            graphs: At least one. All have the same node types, edge types and attributes.
            node_ids: The field of that name, if the graphs have lost nodes.

        Returns:
            Their batch.
        """
        nodes, edges, attributes = {}, {}, {}
        offsets: dict[str | EdgeType, np.ndarray] = {}
        for node_type in graphs[0].nodes:
            nodes[node_type] = np.concatenate([graph.nodes[node_type] for graph in graphs])
            offsets[node_type] = offsets_of(len(graph.nodes[node_type]) for graph in graphs)
        for edge_type in graphs[0].edges:
            pairs, features = zip(*(graph.edges[edge_type] for graph in graphs), strict=True)
            edges[edge_type] = Edges(np.concatenate(pairs, axis=1), np.concatenate(features))
            offsets[edge_type] = offsets_of(map(len, features))
        for kind, names in graphs[0].attributes.items():
            attributes[kind] = {
                name: np.concatenate([each.attributes[kind][name] for each in graphs]) for name in names
            }
        return cls(Graph(nodes, edges, attributes), offsets, node_ids or {})

    def __len__(self) -> int:
        return len(next(iter(self.offsets.values()))) - 1

    def __getitem__(self, index: int) -> Graph:  # type: ignore[override]
        index = range(len(self))[index]
        rows = {kind: slice(*offsets[index : index + 2]) for kind, offsets in self.offsets.items()}
        return Graph(
            {kind: features[rows[kind]] for kind, features in self.stacked.nodes.items()},
            {
                kind: Edges(edges.pairs[:, rows[kind]], edges.features[rows[kind]])
                for kind, edges in self.stacked.edges.items()
            },
            {
                kind: {name: column[rows[kind]] for name, column in columns.items()}
                for kind, columns in self.stacked.attributes.items()
            },
        )


class Actions(NamedTuple):
    """The actions that answer one `Decisions`. `Role.action` says which of the fields are used."""

    choice: np.ndarray
    """int64 [D]: the chosen candidate, counted from 0 within its decision. A "values" role ignores it."""
    value: np.ndarray
    """float32 [C]: a real number for each candidate, which the environment maps to its own range.

    A "choice+value" role reads only the number of the chosen candidate. For a "choice" role it is empty.
    """


class Outcome(NamedTuple):
    """The rewards and discounts of one step of all episodes."""

    reward: np.ndarray
    """float64 [streams]: it is credited to each stream's latest decision, however long ago that was made."""
    discount: np.ndarray
    """float64 [episodes]: the weight of all rewards after this step. It is 0 on an episode's last step.

    An episode that stops giving decisions without a discount of 0 counts as truncated, and its return is
    bootstrapped from the critic.
    """


class Env(Protocol):
    """A batch of episodes that are stepped together. `Problem.env` makes one.

    There are `repeats` episodes of each instance, and episode `e` plays instance `e // repeats`. An
    environment is played once, and has no reset.
    """

    stream_episode: np.ndarray
    """int64 [streams]: the episode of each reward stream.

    A stream is one sequence of decisions and rewards over which returns are computed. Agents that share a
    reward have one stream for each episode, and agents with rewards of their own have one each. A stream has
    at most one decision in a step.
    """
    lengths: np.ndarray
    """int64 [episodes]: about how many steps each will take. It spaces out the encoder's refreshes."""

    def observe(self) -> Sequence[Decisions]:
        """Return the decisions that the episodes are waiting for.

        Returns:
            One entry for each role that has pending decisions, and none once every episode has ended.
                Later steps must not overwrite the arrays.
        """

    def step(self, actions: Sequence[Actions]) -> Outcome:
        """Apply the actions, and advance each episode to its next decisions.

        Args:
            actions: One entry for each entry of the last `observe`, in the same order.

        Returns:
            The reward of every stream and the discount of every episode, including those that have ended.
        """

    def live(self, episode: int) -> Mapping[str, np.ndarray]:
        """Return the node features that change during an episode, for a refresh of the encoder.

        Args:
            episode: The index of the episode.

        Returns:
            A float32 array [nodes, features] for each node type in `Schema.live`.
        """

    def objectives(self) -> np.ndarray:
        """Return the objective of every episode, once all have ended.

        Returns:
            A float64 array [episodes], which must agree with `Problem.check`. Lower is better.
        """

    def solution(self, episode: int) -> Any:
        """Return the solution that an episode has built.

        Args:
            episode: The index of an episode that has ended.

        Returns:
            A solution of the problem's own type.
        """


class RelationalEnv(Env, Protocol):
    """An environment that also supplies live edges. It is needed if any role has a `Relation`."""

    def live_edges(self, decisions: Decisions) -> LiveEdges:
        """Return the dynamic edges that lead into the candidates of some decisions.

        Args:
            decisions: An entry of the last `observe`, whose role has a relation.

        Returns:
            The edges, grouped by candidate.
        """


class GraphEnv(Env, Protocol):
    """An environment whose graph follows the state. It is needed if the schema sets `follows_state`.

    It may also have the attribute `first_equal_episode`, int64 [episodes]: for each running episode, the
    first that is in the same state. Equal states are then encoded once.
    """

    def graphs(self, episodes: np.ndarray) -> GraphBatch:
        """Return the graph of what is left to decide, for a refresh of the encoder.

        Features may change and edges may come and go. Nodes may leave, except for acting nodes, but may not
        return. `Problem.graph` gives the graph before the first decision, with all the nodes.

        Args:
            episodes: int64, increasing: some episodes that have not ended.

        Returns:
            A graph for each, with every node type and edge type of the schema.
        """


class GuidedEnv(Env, Protocol):
    """An environment whose episodes can follow given solutions. Imitation of a teacher needs it."""

    def guide(self, solutions: Sequence[Any]) -> Callable[[Decisions], Actions]:
        """Return the rule by which each episode follows the solution of its instance.

        Args:
            solutions: One for each instance, from any of the problem's methods.

        Returns:
            A function that answers an entry of the last `observe`. Its actions build the solution again if
                the candidates allow that, and otherwise one that is close to it.
        """
