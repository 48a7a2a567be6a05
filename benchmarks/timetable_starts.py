"""Whether a learned start gives the timetable search a better end than `greedy`'s, on generated terms.

Each start is searched for the same number of steps, so the figures are the same on any machine. They leave
out the time of making the start, which favours the learned ones.
"""

import numpy as np
from common import print_markdown
from scipy import stats

import graphsched
from graphsched.core import get_problem
from graphsched.core.stopping.budget import Budget

PROBLEM = get_problem("timetable")
TERMS, SIZE, SEED = 16, "120", 19
STEPS = (2_000, 50_000)
STARTS = {
    "`greedy`": {"method": "greedy"},
    "`policy`": {"method": "policy"},
    "`policy`, best of 8": {"method": "policy", "samples": 8},
    "`hierarchical`, 12 passes": {"method": "hierarchical", "passes": 12},
}


def log_costs(term: object, settings: dict[str, object]) -> list[float]:
    """Return the logarithm of 1 + the cost after each number of steps. Unplaced classes are charged."""
    start, costs = graphsched.solve("timetable", term, **settings).solution, []
    for steps in STEPS:
        end = PROBLEM.search_within(term, start, Budget(np.inf, steps), np.random.default_rng(0))
        costs.append(np.log1p(PROBLEM.check(term, end).objective + PROBLEM.shortfall_cost(term, end)))
    return costs


def ratio_with_interval(differences: np.ndarray) -> str:
    """Return the geometric mean of paired ratios, given as logarithms, with its interval at 95%."""
    low, high = np.exp(stats.ttest_1samp(differences, 0).confidence_interval())
    return f"{np.exp(differences.mean()):.3f} ({low:.3f} to {high:.3f})"


def main() -> None:
    terms = graphsched.generate("timetable", SIZE, TERMS, seed=SEED)
    costs = {name: np.array([log_costs(term, each) for term in terms]) for name, each in STARTS.items()}
    greedy = costs.pop("`greedy`")
    rows = ([name, *map(ratio_with_interval, (each - greedy).T)] for name, each in costs.items())
    print_markdown(["Start", *(f"After {steps:,} steps" for steps in STEPS)], rows)


if __name__ == "__main__":
    main()
