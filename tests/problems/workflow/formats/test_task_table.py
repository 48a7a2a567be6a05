"""Task tables and schedules that went through a spreadsheet. `tests/io/test_units.py` has their units."""

import pytest

import graphsched
from graphsched import InputWarning

CLUSTER = """[[hosts]]
name = "h"
mips = 1000
idle_watts = 0
peak_watts = 1000
carbon = 400
[[vms]]
name = "01"
host = "h"
mips = 750
"""


@pytest.fixture
def read(write):
    return lambda text: graphsched.read("workflow", write("t.csv", text), cluster=write("c.toml", CLUSTER))


@pytest.mark.parametrize("headers", ["parent,parent 2", "Parent_1,Parent_2", "parents,parents", "dep1,dep2"])
@pytest.mark.filterwarnings("error")
def test_numbered_columns_of_parents_all_count(read, headers):
    workflow = read(f"id,runtime,{headers}\na,10,,\nb,2000,,\nc,3,a,b\n").workflow
    assert workflow.edges.tolist() == [[0, 2], [1, 2]]


def test_any_other_column_is_named(read):
    with pytest.warns(InputWarning, match="t.csv: the columns 'also after', 'note' are not read"):
        read("id,runtime,parents,also after,note\na,10,,,x\nc,3,,a,\n")


def test_german_thousands(read):
    with pytest.warns(InputWarning, match="is read as 1500"):
        workflow = read("id;runtime;parents\na;1.500;\nb;900;a\nc;12.000;b\n").workflow
    assert workflow.work_mi.tolist() == [1500e3, 900e3, 12000e3]


def test_ids_lose_their_zeros_while_a_list_of_parents_keeps_them(read):
    with pytest.warns(InputWarning, match="'001' is read as '1'"):
        assert read("id,runtime,parents\n1,1,\n2,1,1\n3,1,001;002\n").workflow.edges.shape == (3, 2)


THIRDS = "id,runtime,parents\na,10001,\nb,20000,a\nc,20000,b\nd,30001,c\n"
THIRDS_RESAVED = """id,vm,start,end
a,01,0,13334.66667
b,01,13334.66667,40001.33333
c,01,40001.33333,66668
d,01,66668,106669.3333
"""


def test_ten_digits_are_enough_but_a_millisecond_is_still_seen(read, write):
    assert graphsched.check("workflow", read(THIRDS), write("s.csv", THIRDS_RESAVED)).feasible
    too_short = THIRDS_RESAVED.replace("106669.3333", "106669.3323")
    (violation,) = graphsched.check("workflow", read(THIRDS), write("s.csv", too_short)).violations
    assert violation.startswith("duration: task 'd'")


def test_a_schedule_whose_names_became_numbers_and_whose_times_are_minutes(read, write):
    instance = read("id,runtime,parents\n001,45,\n002,45,001\n1.10,90,002\n")
    schedule = write("s.csv", "id,vm,start (min),end (min)\n1,1,0,1\n2,1,1,2\n1.1,1,2,4\n")
    with pytest.warns(InputWarning, match="seem changed by a spreadsheet"):
        report = graphsched.check("workflow", instance, schedule)
    assert (report.violations, report.metrics["makespan_s"]) == ((), 240)
