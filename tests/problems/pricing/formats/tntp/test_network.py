"""Reading road networks and trips in the TNTP format."""

import gzip

import pytest

import graphsched
from graphsched import InputError, InputWarning

NET = """<NUMBER OF ZONES> 2
<NUMBER OF NODES> 9
<NUMBER OF LINKS> 4
<END OF METADATA>
~ init_node term_node capacity length free_flow_time b power speed toll link_type ;
1 2 1 10 10 0.1 1 0 0 1 ;
1 2 1 30 20 0 0 0 0 1 ;
2 9 1 1 1 0 0 0 0 1 ;
9 1 1 1 1 0 0 0 0 1 ;
"""
TRIPS = (
    "<NUMBER OF ZONES> 2\n<TOTAL OD FLOW> 30\n<END OF METADATA>\nOrigin 1\n 1 : 0.0; 2 : 30.0;\nOrigin 2\n"
)
BECKMANN = 10 * 10 + 10**2 / 2 + 20 * 20
"""Of the 30 trips, 10 use the first link, whose time is then 20 like that of its parallel one."""


@pytest.fixture
def write_tntp(write):
    """A function that writes a network file and its trips file, and returns the path of the former."""

    def write_both(net=NET, trips=TRIPS):
        write("X_trips.tntp", trips)
        return write("X_net.tntp", net)

    return write_both


@pytest.mark.parametrize(
    ("net", "trips"),
    [
        (NET, TRIPS),
        (NET.replace("\n", "\r\n").encode("utf-16"), "\ufeff" + TRIPS),
        (gzip.compress(NET.encode()), TRIPS.lower()),
        (
            NET.replace("1 2 1", "1.00000\t2.00000\t1.0e0").replace("S> 4", "S> 4.00000"),
            TRIPS.replace("n 1", "n 1.0"),
        ),
        (NET.replace(" 0 0 1 ;", ";").replace("~ ", ""), TRIPS.replace(" : ", ":").replace("n 1\n", "n\t1 ")),
        (
            "A title\n" + NET.replace("2 9 1", "2 9 0") + "\n~ the end\n;\n",
            TRIPS.replace("30.0;", "10; 2 : 20"),
        ),
        (NET, "Origin 2\n\nOrigin 1\n2 : 30"),
    ],
    ids=[
        "clean",
        "utf-16-and-bom",
        "gzip-and-lower-case",
        "ids-as-floats",
        "short-rows-and-bare-header",
        "title-and-repeated-pair",
        "trips-without-metadata",
    ],
)
def test_the_same_network_is_read_in_every_spelling(write_tntp, net, trips):
    summary = graphsched.inspect("pricing", write_tntp(net, trips))
    assert (summary["nodes"], summary["links"], summary["beckmann"]) == (3, 4, pytest.approx(BECKMANN))


def test_a_link_that_takes_forever_is_left_out(write_tntp):
    with pytest.warns(InputWarning, match="line 7: the link takes forever"):
        summary = graphsched.inspect("pricing", write_tntp(NET.replace("30 20", "30 inf")))
    assert summary["beckmann"] == pytest.approx(750)


def test_distance_counts_by_a_setting_or_by_the_files_own_factor(write_tntp):
    expected = pytest.approx((15 * 20 + 20**2 / 2) + 35 * 10)
    assert graphsched.inspect("pricing", write_tntp(), distance_weight=0.5)["beckmann"] == expected
    assert graphsched.inspect("pricing", write_tntp("<DISTANCE FACTOR> 0.5\n" + NET))["beckmann"] == expected


@pytest.mark.parametrize(
    ("net", "trips", "message"),
    [
        (NET.replace("0.1", "0,1"), TRIPS, r"X_net.tntp: line 6: B '0,1' is not a number.*decimal point"),
        (NET.replace("30 20", "30 -20"), TRIPS, "line 7: free flow time '-20'"),
        (NET.replace("1 2 1 10", "1 2 0 10"), TRIPS, "line 6: .*needs a capacity"),
        (NET[:-18], TRIPS, "line 9: has 2 values"),
        (NET[:-22], TRIPS, "has 3 links.*cut short"),
        (NET, TRIPS.replace("2 :", "7 :"), "X_trips.tntp: line 5: no link .* node 7"),
        (NET, TRIPS.replace("Origin 1\n", ""), "line 4: '1:0.0' is neither"),
        ("<FIRST THRU NODE> 3\n" + NET, "Origin 1\n9 : 5;", "line 2: no path leads from node 1 to node 9"),
        (TRIPS, TRIPS, "is a trips file"),
    ],
)
def test_a_bad_tntp_file_is_named_with_its_line(write_tntp, net, trips, message):
    with pytest.raises(InputError, match=message):
        graphsched.read("pricing", write_tntp(net, trips))


def test_trips_are_looked_for_beside_the_network_and_their_total_is_checked(write_tntp, write):
    with pytest.warns(InputWarning, match="add up to 3.0"):
        graphsched.read("pricing", write_tntp(trips=TRIPS.replace("30.0", "3")))
    without_trips = write("Y_net.tntp", NET)
    with pytest.raises(InputError, match="give --trips"):
        graphsched.read("pricing", without_trips)
    summary = graphsched.inspect("pricing", without_trips, trips=write("other", TRIPS))
    assert summary["trips_per_hour"] == pytest.approx(30)


def test_a_bare_network_takes_the_defaults(write_tntp):
    summary = graphsched.inspect("pricing", write_tntp(), stations="9, 2")
    assert (summary["stations"], summary["periods"]) == (2, 8)
    assert (summary["period_s"], summary["time_unit_s"]) == (1200, 60)
    # The capacity ratio, times the share that charges, of the trips in a third of an hour, for two stations.
    capacity = pytest.approx(1.2 * 0.1 * 30 / 3 / 2)
    assert summary["sites"][0] == {
        "station": "9",
        "node": "9",
        "low": 0.5,
        "high": 2,
        "cost": 0.5,
        "capacity": capacity,
    }
    with pytest.raises(InputError, match="--stations 5,12"):
        graphsched.solve("pricing", write_tntp())
