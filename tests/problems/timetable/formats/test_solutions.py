"""Writing and reading timetables as XML and CSV."""

import pytest

import graphsched
from graphsched import InputError, InputWarning
from graphsched.core import get_problem
from graphsched.problems.timetable.formats.solutions import with_known_names
from tests.problems.timetable.cases import AWKWARD_NAMES

PROBLEM = get_problem("timetable")


@pytest.mark.parametrize("name", ["a.xml", "a.xml.gz", "a.csv"])
def test_a_timetable_is_written_and_read_whole(tmp_path, name):
    PROBLEM.write_solution(AWKWARD_NAMES, tmp_path / name)
    assert PROBLEM.read_solution(tmp_path / name) == AWKWARD_NAMES


def test_an_edit_of_the_columns_for_people_gives_a_warning(write, recwarn):
    text = "class,weekdays,from,days,start,weeks\n1,Mon,8:00 AM,b1000000,96,b11\n2,{},b0100000,156,b11\n"
    PROBLEM.read_solution(write("a.csv", text.format("Tue,01:00:00 PM")))
    assert not recwarn
    for edited in ("Sun,13:00", "Tue,03:00"):
        with pytest.warns(InputWarning, match="line 3: 'weekdays' and 'from' are not read"):
            PROBLEM.read_solution(write("a.csv", text.format(edited)))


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
