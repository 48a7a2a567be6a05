"""The arrays that hold the running episodes of the edge simulator.

Users send tasks to servers, which process them in batches; a batch of b takes P(b) on average. A user's age
is the time since its newest completed task was generated, and an area is an integral of age over time. A
user may announce in advance to which server it will send its next task, and when.

Each table is a record array in which the rows of all episodes lie end to end. A record refers to another by
its row in the whole table, so kernels need no object for an episode. Times are in the scenario's own unit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphsched.core.arrays import firsts_of, record
from graphsched.core.memo import per_instance
from graphsched.problems.edge.instance import Scenario
from graphsched.problems.edge.mdp.relaxation import fluid_relaxation
from graphsched.problems.edge.solution import Trace

BATCH_END, WAIT, ASSIGN, START = range(4)
"""The kinds of event, in the order that breaks ties. The last three are the decisions of ROLES."""
ROLES = ("user.wait", "user.assign", "server.start")
"""A user chooses how long to wait, then a server for its task. A server starts a batch, or holds."""
ENDED = 0
"""The `role` of an episode that has reached its horizon."""

DECIDING, WAITING, BLOCKED, QUEUED = range(4)
"""A user's status: about to choose a wait, waiting, held up because its servers are full, or at a server."""

MAX_STRETCHES = 8
"""How many forecasts of stretches of its line a server keeps."""
DROPPED = -1
"""The `first` of a stretch whose forecast is out of date."""

EPISODE = record(
    "index first_user user_count first_server server_count first_event leaf_count announces "
    "role agent_row event_serial pending_events handled_events blocked_count deciding_count "
    "last_booking random",
    "min_wait max_wait service_noise noise_sigma warmup horizon fluid_age fixed_lambda "
    "now age_sum area window_area potential",
)
"""One episode.

- index: its own row of `episodes`.
- first_user, user_count, first_server, server_count: its rows of `users` and of `servers`.
- first_event, leaf_count: its event queue is a binary tree with `leaf_count` leaves, which is stored in the
  2 * leaf_count rows of `events` from `first_event` on.
- announces: 1 if users announce their tasks, and otherwise 0.
- role, agent_row: the pending decision (WAIT, ASSIGN, START or ENDED), and the row of the user or the server
  that takes it.
- event_serial, pending_events, handled_events: how many events were scheduled, are pending, and were handled.
- blocked_count, deciding_count: how many users have the status BLOCKED, and DECIDING.
- last_booking: the latest booking number that was issued.
- random: the state of the random number generator that the `random` baseline draws from.
- min_wait, max_wait: the bounds on the time from the end of a user's task to its next one.
- service_noise: the coefficient of variation of a batch's duration.
- warmup, horizon: when the measured window begins, and when the run ends.
- noise_sigma: the standard deviation of the logarithm of a batch's duration.
- fluid_age: the average age in the fluid relaxation.
- fixed_lambda: the reference reward's price of time, or NaN to use the average age so far.
- now, age_sum: the current time, and the sum of all users' ages at that time.
- area, window_area: the integral of `age_sum` from 0, and from `warmup`.
- potential: the area so far and forecast, less its worth at the fluid prices. The team reward is its fall.
"""

USER = record(
    "first_link link_count status chosen_server line_server booking task_row",
    "task_time last_generated last_completed last_wait completed_area reward "
    "price period response batch_size",
)
"""One user in one episode.

- first_link, link_count: its rows of `links`.
- status: DECIDING, WAITING, BLOCKED or QUEUED.
- chosen_server: the row of the server that it last announced to or sent a task to, or -1.
- line_server: the row of the server in whose line it stands, or -1; see SERVER.
- booking: a number that is shared by users who mean to be in the same batch.
- task_row: its current task's row of `tasks`.
- task_time: when its current task was generated, or will be. At first, the time of its first decision.
- last_generated, last_completed: when its newest completed task was generated, and when that task ended.
- last_wait: the wait that it chose last.
- completed_area: the part of the area under its age that its completed tasks account for.
- reward: the reference reward that it has earned and that has not been collected.
- price, period, response, batch_size: its marginal age, its time between tasks, its time from generation to
  completion, and its batch size, all in the fluid relaxation.
"""

SERVER = record(
    "first_batch_time max_batch max_queue first_service_time service_time_count target_size "
    "line_start in_service queue_length line_length holding batches_started random tracked_batch "
    "first_event first_stretch stretch_count stretches_made",
    "max_hold batch_start last_batch_end reward price period response time_price "
    "control_variate cost_slope expected_end",
)
"""One server in one episode. Its line is its queue, followed by the users who have announced a task to it.

- first_batch_time, max_batch: its P(1) to P(max_batch) in `durations`.
- first_service_time, service_time_count: the times in `durations` that its batches take in turn, if given.
- max_queue: the most tasks that can be at the server, those in service included.
- max_hold: how long after its oldest task arrived it may still wait for more.
- line_start, line_length: its line in `lines`, in order of arrival.
- queue_length: how many users at the head of the line have arrived.
- in_service: how many of those are in the running batch; 0 if the server is idle.
- holding: 1 if it has chosen to hold, and no task has arrived since.
- batches_started, batch_start, last_batch_end: how many batches it has started, when it started the latest,
  and when it last ended one.
- random: the state of the random number generator for its service noise.
- reward: the reference reward that it has earned and that has not been collected.
- target_size, time_price: its batch size and the price of its time in the fluid relaxation.
- price, period, response: as in USER, for the users that it serves.
- control_variate: the part of the episode's potential that is due only to the noise in its batches.
- tracked_batch, expected_end, cost_slope: when that part was last updated, the value of `batches_started`,
  that batch's expected end, and the derivative of the potential by that end.
- first_event: the events of its BLOCKED users form a binary tree in `events`, from this row on.
- first_stretch, stretch_count: its rows of `stretches` that are in use.
- stretches_made: how many it has ever begun. A new one takes the row of the oldest.
"""

LINK = record("server leaf", "share")
"""A server that a user reaches.

- server: its row.
- leaf: the user's node in its tree of blocked users.
- share: the share of the user that it has in the fluid relaxation.
"""

STRETCH = record("first length", "free_at free_std end end_variance cost")
"""The forecast of some whole batches in the middle of a server's line; see `forecast/stretches.py`.

- first, length: the position of their first user, or DROPPED, and the number of their users.
- free_at, free_std: when the server is expected to be free for them, and the standard deviation of that time.
- end, end_variance: when they are expected to end, and the variance of that time.
- cost: the cost of their tasks.
"""

EVENT = record("key", "time")
"""A node of an event queue. Its key packs the event's kind, serial number and owner, and breaks ties."""

TASK = record("episode user server", "generated start end")
"""One logged task. Its user and its server are counted within the episode.

It was generated and arrived at `generated`. `start` and `end` are its batch's, or NaN while it waits.
"""


class State(NamedTuple):
    """The tables of all episodes."""

    episodes: np.ndarray
    """EPISODE [episodes]"""
    users: np.ndarray
    """USER [users of all episodes]"""
    servers: np.ndarray
    """SERVER [servers of all episodes]"""
    links: np.ndarray
    """LINK [links of all episodes], user by user."""
    durations: np.ndarray
    """float64: each server's mean batch times P, followed by its given service times."""
    lines: np.ndarray
    """int64 [links of all episodes]: the servers' lines, as rows of `users`."""
    events: np.ndarray
    """EVENT: the episodes' event queues, followed by the servers' trees of blocked users."""
    stretches: np.ndarray
    """STRETCH [MAX_STRETCHES * servers of all episodes]"""
    tasks: np.ndarray
    """TASK [capacity]: the log of all episodes. If it is empty, nothing is logged."""
    task_count: np.ndarray
    """int64 [1]: how many rows of `tasks` are in use."""


def _episode_table(scenario: Scenario) -> np.ndarray:
    agent_count = scenario.users + len(scenario.servers)
    fields = {
        "user_count": scenario.users,
        "deciding_count": scenario.users,
        "server_count": len(scenario.servers),
        "leaf_count": 1 << (agent_count - 1).bit_length(),  # Rounded up to a power of 2.
        "min_wait": scenario.min_wait,
        "max_wait": scenario.max_wait,
        "service_noise": scenario.service_noise,
        "noise_sigma": np.sqrt(np.log1p(scenario.service_noise**2)),
        "warmup": scenario.warmup,
        "horizon": scenario.horizon,
        "fluid_age": fluid_relaxation(scenario).age,
        "fixed_lambda": np.nan,
    }
    episode = np.zeros(1, EPISODE)
    episode[list(fields)] = tuple(fields.values())
    return episode


def _user_table(scenario: Scenario) -> np.ndarray:
    fluid = fluid_relaxation(scenario).users
    users = np.zeros(scenario.users, USER)
    users["link_count"] = scenario.reach.sum(axis=1)
    users["chosen_server"] = users["line_server"] = -1
    for name in ("price", "period", "response", "batch_size"):
        users[name] = fluid[name]
    return users


def _server_table(scenario: Scenario) -> np.ndarray:
    fluid = fluid_relaxation(scenario).servers
    servers = np.zeros(len(scenario.servers), SERVER)
    servers["max_batch"] = [len(server.batch_time) for server in scenario.servers]
    servers["max_queue"] = [server.max_queue for server in scenario.servers]
    servers["service_time_count"] = [len(server.service_times) for server in scenario.servers]
    servers["max_hold"] = [server.max_hold for server in scenario.servers]
    for name in ("price", "period", "response", "time_price"):
        servers[name] = fluid[name]
    servers["target_size"] = fluid["batch_size"]
    return servers


def _link_table(scenario: Scenario) -> np.ndarray:
    links = np.zeros(scenario.reach.sum(), LINK)
    links["server"] = scenario.reach.nonzero()[1]
    # A tree with n leaves has them at the nodes n to 2n - 1.
    links["leaf"] = (scenario.reach.sum(axis=0) + scenario.reach.cumsum(axis=0) - 1)[scenario.reach]
    links["share"] = fluid_relaxation(scenario).share[scenario.reach]
    return links


@per_instance
def _tables_of_one_episode(scenario: Scenario) -> tuple[np.ndarray, ...]:
    """Return the first five tables of `State` for one episode, and the longest line of each server."""
    durations = [times for server in scenario.servers for times in (server.batch_time, server.service_times)]
    return (
        _episode_table(scenario),
        _user_table(scenario),
        _server_table(scenario),
        _link_table(scenario),
        np.concatenate(durations),
        scenario.reach.sum(axis=0),
    )


def _concatenate_records(tables: Sequence[np.ndarray]) -> np.ndarray:
    """Join tables as bytes, because NumPy would compare their record types field by field."""
    return np.concatenate([table.view(np.uint8) for table in tables]).view(tables[0].dtype)


def _seed_episodes(
    state: State, scenarios: Sequence[Scenario], repeats: int, rng: np.random.Generator
) -> None:
    """Draw the times of the first decisions, and the seeds of the servers and the episodes."""
    first_decisions = [
        scenario.first_decisions or rng.uniform(0, scenario.start_spread, scenario.users)
        for scenario in scenarios
    ]
    noise_seeds = [rng.integers(2**63, size=len(scenario.servers)) for scenario in scenarios]
    state.users["task_time"] = np.concatenate([times for times in first_decisions for _ in range(repeats)])
    state.servers["random"] = np.concatenate([seeds for seeds in noise_seeds for _ in range(repeats)])
    state.episodes["random"] = rng.integers(2**63, size=len(state.episodes))


def empty_state(scenarios: Sequence[Scenario], repeats: int, rng: np.random.Generator) -> State:
    """Return `repeats` episodes of each scenario at time 0, with no event scheduled and no log.

    The repeats of a scenario share the times of their first decisions, and their service noise.
    """
    tables = [_tables_of_one_episode(scenario) for scenario in scenarios for _ in range(repeats)]
    episodes, users, servers, links, durations, longest_lines = map(
        _concatenate_records, zip(*tables, strict=True)
    )
    episodes["index"] = np.arange(len(episodes))
    episodes["first_user"] = firsts_of(episodes["user_count"])
    episodes["first_server"] = firsts_of(episodes["server_count"])
    episodes["first_event"] = firsts_of(2 * episodes["leaf_count"])
    users["first_link"] = firsts_of(users["link_count"])
    first_server_by_user = np.repeat(episodes["first_server"], episodes["user_count"])
    links["server"] += np.repeat(first_server_by_user, users["link_count"])
    servers["first_batch_time"] = firsts_of(servers["max_batch"] + servers["service_time_count"])
    servers["first_service_time"] = servers["first_batch_time"] + servers["max_batch"]
    servers["line_start"] = firsts_of(longest_lines)
    servers["first_stretch"] = MAX_STRETCHES * np.arange(len(servers))
    queue_rows = 2 * episodes["leaf_count"].sum()
    servers["first_event"] = queue_rows + 2 * servers["line_start"]
    events = np.zeros(queue_rows + 2 * len(links), EVENT)
    events["time"] = np.inf

    state = State(
        episodes=episodes,
        users=users,
        servers=servers,
        links=links,
        durations=durations,
        lines=np.zeros(len(links), np.int64),
        events=events,
        stretches=np.zeros(MAX_STRETCHES * len(servers), STRETCH),
        tasks=np.empty(0, TASK),
        task_count=np.zeros(1, np.int64),
    )
    _seed_episodes(state, scenarios, repeats, rng)
    return state


def with_log_space(state: State) -> State:
    """Return the state with a log that has room for one more task of every user."""
    logged = state.task_count[0]
    needed = logged + len(state.users)
    if needed < len(state.tasks):
        return state
    tasks = np.empty(2 * needed + 4096, TASK)
    tasks[:logged] = state.tasks[:logged]
    return state._replace(tasks=tasks)


def average_ages(state: State) -> np.ndarray:
    """Return each episode's objective: the average age of its users from `warmup` to `horizon`.

    Raises:
        ValueError: If an episode has not ended.
    """
    episodes = state.episodes
    if (episodes["role"] != ENDED).any():
        raise ValueError("an episode has not ended")
    return episodes["window_area"] / episodes["user_count"] / (episodes["horizon"] - episodes["warmup"])


def trace_of(state: State, episode_index: int, scenario: Scenario) -> Trace:
    """Return the tasks that one episode has logged so far."""
    logged = state.tasks[: state.task_count[0]]
    tasks = logged[logged["episode"] == episode_index]
    columns = {name: tasks[name].copy() for name in ("user", "server", "generated", "start", "end")}
    return Trace(**columns, server_names=tuple(server.name for server in scenario.servers))
