"""The template, the export, and the commands on a term of tables."""

import json

import pytest

import graphsched
from graphsched import InputError
from graphsched.problems.timetable.formats.registrar.columns import LAYOUTS
from graphsched.problems.timetable.formats.registrar.template import TEMPLATE
from tests.problems.timetable.registrar_cases import TABLES, edited, read, write_folder
from tests.running import run

QUICK = ("--iterations", 5000)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_template_shows_every_table_and_column():
    for table, layout in LAYOUTS.items():
        header, *rows = TEMPLATE[table]
        assert set(header) == {names.split()[0] for names in (*layout.required, *layout.optional)}
        assert all(any(column) for column in zip(*rows, strict=True))


@pytest.mark.parametrize("source", ["term.xlsx", "term"])
def test_the_template_is_solved_and_its_export_gives_the_same_cost(source, capsys):
    assert run("template", "timetable", "--out", source, "--export", "first.xml") == 0
    assert read(source)[1] == []
    for out in ("timetable.xml", "timetable.csv"):
        export = f"{out}.term.xml"
        assert run("solve", "timetable", source, *QUICK, "--out", out, "--export", export, "--json") == 0
        solved = json.loads(capsys.readouterr().out)
        for instance in (source, export, "first.xml"):
            assert run("check", "timetable", instance, out, "--json") == 0
            assert json.loads(capsys.readouterr().out)["metrics"] == solved["metrics"]


def test_a_template_replaces_nothing(tmp_path):
    (tmp_path / "mine").mkdir()
    files = [tmp_path / name for name in ("mine.xlsx", "mine/Enrollments.ods", "mine.xml")]
    for file in files:
        file.write_text("mine")
    for out in ("mine.xlsx", "mine", "mine.xml"):
        with pytest.raises(InputError, match="a template replaces nothing"):
            graphsched.template("timetable", out)
    with pytest.raises(InputError, match="neither a workbook"):
        graphsched.template("timetable", "term.csv")
    with pytest.raises(InputError, match="jobshop has no template"):
        graphsched.template("jobshop", "shop")
    assert run("template", "timetable", "--out", "new.xlsx", "--export", "mine.xml") == 2
    assert {file: file.read_text() for file in tmp_path.rglob("*.*")} == dict.fromkeys(files, "mine")


@pytest.mark.parametrize("command", ["inspect --export", "solve --export", "solve --out"])
def test_no_output_replaces_a_table(command, tmp_path, capsys):
    write_folder(tmp_path / "term", TABLES)
    name, flag = command.split()
    assert run(name, "timetable", "term", flag, "term/rooms.csv") == 2
    assert "is an input" in capsys.readouterr().err
    assert (tmp_path / "term/rooms.csv").read_text() == TABLES["rooms"]


def test_inspect_shows_how_the_tables_were_understood_and_exports_them(tmp_path, capsys):
    write_folder(tmp_path / "term", TABLES)
    assert run("inspect", "timetable", "term", "--export", "term.xml", "--json") == 0
    expected = {"classes": 5, "class_rows": 4, "students": 30, "lecturers": 2, "first_day": "2027-02-15"}
    assert json.loads(capsys.readouterr().out).items() >= expected.items()
    assert read("term.xml")[0].classes == read("term")[0].classes


def test_what_is_impossible_is_said_first_and_the_rest_is_written(tmp_path, capsys):
    write_folder(tmp_path / "term", edited(("classes", "Ben,10", "Ben,500")))
    assert run("solve", "timetable", "term", *QUICK, "--out", "timetable.xml") == 1
    assert capsys.readouterr().err.startswith("warning: term: impossible: Logic needs 500 seats")
    assert (tmp_path / "timetable.xml").read_text().count("<class ") == 4


def test_a_folder_of_tables_is_one_instance(tmp_path):
    (tmp_path / "terms").mkdir()
    graphsched.template("timetable", "terms/spring.xlsx")
    write_folder(tmp_path / "terms/autumn", TABLES)
    for source, names in (("terms/autumn", ["autumn"]), ("terms", ["autumn", "spring"])):
        evaluation = graphsched.evaluate("timetable", source, methods=["greedy"])
        assert [row["instance"] for row in evaluation.rows] == names
    assert run("compare", "timetable", "terms/autumn", "terms/spring.xlsx", "--methods", "greedy") == 0


def test_search_starts_from_greedy_unless_the_policy_is_asked_for():
    graphsched.template("timetable", "term.xlsx")

    def solution(**settings):
        return graphsched.solve("timetable", "term.xlsx", iterations=0, **settings).solution

    assert solution() == solution(method="greedy") != solution(method="policy")
    assert solution(start="policy") == solution(model="timetable") != solution()


@pytest.mark.parametrize(
    ("source", "given_s", "limit_s"), [("term.xlsx", None, 2), ("term.xlsx", 90, 90), ("term.xml", None, 60)]
)
def test_only_tables_get_a_shorter_default_time(source, given_s, limit_s, monkeypatch):
    graphsched.template("timetable", "term.xlsx")
    graphsched.export("timetable", "term.xlsx", "term.xml")
    budgets = []
    monkeypatch.setattr("graphsched.methods.solver.clock", lambda: 0.0)
    monkeypatch.setattr(
        "graphsched.problems.timetable.problem.search",
        lambda term, start, budget, rng: budgets.append(budget.seconds) or start,
    )
    graphsched.solve("timetable", source, start="greedy", time_limit=given_s)
    assert budgets == [limit_s]
