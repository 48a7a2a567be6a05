"""The links of a TNTP network: empty cells, connectors, and columns by their names."""

import warnings

import pytest

import graphsched
from graphsched import InputError

NAMES = "~\tinit_node\tterm_node\tcapacity\tlength\tfree_flow_time\tb\tpower\tspeed\ttoll\tlink_type\t;\n"
ROAD = "\t3\t2\t100\t2\t5\t0.15\t4\t30\t0\t1\t;\n"
DIRECT_ROAD = ROAD.replace("3", "1", 1)
NO_LENGTH = DIRECT_ROAD.replace("100\t2", "100\t")
BECKMANN = 5 * 100 * (1 + 0.15 / 5)
"""The integral of 5 (1 + 0.15 (x / 100)^4) up to the 100 trips."""


@pytest.fixture
def inspect(write):
    """A function that gives the summary of a network with 100 trips from 1 to 2, and its warnings."""

    def inspect_links(text, **options):
        write("X_trips.tntp", "Origin 1\n2 : 100;")
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            summary = graphsched.inspect(
                "pricing", write("X_net.tntp", "<END OF METADATA>\n" + text), **options
            )
        return summary, [str(each.message) for each in said]

    return inspect_links


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (NAMES + NO_LENGTH, "line 3: the length is an empty cell"),
        (NO_LENGTH, "line 2: the length is an empty cell"),
        (NAMES + NO_LENGTH.replace("\t", ";"), "line 3: the length is an empty cell"),
        (NAMES + DIRECT_ROAD.replace("30\t0", "\t"), "line 3: the toll is an empty cell"),
        (NAMES + DIRECT_ROAD + "2 1 100 5 0.15 4 30 0 1 ;", "line 4: the link has fewer values than others"),
        (NAMES.replace("link_type", "lanes") + DIRECT_ROAD, "the column(s) 'lanes' are not read"),
        (NAMES.replace("capacity", "capacity (veh/day)") + DIRECT_ROAD, "'veh/day' is read as it stands"),
    ],
    ids=range(7),
)
def test_what_is_missing_or_unread_moves_no_column_and_gives_one_warning(inspect, text, warning):
    summary, (said,) = inspect(text)
    assert summary["beckmann"] == pytest.approx(BECKMANN)
    assert warning in said


@pytest.mark.parametrize(
    "text",
    [
        NAMES + DIRECT_ROAD.replace("\t", "\t\t"),
        NAMES + DIRECT_ROAD.replace("\t100", "\t\t100"),
        "1\t2\t\t100\t2\t5\t0.15\t4\t;",
        "~ Init node Term node Free Flow Time (min) Length Capacity (veh/h) Power B ;\n1 2 5 2 100 4 0.15 ;",
        NAMES.replace("~", "#") + DIRECT_ROAD,
    ],
    ids=["all-aligned", "one-aligned", "aligned-without-names", "another-order", "another-mark"],
)
def test_tabs_may_only_align_and_names_give_the_order(inspect, text):
    summary, said = inspect(text)
    assert (summary["beckmann"], said) == (pytest.approx(BECKMANN), [])


def test_connectors_without_a_finite_time_take_none_and_give_one_warning(inspect):
    connectors = "\t1\t4\t900\t0.0\tinf\t0.15\t4\t30\t0\t1\t;\n\t4\t3\t0\t0.0\t\t0.15\t4\t0.0\t0\t0\t;\n"
    summary, (said,) = inspect(NAMES + connectors + ROAD)
    assert (summary["links"], summary["beckmann"]) == (3, pytest.approx(BECKMANN))
    assert "line 3: the link has length 0" in said
    assert "1 more link" in said


def test_a_unit_of_time_in_the_names_holds_unless_the_user_gives_one(inspect):
    text = NAMES.replace("free_flow_time", "fftt(h)") + DIRECT_ROAD
    assert inspect(text)[0]["time_unit_s"] == 3600
    assert inspect(text.replace("fftt(h)", "free_flow_time_s"))[0]["time_unit_s"] == 1
    assert inspect(text.replace("(h)", "(ticks)"), time_unit=36)[0]["time_unit_s"] == 36


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (NAMES + DIRECT_ROAD.replace("\t5\t", "\t\t"), {}, "line 3: free flow time is an empty cell"),
        (NAMES + DIRECT_ROAD.replace("100", ""), {}, "line 3: capacity is an empty cell"),
        (NAMES + NO_LENGTH, {"distance_weight": 0.5}, "line 3: length is an empty cell"),
        (NAMES.replace("time", "time (ticks)") + DIRECT_ROAD, {}, "the unit 'ticks' .* give --time-unit"),
    ],
    ids=range(4),
)
def test_a_value_that_is_needed_is_never_guessed(inspect, text, options, message):
    with pytest.raises(InputError, match=f"X_net.tntp: {message}"):
        inspect(text, **options)
