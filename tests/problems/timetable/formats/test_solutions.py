"""Writing and reading timetables as XML and as tables."""

import pytest

import graphsched
from graphsched import InputError, InputWarning
from graphsched.core import get_problem
from graphsched.problems.timetable.formats.solutions import with_known_names
from tests.problems.timetable.cases import AWKWARD_NAMES, SMALL
from tests.problems.timetable.formats.dated import TERM
from tests.running import run

PROBLEM = get_problem("timetable")


@pytest.mark.parametrize("name", ["a.xml", "a.xml.gz", "a.csv", "a.xlsx"])
def test_a_timetable_is_written_and_read_whole(tmp_path, name):
    PROBLEM.write_solution(AWKWARD_NAMES, tmp_path / name)
    assert PROBLEM.read_solution(tmp_path / name) == AWKWARD_NAMES


def test_an_edit_of_the_columns_for_people_counts(write):
    text = "class,weekdays,from,days,start,weeks\n1,Mon,8:00 AM,b1000000,96,b11\n2,{},b0100000,156,b11\n"
    for cells, expected in (
        ("Tue,01:00:00 PM", ("0100000", 156)),
        ("Sun,13:00", ("0000001", 156)),
        ("Tue,03:00", ("0100000", 36)),
    ):
        _, second = PROBLEM.read_solution(write("a.csv", text.format(cells))).classes
        assert (second.days, second.start) == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out a.ics", "a calendar needs dates"),
        ("--out a.ods", "cannot be written as .ods"),
        ("--out a.xslx", "cannot be written as .xslx"),
        ("--out a.csv --for room:1", "--for restricts only .ics and .html"),
        ("--out a.html --for 1", "write 'student:1' or 'room:1'"),
        ("--out a.html --for student:1 --ignore-students", "has no classes"),
        ("--for room:1", "so give that too"),
    ],
)
def test_an_output_that_cannot_be_is_refused_before_the_search(write, monkeypatch, capsys, flags, message):
    term = write("term.xml", SMALL)
    monkeypatch.chdir(term.parent)
    monkeypatch.setattr("graphsched.api.solving.solve", None)
    assert run("solve", "timetable", term, *flags.split()) == 2
    assert message in capsys.readouterr().err


def test_a_misspelt_name_gets_a_suggestion_and_a_strange_ending_a_warning(tmp_path):
    with pytest.raises(InputError, match="did you mean 'Okafor'"):
        graphsched.read("timetable", TERM, for_="Okafur")
    with pytest.warns(InputWarning, match="written as ITC XML"):
        PROBLEM.require_writable(TERM, tmp_path / "a.sol")


ZERO_PADDED = """<problem name="t" nrDays="2" slotsPerDay="288" nrWeeks="1">
<optimization time="1" room="1" distribution="1" student="1"/>
<rooms><room id="02" capacity="9"/></rooms>
<courses><course id="1"><config id="1"><subpart id="1"><class id="1.10" limit="9"><room id="02" penalty="0"/>
<time days="10" start="96" length="12" weeks="1" penalty="0"/></class></subpart></config></course></courses>
<students><student id="007"><course id="1"/></student></students></problem>"""
RESAVED = "class,room,days,start,weeks,students\n1.1,2,b10,96,b1,7\n"


def test_ids_that_a_spreadsheet_changed_are_restored(write):
    term = graphsched.read("timetable", write("t.xml", ZERO_PADDED))
    with pytest.warns(InputWarning, match="changed by a spreadsheet"):
        (placed,) = with_known_names(PROBLEM.read_solution(write("a.csv", RESAVED)), term).classes
    assert (placed.id, placed.room, placed.students) == ("1.10", "02", ("007",))


def test_a_mask_that_a_spreadsheet_took_for_a_number_is_refused(write):
    with pytest.raises(InputError, match="line 3, column 'days': '100000' is not a whole mask"):
        PROBLEM.read_solution(write("a.csv", "class,days,start,weeks\n1,1000000,96,111\n2,100000,96,111\n"))


def test_such_a_table_passes_the_check(write):
    with pytest.warns(InputWarning, match="changed by a spreadsheet"):
        assert graphsched.check("timetable", write("t.xml", ZERO_PADDED), write("a.csv", RESAVED)).feasible
