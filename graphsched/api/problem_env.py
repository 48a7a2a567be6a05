"""The Gymnasium environment that `make_env` returns. Importing this needs Gymnasium, but not torch."""

import functools
from typing import TYPE_CHECKING

from gymnasium.envs.registration import EnvSpec

from graphsched.envs.episodes import EnvSetup
from graphsched.envs.layout import Layout
from graphsched.envs.masked import MaskedEnv

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

__all__ = ["ProblemEnv"]


class ProblemEnv(MaskedEnv):
    """A problem as a Gymnasium environment with an action mask, which also gives its graph to PyG.

    `graphsched.make_env` makes one. See docs/environments.md for its observations, actions and rewards.
    """

    def graph(self) -> "HeteroData":
        """Return the present graph, with exactly the node types and edge types of the problem's schema.

        Returns:
            A new `HeteroData`. A node type's `x` has its fixed features, and then its live ones. Its `n_id`
            has the numbers by which `info["nodes"]` names the nodes, since a graph that follows the state
            loses some. An edge type has `edge_index` and `edge_attr`.
        """
        import torch

        from graphsched.nn.batch import collate

        graph, node_ids = self._episode.graph()
        data = collate(self._setup.schema, [graph])
        for node_type, ids in node_ids.items():
            nodes = data[node_type]
            del nodes.batch, nodes.ptr  # PyG's loaders add their own.
            nodes.n_id = torch.tensor(ids)
        return data


def with_spec(setup: EnvSetup, layout: Layout, sparse_reward: bool, render_mode: str | None) -> ProblemEnv:
    """Return an environment with a `spec`, from which Gymnasium makes others like it."""
    make = functools.partial(ProblemEnv, setup, layout, sparse_reward=sparse_reward)
    env = make(render_mode=render_mode)
    env.spec = EnvSpec("graphsched/Problem-v0", make, kwargs={"render_mode": render_mode})
    return env
