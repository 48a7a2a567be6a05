"""Conversion between `Timing`, the arrays that kernels fill, and `Schedule`, which uses the user's names.

A `Timing` has each task's `vm` as an index, and its `start_s` and `end_s`. A `Schedule` has a `Placement` for
each task: its id, its VM's name, its start, end, energy and carbon. In the arrays of an instance, `host`
[VMs] is each VM's host, and `kwh_per_mi` [hosts] the energy that work takes there. `task_footprint` is the
footprint of a task that starts on a VM at a given time.
"""

from dataclasses import replace

import numpy as np

from graphsched.core.compiled import kernel
from graphsched.core.memo import per_instance
from graphsched.problems.workflow.curve import J_PER_KWH
from graphsched.problems.workflow.instance import Goal, Instance
from graphsched.problems.workflow.mdp.arrays import InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.state import Timing, task_footprint
from graphsched.problems.workflow.solution import Placement, Schedule


@kernel
def _task_footprints(arrays: InstanceArrays, timing: Timing) -> np.ndarray:
    footprints = np.zeros(len(timing.vm))
    for task, vm in enumerate(timing.vm):
        if vm >= 0:
            footprints[task] = task_footprint(arrays, task, vm, timing.start_s[task])
    return footprints


@per_instance
def _carbon_arrays(instance: Instance) -> InstanceArrays:
    """Return the arrays in which a footprint is carbon, as it is under the default goal."""
    return arrays_of(instance if instance.goal.objective == "carbon" else replace(instance, goal=Goal()))


def task_carbon_g(instance: Instance, timing: Timing) -> np.ndarray:
    """Return float64 [tasks]: each task's carbon, under any objective. A task whose `vm` is -1 has 0."""
    return _task_footprints(_carbon_arrays(instance), timing)


def to_schedule(instance: Instance, timing: Timing) -> Schedule:
    """Name the tasks and VMs of a timing, and add each task's energy and carbon.

    Args:
        instance: The instance that was scheduled.
        timing: The VM, start and end of every task.

    Returns:
        One placement for each task, in the instance's order.

    Raises:
        InputError: If the schedule runs past the end of a host's carbon data.
    """
    # This raises the error if a host has no carbon data up to that time.
    instance.cluster.require_cover(timing.end_s.max())
    arrays = arrays_of(instance)
    # `work_mi` [tasks] is each task's work on all its cores.
    energy_j = arrays.work_mi * arrays.kwh_per_mi[arrays.host[timing.vm]] * J_PER_KWH
    carbon_g = task_carbon_g(instance, timing)
    vm_names = [instance.cluster.vms[vm].name for vm in timing.vm.tolist()]
    numbers = (column.tolist() for column in (timing.start_s, timing.end_s, energy_j, carbon_g))
    return Schedule(tuple(map(Placement, instance.workflow.ids, vm_names, *numbers)))


def to_timing(instance: Instance, schedule: Schedule) -> Timing:
    """Return the arrays of a schedule, which must hold every task of the instance exactly once."""
    # `task_index` and `vm_index` map a task's id and a VM's name to their indices.
    placements = sorted(schedule.tasks, key=lambda placement: instance.task_index[placement.id])
    return Timing(
        vm=np.array([instance.vm_index[placement.vm] for placement in placements], dtype=np.int64),
        start_s=np.array([placement.start for placement in placements], dtype=float),
        end_s=np.array([placement.end for placement in placements], dtype=float),
    )
