import csv
import json
import re
from datetime import UTC, datetime

import pytest

import graphsched
from graphsched import InputError, InputWarning
from graphsched.problems.workflow.formats.carbon import CarbonSettings, read_carbon

T0 = datetime(2023, 3, 6, 22, tzinfo=UTC).timestamp()


def steps(path, **how):
    """(hours from T0, value) for each row, and the hour at which the last one ends."""
    curve = read_carbon(path, CarbonSettings(**how))
    hours = ((curve.times_s - T0) / 3600).tolist()
    return list(zip(hours, curve.values.round(6).tolist(), strict=False)), hours[-1]


@pytest.mark.filterwarnings("ignore::graphsched.InputWarning")
def test_every_real_series_reads_to_its_figures(data):
    with (data / "expected_carbon.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 10
    for row in rows:
        curve = read_carbon(data / row["file"], CarbonSettings())
        ends = [f"{datetime.fromtimestamp(s, UTC):%Y-%m-%d %H:%M}" for s in curve.times_s[[0, -2]]]
        assert (len(curve.values), *ends) == (int(row["rows"]), row["first"], row["last"])
        figures = [float(row[name]) for name in ("min", "mean_of_rows", "max")]
        assert [curve.values.min(), curve.values.mean(), curve.values.max()] == pytest.approx(
            figures, abs=0.006
        )


@pytest.mark.parametrize(("name", "rows", "first"), [("national", 49, 143), ("regional", 48, 307)])
def test_the_real_uk_files(data, name, rows, first):
    curve = read_carbon(data / f"carbon/uk-api/{name}.json", CarbonSettings())
    assert (len(curve.values), curve.values[0], curve.times_s[-1] - curve.times_s[0]) == (
        rows,
        first,
        1800 * rows,
    )


def uk(start, actual, forecast):
    return {"from": f"2023-03-{start}:00Z", "intensity": {"actual": actual, "forecast": forecast}}


UK = [uk("06T22", 10.5, 1), uk("06T23", 20, 1), uk("07T00", None, 30)]


@pytest.mark.parametrize(
    "text",
    [
        "time,carbon_intensity\n2023-03-06 22:00,10.5\n2023-03-06 23:00,20\n2023-03-07 00:00,30",
        "Date;Time;CO2 (g/kWh)\n06.03.2023;22:00;10,5\n06.03.2023;23:00;20\n07.03.2023;00:00;30",
        "date,hour,CI\n2023-03-06,22,10.5\n2023-03-06,23,20\n2023-03-07,0,30",
        "ts,avg_CI\n07/03/2023 00:00,30\n06/03/2023 23:00,20\n06/03/2023 22:00,10.5",
        "datetime,gCO2eq/kWh\n3/6/2023 10:00 PM,10.5\n3/6/2023 11:00 PM,20\n3/7/2023 12:00 AM,30",
        ",intensity\n2023-03-06 23:00+01:00,10.5\n2023-03-07 00:00+01:00,20\n2023-03-07 02:00+02:00,30",
        "timestamp,carbonIntensity\n1678140000,10.5\n1678143600,20\n1678143600,20\n1678147200,30",
        "from,kgCO2/kWh\n2023-03-06T22:00Z,0.0105\n2023-03-06T23:00Z,0.02\n2023-03-07T00:00Z,0.03",
        json.dumps({"data": UK}),
        json.dumps({"data": [{"regionid": 1, "data": UK}]}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_one_series_as_many_sources_write_it(write, text):
    assert steps(write("c", text)) == ([(0, 10.5), (1, 20), (2, 30)], 3)


def test_utc_and_the_life_cycle_are_preferred_and_the_other_columns_named(write):
    text = (
        "Local time,Datetime (UTC),Intensity (direct),Intensity (Life cycle),Low Carbon Percentage\n"
        "2023-03-06 14:00,2023-03-06 22:00,1,10.5,2\n2023-03-06 15:00,2023-03-06 23:00,1,20,2\n"
        "2023-03-06 16:00,2023-03-07 00:00,1,30,2"
    )
    with pytest.warns(
        InputWarning, match="'Local time', 'Intensity .direct.', 'Low Carbon Percentage'"
    ) as said:
        assert steps(write("c", text)) == ([(0, 10.5), (1, 20), (2, 30)], 3)
    assert len(said) == 1


def test_a_gap_or_a_null_keeps_the_last_value_and_says_so(write):
    rows = zip(("06 22", "06 23", "07 00", "07 01", "07 05", "07 06"), (10, "", 30, 40, 50, 60), strict=True)
    path = write("c", "time,ci\n" + "".join(f"2023-03-{stamp}:00,{value}\n" for stamp, value in rows))
    with pytest.warns(InputWarning, match="1 row.*no value.*longest 4 h from 2023-03-07 01:00"):
        assert steps(path) == ([(0, 10), (2, 30), (3, 40), (7, 50), (8, 60)], 9)


def test_clocks_going_back(write):
    rows = zip(("01", "02", "02", "03"), (10, 20, 40, 50), strict=True)
    path = write("c", "time,ci\n" + "".join(f"2023-10-29 {hour}:00,{value}\n" for hour, value in rows))
    local, _ = steps(path, timezone="Europe/Berlin")
    assert [(hour - local[0][0], value) for hour, value in local] == [(0, 10), (1, 20), (2, 40), (3, 50)]
    with pytest.warns(InputWarning, match="repeat with different values.*set timezone"):
        assert [value for _, value in steps(path)[0]] == [10, 30, 50]


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        ("time,ci\n06/03/2023 22:00,10\n06/03/2023 23:00,9", "line 2.*day_first", {"day_first": True}),
        ("time,ci de,ci fr\n2023-03-06 22:00,10,1", "'ci de' or 'ci fr'", {"intensity_column": "de"}),
        (
            "when,g\n2023-03-06 22:00,10",
            "time_column and intensity_column",
            {"time_column": "when", "intensity_column": "g"},
        ),
        ("time,ci\n2023-03-06 22:00,10\nsoon,9", "line 3, column 'time': 'soon'", None),
        ("time,ci\n2023-03-06 22:00,-999", "line 2.*-999", None),
        ("time,ci\n2023-03-06 22:00,n/a", "has no values", None),
        ("time,zone,ci\n2023-03-06 22:00,DE,10\n2023-03-06 22:00,FR,1", "one zone's rows", None),
    ],
)
def test_a_doubtful_series_is_refused_and_the_named_setting_resolves_it(write, text, message, remedy):
    with pytest.raises(InputError, match=f"c.csv: .*{message}"):
        steps(write("c.csv", text))
    if remedy:
        assert steps(write("c.csv", text), **remedy)[0][0] == (0, 10)


CLUSTER = """start = 2023-03-06T22:00:00Z
[[hosts]]
name = "h"
mips = 1000
idle_watts = 10
peak_watts = 20
carbon = "c.csv"
[[vms]]
name = "v"
host = "h"
mips = 1000
"""


@pytest.fixture
def solve(write):
    write("c.csv", "time,ci\n2023-03-06 22:00,10\n2023-03-06 23:00,20")
    tasks = write("t.csv", "id,runtime,parents\na,3600,")
    return lambda text=CLUSTER, **options: graphsched.solve(
        "workflow", tasks, cluster=write("k.toml", text), **{"method": "heft", **options}
    )


def test_a_series_must_cover_the_schedule_and_never_wraps(solve):
    assert solve(start="2023-03-06T23:00").metrics["carbon_g"] == pytest.approx(0.2)
    both = "covers 2023-03-06 22:00:00 to 2023-03-07 00:00:00 UTC, but the schedule runs from 2023-03-06 {}"
    with pytest.raises(InputError, match=both.format("22:00:00 to 2023-03-07 01:00:00")):
        solve(work_scale=3)
    with pytest.raises(InputError, match=both.format("21:00:00 to")):
        solve(start="2023-03-06T21:00")


@pytest.mark.parametrize("method", ["policy", "search", "green-heft"])
def test_a_method_stays_within_the_data_when_heft_does(solve, method):
    crawler = '[[hosts]]\nname="g"\nmips=9\nidle_watts=0\npeak_watts=0\ncarbon=1\n'
    crawler += '[[vms]]\nname="w"\nhost="g"\nmips=9'
    assert (
        solve(CLUSTER + crawler, method=method, carbon_weight=1, iterations=10_000).metrics["makespan_s"]
        == 3600
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("start = 2023-03-06T22:00:00Z", "", "host 'h': has a dated carbon series"),
        ("idle_watts", "idle_wats", "hosts[0]: unknown key 'idle_wats'; did you mean 'idle_watts'?"),
        ("peak_watts = 20", "peak_watts = 5", "host 'h': peak power (5 W) is below"),
        ('host = "h"', 'host = "x"', "VM 'v': unknown host 'x'"),
        ('"h"\nmips = 1000\ni', '"h"\nmips = 0\ni', "hosts[0].mips: Input should be greater than"),
        ('"c.csv"', "[1, 2, 3]", "host 'h': carbon: has 3 numbers"),
        ('"c.csv"', '"d.csv"', "d.csv does not exist"),
        ("[[vms]]", "[[vms]", "not valid TOML"),
    ],
)
def test_a_bad_cluster_is_refused_with_file_place_and_cause(solve, old, new, message):
    with pytest.raises(InputError, match=f"k.toml: .*{re.escape(message)}"):
        solve(CLUSTER.replace(old, new))
