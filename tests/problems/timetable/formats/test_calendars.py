"""Calendars, read back by vobject and dateutil, which share no code with the writer."""

import io
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import vobject
from dateutil import tz

from graphsched import InputError, InputWarning
from tests.problems.timetable.formats.dated import PROBLEM, TERM, TIMETABLE, save

MEETINGS = {
    "Stats-L": [
        "10-15 09:00",
        "10-19 09:00",
        "10-22 09:00",
        "10-26 09:00",
        "10-29 09:00",
        "11-02 09:00",
        "11-05 09:00",
    ],
    "Stats-A": ["10-20 14:00", "11-03 14:00"],
    "Stats-B": ["10-27 14:00"],
    "=Poems": ["10-19 11:00", "10-26 11:00", "11-02 11:00"],
}
"""Worked out from a wall calendar. Monday 12 October is before the first day."""


def events(path):
    calendar = vobject.readOne(path.read_bytes().decode(), validate=True)
    return {
        event.description.value.split("\n")[0][7:]: event for event in calendar.contents.get("vevent", [])
    }


def starts(event):
    return list(event.getrruleset() or [event.dtstart.value])


@pytest.mark.parametrize("zone", ["Europe/Prague", "America/New_York", "Asia/Kolkata", "UTC", None])
def test_every_meeting_is_on_its_date_at_its_local_time(tmp_path, zone):
    found = events(save(tmp_path / "a.ics", catalogue=replace(TERM.catalogue, timezone=zone)))
    assert {
        name: [f"{each:%m-%d %H:%M}" for each in starts(event)] for name, event in found.items()
    } == MEETINGS
    for event in found.values():
        assert event.dtend.value - event.dtstart.value == timedelta(minutes=90)
        assert (event.dtstart.value.tzinfo is None) == (zone is None)


def test_the_file_s_own_zone_changes_the_clocks(tmp_path):
    path = save(tmp_path / "a.ics")
    rules = re.search(r"(?s)BEGIN:VTIMEZONE.*END:VTIMEZONE", path.read_text())[0]
    zone = tz.tzical(io.StringIO(rules)).get("Europe/Prague")
    meetings = starts(events(path)["=Poems"])
    assert [each.replace(tzinfo=zone).astimezone(UTC).hour for each in meetings] == [9, 10, 10]
    assert datetime(2027, 4, 1, tzinfo=zone).utcoffset() == timedelta(hours=2)


def test_names_survive(tmp_path):
    found = events(save(tmp_path / "a.ics"))
    assert found["=Poems"].summary.value == "Odes, songs; <b>hymns</b> (=Poems)"
    assert found["Stats-L"].location.value == "Hall"
    assert "Dr Novák; Okafor" in found["Stats-L"].description.value


def test_a_class_keeps_its_uid_when_it_moves_but_not_in_the_next_term(tmp_path):
    def uids(*arguments, **changes):
        found = events(save(tmp_path / "a.ics", *arguments, **changes))
        return {name: event.uid.value for name, event in found.items()}

    moved = replace(TIMETABLE.classes[0], days="0100100", start=132, room="007")
    before = uids()
    assert len(set(before.values())) == 4
    assert uids(replace(TIMETABLE, classes=(*TIMETABLE.classes[1:], moved)), name="Autumn v2") == before
    spring = replace(TERM.catalogue, first_day=TERM.catalogue.first_day + timedelta(weeks=20))
    assert not set(uids(catalogue=spring).values()) & set(before.values())


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("Ann Lee", {"Stats-L", "Stats-A", "=Poems"}),
        ("Y1-2", {"Stats-L", "Stats-B"}),
        ("Y1", {"Stats-L", "Stats-A", "Stats-B"}),
        ("dr nova\u0301k", {"Stats-L", "=Poems"}),
        ("Hall", {"Stats-L"}),
        ("room:007", {"Stats-A", "Stats-B"}),
    ],
)
def test_for_picks_the_meetings_of_a_name(tmp_path, name, classes):
    assert events(save(tmp_path / "a.ics", shown_for=name)).keys() == classes


def test_a_cohort_is_told_who_attends_and_an_empty_calendar_warns(tmp_path):
    found = events(save(tmp_path / "a.ics", shown_for="Y1"))
    assert "For 1 of the cohort's 2" in found["Stats-A"].description.value
    assert "cohort" not in found["Stats-L"].description.value
    with pytest.warns(InputWarning, match="room Attic has no meetings"):
        save(tmp_path / "a.ics", shown_for="Attic")


def test_a_calendar_is_not_read_back(tmp_path):
    with pytest.raises(InputError, match="is a calendar for people"):
        PROBLEM.read_solution(save(tmp_path / "a.ics"))
