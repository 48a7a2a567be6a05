"""What every workflow reader does once it has found the tasks: checks them and builds the arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import networkx as nx
import numpy as np

from graphsched.core.errors import InputError, unknown, warn
from graphsched.problems.workflow.instance import Workflow

BYTES_PER_MB = 2**20
LARGEST = 1e30
"""No real figure comes near this, and sums of such figures cannot overflow."""


class _Task(NamedTuple):
    work: float
    memory_mb: float
    arrival_s: float
    reads: frozenset[str]
    writes: Mapping[str, float]


@dataclass
class DagBuilder:
    source: str
    _tasks: dict[str, _Task] = field(default_factory=dict)
    _edges: dict[tuple[str, str], tuple[float | None, str | None]] = field(default_factory=dict)
    _negative: dict[str, int] = field(default_factory=lambda: {"runtime": 0, "size": 0})

    def _amount(self, value: float, kind: str, place: str | None) -> float:
        if not abs(value) < LARGEST:
            raise InputError(f"{value} is not a usable {kind}", self.source, place)
        self._negative[kind] += value < 0
        return max(value, 0.0)

    def task(
        self,
        name: str,
        work: float,
        place: str,
        memory_mb: float = 0.0,
        arrival_s: float = 0.0,
        reads: frozenset[str] = frozenset(),
        writes: Mapping[str, float] | None = None,
    ) -> None:
        """`reads` names files, and `writes` gives each file's size in bytes."""
        if not name or name in self._tasks:
            raise InputError(
                f"task id '{name}' is used twice" if name else "a task has no id", self.source, place
            )
        for what, value in (("memory", memory_mb), ("arrival", arrival_s)):
            if not 0 <= value < LARGEST:
                raise InputError(
                    f"task '{name}' has {what} {value:g}; it must be 0 or more", self.source, place
                )
        sizes = {file: self._amount(size, "size", place) for file, size in (writes or {}).items()}
        self._tasks[name] = _Task(self._amount(work, "runtime", place), memory_mb, arrival_s, reads, sizes)

    def edge(self, parent: str, child: str, place: str | None, size: float | None = None) -> None:
        """Without a size, an edge carries the files that the parent writes and the child reads."""
        self._edges.setdefault(
            (parent, child), (size if size is None else self._amount(size, "size", place), place)
        )

    def _bytes(self, parent: str, child: str) -> float:
        written, read = self._tasks[parent].writes, self._tasks[child].reads
        shared = (
            read.intersection(written) if len(written) < len(read) else filter(written.__contains__, read)
        )
        return sum(sorted(written[file] for file in shared))

    def _refuse_cycles(self) -> None:
        graph = nx.DiGraph(list(self._edges))
        if not nx.is_directed_acyclic_graph(graph):
            cycle = [parent for parent, _ in nx.find_cycle(graph)]
            raise InputError(f"is not a DAG; it has the cycle {' -> '.join([*cycle, cycle[0]])}", self.source)

    def build(self, work_per_unit: float = 1.0) -> Workflow:
        if not self._tasks:
            raise InputError("has no tasks", self.source)
        position = {name: task for task, name in enumerate(self._tasks)}
        for (parent, child), (_, place) in self._edges.items():
            for kind, name in (("parent", parent), ("child", child)):
                if name not in position:
                    raise InputError(unknown(kind, name, position), self.source, place)
        self._refuse_cycles()
        if any(self._negative.values()):
            counts = " and ".join(
                f"{count} negative {kind}(s)" for kind, count in self._negative.items() if count
            )
            warn(f"{self.source}: {counts} read as 0")
        work, memory_mb, arrival_s = (
            np.array([task[k] for task in self._tasks.values()], float) for k in range(3)
        )
        sizes = [self._bytes(*pair) if size is None else size for pair, (size, _) in self._edges.items()]
        return Workflow(
            ids=tuple(self._tasks),
            work_mi=work * work_per_unit,
            memory_mb=memory_mb,
            arrival_s=arrival_s,
            edges=np.array([(position[a], position[b]) for a, b in self._edges], np.int64).reshape(-1, 2),
            edge_bytes=np.array(sizes, float),
            source=self.source,
        )
