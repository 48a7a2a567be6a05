"""The least footprint of perfectly divisible work: a fractional knapsack over hosts and hours.

Each step of a host's carbon curve is an interval in which the host's VMs can do a known amount of work, at a
known footprint for each million instructions (MI). Filling the cleanest intervals first is optimal if work
can be divided freely and has no order. A footprint is carbon in grams or, under the energy objective, energy
in joules.

`arrays.curves` has the rows of all hosts' curves, grouped by `offsets`. A row has the `time_s` at which a
step begins and its `value`, the footprint per kWh. `period_s` [hosts] is 0 for a curve that does not repeat.
`arrays.host` [VMs] is each VM's host, and `arrays.kwh_per_mi` [hosts] the energy that work takes there.
"""

from typing import NamedTuple

import numpy as np

from graphsched.problems.workflow.mdp.arrays import InstanceArrays


class CapacityIntervals(NamedTuple):
    """One interval for every step of every host's curve, cleanest first. Each field is [intervals]."""

    footprint_per_mi: np.ndarray
    mips: np.ndarray
    """The speed of the host's VMs together, in MI per second."""
    start_s: np.ndarray
    """When the interval first begins, which may be before second 0."""
    length_s: np.ndarray
    period_s: np.ndarray
    """The time after which it begins again, or 0 if it does not repeat."""

    def _time_available_s(self, until_s: float) -> np.ndarray:
        """Return how much of each interval, with its repetitions, lies before `until_s`."""
        elapsed_s = np.maximum(until_s - self.start_s, 0)
        repeats = self.period_s > 0
        periods = np.floor(np.divide(elapsed_s, self.period_s, out=np.zeros_like(elapsed_s), where=repeats))
        return periods * self.length_s + np.clip(elapsed_s - periods * self.period_s, 0, self.length_s)

    def fill_cleanest(self, work_mi: float, makespan_s: float) -> tuple[float, float]:
        """Do an amount of work in the cleanest intervals between second 0 and the makespan.

        Args:
            work_mi: The work. What does not fit is left out.
            makespan_s: When it must be done.

        Returns:
            The footprint, and the marginal footprint per MI, which is that of the dirtiest interval used.
        """
        capacity_mi = self.mips * (self._time_available_s(makespan_s) - self._time_available_s(0.0))
        done_mi = np.diff(np.minimum(np.cumsum(capacity_mi), work_mi), prepend=0.0)
        marginal_per_mi = self.footprint_per_mi[done_mi > 0].max(initial=0.0)
        return float(done_mi @ self.footprint_per_mi), float(marginal_per_mi)


def capacity_intervals(arrays: InstanceArrays, vm_mips: np.ndarray) -> CapacityIntervals:
    """Return the intervals of an instance whose VMs have the speeds `vm_mips` [VMs], on all their cores."""
    curves = arrays.curves
    closing_rows = curves.offsets[1:] - 1  # A curve's last row only marks the end of its last step.
    rows = np.delete(np.arange(len(curves.value)), closing_rows)
    host = np.searchsorted(curves.offsets, rows, side="right") - 1
    intervals = CapacityIntervals(
        footprint_per_mi=arrays.kwh_per_mi[host] * curves.value[rows],
        mips=np.bincount(arrays.host, vm_mips, minlength=len(arrays.kwh_per_mi))[host],
        start_s=curves.time_s[rows],
        length_s=curves.time_s[rows + 1] - curves.time_s[rows],
        period_s=curves.period_s[host],
    )
    cleanest_first = np.argsort(intervals.footprint_per_mi, kind="stable")
    return CapacityIntervals(*(column[cleanest_first] for column in intervals))
