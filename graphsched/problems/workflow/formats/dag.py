"""Collect the tasks and edges that a reader finds, check them, and build the `Workflow`.

Every workflow reader uses this, so all formats get the same checks and messages. A `place` says where in the
file something stands, such as "line 4", for those messages.

LARGEST is the bound on every number in a file, which keeps sums from overflowing, and MAX_CORES that on
a task's cores.
"""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import networkx as nx
import numpy as np

from graphsched.core.errors import InputError, note, unknown, warn
from graphsched.problems.workflow.formats.dataflow import unordered_reads
from graphsched.problems.workflow.formats.fields import LARGEST, MAX_CORES
from graphsched.problems.workflow.instance import Workflow


class _AddedTask(NamedTuple):
    """The arguments of `add_task`, once they are checked."""

    work: float | None
    memory_mb: float
    arrival_s: float
    input_files: frozenset[str]
    output_bytes: Mapping[str, float | None]
    cores: int
    runtime_cv: float | None


class _AddedEdge(NamedTuple):
    size_bytes: float | None
    """None if the edge carries the files that its parent writes and its child reads."""
    place: str | None


def require_acyclic(graph: nx.DiGraph, source: str) -> None:
    """Raise an InputError that lists one cycle, if the graph in the file `source` has any."""
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [parent for parent, _ in nx.find_cycle(graph)]
        raise InputError(f"is not a DAG; it has the cycle {' -> '.join([*cycle, cycle[0]])}", source)


class DagBuilder:
    """A workflow under construction. Tasks and edges may be added in any order.

    Args:
        source: The name of the file that is being read, for messages.
        infers_edges: Whether the format makes a task wait for the writer of its input, even without an edge.
    """

    def __init__(self, source: str, infers_edges: bool = False) -> None:
        self.source = source
        self._infers_edges = infers_edges
        self._tasks: dict[str, _AddedTask] = {}
        self._edges: dict[tuple[str, str], _AddedEdge] = {}
        self._negative_counts = {"runtime": 0, "size": 0}

    def add_task(
        self,
        task_id: str,
        work: float | None,
        place: str,
        memory_mb: float = 0.0,
        arrival_s: float = 0.0,
        input_files: frozenset[str] = frozenset(),
        output_bytes: Mapping[str, float | None] | None = None,
        cores: float | None = None,
        runtime_cv: float | None = None,
    ) -> None:
        """Add a task.

        Args:
            task_id: Its name.
            work: Its runtime in seconds, which `build` turns into work, or its millions of instructions.
                None if the file states none.
            place: Where the file states it.
            memory_mb: The memory that it needs.
            arrival_s: The earliest time at which it may start.
            input_files: The names of the files that it reads.
            output_bytes: The size of each file that it writes, by name. None if the file states none.
            cores: The cores that it uses. They are rounded up, to at least 1. None if the file states none.
            runtime_cv: The coefficient of variation of its runtime. None if the file states none.

        Raises:
            InputError: The id is empty or already used, or a number is out of range.
        """
        if not task_id:
            raise InputError("a task has no id", self.source, place)
        if task_id in self._tasks:
            raise InputError(f"task id '{task_id}' is used twice", self.source, place)
        for quantity, value in (("memory", memory_mb), ("arrival", arrival_s), ("runtime_cv", runtime_cv)):
            if value is not None and not 0 <= value < LARGEST:
                cause = f"task '{task_id}' has {quantity} {value:g}; it must be 0 or more"
                raise InputError(cause, self.source, place)
        if cores is not None and not 0 <= cores <= MAX_CORES:
            cause = f"task '{task_id}' has {cores:g} cores; they must be from 0 to {MAX_CORES:,}"
            raise InputError(cause, self.source, place)
        sizes = {
            file: size and self._at_least_zero(size, "size", place)
            for file, size in (output_bytes or {}).items()
        }
        work = work and self._at_least_zero(work, "runtime", place)
        self._tasks[task_id] = _AddedTask(
            work, memory_mb, arrival_s, input_files, sizes, math.ceil(cores or 1), runtime_cv
        )

    def add_edge(self, parent: str, child: str, place: str | None, size_bytes: float | None = None) -> None:
        """Add a dependency between two task ids. If it is added twice, the first counts.

        Without `size_bytes`, the edge carries the files that the parent writes and the child reads.
        """
        if size_bytes is not None:
            size_bytes = self._at_least_zero(size_bytes, "size", place)
        self._edges.setdefault((parent, child), _AddedEdge(size_bytes, place))

    def build(self, mi_per_work_unit: float = 1.0) -> Workflow:
        """Return the workflow, with a warning for each kind of figure that is missing or negative.

        Args:
            mi_per_work_unit: What turns the tasks' `work` into millions of instructions. For runtimes, it is
                the speed in MIPS of the machine on which they were measured.

        Raises:
            InputError: There are no tasks, an edge names an unknown task, or the edges form a cycle.
        """
        if not self._tasks:
            raise InputError("has no tasks", self.source)
        self._refuse_unknown_tasks()
        self._compare_edges_with_files(self._acyclic_graph())
        self._warn_of_replaced_figures()
        self._report_unknown_transfers()
        tasks = self._tasks.values()
        index = {task_id: position for position, task_id in enumerate(self._tasks)}
        edges = [(index[parent], index[child]) for parent, child in self._edges]
        cores = np.array([task.cores for task in tasks], np.int64)
        runtime_cv = np.array([task.runtime_cv for task in tasks], float)  # None becomes NaN.
        return Workflow(
            ids=tuple(self._tasks),
            work_mi=np.array([task.work or 0.0 for task in tasks], float) * mi_per_work_unit,
            memory_mb=np.array([task.memory_mb for task in tasks], float),
            arrival_s=np.array([task.arrival_s for task in tasks], float),
            edges=np.array(edges, np.int64).reshape(-1, 2),
            edge_bytes=np.array([self._edge_bytes(*pair) for pair in self._edges], float),
            source=self.source,
            cores=cores if cores.max() > 1 else None,
            runtime_cv=None if np.isnan(runtime_cv).all() else runtime_cv,
        )

    def _at_least_zero(self, value: float, kind: Literal["runtime", "size"], place: str | None) -> float:
        """Read a negative value as 0, and count it: real traces have some."""
        if not abs(value) < LARGEST:
            raise InputError(f"{value} is not a usable {kind}", self.source, place)
        self._negative_counts[kind] += value < 0
        return max(value, 0.0)

    def _edge_bytes(self, parent: str, child: str) -> float:
        if (stated_bytes := self._edges[parent, child].size_bytes) is not None:
            return stated_bytes
        # Sorting keeps the rounding of the sum independent of the order of a set.
        return sum(sorted(size or 0.0 for size in self._passed_files(parent, child).values()))

    def _passed_files(self, parent: str, child: str) -> dict[str, float | None]:
        """Return the size of each file that the parent writes and the child reads."""
        written, read = self._tasks[parent].output_bytes, self._tasks[child].input_files
        # Scan the smaller of the two, since a task with thousands of edges has thousands of files.
        fewer, more = (written, read) if len(written) < len(read) else (read, written)
        return {file: written[file] for file in fewer if file in more}

    def _refuse_unknown_tasks(self) -> None:
        for (parent, child), edge in self._edges.items():
            for kind, task_id in (("parent", parent), ("child", child)):
                if task_id not in self._tasks:
                    raise InputError(unknown(kind, task_id, self._tasks), self.source, edge.place)

    def _acyclic_graph(self) -> nx.DiGraph:
        """Return the graph of the task ids, or refuse it with one of its cycles."""
        graph = nx.DiGraph(list(self._edges))
        graph.add_nodes_from(self._tasks)
        require_acyclic(graph, self.source)
        return graph

    def _compare_edges_with_files(self, graph: nx.DiGraph) -> None:
        """Warn of tasks that could start before their input is written, or add the edges that prevent it."""
        inputs = {task_id: task.input_files for task_id, task in self._tasks.items()}
        outputs = {task_id: task.output_bytes for task_id, task in self._tasks.items()}
        inferred, unordered = [], []
        for read in unordered_reads(graph, inputs, outputs):
            if self._infers_edges and len(read.writers) == 1:
                self.add_edge(read.writers[0], read.reader, None)
                inferred.append(read)
            else:
                unordered.append(read)
        if inferred:
            self._acyclic_graph()
        for reads, outcome in (
            (inferred, "an edge is added for each"),
            (unordered, "no edge makes the reader wait, so add one if it should"),
        ):
            if reads:
                reader, file, writers = reads[0]
                warn(
                    f"{self.source}: in {len(reads)} case(s), a file is written by a task that is no "
                    f"ancestor of its reader, first '{file}' from '{writers[0]}' to '{reader}'; {outcome}"
                )

    def _warn_of_replaced_figures(self) -> None:
        if negatives := [
            f"{count} negative {kind}(s)" for kind, count in self._negative_counts.items() if count
        ]:
            warn(f"{self.source}: {' and '.join(negatives)} read as 0")
        if untimed := [task_id for task_id, task in self._tasks.items() if task.work is None]:
            warn(
                f"{self.source}: {len(untimed)} of {len(self._tasks)} task(s) have no runtime, "
                f"first '{untimed[0]}'; each is read as 0 s"
            )

    def _report_unknown_transfers(self) -> None:
        """Say so if edges carry no data only because the file does not tell how much."""
        if not any(task.output_bytes for task in self._tasks.values()):
            if any(self._tasks[child].input_files for _, child in self._edges):
                warn(f"{self.source}: children read files, but no task lists an output: no edge carries data")
            return
        passed = (self._passed_files(parent, child) for parent, child in self._edges)
        if unsized := {file for sizes in passed for file, size in sizes.items() if size is None}:
            note(
                f"{self.source}: {len(unsized)} file(s) that pass between tasks have no size, "
                f"first '{min(unsized)}'; each is read as 0 bytes"
            )
