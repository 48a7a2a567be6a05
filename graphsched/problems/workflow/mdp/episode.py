"""All the arrays of one workflow episode, as the kernels hold them.

An episode places one task at each step. Its candidates are ready tasks, those whose parents are all placed,
each on a VM and at a start time. Tasks are more urgent the earlier they come in HEFT's order.

Some terms come from the fluid relaxation, which estimates a good schedule. A task's tail is the time from its
end to the end of the schedule. Its critical child is the one through which its longest path leads. Work is a
share of all the work, a cost is in units of the objective, and a carbon rate is carbon cost per unit of work.

The exact reward is the fall in an estimate of the objective. The relative reward is minus the relative rises
in a makespan estimate and in the footprint. FORECAST_STEPS equal steps span the time up to the deadline.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.arrays import record
from graphsched.core.compiled import kernel
from graphsched.core.compiled.packed import write_words
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.heft import HeftResult, heft_of
from graphsched.problems.workflow.mdp.objective import LinearObjective, policy_objective_of
from graphsched.problems.workflow.mdp.relaxation.fluid import FORECAST_STEPS, FluidRelaxation, relaxation_of
from graphsched.problems.workflow.mdp.state import State, new_state

# The kinds of start time that a candidate can have. All but the first need a deadline.
EARLIEST_START = 0
"""As soon as the task is ready and the VM has room."""
CLEANEST_WITH_LATER_WORK = 1
"""The start of least carbon for the task together with the work that follows it."""
CLEANEST_FOR_TASK = 2
"""The start of least carbon for the task alone."""
CLEANEST_BLOCK = 3
"""The start of least carbon if all the remaining work ran from then on without a break."""
_START_KINDS = 4

CHILD_START_S, CHILD_COST = 0, 1
"""The columns of `Episode.child_options`."""

PROGRESS = record(
    "placed_count ready_count candidate_count first_unplaced",
    "work_done footprint carbon_cost_left serial_left_s last_arrival_s makespan_s makespan_bound_s "
    "projected_makespan_s makespan_estimate_s objective_charged optimistic_makespan_s",
)
"""The running totals of an episode.

- placed_count, ready_count: how many tasks are placed, and how many are ready but not placed.
- candidate_count: how many candidates the pending decision has; 0 once the episode has ended.
- first_unplaced: the position in HEFT's order of the most urgent unplaced task.
- work_done: the work of the placed tasks.
- footprint: their carbon in grams or, under the energy objective, their energy in joules.
- carbon_cost_left: the relaxation's estimate of the carbon cost of the unplaced tasks.
- serial_left_s: how long they would take one after another, each on its fastest VM and after its transfers.
- last_arrival_s: when every task has arrived, and has its deliveries on every host.
- makespan_s: the latest end of a placed task or a reservation.
- makespan_bound_s: a lower bound on the final makespan: the latest end of a placed task plus its least tail.
- projected_makespan_s: the latest end of a placed task plus its estimated tail.
- makespan_estimate_s: the estimate of the final makespan, made from the most urgent unplaced task.
- objective_charged: minus the sum of the exact rewards so far.
- optimistic_makespan_s: the estimate of the final makespan that the relative reward last used.
"""

CANDIDATE = record(
    "task vm start_kind is_heft_move", "start_s end_s wait_s carbon_cost later_carbon_cost lookahead_cost"
)
"""One candidate of the pending decision.

- task, vm, start_s, end_s: the placement.
- start_kind: which kind of start time it has, such as EARLIEST_START.
- is_heft_move: 1 if the makespan has a limit and HEFT would make this placement next. It is never masked.
- wait_s: how much later it starts than it could on this VM.
- carbon_cost: the cost of the task's own carbon.
- later_carbon_cost: under a deadline, the least estimated carbon cost of the work that follows it; else 0.
- lookahead_cost: the cost in time and carbon of the best placement that its critical child would then have.
"""


class Episode(NamedTuple):
    """One episode. The first four fields are shared with the instance's other episodes, and never change."""

    arrays: InstanceArrays
    """The instance: `duration_s` [tasks, VMs], the edges, each VM's `host`, `kwh_per_mi` [hosts] and more."""
    heft: HeftResult
    """HEFT's ranks, order of tasks and schedule."""
    objective: LinearObjective
    """The costs of time and footprint, the makespan's limit, and `may_wait`, which holds under a deadline."""
    fluid: FluidRelaxation
    """The relaxation's estimates for the tasks, the VMs and the whole schedule."""
    state: State
    """The partial schedule."""
    trial_state: State
    """Scratch space in which the partial schedule is completed, to look ahead."""
    unplaced_parents: np.ndarray
    """int64 [tasks]: how many of each task's parents are not yet placed."""
    progress: np.ndarray
    """PROGRESS [1]. It is an array so that kernels can change it."""
    candidates: np.ndarray
    """CANDIDATE [most candidates]: the first `candidate_count` belong to the pending decision."""
    features: np.ndarray
    """float32 [most candidates, features of a candidate]"""
    vm_free_s: np.ndarray
    """[VMs] scratch space: from when each VM's cores can take more work, on average."""
    child_options: np.ndarray
    """[hosts, 2] scratch space: when a critical child could start on the host, and its cost from then on."""
    later_carbon_rate: np.ndarray
    """[FORECAST_STEPS + 1] scratch space: the least carbon rate of a tail from each equal step of time on."""
    urgent_tasks: int
    """How many of the most urgent ready tasks have candidates."""


def most_candidates(arrays: InstanceArrays, objective: LinearObjective, urgent_tasks: int) -> int:
    """Return the most candidates that a decision can have. Under a deadline, only one task has any."""
    return len(arrays.host) * (_START_KINDS if objective.may_wait else urgent_tasks)


def new_episodes(instance: Instance, count: int, urgent_tasks: int, feature_count: int) -> list[Episode]:
    """Return episodes with no task placed, and room for candidates of `feature_count` features each."""
    arrays, objective, fluid = arrays_of(instance), policy_objective_of(instance), relaxation_of(instance)
    # `parents.offsets` groups the edges by their child.
    unplaced_parents = np.diff(arrays.parents.offsets)
    progress = np.zeros(1, PROGRESS)
    progress["ready_count"] = (unplaced_parents == 0).sum()
    # For each task, `fluid.tasks` has its share of the work, its estimated carbon rate, and `serial_s`, its
    # time on its fastest VM with its transfers.
    progress["carbon_cost_left"] = (fluid.tasks.work_share * fluid.tasks.carbon_rate).sum()
    progress["serial_left_s"] = fluid.tasks.serial_s.sum()
    progress["last_arrival_s"] = arrays.arrival_elsewhere_s.max()
    for name in ("makespan_s", "makespan_bound_s", "projected_makespan_s"):
        progress[name] = arrays.reserved_until_s
    capacity, heft = most_candidates(arrays, objective, urgent_tasks), heft_of(instance)
    trial_state = new_state(arrays)  # The episodes step one after another, so they can share it.
    return [
        Episode(
            arrays=arrays,
            heft=heft,
            objective=objective,
            fluid=fluid,
            state=new_state(arrays),
            trial_state=trial_state,
            unplaced_parents=unplaced_parents.copy(),
            progress=progress.copy(),
            candidates=np.zeros(capacity, CANDIDATE),
            features=np.zeros((capacity, feature_count), np.float32),
            vm_free_s=np.zeros(len(arrays.host)),
            child_options=np.zeros((len(arrays.kwh_per_mi), 2)),
            later_carbon_rate=np.zeros(FORECAST_STEPS + 1),
            urgent_tasks=1 if objective.may_wait else urgent_tasks,
        )
        for _ in range(count)
    ]


@kernel
def write_episode(episode: Episode, row: np.ndarray) -> tuple[int, int]:
    """Write an episode into a row of a `Packed`."""
    return write_words(episode, row)
