"""The charging-price game as a PettingZoo parallel environment, for use with other multi-agent libraries.

`read_game` gives the market, and `game_of` turns it into a game, whose `shape` is (stations, periods) and
whose `prices` maps actions in [0, 1] to each station's price range. The pool runs the game's evaluator, and
retries a failure once. `BELIEF_RATE` is the weight of the newest action in the belief.
"""

import copy
from typing import Any, Self

import numpy as np

try:
    from gymnasium import spaces
    from pettingzoo import ParallelEnv
except ImportError as error:
    raise ImportError("PricingParallelEnv needs PettingZoo: pip install 'graphsched[gym]'") from error

from graphsched.core.errors import InputError
from graphsched.core.settings import validate
from graphsched.envs.rendering import checked_render_mode
from graphsched.games.pool import ParallelEvaluatorPool
from graphsched.games.settings import BELIEF_RATE
from graphsched.problems.pricing.formats.instances import read_game
from graphsched.problems.pricing.options import Options
from graphsched.problems.pricing.solvers.evaluators import game_of


class PricingParallelEnv(ParallelEnv):
    """The repeated charging-price game, whose agents are the stations, by name.

    Observation: The whole belief [stations, periods], a moving average of the actions that were played.
    Action: A price for each period, scaled to [0, 1] and clipped there.
    Reward: The station's payoff, from one call of the game's evaluator.
    End: All agents are truncated after `rounds` rounds.

    A deep copy goes on from the same belief with workers of its own, so it must be closed too.

    Args:
        game: Anything that `graphsched.read` takes: a path, a dict, an instance, or None for the example.
        rounds: The number of steps in an episode.
        render_mode: With "ansi", `render` returns each station's believed prices as text. With "human", that
            text is printed after every reset and step.
        **options: Options of `graphsched.read`, such as `evaluator`.

    Raises:
        InputError: The game cannot be read, or an option or the render mode is wrong.
    """

    metadata = {"name": "charging_price_v0", "render_modes": ["ansi", "human"]}  # noqa: RUF012

    def __init__(
        self, game: Any = None, *, rounds: int = 100, render_mode: str | None = None, **options: Any
    ) -> None:
        self.render_mode = checked_render_mode(render_mode, self.metadata["render_modes"])
        self._game = game_of(read_game(game, validate(Options, options)))
        self._pool = ParallelEvaluatorPool.of(self._game)
        self._rounds = rounds
        self.possible_agents = list(self._game.agents)
        shape = self._game.shape
        self.state_space = spaces.Box(0, 1, shape, np.float64)
        self.observation_spaces = {
            agent: spaces.Box(0, 1, shape, np.float64) for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: spaces.Box(0, 1, shape[1:], np.float64) for agent in self.possible_agents
        }

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # The game never changes, and neither its executor nor the pool's threads and processes can be copied.
        twin = copy.copy(self)
        memo |= {id(self): twin, id(self._game): self._game}
        memo[id(self._pool)] = ParallelEvaluatorPool.of(self._game)
        twin.__dict__ = copy.deepcopy(self.__dict__, memo)
        return twin

    def observation_space(self, agent: str) -> spaces.Box:
        """Return the space [stations, periods] of the belief, for the station named `agent`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Box:
        """Return the space [periods] of the scaled prices of the station named `agent`."""
        return self.action_spaces[agent]

    def state(self) -> np.ndarray:
        """Return a copy of the belief [stations, periods]."""
        return self._belief.copy()

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        """Begin an episode, with the belief at 0.5.

        Args:
            seed: Unused, since the environment draws no random numbers.
            options: Unused.

        Returns:
            The observations and the empty infos, each by station.
        """
        self.agents = list(self.possible_agents)
        self._belief = np.full(self._game.shape, 0.5)
        self._round = 0
        if self.render_mode == "human":
            self.render()
        return {agent: self.state() for agent in self.agents}, {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """Play one round.

        Args:
            actions: For each station's name, its scaled prices [periods].

        Returns:
            The observations, rewards, terminations, truncations and infos, each by station. A station's info
            has its unscaled `prices`. After the last round, all five are empty.

        Raises:
            InputError: A station's action is missing, has the wrong shape, or holds a NaN.
            RuntimeError: The evaluation failed, and so did its retry.
        """
        agents, periods = self.agents, self._game.periods
        for agent in agents:
            if np.shape(actions.get(agent, ())) != (periods,) or np.isnan(actions[agent]).any():
                raise InputError(f"station '{agent}' needs an action of {periods} numbers")
        if not agents:
            return {}, {}, {}, {}, {}
        played = np.clip(np.array([actions[agent] for agent in agents], float), 0, 1)
        prices = self._game.prices(played)
        # `payoffs` is [stations] or [stations, periods]. After a failure it is None, and `error` says why.
        result = self._pool.submit(prices).result()
        if result.payoffs is None:
            raise RuntimeError(f"the evaluation failed twice: {result.error}")
        payoffs = result.payoffs.reshape(len(agents), -1).sum(axis=1)

        self._belief = self._belief + BELIEF_RATE * (played - self._belief)
        self._round += 1
        ended = self._round >= self._rounds
        self.agents = [] if ended else agents
        if self.render_mode == "human":
            self.render()

        observations = {agent: self.state() for agent in agents}
        rewards = dict(zip(agents, payoffs.tolist(), strict=True))
        terminations = dict.fromkeys(agents, False)
        truncations = dict.fromkeys(agents, ended)
        infos = {agent: {"prices": row} for agent, row in zip(agents, prices, strict=True)}
        return observations, rewards, terminations, truncations, infos

    def render(self) -> str | None:
        """Describe the round, and the belief as each station's prices. `Result.plot` draws a solution.

        Returns:
            The text if `render_mode` is "ansi". With "human" it is printed instead.
        """
        lines = [f"belief after round {self._round}"]
        for station, prices in zip(self.possible_agents, self._game.prices(self._belief), strict=True):
            lines.append(f"{station}: {' '.join(f'{price:.4g}' for price in prices)}")
        text = "\n".join(lines)
        if self.render_mode == "human":
            print(text)
        return text if self.render_mode == "ansi" else None

    def close(self) -> None:
        """End the evaluator's workers."""
        self._pool.close()
