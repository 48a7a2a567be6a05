"""The job shop's settings. Each field is a flag, and its docstring is the help text."""

from typing import Literal

from pydantic import Field

from graphsched.core import Settings


class Options(Settings):
    """What to read, where the file's content does not settle it. None leaves it to the content.

    In the plain layout, an operation is a machine and a time. In the flexible one, it is a count followed by
    that many such pairs.
    """

    instance: str | None = None
    """The name of the instance to read, in a file that holds several. Without it, the file must hold one."""
    layout: Literal["plain", "flexible"] | None = None
    """The layout of a file that reads either way. Give plain if jobs do not each visit every machine once."""
    first_machine: int | None = Field(default=None, ge=0, le=1)
    """Whether machines count from 0 or 1, in a file that uses neither machine 0 nor the highest."""


class MethodSettings(Settings):
    """The settings of the method `search`."""

    start: Literal["policy", "mwkr", "mor", "spt", "random"] = "policy"
    """The method whose schedule search starts from. Default policy."""
