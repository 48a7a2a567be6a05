"""How much each room is used, by hour of the week."""

from typing import Any

import numpy as np

from graphsched.problems.timetable.check import placements
from graphsched.problems.timetable.formats.page import clock_time, day_name
from graphsched.problems.timetable.instance import Term
from graphsched.problems.timetable.solution import Timetable

_MOST_NAMED = 60


def plot(term: Term, timetable: Timetable, figure: Any) -> None:
    meetings = [each for each in placements(term, timetable, []).values() if each.room is not None]
    first = min((time.start for time, _ in meetings), default=0)
    slots = max([1, *(time.end - first for time, _ in meetings)])
    days = [day for day in range(term.days) if any(time.days >> day & 1 for time, _ in meetings)] or [0]
    weeks = np.zeros((max(len(term.rooms), 1), len(days), slots))
    for time, room in meetings:
        own = [at for at, day in enumerate(days) if time.days >> day & 1]
        weeks[room, own, time.start - first : time.end - first] += time.weeks.bit_count()
    figure.set_size_inches(11, min(2.2 + 0.16 * len(weeks), 12))
    grid, bars = figure.subplots(1, 2, sharey=True, width_ratios=[6, 1])
    image = grid.imshow(
        weeks.reshape(len(weeks), -1),
        aspect="auto",
        cmap="Blues",
        vmin=0,
        vmax=term.weeks,
        interpolation="nearest",
    )
    grid.set_xticks(slots * (np.arange(len(days)) + 0.5), [day_name(day, term.days) for day in days])
    grid.vlines(slots * np.arange(1, len(days)) - 0.5, -0.5, len(weeks) - 0.5, color="black", linewidth=0.6)
    shown = range(0, len(term.rooms), 1 + len(term.rooms) // _MOST_NAMED)
    grid.set_yticks(shown, [term.rooms[room].id for room in shown], fontsize=7)
    hours = f"{clock_time(first, term.slots)} to {clock_time(first + slots, term.slots)}"
    grid.set(xlabel=f"each day from {hours}", ylabel="room", title=f"Room use in {term.name}")
    bars.barh(range(len(weeks)), 100 * weeks.mean(axis=(1, 2)) / term.weeks)
    bars.set(xlabel="% of those hours", xlim=(0, 100))
    figure.colorbar(image, ax=bars, label="weeks in use")
