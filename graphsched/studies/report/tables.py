"""Build the tables of a study's report.

Each problem has a table of its variants' scores, and one of the paired differences between them. Both are
given for each of the `AGGREGATES`: the interquartile mean and the mean. A *score* is normally a test
objective over the best baseline's. A `size` is the label of a test set.

A variant has its `values` by axis, and its training `runs` by seed. An estimate is an aggregate of scores,
with the `low` and `high` ends of its confidence interval. A *paired difference* is that estimate for the
differences between two sets of scores with the same seeds and instances. Its verdict is "better", "worse" or
"no clear difference". A variant's *reference variants* are those that it is compared with: each is the same
but for one axis, on which it has the grid's first value.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from graphsched.studies.report.markup import ReportTable
from graphsched.studies.results import ProblemResults, VariantResults
from graphsched.studies.statistics import AGGREGATES, Aggregate, IntervalEstimate, estimate, paired_difference

_MAX_DECIMALS = 8


def format_estimate(interval: IntervalEstimate, signed: bool = False) -> str:
    """Write an estimate as "value [low, high]", or as the value alone if the interval has no width.

    With `signed`, a positive number gets a plus sign.
    """
    magnitude = max(abs(interval.low), abs(interval.high))
    if magnitude >= 100:
        decimals = 1
    elif magnitude >= 0.1 or magnitude == 0:
        decimals = 3
    else:
        # Two significant digits.
        decimals = min(1 - int(np.floor(np.log10(magnitude))), _MAX_DECIMALS)
    sign = "+" if signed else ""
    value, low, high = (f"{number:{sign}.{decimals}f}" for number in interval)
    return value if interval.low == interval.high else f"{value} [{low}, {high}]"


def scores_table(results: ProblemResults, aggregate_name: str) -> ReportTable:
    """Tabulate each variant's aggregate score on each test set and its training cost, above the baseline."""
    aggregate = AGGREGATES[aggregate_name]
    rows = []
    for variant in results.variants:
        estimates = (results.aggregate_score(variant, size, aggregate) for size in results.sizes)
        scores = [format_estimate(each) if each else "missing" for each in estimates]
        rows.append([variant.label, *scores, str(len(variant.runs)), *_training_cost_entries(variant)])
    # The baseline counts as a single seed.
    baseline_estimates = (
        estimate(results.baseline_scores(size)[np.newaxis], aggregate) for size in results.sizes
    )
    rows.append(
        [f"{results.baseline_name} (baseline)", *map(format_estimate, baseline_estimates), "", "", ""]
    )
    header = ["Variant", *(f"Size {size}" for size in results.sizes), "Seeds", "Parameters", "CPU seconds"]
    return ReportTable(f"{results.problem}: {results.score_label}, {aggregate_name}", header, rows)


def _training_cost_entries(variant: VariantResults) -> list[str]:
    """Return the entries of the columns "Parameters" and "CPU seconds"."""
    if not variant.runs:
        return ["", ""]
    # Means over the seeds: the CPU seconds of training and of any pretraining, and the number of weights.
    seconds = f"{variant.mean_of_summaries('cpu_seconds'):.0f}"
    if pretraining_s := variant.mean_of_summaries("pretraining_s"):
        seconds += f" + {pretraining_s:.0f}"
    return [f"{variant.mean_of_summaries('parameters'):,.0f}", seconds]


def differences_table(results: ProblemResults, aggregate_name: str) -> ReportTable:
    """Tabulate each variant's paired differences from its reference variants, and then from the baseline."""
    aggregate = AGGREGATES[aggregate_name]
    variant_rows, baseline_rows = [], []
    for variant in results.variants:
        scores_by_size = {size: results.scores_by_seed(variant, size) for size in results.sizes}
        for reference in _reference_variants(results, variant):
            entries = [
                _difference_entry(scores, results.scores_by_seed(reference, size), aggregate)
                for size, scores in scores_by_size.items()
            ]
            variant_rows.append([variant.label, reference.label, *entries])
        # The baseline has no training seed, so each seed is paired with the same scores.
        entries = [
            _difference_entry(scores, dict.fromkeys(scores, results.baseline_scores(size)), aggregate)
            for size, scores in scores_by_size.items()
        ]
        baseline_rows.append([variant.label, results.baseline_name, *entries])
    header = ["Variant", "Against", *(f"Size {size}" for size in results.sizes)]
    caption = f"{results.problem}: paired differences, {aggregate_name}"
    return ReportTable(caption, header, variant_rows + baseline_rows)


def _reference_variants(results: ProblemResults, variant: VariantResults) -> Iterator[VariantResults]:
    """Yield the variants that differ from this one on a single axis, where they have its first value."""
    for axis, first_value in results.variants[0].values.items():
        if variant.values[axis] != first_value:
            reference_values = {**variant.values, axis: first_value}
            yield from (other for other in results.variants if other.values == reference_values)


def _difference_entry(
    scores: Mapping[int, np.ndarray], reference: Mapping[int, np.ndarray], aggregate: Aggregate
) -> str:
    """Describe the paired difference of two sets of scores by seed, over the seeds that both have."""
    seeds = [seed for seed in scores if seed in reference]
    if not seeds:
        return "missing"
    difference, verdict = paired_difference(
        np.array([scores[seed] for seed in seeds]), np.array([reference[seed] for seed in seeds]), aggregate
    )
    caveat = " (one seed)" if len(seeds) == 1 else ""
    return f"{format_estimate(difference, signed=True)} {verdict}{caveat}"
