"""The scan layer, which learns longest paths along the acyclic edge type that a schema marks as its `Dag`.

An ordinary layer sees one edge further than the last. A scan sees the whole DAG, so it can learn what
schedulers compute by hand: ranks, earliest starts, tails and slack. It has K channels. From a node's
embedding h and the lengths that the graph states, learned gates give the weights

    a_v  = softplus(g1(h_v)) length_v + softplus(g2(h_v))                     [nodes, K]
    e_uv = softplus(g3(h_v)) length_uv                                        [edges, K]

`up` is the longest path that ends with a node, `down` the longest that starts with it, and Z the longest of
the node's graph. The node then reads up / Z, down / Z, its slack Z - up - down + a, and Z itself.

If nodes need resources, such as machines, a softmax gives each node's share on each of its resources. Its
length is then the mean of its lengths there, and a resource's load is the sum of the shares of a. Resources
read their loads, and nodes those of their resources.

Lengths are times, in a unit in which a typical node takes 1. `Segments` groups rows: `sum`, `column_max` and
`log_softmax` work within each group, `broadcast` copies a group's row to its members, and `segment_of_row` is
each row's group.
"""

from collections.abc import Collection
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus, softsign
from torch_geometric.data import HeteroData

from graphsched.core.schema import Dag, EdgeType
from graphsched.nn.batch import graph_segments
from graphsched.nn.encoders.distance_attention import RATES, distance_attention
from graphsched.nn.encoders.longest_path import SortedEdges, longest_paths, sort_edges
from graphsched.nn.fast.mlp import CONTRAST_LIMIT
from graphsched.nn.segments import Segments
from graphsched.nn.settings import NetworkSettings

CHANNELS = 4
"""K: the number of longest paths that a layer learns."""
EDGE_SLACK_FEATURES = 2 * CHANNELS
"""The columns of `Paths.edge_slack`."""

# The columns that a node reads: five figures of each channel's paths, three of its loads, and three of
# distance attention for each of its decay `RATES`.
_PATH_FEATURES = 5 * CHANNELS
_LOAD_FEATURES = 3 * CHANNELS
_ATTENTION_FEATURES = 3 * len(RATES)
_SOFTPLUS_OF_1 = 0.5413
"""The input at which softplus gives 1."""
_SOFTPLUS_NEAR_0 = -3.0
"""An input at which softplus gives about 0.05."""
_INITIAL_LENGTH_EXPONENT = 3.0
"""A node's shares start in proportion to its lengths on the resources to the power of minus this."""
_TINY = 1e-6
"""Keeps divisors above 0."""


class ResourceEdges(NamedTuple):
    """The R edges from the nodes of a DAG to the resources that can serve them."""

    resource_type: str
    """The node type of the resources."""
    nodes: Segments
    """Groups the edges by their node."""
    resources: Segments
    """Groups the edges by their resource."""
    graphs: Segments
    """Groups the resources by their graph."""
    length: Tensor
    """[R, 1]: the node's length on the resource."""
    features: Tensor
    """[R, features of the edge type]"""
    release: Tensor
    """[resources, 1]: when each resource is free."""
    has_choices: bool
    """False if every node has exactly one resource, and edge i is that of node i."""


class DagTensors(NamedTuple):
    """What all scan layers read of a batch of graphs."""

    node_type: str
    """The node type of the DAG."""
    graphs: Segments
    """Groups the nodes by their graph."""
    edge_index: Tensor
    """int64 [2, edges]: the sources and the targets."""
    forward: SortedEdges
    """The same edges, sorted for `up`."""
    backward: SortedEdges
    """The same edges turned around, sorted for `down`."""
    length: Tensor
    """[nodes, 1]: each node's own length, such as a task's duration."""
    edge_length: Tensor | None
    """[edges, 1]: each edge's length, such as a transfer time, or None if edges have none."""
    release: Tensor | None
    """[nodes]: the time before which each node cannot start, or None for 0."""
    horizon: Tensor
    """[nodes, 1]: the length that Z is compared with, such as a scale of the objective."""
    resources: ResourceEdges | None
    """None if nodes need no resources, or those edges are dropped."""


def _column(store: dict[str, Tensor], name: str, like: Tensor, default: float) -> Tensor:
    """Return an attribute of a node or edge type as [rows, 1]. `like` has the same rows and device."""
    return store[name].unsqueeze(1) if name in store else like.new_full((len(like), 1), default)


def dag_tensors(data: HeteroData, dag: Dag, kept_edge_types: Collection[EdgeType | None]) -> DagTensors:
    """Gather a batch's DAG. Its edges and its resources are left out unless their types are kept."""
    # `dag.edges` and `dag.resources` are edge types: (source type, name, target type). The second may be
    # None.
    nodes, edges = data[dag.node_type], data[dag.edges]
    kept = slice(None if dag.edges in kept_edge_types else 0)
    edge_index = edges.edge_index[:, kept]
    forward = sort_edges(edge_index, len(nodes.x))
    resources = None
    if dag.resources and dag.resources in kept_edge_types:
        uses, resource_type = data[dag.resources], dag.resources[2]
        node_of_edge, resource_of_edge = uses.edge_index
        resources = ResourceEdges(
            resource_type=resource_type,
            nodes=Segments.from_labels(node_of_edge, len(nodes.x)),
            resources=Segments.from_labels(resource_of_edge, len(data[resource_type].x)),
            graphs=graph_segments(data, resource_type),
            length=_column(uses, "length", uses.edge_attr, 1.0),
            features=uses.edge_attr,
            release=_column(data[resource_type], "release", data[resource_type].x, 0.0),
            has_choices=not torch.equal(node_of_edge, torch.arange(len(nodes.x), device=nodes.x.device)),
        )
    return DagTensors(
        node_type=dag.node_type,
        graphs=graph_segments(data, dag.node_type),
        edge_index=edge_index,
        forward=forward,
        backward=forward.reversed(),
        length=_column(nodes, "length", nodes.x, 1.0),
        edge_length=edges.length[kept, None] if "length" in edges else None,
        release=nodes.release if "release" in nodes else None,
        horizon=_column(nodes, "horizon", nodes.x, 1.0),
        resources=resources,
    )


class Paths(NamedTuple):
    """The longest paths that one scan found."""

    up: Tensor
    """[nodes, K]: the longest that ends with each node."""
    down: Tensor
    """[nodes, K]: the longest that starts with it."""
    longest: Tensor
    """[nodes, K]: Z, the longest of its graph."""
    edge_weight: Tensor | None
    """[edges, K]: e, or None if edges have no length."""

    def edge_slack(self, dag: DagTensors) -> Tensor:
        """Return how far the longest path through each edge is short of Z, over Z and squashed."""
        source, target = dag.edge_index
        longest = self.longest.index_select(0, target)
        slack = longest - self.up.index_select(0, source) - self.down.index_select(0, target)
        if self.edge_weight is not None:
            slack = slack - self.edge_weight
        return torch.cat([slack / longest, softsign(slack)], dim=1)


class ScanLayer(nn.Module):
    """One scan in each direction, and the residual update h' = h + MLP([h, what the node reads]).

    Args:
        settings: The width, and whether there is distance attention.
        resource_features: The number of features of the edges to resources, or None without resources.

    Attributes:
        gates: g1, g2 and g3, side by side.
        update: The MLP.
        resources: The part that handles resources, or None.
    """

    def __init__(self, settings: NetworkSettings, resource_features: int | None) -> None:
        super().__init__()
        width, read_count = settings.width, _PATH_FEATURES
        self.gates = nn.Linear(width, 3 * CHANNELS)
        self.resources = None
        if resource_features is not None:
            self.resources = _ResourceLoads(settings, resource_features)
            # The 1 is the node's wait until its resource is free.
            read_count += _LOAD_FEATURES + 1 + _ATTENTION_FEATURES * settings.distance_attention
        self.update = _ResidualUpdate(width, read_count)
        # Every channel starts as a sum of the lengths. They differ in how much each node adds to that, and
        # half of them start by ignoring the lengths of the edges.
        with torch.no_grad():
            self.gates.weight.mul_(0.1)
            length_bias, node_bias, edge_bias = self.gates.bias.view(3, CHANNELS)
            length_bias.fill_(_SOFTPLUS_OF_1)
            node_bias.copy_(torch.linspace(_SOFTPLUS_NEAR_0, 0, CHANNELS))
            edge_bias.copy_(torch.tensor([_SOFTPLUS_OF_1, _SOFTPLUS_NEAR_0]).repeat(CHANNELS // 2))

    def forward(self, embeddings: dict[str, Tensor], dag: DagTensors) -> tuple[dict[str, Tensor], Paths]:
        """Return the next embeddings, [nodes, width] for each node type, and the paths."""
        h, uses = embeddings[dag.node_type], dag.resources
        embeddings = dict(embeddings)
        length_gate, node_gate = self._gate(h, 0), self._gate(h, 1)
        length, share = dag.length, None
        if self.resources and uses:
            share = self.resources.shares(embeddings[uses.resource_type], uses)
            length = uses.length if share is None else uses.nodes.sum(share * uses.length)
        node_weight = torch.addcmul(node_gate, length_gate, length)
        edge_weight = None
        if dag.edge_length is not None:
            edge_weight = self._gate(h, 2).index_select(0, dag.edge_index[1]) * dag.edge_length

        # Both directions share the weights, or the slack would mean nothing.
        up = longest_paths(node_weight, edge_weight, dag.release, dag.forward)
        down = longest_paths(node_weight, edge_weight, None, dag.backward)
        longest_of_graph = dag.graphs.column_max(up) + _TINY
        longest = dag.graphs.broadcast(longest_of_graph)
        start = up - node_weight
        slack = longest - start - down
        over_longest = longest.reciprocal()
        reads = [
            start * over_longest,
            down * over_longest,
            slack * over_longest,
            softsign(slack),
            longest / (longest + dag.horizon),
        ]
        if self.resources and uses:
            embeddings[uses.resource_type], resource_reads = self.resources(
                embeddings[uses.resource_type], uses, share, node_weight, length, start, longest_of_graph
            )
            reads += resource_reads
        embeddings[dag.node_type] = self.update(h, torch.cat(reads, dim=1))
        return embeddings, Paths(up, down, longest, edge_weight)

    def _gate(self, h: Tensor, index: int) -> Tensor:
        """Return one of the three gates, [nodes, K]. Slices of a joint result would be slower to work on."""
        rows = slice(index * CHANNELS, (index + 1) * CHANNELS)
        return softplus(nn.functional.linear(h, self.gates.weight[rows], self.gates.bias[rows]))


class _ResidualUpdate(nn.Module):
    """h' = h + V relu(U h + W reads + b), without concatenating h and the reads."""

    def __init__(self, width: int, read_count: int) -> None:
        super().__init__()
        self.own = nn.Linear(width, width)
        self.read_map = nn.Parameter(torch.randn(read_count, width) / read_count**0.5)
        self.output = nn.Linear(width, width, bias=False)

    def forward(self, h: Tensor, reads: Tensor) -> Tensor:
        return torch.addmm(h, self.own(h).addmm_(reads, self.read_map).relu_(), self.output.weight.T)


class _ResourceLoads(nn.Module):
    """The part of a scan layer that shares the nodes among their resources, and finds the loads."""

    def __init__(self, settings: NetworkSettings, feature_count: int) -> None:
        super().__init__()
        self.attends = settings.distance_attention
        self.length_exponent = nn.Parameter(torch.tensor(_INITIAL_LENGTH_EXPONENT))
        self.edge_score = nn.Parameter(torch.zeros(feature_count))
        self.resource_score = nn.Parameter(torch.zeros(settings.width))
        self.update = _ResidualUpdate(settings.width, _LOAD_FEATURES)

    def shares(self, resource_embeddings: Tensor, uses: ResourceEdges) -> Tensor | None:
        """Return [R, 1]: each edge's share of its node. None stands for all 1, if no node has a choice."""
        if not uses.has_choices:
            return None
        # The 0.1 keeps the score of an edge finite if its length is 0.
        score = uses.features @ self.edge_score - self.length_exponent * (uses.length[:, 0] + 0.1).log()
        score = score + uses.resources.broadcast(resource_embeddings @ self.resource_score)
        return uses.nodes.log_softmax(score).exp().unsqueeze(1)

    def forward(
        self,
        resource_embeddings: Tensor,
        uses: ResourceEdges,
        share: Tensor | None,
        node_weight: Tensor,
        length: Tensor,
        start: Tensor,
        longest: Tensor,
    ) -> tuple[Tensor, list[Tensor]]:
        """Update the resources, and return what the nodes read of them.

        Args:
            resource_embeddings: [resources, width].
            uses: The edges from the nodes to the resources.
            share: What `shares` returned.
            node_weight: a [nodes, K].
            length: [nodes, 1]: each node's mean length on its resources.
            start: [nodes, K]: the longest path that leads to each node.
            longest: Z [graphs, K].
        """

        def on_edges(of_nodes: Tensor) -> Tensor:
            return of_nodes if share is None else uses.nodes.broadcast(of_nodes)

        def mean_over_resources(of_edges: Tensor) -> Tensor:
            return of_edges if share is None else uses.nodes.sum(share * of_edges)

        # A node's weight is divided among its resources in proportion to the length that it has on each.
        weighted_length = uses.length if share is None else share * uses.length
        work = (
            node_weight
            if share is None
            else on_edges(node_weight / (length + _TINY)) * (weighted_length + share * _TINY)
        )
        load = uses.resources.sum(work) + uses.release
        busiest = uses.graphs.broadcast(uses.graphs.column_max(load)) + _TINY
        load_reads = torch.cat(
            [load / busiest, load / (load + uses.graphs.broadcast(longest)), softsign((busiest - load) / 2)],
            dim=1,
        )
        # The first channel's path is the time at which a node arrives at its resources.
        arrival = on_edges(start[:, 0])
        wait_until_free = uses.resources.broadcast(uses.release) - arrival.unsqueeze(1)
        reads = [uses.resources.broadcast(load_reads), softsign(wait_until_free)]
        if self.attends:
            # [R, 2 * rates]: the others' work on the same resource that arrives near this node's time, and
            # then that which arrives before it, for each rate at which nearness decays.
            sums = distance_attention(arrival, weighted_length[:, 0], uses.resources.segment_of_row)
            wait_behind_others = sums[:, len(RATES) :] + wait_until_free
            reads += [sums.log1p(), softsign(wait_behind_others / 2)]
        return self.update(resource_embeddings, load_reads), reads if share is None else [
            mean_over_resources(torch.cat(reads, dim=1))
        ]


def contrast(tails: Tensor, clock: Tensor | None, decisions: Segments) -> Tensor:
    """Compare the candidates of each decision by their longest paths, and only then squash the result.

    A squashed embedding cannot tell two long paths apart, although their difference decides which is urgent.

    Args:
        tails: [C, K]: `down` of each candidate's node.
        clock: [C]: when each candidate would start or end, or None for 0.
        decisions: Groups the candidates by decision.

    Returns:
        [C, 2 K]: the tail, and then the clock plus the tail, each less the decision's largest and squashed.
    """
    values = torch.cat([tails, tails if clock is None else tails + clock.unsqueeze(1)], dim=1)
    return CONTRAST_LIMIT * softsign(values - decisions.broadcast(decisions.column_max(values)))
