"""The command `train`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from graphsched.api import training
from graphsched.cli.memory import keep_freed_memory
from graphsched.cli.messages import print_to_stderr, training_progress


def train(
    recipe: Annotated[
        str, Argument(metavar="PROBLEM|RECIPE.toml", help="A problem's defaults, or a recipe.")
    ],
    out: Annotated[Path, Option(help="The run folder, which is also a valid --model.")],
    minutes: Annotated[float | None, Option(help="Wall-time budget of the whole run. Default 3.")] = None,
    updates: Annotated[int | None, Option(help="Budget in updates, which makes a run reproducible.")] = None,
    encoder: Annotated[
        str | None, Option(help="gin, gat, sage, transformer, scan, none, or an installed one.")
    ] = None,
    features: Annotated[
        str | None,
        Option(help="raw: only the instance's own data. expert (default): hand-made features too."),
    ] = None,
    algorithm: Annotated[str | None, Option(help="ppo or maddpg. Default: the problem's.")] = None,
    dataset: Annotated[
        Path | None, Option(help="Train on this dataset, or folder of instance files.")
    ] = None,
    init: Annotated[Path | None, Option(help="Start from this model.")] = None,
    freeze_encoder: Annotated[
        bool | None, Option(help="Leave the encoder as it starts, and train the rest.", show_default=False)
    ] = None,
    seed: Annotated[int | None, Option(help="Seed of the weights and the instances.")] = None,
    device: Annotated[str | None, Option(help="cpu or cuda.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
) -> None:
    """Train a policy."""
    keep_freed_memory()  # Makes the C allocator reuse the memory of freed tensors, which is faster.
    with training_progress() as on_update:
        training.train(
            recipe,
            out=out,
            resume=resume,
            on_update=on_update,
            minutes=minutes,
            updates=updates,
            device=device,
            encoder=encoder,
            features=features,
            algorithm=algorithm,
            dataset=dataset,
            init=init,
            freeze_encoder=freeze_encoder,
            seed=seed,
        )
    if os.environ.get("RANK", "0") == "0":  # Under torchrun, only the first process reports.
        print_to_stderr(f"the run is in {out}; use it with --model {out}")
