"""Reading road networks from UXsim's CSV files."""

import shutil

import numpy as np
import pytest

import graphsched
from graphsched import InputError


def test_sioux_falls_is_read_from_any_of_its_files_with_repeated_pairs_added_up(all_data):
    folder = all_data / "pricing/uxsim_siouxfalls"
    demand = np.loadtxt(folder / "siouxfalls_demand.csv", delimiter=",", skiprows=1)
    start_s, end_s, vehicles_per_s = demand[:, 2:5].T
    trips_per_hour = ((end_s - start_s) * vehicles_per_s).sum() / end_s.max() * 3600
    for source in (folder, *folder.glob("*.csv")):
        summary = graphsched.inspect("pricing", source)
        assert (summary["nodes"], summary["links"]) == (24, 76)
        assert summary["trips_per_hour"] == pytest.approx(trips_per_hour)


def test_files_are_read_from_a_spreadsheet_and_beside_another_network(town_folder, edit):
    expected = graphsched.inspect("pricing", town_folder / "town.toml")
    for kind in ("nodes", "links", "demand"):
        file = town_folder / f"town_{kind}.csv"
        shutil.copy(file, town_folder / f"village_{kind}.csv")
        edit(f"village_{kind}.csv", "west", "elsewhere")
        with_decimal_commas = file.read_text().replace(",", ";").replace(".", ",")
        file.write_text("My roads\n\n" + with_decimal_commas.replace("length", " Length "), "utf-16")
    assert graphsched.inspect("pricing", town_folder / "town.toml") == expected
    with pytest.raises(InputError, match="are both nodes files"):
        graphsched.read("pricing", town_folder)


@pytest.mark.parametrize(
    ("file_name", "old", "new", "message"),
    [
        ("town_links.csv", ",centre,2400", ",center,2400", "line 2, column 'end': .*did you mean 'centre'"),
        ("town_links.csv", "2400,14", "2400,0", "line 2, column 'u': 0 is not above 0"),
        ("town_demand.csv", "1200,3000", "3000,1200", "line 3, column 'end_t'"),
        ("town_nodes.csv", "north", "west", "second node is named 'west'"),
    ],
)
def test_a_fault_is_named_with_its_file_and_place(town_folder, edit, file_name, old, new, message):
    edit(file_name, old, new)
    with pytest.raises(InputError, match=f"{file_name}.*{message}"):
        graphsched.read("pricing", town_folder / "town.toml")


@pytest.fixture
def read_demand(write):
    """A function that reads one demand row, of 1,000 s, which ends in the given flow and volume."""

    def read(flow_and_volume):
        write("nodes.csv", "name,x,y\nA,0,0\nB,1,0\nC,2,0")
        write("links.csv", "name,start,end,length,u\nl1,A,B,1000,20\nl2,B,C,1000,20")
        demand = write("demand.csv", f"orig,dest,start_t,end_t,q,volume\nA,C,0,1000,{flow_and_volume}")
        return graphsched.inspect("pricing", demand.parent, stations="B")

    return read


@pytest.mark.parametrize("cells", ["-1,300", ",300", "9,300", "0.3,-1", "0.3,", "0.3,0"])
def test_a_volume_overrides_a_flow_and_minus_1_stands_for_neither(read_demand, cells):
    assert read_demand(cells)["trips_per_hour"] * 1000 / 3600 == pytest.approx(300)


@pytest.mark.parametrize(
    ("cells", "message"), [("-1,-1", "'q': -1 is below 0"), ("1,-300", "'volume': -300")]
)
def test_a_row_without_a_usable_flow_or_volume_is_refused(read_demand, cells, message):
    with pytest.raises(InputError, match=message):
        read_demand(cells)
