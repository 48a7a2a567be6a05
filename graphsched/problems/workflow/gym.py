"""Workflow scheduling as a Gymnasium environment. It needs the `gym` extra.

It is the wrapper that `graphsched.make_env` uses for all problems, with a smaller observation. An `EnvSetup`
holds the problem and its settings, and `measure_layout` finds the number of actions and of tasks.
"""

from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

try:
    from gymnasium import spaces
except ImportError as error:
    raise ImportError("WorkflowEnv needs Gymnasium: pip install 'graphsched[gym]'") from error

from graphsched.core.settings import validate
from graphsched.envs.episodes import Decision, EnvSetup
from graphsched.envs.layout import measure_layout
from graphsched.envs.masked import MaskedEnv
from graphsched.io.sizes import parse_size
from graphsched.problems.workflow.generate import GeneratorSettings
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.env import EnvSettings
from graphsched.problems.workflow.problem import PROBLEM

__all__ = ["WorkflowEnv"]


class _Rows(NDArrayOperatorsMixin, tuple):
    """The rows of a table, which can be indexed, compared and used like its NumPy array.

    Gymnasium's vector environments stack the real arrays in `info`, and fail where their lengths differ.
    """

    _array: np.ndarray

    def __new__(cls, rows: Iterable[np.ndarray]) -> Self:
        array = np.array(rows)
        table = super().__new__(cls, array)
        table._array = array
        return table

    def __reduce__(self) -> tuple[type[Self], tuple[np.ndarray]]:
        return type(self), (self._array,)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if "out" in kwargs:
            kwargs["out"] = tuple(map(_as_array, kwargs["out"]))
        return getattr(ufunc, method)(*map(_as_array, inputs), **kwargs)

    def __getitem__(self, index: Any) -> Any:
        return self._array[index]

    def __contains__(self, value: object) -> bool:
        return value in self._array

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # Such as `__deepcopy__`, which would give a real array.
            raise AttributeError(name)
        return getattr(self._array, name)

    def __repr__(self) -> str:
        return repr(self._array)


def _as_array(operand: Any) -> Any:
    return operand._array if isinstance(operand, _Rows) else operand


class WorkflowEnv(MaskedEnv):
    """A Gymnasium environment in which each step places one task of a workflow on a VM.

    Observation: `candidates` [actions, features] has a row for each placement that is possible, and then
        rows of zeros. `context` holds the features that they share. `action_mask` is 1 for the rows in use.
        `task_carbon_g` [tasks] has the carbon of each task that is placed, and 0 for the others.
    Action: a row of `candidates`, whose (task, VM) is that row of `info["nodes"]`. A masked action changes
        nothing, earns 0 and sets `info["invalid_action"]`.
    Reward: `exact` sums to minus the objective. `relative` is minus the relative rise in a makespan estimate,
        minus the relative rise in carbon.
    End: when every task is placed. The last `info` has the `solution` and its `objective`.

    Args:
        instance: The instance to play in every episode. Without one, each reset generates a new one.
        size: Tasks x VMs of the generated instances, such as "50x8" or "20-100x4-16".
        reward: Which of the two rewards to give.
        urgent_tasks: How many of the ready tasks of highest HEFT rank have candidates, from 1 to 32.
        task_carbon: Whether the observation has `task_carbon_g`. Without it, the spaces do not depend on the
            number of tasks.
        render_mode: None, "ansi", "human" or "rgb_array".

    Raises:
        InputError: If `size`, `reward`, `urgent_tasks` or `render_mode` is not valid.
    """

    def __init__(
        self,
        instance: Instance | None = None,
        *,
        size: str = "50x8",
        reward: Literal["exact", "relative"] = "exact",
        urgent_tasks: int = 4,
        task_carbon: bool = True,
        render_mode: str | None = None,
    ) -> None:
        size_ranges = parse_size(size)
        setup = EnvSetup(
            problem=PROBLEM,
            schema=PROBLEM.schema,
            env_settings=validate(EnvSettings, {"reward": reward, "urgent_tasks": urgent_tasks}),
            instance=instance,
            size=size_ranges if instance is None else None,
            generator_settings=GeneratorSettings(),
        )
        # The environment states a bound on its candidates, which one instance of the largest size gives.
        layout = measure_layout(setup, trials=1)
        if not task_carbon:
            layout = layout._replace(extra_lengths={})
        super().__init__(setup, layout, render_mode=render_mode)
        general = self.observation_space
        parts: dict[str, Any] = {
            "candidates": spaces.Box(-1, 1, general["candidates"].shape),
            "context": spaces.Box(-1, 1, general["context"].shape),
            "action_mask": general["action_mask"],
        }
        if task_carbon:
            parts["task_carbon_g"] = spaces.Box(0, general["task_carbon_g"].high)
        self.observation_space = spaces.Dict(**parts)

    def _decision_info(self, decision: Decision, rows: slice) -> dict[str, Any]:
        return super()._decision_info(decision, rows) | {"nodes": _Rows(decision.nodes[rows])}
