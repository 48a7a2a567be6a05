"""Random DAGs. Each shape gives (parent, child) pairs with parent < child, and a stage for every task."""

from collections.abc import Callable

import numpy as np

from graphsched.core.arrays import offsets_of

Dag = tuple[list[tuple[int, int]], np.ndarray]


def _layers(tasks: int, width: float, rng: np.random.Generator) -> Dag:
    """Each task has a parent in the layer before, and perhaps more from the last two."""
    sizes = 1 + rng.poisson(max(width - 1, 0), tasks)
    stage = np.repeat(np.arange(tasks), sizes)[:tasks]
    first = offsets_of(sizes)
    child = np.flatnonzero(stage > 0)
    extra = np.repeat(child, rng.poisson(rng.uniform(0.2, 2), len(child)))
    main = rng.integers(first[stage[child] - 1], first[stage[child]])
    others = rng.integers(first[np.maximum(stage[extra] - 2, 0)], first[stage[extra]])
    return list(zip([*main, *others], [*child, *extra], strict=True)), stage


def layered(tasks: int, rng: np.random.Generator) -> Dag:
    return _layers(tasks, tasks ** rng.uniform(0.4, 0.8), rng)


def deep(tasks: int, rng: np.random.Generator) -> Dag:
    return _layers(tasks, rng.uniform(2, 5), rng)


def gnp(tasks: int, rng: np.random.Generator) -> Dag:
    """G(n, p), with p set for one to four edges a task."""
    pairs = np.sort(rng.integers(tasks, size=(int(tasks * rng.uniform(1, 4)), 2)), axis=1)
    return [(parent, child) for parent, child in pairs.tolist() if parent != child], np.zeros(tasks, np.int64)


def _stages(widths: list[int], rng: np.random.Generator) -> Dag:
    """Stages of equal width are pipelines; otherwise the wider side is shared out over the narrower."""
    first, edges = offsets_of(widths).tolist(), []
    for stage in range(1, len(widths)):
        above, below = widths[stage - 1], widths[stage]
        links = max(above, below)
        pairs = [(link * above // links, link * below // links) for link in range(links)]
        if above != below and rng.random() < 0.3:
            pairs += zip(rng.integers(above, size=links), np.arange(links) % below, strict=True)
        edges += [(first[stage - 1] + parent, first[stage] + child) for parent, child in pairs]
        if stage > 1 and widths[stage - 2] in (1, below) and rng.random() < 0.3:
            edges += [(first[stage - 2] + k % widths[stage - 2], first[stage] + k) for k in range(below)]
    return edges, np.repeat(np.arange(len(widths)), widths)


def _fit(wide: list[float], tasks: int) -> list[int]:
    """Stage widths that add up to `tasks`: 0 stands for a single task, and the rest are proportions."""
    wide = wide[:tasks] if any(wide[:tasks]) else [1.0]
    spare = tasks - len(wide)
    widths = [1 + int(spare * share / sum(wide)) for share in wide]
    widths[int(np.argmax(wide))] += tasks - sum(widths)
    return widths


def fork_join(tasks: int, rng: np.random.Generator) -> Dag:
    forks = [share for _ in range(rng.integers(1, 6)) for share in (rng.uniform(0.2, 1), 0.0)]
    return _stages(_fit([0.0, *forks], tasks), rng)


def trace(tasks: int, rng: np.random.Generator) -> Dag:
    """Like scientific workflows: wide stages, pipelines, partial gathers and serial steps between them."""
    wide = [0.0] * int(rng.integers(0, 3))
    for _ in range(rng.choice([1, 1, 2, 2, 3])):
        share = rng.uniform(0.2, 1)
        wide += [share] * int(rng.choice([1, 1, 1, 2, 4]))
        if rng.random() < 0.5:
            wide.append(share * rng.choice([0.05, 0.2, 0.5, 3]))
        wide += [0.0] * int(rng.integers(0, 4))
    return _stages(_fit(wide, tasks), rng)


SHAPES: dict[str, Callable[[int, np.random.Generator], Dag]] = {
    "layered": layered,
    "gnp": gnp,
    "fork-join": fork_join,
    "deep": deep,
    "trace": trace,
}
