"""The reference formulation of the edge problem as a PettingZoo environment, with action masks.

AEC, the agent-environment cycle, is PettingZoo's interface for agents that take turns. `EdgeBatchEnv` is the
simulator. Its `turn` gives the pending decision's `time`, `role`, `agent` and `mask`, or None at the horizon.
Its reference rewards are those of all users, followed by those of all servers.
"""

from typing import Any, Literal

import numpy as np

try:
    from gymnasium import spaces
    from pettingzoo import AECEnv
except ImportError as error:
    raise ImportError("EdgeAECEnv needs PettingZoo: pip install 'graphsched[gym]'") from error

from graphsched.core.errors import InputError, unknown
from graphsched.problems.edge.formats.instances import read_scenario
from graphsched.problems.edge.mdp.simulator import EdgeBatchEnv
from graphsched.problems.edge.options import Options

_AGENT_PREFIXES = {"user.wait": "wait", "user.assign": "assign", "server.start": "start"}
_RENDER_MODES = ["ansi", "human"]
_OWN_VALUES = 3
"""A user's observation begins with its last task's generation and end, and its last wait."""


def _vector_space(size: int) -> spaces.Box:
    return spaces.Box(0, np.inf, (size,), np.float64)


class EdgeAECEnv(AECEnv):
    """Users who send tasks, and servers that process them in batches, as agents that take turns.

    An agent has one action space, so user i is two agents, `wait_i` and `assign_i`. Server j is `start_j`.

    - Observation: A dict. A user's `observation` has the generation and the end of its last task, its last
      wait, all queue lengths and all idle flags. A server's has its queue length and its tasks' arrival
      times. An agent with discrete actions also has an `action_mask`, which is all 0 outside its turn.
    - Action: A wait, which is clipped to its range; a server's number; or 0 to hold and 1 to start.
    - Reward: `reference` gives a user's own reward to both of its agents. `team` gives everyone the same.
    - End: All agents are truncated at the horizon, and their `info` then has the `objective`.

    Args:
        scenario: A scenario, the path of its file, or a dict with that file's keys. By default, the bundled
            example.
        reward: Which of the two rewards is given.
        fixed_lambda: What the reference reward pays for each unit of time between a user's tasks. By default
            it is the average age so far.
        render_mode: With "ansi", `render` returns a line about the queues. With "human", that line is printed
            after every reset and step.

    Raises:
        InputError: If the scenario cannot be read, or the render mode is unknown.
    """

    metadata = {"name": "edge_batch_v0", "render_modes": _RENDER_MODES, "is_parallelizable": False}  # noqa: RUF012

    def __init__(
        self,
        scenario: Any = None,
        *,
        reward: Literal["team", "reference"] = "reference",
        fixed_lambda: float | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__()
        if render_mode is not None and render_mode not in _RENDER_MODES:
            raise InputError(unknown("render_mode", render_mode, _RENDER_MODES))
        self._scenario = scenario = read_scenario(scenario, Options())
        self._reward = reward
        self._fixed_lambda = fixed_lambda
        self._rng = np.random.default_rng()
        self.render_mode = render_mode
        self.observation_spaces: dict[str, Any] = {}
        self.action_spaces: dict[str, Any] = {}
        # `scenario.users` is a count, and a server's `max_queue` is the most tasks that can be at it.
        server_count = len(scenario.servers)
        # A user also sees each server's queue length and idle flag.
        user_observation_size = _OWN_VALUES + 2 * server_count
        for user in range(scenario.users):
            waits = spaces.Box(scenario.min_wait, scenario.max_wait, (1,), np.float64)
            self._add_agent(f"wait_{user}", user_observation_size, waits)
            self._add_agent(f"assign_{user}", user_observation_size, spaces.Discrete(server_count))
        for index, server in enumerate(scenario.servers):
            self._add_agent(f"start_{index}", 1 + server.max_queue, spaces.Discrete(2))
        self.possible_agents = list(self.action_spaces)
        # The state has each server's queue length, its idle flag, and an arrival time for each place.
        server_values = sum(2 + server.max_queue for server in scenario.servers)
        self.state_space = _vector_space(_OWN_VALUES * scenario.users + server_values)

    def _add_agent(self, agent: str, observation_size: int, actions: spaces.Space[Any]) -> None:
        parts: dict[str, Any] = {"observation": _vector_space(observation_size)}
        if isinstance(actions, spaces.Discrete):
            parts["action_mask"] = spaces.Box(0, 1, (int(actions.n),), np.int8)
        self.observation_spaces[agent] = spaces.Dict(parts)
        self.action_spaces[agent] = actions

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Return the space of this agent's observations."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return the space of this agent's actions."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin an episode.

        Args:
            seed: Fixes the first decisions' times and the service noise. Without it, the random number
                generator carries on from the last episode.
            options: Ignored.
        """
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.simulator = EdgeBatchEnv(
            self._scenario, reward=self._reward, fixed_lambda=self._fixed_lambda, seed=self._rng
        )
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._select_agent()

    def _select_agent(self) -> None:
        """Give the turn to the agent that decides next, or truncate all agents at the horizon."""
        if turn := self.simulator.turn():
            self.agent_selection = f"{_AGENT_PREFIXES[turn.role]}_{turn.agent}"
            self.infos[self.agent_selection] = {"time": turn.time}
        else:
            self.agent_selection = self.agents[0]
            self.truncations = dict.fromkeys(self.agents, True)
            info = {"time": self._scenario.horizon, "objective": float(self.simulator.objectives()[0])}
            self.infos = {agent: dict(info) for agent in self.agents}
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        """Return this agent's `observation`, and its `action_mask` if its actions are discrete."""
        prefix, number = agent.split("_")
        vector_of = (
            self.simulator.server_observation if prefix == "start" else self.simulator.user_observation
        )
        observation = {"observation": vector_of(int(number))}
        if prefix != "wait":
            observation["action_mask"] = np.zeros(self.action_spaces[agent].n, np.int8)
            if agent == self.agent_selection and (turn := self.simulator.turn()):
                observation["action_mask"][:] = turn.mask
        return observation

    def state(self) -> np.ndarray:
        """Return the global state for a centralised critic, as `EdgeBatchEnv.state` does."""
        return self.simulator.state()

    def step(self, action: Any) -> None:
        """Apply the selected agent's action, and select the next agent.

        Args:
            action: An element of the agent's action space, or None once the agent is truncated.

        Raises:
            InputError: If the action is masked, or is a wait of NaN.
        """
        agent, scenario = self.agent_selection, self._scenario
        if self.truncations[agent]:
            self._was_dead_step(action)
            return
        if agent.startswith("wait"):
            action = np.clip(np.array(action, float), scenario.min_wait, scenario.max_wait)
        rewards = self.simulator.step(action)[0]
        if self._reward == "reference":
            # Each user's reward goes to both of its agents.
            rewards = np.append(np.repeat(rewards[: scenario.users], 2), rewards[scenario.users :])
        # Resizing repeats the team's one reward for every agent.
        self.rewards = dict(zip(self.agents, np.resize(rewards, len(self.agents)).tolist(), strict=True))
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
        self._select_agent()

    def render(self) -> str | None:
        """Describe the time, whose turn it is, and each queue. `Result.plot` draws a finished trace.

        Returns:
            The line if `render_mode` is "ansi". With "human" it is printed instead.
        """
        turn = self.simulator.turn()
        parts = [f"time {turn.time:g}: {self.agent_selection} decides" if turn else "at the horizon"]
        lengths, idle_flags = self.simulator.user_observation(0)[_OWN_VALUES:].reshape(2, -1)
        for server, length, is_idle in zip(self._scenario.servers, lengths, idle_flags, strict=True):
            parts.append(f"{server.name} is {'idle' if is_idle else 'busy'} with a queue of {length:g}")
        line = "; ".join(parts)
        if self.render_mode == "human":
            print(line)
        return line if self.render_mode == "ansi" else None

    def close(self) -> None:
        """Do nothing, since nothing is held open."""
