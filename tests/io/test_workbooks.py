"""Workbooks are read wherever a CSV table is. The files here have no ending, since content alone counts."""

import csv
from datetime import UTC, datetime, time, timedelta

import openpyxl
import pytest
import xlwt
from odf import opendocument, table, text

import graphsched
from graphsched import InputError, InputWarning
from graphsched.core import bundled, get_problem
from graphsched.problems.workflow.formats.carbon import CarbonSettings, read_carbon

CLUSTER = bundled("datasets", "examples", "workflow", "cluster.toml")


def write_xlsx(path, sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def write_xls(path, sheets):
    formats = {datetime: "yyyy-mm-dd hh:mm", time: "hh:mm", timedelta: "[h]:mm:ss"}
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                style = xlwt.easyxf(num_format_str=formats.get(type(cell), "General"))
                sheet.write(row, column, cell / timedelta(days=1) if type(cell) is timedelta else cell, style)
    book.save(path)
    return path


def ods_cell(value):
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(int(value.total_seconds()), 60)
        return table.TableCell(
            valuetype="time", timevalue=f"PT{minutes // 60:02}H{minutes % 60:02}M{seconds:02}S"
        )
    if isinstance(value, datetime):
        return table.TableCell(valuetype="date", datevalue=value.isoformat())
    if not isinstance(value, str):
        return table.TableCell(valuetype="float", value=value)
    cell = table.TableCell(valuetype="string")
    cell.addElement(text.P(text=value))
    return cell


def write_ods(path, sheets):
    book = opendocument.OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        sheet = table.Table(name=name)
        for cells in rows:
            row = table.TableRow()
            for cell in cells:
                row.addElement(ods_cell(cell))
            sheet.addElement(row)
        book.spreadsheet.addElement(sheet)
    book.save(str(path))
    return path


@pytest.fixture(params=[write_xlsx, write_xls, write_ods])
def workbook(request, tmp_path):
    return lambda **sheets: request.param(tmp_path / "book", sheets)


def read_tasks(path):
    return graphsched.read("workflow", path, cluster=CLUSTER).workflow


@pytest.mark.filterwarnings("error::graphsched.InputWarning")
def test_tasks_with_typed_numbers_and_durations(workbook):
    rows = [
        ["Plan"],
        ["id", "runtime", "parents", "memory (GB)"],
        [1, timedelta(minutes=4, seconds=10), "", 1.125],
        ["Süd", timedelta(hours=26), 1, "0,5"],  # A number typed as text does not make 1.125 a thousand.
    ]
    tasks = read_tasks(workbook(Tasks=rows))
    assert (tasks.ids, tasks.edges.tolist()) == (("1", "Süd"), [[0, 1]])
    assert [*tasks.work_mi, *tasks.memory_mb] == pytest.approx([250e3, 93600e3, 1152, 512])


@pytest.mark.parametrize("is_split", [False, True])
def test_carbon_with_typed_dates_and_times(workbook, is_split):
    moments = [datetime(2024, 2, 3, 23) + timedelta(hours=hour) for hour in range(3)]
    if is_split:
        rows = [["Tag", "Zeit", "g/kWh"], *([at.replace(hour=0), at.time(), at.hour] for at in moments)]
    else:
        rows = [["time", "g/kWh"], *([at, at.hour] for at in moments)]
    curve = read_carbon(workbook(Series=rows), CarbonSettings())
    assert curve.times_s[:3].tolist() == [at.replace(tzinfo=UTC).timestamp() for at in moments]
    assert curve.values.tolist() == [23, 0, 1]


def test_other_sheets_are_named_and_errors_name_the_sheet(workbook):
    header = ["id", "runtime", "parents"]
    path = workbook(Notes=[["Read me"]], May=[header, ["a", 1]], June=[header, ["b", 2]], Blank=[])
    with pytest.warns(InputWarning, match="the sheets 'Notes', 'June' are not read, only 'May'"):
        assert read_tasks(path).ids == ("a",)
    with pytest.raises(InputError, match="sheet 'May', row 3, column 'runtime': 'soon'"):
        read_tasks(workbook(May=[header, ["a", 1], ["b", "soon"]]))
    with pytest.raises(InputError, match=r"no header row .* in the sheets 'Notes'"):
        read_tasks(workbook(Notes=[["Read me"]]))


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "runtime", "parents"], ["a", 1], ["b", 1, "a"], ["c", 1]):
        book.active.append(row)
    book.active.merge_cells("C3:C4")
    book.save(tmp_path / "a.xlsx")
    assert read_tasks(tmp_path / "a.xlsx").edges.tolist() == [[0, 1], [0, 2]]


def test_a_damaged_workbook_is_refused(workbook):
    path = workbook(Tasks=[["id", "runtime", "parents"], ["a", 1]])
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="book: cannot be read as a workbook"):
        read_tasks(path)


@pytest.mark.filterwarnings("error::graphsched.InputWarning")
def test_sites_and_users_in_one_workbook(tmp_path):
    sheets = {"Users": [["lat", "lon"], [0, 0], [0, 0.001]], "Sites": [["lat", "lon"], [0, 0]]}
    places = write_xlsx(tmp_path / "places", sheets)
    latencies = write_xls(tmp_path / "gpu", {"A": [["batch", "latency (us)"], [1, 2000], [2, 2500]]})
    coverage = {"sites": places, "users": places, "radius_m": 200}
    keys = {"max_wait": 5, "horizon": 9, "coverage": coverage, "servers": [{"batch_time": latencies}]}
    scenario = graphsched.read("edge", keys)
    assert (scenario.users, len(scenario.servers)) == (2, 1)
    assert scenario.servers[0].batch_time == pytest.approx([2, 2.5])


def typed(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


@pytest.mark.parametrize(
    ("problem", "content"),
    [
        ("workflow", "id,vm,start,end,energy_j,carbon_g\na,1,0,1.125,2,3\n"),
        ("edge", "user,server,generated,start,end\n0,hall,1,2,5.9\n1,hall,7,,\n"),
        ("pricing", "station,period,price\nwest,1,1.125\nwest,2,2\n"),
        ("jobshop", "job,index,machine,start,end\n0,0,1,0,3\n"),
        (
            "timetable",
            "class,course,room,weekdays,from,to,days,start,weeks,students\n1,4,2,Mon,08:00,09:00,b10,96,b01,3\n",
        ),
    ],
)
@pytest.mark.filterwarnings("error::graphsched.InputWarning")
def test_every_solution_table(problem, content, write, tmp_path):
    rows = [list(map(typed, row)) for row in csv.reader(content.splitlines())]
    read = get_problem(problem).read_solution
    assert repr(read(write_xlsx(tmp_path / "book", {"A": rows}))) == repr(read(write("a.csv", content)))
    rows = [[*row, cell] for row, cell in zip(rows, ["remark", "late", ""], strict=False)]
    with pytest.warns(InputWarning, match="the column 'remark' is not read"):
        read(write_xlsx(tmp_path / "book", {"A": rows}))


@pytest.mark.parametrize("is_one_file", [True, False])
def test_roads_with_an_unread_column(tmp_path, is_one_file):
    sheets = {
        "nodes": [["name", "x", "y"], ["a", 0, 0], ["b", 1, 0]],
        "links": [["name", "start", "end", "length (km)", "u", "lanes"], ["ab", "a", "b", 2, 20, 2]],
        "demand": [["orig", "dest", "start_t", "end_t", "q"], ["a", "b", 0, 3600, 0.2]],
    }
    for name in ["links"] if is_one_file else sheets:
        write_xlsx(tmp_path / f"{name}.xlsx", sheets if is_one_file else {name: sheets[name]})
    with pytest.warns(InputWarning, match="links.xlsx: the column 'lanes' is not read$") as said:
        roads = graphsched.read("pricing", tmp_path / "links.xlsx").network
    assert (*roads.links.free_flow_time, *roads.trips.per_hour, len(said)) == pytest.approx((100, 720, 1))


@pytest.mark.parametrize("problem", ["workflow", "edge", "pricing"])
@pytest.mark.filterwarnings("error::graphsched.InputWarning")
def test_the_bundled_tables_give_no_warning(problem):
    graphsched.read(problem)
