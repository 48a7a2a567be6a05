"""Any sequential problem as a Gymnasium environment, with fixed spaces and an action mask.

An `EnvSetup` has the problem, its schema and the source of instances. An `Episode` plays one instance. Its
pending `decision`, which is None at the end, has a `role`, and a row of `nodes` and of `features` for each
candidate. A `Layout` has the number of `actions`, and the lengths of the problem's extra observations.

A decision with more candidates than there are actions is shown in *pages*, so that none is out of reach. On
every page but the last, the last action is no candidate, and turns the page. Pages never turn back, so every
policy that keeps to the mask ends its episodes.
"""

import operator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from graphsched.core.errors import InputError, warn
from graphsched.envs.episodes import Choice, Decision, EnvSetup, Episode
from graphsched.envs.layout import Layout
from graphsched.envs.rendering import as_picture, as_text, checked_render_mode

Observation = dict[str, np.ndarray]

NO_NODE = -1
"""Fills the places of `info["nodes"]` that name no node."""
_LARGEST_FEATURE = float(np.finfo(np.float32).max)
"""The protocol promises only that features are finite."""


class MaskedEnv(gymnasium.Env[Observation, Any]):
    """A Gymnasium environment in which each step answers one decision of a problem.

    Observation: `candidates` [actions, features] has a row for each feasible candidate, and then rows of
        zeros. `context` holds the features that they share, and `action_mask` is 1 for the valid actions.
        `has_next_page` is 1 if the last action shows more candidates. With several roles, `role` is one-hot.
    Action: a row of `candidates`, whose nodes are that row of `info["nodes"]`. If a role takes continuous
        actions, it is a dict of that `choice` and of a `value` for each row. A masked action changes nothing,
        earns 0 and sets `info["invalid_action"]`.
    Reward: the problem's own, summed over its agents.
    End: when no decision is left. The last `info` has the `solution`, its `objective` and `shortfall_cost`.

    Args:
        setup: The problem, its settings, and an instance or a size.
        layout: The shapes of the spaces.
        sparse_reward: Pay only at the end: minus the objective, minus the cost of any shortfall.
        render_mode: None, "ansi", "human" or "rgb_array".

    Raises:
        InputError: If there is no such render mode.
    """

    metadata = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self, setup: EnvSetup, layout: Layout, *, sparse_reward: bool = False, render_mode: str | None = None
    ) -> None:
        self.render_mode = checked_render_mode(render_mode, self.metadata["render_modes"])
        self._setup, self._layout, self._sparse_reward = setup, layout, sparse_reward
        roles, actions = setup.schema.roles, layout.actions
        self._takes_values = any(role.action != "choice" for role in roles)
        self._has_warned_of_pages = False

        self.action_space: Any = spaces.Discrete(actions)
        if self._takes_values:
            values = spaces.Box(-np.inf, np.inf, (actions,))
            self.action_space = spaces.Dict(choice=self.action_space, value=values)
        self._feature_shapes: dict[str, tuple[int, ...]] = {
            "candidates": (actions, max(int(role.features) for role in roles)),
            "context": (max(int(role.context) for role in roles),),
            **{name: (length,) for name, length in layout.extra_lengths.items()},
        }
        # Learners cannot take an array without entries, such as the context of a role that has none.
        parts: dict[str, Any] = {
            name: spaces.Box(-_LARGEST_FEATURE, _LARGEST_FEATURE, shape)
            for name, shape in self._feature_shapes.items()
            if all(shape)
        }
        parts |= {"action_mask": spaces.MultiBinary(actions), "has_next_page": spaces.MultiBinary(1)}
        if len(roles) > 1:
            parts["role"] = spaces.MultiBinary(len(roles))
        self.observation_space: Any = spaces.Dict(**parts)
        self._start(setup.draw_instance(self.np_random))

    @property
    def instance(self) -> Any:
        """The instance of the current episode."""
        return self._episode.instance

    def _start(self, instance: Any) -> None:
        # Spawning draws no number, so the instances that a seed gives depend on the generator alone.
        seed = int(self.np_random.spawn(1)[0].integers(2**63))
        self._episode = Episode(self._setup, instance, seed)
        self._show_first_page()

    def _show_first_page(self) -> None:
        self._first_row = 0
        # The continuous actions that were given on the earlier pages of this decision.
        self._earlier_values = np.empty(0, np.float32)

    def _page(self) -> tuple[slice, bool]:
        """Return the rows of the pending decision's candidates that are shown, and whether more follow."""
        decision, first, actions = self._episode.decision, self._first_row, self._layout.actions
        rows_left = len(decision.nodes) - first if decision else 0
        has_next_page = rows_left > actions
        return slice(first, first + (actions - 1 if has_next_page else rows_left)), has_next_page

    def action_masks(self) -> np.ndarray:
        """Return a boolean for each action, which is True if the action is valid."""
        rows, has_next_page = self._page()
        return np.arange(self._layout.actions) < rows.stop - rows.start + has_next_page

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        """Return the observation and the `info` that goes with it."""
        decision, roles = self._episode.decision, self._setup.schema.roles
        rows, has_next_page = self._page()
        arrays = self._episode.extra_observations() if self._layout.extra_lengths else {}
        if decision:
            arrays |= {"candidates": decision.features[rows], "context": decision.context}
        observation = {name: np.zeros(shape, np.float32) for name, shape in self._feature_shapes.items()}
        for name, array in arrays.items():
            if len(array) > len(observation[name]):
                cause = f"has {len(array)} entries for this instance, but room for {len(observation[name])}"
                raise InputError(f"{cause}; make the environment with a larger size", name)
            observation[name][tuple(map(slice, array.shape))] = array
        observation |= {
            "action_mask": self.action_masks().astype(np.int8),
            "has_next_page": np.array([has_next_page], np.int8),
            "role": np.array([decision is not None and role is decision.role for role in roles], np.int8),
        }
        if decision and has_next_page:
            self._warn_of_pages(decision)
        if self.render_mode == "human":
            self.render()
        info = self._decision_info(decision, rows) if decision else self._final_info()
        return {name: observation[name] for name in self.observation_space}, info

    def _warn_of_pages(self, decision: Decision) -> None:
        if not self._has_warned_of_pages:
            self._has_warned_of_pages = True
            warn(
                f"a decision has {len(decision.nodes)} candidates for {self._layout.actions} actions, so the "
                "last action turns to the next page of them; a larger max_candidates shows them at once"
            )

    def _decision_info(self, decision: Decision, rows: slice) -> dict[str, Any]:
        # A vector environment stacks the arrays of `info` too, so their shapes must be fixed.
        width = max(len(role.candidate) for role in self._setup.schema.roles)
        nodes, shown = np.full((self._layout.actions, width), NO_NODE), decision.nodes[rows]
        nodes[: len(shown), : shown.shape[1]] = shown
        return {
            "action_mask": self.action_masks(),
            "nodes": nodes,
            "role": decision.role.name,
            "agent": decision.agent if decision.role.agent else NO_NODE,
        }

    def _final_info(self) -> dict[str, Any]:
        env = self._episode.env
        solution = env.solution(0)
        return {
            "action_mask": self.action_masks(),
            "solution": solution,
            "objective": float(env.objectives()[0]),
            "shortfall_cost": float(self._setup.problem.shortfall_cost(self.instance, solution)),
        }

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin a new episode.

        Args:
            seed: Seeds the generator of instances, and the problem's own randomness.
            options: With the key `instance`, this episode plays that instance or file, in the same spaces.

        Returns:
            The first observation and its `info`.

        Raises:
            InputError: If that instance cannot be read, or has more nodes than the observation has room for.
        """
        super().reset(seed=seed)
        setup = self._setup
        if options and "instance" in options:
            self._start(setup.problem.read(options["instance"], setup.options or setup.problem.options()))
        else:
            self._start(setup.draw_instance(self.np_random))
        return self._observe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Choose one candidate, or turn the page.

        Args:
            action: An element of the action space.

        Returns:
            The observation, the reward, whether the episode has terminated, whether the problem has truncated
            it, and the `info`.

        Raises:
            InputError: If the continuous actions are not one finite number for each row.
        """
        decision, reward, is_valid = self._episode.decision, 0.0, False
        if decision:
            row, values = self._parse(action, decision)
            if is_valid := bool(0 <= row < self._layout.actions and self.action_masks()[row]):
                reward = self._apply(decision, row, values)
        observation, info = self._observe()
        has_ended, is_truncated = self._episode.decision is None, self._episode.is_truncated
        if self._sparse_reward:
            reward = -info["objective"] - info["shortfall_cost"] if has_ended and is_valid else 0.0
        info["invalid_action"] = not is_valid
        return observation, reward, has_ended and not is_truncated, is_truncated, info

    def _parse(self, action: Any, decision: Decision) -> tuple[int, np.ndarray]:
        """Return the chosen row, and the continuous actions of the rows, which are none for a "choice"."""
        if decision.role.action == "choice":
            return operator.index(action["choice"] if self._takes_values else action), np.empty(0, np.float32)
        values = np.array(action["value"], np.float32)
        if values.shape != (self._layout.actions,) or not np.isfinite(values).all():
            raise InputError(f"needs {self._layout.actions} finite numbers", "the action", "value")
        if decision.role.action == "values":
            # Nothing is chosen. The last valid action leads through all pages, and then ends the decision.
            return int(self.action_masks().sum()) - 1, values
        return operator.index(action["choice"]), values

    def _apply(self, decision: Decision, row: int, page_values: np.ndarray) -> float:
        """Take a valid action, and return the problem's own reward."""
        rows, _ = self._page()
        values = np.append(self._earlier_values, page_values[: rows.stop - rows.start])
        if rows.start + row == rows.stop:
            self._first_row, self._earlier_values = rows.stop, values
            return 0.0
        if len(values):
            values = np.pad(values, (0, len(decision.nodes) - len(values)))  # For the pages not shown.
        self._show_first_page()
        return self._episode.choose(Choice(rows.start + row, values))

    def render(self) -> Any:
        """Show the pending decision or, once the episode has ended, its result.

        Returns:
            Under "ansi", a list of the candidates as text, which "human" prints instead. Under "rgb_array",
            a picture of their features, or at the end the plot of the solution. Otherwise None.
        """
        rows, _ = self._page()
        if self.render_mode == "rgb_array":
            return as_picture(self._episode, rows)
        if self.render_mode == "human":
            print(as_text(self._episode, rows))
        return as_text(self._episode, rows) if self.render_mode == "ansi" else None
