"""The graph convolutions that the setting `network.encoder` can name, built from PyG's layers.

A convolution serves one edge type. It takes the embeddings of the source and the target nodes, each
[nodes, width], with `edge_index` [2, E] and perhaps `edge_attr` [E, edge_dim], and returns
[target nodes, width]. In the equations, h_i is a target's embedding, j runs over the sources of its edges,
and x_ji are an edge's features. `edge_dim` is None for an edge type without features.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import nn
from torch_geometric.nn import GATv2Conv, GINConv, GINEConv, SAGEConv, TransformerConv
from torch_geometric.nn.aggr import Aggregation

from graphsched.core.errors import InputError
from graphsched.core.registry.networks import added_encoder
from graphsched.nn.segments import Segments
from graphsched.nn.settings import NetworkSettings
from graphsched.nn.user_modules import blaming, make_trainable


def two_layer_mlp(width: int) -> nn.Module:
    """Return a perceptron whose input, hidden layer and output all have this width."""
    return nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))


class TypeEmbedding(nn.Module):
    """An affine map of a node or edge type's features, which may be none. Its bias tells the types apart."""

    def __init__(self, feature_count: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(feature_count, width) / max(feature_count, 1) ** 0.5)
        self.bias = nn.Parameter(torch.randn(width))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Map [rows, features] to [rows, width]."""
        return torch.addmm(self.bias, features, self.weight)


class _MeanMaxDegree(Aggregation):
    """Several aggregations at once, as in PNA (Corso et al. 2020): W [mean, max, log(1 + degree)].

    A mean cannot count its neighbours, and a sum leaves its trained range on larger graphs.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Linear(2 * width + 1, width, bias=False)

    def forward(self, x: torch.Tensor, index: torch.Tensor, dim_size: int, **_: object) -> torch.Tensor:
        # Groups the messages `x` [E, width] by their target, `index`, of which there are `dim_size`.
        targets = Segments.from_labels(index, dim_size)
        log_degree = targets.sizes.unsqueeze(1).to(x.dtype).log1p()
        return self.mix(torch.cat([targets.mean(x), targets.column_max(x), log_degree], dim=1))


def _aggregation(settings: NetworkSettings) -> str | Aggregation:
    return (
        _MeanMaxDegree(settings.width) if settings.aggregation == "mean-max-degree" else settings.aggregation
    )


def _gin(settings: NetworkSettings, edge_dim: int | None) -> nn.Module:
    """GIN (Xu et al. 2019), or with edge features GINE (Hu et al. 2020).

        GIN:   h_i' = MLP((1 + eps) h_i + aggregate_j h_j)
        GINE:  h_i' = MLP((1 + eps) h_i + aggregate_j relu(h_j + W x_ji))

    The papers aggregate by a sum. Here that is a setting, whose default is the mean.
    """
    mlp = two_layer_mlp(settings.width)
    if edge_dim is None:
        return GINConv(mlp, train_eps=True, aggr=_aggregation(settings))
    return GINEConv(mlp, train_eps=True, edge_dim=edge_dim, aggr=_aggregation(settings))


def _gat(settings: NetworkSettings, edge_dim: int | None) -> nn.Module:
    """GATv2 (Brody et al. 2022), a form of the graph attention network (Velickovic et al. 2018).

        alpha_ji = softmax_j(a . leaky_relu(W_source h_j + W_target h_i + W_edge x_ji))
        h_i'     = sum_j alpha_ji W_source h_j

    The attention heads' results are concatenated. There are no self-loops, since an edge type may join two
    types of nodes.
    """
    width, heads = settings.width, settings.attention_heads
    return GATv2Conv((width, width), width // heads, heads, edge_dim=edge_dim, add_self_loops=False)


def _transformer(settings: NetworkSettings, edge_dim: int | None) -> nn.Module:
    """The graph transformer of Shi et al. (2021).

        alpha_ji = softmax_j(W_query h_i . (W_key h_j + W_edge x_ji) / sqrt(width / heads))
        h_i'     = sum_j alpha_ji (W_value h_j + W_edge x_ji)

    The attention heads' results are concatenated. The encoder's residual replaces the paper's term in h_i.
    """
    width, heads = settings.width, settings.attention_heads
    return TransformerConv(width, width // heads, heads, edge_dim=edge_dim, root_weight=False)


def _sage(settings: NetworkSettings, edge_dim: int | None) -> nn.Module:
    """GraphSAGE (Hamilton et al. 2017), which ignores edge features.

        h_i' = W aggregate_j h_j

    The encoder's residual replaces the paper's term in h_i.
    """
    return SAGEConv(settings.width, settings.width, aggr=_aggregation(settings), root_weight=False)


def _user_convolution(settings: NetworkSettings, edge_dim: int | None) -> nn.Module:
    """Build a layer that a user registered, and try it, so that a fault is explained before any training."""
    factory = added_encoder(settings.encoder)  # The user's function from (width, edge_dim) to a layer.
    width, where = settings.width, f"encoder '{settings.encoder}'"
    with blaming(where, "cannot be built from (width, edge_dim); a whole module takes (schema, settings)"):
        convolution = factory(width, edge_dim)
    with blaming(where, "fails on a graph with two types of nodes"):
        # Three sources, two targets, and two edges that both lead to the first target.
        nodes = torch.ones(3, width), torch.ones(2, width)
        edge_index = torch.tensor([[0, 2], [0, 0]])
        keywords = {"edge_attr": torch.ones(2, edge_dim)} if edge_dim and takes_edge_attr(convolution) else {}
        with torch.no_grad():
            shape = tuple(convolution(nodes, edge_index, **keywords).shape)
    if shape != (2, width):
        raise InputError(f"gives the shape {shape} for 2 targets of width {width}", where)
    make_trainable(convolution)
    return convolution


class _ConvolutionType(NamedTuple):
    build: Callable[[NetworkSettings, int | None], nn.Module]
    """Makes the layer, given the settings and `edge_dim`."""
    output_weights: tuple[str, ...]
    """The prefixes of the names of the weights that, when set to 0, make the layer's output 0."""


# The prefixes are PyG's names: "nn.2." is the last layer of GIN's MLP, and "lin_l." maps the sources.
_BUILT_IN = {
    "gin": _ConvolutionType(_gin, output_weights=("nn.2.",)),
    "scan": _ConvolutionType(_gin, output_weights=("nn.2.",)),  # The layers that follow its scans.
    "gat": _ConvolutionType(_gat, output_weights=("lin_l.",)),
    "sage": _ConvolutionType(_sage, output_weights=("lin_l.",)),
    "transformer": _ConvolutionType(_transformer, output_weights=("lin_value.", "lin_edge.")),
}
_USER_DEFINED = _ConvolutionType(_user_convolution, output_weights=())


def build_convolutions(edge_feature_counts: Sequence[int], settings: NetworkSettings) -> nn.ModuleList:
    """Build the convolutions of one encoder layer.

    With `settings.quiet_start`, the built-in ones begin with an output of 0, and they use up no random
    numbers. The network then starts exactly as the one without message passing does for the same seed.

    Args:
        edge_feature_counts: The number of features of each edge type.
        settings: They name the convolution and give its size.

    Returns:
        One convolution for each edge type.

    Raises:
        InputError: If a user's layer fails on a small graph, or gives the wrong shape.
    """
    build, output_weights = _BUILT_IN.get(settings.encoder, _USER_DEFINED)
    with torch.random.fork_rng(devices=[], enabled=settings.quiet_start):
        convolutions = nn.ModuleList(build(settings, count or None) for count in edge_feature_counts)
    if settings.quiet_start:
        for convolution in convolutions:
            for name, weight in convolution.named_parameters():
                if name.startswith(output_weights):
                    nn.init.zeros_(weight)
    return convolutions


def takes_edge_attr(convolution: nn.Module) -> bool:
    """Return whether a convolution accepts edge features."""
    return "edge_attr" in inspect.signature(convolution.forward).parameters
