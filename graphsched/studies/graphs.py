"""Present a folder of instance files as a PyG dataset of heterogeneous graphs.

PyG is PyTorch Geometric. A generated dataset has a subfolder for each split, and a manifest: the file
`MANIFEST`, which names the problem and lists each instance file. An entry's `reference` is the best
baseline's objective on that instance, or None.
"""

import math
from pathlib import Path

import torch
from torch_geometric.data import Dataset, HeteroData

from graphsched.core.errors import InputError
from graphsched.core.registry.problems import get_problem
from graphsched.io.manifest import MANIFEST, instance_files, read_manifest, split_files
from graphsched.nn.batch import collate


class GraphDataset(Dataset):
    """One split of a dataset. A graph is built from its file on each access, so nothing is pickled or kept.

    Each node type has `x`, and each edge type has `edge_index` and `edge_attr`. A graph's `y`, float64 [1],
    is the best baseline's objective as the dataset's manifest records it, or NaN if that is unknown. Its
    `to_homogeneous` pads the features of each type with zeros.

    Args:
        folder: A generated dataset, or any folder of instance files.
        split: "train", "validation" or "test". A folder that has no manifest and no such subfolder is used
            whole.
        problem: The problem's name. It is needed only if the folder has no manifest.

    Attributes:
        problem: The problem's name.
        files: The instance file of each graph.

    Raises:
        InputError: The problem is unknown or not the manifest's, the split is empty, or a file has changed
            since the manifest was written.
    """

    def __init__(self, folder: Path, split: str, problem: str | None = None) -> None:
        super().__init__()
        manifest = read_manifest(folder, problem)
        problem_name = manifest.problem if manifest else problem
        if not problem_name:
            raise InputError(f"has no {MANIFEST}, so name the problem of its files", folder)
        self.problem = get_problem(problem_name).name
        self.files = split_files(folder, split, problem_name)
        if not self.files and not manifest:
            self.files = instance_files(folder)
        if not self.files:
            raise InputError(f"has no instance files in the split '{split}'", folder)
        self._baseline_objective_by_file = {
            entry.file: entry.reference
            for entries in (manifest.splits.values() if manifest else ())
            for entry in entries
            if entry.reference is not None
        }

    def len(self) -> int:
        """Return the number of graphs."""
        return len(self.files)

    def get(self, idx: int) -> HeteroData:
        """Read the instance at an index, and build its graph."""
        problem = get_problem(self.problem)
        file = self.files[idx]
        # `problem.options()` are the default options.
        instance = problem.read(file, problem.options())
        data = collate(problem.schema, [problem.graph(instance)])
        # `collate` makes a batch of one graph, and PyG's loaders add batch vectors of their own.
        for node_type in problem.schema.nodes:
            del data[node_type].batch, data[node_type].ptr
        baseline_objective = self._baseline_objective_by_file.get(file.name, math.nan)
        data.y = torch.tensor([baseline_objective], dtype=torch.float64)
        return data
