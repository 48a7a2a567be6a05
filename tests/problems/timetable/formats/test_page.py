"""The HTML page of a timetable, in a real browser."""

from dataclasses import replace

import pytest

from graphsched.problems.timetable import Timetable
from graphsched.problems.timetable.instance import Student
from tests.browser import chromium
from tests.problems.timetable.cases import AWKWARD_NAMES
from tests.problems.timetable.formats.dated import PROBLEM, TIMETABLE, save

FITS = """() => document.documentElement.scrollWidth <= innerWidth && [...document.querySelectorAll(".class")]
  .every(box => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight)"""
"""Whether the page needs no scrolling sideways, and no box cuts off its text."""


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def show(tab):
    """Open a file. It must raise no error, and request no other file."""
    errors, requests, opened = [], [], []
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "request": lambda each: requests.append(each.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def show(path, width=1200, media="screen"):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media=media)
        opened.append(path.as_uri())
        tab.goto(path.as_uri())
        return tab

    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not errors and set(requests) <= set(opened)


def texts(page, selector):
    return page.locator(f"{selector}:visible").all_inner_texts()


def test_the_page_lays_out_classes_escapes_names_and_filters(show, tmp_path):
    PROBLEM.write_solution(AWKWARD_NAMES, tmp_path / "a.html")
    page = show(tmp_path / "a.html")
    first, second, friday, roomless = page.eval_on_selector_all(
        ".class", "boxes => boxes.map(box => box.getBoundingClientRect().toJSON())"
    )
    assert second["width"] == pytest.approx(2 * first["width"], abs=1)
    assert second["left"] == friday["left"] == pytest.approx(first["left"] + first["width"] / 2, abs=1)
    assert first["bottom"] <= second["top"] < friday["top"] < roomless["top"]
    assert page.locator("b, i").count() == 0
    assert texts(page, "h1") + texts(page, "h2") == ["<b>term</b>", "Room <i>A</i>", "No room"]
    page.select_option("#week", label="2")
    assert texts(page, ".class strong") == ["=1+1", "3"]
    page.select_option("#view", "courses")
    assert texts(page, "h2") == ["Course </script>", "Course Maths"]
    page.fill("#find", "maths")
    assert texts(page, ".class strong") == ["3"]


def test_each_view_has_its_classes_and_the_unplaced_have_reasons(show, tmp_path):
    page = show(save(tmp_path / "a.html"))
    (unplaced,) = texts(page, "#unplaced li")
    assert unplaced.startswith("Dig (course ARC, Archaeology, Jones): ") and "room" in unplaced
    for view, heading, classes in (
        ("rooms", "Room 007", ["Stats-A", "Stats-B"]),
        ("courses", "Course ST1 Statistics", ["Stats-L", "Stats-A", "Stats-B", "Stats-L"]),
        ("lecturers", "Lecturer Dr Novák", ["Stats-L", "=Poems", "Stats-L"]),
        ("students", "Student Y1-2", ["Stats-L", "Stats-B", "Stats-L"]),
        ("students", "Cohort Y1", ["Stats-L", "Stats-A", "Stats-B", "Stats-L"]),
    ):
        page.select_option("#view", view)
        assert texts(page, f"section:has(h2:has-text('{heading}')) .class strong") == classes
    assert page.locator("b").count() == 0


def test_a_week_has_dates_and_nothing_before_the_first_day(show, tmp_path):
    page = show(save(tmp_path / "a.html"))
    page.select_option("#week", "0")
    assert texts(page, ".row:has(.class) .day") == ["Thu 15\u00a0Oct"]


def test_a_search_finds_anything_from_any_view(show, tmp_path):
    page = show(save(tmp_path / "a.html"))
    statistics = "Course ST1 Statistics"
    expected = {
        "st1": [statistics],
        " STATIST ": [statistics],
        "Stats-B": [statistics],
        "novak": ["Lecturer Dr Novák"],
        "room 007": ["Room 007"],
        "attic": ["Room Attic"],
        "lee ann": ["Student Ann Lee"],
        "y1": ["Cohort Y1", "Student Y1-1", "Student Y1-2"],
        "dig": ["Course ARC Archaeology"],
        "(.*": [],
    }
    search = """query => {
      const box = document.getElementById("find");
      box.value = query;
      box.dispatchEvent(new Event("input", {bubbles: true}));
      return [...document.querySelectorAll("h2")].map(heading => heading.innerText);
    }"""
    for view in ("rooms", "courses", "lecturers", "students"):
        page.select_option("#view", view)
        assert page.evaluate(f"queries => queries.map({search})", list(expected)) == list(expected.values())
    assert texts(page, "#status") == ["Nothing matches \u201c(.*\u201d."]
    page.fill("#find", "stats-b")
    assert (texts(page, ".found strong"), texts(page, "#unplaced")) == (["Stats-B"], [])
    page.fill("#find", "archae")
    assert len(texts(page, "#unplaced li")) == 1


def test_many_students_keep_the_page_small_and_the_keyboard_reaches_them(show, tmp_path):
    ids = tuple(f"s{number}" for number in range(5000))
    timetable = Timetable("", tuple(replace(each, students=ids) for each in TIMETABLE.classes))
    path = save(
        tmp_path / "a.html", timetable, students=tuple(Student(each, (0, 1)) for each in ids), catalogue=None
    )
    assert path.stat().st_size < 150_000
    page = show(path)
    for key in ("Tab", "End"):
        page.keyboard.press(key)
    headings = texts(page, "h2")
    assert headings[:11] == [f"Student s{number}" for number in range(11)] and len(headings) < 500
    assert texts(page, "#status") == [f"The first {len(headings)} of 5000 timetables by student, all weeks."]
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):  # Past the week, the search and the unplaced classes.
        page.keyboard.press(key)
    assert texts(page, ":focus") == [f"Student s{len(headings)}"]
    page.fill("#find", "s4999")
    assert texts(page, "h2") == ["Student s4999"]


def test_a_page_for_one_student_names_no_other(show, tmp_path):
    path = save(tmp_path / "a.html", shown_for="Y1-2")
    assert not any(name in path.read_text() for name in ("Ann", "Y1-1", "Poems", "Dig"))
    page = show(path)
    assert texts(page, "h2") == ["Student Y1-2"]
    page.fill("#find", "007")
    assert texts(page, ".found strong") == ["Stats-B"]


def test_a_timetable_with_nothing_placed_still_shows(show, tmp_path):
    page = show(save(tmp_path / "a.html", Timetable("", ())))
    assert len(texts(page, "#unplaced li")) == 5


@pytest.mark.parametrize(("width", "media"), [(360, "screen"), (720, "screen"), (700, "print")])
def test_nothing_is_cut_off_on_a_phone_or_in_print(show, tmp_path, width, media):
    page = show(save(tmp_path / "a.html", name="A" * 80), width, media)
    assert page.evaluate(FITS) and len(texts(page, ".class")) == 5
    assert page.is_visible("#find") == (media == "screen")
    assert page.is_visible("#unplaced li")
    if width == 360:
        assert page.locator(".class").first.bounding_box()["width"] > 250
    if media == "print":
        assert page.pdf().startswith(b"%PDF")
