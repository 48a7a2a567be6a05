"""Read a shop in the JSON form of the collection SchedulingLab/fjsp-instances.

    {"machines": 2, "jobs": [[[{"machine": 0, "processing": 43}, {"machine": 1, "processing": 50}]]]}

A job is a list of operations, and an operation a list of options. Machines count from 0. `Settings` is a
pydantic model that refuses unknown keys, so a figure that a shop cannot hold, such as a setup time, is never
dropped. MAX_TIME and MAX_MACHINES are the most that a shop allows.
"""

import re
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from graphsched.core import InputError, Settings, require_size, warn
from graphsched.problems.jobshop.instance import MAX_MACHINES, MAX_TIME, Shop


class _Option(Settings):
    machine: int
    processing: int = Field(ge=0, le=MAX_TIME)
    """The processing time."""


class _ShopFile(BaseModel):
    model_config = ConfigDict(extra="allow")

    machines: int = Field(ge=1, le=MAX_MACHINES)
    jobs: list[list[list[_Option]]]


def looks_like_json_shop(text: str) -> bool:
    """Say whether a text begins as a JSON object does, or as a list of them, after any comments."""
    return re.match(r'\s*(//.*\n\s*)*(\[\s*)?\{\s*"', text) is not None


def parse_json_shop(text: str, path: Path) -> Shop:
    """Return the shop in `text`, the content of the file at `path`.

    Raises:
        InputError: If the text is not valid JSON, or a key is missing or wrong.
    """
    try:
        file = _ShopFile.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in fault["loc"])
        raise InputError(fault["msg"].removeprefix("Value error, "), path, place.lstrip(".")) from None
    if file.model_extra:
        warn(f"{path}: the key(s) {', '.join(map(repr, file.model_extra))} are not read")
    require_size(len(file.jobs), file.machines, ("jobs", "machines"), path)
    try:
        return Shop.of([[_time_by_machine(options) for options in job] for job in file.jobs], file.machines)
    except InputError as error:
        raise InputError(str(error), path) from None


def _time_by_machine(options: list[_Option]) -> dict[int, int]:
    """Some published shops give an operation one machine twice; nobody would take the slower."""
    times: dict[int, int] = {}
    for option in options:
        times[option.machine] = min(option.processing, times.get(option.machine, MAX_TIME))
    return times
