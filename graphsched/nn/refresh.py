"""Keep the encoded graphs of running episodes up to date, as the setting `network.refresh` asks.

There are two ways. `InstanceGraphs` keeps each instance's nodes and edges, and a refresh only writes live
features to the nodes. `StateGraphs` takes a whole new graph from an environment whose graph follows the
state. Both have these attributes:

- `encoding`: the batch of graphs after the encoder, with its embeddings ready for the heads.
- `graph_of_episode`, int64 [episodes]: each running episode's position in that batch.
- `snapshot_of_episode`, int64 [episodes]: the position of the same graph in `snapshots()`, when learning.

A *period* here is an episode's number of steps between two refreshes. `pending` is the decisions that the
episodes are waiting for, with one `Decisions` for each role.
"""

from collections.abc import Sequence

import numpy as np
import torch

from graphsched.core.env import MISFIT, Decisions, Env, GraphBatch, GraphEnv
from graphsched.core.schema import Graph
from graphsched.nn.ablation import shuffle_edges
from graphsched.nn.batch import concatenate_batches, select_graphs, with_live_features
from graphsched.nn.fast.graphs import as_batch
from graphsched.nn.policy import Encoding, Policy
from graphsched.nn.segments import select_segments

_MAX_NODES = 2**32
"""More than any graph has, so that graph * _MAX_NODES + node sorts by graph and then by node."""


def _running_and_due(
    pending: Sequence[Decisions], step: int, periods: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the running episodes, and a mask of those that begin a new period, which may be fractional."""
    running = np.unique(np.concatenate([decisions.episode for decisions in pending]))
    return running, step // periods[running] > (step - 1) // periods[running]


class InstanceGraphs:
    """Graphs whose nodes and edges stay fixed. Each episode has its own, with its own live features.

    Args:
        policy: The policy whose encoder runs.
        env: An environment that has not been stepped.
        graphs: The graph of each of its instances.
        learning: Whether to keep every graph that is encoded.
    """

    def __init__(self, policy: Policy, env: Env, graphs: Sequence[Graph], learning: bool) -> None:
        self._policy = policy
        self._env = env
        self._graphs = graphs
        self._learning = learning
        episodes = np.arange(len(env.lengths))
        self._instance_of_episode = episodes // (len(episodes) // len(graphs))
        self._periods = policy.settings.refresh_periods(env.lengths)
        self._snapshots = self._live_graphs(episodes)
        self.graph_of_episode, self.snapshot_of_episode = episodes, episodes.copy()
        self.encoding = policy.encode_for_acting(self._snapshots)

    def snapshots(self) -> Sequence[Graph]:
        """Return the graphs that were encoded, with their live features."""
        return self._snapshots

    def renumber(self, decisions: Decisions) -> Decisions:
        """Return the decisions as they are, since these graphs have all their nodes."""
        return decisions

    def refresh(self, pending: Sequence[Decisions], step: int) -> None:
        """Encode again the episodes that are due at this step."""
        if step == 0:
            return
        running, is_due = _running_and_due(pending, step, self._periods)
        if len(due := running[is_due]):
            graphs = self._live_graphs(due)
            with torch.inference_mode():
                self._overwrite_caches(due, self._policy.encode(graphs))
            if self._learning:
                self.snapshot_of_episode[due] = len(self._snapshots) + np.arange(len(due))
                self._snapshots += graphs

    def _live_graphs(self, episodes: np.ndarray) -> list[Graph]:
        # `env.live` gives an episode's live features by node type, which are appended to the nodes' own.
        return [
            with_live_features(self._graphs[self._instance_of_episode[episode]], self._env.live(episode))
            for episode in episodes.tolist()
        ]

    def _overwrite_caches(self, episodes: np.ndarray, fresh: Encoding) -> None:
        """Copy these episodes' new embeddings into the caches in place, where compiled heads see them too."""
        policy = self._policy
        node_rows = {
            node_type: policy.tensor(select_segments(offsets, episodes)[0])
            for node_type, offsets in self.encoding.node_offsets.items()
        }
        # Each head has a cache, with rows for each `graph`, for the nodes of a `candidate`, for the acting
        # nodes (`agent`), for the `source` nodes of live edges, and for the `tails` of the scanned DAG. The
        # last three may be None. The role, its `relation` and `schema.dag` name their node types.
        for role_index, role in enumerate(policy.schema.roles):
            for old, new in zip(self.encoding.caches[role_index], fresh.caches[role_index], strict=True):
                old.graph[policy.tensor(episodes)] = new.graph
                for column, node_type in enumerate(role.candidate):
                    old.candidate[column][node_rows[node_type]] = new.candidate[column]
                if role.agent and old.agent is not None and new.agent is not None:
                    old.agent[node_rows[role.agent]] = new.agent
                if role.relation and old.source is not None and new.source is not None:
                    old.source[node_rows[role.relation.source]] = new.source
                if policy.schema.dag and old.tails is not None and new.tails is not None:
                    old.tails[node_rows[policy.schema.dag.node_type]] = new.tails


class StateGraphs:
    """Graphs that follow the state. All running episodes are encoded in one batch.

    Args:
        policy: The policy whose encoder runs.
        env: An environment that has not been stepped.
        learning: Whether to keep every graph that is encoded.
        shuffle_rng: If given, it shuffles the edges of each new graph.
    """

    encoding: Encoding
    _batch: GraphBatch
    """The graphs of `encoding`."""

    def __init__(
        self, policy: Policy, env: GraphEnv, learning: bool, shuffle_rng: np.random.Generator | None
    ) -> None:
        self._policy = policy.eval()
        self._env = env
        self._learning = learning
        self._shuffle_rng = shuffle_rng
        self._periods = policy.settings.refresh_periods(env.lengths)
        self._snapshots: list[GraphBatch] = []
        self._snapshot_count = 0
        self._node_keys: dict[str, np.ndarray] = {}
        self.graph_of_episode = np.zeros(len(env.lengths), np.int64)
        self.snapshot_of_episode = np.zeros(len(env.lengths), np.int64)

    def snapshots(self) -> Sequence[Graph]:
        """Return every graph that the environment gave."""
        return concatenate_batches(self._snapshots)

    def refresh(self, pending: Sequence[Decisions], step: int) -> None:
        """Fetch the graphs of the episodes that are due, and encode them along with the others' old ones."""
        running, is_due = _running_and_due(pending, step, self._periods)
        due, others = running[is_due], running[~is_due]
        if not len(due):
            return
        # Episodes in the same state share a graph, unless each one's edges are to be shuffled differently.
        first_equal = None if self._shuffle_rng else getattr(self._env, "first_equal_episode", None)
        episodes = due if first_equal is None else first_equal[due]
        distinct, graph_of_due = np.unique(episodes, return_inverse=True)
        # The graph of what is left to decide in each of those episodes.
        batch = self._env.graphs(distinct)
        if self._shuffle_rng:
            batch = shuffle_edges(batch, self._shuffle_rng)
        if self._learning:
            self.snapshot_of_episode[due] = self._snapshot_count + graph_of_due
            self._snapshot_count += len(distinct)
            self._snapshots.append(batch)
        if len(others):
            old_graphs = select_graphs(self._batch, self.graph_of_episode[others])
            batch = concatenate_batches([batch, as_batch(old_graphs)])
        self._batch = batch
        self.graph_of_episode[due] = graph_of_due
        self.graph_of_episode[others] = len(distinct) + np.arange(len(others))
        # For a type that has lost nodes, `node_ids` gives the numbers that the rest have in the instance.
        # `offsets` groups them by graph.
        self._node_keys = {
            node_type: np.arange(len(batch)).repeat(np.diff(batch.offsets[node_type])) * _MAX_NODES + ids
            for node_type, ids in batch.node_ids.items()
        }
        with torch.inference_mode():
            self.encoding = self._policy.encode(batch)

    def renumber(self, decisions: Decisions) -> Decisions:
        """Number the nodes of candidates and live edges as their encoded graph does, which has lost some."""
        role = self._policy.schema.roles[decisions.role]
        graph_of_candidate = self.graph_of_episode[decisions.episode].repeat(np.diff(decisions.offsets))
        columns = [
            self._positions(node_type, graph_of_candidate, nodes)
            for node_type, nodes in zip(role.candidate, decisions.nodes.T, strict=True)
        ]
        edges = decisions.edges
        if edges and role.relation:
            graph_of_edge = graph_of_candidate.repeat(np.diff(edges.offsets))
            edges = edges._replace(source=self._positions(role.relation.source, graph_of_edge, edges.source))
        return decisions._replace(nodes=np.stack(columns, axis=1), edges=edges)

    def _positions(self, node_type: str, graph: np.ndarray, node_ids: np.ndarray) -> np.ndarray:
        """Find nodes, given by their indices in the instance, within the encoded graphs."""
        if node_type not in self._node_keys:
            return node_ids
        keys, wanted = self._node_keys[node_type], graph * _MAX_NODES + node_ids
        rows = np.searchsorted(keys, wanted)
        if (rows == len(keys)).any() or (keys[rows] != wanted).any():
            raise ValueError(MISFIT)  # The environment named a node that its graph no longer has.
        return rows - self._batch.offsets[node_type][graph]
