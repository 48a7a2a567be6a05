"""The first phase of the search, against the checker, for each of the 19 distribution types."""

import numpy as np
import pytest

from graphsched.problems.timetable.check import check
from graphsched.problems.timetable.instance import RULES
from graphsched.problems.timetable.mdp.conversion import to_timetable
from graphsched.problems.timetable.mdp.partial_timetable import placements_of
from graphsched.problems.timetable.mdp.state import State
from graphsched.problems.timetable.solvers.completion import place_by_ejection
from tests.problems.timetable.cases import tangle
from tests.problems.timetable.solving import breaks_no_rule, standing


@pytest.mark.parametrize("kind", RULES)
def test_the_incremental_cost_is_the_checkers_after_any_steps(kind):
    standings_seen = set()
    for seed in range(10):
        term = tangle(seed, kind, classes=12, options=10)
        state, rng = State(term, seed=seed), np.random.default_rng(seed)
        for _ in range(6):
            steps = int(rng.integers(1, 6))
            place_by_ejection(
                state.arrays, state.partial, np.arange(12), steps, 3.0, placements_of(state.partial), 0
            )
            report = check(term, to_timetable(term, state.snapshot()), explain=False)
            assert breaks_no_rule(report), report.violations
            assert state.standing == standing(report)
            standings_seen.add(state.standing)
    assert len(standings_seen) > 40
