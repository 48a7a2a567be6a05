"""Generate and open datasets, and run studies on them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphsched.core.errors import InputError
from graphsched.core.registry.problems import get_problem
from graphsched.core.settings import merged
from graphsched.core.stopping.signals import interruptible_call
from graphsched.io.sizes import parse_size
from graphsched.studies.datasets import in_tenths, produce
from graphsched.studies.outcome import Study
from graphsched.training.recipe import names_a_problem, read_settings

if TYPE_CHECKING:
    from graphsched.studies.graphs import GraphDataset


def generate(
    problem: str | Path,
    size: str | int | None = None,
    count: int | None = None,
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    **settings: Any,
) -> list[Any]:
    """Generate random instances, and optionally write them as a dataset.

    Instance `i` depends only on the seed and on `i`. Training runs draw their instances from other random
    streams, so they never meet these.

    Args:
        problem: The name of a problem, or the path of a dataset recipe, which states its sizes and counts.
        size: `AxB`, or `A` with a fitting B. Either count may be a range, as in "20-100x8".
        count: The number of instances. The default is 1.
        seed: The seed. The default is the recipe's, or 0.
        out: A new or empty folder to write the dataset to. Without a recipe, the instances are split
            8 : 1 : 1 into train, validation and test.
        **settings: The problem's generator settings. Also, `references=False` leaves the best baseline's
            objective out of the dataset's manifest, which saves solving each instance.

    Returns:
        The instances, in the order train, validation, test.

    Raises:
        InputError: The size is missing, a value is invalid, or `out` is in use or cannot be written.

    Examples:
        >>> instances = graphsched.generate("jobshop", "10x5", 20, seed=1)
    """
    return list(dataset_instances(problem, size, count, out, seed=seed, **settings))


def load_dataset(folder: str | Path, split: str = "train", *, problem: str | None = None) -> "GraphDataset":
    """Open one split of a dataset as a PyG dataset.

    Args:
        folder: A folder that `generate` wrote, or one with instance files of your own.
        split: "train", "validation" or "test".
        problem: The name of the problem. It is needed only if the folder has no manifest.

    Returns:
        A dataset of `HeteroData`. Nodes have `x`, and edges have `edge_index` and `edge_attr`. `y` is the
            best baseline's objective from the manifest, or NaN.

    Raises:
        InputError: The split has no files, a file differs from the manifest, or the problem is not known.
    """
    from graphsched.studies.graphs import GraphDataset

    return GraphDataset(Path(folder), split, problem)


def study(
    recipe: str | Path,
    *,
    out: str | Path,
    workers: int = 1,
    scheduler: str | None = None,
    dataset: str | Path | Iterable[Any] | None = None,
) -> Study:
    """Train and test a grid of settings, and write tables and a report.

    A cell of the study is one point of the grid with one seed. Cells that `out` already holds are not run
    again. Ctrl-C or SIGTERM ends the study with a report of the finished cells, and calling this a second
    time does the rest.

    Args:
        recipe: The path of the study's TOML recipe.
        out: The folder of the study.
        workers: The number of local processes that run cells. With 1, they run in this process.
        scheduler: The address of a Dask scheduler, to run the cells on its cluster instead.
        dataset: A folder or a list of instances, in place of the recipe's `dataset`. If the study is also
            tested on it and it has no test split, a tenth is held out for that.

    Returns:
        The rows of the results, and the cause of each cell that failed. A failed cell raises no error.

    Raises:
        InputError: The recipe is invalid, `out` is in use or cannot be written, or the workers cannot be
            started or reached.
    """
    with interruptible_call():
        from graphsched.studies.runner import run_study

        return run_study(Path(recipe), Path(out), workers, scheduler, dataset)


def dataset_instances(
    problem: str | Path, size: str | int | None, count: int | None, out: str | Path | None, **settings: Any
) -> Iterator[Any]:
    """Do what `generate` does one instance at a time, so that a large dataset need not fit in memory."""
    overrides: dict[str, Any] = {}
    for key in ("seed", "references"):  # These are keys of the dataset recipe; the rest are the generator's.
        if (value := settings.pop(key, None)) is not None:
            overrides[key] = value
    overrides["generator"] = settings

    recipe_file = None if names_a_problem(problem) else Path(problem)
    if recipe_file:
        if size is not None or count is not None:
            raise InputError("states its own sizes and counts", recipe_file)
        recipe_values = read_settings(recipe_file)
    elif size is None:
        name = get_problem(str(problem)).name
        raise InputError(f"give the size of the instances for {name}, as in --size 50")
    else:
        splits = in_tenths(str(parse_size(size)), 1 if count is None else count)
        recipe_values = {"problem": problem, **splits}
    return produce(merged(recipe_values, overrides), None if out is None else Path(out), recipe_file)
