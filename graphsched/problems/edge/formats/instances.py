"""Reading and writing edge scenarios: TOML files, or dicts with the same keys. See docs/edge-formats.md.

A file says in one of two ways who reaches which server. Either each `[[servers]]` entry lists its users, or a
`[coverage]` table gives the coordinates of users and of sites, and each entry stands at some of those sites.

Throughout, `source` is the file's path, or None for a dict. Messages name it, and other paths are relative to
it.

`ScenarioFile`, `ServerEntry` and `Coverage` hold the validated keys of the top level and of those two tables,
with None for a key that is left out. `Locations` is a table of coordinates: each row's `degrees` (latitude
and longitude), its name in `ids`, and its place in the file in `places`. Entry b - 1 of a server's batch
times is the mean duration of a batch of b. `default_max_hold` is three times that of the largest batch.
"""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from graphsched.core.errors import InputError, unknown, warn
from graphsched.core.settings import validate
from graphsched.io.atomic import write_atomic
from graphsched.io.documents import read_toml, require_format
from graphsched.io.limits import require_size
from graphsched.io.paths import example, resolve_reference
from graphsched.io.tables import naming_unread_columns
from graphsched.problems.edge.formats.coverage import Locations, distances_m, read_locations
from graphsched.problems.edge.formats.latency import read_batch_times
from graphsched.problems.edge.formats.scenario_keys import Coverage, ScenarioFile, ServerEntry
from graphsched.problems.edge.instance import Scenario, Server, default_max_hold
from graphsched.problems.edge.options import Options

FORMAT = 1
"""The version of the file format."""
_NUMBER_KEYS = ("min_wait", "max_wait", "service_noise", "start_spread", "warmup", "horizon")
"""The keys of a file that are fields of a `Scenario` as they stand."""
_TIME_RESOLUTION = 1e-10
"""A batch that takes a smaller share of the horizon would be lost in the clock's rounding."""


def _batch_times(entry: ServerEntry, unit: str, source: Path | None, place: str) -> np.ndarray:
    """Return an entry's batch times up to its `max_batch`, from its own list or from its latency table."""
    if (entry.batch_time is None) == (entry.latency_file is None):
        cause = "needs one batch_time: a list of times, or the path of a latency table"
        raise InputError(cause, source, place)
    if entry.latency_file:
        path = resolve_reference(source, entry.latency_file)
        return read_batch_times(path, unit, entry.max_batch, entry.latency_column, entry.latency_unit)
    times = np.array(entry.batch_time)
    for size, time in enumerate(times, 1):
        if time <= 0:
            cause = f"batch_time must be positive, but a batch of {size} takes {time:g}"
            raise InputError(cause, source, place)
    # These two name a latency table's column of durations, and its unit.
    if entry.latency_column or entry.latency_unit:
        raise InputError("latency_column and latency_unit are for a latency table, not a list", source, place)
    if entry.max_batch and entry.max_batch > len(times):
        cause = f"max_batch is {entry.max_batch}, but batch_time ends at {len(times)}"
        raise InputError(f"{cause} and is never extrapolated", source, place)
    return times[: entry.max_batch]


def _build_server(entry: ServerEntry, name: str, users: int, unit: str, source: Path | None) -> Server:
    place = f"server '{name}'"
    batch_times = _batch_times(entry, unit, source, place)
    max_batch = len(batch_times)
    # A user has one task at a time, so a queue with room for all users is as good as unlimited.
    # `max_queue` is the most tasks that can be at the server, those in service included.
    max_queue = max(users, max_batch) if entry.max_queue is None else entry.max_queue
    if max_queue < max_batch:
        cause = f"max_queue {max_queue} is below the batch size {max_batch}; raise it, or set max_batch"
        raise InputError(cause, source, place)
    # `reaches` lists the users who can send tasks to it.
    for user in entry.reaches or ():
        if not 0 <= user < users:
            raise InputError(f"reaches user {user}, but users are numbered 0 to {users - 1}", source, place)
    reaches = np.arange(users) if entry.reaches is None else np.unique(np.array(entry.reaches, np.int64))
    # `max_hold` is how long after its oldest task arrived it may still wait for more. If `service_times` are
    # given, its batches take them in turn.
    max_hold = default_max_hold(batch_times) if entry.max_hold is None else entry.max_hold
    return Server(name, batch_times, max_queue, reaches, max_hold, tuple(entry.service_times))


def _sites_by_entry(entries: list[ServerEntry], sites: Locations, source: Path | None) -> list[list[int]]:
    """Return each entry's rows of the site table. One that names no site gets all that no other names."""
    if sum(entry.site is None for entry in entries) > 1:
        raise InputError("under [coverage], every server but one needs a site", source, "servers")
    row_of = {site: row for row, site in enumerate(sites.ids)}
    counts = Counter(sites.ids)
    for index, entry in enumerate(entries):
        if entry.reaches is not None:
            raise InputError("is set by [coverage]; leave one out", source, f"servers[{index}].reaches")
        for site in entry.site or ():
            if counts[site] != 1:
                cause = f"two sites are called '{site}'" if counts[site] else unknown("site", site, row_of)
                raise InputError(f"{cause} (in {sites.path})", source, f"servers[{index}].site")
    named = {site for entry in entries for site in entry.site or ()}
    other_rows = [row for row, site in enumerate(sites.ids) if site not in named]
    return [other_rows if entry.site is None else [row_of[site] for site in entry.site] for entry in entries]


def _users_to_drop(nearest_m: np.ndarray, users: Locations, coverage: Coverage) -> np.ndarray:
    """Return the users whose nearest server is out of reach, if the file allows leaving them out."""
    unreachable = np.flatnonzero(nearest_m > coverage.radius_m)
    count = len(unreachable)
    if count:
        if not coverage.drop_unreachable or count == len(nearest_m):
            first = unreachable[0]
            cause = (
                f"user {first} reaches no server: the nearest is {nearest_m[first]:,.0f} m away"
                f" ({count} such users in all); raise radius_m, or set drop_unreachable = true"
            )
            raise InputError(cause, users.path, users.places[first])
        warn(f"{users.path}: left out {count} users who reach no server; the rest are numbered from 0")
    return unreachable


def _fleet_from_coverage(
    file: ScenarioFile, coverage: Coverage, source: Path | None
) -> tuple[int, list[Server]]:
    """Return the number of users, and the servers, of a file with a `[coverage]` table."""
    sites = read_locations(resolve_reference(source, coverage.sites), sheet_word="site")
    users = read_locations(resolve_reference(source, coverage.users), sheet_word="user")
    if file.users and file.users > len(users.ids):
        raise InputError(f"is {file.users}, but {users.path} has {len(users.ids)}", source, "users")
    user_degrees = users.degrees[: file.users]
    require_size(len(user_degrees), len(sites.ids), ("users", "sites"), source)
    sites_by_entry = _sites_by_entry(file.servers, sites, source)
    occupied_sites = sorted({site for entry_sites in sites_by_entry for site in entry_sites})
    distance_m = distances_m(user_degrees, sites.degrees)
    dropped = _users_to_drop(distance_m[:, occupied_sites].min(axis=1, initial=np.inf), users, coverage)
    in_reach = np.delete(distance_m, dropped, axis=0) <= coverage.radius_m

    user_count, servers = len(in_reach), []
    for entry, entry_sites in zip(file.servers, sites_by_entry, strict=True):
        template = _build_server(entry, entry.name or "site", user_count, file.time_unit, source)
        keeps_name = entry.name and len(entry.site or ()) == 1
        for site in entry_sites:
            name = template.name if keeps_name else f"{template.name}-{sites.ids[site]}"
            servers.append(replace(template, name=name, reaches=np.flatnonzero(in_reach[:, site])))
    return user_count, servers


def _fleet_from_lists(file: ScenarioFile, source: Path | None) -> tuple[int, list[Server]]:
    """Return the number of users, and the servers, of a file without a `[coverage]` table."""
    if file.users is None:
        raise InputError("needs the number of users, or a [coverage] table", source, "users")
    for index, entry in enumerate(file.servers):
        if entry.site is not None:
            raise InputError("needs a [coverage] table", source, f"servers[{index}].site")
    require_size(file.users, len(file.servers), ("users", "servers"), source)
    return file.users, [
        _build_server(entry, entry.name or f"server-{index}", file.users, file.time_unit, source)
        for index, entry in enumerate(file.servers)
    ]


@naming_unread_columns()  # Several servers may read different columns of one file.
def _build_scenario(data: Mapping[str, Any], source: Path | None) -> Scenario:
    keys = dict(data)
    require_format(keys.pop("format", FORMAT), FORMAT, source or Path("the scenario"))
    file = validate(ScenarioFile, keys, source)
    if file.coverage:
        users, servers = _fleet_from_coverage(file, file.coverage, source)
    else:
        users, servers = _fleet_from_lists(file, source)
    for name, count in Counter(server.name for server in servers).items():
        if count > 1:
            raise InputError(f"{count} servers are named '{name}'", source, "servers")
    if file.max_wait < file.min_wait:
        raise InputError(f"{file.max_wait:g} is below min_wait {file.min_wait:g}", source, "max_wait")
    # `first_decisions` may fix when each user first chooses a wait, which `start_spread` otherwise bounds.
    if file.first_decisions and len(file.first_decisions) != users:
        cause = f"has {len(file.first_decisions)} times for {users} users"
        raise InputError(cause, source, "first_decisions")
    scenario = Scenario(
        users,
        tuple(servers),
        first_decisions=tuple(file.first_decisions),
        time_unit=file.time_unit,
        **{name: getattr(file, name) for name in _NUMBER_KEYS},
    )
    # `scenario.reach` is bool [users, servers].
    if len(unreachable := np.flatnonzero(~scenario.reach.any(axis=1))):
        others = f", nor do {len(unreachable) - 1} more" if len(unreachable) > 1 else ""
        raise InputError(f"user {unreachable[0]} reaches no server{others}", source, "reaches")
    return scenario


def _require_valid_horizon(scenario: Scenario, source: Path | None) -> None:
    horizon = scenario.horizon
    # Age is measured from `warmup` until the run ends at `horizon`.
    if horizon <= scenario.warmup:
        raise InputError(f"{horizon:g} is not after warmup {scenario.warmup:g}", source, "horizon")
    shortest = min(min([*server.batch_time, *server.service_times]) for server in scenario.servers)
    if shortest < _TIME_RESOLUTION * horizon:
        cause = f"{horizon:g} is too long to resolve a batch time of {shortest:g}; are both in one unit?"
        raise InputError(cause, source, "horizon")


def read_scenario(given: Any, options: Options) -> Scenario:
    """Read a scenario.

    Args:
        given: The path of a TOML file, a dict with its keys, a `Scenario`, or None for the bundled example.
        options: Values that take the place of the scenario's own.

    Returns:
        The scenario.

    Raises:
        InputError: If the input, or a table that it refers to, is invalid.
    """
    if given is None:
        given = example("edge", "campus.toml")
    source = Path(given) if isinstance(given, str | os.PathLike) else None
    if source:
        scenario = _build_scenario(read_toml(source), source)
    elif isinstance(given, Mapping):
        scenario = _build_scenario(given, None)
    elif isinstance(given, Scenario):
        scenario = given
    else:
        raise InputError(f"a scenario is a path or a dict, not {type(given).__name__}")
    if overrides := options.model_dump(exclude_none=True):
        scenario = replace(scenario, **overrides)
    _require_valid_horizon(scenario, source)
    return scenario


def _server_keys(server: Server, users: int) -> dict[str, Any]:
    keys = {
        "name": server.name,
        "max_queue": server.max_queue,
        "max_hold": server.max_hold,
        "batch_time": server.batch_time.tolist(),
    }
    if len(server.reaches) < users:
        keys["reaches"] = server.reaches.tolist()
    if server.service_times:
        keys["service_times"] = server.service_times
    return keys


def write_scenario(scenario: Scenario, path: Path) -> None:
    """Write a scenario as a TOML file that refers to no other file."""
    keys = {"format": FORMAT, "users": scenario.users, "time_unit": scenario.time_unit}
    keys |= {name: float(getattr(scenario, name)) for name in _NUMBER_KEYS}
    if scenario.first_decisions:
        keys["first_decisions"] = scenario.first_decisions
    keys["servers"] = [_server_keys(server, scenario.users) for server in scenario.servers]
    write_atomic(path, tomli_w.dumps(keys))
