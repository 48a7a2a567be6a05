"""The live controller: it checks each reported event, records it, and asks a model for the decisions.

The record is the `State` of one episode, which `bookkeeping` updates. In it a user's `status` is DECIDING on
its wait, WAITING until `task_time`, BLOCKED because all its servers are full, or QUEUED at its `line_server`.
A server's line is in `lines` from its `line_start` on, and the first `in_service` users of it are in the
running batch.
"""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from graphsched.core.env import Actions, Decisions, Env
from graphsched.core.errors import InputError
from graphsched.core.features import Tier
from graphsched.core.schema import Graph
from graphsched.problems.edge.live import bookkeeping
from graphsched.problems.edge.live.decisions import Assign, Decision, Hold, Start, Wait
from graphsched.problems.edge.mdp.state import ASSIGN, BLOCKED, QUEUED, WAIT, empty_state
from graphsched.problems.edge.options import Options
from graphsched.problems.edge.problem import PROBLEM

_Actor = Callable[[Sequence[Decisions]], Sequence[Actions]]

_ROUNDING = 1e-13
"""Times that differ by less than this share are the same: a timer's now + (until - now) may miss until."""


@runtime_checkable
class TrainedModel(Protocol):
    """What the controller needs of the model that `graphsched.load_model` returns."""

    @property
    def problem(self) -> str:
        """The name of its problem."""

    @property
    def features(self) -> Tier:
        """The tier of features that it reads."""

    @property
    def env(self) -> Any:
        """The environment settings that it was trained under."""

    def actor(self, env: Env, graphs: Sequence[Graph]) -> _Actor:
        """Return a function that answers the environment's pending decisions."""


def _same_time(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=_ROUNDING)


class LiveController:
    """Takes a trained model's decisions for a system that reports its events as they happen.

    Report all events of an instant, and then call `next_decision` until it returns None. Each decision counts
    as carried out at once. Times are in the scenario's unit, count from 0, and never go back. An event that
    is refused changes nothing.

    Nothing is simulated. The controller knows the servers' mean batch times, and learns of a batch's end only
    from its report. It has no horizon, and its memory does not grow.

    Args:
        model: A model of the edge problem, from `graphsched.load_model` or `graphsched.train`.
        scenario: A scenario, the path of its file, or a dict with that file's keys. By default, the bundled
            example. Its `service_times` and `first_decisions` are not read.

    Raises:
        InputError: If the scenario cannot be read, or the model does not suit it.
    """

    def __init__(self, model: TrainedModel, scenario: Any = None) -> None:
        if not isinstance(model, TrainedModel):
            raise InputError(f"is a {type(model).__name__}; pass what graphsched.load_model returns", "model")
        if model.problem != PROBLEM.name:
            raise InputError(f"is a model for {model.problem}, not for {PROBLEM.name}", "model")
        stated = PROBLEM.read(scenario, Options())
        servers = tuple(replace(server, service_times=()) for server in stated.servers)
        self._scenario = replace(stated, servers=servers, first_decisions=(0.0,) * stated.users)
        self._model = model
        problem, rng = PROBLEM.with_features(model.features), np.random.default_rng(0)
        self._graphs = [problem.graph(self._scenario)]
        # This environment is never stepped. It only turns the record into the model's features.
        self._env = problem.rehearsal([self._scenario], 1, rng, model.env)
        # A trial decision refuses a model that does not fit now, and not when the first user is waiting.
        model.actor(self._env, self._graphs)(self._env.observe())
        self._actor: _Actor | None = None

        self._state = empty_state([self._scenario], 1, rng)
        self._state.episodes["announces"] = model.env.announce
        self._episode = self._state.episodes[0]
        bookkeeping.expect_users(self._state)
        self._has_joined = np.zeros(stated.users, bool)
        self._is_waiting = np.zeros(stated.users, bool)
        # The end of a batch may be reported for the batch and for each task. These are the ends that one such
        # report has told of already, and their times.
        self._unreported_ends: dict[tuple[str, int], float] = {}

    def user_joined(self, user: int, time: float) -> None:
        """Report that a user is ready for its first wait. Its age counts from time 0 all the same.

        Args:
            user: The user, counted from 0.
            time: When it happened.

        Raises:
            InputError: If there is no such user, it has joined before, or the time goes back.
        """
        event = f"user_joined({user}, {time})"
        time = self._checked_time(time, event)
        self._require_number(user, "user", self._scenario.users, event)
        if self._has_joined[user]:
            raise InputError(f"user {user} has joined before", event)
        self._has_joined[user] = True
        bookkeeping.set_clock(self._state, time)
        bookkeeping.wake_user(self._state, int(user))

    def wait_ended(self, user: int, time: float) -> None:
        """Report that a user's wait is over. It gets an `Assign` as soon as one of its servers has room.

        Args:
            user: The user, counted from 0.
            time: When it happened: at the `until` of its `Wait`, or later.

        Raises:
            InputError: If the user is not waiting, its wait has not run out, or the time goes back.
        """
        event = f"wait_ended({user}, {time})"
        time = self._checked_time(time, event)
        self._require_number(user, "user", self._scenario.users, event)
        until = float(self._state.users[user]["task_time"])
        if _same_time(time, until):
            time = max(until, self._now)
        if not self._is_waiting[user] or time < until:
            raise InputError(self._describe_user(user), event)
        self._is_waiting[user] = False
        bookkeeping.set_clock(self._state, time)
        bookkeeping.wake_user(self._state, int(user))

    def batch_ended(self, server: int, time: float) -> None:
        """Report that a server's batch is done, and with it all of its tasks.

        Args:
            server: The server's position in the scenario, counted from 0.
            time: When it happened.

        Raises:
            InputError: If the server runs no batch, or the time goes back.
        """
        event = f"batch_ended({server}, {time})"
        time = self._checked_time(time, event)
        self._require_number(server, "server", len(self._scenario.servers), event)
        if self._unreported_ends.get(("server", server)) != time:
            self._end_batch(server, time, event)
        del self._unreported_ends["server", server]

    def task_ended(self, user: int, time: float) -> None:
        """Report that a user's task is done. The tasks of a batch end together, so this ends its batch.

        Report either the batch or its tasks, or both with the same time.

        Args:
            user: The user, counted from 0.
            time: When it happened.

        Raises:
            InputError: If the user has no task in a running batch, or the time goes back.
        """
        event = f"task_ended({user}, {time})"
        time = self._checked_time(time, event)
        self._require_number(user, "user", self._scenario.users, event)
        if self._unreported_ends.get(("user", user)) != time:
            server = int(self._state.users[user]["line_server"])
            if server < 0 or user not in self._running_batch(server):
                raise InputError(self._describe_user(user), event)
            self._end_batch(server, time, event)
        del self._unreported_ends["user", user]

    def next_decision(self, time: float) -> Decision | None:
        """Take the next decision that is due.

        Args:
            time: The present time.

        Returns:
            The decision, or None if there is none until another event is reported or a `Hold` runs out. A
                server does not decide while a wait that ends at this very time is still to be reported.

        Raises:
            InputError: If the time goes back.
        """
        time = self._checked_time(time, f"next_decision({time})")
        if time != self._now:
            # The caller's timer may have missed the end of a hold, or the last report, by its rounding.
            meant = (bookkeeping.earliest_event_time(self._state), self._now)
            time = next((each for each in meant if each >= self._now and _same_time(time, each)), time)
        bookkeeping.set_clock(self._state, time)
        found = bookkeeping.find_decision(self._state, self._is_waiting)
        if found == bookkeeping.NO_DECISION:
            return None
        role, agent = self._episode["role"], int(self._episode["agent_row"])
        if found == bookkeeping.FORCED_START:
            bookkeeping.start_batch(self._state)
            return Start(agent, self._running_batch(agent))
        until = self._decide()
        if role == WAIT:
            self._is_waiting[agent] = True
            return Wait(agent, until)
        if role == ASSIGN:
            return Assign(agent, int(self._state.users[agent]["line_server"]))
        batch = self._running_batch(agent)
        return Start(agent, batch) if batch else Hold(agent, until)

    def _decide(self) -> float:
        """Record the model's answer to the pending decision, and return when a wait or a hold ends."""
        candidates = self._env.show(self._state)
        pending = self._env.observe()
        choice, value = 0, 0.0
        # As in training, the model is not asked where only one server can take a task.
        if self._episode["role"] != ASSIGN or len(pending[0].nodes) > 1:
            # An encoder may read the state, so it first runs at the first decision, as it does in `solve`.
            self._actor = self._actor or self._model.actor(self._env, self._graphs)
            (actions,) = self._actor(pending)
            choice = int(actions.choice[0])
            if self._episode["role"] == WAIT:
                value = float(self._env.wait_values(actions.value)[choice])
        return bookkeeping.carry_out(self._state, candidates, choice, value)

    def _end_batch(self, server: int, time: float, event: str) -> None:
        users, name = self._running_batch(server), self._scenario.servers[server].name
        if not users:
            raise InputError(f"server '{name}' runs no batch", event)
        if time == self._state.servers[server]["batch_start"]:
            raise InputError(f"server '{name}' started its batch at this very time", event)
        bookkeeping.set_clock(self._state, time)
        bookkeeping.end_batch(self._state, int(server))
        self._unreported_ends["server", server] = time
        self._unreported_ends.update({("user", user): time for user in users})

    @property
    def _now(self) -> float:
        return float(self._episode["now"])

    def _running_batch(self, server: int) -> tuple[int, ...]:
        """Return the users of the server's running batch, or none if it is idle."""
        row = self._state.servers[server]
        return tuple(self._state.lines[row["line_start"] : row["line_start"] + row["in_service"]].tolist())

    def _checked_time(self, time: float, event: str) -> float:
        if not isinstance(time, numbers.Real) or not 0 <= time < bookkeeping.UNKNOWN:
            raise InputError("the time must be a finite number from 0 on", event)
        if time < self._now and not _same_time(time, self._now):
            raise InputError(f"the time goes back, since it is {self._now} already", event)
        return max(float(time), self._now)

    @staticmethod
    def _require_number(number: int, kind: str, count: int, event: str) -> None:
        if isinstance(number, bool) or not isinstance(number, numbers.Integral) or not 0 <= number < count:
            raise InputError(f"{kind}s are numbered 0 to {count - 1}", event)

    def _describe_user(self, user: int) -> str:
        """Say what the user is doing, to explain why an event of it cannot have happened."""
        row = self._state.users[user]
        if not self._has_joined[user]:
            return f"user {user} has not joined; report user_joined first"
        if self._is_waiting[user]:
            return f"user {user} waits until {row['task_time']}"
        if row["status"] == QUEUED:
            verb = "runs" if user in self._running_batch(row["line_server"]) else "is queued"
            name = self._scenario.servers[row["line_server"]].name
            return f"the task of user {user} {verb} at server '{name}'"
        if row["status"] == BLOCKED:
            return f"user {user} has no task, since all its servers are full"
        return f"user {user} has no task or wait until next_decision gives it one"
