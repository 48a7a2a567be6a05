"""A timetable as one self-contained page of weekly grids, by room and by course."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape

from graphsched.problems.timetable.solution import Assignment, Timetable

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_STYLE = """
body { font: 14px system-ui, sans-serif; margin: 0 1.5em 2em; color: #1c2330; background: #fff }
nav { position: sticky; top: 0; z-index: 2; background: #fff; padding: .7em 0; border-bottom: 1px solid #ccd }
nav label { margin-right: 1.5em }
section { break-inside: avoid; min-width: 46em }
h3 { margin: 1.2em 0 .2em }
.row { display: flex; border-bottom: 1px solid #ccd }
.day { width: 3em; flex: none; align-self: center }
.track { position: relative; flex: 1; min-height: 1.4em }
.row + .row .track { background: linear-gradient(90deg, #dde 1px, #0000 0) 0 / calc(100% / var(--hours)) }
.hour { position: absolute; font-size: 11px; color: #556 }
.class { position: absolute; box-sizing: border-box; height: 42px; margin-top: 2px; padding: 1px 3px;
  overflow: hidden; font-size: 11px; line-height: 13px; white-space: pre;
  border: 1px solid #0005; border-radius: 3px; print-color-adjust: exact }
.unplaced { color: #a11 }
@media print { nav { display: none } }
"""
_SCRIPT = """
const [view, week, find] = ["view", "week", "find"].map(id => document.getElementById(id));
function show() {
  const wanted = find.value.trim().toLowerCase();
  for (const box of document.querySelectorAll(".class"))
    box.hidden = week.value !== "" && box.dataset.weeks[week.value] !== "1";
  for (const part of document.querySelectorAll("main")) part.hidden = part.id !== view.value;
  for (const grid of document.querySelectorAll("section"))
    grid.hidden = !grid.firstChild.textContent.toLowerCase().includes(wanted);
}
document.querySelector("nav").addEventListener("input", show);
show();
"""
_LANE_PX = 44


def day_name(day: int, days: int) -> str:
    return _DAYS[day] if days <= len(_DAYS) else f"D{day + 1}"


def day_names(mask: str) -> str:
    return " ".join(day_name(day, len(mask)) for day, bit in enumerate(mask) if bit == "1")


def clock_time(slot: int, slots: int) -> str:
    hours, minutes = divmod(round(slot * 1440 / slots), 60)
    return f"{hours:02d}:{minutes:02d}"


def _week_ranges(mask: str) -> str:
    runs = ((run.start() + 1, run.end()) for run in re.finditer("1+", mask))
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def _lanes(classes: Sequence[Assignment]) -> Iterator[tuple[int, Assignment]]:
    """Classes at the same hours, in other weeks or rooms, stand one below the other."""
    ends: list[int] = []
    for each in sorted(classes, key=lambda each: each.start):
        lane = next((at for at, end in enumerate(ends) if end <= each.start), len(ends))
        ends[lane : lane + 1] = [each.start + max(each.length, 1)]
        yield lane, each


class _Grids:
    def __init__(self, timetable: Timetable) -> None:
        classes, self._slots = timetable.classes, timetable.slots
        self._first = min((each.start * 24 // self._slots for each in classes), default=8)
        last = max((-(-(each.start + each.length) * 24 // self._slots) for each in classes), default=0)
        self.hours, self._days = max(last - self._first, 1), len(classes[0].days) if classes else 0
        self._shown = max([min(5, self._days), *(each.days.rfind("1") + 1 for each in classes)])

    def _box(self, lane: int, each: Assignment, by_room: bool) -> str:
        left, width = (
            100 * (each.start * 24 / self._slots - self._first),
            2400 * max(each.length, 1) / self._slots,
        )
        room, weeks = f"room {each.room}" if each.room else "no room", f"weeks {_week_ranges(each.weeks)}"
        hours = f"{clock_time(each.start, self._slots)}-{clock_time(each.start + each.length, self._slots)}"
        title = (
            f"class {each.id}, course {each.course}, {room}, {hours}, {weeks}, {len(each.students)} students"
        )
        style = (
            f"left:{left / self.hours:.3f}%;width:{width / self.hours:.3f}%;top:{lane * _LANE_PX}px;"
            f"background:hsl({zlib.crc32(each.course.encode()) % 360} 70% 88%)"
        )
        text = f"class {each.id}\n{f'course {each.course}' if by_room else room}\n{weeks}"
        attributes = f'data-weeks="{escape(each.weeks)}" style="{style}" title="{escape(title)}"'
        return f'<div class="class" {attributes}>{escape(text)}</div>'

    def grid(self, title: str, classes: Sequence[Assignment], by_room: bool) -> str:
        marks = (
            f'<span class="hour" style="left:{100 * hour / self.hours:.3f}%">{self._first + hour}:00</span>'
            for hour in range(self.hours)
        )
        rows = [f'<div class="row"><span class="day"></span><div class="track">{"".join(marks)}</div></div>']
        for day in range(self._shown):
            lanes = list(_lanes([each for each in classes if each.days[day] == "1"]))
            height = _LANE_PX * max((lane + 1 for lane, _ in lanes), default=0) + 2
            boxes = "".join(self._box(lane, each, by_room) for lane, each in lanes)
            label = f'<span class="day">{day_name(day, self._days)}</span>'
            rows.append(
                f'<div class="row">{label}<div class="track" style="height:{height}px">{boxes}</div></div>'
            )
        return f"<section><h3>{escape(title)}</h3>{''.join(rows)}</section>\n"


def render_page(timetable: Timetable) -> str:
    grids, rooms, courses = _Grids(timetable), defaultdict(list), defaultdict(list)
    for each in timetable.classes:
        rooms["No room" if each.room is None else f"Room {each.room}"].append(each)
        courses[f"Course {each.course}"].append(each)
    by_room, by_course = (
        "".join(
            grids.grid(title, own[title], own is rooms) for title in sorted(own, key=lambda x: (len(x), x))
        )
        for own in (rooms, courses)
    )
    weeks = range(len(timetable.classes[0].weeks) if timetable.classes else 0)
    choices = "".join(f"<option value={week}>{week + 1}" for week in weeks)
    missing = f'<p class="unplaced">Unplaced classes: {escape(", ".join(timetable.unplaced))}</p>'
    return f"""<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Timetable: {escape(timetable.name)}</title><link rel="icon" href="data:,"><style>{_STYLE}</style>
<body style="--hours:{grids.hours}"><h1>{escape(timetable.name)}</h1>
<p>{len(timetable.classes)} classes are placed.</p>{missing if timetable.unplaced else ""}
<nav><label>Show <select id="view">
<option value="rooms">by room<option value="courses">by course</select></label>
<label>Week <select id="week"><option value="">all{choices}</select></label>
<label>Find <input id="find" type="search" placeholder="a room or course"></label></nav>
<main id="rooms">{by_room}</main><main id="courses">{by_course}</main>
<script>{_SCRIPT}</script></body></html>
"""
