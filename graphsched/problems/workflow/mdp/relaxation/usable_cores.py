"""How many cores of each VM the tasks of a phase can keep busy.

A phase is an interval of the DAG's `ParallelismProfile` in which the same tasks run. They may leave cores of
a VM unused because they do not fit the VM, because its memory runs out first, or because their cores do not
add up to its own.

In `InstanceArrays`, `duration_s` [tasks, VMs] is infinite where a task does not fit a VM, `cores` [tasks] and
`vm_cores` [VMs] count cores, and `memory_share` [tasks, VMs] is the share of a VM's memory that a task takes.
"""

from typing import NamedTuple

import numpy as np

from graphsched.problems.workflow.mdp.arrays import InstanceArrays
from graphsched.problems.workflow.mdp.relaxation.profile import ParallelismProfile


class Loads(NamedTuple):
    """The work of a DAG, grouped into loads. All phases of one load can use the same cores."""

    width: np.ndarray
    """[loads]: the most cores that it can use in all, which is at least 1."""
    usable_cores: np.ndarray
    """[loads, VMs]: the most that it can use of each VM."""
    work: np.ndarray
    """[loads]: its share of all the work."""
    of_phase: np.ndarray
    """int64 [phases]: the load that each phase belongs to."""


def _vm_shares(arrays: InstanceArrays) -> np.ndarray:
    """Return [tasks, VMs]: the share of a VM that a task keeps from others, or 0 if it does not fit.

    That is at least its share of the cores or of the memory. Among tasks like itself it is 1 over the number
    that fit together. Real mixes lie in between, so the mean of the two is taken.
    """
    fits = np.isfinite(arrays.duration_s)
    least = np.minimum(np.maximum(arrays.cores[:, None] / arrays.vm_cores, arrays.memory_share), 1.0)
    return fits * (least + 1 / np.floor(1 / least + 1e-9)) / 2


def loads_of(arrays: InstanceArrays, profile: ParallelismProfile) -> Loads:
    """Return a load for each phase or, if every VM has one core, for each number of VMs."""
    vms = len(arrays.host)
    if (arrays.vm_cores == 1).all():
        of_phase = np.clip(profile.running, 1, vms) - 1
        work = np.bincount(of_phase, profile.work, minlength=vms)
        return Loads(np.arange(1.0, vms + 1), np.ones((vms, vms)), work, of_phase)

    usable_cores = np.empty((len(profile.work), vms))
    for vm, shares in enumerate(_vm_shares(arrays).T):
        # The running tasks that fit the VM would fill it this many times, and it holds them at most once.
        times_full = profile.sum_over_running(shares)
        usable_cores[:, vm] = profile.sum_over_running(arrays.cores * (shares > 0)) / np.maximum(
            times_full, 1
        )
    usable_cores[profile.running == 0] = 1.0
    return Loads(np.maximum(profile.running, 1.0), usable_cores, profile.work, np.arange(len(profile.work)))
