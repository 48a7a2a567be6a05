"""The policy of one problem: a graph encoder, and a head for each role.

It is used in two stages. `encode` runs the encoder on a batch of graphs, and `score` then runs a head on
any number of decisions that are made on those graphs.

A role's `agent` is the node type that makes its decisions, or None. In a `Decisions`, `role` is an index into
the schema's roles, `agent` [D] is each acting node, and `offsets` groups the candidates by decision. A
`HeadOutput` has the `logits` [C], the `mean` and `log_std` [C] of continuous actions, and the critic's
`state_value` [D].
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from graphsched.core.env import Decisions
from graphsched.core.errors import InputError
from graphsched.core.schema import Graph, Schema
from graphsched.nn.batch import collate, mean_embeddings
from graphsched.nn.decisions import decision_tensors, select_decisions
from graphsched.nn.encoders.user_encoder import UserEncoder, build_encoder
from graphsched.nn.fast.graphs import NodeOffsets, node_offsets_of
from graphsched.nn.fast.head import Scorer
from graphsched.nn.heads.build import build_head
from graphsched.nn.heads.head import EmbeddingCache, HeadOutput, run_head
from graphsched.nn.segments import Segments
from graphsched.nn.settings import NetworkSettings


class Encoding(NamedTuple):
    """A batch of graphs after the encoder."""

    node_offsets: NodeOffsets
    """Where each graph's nodes begin in the caches."""
    caches: list[list[EmbeddingCache]]
    """The projected embeddings for each head, in the layout of `Policy.role_heads`."""


class Policy(nn.Module):
    """An encoder with the heads of all roles.

    Args:
        schema: The problem's schema.
        settings: The shape of the network.
        agents: For each node type whose agents have a head each, the number of agents. It is empty if the
            heads are shared.

    Attributes:
        role_heads: For each role, its one shared head, or a head for each agent.
        heads: The same heads as a module, which registers their weights.
    """

    def __init__(self, schema: Schema, settings: NetworkSettings, agents: Mapping[str, int]) -> None:
        super().__init__()
        self.schema = schema
        self.settings = settings
        self.agents = dict(agents)
        self.encoder = build_encoder(schema, settings)
        self.role_heads = [
            [build_head(schema, role, settings) for _ in range(self.agents.get(role.agent or "", 1))]
            for role in schema.roles
        ]
        self.heads = nn.ModuleList(nn.ModuleList(heads) for heads in self.role_heads)

    @classmethod
    def for_graph(cls, schema: Schema, settings: NetworkSettings, graph: Graph) -> "Policy":
        """Build a policy. If its heads are per agent, it has as many as `graph` has agents.

        Raises:
            InputError: If a user's encoder does not work on `graph`, or a user's head does not work.
        """
        agent_types = [role.agent for role in schema.roles if role.agent and settings.heads == "per-agent"]
        policy = cls(schema, settings, {node_type: len(graph.nodes[node_type]) for node_type in agent_types})
        if isinstance(policy.encoder, UserEncoder):
            policy.encoder.try_on(graph)
        return policy

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return next(self.parameters()).device

    def tensor(self, array: np.ndarray) -> Tensor:
        """Return an array as a tensor on the policy's device."""
        return torch.from_numpy(array).to(self.device)

    def embedding_parameters(self) -> list[nn.Parameter]:
        """Return the weights that `encode` uses: the encoder's, and the heads' maps of its embeddings."""
        maps = [each for heads in self.role_heads for head in heads for each in head.embedding_maps()]
        return [weight for module in (self.encoder, *maps) for weight in module.parameters()]

    def encode(self, graphs: Sequence[Graph]) -> Encoding:
        """Run the encoder on a batch of graphs, and project its embeddings for every head.

        Raises:
            InputError: If the heads are per agent, and a graph has another number of agents.
        """
        node_offsets = node_offsets_of(graphs)
        for node_type, count in self.agents.items():
            if other_counts := set(np.diff(node_offsets[node_type]).tolist()) - {count}:
                cause = f"the model has per-agent heads for {count} of '{node_type}'"
                raise InputError(f"{cause}, but the instance has {min(other_counts)}")
        embeddings, tails = self.embeddings_and_tails(graphs)
        return self.project(embeddings, node_offsets, tails)

    def encode_for_acting(self, graphs: Sequence[Graph]) -> Encoding:
        """Do as `encode` without gradients, after putting the policy in eval mode.

        Dropout is then off, and BatchNorm uses its running statistics.
        """
        with torch.inference_mode():
            return self.eval().encode(graphs)

    def reads_live_edges(self, role_index: int) -> bool:
        """Return whether the heads of a role read live edges. `hop` is their convolution over those."""
        return self.role_heads[role_index][0].hop is not None

    def compiled_heads(self, encoding: Encoding, with_critic: bool) -> list[Scorer]:
        """Return each role's head in its form for acting. Per-agent heads and GPUs have none."""
        if self.agents or self.device.type != "cpu":
            return []
        return [
            head.compiled(cache, encoding.node_offsets, with_critic)
            for (head,), (cache,) in zip(self.role_heads, encoding.caches, strict=True)
        ]

    def score_for_acting(
        self, encoding: Encoding, decisions: Decisions, graph_index: np.ndarray, with_critic: bool
    ) -> list[np.ndarray]:
        """Do as `score` without gradients, and return the fields of the head's output as NumPy arrays."""
        with torch.inference_mode():
            output, _ = self.score(encoding, decisions, graph_index, with_critic)
            return [field.detach().cpu().numpy() for field in output]

    def embeddings_and_tails(self, graphs: Sequence[Graph]) -> tuple[dict[str, Tensor], Tensor | None]:
        """Run the encoder alone. Return [nodes, width] by node type, and the tails if it has scans."""
        data, device = collate(self.schema, graphs), self.device  # One PyG `HeteroData` for the whole batch.
        return self.encoder.embeddings_and_tails(data if device.type == "cpu" else data.to(device))

    def project(
        self, embeddings: Mapping[str, Tensor], node_offsets: NodeOffsets, tails: Tensor | None = None
    ) -> Encoding:
        """Project node embeddings, [nodes, width] by node type, and a scan's tails, for every head."""
        # [graphs, node types * width]: each graph's mean embedding of each node type.
        graph_embeddings = mean_embeddings(embeddings, node_offsets)
        caches = [
            [head.cache_embeddings(embeddings, graph_embeddings, tails) for head in heads]
            for heads in self.role_heads
        ]
        return Encoding(node_offsets, caches)

    def score(
        self, encoding: Encoding, decisions: Decisions, graph_index: np.ndarray, with_critic: bool
    ) -> tuple[HeadOutput, Segments]:
        """Run the head of a role on some of its decisions.

        Args:
            encoding: The graphs that the decisions are made on.
            decisions: D decisions of one role.
            graph_index: int64 [D]: each decision's graph, as a position in the encoding.
            with_critic: Whether to estimate the state values too.

        Returns:
            The head's output, and the segments that group its candidates by decision.
        """
        if len(self.role_heads[decisions.role]) == 1:
            return self._run_head(0, encoding, decisions, graph_index, with_critic)
        output = self._score_per_agent(encoding, decisions, graph_index, with_critic)
        return output, Segments.from_sizes(np.diff(decisions.offsets), self.device)

    def _run_head(
        self, index: int, encoding: Encoding, decisions: Decisions, graph_index: np.ndarray, with_critic: bool
    ) -> tuple[HeadOutput, Segments]:
        """Run the head that has this index among those of the decisions' role."""
        head, cache = self.role_heads[decisions.role][index], encoding.caches[decisions.role][index]
        tensors = decision_tensors(head.role, encoding.node_offsets, decisions, graph_index, self.device)
        return run_head(head, cache, tensors, with_critic), tensors.segments

    def _score_per_agent(
        self, encoding: Encoding, decisions: Decisions, graph_index: np.ndarray, with_critic: bool
    ) -> HeadOutput:
        """Run each agent's head on that agent's decisions, and put the outputs back in their first order."""
        outputs, decision_rows, candidate_rows = [], [], []
        for agent in np.unique(decisions.agent):
            rows = np.flatnonzero(decisions.agent == agent)
            own_decisions, candidates = select_decisions(decisions, rows)
            output, _ = self._run_head(agent, encoding, own_decisions, graph_index[rows], with_critic)
            outputs.append(output)
            decision_rows.append(rows)
            candidate_rows.append(candidates)
        decision_order = self.tensor(np.argsort(np.concatenate(decision_rows)))
        candidate_order = self.tensor(np.argsort(np.concatenate(candidate_rows)))
        return HeadOutput(
            logits=_concatenate_in_order([output.logits for output in outputs], candidate_order),
            mean=_concatenate_in_order([output.mean for output in outputs], candidate_order),
            log_std=_concatenate_in_order([output.log_std for output in outputs], candidate_order),
            state_value=_concatenate_in_order([output.state_value for output in outputs], decision_order),
        )


def _concatenate_in_order(parts: list[Tensor], order: Tensor) -> Tensor:
    """Concatenate and permute one field of the heads' outputs, unless they left it empty."""
    whole = torch.cat(parts)
    return whole[order] if len(whole) else whole
