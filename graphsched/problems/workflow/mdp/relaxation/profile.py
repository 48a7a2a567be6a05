"""The parallelism profile of a DAG: how many cores are in use, from the end of the schedule backwards.

Every task runs as late as possible, on unlimited VMs of one speed and with no transfers. A task's work share
is its work over that of all tasks. It lasts for its length, which is the work share of one of its `cores`. A
phase is an interval in which no task starts or ends. Distances are measured backwards, so phase 0 is the last
to run.

`longest_path_after` and `longest_path_before` give, for each task, the greatest sum of lengths along a
path through its descendants or its ancestors, without its own.
"""

from typing import NamedTuple

import numpy as np

from graphsched.problems.workflow.mdp.arrays import InstanceArrays
from graphsched.problems.workflow.mdp.heft import longest_path_after, longest_path_before

_NEGLIGIBLE_LENGTH = 1e-9
"""A shorter task is treated as an instant."""


class ParallelismProfile(NamedTuple):
    """The phases of a DAG, and the phases that each task runs in. The phase of highest index is empty."""

    length: np.ndarray
    """[phases]: how long each lasts. Together they are as long as the critical path."""
    running: np.ndarray
    """int64 [phases]: the cores of the tasks that run in it."""
    work: np.ndarray
    """[phases]: the work share done in it, which is running * length."""
    task_work: np.ndarray
    """[tasks]: each task's work share."""
    task_length: np.ndarray
    """[tasks]: the work share of one of its cores."""
    end_index: np.ndarray
    """int64 [tasks]: the phase that the task ends with. Those of lower index run after it."""
    start_index: np.ndarray
    """int64 [tasks]: the task runs in the phases from `end_index` up to this one, which is left out."""
    slack: np.ndarray
    """[tasks]: 1 - the longest path through the task over the critical path."""

    def mean_during_tasks(self, phase_values: np.ndarray) -> np.ndarray:
        """Return the mean of `phase_values` [..., phases] while each task runs, as [..., tasks]."""
        integral = sum_over_later_phases(phase_values * self.length)
        during_task = integral[..., self.start_index] - integral[..., self.end_index]
        mean = during_task / np.maximum(self.task_length, _NEGLIGIBLE_LENGTH)
        return np.where(self.task_length > _NEGLIGIBLE_LENGTH, mean, phase_values[..., self.end_index])

    def sum_over_running(self, task_values: np.ndarray) -> np.ndarray:
        """Return [phases]: the sum of `task_values` [tasks] over the tasks that run in each phase."""
        return _sum_over_running(self.end_index, self.start_index, task_values, len(self.length))


def _sum_over_running(
    end_index: np.ndarray, start_index: np.ndarray, task_values: np.ndarray, phases: int
) -> np.ndarray:
    return np.cumsum(
        np.bincount(end_index, task_values, phases) - np.bincount(start_index, task_values, phases)
    )


def sum_over_later_phases(phase_values: np.ndarray) -> np.ndarray:
    """Return for each phase the sum over those that run after it, which are those of lower index."""
    return np.cumsum(phase_values, axis=-1) - phase_values


def parallelism_profile(
    arrays: InstanceArrays, order: np.ndarray, work_share: np.ndarray
) -> ParallelismProfile:
    """Find the phases of an instance's DAG.

    Args:
        arrays: The instance.
        order: int64 [tasks]: any order in which each task comes after its parents.
        work_share: [tasks]: each task's share of all the work.
    """
    # A task's end lies `path_after` before the end of the schedule, and its start its own length earlier.
    task_length = work_share / arrays.cores
    path_after = longest_path_after(arrays, order, task_length)
    boundaries = np.unique(np.concatenate([path_after, path_after + task_length]))
    end_index = np.searchsorted(boundaries, path_after)
    start_index = np.searchsorted(boundaries, path_after + task_length)
    running = _sum_over_running(end_index, start_index, arrays.cores, len(boundaries)).astype(np.int64)
    length = np.diff(boundaries, append=boundaries[-1])
    path_through = longest_path_before(arrays, order, task_length) + task_length + path_after
    return ParallelismProfile(
        length=length,
        running=running,
        work=running * length,
        task_work=work_share,
        task_length=task_length,
        end_index=end_index,
        start_index=start_index,
        slack=1 - path_through / boundaries[-1],
    )
