"""Print the manual's table for one of the studies in train/, in Markdown.

The study is first run, as far as its folder lacks results.
A score is normally a test objective over the best baseline's, and is given with its 95% interval.
"""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from common import print_markdown

import graphsched
from graphsched.studies.design import design_of
from graphsched.studies.released import with_released_results
from graphsched.studies.report.tables import format_estimate
from graphsched.studies.results import ProblemResults, VariantResults, load_results
from graphsched.studies.statistics import paired_difference
from graphsched.training.recipe import read_settings

RECIPE_FOLDER = Path(__file__).parents[1] / "train"
ENCODERS = ("none", "gin", "gat", "scan")
TRANSFER_COLUMNS = ("That size", "2 x", "10 x", "100 x")


def score_and_differences(
    results: ProblemResults, variants: Sequence[VariantResults], size: str
) -> list[str]:
    """Give the first variant's score, and each other's paired difference from it."""
    reference, *others = variants

    def scores(variant: VariantResults) -> np.ndarray:
        return np.array(list(results.scores_by_seed(variant, size).values()))

    row = [format_estimate(results.aggregate_score(reference, size))]
    for variant in others:
        difference, verdict = paired_difference(scores(variant), scores(reference))
        verdict_mark = "" if verdict == "no clear difference" else f" **{verdict}**"
        row.append(format_estimate(difference, signed=True) + verdict_mark)
    return row


def ablation_row(results: ProblemResults) -> list[str]:
    """Compare all variants at the first test size."""
    cpu_seconds = (f"{variant.mean_of_summaries('cpu_seconds'):.0f}" for variant in results.variants)
    return [
        f"`{results.problem}`",
        *score_and_differences(results, results.variants, results.sizes[0]),
        ", ".join(cpu_seconds),
    ]


def encoder_rows(results: ProblemResults) -> Iterator[list[str]]:
    """For each tier and test size, give the score of `none` and each encoder's paired difference from it."""
    for tier, size in itertools.product(("raw", "expert"), results.sizes):
        variants = [variant for variant in results.variants if variant.values["features"] == tier]
        cells = score_and_differences(results, variants, size)
        yield [f"`{results.problem}`, {tier}, {size}", *cells, *[""] * (len(ENCODERS) - len(cells))]


def announcement_rows(results: ProblemResults) -> Iterator[list[str]]:
    """With announcements and without, give the score of `none` and the paired difference of `gin` from it."""
    for first in (0, 2):
        variants = results.variants[first : first + 2]
        yield [
            variants[0].label.partition(";")[0],
            *score_and_differences(results, variants, results.sizes[0]),
        ]


def transfer_row(results: ProblemResults) -> list[str]:
    """Give the only variant's score at each test size. The first of those is the training size."""
    scores = [format_estimate(results.aggregate_score(results.variants[0], size)) for size in results.sizes]
    untested = [""] * (len(TRANSFER_COLUMNS) - len(scores))
    return [f"`{results.problem}`, {results.sizes[0]}", *scores, *untested]


def main() -> None:
    names = [path.stem.removeprefix("study-") for path in sorted(RECIPE_FOLDER.glob("study-*.toml"))]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=names)
    parser.add_argument("--out", type=Path, default=Path("runs/studies"))
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()

    recipe = RECIPE_FOLDER / f"study-{arguments.study}.toml"
    graphsched.study(recipe, out=arguments.out, workers=arguments.workers)
    design = with_released_results(design_of(read_settings(recipe), recipe), arguments.out)
    results_by_problem = load_results(design, arguments.out)
    if arguments.study == "transfer":
        print_markdown(["Problem, training size", *TRANSFER_COLUMNS], map(transfer_row, results_by_problem))
    elif arguments.study == "encoders":
        header = ["Problem, features, test size", *(f"`{encoder}`" for encoder in ENCODERS)]
        print_markdown(header, itertools.chain.from_iterable(map(encoder_rows, results_by_problem)))
    elif arguments.study == "edge":
        print_markdown(["Setting", "`none`", "`gin`"], announcement_rows(results_by_problem[0]))
    else:
        labels = (f"`{variant.label}`" for variant in results_by_problem[0].variants)
        print_markdown(["Problem", *labels, "CPU seconds"], map(ablation_row, results_by_problem))


if __name__ == "__main__":
    main()
