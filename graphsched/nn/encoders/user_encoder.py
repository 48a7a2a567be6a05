"""Run an encoder that a user registered as a whole module, in place of the built-in `Encoder`.

The user's factory gets a schema in which `nodes` and `edges` count exactly the columns that the module will
see, so a node type's count includes its live features if the encoder is refreshed. The ablations apply as
for our encoders: hidden features are 0, and the types that `drop_edges` names have no edges.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from graphsched.core.errors import InputError
from graphsched.core.registry.networks import ModuleFactory, module_factory
from graphsched.core.schema import Edges, Graph, Schema
from graphsched.nn.ablation import GraphFeatureMask
from graphsched.nn.batch import collate, with_live_features
from graphsched.nn.encoders.encoder import Encoder
from graphsched.nn.settings import NetworkSettings
from graphsched.nn.user_modules import blaming, evaluating, lazy_tensors, make_trainable, require_shape

_MADE_UP_NODES = 3
"""The number of nodes of each type in the graph that gives lazy layers their shapes."""


class UserEncoder(nn.Module):
    """A user's module, with the methods of `Encoder`. It checks every output.

    Args:
        schema: The problem's schema.
        settings: The shape of the network, which the factory gets too.
        factory: Builds the module.

    Attributes:
        module: The user's module.
        layers: Empty, since it has no layers that other problems could share.

    Raises:
        InputError: If the module cannot be built, or the settings ask for shared weights.
    """

    def __init__(self, schema: Schema, settings: NetworkSettings, factory: ModuleFactory) -> None:
        super().__init__()
        self._where = where = f"encoder '{settings.encoder}'"
        if settings.weights == "shared":
            cause = 'is a whole module, which fits one problem, so it cannot have network.weights = "shared"'
            raise InputError(cause, where)
        self._width = settings.width
        self._live_counts = settings.live_counts(schema)
        self._without_hidden = GraphFeatureMask(schema, self._live_counts)
        self._dropped = schema.edges.keys() - settings.kept_edges(schema).keys()
        with_live = {node_type: schema.nodes[node_type] + n for node_type, n in self._live_counts.items()}
        self._schema = replace(schema, nodes={**schema.nodes, **with_live}, edges=dict(schema.edges), live={})

        with blaming(where, "cannot be built from (schema, settings)"):
            module = factory(self._schema, settings)
        if not isinstance(module, nn.Module):
            raise InputError(f"its factory returns {type(module).__name__}, not a torch.nn.Module", where)
        self.module = module
        self.layers = nn.ModuleList()
        # No instance is at hand when a model file is opened, or when a learner builds its critic.
        if lazy_tensors(module):
            self._try(_made_up_graph(self._schema), "fails on the made-up graph that sizes its lazy layers")
        make_trainable(module)

    def try_on(self, graph: Graph) -> None:
        """Run the module on an instance's graph, and raise an InputError if it does not work."""
        live_features = {
            node_type: np.zeros((len(graph.nodes[node_type]), count), np.float32)
            for node_type, count in self._live_counts.items()
        }
        self._try(with_live_features(graph, live_features), "fails on a batch of graphs")

    def _try(self, graph: Graph, failure: str) -> None:
        with blaming(self._where, failure), evaluating(self):
            self(collate(self._schema, [graph, graph]))

    def forward(self, data: HeteroData) -> dict[str, Tensor]:
        """Return the embeddings, [nodes, width] for each node type, in the order of the schema."""
        output = self.module(self._as_the_module_sees(data))
        if not isinstance(output, Mapping):
            cause = f"returns {type(output).__name__}, not a dict of embeddings by node type"
            raise InputError(cause, self._where)
        for node_type in self._schema.nodes:
            embeddings, x = output.get(node_type), data[node_type].x
            if embeddings is None:
                cause = f"gives no embeddings for the node type '{node_type}'"
                raise InputError(
                    f"{cause} (PyG's layers leave out a type that no edge leads to)", self._where
                )
            what = f"the embeddings of '{node_type}' [nodes, settings.width]"
            require_shape(embeddings, (len(x), self._width), what, self._where)
            if embeddings.dtype != x.dtype:
                raise InputError(f"gives {embeddings.dtype} for {what}, not {x.dtype}", self._where)
        return {node_type: output[node_type] for node_type in self._schema.nodes}

    def embeddings_and_tails(self, data: HeteroData) -> tuple[dict[str, Tensor], None]:
        """Return the embeddings, and None for the tails that only a scan has."""
        return self(data), None

    def _as_the_module_sees(self, data: HeteroData) -> HeteroData:
        """Apply the ablations to a copy, which the module may change without harm to a rollout's graphs."""
        data = data.clone()
        for node_type in self._schema.nodes:
            data[node_type].x = self._without_hidden(node_type, data[node_type].x)
        for edge_type in self._schema.edges:
            edges = data[edge_type]
            edges.edge_attr = self._without_hidden(edge_type, edges.edge_attr)
            if edge_type in self._dropped:
                edges.update({key: x[:, :0] if key == "edge_index" else x[:0] for key, x in edges.items()})
        return data


def _made_up_graph(schema: Schema) -> Graph:
    """Return a graph in which each edge type is a chain within its node type, or else pairs its two types."""
    nodes = np.arange(_MADE_UP_NODES)
    edges = {}
    for edge_type, count in schema.edges.items():
        source_type, _, target_type = edge_type
        pairs = np.stack([nodes[:-1], nodes[1:]] if source_type == target_type else [nodes, nodes])
        edges[edge_type] = Edges(pairs, np.ones((pairs.shape[1], count), np.float32))
    features = {node_type: np.ones((len(nodes), n), np.float32) for node_type, n in schema.nodes.items()}
    return Graph(features, edges)


def build_encoder(schema: Schema, settings: NetworkSettings) -> Encoder | UserEncoder:
    """Build the encoder that `settings.encoder` names."""
    factory = module_factory(settings.encoder)
    return UserEncoder(schema, settings, factory) if factory else Encoder(schema, settings)
