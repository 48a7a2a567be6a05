"""The checker of the edge problem, which verifies every rule and integrates age from a trace alone.

A trace lists each task's user and server, and the times at which it was generated, started and ended. The
rules are these:

- A user sends tasks only to servers that it reaches. After each task's end it waits from `min_wait` to
  `max_wait`, or longer only while all its servers are full.
- A server keeps at most `max_queue` tasks, and serves them in order of arrival, one batch at a time.
- A batch takes every waiting task up to the largest size, and lasts as long as the scenario says.
- An idle server starts once a full batch waits, or `max_hold` after its oldest task arrived.

In a `Scenario`, `reach` is bool [users, servers], and the run lasts from 0 to `horizon`. A user's first wait
begins at its entry of `first_decisions` or, if that is empty, anywhere from 0 to `start_spread`. A batch of b
takes `batch_time[b - 1]` times a lognormal factor with the mean 1 and the coefficient of variation
`service_noise`. A server that has `service_times` takes exactly those in turn instead.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from graphsched.core.problem import Report
from graphsched.io.tables import restore_names
from graphsched.problems.edge.instance import Scenario, Server
from graphsched.problems.edge.solution import Trace

_MAX_MESSAGES = 20
"""How many violations of one rule are spelt out. The rest are only counted."""
_MAX_DEVIATIONS = 7.0
"""A batch's duration, or a server's mean, that is more standard deviations out cannot be due to noise."""


class _TaskColumns(NamedTuple):
    """The columns of a trace, with the scenario's server numbers and with infinity in place of NaN."""

    user: np.ndarray
    """Each task's user, counted from 0."""
    server: np.ndarray
    """Its server's position in the scenario, or -1 if the scenario has no server of that name."""
    generated: np.ndarray
    """When it was generated, which is also when it arrived at the server."""
    start: np.ndarray
    """When its batch started, or infinity if it still waits at the horizon."""
    end: np.ndarray
    """When its batch ended, or infinity likewise."""

    def take(self, rows: np.ndarray) -> "_TaskColumns":
        """Return these rows, in this order."""
        return _TaskColumns(*(column[rows] for column in self))

    def name(self, row: int) -> str:
        """Return the words for one task in a message."""
        return f"the task of user {self.user[row]} generated at {self.generated[row]:.10g}"


class _Batches(NamedTuple):
    """The batches of one server, in order."""

    first_task: np.ndarray
    """The number of tasks that the server started before each batch."""
    size: np.ndarray
    """The number of its tasks."""
    start: np.ndarray
    """When it started."""
    end: np.ndarray
    """When it ended."""


def _messages(is_wrong: np.ndarray, describe: Callable[[int], str]) -> Iterator[str]:
    """Yield a message for each row that is wrong, but for at most _MAX_MESSAGES of them."""
    rows = np.flatnonzero(is_wrong).tolist()
    yield from map(describe, rows[:_MAX_MESSAGES])
    if len(rows) > _MAX_MESSAGES:
        yield f"and {len(rows) - _MAX_MESSAGES} more like the last"


def _tolerance(scenario: Scenario) -> float:
    """Return how far a time may be off: enough for rounding in a file, and far below any batch's duration."""
    shortest_batch = min(server.batch_time.min() for server in scenario.servers)
    # A spreadsheet keeps ten digits, so two times near the horizon may move apart by a billionth of it.
    return 1e-4 * shortest_batch + min(1e-9 * scenario.horizon, 0.01 * shortest_batch)


def _malformed_tasks(scenario: Scenario, trace: Trace, tasks: _TaskColumns) -> Iterator[str]:
    """Find the tasks that make no sense on their own, and would mislead the other checks."""
    is_unknown_user = (tasks.user < 0) | (tasks.user >= scenario.users)
    yield from _messages(is_unknown_user, lambda row: f"there is no user {tasks.user[row]}")
    yield from _messages(
        tasks.server < 0, lambda row: f"there is no server '{trace.server_names[trace.server[row]]}'"
    )

    def task_messages(is_wrong: np.ndarray, fault: str) -> Iterator[str]:
        return _messages(is_wrong, lambda row: f"{tasks.name(row)} {fault}")

    tolerance, started = _tolerance(scenario), np.isfinite(tasks.start)
    latest_time = np.maximum(tasks.generated, np.where(started, tasks.start, 0))
    yield from task_messages(~np.isfinite(tasks.generated), "has no time of generation")
    yield from task_messages(started != np.isfinite(tasks.end), "has a start or an end, but not both")
    yield from task_messages(tasks.start < tasks.generated - tolerance, "starts before it is generated")
    yield from task_messages(started & (tasks.end <= tasks.start), "does not end after it starts")
    yield from task_messages(
        latest_time > scenario.horizon + tolerance, "is generated or starts after the horizon"
    )


def _full_intervals(server: Server, tasks: _TaskColumns, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the beginnings and the ends of the intervals in which the server has no room."""
    # Counting from 0, the server is full from arrival max_queue - 1 + k until departure k.
    begins = np.sort(tasks.generated)[server.max_queue - 1 :]
    ends = np.sort(tasks.end)[: len(begins)]
    is_positive = begins < ends
    begins, ends = begins[is_positive], ends[is_positive]
    # A place that is taken again at once does not end an interval.
    breaks = np.flatnonzero(begins[1:] > ends[:-1] + tolerance)
    return np.append(begins[:1], begins[breaks + 1]), np.append(ends[breaks], ends[-1:])


def _wait_beginnings(tasks: _TaskColumns, first_decisions: np.ndarray) -> np.ndarray:
    """Return when the wait before each task began. The tasks are sorted by user, and then by time."""
    is_first = np.diff(tasks.user, prepend=-1) != 0
    return np.where(is_first, first_decisions[tasks.user], np.roll(tasks.end, 1))


def _overlong_waits(
    scenario: Scenario, tasks: _TaskColumns, tasks_by_server: list[_TaskColumns]
) -> Iterator[str]:
    """Find the waits that pass `max_wait` although a server has room, even if the horizon cuts them off."""
    tolerance = _tolerance(scenario)
    latest_decisions = np.array(scenario.first_decisions or np.full(scenario.users, scenario.start_spread))
    is_last = np.diff(tasks.user, append=-1) != 0
    final_beginnings = latest_decisions.copy()
    final_beginnings[tasks.user[is_last]] = tasks.end[is_last]

    # There is one wait before each task, and then each user's final one.
    user = np.append(tasks.user, np.arange(scenario.users))
    due = np.append(_wait_beginnings(tasks, latest_decisions), final_beginnings) + scenario.max_wait
    ended = np.append(tasks.generated, np.full(scenario.users, scenario.horizon))
    is_overdue = ended > due + tolerance
    user, due, ended = user[is_overdue], due[is_overdue], ended[is_overdue]

    is_excused = np.ones(len(user), bool)
    for index, server in enumerate(scenario.servers):
        begins, ends = _full_intervals(server, tasks_by_server[index], tolerance)
        full_until = np.append(-np.inf, ends)[np.searchsorted(begins, due + tolerance, "right")]
        is_excused &= ~scenario.reach[user, index] | (full_until >= ended - tolerance)
    yield from _messages(
        ~is_excused,
        lambda row: f"user {user[row]} has no task by {due[row]:.10g} (max_wait), though a server has room",
    )


def _user_violations(
    scenario: Scenario, tasks: _TaskColumns, tasks_by_server: list[_TaskColumns]
) -> Iterator[str]:
    """Check the users' rules. The tasks are sorted by user, and then by time."""
    yield from _messages(
        ~scenario.reach[tasks.user, tasks.server],
        lambda row: f"{tasks.name(row)} is out of reach of '{scenario.servers[tasks.server[row]].name}'",
    )
    earliest_decisions = np.array(scenario.first_decisions or np.zeros(scenario.users))
    earliest = _wait_beginnings(tasks, earliest_decisions) + scenario.min_wait
    yield from _messages(
        tasks.generated < earliest - _tolerance(scenario),
        lambda row: f"{tasks.name(row)} comes before the user is free and has waited min_wait",
    )
    yield from _overlong_waits(scenario, tasks, tasks_by_server)


def _queue_violations(server: Server, tasks: _TaskColumns, tolerance: float) -> Iterator[str]:
    """Check a server's capacity, and that it serves in order of arrival."""
    arrivals = np.sort(tasks.generated)
    departed = np.searchsorted(np.sort(tasks.end), arrivals + tolerance, "right")
    queue_lengths = np.arange(1, len(arrivals) + 1) - departed
    yield from _messages(
        queue_lengths > server.max_queue,
        lambda row: f"holds {queue_lengths[row]} tasks at {arrivals[row]:.10g}, over its max_queue",
    )
    is_overtaken = tasks.generated < np.maximum.accumulate(tasks.generated) - tolerance
    yield from _messages(is_overtaken, lambda row: f"a later task is served before {tasks.name(row)}")


def _group_into_batches(tasks: _TaskColumns, tolerance: float) -> _Batches:
    starts = tasks.start[np.isfinite(tasks.start)]
    first_task = np.flatnonzero(np.diff(starts, prepend=-np.inf) > tolerance)
    sizes = np.diff(first_task, append=len(starts))
    return _Batches(first_task, sizes, tasks.start[first_task], tasks.end[first_task])


def _batch_violations(
    server: Server, tasks: _TaskColumns, batches: _Batches, tolerance: float
) -> Iterator[str]:
    """Check that a server's batches do not overlap, and have the right members."""
    starts, sizes, max_batch = batches.start, batches.size, len(server.batch_time)
    ends_apart = np.abs(tasks.end[: sizes.sum()] - np.repeat(batches.end, sizes)) > tolerance
    yield from _messages(ends_apart, lambda row: f"{tasks.name(row)} does not end with its batch")
    overlaps_next = starts[1:] < batches.end[:-1] - tolerance
    yield from _messages(overlaps_next, lambda row: f"runs two batches at {starts[row + 1]:.10g}")
    yield from _messages(
        sizes > max_batch,
        lambda row: f"the batch at {starts[row]:.10g} has {sizes[row]} tasks, over {max_batch}",
    )
    waiting = np.searchsorted(np.sort(tasks.generated), starts - tolerance) - batches.first_task
    yield from _messages(
        sizes < np.minimum(waiting, max_batch),
        lambda row: f"the batch at {starts[row]:.10g} leaves out a waiting task",
    )


def _duration_violations(scenario: Scenario, server: Server, batches: _Batches) -> Iterator[str]:
    """Check that a server's batches last as long as its table and the lognormal noise allow."""
    durations = batches.end - batches.start
    if server.service_times:
        expected, sigma = np.resize(server.service_times, len(durations)), 0.0
    else:
        expected = server.batch_time.take(batches.size - 1, mode="clip")
        sigma = np.sqrt(np.log1p(scenario.service_noise**2))
    # In a true trace these are normal, with mean 0 and the standard deviation sigma.
    log_errors = np.log(durations / expected) + sigma**2 / 2
    rounding = 2 * _tolerance(scenario) / expected
    yield from _messages(
        np.abs(log_errors) > _MAX_DEVIATIONS * sigma + rounding,
        lambda row: (
            f"the batch of {batches.size[row]} at {batches.start[row]:.10g} "
            f"takes {durations[row]:.6g}, not about {expected[row]:.6g}"
        ),
    )
    if sigma and abs(log_errors.sum()) > _MAX_DEVIATIONS * sigma * np.sqrt(len(log_errors)) + rounding.sum():
        mean_ratio = np.mean(durations / expected)
        yield f"batches average {mean_ratio:.3f} x their batch_time, which noise cannot explain"


def _hold_violations(
    scenario: Scenario, server: Server, tasks: _TaskColumns, batches: _Batches
) -> Iterator[str]:
    """Check that a server starts each batch in time. Tasks that wait at the horizon count as one more."""
    first_task = np.append(batches.first_task, batches.size.sum())
    starts = np.append(batches.start, scenario.horizon)
    arrivals = np.append(np.sort(tasks.generated), np.inf)
    timer_expires = arrivals[first_task] + server.max_hold
    batch_is_full = arrivals.take(first_task + len(server.batch_time) - 1, mode="clip")
    server_is_free = np.append(0.0, batches.end)
    due = np.maximum(np.minimum(timer_expires, batch_is_full), server_is_free)
    yield from _messages(
        starts > due + _tolerance(scenario), lambda row: f"holds past {due[row]:.10g}, when it had to start"
    )


def _server_violations(scenario: Scenario, server: Server, tasks: _TaskColumns) -> Iterator[str]:
    """Check one server's rules. Its tasks are sorted by start, and then by time of generation."""
    tolerance = _tolerance(scenario)
    batches = _group_into_batches(tasks, tolerance)
    yield from _queue_violations(server, tasks, tolerance)
    yield from _batch_violations(server, tasks, batches, tolerance)
    yield from _duration_violations(scenario, server, batches)
    yield from _hold_violations(scenario, server, tasks, batches)


def user_ages(scenario: Scenario, user: np.ndarray, generated: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Compute each user's average age from the warm-up to the horizon.

    The age at time t is t minus the time at which the user's newest completed task was generated, or t before
    the first. Its mean is therefore the middle of the window, minus the mean of that time of generation.

    Args:
        scenario: The instance.
        user: Each task's user.
        generated: When each task was generated.
        end: When each task ended, or infinity.

    Returns:
        float64 [users]
    """
    order = np.lexsort((end, user))
    user, generated, end = user[order], generated[order], end[order]
    warmup, horizon = scenario.warmup, scenario.horizon
    generated_by_user = np.split(generated, np.flatnonzero(np.diff(user)) + 1)
    newest = np.concatenate([np.maximum.accumulate(times) for times in generated_by_user])
    is_last = np.diff(user, append=-1) != 0
    next_end = np.where(is_last, horizon, np.roll(end, -1))
    time_as_newest = np.clip(next_end, warmup, horizon) - np.clip(end, warmup, horizon)
    mean_newest = np.bincount(user, newest * time_as_newest, scenario.users) / (horizon - warmup)
    return (warmup + horizon) / 2 - mean_newest


def check(scenario: Scenario, trace: Trace) -> Report:
    """Verify a trace, and compute its average age.

    Args:
        scenario: The instance.
        trace: The solution, with its tasks in any order.

    Returns:
        The violations, and the metrics `average_aoi` (the objective) and `worst_user_aoi`. Both are None if a
        task is malformed.
    """
    server_numbers = {server.name: index for index, server in enumerate(scenario.servers)}
    # A spreadsheet saves the name 01 as 1.
    names = restore_names(trace.server_names, server_numbers, "server")
    renumbered = np.array([server_numbers.get(name, -1) for name in names], np.int64)
    start, end = (np.where(np.isnan(times), np.inf, times) for times in (trace.start, trace.end))
    tasks = _TaskColumns(trace.user, renumbered[trace.server], trace.generated, start, end)
    if violations := list(_malformed_tasks(scenario, trace, tasks)):
        return Report(None, {"average_aoi": None, "worst_user_aoi": None}, tuple(violations))

    order = np.lexsort((tasks.generated, tasks.start, tasks.server))
    boundaries = np.searchsorted(tasks.server[order], np.arange(1, len(scenario.servers)))
    tasks_by_server = [tasks.take(rows) for rows in np.split(order, boundaries)]
    sorted_by_user = tasks.take(np.lexsort((tasks.generated, tasks.user)))
    violations += _user_violations(scenario, sorted_by_user, tasks_by_server)
    for server, own_tasks in zip(scenario.servers, tasks_by_server, strict=True):
        violations += (
            f"server '{server.name}': {text}" for text in _server_violations(scenario, server, own_tasks)
        )
    ages = user_ages(scenario, tasks.user, tasks.generated, tasks.end)
    metrics = {"average_aoi": float(ages.mean()), "worst_user_aoi": float(ages.max())}
    return Report(metrics["average_aoi"], metrics, tuple(violations))
