"""The command `train`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from graphsched.api import training
from graphsched.cli.messages import print_to_stderr, training_progress
from graphsched.core.errors import InputError
from graphsched.processes.memory import keep_freed_memory
from graphsched.rl.guards import DivergenceError

_EXIT_FAILED = 1


def train(
    recipe: Annotated[
        str, Argument(metavar="PROBLEM|RECIPE.toml", help="A problem's defaults, or a recipe.")
    ],
    out: Annotated[Path, Option(help="The run folder, which is also a valid --model.")],
    minutes: Annotated[float | None, Option(help="Wall-time budget of the whole run. Default 3.")] = None,
    updates: Annotated[int | None, Option(help="Budget in updates, which makes a run reproducible.")] = None,
    cpu_minutes: Annotated[
        float | None, Option(help="Budget in CPU time, to compare runs on a busy machine.")
    ] = None,
    encoder: Annotated[
        str | None, Option(help="gin, gat, sage, transformer, scan, none, or an installed one.")
    ] = None,
    head: Annotated[
        str | None, Option(help="The network that scores candidates: ours, or an installed one.")
    ] = None,
    heads: Annotated[
        str | None,
        Option(metavar="shared|per-agent", help="One head for each role (default), or one for each agent."),
    ] = None,
    features: Annotated[
        str | None,
        Option(
            help="raw: only the instance's own data. expert (default): hand-made features too. "
            "reference: the vectors of the reference formulation, where a problem has those."
        ),
    ] = None,
    algorithm: Annotated[
        str | None, Option(help="ppo (default), reinforce, imitation, maddpg, or an installed one.")
    ] = None,
    teacher: Annotated[
        str | None, Option(help="Learn by imitation of this method, such as cpsat or search.")
    ] = None,
    sizes: Annotated[
        str | None, Option(help="The sizes to generate, as in 10x5,8-20x5-12. Default: the problem's.")
    ] = None,
    dataset: Annotated[
        Path | None, Option(help="Train on this dataset, or folder of instance files.")
    ] = None,
    init: Annotated[Path | None, Option(help="Start from this model.")] = None,
    freeze_encoder: Annotated[
        bool | None, Option(help="Leave the encoder as it starts, and train the rest.", show_default=False)
    ] = None,
    seed: Annotated[int | None, Option(help="Seed of the weights and the instances.")] = None,
    device: Annotated[str | None, Option(help="cpu or cuda.")] = None,
    threads: Annotated[int | None, Option(help="The number of cores to train on. Default 1.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
) -> None:
    """Train a policy."""
    if teacher and algorithm not in (None, "imitation"):
        raise InputError(f"--teacher is for the algorithm imitation, not for {algorithm}")
    is_leader = os.environ.get("RANK", "0") == "0"  # Under torchrun, only the first process reports.
    keep_freed_memory()  # Makes the C allocator reuse the memory of freed tensors, which is faster.
    try:
        with training_progress() as on_update:
            training.train(
                recipe,
                out=out,
                resume=resume,
                on_update=on_update,
                minutes=minutes,
                updates=updates,
                cpu_minutes=cpu_minutes,
                device=device,
                threads=threads,
                encoder=encoder,
                head=head,
                heads=heads,
                features=features,
                algorithm="imitation" if teacher else algorithm,
                imitation={"teacher": teacher} if teacher else None,
                sizes=None if sizes is None else sizes.split(","),
                dataset=dataset,
                init=init,
                freeze_encoder=freeze_encoder,
                seed=seed,
            )
    except DivergenceError as error:
        if is_leader:
            print_to_stderr(f"error: {error}")
        raise Exit(_EXIT_FAILED) from None
    except ChildProcessError as error:
        print_to_stderr(f"error: {error}; --resume continues from the last checkpoint in {out}")
        raise Exit(_EXIT_FAILED) from None
    if is_leader:
        print_to_stderr(f"the run is in {out}; use it with --model {out}")
