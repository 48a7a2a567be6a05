"""Planning on a forecast, and paying the actual intensity."""

import json

import pytest

import graphsched
from graphsched import InputError

ACTUAL, FORECAST = (300, 100, 200, 400), (500, 400, 50, 400)


def table(header, *columns):
    rows = (
        f"2023-03-08T0{hour}:00Z," + ",".join(map(str, row))
        for hour, row in enumerate(zip(*columns, strict=True))
    )
    return "\n".join([f"time,{header}", *rows])


@pytest.fixture
def read(write):
    """Reads a task of one hour and 1 kWh, on a host with these keys."""

    def read(keys, start="2023-03-08T00:00Z", **options):
        host = f'name = "h", mips = 1000, idle_watts = 0, peak_watts = 1000, {keys}'
        cluster = write(
            "cluster.toml", f'hosts = [{{{host}}}]\nvms = [{{name = "v", host = "h", mips = 1000}}]'
        )
        tasks = write("tasks.csv", "id,runtime,parents\na,3600,\n")
        return graphsched.read("workflow", tasks, cluster=cluster, start=start, **options)

    return read


UK = [
    {"from": f"2023-03-08T0{hour}:00Z", "intensity": {"actual": actual, "forecast": forecast}}
    for hour, (actual, forecast) in enumerate(zip(ACTUAL, FORECAST, strict=True))
]


@pytest.mark.parametrize(
    "keys",
    [
        'carbon = "both.csv", forecast_column = "predicted intensity"',
        'carbon = "both.csv", forecast = "both.csv", intensity_column = "co2"',
        'carbon = "actual.csv", forecast = "forecast.csv"',
        'carbon = "actual.csv", forecast = "both.csv", forecast_column = "predicted"',
        f'carbon = "actual.csv", forecast = {[*FORECAST] * 6}',
        'carbon = "uk.json", forecast_column = "forecast"',
    ],
)
def test_a_plan_is_made_for_the_forecast_and_charged_at_the_actual(keys, read, write):
    write("both.csv", table("co2 (g/kWh),predicted intensity", ACTUAL, FORECAST))
    write("actual.csv", table("intensity", ACTUAL))
    write("forecast.csv", table("intensity", FORECAST))
    write("uk.json", json.dumps({"data": UK}))
    instance = read(keys, deadline="4h")
    result = graphsched.solve("workflow", instance, method="green-heft")
    assert (result.solution.tasks[0].start, result.metrics["carbon_g"]) == (7200, 50)
    assert graphsched.simulate("workflow", instance, result).metrics["carbon_g"]["mean"] == 200
    later = {"start": "2023-03-08T01:00Z", "method": "heft"}
    assert graphsched.solve("workflow", instance, **later).metrics["carbon_g"] == 400
    assert graphsched.simulate("workflow", instance, **later).metrics["carbon_g"]["mean"] == 100


def test_each_series_must_cover_only_what_it_is_used_for(read, write):
    write("long.csv", table("intensity", ACTUAL))
    write("short.csv", table("intensity", FORECAST[:2]))
    keys = {"start": "2023-03-08T02:00Z", "method": "heft"}
    with pytest.raises(
        InputError, match=r"short\.csv: the carbon forecast of host 'h' covers .* to 2023-03-08 02:00"
    ):
        graphsched.solve("workflow", read('carbon = "long.csv", forecast = "short.csv"'), **keys)
    instance = read('carbon = "short.csv", forecast = "long.csv"')
    assert graphsched.solve("workflow", instance, **keys).feasible
    with pytest.raises(InputError, match=r"short\.csv: the carbon data of host 'h' covers"):
        graphsched.simulate("workflow", instance, **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('carbon = "one.csv", forecast_column = "guess"', "'guess' .*forecast_column"),
        ('carbon = "one.csv", forecast_column = "intensity"', "no actual intensity beside the forecast"),
        ('carbon = "one.csv", forecast = "one.csv"', "are both 'intensity'"),
        ('carbon = 5, forecast_column = "forecast"', "its carbon must be the path of a file"),
        ('carbon = 5, forecast = "none.csv"', "its forecast file .* does not exist"),
        ("carbon = 5, forecast = [1, 2]", "forecast: has 2 numbers"),
        ('carbon = 5, forecast = "issues.csv"', "has forecasts that overlap"),
    ],
)
def test_a_forecast_that_cannot_be_used_is_refused(keys, message, read, write):
    write("one.csv", table("intensity", ACTUAL))
    write("issues.csv", table("intensity", range(9)) + "\n" + table("intensity", range(10, 19)))
    with pytest.raises(InputError, match=message):
        read(keys)


@pytest.mark.parametrize(
    ("region", "actual", "forecast"),
    [("CISO", 162.35, 176.11), ("DE", 334.8, 289.74), ("ERCO", 368.18, 367.39)],
)
def test_the_real_forecasts_are_read(region, actual, forecast, read, data):
    path = data / "forecast" / f"{region}_2021_forecast.csv"
    keys = f'carbon = "{path}", forecast_column = "carbon_from_src_forecasts"'
    (host,) = read(keys, start="2021-07-01").cluster.hosts
    assert (host.actual_curve.values[0], host.curve.values[0]) == (actual, forecast)
    assert host.curve.times_s[[0, -1]].tolist() == [0, 62 * 86_400]
