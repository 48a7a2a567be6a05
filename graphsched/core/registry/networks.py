"""Register encoders and heads, and look them up by name."""

import inspect
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from graphsched.core.errors import InputError
from graphsched.core.registry.plugins import REGISTERED, installed, load_entry_point
from graphsched.core.schema import Role, Schema

LayerFactory = Callable[[int, int | None], Any]
"""Builds a PyG layer from its width and its number of edge features; see `register_encoder`."""
ModuleFactory = Callable[[Schema, Any], Any]
"""Builds a whole encoder from a schema and the network's settings; see `register_encoder`."""
HeadFactory = Callable[[Schema, Role, Any], Any]
"""Builds the head of one role from a schema, that role and the network's settings; see `register_head`."""

DEFAULT_HEAD = "mlp"
"""The name of the built-in head."""
_BUILT_IN_ENCODERS = ("gin", "gat", "sage", "transformer", "scan", "none")


class _WholeEncoder(NamedTuple):
    """Marks a registered factory as that of a whole encoder, rather than of one layer."""

    factory: ModuleFactory


def register_encoder(
    name: str, layer: LayerFactory | None = None, *, module: ModuleFactory | None = None
) -> None:
    """Make an encoder available, in this process and in the workers of its studies.

    Give either `module`, for a whole network of your own, or `layer`, for one convolution within ours.

    Args:
        name: The name to give as `encoder`. A model file stores only this name.
        layer: A function `layer(width, edge_dim)` that builds a PyG layer with `width` channels in and out.
            `edge_dim` is the number of edge features, or None for edges without any. The encoder builds a
            layer for each edge type, and calls it as `conv((sources, targets), edge_index)`. It also passes
            `edge_attr=` if the edges have features and the layer's `forward` takes them.
        module: A class or function `module(schema, settings)` that builds any `torch.nn.Module`. `settings`
            has the keys of a recipe's `[network]` table. The module is called with a batched `HeteroData`
            whose node and edge types are exactly `schema.nodes` and `schema.edges`. It returns a dict with
            the embeddings of each node type, [nodes, `settings.width`].

    Raises:
        ValueError: A built-in encoder has that name.
        TypeError: Not exactly one of `layer` and `module` is given, or it cannot be called.

    Examples:
        >>> from torch_geometric.nn import GIN, GraphConv
        >>> from graphsched.nn.encoders import HomogeneousEncoder
        >>> graphsched.register_encoder("graphconv", lambda width, edge_dim: GraphConv(width, width))
        >>> def plain_gin(schema, settings):
        ...     return HomogeneousEncoder(schema, settings, GIN(settings.width, settings.width, 3))
        >>> graphsched.register_encoder("plain-gin", module=plain_gin)
    """
    if name in _BUILT_IN_ENCODERS:
        raise ValueError(f"'{name}' is the name of a built-in encoder")
    if (layer is None) == (module is None):
        raise TypeError(f"the encoder '{name}' needs either layer or module, and not both")
    if not callable(layer if module is None else module):
        raise TypeError(f"the factory of the encoder '{name}' must be a class or a function")
    REGISTERED.encoders[name] = layer if module is None else _WholeEncoder(module)


def encoder_names() -> list[str]:
    """Return the names of all encoders, the built-in ones first."""
    return list(dict.fromkeys([*_BUILT_IN_ENCODERS, *REGISTERED.encoders, *installed("encoder")]))


def added_encoder(name: str) -> Any:
    """Return what was registered or installed as an encoder, or raise an InputError."""
    return REGISTERED.encoders.get(name) or _installed_factory("encoder", name, encoder_names())


def module_factory(name: str) -> ModuleFactory | None:
    """Return the factory of an encoder that is a whole module, or None if it is a layer or is built in.

    An entry point cannot say which form it names. So a factory whose first parameter is called `schema` is
    taken for a whole module's.
    """
    if name in _BUILT_IN_ENCODERS:
        return None
    added = added_encoder(name)
    if isinstance(added, _WholeEncoder):
        return added.factory
    return added if next(iter(inspect.signature(added).parameters), None) == "schema" else None


def register_head(name: str, factory: HeadFactory) -> None:
    """Make a head available, in this process and in the workers of its studies.

    A head scores the candidates of a role's decisions from the node embeddings, and estimates their state
    values. The policy builds one for each role.

    Args:
        name: The name to give as `network.head`. A model file stores only this name.
        factory: A subclass of `graphsched.nn.heads.Head`, or a function `factory(schema, role, settings)`
            that returns such a head. `settings` has the keys of a recipe's `[network]` table.

    Raises:
        ValueError: The built-in head has that name.
        TypeError: The factory cannot be called.
    """
    if name == DEFAULT_HEAD:
        raise ValueError(f"'{name}' is the name of the built-in head")
    if not callable(factory):
        raise TypeError(f"the factory of the head '{name}' must be a class or a function")
    REGISTERED.heads[name] = factory


def head_names() -> list[str]:
    """Return the names of all heads, the built-in one first."""
    return list(dict.fromkeys([DEFAULT_HEAD, *REGISTERED.heads, *installed("head")]))


def added_head(name: str) -> HeadFactory:
    """Return the factory of a registered or installed head, or raise an InputError."""
    return REGISTERED.heads.get(name) or _installed_factory("head", name, head_names())


def _installed_factory(kind: Literal["encoder", "head"], name: str, known_names: list[str]) -> Any:
    factory = load_entry_point(kind, name, known_names)
    if not callable(factory):
        raise InputError("is neither a class nor a function", f"entry point {installed(kind)[name].value}")
    return factory
