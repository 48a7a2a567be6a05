"""Reading a registrar's tables as people and spreadsheets write them, and refusing wrong cells."""

import csv
import io
import re
from datetime import date, datetime, time, timedelta

import pytest
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

from graphsched import InputError
from graphsched.problems.timetable.formats.registrar import cells
from tests.io.test_workbooks import write_xlsx
from tests.problems.timetable.registrar_cases import TABLES, edited, read, write_folder


def model_of(term):
    distributions = [each._replace(line=0) for each in term.distributions]
    first_day = term.catalogue.first_day
    return (
        term.weeks,
        term.rooms,
        term.travel,
        term.classes,
        term.courses,
        distributions,
        term.students,
        first_day,
    )


@pytest.fixture(scope="module")
def plain_model(tmp_path_factory):
    return model_of(read(write_folder(tmp_path_factory.mktemp("plain"), TABLES))[0])


def typed(text):
    """Return the rows of a table with the numbers, dates and times that a spreadsheet makes of its cells."""

    def value(cell):
        if re.fullmatch(r"\d+:\d\d", cell):
            return time(*map(int, cell.split(":")))
        return int(cell) if cell.isdecimal() else date(2027, 2, 15) if cell == "2027-02-15" else cell or None

    return [[value(cell) for cell in row] for row in csv.reader(io.StringIO(text))]


def write_xls(path, sheets):
    book = xlwt.Workbook()
    formats = {date: "DD/MM/YYYY", time: "h:mm AM/PM"}
    styles = {kind: xlwt.easyxf(num_format_str=text) for kind, text in formats.items()}
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                sheet.write(number, column, cell, styles.get(type(cell), xlwt.Style.default_style))
    book.save(path)


def write_ods(path, sheets):
    book = OpenDocumentSpreadsheet()
    attributes = {
        int: lambda cell: {"valuetype": "float", "value": cell},
        date: lambda cell: {"valuetype": "date", "datevalue": cell.isoformat()},
        time: lambda cell: {"valuetype": "time", "timevalue": f"PT{cell:%H}H{cell:%M}M00S"},
        str: lambda cell: {"valuetype": "string"},
    }
    for name, rows in sheets.items():
        table = Table(name=name)
        for row in rows:
            table.addElement(table_row := TableRow())
            for cell in row:
                table_row.addElement(element := TableCell(**attributes[type(cell)](cell) if cell else {}))
                element.addElement(P(text=str(cell or "")))
        book.spreadsheet.addElement(table)
    book.save(path)


@pytest.mark.parametrize("write_book", [write_xlsx, write_xls, write_ods])
def test_a_workbook_gives_the_same_term_as_csv_files(write_book, tmp_path, plain_model):
    sheets = {f"{name.title()} ": [["Spring term"], [], *typed(text)] for name, text in TABLES.items()}
    write_book(tmp_path / "term.book", sheets)
    term, messages = read(tmp_path / "term.book")
    assert (model_of(term), messages) == (plain_model, [])


def test_durations_dates_and_times_in_a_workbook(tmp_path, plain_model):
    sheets = {name: typed(text) for name, text in TABLES.items()}
    sheets["classes"][1][2], sheets["classes"][2][2] = time(1), timedelta(hours=2)
    sheets["term"][1][1], sheets["term"][4][1] = datetime(2027, 2, 15), 0.375
    write_xlsx(tmp_path / "term.xlsx", sheets)
    assert model_of(read(tmp_path / "term.xlsx")[0]) == plain_model


@pytest.mark.parametrize(
    "edits",
    [
        [
            ("classes", "lecturer", "Teacher"),
            ("classes", "per_week", "Times per week"),
            ("rooms", "capacity", "SEATS"),
        ],
        [
            ("classes", "class,course,minutes", "Section,Module,Duration (min)"),
            ("classes", "lecturer", "instructor"),
        ],
        [
            ("classes", "minutes", "hours"),
            ("classes", ",60,", ",1,"),
            *[("classes", ",120,", ",2,")] * 2,
            ("classes", ",50,", ",0.8333,"),
        ],
        [("classes", ",60,", ",1:00,"), ("classes", ",120,", ",2h,"), ("classes", ",50,", ",50 min,")],
        [
            ("term", "first_day,2027-02-15", "First Day,15/02/2027"),
            ("term", "9:00", "9am"),
            ("term", "13:00", "1 PM"),
        ],
        [("term", "Mon-Fri", "Monday to Friday"), ("term", "weeks,8", "weeks,8\ntimezone,\nstep,1h")],
        [
            (
                "classes",
                "Stats-2,Stats,120,Lab,,Ada,,computers",
                "Stats-2, STATS ,120,lab,-, ada,n/a,Computers",
            )
        ],
        [("classes", "Ada; Ben", "Ada;;Ben ;TBA"), ("classes", "\nLogic", "\n\n,,,\nLogic")],
        [("unavailable", "Ada,Fri", "lecturer ADA,friday"), ("unavailable", "never", "Never")],
        [
            ("enrolments", "Zoe,Stats,\nZoe,Logic,", "Zoe,stats; logic,1"),
            ("travel", "Main,Annex", "annex,MAIN"),
        ],
        [("enrolments", "student,course,count", "cohort,module,students")],
        [
            ("rules", "SameStart,Stats-L,", "same start,stats-l/1; Stats-L/2,hard"),
            ("rules", "Logic; Stats-1", '"Logic, Stats-1"'),
        ],
    ],
)
def test_other_spellings_give_the_same_term(edits, tmp_path, plain_model):
    term, messages = read(write_folder(tmp_path, edited(*edits)))
    assert (model_of(term), messages) == (plain_model, [])


@pytest.mark.parametrize(
    ("parser", "value", "texts"),
    [
        (
            cells.parse_time,
            9 * 60,
            "9|9:00|09:00:00|9am|9 A.M.|0900|9.00|9h|0.375|08:59:59.999|1899-12-30 09:00:00",
        ),
        (cells.parse_time, 12 * 60 + 30, "12:30|12:30 pm|12h30|1230|12:30:00 PM"),
        (cells.parse_end_time, 24 * 60, "24:00|00:00|12am|midnight|24:00:00"),
        (cells.parse_days, 0b0000101, "Mon;Wed|Monday; Wed|mon wed|M/W|Mondays and Weds|Mon., Wed."),
        (cells.parse_days, 0b1001111, "Sun-Thu|sunday \u2013 thurs|Mon-Thu; Sun"),
        (cells.parse_days, 0b1111111, "daily|Every day|Mon-Sun"),
        (
            lambda text: cells.parse_weeks(text, 8),
            0b10111111,
            "1-6;8|1 to 6, 8|weeks 1\u20136 8|8; 1..6|wk1-wk6;8",
        ),
        (lambda text: cells.parse_weeks(text, 5), 0b10101, "odd|Odd weeks|1;3;5"),
        (cells.parse_date, date(2027, 2, 1), "2027-02-01|1.2.2027|1 Feb 2027|February 1, 2027|46419"),
    ],
)
def test_the_spellings_of_one_value(parser, value, texts):
    assert {text: parser(text) for text in texts.split("|")} == dict.fromkeys(texts.split("|"), value)


@pytest.mark.parametrize(
    ("table", "old", "new", "place", "cause"),
    [
        ("term", "weeks", "weks", "3, column 'setting'", "unknown setting 'weks'; did you mean 'weeks'?"),
        ("term", "days,", "weeks,", "4, column 'setting'", "'weeks' is in row 3 too"),
        ("term", "2027-02-15", "01/02/2027", "2, column 'value'", "may be day-first or month-first"),
        ("term", "weeks,8", "weeks,80", "3, column 'value'", "from 1 to 53"),
        ("term", "weeks,8", "weeks,", "3, column 'value'", "is empty"),
        ("term", "Mon-Fri", "Mon-Fry", "4, column 'value'", "did you mean 'Friday'?"),
        ("term", "9:00", "9:02", "5, column 'value'", "multiple of 5 minutes"),
        ("term", "9:00", "9.5", "5, column 'value'", "not a time of day"),
        ("term", "13:00", "1:00", "6, column 'value'", "ends at 01:00, but begins at 09:00"),
        (
            "term",
            "13:00",
            "13:00\ntimezone,Europe/Prag",
            "7, column 'value'",
            "did you mean 'Europe/Prague'?",
        ),
        ("term", "13:00", "13:00\ntimezone,EST", "7, column 'value'", "not a time zone such as"),
        ("rooms", "100", "lots", "2, column 'capacity'", "'lots' is not a number"),
        ("rooms", "100", "-1", "2, column 'capacity'", "not a whole number of 0 or more"),
        ("rooms", "Lab,", "hall,", "4, column 'room'", "is in row 2 too"),
        ("classes", "Logic,Logic", "Stats-L/2,Logic", "5, column 'class'", "is in row 2 too"),
        ("classes", "Logic,Logic", "Logic,", "5, column 'course'", "is empty"),
        ("classes", ",50,", ",2,", "5, column 'minutes'", "too short for a class"),
        ("classes", ",50,", ",-5,", "5, column 'minutes'", "not a duration"),
        ("classes", "Lecture,2", "Lecture,1.5", "2, column 'per_week'", "not a whole number of 1 or more"),
        ("classes", "projector", "projecter", "2, column 'needs'", "did you mean 'projector'?"),
        ("classes", "1-6;8", "1-9", "3, column 'weeks'", "outside the term"),
        ("classes", "1-6;8", "6-1", "3, column 'weeks'", "is not weeks"),
        ("classes", "1-6;8", "06-Jan", "3, column 'weeks'", "a spreadsheet turns 1-6 into one"),
        ("unavailable", "Ada", "Adda", "2, column 'who'", "did you mean 'Ada'?"),
        ("unavailable", "Fri", "2027-02-19", "2, column 'day'", "not days of the week"),
        ("unavailable", "11:00", "8:00", "3, column 'to'", "ends at 08:00"),
        ("unavailable", "avoid", "aviod", "4, column 'strength'", "did you mean 'avoid'?"),
        ("enrolments", "Zoe,Logic", "Zoe,Logik", "4, column 'course'", "did you mean 'Logic'?"),
        ("enrolments", "Zoe,Stats,", "Year1,Stats,3", "3, column 'count'", "with the count 29"),
        ("enrolments", "Zoe,Logic", "Year1/3,Logic", "4, column 'student'", "member of the cohort 'Year1'"),
        ("travel", "Annex", "Anex", "2, column 'to'", "did you mean 'Annex'?"),
        ("rules", "SameStart", "SameStrat", "2, column 'rule'", "did you mean 'SameStart'?"),
        ("rules", "SameStart", "MinGap", "2, column 'rule'", "not of the form MinGap(30 min)"),
        ("rules", "SameStart", "MaxDays(2h)", "2, column 'rule'", "not of the form MaxDays(3)"),
        ("rules", "Stats-1", "Stats1", "3, column 'classes'", "did you mean 'Stats-1'?"),
        ("rules", ",2", ",high", "3, column 'penalty'", "not a number"),
    ],
)
def test_a_wrong_cell_is_named_by_its_sheet_row_and_column(table, old, new, place, cause, tmp_path):
    tables = edited((table, old, new))
    write_xlsx(
        tmp_path / "a.xlsx", {name: list(csv.reader(io.StringIO(text))) for name, text in tables.items()}
    )
    sources = {
        write_folder(tmp_path / "a", tables): f"{table}.csv: ",
        tmp_path / "a.xlsx": f"sheet '{table}', ",
    }
    for source, sheet in sources.items():
        with pytest.raises(InputError, match=f"{re.escape(f'{sheet}row {place}: ')}.*{re.escape(cause)}"):
            read(source)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (edited(rooms=None), "has no file named 'rooms'"),
        (edited(rooms=None, roms=TABLES["rooms"]), "unknown file 'roms.csv'; did you mean 'rooms'?"),
        (edited(unavailable=None, unavailble=TABLES["unavailable"]), "did you mean 'unavailable'?"),
        (
            edited(("rooms", "capacity", "capcity")),
            "has no column 'capacity'; did you mean 'capacity' for 'capcity'?",
        ),
        (edited(("term", "days,Mon-Fri\n", "")), "term.csv: needs a row for 'days'"),
        (edited(classes="class,course,minutes\n"), "classes.csv: has a header but no rows"),
        (
            edited(("rooms", "101", "Ada")),
            "'Ada' is a lecturer and a room; write 'lecturer Ada' or 'room Ada'",
        ),
        (edited(("enrolments", "29", "1000000")), "the number of students is above the limit"),
    ],
)
def test_a_fault_of_a_whole_table(tables, message, tmp_path):
    with pytest.raises(InputError, match=re.escape(message)):
        read(write_folder(tmp_path, tables))


def test_one_table_alone_is_no_term(tmp_path):
    with pytest.raises(InputError, match="give the folder"):
        read(write_folder(tmp_path, TABLES) / "classes.csv")


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (edited(notes="a,b\n1,2"), "the file 'notes.csv' is not read"),
        (
            edited(("classes", "needs", "neds")),
            "the column 'neds' is not read; did you mean 'needs' for 'neds'?",
        ),
        (edited(("classes", "minutes", "length")), "states no unit, so minutes are assumed"),
        (edited(("classes", ",50,", ",52,")), "row 5, column 'minutes': 52 minutes are booked as 55"),
        (edited(("classes", "Ada; Ben", '"Ada, Ben"')), "'Ada, Ben' is read as one person"),
        (edited(("classes", "Ada; Ben", "Ada.")), "'Ada.' is another lecturer; did you mean 'Ada'?"),
        (edited(("enrolments", "Zoe,Logic", "zoe,Stats")), "Zoe takes Stats in an earlier row too"),
        (edited(("travel", "12", "12\nAnnex,Main,5")), "row 2 has 12 for these; the longer counts"),
        (edited(("rooms", ",,Main", ",,")), "no row names the building of 101 (no building)"),
        (edited(("rooms", ",,Main", ",,Mian")), "no row names the building of 101 (Mian)"),
        (edited(("classes", "Lab,,Ben", "Lab,,B Smith;B Smyth")), "did you mean 'B Smith'?"),
        (edited(("classes", "Logic,Logic", "New,Stat5,60\nLogic,Logic")), "enrolled in Stat5; did you mean"),
        (edited(("rules", "SameStart", "MinGap(30)")), "'MinGap(30)' states no unit, so minutes are assumed"),
        (edited(("rules", "Logic; Stats-1", "Logic")), "with one it has no effect"),
        (edited(("rooms", "101", "007"), ("unavailable", "Hall", "7")), "'7' is read as '007'"),
    ],
)
def test_what_is_assumed_or_unread_is_named(tables, message, tmp_path):
    (warning,) = read(write_folder(tmp_path, tables))[1]
    assert message in warning


def test_the_unread_sheets_and_columns_of_a_workbook_are_named(tmp_path):
    tables = edited(("rooms", "building", "building,floor"), ("rooms", "Main", "Main,2"), notes="a\nb")
    write_xlsx(tmp_path / "a.xlsx", {name: typed(text) for name, text in tables.items()})
    sheet, column = read(tmp_path / "a.xlsx")[1]
    assert "a.xlsx: the sheet 'notes' is not read" in sheet
    assert "a.xlsx: sheet 'rooms': the column 'floor' is not read" in column
