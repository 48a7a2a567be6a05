"""Read and write the instances of the charging-price game.

A game comes from a TOML file with the keys that `game_file` lists, from a dict with the same keys, or from a
bare road network, which stands for a file that names only that network. A road network is a TNTP file (see
`tntp`), the CSV files of the simulator UXsim (see `uxsim`), or a `[roads]` table in the game file.

Throughout, `source` is the game's own file, or None for a dict. Relative paths start from it, and errors
name it.

`GameFile` holds the file's keys, with None for those left out, and `Options` holds the flags that override
them. `Terms` are the keys that say how drivers choose a station. The profile is each period's factor on the
trips, which the file calls `demand`. By default a kWh costs a station 0.5 (`DEFAULT_COST`), a period lasts
1,200 s (`DEFAULT_PERIOD_S`), and there are 8 periods with two peaks (`DEFAULT_PROFILE`). A link is a one-way
road from its `tail` node to its `head`, with the parameters of the BPR function and a `fixed` time for tolls
and length. A path may go through only the `passable` nodes. A network's `dynamics` are what UXsim needs to
simulate its links.
"""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from graphsched.core.errors import InputError, unknown, warn
from graphsched.core.settings import validate
from graphsched.games.evaluation import NamedEvaluator
from graphsched.games.settings import EvaluationSettings
from graphsched.io.atomic import record_input, write_atomic
from graphsched.io.documents import read_toml, require_format
from graphsched.io.limits import require_size
from graphsched.io.paths import example, resolve_reference
from graphsched.io.text import read_text
from graphsched.problems.pricing.formats.game_file import GameFile, Roads, StationEntry
from graphsched.problems.pricing.formats.tntp import looks_like_tntp, read_tntp
from graphsched.problems.pricing.formats.uxsim import parse_uxsim_table, read_uxsim
from graphsched.problems.pricing.instance import (
    DEFAULT_COST,
    DEFAULT_PERIOD_S,
    DEFAULT_PROFILE,
    Market,
    Simulation,
    Station,
    Terms,
)
from graphsched.problems.pricing.network import Network, RoadLinks, Trips
from graphsched.problems.pricing.options import Options
from graphsched.problems.pricing.shortest_paths import first_trip_without_path

FORMAT = 1
"""The version of the game file's format."""
_TNTP_KEYS = ("trips", "time_unit", "distance_weight", "toll_weight")
"""The keys of a game file, and the flags, that apply only to a TNTP network."""


def _columns(rows: Sequence[tuple[Any, ...]], node_index: Mapping[str, int]) -> list[np.ndarray]:
    """Turn rows of two node names and some numbers into an array for each column."""
    numbered = ((node_index[start], node_index[end], *numbers) for start, end, *numbers in rows)
    return [np.array(column) for column in zip(*numbered, strict=True)]


def _inline_network(roads: Roads, source: Path | None) -> Network:
    """Build the network of a `[roads]` table."""
    # Sorting by length first puts names that are numbers in their numeric order.
    names = sorted({name for link in roads.links for name in link[:2]}, key=lambda name: (len(name), name))
    node_index = {name: index for index, name in enumerate(names)}
    for row, (origin, destination, _) in enumerate(roads.trips):
        if unknown_names := {origin, destination} - node_index.keys():
            raise InputError(unknown("node", unknown_names.pop(), node_index), source, f"roads.trips[{row}]")
    tail, head, capacity, free_flow_s, b, power = _columns(roads.links, node_index)
    links = RoadLinks(tail, head, free_flow_s, b, capacity, power, fixed=np.zeros(len(tail)))
    trips = Trips.steady(*_columns(roads.trips, node_index))  # They go on through all periods.
    # Every node is passable, and `time_unit_s` makes the links' times seconds.
    network = Network(tuple(names), np.ones(len(names), bool), links, trips, time_unit_s=1.0)
    if (trip_row := first_trip_without_path(network)) is not None:
        raise InputError("no path joins these nodes", source, f"roads.trips[{trip_row}]")
    return network


def _tntp_flags(options: Options) -> dict[str, Any]:
    return options.model_dump(include=set(_TNTP_KEYS), exclude_none=True)


def _tntp_settings(file: GameFile, source: Path | None, options: Options) -> dict[str, Any]:
    """Return the TNTP settings that are given. A flag overrides the file."""
    settings = {key: getattr(file, key) for key in _TNTP_KEYS if getattr(file, key) is not None}
    if file.trips:
        settings["trips"] = resolve_reference(source, file.trips)
    return settings | _tntp_flags(options)


def _read_network(file: GameFile, source: Path | None, options: Options) -> Network | None:
    """Return the network that the file names or holds, or None if it has no roads."""
    tntp_settings = _tntp_settings(file, source, options)
    # A bare network names itself. Any other name is resolved from the game file's folder.
    is_bare_network = source == file.network
    path = source if is_bare_network else file.network and resolve_reference(source, file.network)
    if path and file.roads:
        raise InputError("give a network file or a [roads] table, not both", source, "network")
    if path and not os.path.isdir(path):  # noqa: PTH112  Path.is_dir fails on too long a name.
        text = read_text(path)
        if looks_like_tntp(text):
            return read_tntp(text, path, **tntp_settings)
        if not parse_uxsim_table(text, path):
            raise InputError("is neither a TNTP network nor one of UXsim's CSV files", path)
    if tntp_settings:
        raise InputError("is a setting of TNTP networks only", source, next(iter(tntp_settings)))
    if path:
        return read_uxsim(path)
    return _inline_network(file.roads, source) if file.roads else None


def _periods(file: GameFile, network: Network | None, source: Path | None) -> tuple[tuple[float, ...], float]:
    """Return each period's factor on the trips, and the length of a period in seconds."""
    periods = file.periods or len(file.demand or DEFAULT_PROFILE)
    if file.demand and len(file.demand) != periods:
        raise InputError(f"has {len(file.demand)} factors for {periods} periods", source, "demand")
    if file.demand and not any(file.demand):
        raise InputError("is 0 in every period", source, "demand")
    flat_profile = (1.0,) * periods
    # Only UXsim's trips end. The others have an infinite `end_s`.
    trips_end_s = network.trips.end_s.max() if network else np.inf
    if np.isfinite(trips_end_s):
        # These trips have times of their own, which are cut into equal periods.
        if file.period_s and file.period_s * periods < trips_end_s:
            warn(f"{source or 'the game'}: trips after {file.period_s * periods:g} s are in no period")
        return tuple(file.demand or flat_profile), file.period_s or float(trips_end_s / periods)
    default_profile = DEFAULT_PROFILE if periods == len(DEFAULT_PROFILE) else flat_profile
    return tuple(file.demand or default_profile), file.period_s or DEFAULT_PERIOD_S


def _cost(stated: list[float], market: Market, place: str) -> float | tuple[float, ...]:
    """Return a cost for each period, or one number if they are equal, which gives the same fingerprint."""
    if len(stated) not in (1, len(market.profile)):
        raise InputError(f"has {len(stated)} costs for {len(market.profile)} periods", market.source, place)
    return stated[0] if len(set(stated)) == 1 else tuple(stated)


def _stations(entries: list[StationEntry], file: GameFile, market: Market) -> tuple[Station, ...]:
    """Check the entries, and fill in what they leave out from the file's defaults."""
    network, source = market.network, market.source
    file_cost = _cost(file.cost, market, "cost") if file.cost else None
    node_index = {name: index for index, name in enumerate(network.nodes if network else ())}
    stations = []
    for number, entry in enumerate(entries, 1):
        name = entry.name or entry.node or f"station-{number}"
        place = f"station '{name}'"
        low, high = entry.price or file.price
        if low > high:
            raise InputError(f"price is [low, high], but {low:g} is above {high:g}", source, place)
        if network and entry.node not in node_index:
            cause = unknown("node", entry.node, node_index) if entry.node else "needs a node"
            raise InputError(cause, source, place)
        cost = _cost(entry.cost, market, place) if entry.cost else file_cost
        if cost is None:
            # Without roads the cost serves only the method `markup`, and the lowest price is the best guess.
            cost = DEFAULT_COST if network else low
        # In a game without roads, the lookup gives None for the node.
        stations.append(Station(name, low, high, cost, node_index.get(entry.node or ""), entry.capacity))
    for name, count in Counter(station.name for station in stations).items():
        if count > 1:
            raise InputError(f"{count} stations are named '{name}'", source, "stations")
    return tuple(stations)


def _stations_at_nodes(nodes: list[str], file: GameFile, market: Market) -> tuple[Station, ...]:
    """Return the stations that the `--stations` flag asks for, with the file's defaults."""
    if market.network is None:
        raise InputError("names nodes, but the game has no road network", market.source, "--stations")
    entries = [StationEntry(node=node) for node in nodes]
    return _stations(entries, file, market)


def _from_mapping(content: Mapping[str, Any], source: Path | None, options: Options) -> Market:
    fields = dict(content)
    require_format(fields.pop("format", FORMAT), FORMAT, source or Path("the game"))
    file = validate(GameFile, fields, source)
    network = _read_network(file, source, options)
    profile, period_s = _periods(file, network, source)
    market = Market(
        stations=(),
        profile=profile,
        period_s=period_s,
        network=network,
        terms=Terms(**file.model_dump(include=set(Terms.model_fields))),
        simulation=file.uxsim,
        evaluator=file.evaluator,
        source=source,
    )
    if options.stations is not None:
        return replace(market, stations=_stations_at_nodes(options.stations, file, market))
    return replace(market, stations=_stations(file.stations, file, market))


def _from_path(path: Path, options: Options) -> Market:
    is_bare_network = (
        path.is_dir() or looks_like_tntp(text := read_text(path)) or parse_uxsim_table(text, path)
    )
    return _from_mapping({"network": path} if is_bare_network else read_toml(path), path, options)


def _from_market(market: Market, options: Options) -> Market:
    if flags := _tntp_flags(options):
        raise InputError("applies when a file is read, not to a game that has been", None, next(iter(flags)))
    if options.stations is None:
        return market
    return replace(market, stations=_stations_at_nodes(options.stations, GameFile(), market))


def _with_evaluation_options(market: Market, options: Options) -> Market:
    """Apply the options that say how payoffs are evaluated. Without any, return the same object."""
    # `market.evaluation` has the workers and timeout of evaluations, and the tolerance and budget of checks.
    if given_keys := options.model_fields_set & set(EvaluationSettings.model_fields):
        given = {key: getattr(options, key) for key in given_keys}
        market = replace(market, evaluation=market.evaluation.model_copy(update=given))
    # With `road_feedback`, the detours to the stations add to the roads' congestion.
    if options.road_feedback is not None:
        terms = market.terms.model_copy(update={"road_feedback": options.road_feedback})
        market = replace(market, terms=terms)
    if isinstance(options.evaluator, str) and options.evaluator not in ("builtin", "uxsim"):
        # This is a function named as module:function, with the folder from which it is imported.
        evaluator = NamedEvaluator(options.evaluator, str(Path.cwd()))
        evaluator.load()  # A wrong name is reported here, before any worker starts.
        for file in evaluator.files():
            record_input(file)
        return replace(market, evaluator=evaluator)
    return replace(market, evaluator=options.evaluator) if options.evaluator else market


def _with_cost(market: Market, stated: list[float]) -> Market:
    """Give every station the cost that the flag `--cost` states."""
    cost = _cost(stated, market, "--cost")
    if not isinstance(market.evaluator, str):
        warn("your evaluator is not told --cost, so only the method markup and a model's prices depend on it")
    return replace(market, stations=tuple(station._replace(cost=cost) for station in market.stations))


def read_game(source: Any, options: Options) -> Market:
    """Read a game, and apply the options to it.

    Args:
        source: The path of a game file or of a road network, a dict with the keys of a game file, a `Market`,
            or None for the bundled example.
        options: The flags, which override what the game states.

    Returns:
        The game. It has no stations if neither the source nor the options give any.

    Raises:
        InputError: If a file is missing or damaged, or an option does not fit the game.
    """
    if source is None:
        source = example("pricing", "town.toml")
    if isinstance(source, Market):
        market = _from_market(source, options)
    elif isinstance(source, str | os.PathLike):
        market = _from_path(Path(source), options)
    elif isinstance(source, Mapping):
        market = _from_mapping(source, None, options)
    else:
        raise InputError(f"a game is a path or a dict, not {type(source).__name__}")
    stations = len(market.stations)
    require_size(stations * len(market.profile), stations, ("prices", "stations"), market.source)
    market = _with_evaluation_options(market, options)
    return _with_cost(market, options.cost) if options.cost else market


def _station_table(station: Station, node_names: Sequence[str]) -> dict[str, Any]:
    # `low` and `high` bound its price for a kWh, and `capacity` is the vehicles that it serves in a period.
    table: dict[str, Any] = {"name": station.name, "price": [station.low, station.high], "cost": station.cost}
    if station.node is not None:
        table["node"] = node_names[station.node]
    if station.capacity is not None:
        table["capacity"] = station.capacity
    return table


def _roads_toml(network: Network) -> str:
    """Return the `[roads]` table with a line for each row. tomli_w would give each number its own line."""
    links, trips = network.links, network.trips
    free_flow_s = links.free_flow_time * network.time_unit_s
    columns_by_key = {
        "links": (links.tail, links.head, links.capacity, free_flow_s, links.b, links.power),
        "trips": (trips.origin, trips.destination, trips.per_hour),
    }
    lines = ["", "[roads]"]
    for key, columns in columns_by_key.items():
        lines.append(f"{key} = [")
        for start, end, *numbers in zip(*(column.tolist() for column in columns), strict=True):
            lines.append(f"    {json.dumps([network.nodes[start], network.nodes[end], *numbers])},")
        lines.append("]")
    return "\n".join(lines) + "\n"


def write_game(market: Market, path: Path) -> None:
    """Write a game file with its roads inside, so that one file holds a generated game.

    A file cannot name the user's own evaluator, so that is left out with a warning.

    Raises:
        InputError: If the network has more than a `[roads]` table can hold: the link properties of UXsim,
            times for lengths or tolls, or nodes that paths cannot pass.
    """
    network = market.network
    if network and (network.dynamics or network.links.fixed.any() or not network.passable.all()):
        raise InputError("a [roads] table cannot hold this network; name its own file instead", path)
    content = {
        "format": FORMAT,
        "period_s": market.period_s,
        "demand": market.profile,
        **market.terms.model_dump(),
        "stations": [
            _station_table(station, network.nodes if network else ()) for station in market.stations
        ],
    }
    if not isinstance(market.evaluator, str):
        warn(f"{path}: a game file cannot name your own evaluator; give it again when you read the file")
    elif market.evaluator != "builtin":
        content["evaluator"] = market.evaluator
    if market.simulation != Simulation():
        content["uxsim"] = market.simulation.model_dump()
    write_atomic(path, tomli_w.dumps(content) + (_roads_toml(network) if network else ""))
