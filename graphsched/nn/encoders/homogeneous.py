"""Use a PyG model for graphs with one type of node and edge, such as GIN or GraphGPS, as an encoder."""

import inspect
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData
from torch_geometric.nn import MessagePassing

from graphsched.core.schema import Schema
from graphsched.nn.encoders.convolutions import TypeEmbedding, takes_edge_attr
from graphsched.nn.settings import NetworkSettings


class HomogeneousEncoder(nn.Module):
    """Runs a homogeneous PyG model on a heterogeneous graph.

    Each node type and each edge type has an affine map from its features to `settings.width` channels, whose
    bias tells the types apart. All nodes and edges then form one graph, in which the nodes are sorted by
    their graph of the batch, as global attention needs them to be.

    The model is called as `model(x, edge_index)`, with `batch=` and `edge_attr=` if it reads those. So give
    its layers `settings.width` as their number of channels, and as `edge_dim` if they are to read the edges.

    Args:
        schema: The schema that the factory was given.
        settings: The settings that the factory was given.
        model: A module, such as `torch_geometric.nn.GIN`, or a list of layers, such as `GPSConv`. The layers
            run in turn with nothing in between, and one that follows no edges, such as `ReLU`, gets only `x`.
        edge_attr: Set it to False to pass no edge features, whatever the model takes.

    Examples:
        >>> def gps(schema, settings):
        ...     width = settings.width
        ...     layers = [GPSConv(width, GINEConv(Linear(width, width))) for _ in range(settings.depth)]
        ...     return HomogeneousEncoder(schema, settings, layers)
        >>> graphsched.register_encoder("gps", module=gps)
    """

    def __init__(
        self,
        schema: Schema,
        settings: NetworkSettings,
        model: nn.Module | Sequence[nn.Module],
        edge_attr: bool = True,
    ) -> None:
        super().__init__()
        self._node_types, self._edge_types = list(schema.nodes), list(schema.edges)
        self._width = width = settings.width
        self.layers = nn.ModuleList(
            model if isinstance(model, Sequence | nn.ModuleList | nn.Sequential) else [model]
        )
        self._arguments = [_arguments_of(layer, edge_attr) for layer in self.layers]
        self.node_inputs = nn.ModuleList(TypeEmbedding(count, width) for count in schema.nodes.values())
        self.edge_inputs = None
        if any("edge_attr" in arguments.keywords for arguments in self._arguments):
            self.edge_inputs = nn.ModuleList(TypeEmbedding(count, width) for count in schema.edges.values())

    def forward(self, data: HeteroData) -> dict[str, Tensor]:
        """Embed the nodes of a batch of graphs.

        Args:
            data: The batch, with every node type and edge type of the schema.

        Returns:
            The model's output, [nodes, width] for each node type.
        """
        nodes = [data[node_type] for node_type in self._node_types]
        x = torch.cat([embed(store.x) for store, embed in zip(nodes, self.node_inputs, strict=True)])
        batch, order = torch.cat([store.batch for store in nodes]).sort(stable=True)
        # Where each node goes once they are sorted: for all, and then split by type.
        position = order.argsort()
        counts = [len(store.x) for store in nodes]
        position_by_type = dict(zip(self._node_types, position.split(counts), strict=True))

        # Each list starts with no edges, since a schema may have no edge type at all.
        edge_indices = [position.new_empty(2, 0)]
        for edge_type in self._edge_types:
            ends = zip(edge_type[::2], data[edge_type].edge_index, strict=True)
            edge_indices.append(torch.stack([position_by_type[node_type][end] for node_type, end in ends]))
        edge_index, inputs = torch.cat(edge_indices, dim=1), {"batch": batch}
        if self.edge_inputs is not None:
            maps = zip(self._edge_types, self.edge_inputs, strict=True)
            edge_attrs = [x.new_empty(0, self._width), *(embed(data[kind].edge_attr) for kind, embed in maps)]
            inputs["edge_attr"] = torch.cat(edge_attrs)

        x = x.index_select(0, order)
        for layer, (follows_edges, keywords) in zip(self.layers, self._arguments, strict=True):
            positional = (x, edge_index) if follows_edges else (x,)
            x = layer(*positional, **{name: inputs[name] for name in keywords})
        return {node_type: x.index_select(0, rows) for node_type, rows in position_by_type.items()}


class _Arguments(NamedTuple):
    """What a layer is called with, besides `x`."""

    follows_edges: bool
    """Whether it gets `edge_index`."""
    keywords: list[str]
    """Which of "batch" and "edge_attr" it gets."""


def _arguments_of(layer: nn.Module, offer_edge_attr: bool) -> _Arguments:
    parameters = inspect.signature(layer.forward).parameters
    convolutions = [each for each in layer.modules() if isinstance(each, MessagePassing)]
    # A signature does not say whether edge features are wanted. `GPSConv` hands any keyword on to its
    # convolution, PyG's `GIN` takes them and ignores them, and `GATv2Conv` fails without an `edge_dim`.
    requires_them = "edge_attr" in parameters and parameters["edge_attr"].default is inspect.Parameter.empty
    reads_them = any(
        takes_edge_attr(each) and getattr(each, "edge_dim", 0) is not None for each in convolutions or [layer]
    )
    takes_them = takes_edge_attr(layer) or any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    keywords = ["batch"] if "batch" in parameters else []
    if offer_edge_attr and (requires_them or (reads_them and takes_them)):
        keywords.append("edge_attr")
    return _Arguments("edge_index" in parameters or bool(convolutions), keywords)
