"""One episode of any problem, played one decision at a time.

A problem's own `Env` steps many episodes, and may ask several agents at once. Such a *round* comes from
`observe` as one `Decisions` for each role, whose rows are single decisions, and `step` takes one `Actions`
for each of those. A decision has C candidates, each a tuple of nodes with live features.

An `Env` may also have a method `extra_observations(episode)`, which returns more vectors by name for the
Gymnasium observation, such as each task's carbon.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np

from graphsched.core.env import Actions, Decisions, GraphEnv
from graphsched.core.problem import Problem
from graphsched.core.schema import Edges, Graph, Role, Schema
from graphsched.core.settings import Settings
from graphsched.io.sizes import Size


@dataclass(frozen=True, eq=False, kw_only=True)
class EnvSetup:
    """What all episodes of an environment have in common. It never changes, so copies share it."""

    problem: Problem[Any, Any]
    """The problem, as the chosen tier of features sees it."""
    schema: Schema
    """Its schema, in which the features outside that tier are hidden."""
    env_settings: Settings
    instance: Any = None
    """The instance of every episode, if there is no `size`."""
    size: Size | None = None
    """The size of a new instance for each episode."""
    generator_settings: Settings | None = None
    options: Settings | None = None
    """The options of `Problem.read` to apply to each generated instance, if there are any."""

    def draw_instance(self, rng: np.random.Generator, largest: bool = False) -> Any:
        """Return the next episode's instance. With `largest`, each count is at the top of its range."""
        if self.size is None:
            return self.instance
        a_range, b_range = self.size
        a, b = (a_range[1], b_range[1] if b_range else None) if largest else self.size.draw(rng)
        instance = self.problem.generate(a, b, rng, self.generator_settings)
        return instance if self.options is None else self.problem.read(instance, self.options)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class Decision(NamedTuple):
    """One pending decision. The features that the schema hides are 0."""

    role: Role
    agent: int
    """The acting node, or 0 if the role has none."""
    context: np.ndarray
    """float32 [Role.context]"""
    nodes: np.ndarray
    """int64 [C, len(Role.candidate)]"""
    features: np.ndarray
    """float32 [C, Role.features]"""


class Choice(NamedTuple):
    """The answer to one decision."""

    candidate: int
    """The position of the chosen candidate."""
    values: np.ndarray
    """float32 [C]: the continuous actions, or empty if the role takes none."""


class Episode:
    """An episode that can be copied and pickled at any point.

    The arrays of a compiled environment cannot be: they lie in Numba's lists, or are views of one another. So
    a copy starts a new environment from the same seed, and makes the same choices again.

    Args:
        setup: The problem and its settings.
        instance: The instance to play.
        seed: The seed of the environment's own randomness.
        choices: The answers to the first decisions.

    Attributes:
        env: The problem's environment, in which this is the only episode.
        choices: The answers so far.
        decision: The pending decision, or None once the episode has ended.
        is_truncated: Whether it has ended without a discount of 0.
    """

    def __init__(self, setup: EnvSetup, instance: Any, seed: int, choices: Iterable[Choice] = ()) -> None:
        self.setup, self.instance, self._seed = setup, instance, seed
        self.env = setup.problem.env([instance], 1, np.random.default_rng(seed), setup.env_settings)
        self.choices: list[Choice] = []
        self.is_truncated = False
        self._begin_round()
        for choice in choices:
            self.choose(choice)

    def __reduce__(self) -> tuple[type["Episode"], tuple[Any, ...]]:
        return Episode, (self.setup, self.instance, self._seed, self.choices)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Episode":
        # An instance is immutable, and sharing it keeps what is cached about it.
        return Episode(self.setup, self.instance, self._seed, self.choices)

    def _begin_round(self) -> None:
        self._pending = self.env.observe()
        self._round = [self._row_of(each, row) for each in self._pending for row in range(len(each.episode))]
        self._round_start = len(self.choices)
        self.decision: Decision | None = self._round[0] if self._round else None

    def _row_of(self, decisions: Decisions, row: int) -> Decision:
        role, candidates = self.setup.schema.roles[decisions.role], slice(*decisions.offsets[row : row + 2])
        return Decision(
            role=role,
            agent=int(decisions.agent[row]),
            context=self._visible(decisions.context[row], role.name, role.context),
            nodes=decisions.nodes[candidates],
            features=self._visible(decisions.features[candidates], role.name, role.features),
        )

    def _visible(self, array: np.ndarray, owner: str, features: int) -> np.ndarray:
        """Return an array of features with 0 in the columns that the schema hides."""
        schema = self.setup.schema
        return array * schema.visible(owner, features) if schema.hidden else array

    def choose(self, choice: Choice) -> float:
        """Answer the pending decision, and return the reward of all agents together.

        A round takes effect with its last answer, so the reward is 0 before that.
        """
        self.choices.append(choice)
        answers = self.choices[self._round_start :]
        if len(answers) < len(self._round):
            self.decision = self._round[len(answers)]
            return 0.0
        actions = []
        for decisions in self._pending:
            count = len(decisions.episode)
            candidates, values = zip(*answers[:count], strict=True)
            actions.append(Actions(np.array(candidates, np.int64), np.concatenate(values)))
            del answers[:count]
        reward, discount = self.env.step(actions)
        self._begin_round()
        self.is_truncated = self.decision is None and bool(discount[0] > 0)
        return float(reward.sum())

    def extra_observations(self) -> dict[str, np.ndarray]:
        """Return the vectors that the problem's environment adds to an observation, if it has any."""
        return dict(self.env.extra_observations(0)) if hasattr(self.env, "extra_observations") else {}

    @cached_property
    def instance_graph(self) -> Graph:
        """The graph before the first decision, without live features."""
        return self.setup.problem.graph(self.instance)

    def graph(self) -> tuple[Graph, dict[str, np.ndarray]]:
        """Return the graph as a refresh of the encoder would see it now.

        Returns:
            The graph, with any live features after the nodes' own, and for each node type the indices that
            its nodes have in the instance.
        """
        schema = self.setup.schema
        if schema.follows_state and self.decision:
            batch = cast(GraphEnv, self.env).graphs(np.zeros(1, np.int64))
            graph, node_ids = batch[0], dict(batch.node_ids)
        elif schema.follows_state and self.choices:
            # An environment gives no graph of an episode that has ended, so this is its last decision's.
            return Episode(self.setup, self.instance, self._seed, self.choices[:-1]).graph()
        else:
            graph, node_ids = self.instance_graph, {}

        nodes = {kind: self._visible(x, kind, schema.nodes[kind]) for kind, x in graph.nodes.items()}
        if schema.live and not schema.follows_state:
            for kind, x in self.env.live(0).items():
                nodes[kind] = np.hstack([nodes[kind], self._visible(x, kind, schema.live[kind])])
        edges = {
            kind: Edges(pairs, self._visible(features, kind[1], schema.edges[kind]))
            for kind, (pairs, features) in graph.edges.items()
        }
        all_ids = {kind: np.arange(len(x)) for kind, x in nodes.items()}
        return Graph(nodes, edges, graph.attributes), all_ids | node_ids
