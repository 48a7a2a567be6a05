"""Register encoders and heads, and look them up by name."""

from collections.abc import Callable
from typing import Any

from graphsched.core.registry.plugins import REGISTERED, installed, load_entry_point

LayerFactory = Callable[[int, int | None], Any]
"""Builds a PyG layer from its width and its number of edge features; see `register_encoder`."""

_BUILT_IN_ENCODERS = ("gin", "gat", "sage", "transformer", "scan", "none")


def register_encoder(name: str, layer: LayerFactory) -> None:
    """Make a PyG layer available as an encoder, in this process.

    The encoder builds a layer for each edge type, and calls it as `conv((sources, targets), edge_index)`.
    It also passes `edge_attr=` if the edges have features and the layer's `forward` takes them.

    Args:
        name: The name to give as `encoder`. A model file stores only this name.
        layer: A function `layer(width, edge_dim)` that builds the layer, with `width` channels in and out.
            `edge_dim` is the number of edge features, or None for edges without any.

    Raises:
        ValueError: A built-in encoder has that name.

    Examples:
        >>> from torch_geometric.nn import GraphConv
        >>> graphsched.register_encoder("graphconv", lambda width, edge_dim: GraphConv(width, width))
    """
    if name in _BUILT_IN_ENCODERS:
        raise ValueError(f"'{name}' is the name of a built-in encoder")
    REGISTERED.encoders[name] = layer


def encoder_names() -> list[str]:
    """Return the names of all encoders, the built-in ones first."""
    return list(dict.fromkeys([*_BUILT_IN_ENCODERS, *REGISTERED.encoders, *installed("encoder")]))


def added_encoder(name: str) -> LayerFactory:
    """Return the layer factory of a registered or installed encoder, or raise an InputError."""
    return REGISTERED.encoders.get(name) or load_entry_point("encoder", name, encoder_names())


def register_head() -> None:
    raise NotImplementedError
