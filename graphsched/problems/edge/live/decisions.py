"""What a live controller tells users and servers to do. Both are counted from 0."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wait:
    """A user is to wait before its next task. Report `wait_ended` when it has."""

    user: int
    """Who waits."""
    until: float
    """The time at which the wait ends."""


@dataclass(frozen=True)
class Assign:
    """A user is to generate a task now, and send it to a server."""

    user: int
    """Whose task it is."""
    server: int
    """The server whose queue it joins."""


@dataclass(frozen=True)
class Start:
    """A server is to start a batch now. Report `batch_ended` or `task_ended` when that is done."""

    server: int
    """Who starts."""
    users: tuple[int, ...]
    """The users whose tasks make up the batch, in order of arrival."""


@dataclass(frozen=True)
class Hold:
    """A server is to stay idle for now, so that more tasks can join its batch."""

    server: int
    """Who holds."""
    until: float
    """When to call `next_decision` again, at the latest. A task that arrives ends the hold sooner."""


Decision = Wait | Assign | Start | Hold
