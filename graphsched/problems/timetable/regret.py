"""After classes have acted again, each group that was better off before takes its old places back."""

from collections.abc import Sequence

import numpy as np

from graphsched.core.compiled import kernel
from graphsched.problems.timetable.arrays import Model
from graphsched.problems.timetable.board import Board
from graphsched.problems.timetable.costs import ALLOWED, add, price, remove
from graphsched.problems.timetable.draft import Draft, Snapshot, places_of
from graphsched.problems.timetable.instance import Term


@kernel
def _take_back(m: Model, b: Board, group: np.ndarray, before: np.ndarray) -> None:
    standing, journal = (b.tally[0].unplaced, b.tally[0].cost), np.empty((len(group), 3), np.int64)
    for at, c in enumerate(group):
        journal[at, 0], journal[at, 1] = b.places[c].option, b.places[c].choice
        journal[at, 2] = remove(m, b, c) if journal[at, 0] >= 0 else 0
    for c in group:
        cost = price(m, b, c, before[c, 0], before[c, 1]) if before[c, 0] >= 0 else ALLOWED
        if cost < ALLOWED:
            add(m, b, c, before[c, 0], before[c, 1], cost)
    if (b.tally[0].unplaced, b.tally[0].cost) < standing:
        return
    for c in group[::-1]:
        if b.places[c].option >= 0:
            remove(m, b, c)
    for at in range(len(group) - 1, -1, -1):
        if journal[at, 0] >= 0:
            add(m, b, group[at], journal[at, 0], journal[at, 1], journal[at, 2])


def without_regrets(
    term: Term, before: Snapshot, after: np.ndarray, groups: Sequence[np.ndarray]
) -> np.ndarray:
    """The places that result. One group's loss then does not hide another's gain."""
    draft = Draft.of(term, before._replace(places=after))
    for group in groups:
        _take_back(draft.model, draft.board, group, before.places)
    # A class that is left out can split a block, which a hard rule may forbid.
    return places_of(draft.board) if draft.is_legal() else after
