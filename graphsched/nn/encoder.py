"""One encoder for every problem, built from its schema."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData
from torch_geometric.nn import GATv2Conv, GINConv, GINEConv, SAGEConv, TransformerConv

from graphsched.core.schema import Schema
from graphsched.nn.settings import NetworkSettings


def _gin(s: NetworkSettings, edge_dim: int | None) -> nn.Module:
    mlp = nn.Sequential(nn.Linear(s.width, s.width), nn.ReLU(), nn.Linear(s.width, s.width))
    if edge_dim is None:
        return GINConv(mlp, train_eps=True, aggr=s.aggregation)
    return GINEConv(mlp, train_eps=True, edge_dim=edge_dim, aggr=s.aggregation)


def _gat(s: NetworkSettings, edge_dim: int | None) -> nn.Module:
    heads = s.attention_heads
    return GATv2Conv((s.width, s.width), s.width // heads, heads, edge_dim=edge_dim, add_self_loops=False)


def _transformer(s: NetworkSettings, edge_dim: int | None) -> nn.Module:
    heads = s.attention_heads
    return TransformerConv(s.width, s.width // heads, heads, edge_dim=edge_dim, root_weight=False)


def _sage(s: NetworkSettings, _: int | None) -> nn.Module:
    return SAGEConv(s.width, s.width, aggr=s.aggregation, root_weight=False)


_CONVS: dict[str, Callable[[NetworkSettings, int | None], nn.Module]] = {
    "gin": _gin,
    "gat": _gat,
    "sage": _sage,
    "transformer": _transformer,
}


class _Layer(nn.Module):
    r"""h <- LayerNorm(m + MLP(m)), where m = h + the sum of one convolution for each incoming edge type.

    The residual keeps node types that have no incoming edges. BatchNorm would make a PPO ratio depend
    on what else is in the batch.
    """

    def __init__(self, schema: Schema, settings: NetworkSettings) -> None:
        super().__init__()
        width = settings.width
        edges = {} if settings.encoder == "none" else schema.edges
        self.uses_features = {kind: count > 0 and settings.encoder != "sage" for kind, count in edges.items()}
        self.convs = nn.ModuleList(
            _CONVS[settings.encoder](settings, count or None) for count in edges.values()
        )
        self.mlps = nn.ModuleList(
            nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)) for _ in schema.nodes
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in schema.nodes)

    def forward(self, h: dict[str, Tensor], data: HeteroData) -> dict[str, Tensor]:
        mixed = dict(h)
        for (edge_type, uses_features), conv in zip(self.uses_features.items(), self.convs, strict=True):
            source, _, target = edge_type
            edges = data[edge_type]
            features = (edges.edge_attr,) if uses_features else ()
            mixed[target] = mixed[target] + conv((h[source], h[target]), edges.edge_index, *features)
        blocks = zip(mixed.items(), self.mlps, self.norms, strict=True)
        return {kind: norm(m + mlp(m)) for (kind, m), mlp, norm in blocks}


class Encoder(nn.Module):
    """HeteroData -> {node type: [nodes, width]}. No weight's shape depends on the instance."""

    def __init__(self, schema: Schema, settings: NetworkSettings) -> None:
        super().__init__()
        live = {} if settings.refresh == "never" else schema.live
        self.kinds = list(schema.nodes)
        self.inputs = nn.ModuleList(
            nn.Linear(count + live.get(kind, 0), settings.width) for kind, count in schema.nodes.items()
        )
        self.layers = nn.ModuleList(_Layer(schema, settings) for _ in range(settings.depth))

    def forward(self, data: HeteroData) -> dict[str, Tensor]:
        h = {
            kind: torch.relu(embed(data[kind].x)) for kind, embed in zip(self.kinds, self.inputs, strict=True)
        }
        for layer in self.layers:
            h = layer(h, data)
        return h
