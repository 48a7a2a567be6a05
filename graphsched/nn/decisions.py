"""Batches of decisions: selecting from them, concatenating them, and turning them into tensors.

A `Decisions` (see `core.env`) holds D decisions of one role. Its `episode`, `stream`, `agent`, `context`
and `state` have a row for each decision, and its `nodes` and `features` have a row for each of the C
candidates. Its `offsets` say which candidates are whose, and `edges` are the live edges, if it has any.

A decision's `stream` is its reward stream, its `agent` is the acting node, and `role` is an index into the
schema's roles. A `Role` names the node types of a `candidate` and of the `agent`. Its `relation` is the type
of its live edges, whose `source` is the node type that they come from. `NodeOffsets` say, for each node type,
where each graph's nodes begin in a batch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphsched.core.arrays import offsets_of
from graphsched.core.env import Decisions
from graphsched.core.schema import Role
from graphsched.nn.dynamic_edges import BatchedLiveEdges, concatenate_edges, select_edges
from graphsched.nn.fast.graphs import NodeOffsets
from graphsched.nn.segments import Segments, select_segments


class DecisionTensors(NamedTuple):
    """The input of a head: decisions whose nodes are numbered across a whole batch of graphs.

    There are D decisions, whose C candidates lie one after another.
    """

    segments: Segments
    """Groups the candidates by decision."""
    nodes: list[Tensor]
    """int64 [C] for each node type in `Role.candidate`: the candidate's node of that type."""
    agent: Tensor
    """int64 [D]: the acting node, or 0 if the role has none."""
    graph: Tensor
    """int64 [D]: the graph that the decision is made on."""
    features: Tensor
    """float32 [C, Role.features]: the candidates' live features."""
    context: Tensor
    """float32 [D, Role.context]: the live features of each decision as a whole."""
    state: Tensor
    """float32 [D, Schema.state]: the global features, which only critics see."""
    live_edges: BatchedLiveEdges | None
    """None if the role has none, or the network does not use them."""
    clock: Tensor | None = None
    """float32 [C]: when each candidate would start or end, if the environment says."""


def decision_tensors(
    role: Role, node_offsets: NodeOffsets, decisions: Decisions, graph_index: np.ndarray, device: torch.device
) -> DecisionTensors:
    """Turn decisions into the input of a head.

    Args:
        role: The role of the decisions.
        node_offsets: Those of the batch of graphs.
        decisions: Decisions whose nodes are numbered within their own graphs.
        graph_index: int64 [D]: each decision's graph, as a position in the batch.
        device: Where the tensors go.
    """
    candidate_counts = decisions.offsets[1:] - decisions.offsets[:-1]

    def first_node_by_candidate(node_type: str) -> np.ndarray:
        return node_offsets[node_type][graph_index].repeat(candidate_counts)

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device)

    nodes = [
        tensor(decisions.nodes[:, column] + first_node_by_candidate(node_type))
        for column, node_type in enumerate(role.candidate)
    ]
    agent = decisions.agent + node_offsets[role.agent][graph_index] if role.agent else decisions.agent
    live_edges = None
    if role.relation and decisions.edges:
        live_edges = BatchedLiveEdges(decisions.edges, first_node_by_candidate(role.relation.source))
    return DecisionTensors(
        segments=Segments.from_sizes(candidate_counts, device),
        nodes=nodes,
        agent=tensor(agent),
        graph=tensor(graph_index),
        features=tensor(decisions.features),
        context=tensor(decisions.context),
        state=tensor(decisions.state),
        live_edges=live_edges,
        clock=None if decisions.clock is None else tensor(decisions.clock),
    )


def select_decisions(decisions: Decisions, rows: np.ndarray) -> tuple[Decisions, np.ndarray]:
    """Return the decisions at `rows`, and the indices that their candidates had in `decisions`."""
    candidates, offsets = select_segments(decisions.offsets, rows)
    selected = Decisions(
        role=decisions.role,
        episode=decisions.episode[rows],
        stream=decisions.stream[rows],
        agent=decisions.agent[rows],
        context=decisions.context[rows],
        state=decisions.state[rows],
        offsets=offsets,
        nodes=decisions.nodes.take(candidates, axis=0),
        features=decisions.features.take(candidates, axis=0),
        edges=select_edges(decisions.edges, candidates) if decisions.edges else None,
        clock=None if decisions.clock is None else decisions.clock[candidates],
    )
    return selected, candidates


def concatenate_decisions(parts: Sequence[Decisions]) -> Decisions:
    """Join batches of decisions of one role. Either all have live edges or none has, and so for clocks."""
    edges = [part.edges for part in parts if part.edges]
    clocks = [part.clock for part in parts if part.clock is not None]
    return Decisions(
        role=parts[0].role,
        episode=np.concatenate([part.episode for part in parts]),
        stream=np.concatenate([part.stream for part in parts]),
        agent=np.concatenate([part.agent for part in parts]),
        context=np.concatenate([part.context for part in parts]),
        state=np.concatenate([part.state for part in parts]),
        offsets=offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        nodes=np.concatenate([part.nodes for part in parts]),
        features=np.concatenate([part.features for part in parts]),
        edges=concatenate_edges(edges) if edges else None,
        clock=np.concatenate(clocks) if clocks else None,
    )
