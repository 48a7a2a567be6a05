"""The tables that are written, as a spreadsheet sees them."""

import csv
from dataclasses import replace

import openpyxl
import pytest

from graphsched.problems.timetable import Assignment, Timetable
from tests.problems.timetable.formats.dated import PROBLEM, TIMETABLE, save

pytestmark = pytest.mark.filterwarnings("error::graphsched.InputWarning")


def test_a_row_has_the_registrar_s_words(tmp_path):
    row = next(csv.DictReader(save(tmp_path / "a.csv").read_text().splitlines()))
    names = ("class", "course", "title", "lecturer", "room", "weekdays", "from", "to", "week_numbers")
    expected = "Stats-L|ST1|Statistics|Dr Novák; Okafor|Hall|Mon Thu|09:00|10:30|weeks 1-4"
    assert "|".join(row[name] for name in names) == expected


def test_a_workbook_is_readable_at_once_and_has_no_formula(tmp_path):
    book = openpyxl.load_workbook(save(tmp_path / "a.xlsx"))
    sheet = book["timetable"]
    columns = {column[0].value: column[1:] for column in sheet.columns}
    assert [cell.value for cell in columns["room"]] == ["Hall", "007", "007", None]
    assert (columns["class"][3].value, columns["days"][1].value) == ("=Poems", "b0100000")
    assert {cell.data_type for row in sheet.rows for cell in row} == {"s", "n"}
    assert sheet.freeze_panes == "B2"
    assert sheet.column_dimensions[columns["lecturer"][0].column_letter].width > len("Dr Novák; Okafor")
    (unplaced,) = list(book["unplaced"].values)[1:]
    assert unplaced[:4] == ("Dig", "ARC", "Archaeology", "Jones") and "room" in unplaced[4]
    book.save(tmp_path / "b.xlsx")
    for name in ("a.xlsx", "b.xlsx"):
        assert PROBLEM.read_solution(tmp_path / name) == TIMETABLE


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_long_list_of_students_goes_on_in_further_cells(tmp_path, name):
    crowd = tuple(f"student {number}" for number in range(4000))
    timetable = replace(
        TIMETABLE, classes=(replace(TIMETABLE.classes[0], students=crowd), TIMETABLE.classes[1])
    )
    path = save(tmp_path / name, timetable)
    rows = csv.reader(path.read_text().splitlines()) if name == "a.csv" else openpyxl.open(path).active.values
    assert max(len(str(cell)) for row in rows for cell in row) <= 32_767
    assert PROBLEM.read_solution(path) == timetable


def test_names_that_a_workbook_reserves_survive(tmp_path):
    names = ("a\x1bb", "_x0041_", "#N/A", "+1", "1/2", "1e3")
    timetable = Timetable("", tuple(Assignment(name, "01", 3, "1", name) for name in names))
    PROBLEM.write_solution(timetable, tmp_path / "a.xlsx")
    assert PROBLEM.read_solution(tmp_path / "a.xlsx") == timetable
