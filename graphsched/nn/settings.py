"""The shape of a network. Importing this does not import torch."""

import re
from typing import Literal

import numpy as np
from pydantic import Field, field_validator, model_validator

from graphsched.core.errors import InputError, unknown
from graphsched.core.registry import encoder_names
from graphsched.core.schema import EdgeType, Role, Schema
from graphsched.core.settings import Settings

LAYER_KEYS = ("encoder", "depth", "width", "attention_heads", "aggregation", "weights")
"""The settings that networks must have in common to share their layers."""


class NetworkSettings(Settings):
    encoder: str = "gin"
    """The message-passing layer. "none" keeps every feature and passes no messages."""
    depth: int = Field(default=2, ge=0, le=64)
    """Encoder layers."""
    width: int = Field(default=32, ge=1, le=4096)
    """Size of a node embedding."""
    attention_heads: int = Field(default=2, ge=1)
    """For "gat" and "transformer"; must divide the width."""
    aggregation: Literal["mean", "sum", "max"] = "mean"
    """For "gin" and "sage". A mean keeps its scale when a task has a thousand parents."""
    quiet_start: bool = False
    """Messages start at 0, so that training begins with the very network that "none" has for the seed."""
    weights: Literal["by-type", "shared"] = "by-type"
    """A layer has weights for each node and edge type, or one set that fits any problem."""
    drop_edges: tuple[str, ...] = ()
    """Edge types that carry no messages, each as its relation or as source/relation/target."""
    message_width: int = Field(default=16, ge=0, le=4096)
    """Size of a message along a live edge, where the problem has those; with 0 they carry none."""
    refresh: str = "never"
    """When live state is written to the nodes and encoded again: "never", "always", "every-K"
    decisions, or "N-times" an episode."""
    head_width: int = Field(default=48, ge=2, le=4096)
    """Hidden size of the actor and critic heads."""
    heads: Literal["shared", "per-agent"] = "shared"
    """One actor and critic for each role, or for each acting node."""

    @field_validator("encoder")
    @classmethod
    def _known_encoder(cls, value: str) -> str:
        if value not in encoder_names():
            raise ValueError(unknown("encoder", value, encoder_names()))
        return value

    @field_validator("refresh")
    @classmethod
    def _known_refresh(cls, value: str) -> str:
        if not re.fullmatch(r"never|always|every-[1-9]\d*|[1-9]\d*-times", value):
            raise ValueError(f"'{value}' is none of never, always, every-K (every-8) or N-times (4-times)")
        return value

    @model_validator(mode="after")
    def _heads_divide_width(self) -> "NetworkSettings":
        if self.encoder in ("gat", "transformer") and self.width % self.attention_heads:
            raise ValueError(
                f"width {self.width} is not a multiple of attention_heads {self.attention_heads}"
            )
        return self

    def kept_edges(self, schema: Schema) -> dict[EdgeType, int]:
        """The edge types that carry messages, with their feature counts."""
        names = {kind: (kind[1], "/".join(kind)) for kind in schema.edges}
        live = [role.relation.name for role in schema.roles if role.relation]
        known = list(dict.fromkeys([*(name for own in names.values() for name in own), *live]))
        for name in self.drop_edges:
            if name not in known:
                raise InputError(unknown("edge type", name, known), None, "network.drop_edges")
        dropped = set(known if self.encoder == "none" else self.drop_edges)
        return {kind: count for kind, count in schema.edges.items() if dropped.isdisjoint(names[kind])}

    def keeps_live_edges(self, role: Role) -> bool:
        passes = self.encoder != "none" and self.message_width > 0
        return passes and role.relation is not None and role.relation.name not in self.drop_edges

    def refresh_periods(self, lengths: np.ndarray) -> np.ndarray:
        """Steps between encoder passes, for episodes of these lengths. Not for "never"."""
        if self.refresh.endswith("-times"):
            return np.maximum(lengths / int(self.refresh.removesuffix("-times")), 1.0)
        return np.full(
            len(lengths), 1.0 if self.refresh == "always" else float(self.refresh[len("every-") :])
        )
