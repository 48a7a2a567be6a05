"""Build the head that the setting `network.head` names. A user's is tried on made-up decisions at once."""

import numpy as np
import torch

from graphsched.core.env import Decisions, LiveEdges
from graphsched.core.errors import InputError
from graphsched.core.registry.networks import DEFAULT_HEAD, added_head
from graphsched.core.schema import Role, Schema
from graphsched.nn.decisions import DecisionTensors, decision_tensors
from graphsched.nn.encoders.scan import CHANNELS
from graphsched.nn.heads.head import Head, run_head
from graphsched.nn.heads.mlp import MlpHead
from graphsched.nn.settings import NetworkSettings
from graphsched.nn.user_modules import blaming, evaluating, make_trainable

_MADE_UP_OFFSETS = (0, 3, 5)
"""Two decisions, with three candidates and with two."""
_MADE_UP_NODES = _MADE_UP_OFFSETS[-1]
"""They are made on one graph, which has a node of each type for each candidate."""


def build_head(schema: Schema, role: Role, settings: NetworkSettings) -> Head:
    """Build the head of one role.

    Raises:
        InputError: If a user's head cannot be built, fails on small decisions, or gives a wrong shape.
    """
    if settings.head == DEFAULT_HEAD:
        return MlpHead(schema, role, settings)
    factory, where = added_head(settings.head), f"head '{settings.head}'"
    with blaming(where, "cannot be built from (schema, role, settings)"):
        head = factory(schema, role, settings)
    if not isinstance(head, Head):
        raise InputError(f"its factory returns {type(head).__name__}, not a graphsched.nn.heads.Head", where)
    embeddings = {node_type: torch.ones(_MADE_UP_NODES, settings.width) for node_type in schema.nodes}
    graph_embeddings = torch.ones(1, len(schema.nodes) * settings.width)
    tails = torch.ones(_MADE_UP_NODES, CHANNELS) if settings.scan_count(schema) else None
    decisions = _made_up_decisions(schema, role, with_live_edges=head.hop is not None)
    with blaming(where, f"fails on made-up decisions of the role '{role.name}'"), evaluating(head):
        run_head(
            head, head.cache_embeddings(embeddings, graph_embeddings, tails), decisions, with_critic=True
        )
    make_trainable(head)
    return head


def _made_up_decisions(schema: Schema, role: Role, with_live_edges: bool) -> DecisionTensors:
    offsets, candidates = np.array(_MADE_UP_OFFSETS), np.arange(_MADE_UP_NODES)
    zeros = np.zeros(len(offsets) - 1, np.int64)

    def ones(*shape: int) -> np.ndarray:
        return np.ones(shape, np.float32)

    edges = None
    if with_live_edges and role.relation:
        count = len(candidates)  # One edge into each.
        edges = LiveEdges(np.arange(count + 1), candidates, ones(count), ones(count, role.relation.features))
    decisions = Decisions(
        role=schema.roles.index(role),
        episode=zeros,
        stream=zeros,
        agent=zeros,
        context=ones(len(zeros), role.context),
        state=ones(len(zeros), schema.state),
        offsets=offsets,
        nodes=candidates[:, None].repeat(len(role.candidate), axis=1),
        features=ones(len(candidates), role.features),
        edges=edges,
        clock=ones(len(candidates)) if schema.dag else None,
    )
    node_offsets = dict.fromkeys(schema.nodes, np.array([0, _MADE_UP_NODES]))
    return decision_tensors(role, node_offsets, decisions, zeros, torch.device("cpu"))
