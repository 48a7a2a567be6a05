"""What a problem's graph and decisions look like. Networks are built from this alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

EdgeType = tuple[str, str, str]


@dataclass(frozen=True)
class Relation:
    """A type of live edge: one that leads from a node to a candidate, and lasts for one decision."""

    name: str
    source: str
    """A node type."""
    features: int


@dataclass(frozen=True)
class Role:
    """One kind of decision."""

    name: str
    candidate: tuple[str, ...]
    """The node types that make up a candidate, such as ("task", "vm")."""
    features: int
    """Live features of each candidate."""
    context: int = 0
    """Live features of the decision as a whole."""
    agent: str | None = None
    """The type of the acting node, if there is one."""
    action: Literal["choice", "choice+value", "values"] = "choice"
    """Choose a candidate; choose one and a real number for it; or give a real number to every one."""
    relation: Relation | None = None
    """With one, the environment is a `RelationalEnv`."""


@dataclass(frozen=True)
class Schema:
    """Feature counts by node type and edge type, and the roles."""

    nodes: Mapping[str, int]
    edges: Mapping[EdgeType, int]
    roles: tuple[Role, ...]
    live: Mapping[str, int] = field(default_factory=dict)
    """Features that the environment writes to nodes at each refresh of the encoder."""
    state: int = 0
    """Live features of the whole episode, which only critics see."""
    version: int = 1
    """Rises when a feature changes its meaning, so that a stored model is never fed the wrong ones."""


class Edges(NamedTuple):
    pairs: np.ndarray
    """int64 [2, edges]: source and target, each counted within its node type."""
    features: np.ndarray
    """float32 [edges, features]"""

    @classmethod
    def of(cls, sources: ArrayLike, targets: ArrayLike, *features: ArrayLike) -> "Edges":
        """From columns of any type, each with an entry for every edge."""
        pairs = np.array([sources, targets], np.int64).reshape(2, -1)
        columns = np.array(features, np.float32).reshape(len(features), pairs.shape[1]).T
        return cls(pairs, np.ascontiguousarray(columns))

    def reversed(self) -> "Edges":
        return Edges(self.pairs[::-1], self.features)


@dataclass(frozen=True)
class Graph:
    """One instance in NumPy arrays. Every type of the schema is present, empty if need be."""

    nodes: Mapping[str, np.ndarray]
    """float32 [nodes, features] by node type."""
    edges: Mapping[EdgeType, Edges]
