"""The settings of a network: a recipe's `[network]` table. Importing this does not import torch."""

import re
from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from graphsched.core.errors import InputError, unknown
from graphsched.core.features import columns_of
from graphsched.core.registry.networks import DEFAULT_HEAD, encoder_names, head_names
from graphsched.core.schema import EdgeType, Role, Schema
from graphsched.core.settings import Settings

DEVICE_PATTERN = r"^(cpu|cuda(:\d+)?)$"
"""The names of the devices on which a network can run."""
LAYER_KEYS = ("encoder", "depth", "scans", "width", "attention_heads", "aggregation", "weights")
"""The settings that networks must have in common to share their encoder layers."""


class NetworkSettings(Settings):
    """The shape of the encoder and the heads, and how often the encoder runs."""

    encoder: str = "gin"
    """The graph convolution: "gin", "gat", "sage", "transformer", or one that a user has registered. "scan"
    learns longest paths along the schema's acyclic edges. "none" keeps every feature and passes no
    messages."""
    depth: int = Field(default=2, ge=0, le=64)
    """The number of encoder layers."""
    scans: int = Field(default=1, ge=1, le=64)
    """How many of the "scan" encoder's layers are scans. They come first, and the rest are GIN layers."""
    distance_attention: bool = False
    """Whether in a scan each node also attends to those that reach the same resource at about its time."""
    pooled_exchange: bool = False
    """Whether every node reads the mean and the maximum of each node type before the last layer."""
    width: int = Field(default=32, ge=1, le=4096)
    """The size of a node embedding."""
    attention_heads: int = Field(default=2, ge=1)
    """The number of attention heads of "gat" and "transformer". It must divide the width."""
    aggregation: Literal["mean", "sum", "max", "mean-max-degree"] = "mean"
    """How GIN and "sage" combine messages. A mean keeps its scale when a node has many neighbours.
    "mean-max-degree" is a learned mix of the mean, the maximum and the logarithm of the degree."""
    quiet_start: bool = False
    """Start all messages at 0, so that training begins with the network that "none" has for the same seed."""
    weights: Literal["by-type", "shared"] = "by-type"
    """Whether a layer has weights for each node and edge type, or one shared set that fits any problem."""
    drop_edges: tuple[str, ...] = ()
    """The edge types that carry no messages, each named by its relation or as source/relation/target."""
    message_width: int = Field(default=16, ge=0, le=4096)
    """The size of a message along a live edge, if the problem has those. With 0 they carry none."""
    control_reads_expert_edges: bool = True
    """Whether "none" gets the expert features of live edges, without the embeddings of their sources. They
    are made by hand, so a control that lacked them would credit them to message passing."""
    refresh: str = "never"
    """When the graph is brought up to date and encoded again: "never", "always" (at each step), "every-K"
    (every K steps), or "N-times" (N times an episode)."""
    head: str = DEFAULT_HEAD
    """What scores a decision's candidates: "mlp", or a head that a user has registered."""
    head_width: int = Field(default=48, ge=2, le=4096)
    """The hidden size of the actor and critic heads."""
    heads: Literal["shared", "per-agent"] = "shared"
    """Whether there is one actor and critic for each role, or one for each acting node."""

    @field_validator("encoder", "head")
    @classmethod
    def _known_name(cls, value: str, info: ValidationInfo) -> str:
        kind, names = ("head", head_names()) if info.field_name == "head" else ("encoder", encoder_names())
        if value not in names:
            raise ValueError(f"{unknown(kind, value, names)} (your own must be registered or installed)")
        return value

    @field_validator("refresh")
    @classmethod
    def _known_refresh(cls, value: str) -> str:
        if not re.fullmatch(r"never|always|every-[1-9]\d*|[1-9]\d*-times", value):
            raise ValueError(f"'{value}' is none of never, always, every-K (every-8) or N-times (4-times)")
        return value

    @field_validator("control_reads_expert_edges")
    @classmethod
    def _only_for_the_control(cls, value: bool, info: ValidationInfo) -> bool:
        """Keep the default under any other encoder, so that equal networks have equal settings."""
        return value or info.data.get("encoder") != "none"

    @model_validator(mode="after")
    def _heads_divide_width(self) -> "NetworkSettings":
        if self.encoder in ("gat", "transformer") and self.width % self.attention_heads:
            raise ValueError(
                f"width {self.width} is not a multiple of attention_heads {self.attention_heads}"
            )
        return self

    def kept_edges(self, schema: Schema) -> dict[EdgeType, int]:
        """Return the schema's edge types that carry messages, with their feature counts.

        Raises:
            InputError: If `drop_edges` names neither an edge type nor a type of live edge.
        """
        # The type ("job", "has", "operation") goes by "has" and by "job/has/operation".
        names_of_type = {edge_type: (edge_type[1], "/".join(edge_type)) for edge_type in schema.edges}
        static_names = [name for names in names_of_type.values() for name in names]
        # A role's `relation` is the type of its live edges, or None.
        live_names = [role.relation.name for role in schema.roles if role.relation]
        known_names = list(dict.fromkeys(static_names + live_names))
        for name in self.drop_edges:
            if name not in known_names:
                raise InputError(unknown("edge type", name, known_names), None, "network.drop_edges")
        dropped = set(known_names if self.encoder == "none" else self.drop_edges)
        return {
            edge_type: feature_count
            for edge_type, feature_count in schema.edges.items()
            if dropped.isdisjoint(names_of_type[edge_type])
        }

    def keeps_live_edges(self, schema: Schema, role: Role) -> bool:
        """Return whether the role has live edges, and its head reads them."""
        relation = role.relation
        if relation is None or self.message_width == 0 or relation.name in self.drop_edges:
            return False
        if self.encoder != "none":
            return True
        # `columns_of` lists the edges' features, and `visible` is False for those hidden from this model.
        is_expert = np.array([column.tier == "expert" for column in columns_of(relation.features)], bool)
        has_expert_features = (is_expert & schema.visible(relation.name, relation.features)).any()
        return self.control_reads_expert_edges and bool(has_expert_features)

    def scan_count(self, schema: Schema) -> int:
        """Return how many of the encoder's layers are scans.

        Raises:
            InputError: If the encoder is "scan", and the schema marks no edge type as acyclic, or there is
                no layer left to share.
        """
        if self.encoder != "scan":
            return 0
        if schema.dag is None:
            raise InputError("scan needs an acyclic edge type, and there is none", None, "network.encoder")
        if self.weights == "shared" and self.scans >= self.depth:
            raise InputError(
                "scans are never shared, so depth must be more than scans", None, "network.weights"
            )
        return min(self.scans, self.depth)

    def live_counts(self, schema: Schema) -> Mapping[str, int]:
        """Return, by node type, the number of live features that the encoder reads after the nodes' own."""
        return {} if self.refresh == "never" else schema.live

    def follows_state(self, schema: Schema) -> bool:
        """Return whether a refresh takes a new graph from the environment, rather than only live features."""
        # `schema.follows_state` says that the problem's environment can give such graphs.
        return schema.follows_state and self.refresh != "never"

    def refresh_periods(self, episode_lengths: np.ndarray) -> np.ndarray:
        """Return each episode's steps between encoder passes, as floats. `refresh` must not be "never"."""
        if self.refresh.endswith("-times"):
            return np.maximum(episode_lengths / int(self.refresh.removesuffix("-times")), 1.0)
        period = 1.0 if self.refresh == "always" else float(self.refresh.removeprefix("every-"))
        return np.full(len(episode_lengths), period)
