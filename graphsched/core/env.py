"""The environment protocol: many episodes, stepped in lockstep, as arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

MISFIT = "the environment's decisions do not fit its schema or its graph; check_conformance tells how"


class LiveEdges(NamedTuple):
    """The E edges of a role's `Relation` into the C candidates of some decisions."""

    offsets: np.ndarray
    """int64 [C + 1]: candidate c receives the edges offsets[c] to offsets[c + 1], which may be none."""
    source: np.ndarray
    """int64 [E]"""
    weight: np.ndarray
    """float32 [E]: multiplies the edge's message. A candidate's should add up to about 1 at most."""
    features: np.ndarray
    """float32 [E, Relation.features]"""


class Decisions(NamedTuple):
    """The D pending decisions of one role, with their C feasible candidates laid end to end.

    A masked candidate is simply absent, so its probability is exactly 0 and costs nothing to score.
    Every decision has at least one candidate. Nodes are counted within their type and instance.
    """

    role: int
    """Position in `Schema.roles`."""
    episode: np.ndarray
    """int64 [D]"""
    stream: np.ndarray
    """int64 [D]: whose rewards this decision earns; see `Env.stream_episode`."""
    agent: np.ndarray
    """int64 [D]: the acting node, or 0 if the role has none."""
    context: np.ndarray
    """float32 [D, Role.context]"""
    state: np.ndarray
    """float32 [D, Schema.state], for critics only."""
    offsets: np.ndarray
    """int64 [D + 1]: decision d owns candidates offsets[d] to offsets[d + 1]."""
    nodes: np.ndarray
    """int64 [C, len(Role.candidate)]"""
    features: np.ndarray
    """float32 [C, Role.features]"""
    edges: LiveEdges | None = None
    """An environment leaves this out. A player that needs them asks `RelationalEnv.live_edges`."""


class Actions(NamedTuple):
    """The answer to one `Decisions`."""

    choice: np.ndarray
    """int64 [D]: the chosen candidate, counted within its decision. Unused by "values" roles."""
    value: np.ndarray
    """float32 [C]: a real number for each candidate, which the environment maps to its own range.
    A "choice+value" role reads the chosen candidate's; for a "choice" role it is empty."""


class Outcome(NamedTuple):
    reward: np.ndarray
    """float64 [streams]: goes to each stream's latest decision, however long ago that was."""
    discount: np.ndarray
    """float64 [episodes]: the weight of all that follows this step; 0 on an episode's last step.
    An episode that stops offering decisions without a 0 was truncated, and is bootstrapped."""


class Env(Protocol):
    """`repeats` episodes of each instance: episode e plays instance e // repeats."""

    stream_episode: np.ndarray
    """int64 [streams]: the episode of each reward stream. A team has one stream an episode; agents
    with rewards of their own have one each. A stream has at most one decision in a step."""
    lengths: np.ndarray
    """int64 [episodes]: about how many steps each will take, to space out encoder refreshes."""

    def observe(self) -> Sequence[Decisions]:
        """One entry for each role that has decisions pending; empty once every episode has ended.

        The arrays stay valid after later steps.
        """

    def step(self, actions: Sequence[Actions]) -> Outcome:
        """Apply one `Actions` for each entry of the last `observe`, in the same order."""

    def live(self, episode: int) -> Mapping[str, np.ndarray]:
        """float32 [nodes, features] for each node type in `Schema.live`."""

    def objectives(self) -> np.ndarray:
        """float64 [episodes], once they have ended. Lower is better."""

    def solution(self, episode: int) -> Any:
        """The solution of an episode that has ended."""


class RelationalEnv(Env, Protocol):
    def live_edges(self, decisions: Decisions) -> LiveEdges:
        """Into the candidates of an entry of the last `observe`, whose role has a relation."""
