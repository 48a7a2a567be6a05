"""Find the tasks that read a file which nothing makes them wait for.

A workflow file states its dependencies twice: as edges, and as the files that each task reads and writes.
Only the edges are scheduled, so where the two disagree, a task could start before its input exists.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import networkx as nx

_FILES_PER_PASS = 4096
"""How many files one pass over the graph follows. Each takes a bit of memory for every task."""


class UnorderedRead(NamedTuple):
    """A task that reads a file, although none of the file's writers is its ancestor."""

    reader: str
    file: str
    writers: list[str]


def unordered_reads(
    graph: nx.DiGraph, inputs: Mapping[str, Collection[str]], outputs: Mapping[str, Collection[str]]
) -> list[UnorderedRead]:
    """Return each read of a file that only tasks other than the reader's ancestors write.

    A file that no task writes is an input of the workflow, and so may be one that its reader also writes.

    Args:
        graph: The acyclic graph of all task ids.
        inputs: The names of the files that each task reads.
        outputs: The names of the files that each task writes.
    """
    writers: dict[str, set[str]] = defaultdict(set)
    for task, files in outputs.items():
        for file in files:
            writers[file].add(task)
    # Nearly every file comes from a parent of its reader, and needs no search.
    doubtful_readers: dict[str, list[str]] = defaultdict(list)
    for task, files in inputs.items():
        task_and_parents = {task, *graph.predecessors(task)}
        for file in sorted(files):
            if file in writers and task_and_parents.isdisjoint(writers[file]):
                doubtful_readers[file].append(task)

    doubtful_files, reads = list(doubtful_readers), []
    for first in range(0, len(doubtful_files), _FILES_PER_PASS):
        batch = doubtful_files[first : first + _FILES_PER_PASS]
        bit_of = {file: 1 << position for position, file in enumerate(batch)}
        written = _written_so_far(graph, outputs, bit_of)
        reads += [
            UnorderedRead(reader, file, sorted(writers[file]))
            for file, bit in bit_of.items()
            for reader in doubtful_readers[file]
            if not written[reader] & bit
        ]
    return reads


def _written_so_far(
    graph: nx.DiGraph, outputs: Mapping[str, Collection[str]], bit_of: Mapping[str, int]
) -> dict[str, int]:
    """Return for each task the bits of the files that it or one of its ancestors writes."""
    written: dict[str, int] = {}
    for task in nx.topological_sort(graph):
        written[task] = sum(bit_of.get(file, 0) for file in outputs[task])
        for parent in graph.predecessors(task):
            written[task] |= written[parent]
    return written
