"""One machine, and jobs with a time, a due date and a weight. The cost is the weighted tardiness."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from graphsched import core

COLUMNS = {"time": float, "due": float, "weight": float}
SCHEMA = core.Schema(
    nodes={"job": 3},
    edges={("job", "due-before", "job"): 0},
    roles=(core.Role("next", candidate=("job",), features=3),),
)


class Env:
    """An instance is an array [jobs, 3], and a solution the list of the jobs in order."""

    def __init__(self, instances: list[np.ndarray]) -> None:
        self.instances, self.orders = instances, [[] for _ in instances]
        self.stream_episode, self.lengths = np.arange(len(instances)), np.array(list(map(len, instances)))
        self.waiting = [np.arange(count) for count in self.lengths]
        self.now, self.cost = np.zeros((2, len(instances)))

    def _features(self, episode: int) -> np.ndarray:
        """Ratios, so that they mean the same at any size."""
        time, due, weight = self.instances[episode][self.waiting[episode]].T
        slack, value = np.maximum(due - self.now[episode] - time, 0), weight / time
        return np.column_stack([value / value.max(), np.exp(-slack / time.mean()), slack / time.sum()])

    def observe(self) -> list[core.Decisions]:
        running = np.flatnonzero(list(map(len, self.waiting)))
        if not len(running):
            return []
        offsets = np.cumsum([0, *(len(self.waiting[e]) for e in running)])
        nodes = np.concatenate([self.waiting[e] for e in running])[:, None]
        features = np.concatenate([self._features(e) for e in running], dtype=np.float32)
        none = np.zeros((len(running), 0), np.float32)
        return [core.Decisions(0, running, running, 0 * running, none, none, offsets, nodes, features)]

    def step(self, actions: list[core.Actions]) -> core.Outcome:
        reward = np.zeros(len(self.instances))
        for e, choice in zip(np.flatnonzero(list(map(len, self.waiting))), actions[0].choice, strict=True):
            self.orders[e].append(int(self.waiting[e][choice]))
            self.waiting[e], jobs = np.delete(self.waiting[e], choice), self.instances[e]
            time, due, weight = jobs[self.orders[e][-1]]
            self.now[e] += time
            self.cost[e] += (late := weight * max(self.now[e] - due, 0))
            reward[e] = -late / (jobs[:, 0].sum() * jobs[:, 2].sum())
        return core.Outcome(reward, np.array([float(len(each) > 0) for each in self.waiting]))

    def live(self, episode: int) -> dict[str, np.ndarray]:
        return {}

    def objectives(self) -> np.ndarray:
        return self.cost

    def solution(self, episode: int) -> list[int]:
        return self.orders[episode]


class Tardiness(core.Problem):
    name, schema, best_baseline = "tardiness", SCHEMA, "earliest-due"
    recipe: ClassVar = {"sizes": ["8-16"], "ppo": {"instances": 12, "gae_lambda": 1.0, "reward_scale": 10}}
    baselines: ClassVar = {"earliest-due": lambda jobs, rng: np.argsort(jobs[:, 1]).tolist()}

    def generate(self, a: int, b: int | None, rng: np.random.Generator, settings: Any) -> np.ndarray:
        time = rng.uniform(1, 10, a)
        return np.column_stack([time, rng.uniform(0, 0.8, a) * time.sum(), rng.uniform(1, 10, a)])

    def read(self, source: Any, options: Any) -> np.ndarray:
        if source is None:
            return self.generate(20, None, np.random.default_rng(0), None)
        if not isinstance(source, np.ndarray):
            jobs = np.array(core.read_rows(Path(source), COLUMNS, 1, "jobs")).reshape(-1, 3)
            if not len(jobs) or (jobs[:, [0, 2]] <= 0).any():
                raise core.InputError("needs jobs whose times and weights are above 0", source)
            return jobs
        return source

    def write(self, instance: np.ndarray, stem: Path) -> Path:
        core.write_rows(path := stem.with_suffix(".json"), COLUMNS, instance.tolist(), 1, "jobs")
        return path

    def inspect(self, instance: np.ndarray) -> dict[str, Any]:
        return {"jobs": len(instance)}

    def graph(self, instance: np.ndarray) -> core.Graph:
        units, order = instance[:, [0, 0, 2]].mean(axis=0) * [1, len(instance), 1], np.argsort(instance[:, 1])
        edges = dict.fromkeys(SCHEMA.edges, core.Edges.of(order[:-1], order[1:]))
        return core.Graph({"job": (instance / units).astype(np.float32)}, edges)

    def env(self, instances: Any, repeats: int, rng: np.random.Generator, settings: Any) -> Env:
        return Env([each for each in instances for _ in range(repeats)])

    def check(self, instance: np.ndarray, solution: list[int]) -> core.Report:
        if sorted(solution) != list(range(len(instance))):
            return core.Report(None, {}, ("the order must hold each job once",))
        time, due, weight = instance[solution].T
        late = np.maximum(np.cumsum(time) - due, 0)
        return core.Report(float(weight @ late), {"late_jobs": int((late > 0).sum())})

    def read_solution(self, path: Path) -> list[int]:
        return [job for (job,) in core.read_rows(path, {"job": int}, 1, "order")]

    def write_solution(self, solution: list[int], path: Path) -> None:
        core.write_rows(path, ["job"], [[job] for job in solution], 1, "order")

    def plot(self, instance: np.ndarray, solution: list[int], figure: Any) -> None:
        axes, (time, due, _) = figure.subplots(), instance[solution].T
        axes.barh(range(len(time)), time, left=np.cumsum(time) - time)
        axes.plot(due, range(len(time)), "k|")


def gated(width: int, edge_dim: int | None) -> Any:
    from torch_geometric.nn import ResGatedGraphConv

    return ResGatedGraphConv(width, width, edge_dim=edge_dim, aggr="mean")
