"""Random shops: plain ones by Taillard's rule, and flexible ones of many kinds."""

import numpy as np
from pydantic import Field

from graphsched.core import Settings
from graphsched.core.arrays import offsets_of
from graphsched.problems.jobshop.instance import Shop


class GeneratorSettings(Settings):
    flexible: float = Field(default=0.5, ge=0, le=1)
    """The share of shops whose operations have a choice of machines. Default 0.5."""


def _plain(jobs: int, machines: int, rng: np.random.Generator) -> Shop:
    """Each job visits every machine once, in a random order, for 1 to 99."""
    count, routes = jobs * machines, np.argsort(rng.random((jobs, machines)), axis=1)
    firsts = np.arange(0, count + 1, machines), np.arange(count + 1)
    return Shop(machines, *firsts, routes.ravel(), rng.integers(1, 100, count))


def _flexible(jobs: int, machines: int, rng: np.random.Generator) -> Shop:
    """Shops differ in the length of routes, the number of options, how much an operation's times differ,
    and how much more some machines are asked for."""
    usual, spread = max(machines * rng.uniform(0.6, 1.5), 3), rng.uniform(0, 0.35)
    lengths = np.rint(usual * rng.uniform(1 - spread, 1 + spread, jobs)).astype(np.int64)
    count, most = lengths.sum(), max(2, round(machines ** rng.uniform(0.2, 1)))
    options = rng.integers(1, min(most, machines) + 1, count)
    appeal = rng.normal(0, rng.uniform(0, 1), machines)
    ranked = np.argsort(-appeal - rng.gumbel(size=(count, machines)), axis=1)
    machine = ranked[np.arange(machines) < options[:, None]]
    longest = int(rng.choice([8, 20, 20, 99]))
    shortest = 1 + int(longest * rng.choice([0, 0, 0.2, 0.45]))
    time = rng.integers(shortest, longest + 1, len(machine))
    if rng.random() < 0.3:
        around = np.repeat(rng.integers(shortest, longest + 1, count), options)
        time = np.maximum(np.rint(around * (1 + rng.uniform(0, 0.4) * rng.uniform(-1, 1, len(time)))), 1)
    firsts = offsets_of(lengths), offsets_of(options)
    return Shop(machines, *firsts, machine, time.astype(np.int64))


def generate(jobs: int, machines: int | None, rng: np.random.Generator, settings: GeneratorSettings) -> Shop:
    machines = machines or int(np.clip(round(jobs * rng.uniform(0.4, 1)), 2, 20))
    return (_flexible if rng.random() < settings.flexible else _plain)(jobs, machines, rng)
