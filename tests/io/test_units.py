"""Units in tables, tested through the readers of task tables and of road networks."""

from typing import NamedTuple

import pytest

import graphsched
from graphsched import InputError, InputWarning
from graphsched.core import bundled
from graphsched.io.tables import has_columns, parse_table

CLUSTER = bundled("datasets", "examples", "workflow", "cluster.toml")


class TaskColumns(NamedTuple):
    work_mi: list[float]
    memory_mb: list[float]
    arrival_s: list[float]
    edge_bytes: list[float]


def read_tasks(write, text):
    """Read a table of tasks, and return the columns that have units."""
    workflow = graphsched.read("workflow", write("tasks.csv", text), cluster=CLUSTER).workflow
    return TaskColumns(*(getattr(workflow, name).tolist() for name in TaskColumns._fields))


@pytest.mark.parametrize(
    "text",
    [
        "id,runtime (min),parents,Memory [GB],arrival_h,output (KiB)\na,1.5,,0.5,,2\nb,2,a,1,1,\n",
        "id,runtime,parents,memory,arrival,output\n-,(min),,GB,hours,kB\na,1.5,,0.5,,2\nb,2,a,1,1,\n",
        "id;runtime;parents;memory;arrival;output\na;1,5 min;;512MB;0;2 KB\nb;120 s;a;1 GiB;60 minutes;\n",
    ],
)
def test_units_stand_in_headers_in_a_row_or_in_cells(text, write):
    plain = "id,runtime,parents,memory_mb,arrival_s,output_bytes\na,90,,512,0,2048\nb,120,a,1024,3600,0\n"
    assert read_tasks(write, text) == read_tasks(write, plain)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,2 min,\nb,3,", "line 3, column 'runtime': has no unit"),
        ("a,2 GB,", "'2 GB' is not a number"),
        (",GB,\na,2,", "'GB' is not a unit of 'runtime'"),
    ],
)
def test_a_missing_or_wrong_unit_is_refused(rows, cause, write):
    with pytest.raises(InputError, match=cause):
        read_tasks(write, f"id,runtime,parents\n{rows}\n")


@pytest.mark.parametrize("header", ["memroy", "memory_pages"])
def test_a_column_that_resembles_a_known_one_gives_a_warning(header, write):
    with pytest.warns(InputWarning, match="is not read; did you mean 'memory'"):
        assert read_tasks(write, f"id,runtime,parents,{header}\na,1,,9\n").memory_mb == [0]


@pytest.mark.parametrize(
    ("header", "cells", "seconds"),
    [
        ("runtime", ("4m 10s", "1h 2m 5s"), (250, 3725)),
        ("runtime", ("1-02:00:00", "00:04:10"), (93600, 250)),
        ("Elapsed", ("2-12:00", "1-00:30"), (216000, 88200)),
        ("runtime", ("0 days 00:15:00", "1 day, 0:00:01.5"), (900, 86401.5)),
        ("runtime", ("PT4M10S", "P1DT2H"), (250, 93600)),
        ("runtime", ("250ms", "1m 0,5s"), (0.25, 60.5)),
        ("runtime (days)", ("0.5", "2"), (43200, 172800)),
        ("runtimeInMinutes", ("1", "1:30"), (60, 90)),
        ("Duration [h:mm]", ("1:30", "26:00"), (5400, 93600)),
        ("runtime / \u00b5s", ("1e6", "5"), (1, 5e-6)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_durations_as_programs_write_them(header, cells, seconds, write):
    tasks = read_tasks(write, f'id,{header},parents\na,"{cells[0]}",\nb,"{cells[1]}",a\n')
    assert tasks.work_mi == pytest.approx([1000 * value for value in seconds])


@pytest.mark.parametrize(
    "text",
    [
        "id,runtime,unit,parents,memory\na,2,min,,4G\nb,1,h,a,512M\n",
        "id,memory,runtime,parents,runtime_unit,memory unit\na,4,2,,Min,GiB\nb,512,3600,a,s,megabytes\n",
        "id,runtime,parents,memory,units\na,2 min,,4096,MB\nb,1 hr,a,0.5,GB\n",
        "id,runtime,parents,time unit,memory (Gi)\na,2,,min,4\nb,60,a,min,0.5\n",
    ],
)
@pytest.mark.filterwarnings("error")
def test_units_stand_in_a_column_of_their_own(text, write):
    assert read_tasks(write, text)[:2] == ([120_000, 3_600_000], [4096, 512])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,runtime,parents,memory (pages)\na,1,,9", "'pages' is not a unit of 'memory .pages.'; use one"),
        ("id,runtime (months),parents\na,1,", "'months' is not a unit"),
        ("id,runtime,unit,parents\na,1,s,\nb,1,ticks,", "line 3: 'ticks' is not a unit of 'runtime'"),
        ("id,runtime (h),unit,parents\na,1,s,", "is said to be in '.h.' and in 's'"),
        ("id,runtime,parents\na,1m 1.2.3s,", "'1m 1.2.3s' is not a number"),
        ("id,runtime,parents\na,10-15,", "is not a number"),
        ("id,runtime,parents\na,1mo 2d,", "is not a number"),
    ],
)
def test_a_unit_that_is_not_understood_is_refused(text, cause, write):
    with pytest.raises(InputError, match=cause):
        read_tasks(write, text)


def test_a_likely_wrong_guess_is_stated(write):
    with pytest.warns(InputWarning, match="'memory' states no unit, so MB is assumed"):
        assert read_tasks(write, "id,runtime,parents,memory\na,1,,9").memory_mb == [9]
    with pytest.warns(InputWarning, match="read as minutes:seconds"):
        assert read_tasks(write, "id,runtime,parents\na,1:30,").work_mi == [90_000]


def test_a_unit_that_the_reader_cannot_apply_gives_a_warning():
    table = parse_table("a,b\n-,km\nx,2\n", "t.csv", has_columns(["a"]), "a")
    with pytest.warns(InputWarning, match="not converted from 'km'"):
        assert table.numbers(1) == [2]


def test_totals_are_found_below_a_row_of_units(write):
    with pytest.warns(InputWarning, match="line 5 holds the columns' totals"):
        assert len(read_tasks(write, "id,runtime,parents\n,min,\na,1,\nb,2,a\nTotal,3,\n").work_mi) == 2


def test_roads_and_trips_are_converted_from_other_units(write):
    write("nodes.csv", "name,x,y\n,m,m\na,0,0\nb,1,0\n")
    write("demand.csv", "orig,dest,start_t,end_t (min),q\n,,,,veh/h\na,b,0,60,720\n")
    links_file = write("links.csv", "start,end,length (km),u (km/h)\na,b,2,72\n")
    roads = graphsched.read("pricing", links_file).network
    assert roads.nodes == ("a", "b")
    assert (*roads.links.free_flow_time, *roads.trips.per_hour, *roads.trips.end_s) == pytest.approx(
        (100, 720, 3600)
    )
