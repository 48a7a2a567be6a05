"""The heterogeneous graph encoder that is built in. It is built from the problem's schema.

The setting `weights` picks one of two forms. With "by-type", each layer has a convolution for each edge
type and an MLP for each node type. With "shared", it has one of each for all types, so the layers fit any
problem, and only the input maps know the types.

In order, the nodes pass through an input map, the longest-path scans if the encoder is "scan", and the
message-passing layers. An exchange of pooled summaries may come before the last of those.
"""

from collections.abc import Mapping
from itertools import cycle

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from graphsched.core.schema import EdgeType, Schema
from graphsched.nn.ablation import GraphFeatureMask
from graphsched.nn.batch import graph_segments
from graphsched.nn.encoders.convolutions import (
    TypeEmbedding,
    build_convolutions,
    takes_edge_attr,
    two_layer_mlp,
)
from graphsched.nn.encoders.scan import EDGE_SLACK_FEATURES, ScanLayer, dag_tensors
from graphsched.nn.settings import NetworkSettings

_EDGE_EMBEDDING_WIDTH = 8
"""The size of an edge's embedding under shared weights."""


class Encoder(nn.Module):
    """Embeds the nodes of a batch of graphs. No weight's shape depends on the instance.

    Args:
        schema: The node and edge types, with their feature counts.
        settings: The shape of the network. Unless its `refresh` is "never", nodes also have live features.

    Attributes:
        node_types: All node types.
        edge_types: The edge types that carry messages, with their feature counts.
        inputs: For each node type, a linear map from its features to its first embedding.
        edge_inputs: For each edge type, its embedding under shared weights, or else the identity.
        layers: The message-passing layers.
        scans: The longest-path layers. Their shapes depend on the schema, so problems never share them.
        exchange: The exchange of pooled summaries, or None.

    Raises:
        InputError: If the settings drop an unknown edge type, name a user's layer that does not work,
            or ask for a scan where there is no acyclic edge type.
    """

    def __init__(self, schema: Schema, settings: NetworkSettings) -> None:
        super().__init__()
        self.node_types = list(schema.nodes)
        # Of the `depth` layers, the first `scan_count` are scans. `kept_edges` has the feature count of each
        # edge type that the setting `drop_edges` leaves, and is empty for the control.
        scan_count = settings.scan_count(schema)
        layer_count = settings.depth - scan_count
        kept_edges = settings.kept_edges(schema)
        # A `Dag` names three edge types: the acyclic `edges`, their `reverse`, and `resources`, which lead
        # from a node to those that can serve it, such as machines. The last two may be None.
        self._dag = dag = schema.dag if scan_count else None
        # `drop_edges` may leave the scans without the DAG's edges, or without its resources.
        self._scanned = {dag.edges, dag.resources} & kept_edges.keys() if dag else set()
        # After a scan, the edges of the DAG also carry their slack, in `EDGE_SLACK_FEATURES` more columns:
        # how far the longest path through the edge falls short of the longest of its graph.
        self._with_slack = {dag.edges, dag.reverse} if dag and dag.edges in kept_edges else set()
        self.edge_types = {
            edge_type: count + EDGE_SLACK_FEATURES * (edge_type in self._with_slack)
            for edge_type, count in kept_edges.items()
            if layer_count or not scan_count
        }
        live_counts = settings.live_counts(schema)
        # It sets to 0 the features that the model's tier or its `drop_features` hide.
        self._without_hidden = GraphFeatureMask(schema, live_counts)
        self.inputs = nn.ModuleList(
            nn.Linear(count + live_counts.get(node_type, 0), settings.width)
            for node_type, count in schema.nodes.items()
        )
        if settings.weights == "shared":
            self.edge_inputs = nn.ModuleList(
                TypeEmbedding(count, _EDGE_EMBEDDING_WIDTH) for count in self.edge_types.values()
            )
            mlp_count = 1
            edge_feature_counts = [] if settings.encoder == "none" else [_EDGE_EMBEDDING_WIDTH]
        else:
            self.edge_inputs = nn.ModuleList(nn.Identity() for _ in self.edge_types)
            mlp_count = len(self.node_types)
            edge_feature_counts = list(self.edge_types.values())
        self.layers = nn.ModuleList(
            _EncoderLayer(mlp_count, edge_feature_counts, settings) for _ in range(layer_count)
        )
        resource_features = kept_edges.get(dag.resources) if dag and dag.resources else None
        self.scans = nn.ModuleList(ScanLayer(settings, resource_features) for _ in range(scan_count))
        self.exchange = (
            _PooledExchange(len(schema.nodes), settings.width) if settings.pooled_exchange else None
        )

    def forward(self, data: HeteroData) -> dict[str, Tensor]:
        """Return the embeddings, [nodes, width] for each node type."""
        return self.embeddings_and_tails(data)[0]

    def embeddings_and_tails(self, data: HeteroData) -> tuple[dict[str, Tensor], Tensor | None]:
        """Return the embeddings and, if there are scans, the last one's longest path from each node on."""
        embeddings = {
            node_type: node_input(self._without_hidden(node_type, data[node_type].x)).relu_()
            for node_type, node_input in zip(self.node_types, self.inputs, strict=True)
        }
        tails = edge_slack = None
        if self._dag:
            # The DAG's edges and lengths in this batch, and its edges to resources with their `features`.
            dag = dag_tensors(data, self._dag, self._scanned)
            if dag.resources and self._dag.resources:
                features = self._without_hidden(self._dag.resources, dag.resources.features)
                dag = dag._replace(resources=dag.resources._replace(features=features))
            for scan in self.scans:
                embeddings, paths = scan(embeddings, dag)
            tails = paths.down  # [DAG's nodes, scan channels]
            edge_slack = paths.edge_slack(dag) if self.layers else None

        edges = {}
        for edge_type, edge_input in zip(self.edge_types, self.edge_inputs, strict=True):
            features = self._without_hidden(edge_type, data[edge_type].edge_attr)
            if edge_slack is not None and edge_type in self._with_slack:
                features = torch.cat([features, edge_slack], dim=1)
            edges[edge_type] = data[edge_type].edge_index, edge_input(features)
        layers = list(self.layers)
        for layer in layers[:-1]:
            embeddings = layer(embeddings, edges)
        if self.exchange:
            embeddings = self.exchange(embeddings, data)
        return layers[-1](embeddings, edges) if layers else embeddings, tails


class _PooledExchange(nn.Module):
    """Lets every node read its whole graph, without following any edge.

        g  = [the mean and the maximum of relu(P_t h) over the graph's nodes of each type t]
        h' = h + V_t relu(U_t h + W_t g)

    It does the work of a virtual node, and the control has it too.
    """

    def __init__(self, type_count: int, width: int) -> None:
        super().__init__()
        self.senders = nn.ModuleList(nn.Linear(width, width) for _ in range(type_count))
        self.summary_maps = nn.ModuleList(nn.Linear(2 * type_count * width, width) for _ in range(type_count))
        self.own_maps = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(type_count))
        self.outputs = nn.ModuleList(nn.Linear(width, width) for _ in range(type_count))

    def forward(self, embeddings: dict[str, Tensor], data: HeteroData) -> dict[str, Tensor]:
        # Groups each type's nodes by graph: `mean` and `column_max` reduce a group to one row, and
        # `broadcast` copies a graph's row to its nodes.
        graphs = {kind: graph_segments(data, kind) for kind in embeddings}
        pooled = []
        for (kind, h), sender in zip(embeddings.items(), self.senders, strict=True):
            sent = sender(h).relu_()
            pooled += [graphs[kind].mean(sent), graphs[kind].column_max(sent)]
        summary = torch.cat(pooled, dim=1)
        maps = zip(embeddings.items(), self.summary_maps, self.own_maps, self.outputs, strict=True)
        return {
            kind: h + output((own_map(h) + graphs[kind].broadcast(summary_map(summary))).relu_())
            for (kind, h), summary_map, own_map, output in maps
        }


class _EncoderLayer(nn.Module):
    """One round of message passing. For the embeddings h [nodes, width] of each node type:

        m  = h + the sum of one convolution for each edge type that leads to it
        h' = LayerNorm(m + MLP(m))

    The residual keeps the node types that have no incoming edges, which PyG's `HeteroConv` would drop.
    BatchNorm would make a PPO ratio depend on what else is in the batch.

    The lists of modules are cycled through, so that a list of one serves every type.
    """

    def __init__(self, mlp_count: int, edge_feature_counts: list[int], settings: NetworkSettings) -> None:
        super().__init__()
        self.convs = build_convolutions(edge_feature_counts, settings)
        self.uses_edge_attr = [
            count > 0 and takes_edge_attr(conv)
            for count, conv in zip(edge_feature_counts, self.convs, strict=True)
        ]
        self.mlps = nn.ModuleList(two_layer_mlp(settings.width) for _ in range(mlp_count))
        self.norms = nn.ModuleList(nn.LayerNorm(settings.width) for _ in range(mlp_count))

    def forward(
        self, embeddings: dict[str, Tensor], edges: Mapping[EdgeType, tuple[Tensor, Tensor]]
    ) -> dict[str, Tensor]:
        """Return the next embeddings. `edges` has `edge_index` and `edge_attr` for each edge type."""
        sums = dict(embeddings)
        for edge_type, conv, uses_edge_attr in zip(edges, cycle(self.convs), cycle(self.uses_edge_attr)):
            source_type, _, target_type = edge_type
            edge_index, edge_attr = edges[edge_type]
            keywords = {"edge_attr": edge_attr} if uses_edge_attr else {}
            messages = conv((embeddings[source_type], embeddings[target_type]), edge_index, **keywords)
            sums[target_type] = sums[target_type] + messages
        return {
            node_type: norm(m + mlp(m))
            for (node_type, m), mlp, norm in zip(sums.items(), cycle(self.mlps), cycle(self.norms))
        }
