"""Carbon files in the layouts of their providers, with invented numbers, and their units and time zones."""

import json
from datetime import UTC, datetime

import pytest

import graphsched
from graphsched import InputError, InputWarning
from graphsched.problems.workflow.formats.carbon import CarbonSettings, read_carbon

pytestmark = pytest.mark.filterwarnings("ignore::graphsched.InputWarning")

POUND_KG = 0.45359237
TEN, ELEVEN = "2024-02-14T10:00:00+00:00", "2024-02-14T11:00:00+00:00"


@pytest.fixture
def carbon_g(write):
    """Schedule 1 kWh over the hour from 10:00 UTC, so that its carbon is the mean intensity that was read."""

    def carbon_g(content, carbon="c", **host_keys):
        write("c", content if isinstance(content, str | bytes) else json.dumps(content))
        keys = {"name": "h", "mips": 1000, "idle_watts": 0, "peak_watts": 1000, "carbon": carbon, **host_keys}
        host = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        cluster = f'start = {TEN}\n[[hosts]]\n{host}[[vms]]\nname = "v"\nhost = "h"\nmips = 1000\n'
        tasks = write("t.csv", "id,runtime,parents\njob,3600,\n")
        result = graphsched.solve("workflow", tasks, cluster=write("k.toml", cluster), method="heft")
        return result.metrics["carbon_g"]

    return carbon_g


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        (f"point_time,co2_moer\n{TEN},1000\n{ELEVEN},800", {}, 1000 * POUND_KG),
        (f"timestamp,MOER\n{TEN},1000", {"unit": "g/kWh"}, 1000),
        (f"point_time,value,units,signal_type\n{TEN},1000,lbs_co2_per_mwh,co2_moer", {}, 1000 * POUND_KG),
        (f"point_time,value\n{TEN},1000", {"intensity_column": "value", "unit": "lb/MWh"}, 1000 * POUND_KG),
        (f"time,intensity (lbs/kWh)\n{TEN},0.9", {}, 900 * POUND_KG),
        (f"time,intensity\n,kg/kWh\n{TEN},0.9", {}, 900),
        (f"Unit: t/MWh\ntime,intensity\n{TEN},0.9", {}, 900),
        (f"time,intensity\n{TEN},0.9 kg/kWh", {}, 900),
        ("", {"carbon": 0.5, "unit": "kg/kWh"}, 500),
        ("date,start,actual\n2024-02-14,10:00,180\n2024-02-14,10:30,220", {}, 200),
        (f"from,forecast,actual,index\n{TEN},150,200,low", {}, 200),
        (
            "Date;Heures;Consommation;Taux de Co2\n2024-02-14;10:00;61000;30\n2024-02-14;11:00;62000;44",
            {},
            30,
        ),
        ("Tag;Zeit;CO2 g/kWh\n14.02.2024;09h00;1\n14.02.2024;10h00;30\n14.02.2024;11h00;44", {}, 30),
        ("date,time,CO2 (G/K Wh)\n45336,09:00,1\n45336,10:00,30", {}, 30),
        (f"from,forecast intensity,actual\n{TEN},150,200", {}, 200),
        ("time,country,ci\n2024-02-14 10:00,EST,30", {}, 30),
        ("Year,Month,Day,Hour,CI\n2024,2,14,9,1\n2024,2,14,10,30", {}, 30),
        ("Date,Time,CI\n2024-02-14,09:00-10:00,1\n2024-02-14,10:00-11:00,30", {}, 30),
        (f"period,CI\n{TEN}/{ELEVEN},30", {}, 30),
        (
            '"MTU (UTC)","CO2 intensity [g/kWh]"\n"14.02.2024 10:00 - 14.02.2024 11:00","310"\n'
            '"14.02.2024 11:00 - 14.02.2024 12:00","330"',
            {"time_column": "MTU"},
            310,
        ),
    ],
)
def test_tables(carbon_g, text, keys, expected):
    assert carbon_g(text, **keys) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("header", "suffix", "keys"),
    [
        ("Time (CET)", "", {}),
        ("Time (CET/CEST)", "", {}),
        ("time_cet", "", {}),
        ("Time UTC+1", "", {}),
        ("Time [+01:00]", "", {}),
        ("Time (Europe/Berlin)", "", {"timezone": "Asia/Tokyo"}),
        ("Time (IST)", "", {"timezone": "+01:00"}),
        ("Time zone: Europe/Paris\ntime", "", {}),
        ("time,timezone", ",Europe/Berlin", {}),
        ("time,UTC offset", ",1", {}),
        ("time,zone", ",+01:00", {}),
        ("MTU", " (CET)", {}),
    ],
)
def test_a_stated_zone_applies(carbon_g, header, suffix, keys):
    rows = "".join(
        f"2024-02-14 {hour}:00{suffix},{value}\n" for hour, value in ((10, 100), (11, 400), (12, 250))
    )
    assert carbon_g(f"{header},carbon intensity\n{rows}", **keys) == pytest.approx(400)


@pytest.mark.parametrize(
    ("header", "g_per_kwh"),
    [
        ("Carbon Intensity gCO₂eq/kWh (LCA)", 1),
        ("Taux de CO2 (g éq. CO2/kWh)", 1),
        ("intensity_gco2_per_kwh", 1),
        ("intensity_gCO2eqPerkWh", 1),
        ("CO2 [g kWh-1]", 1),
        ("CO2 (mg/Wh)", 1),
        ("CO2 (Mg/GWh)", 1),
        ("CO2 (kt/TWh)", 1),
        ("CO2 (g/MWh)", 1e-3),
        ("CO2 (kg/GJ)", 3.6),
        ("kgCO2e/kW·h", 1000),
        ("Emissions (metric tons of CO2 per megawatt-hour)", 1000),
        ("Emissions (short tons/MWh)", 2000 * POUND_KG),
        ("CO2 (Pounds per MWh)", POUND_KG),
        ("CO2 (oz/kWh)", 1000 * POUND_KG / 16),
        ("CO2 (kg/MMBtu)", 1000 / 293.0711),
    ],
)
def test_any_mass_over_any_energy(write, header, g_per_kwh):
    curve = read_carbon(write("c", f"time,{header}\n{TEN},2"), CarbonSettings())
    assert curve.values == pytest.approx([2 * g_per_kwh], rel=1e-5)


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        (f"time,intensity (blips/kWh)\n{TEN},1", {}, "'blips/kWh' is not a unit"),
        (f"time,intensity (g/km)\n{TEN},1", {}, "'g/km' is not a unit"),
        (f"time,intensity blips/kWh\n{TEN},1", {}, "'blips/kWh' is not a unit"),
        (f"time,emissions (tCO2)\n{TEN},1", {}, "'tCO2' is not a unit"),
        (f"time,value,units\n{TEN},1,percentile", {}, "line 2: 'percentile' is not a unit"),
        (f"time,intensity\n{TEN},1", {"unit": "lb"}, "unit: 'lb' is not a mass over an energy"),
        (f"time,intensity (g/kWh)\n{TEN},1", {"unit": "lb/MWh"}, "states another unit"),
        ("Time (IST),intensity\n2024-02-14 10:00,1", {}, "'IST' is not a time zone.*set timezone"),
        ({"data": [{"point_time": TEN, "value": 9}], "meta": {"units": "$_per_mwh"}}, {}, "is not a unit"),
        ({"history": [{"datetime": TEN, "power": 9}]}, {}, "no records with a carbon intensity"),
        ({"history": [{"datetime": "soon", "carbonIntensity": 9}]}, {}, "record 1, column 'datetime'"),
        ({"data": [{"forecast": []}, {"forecast": []}]}, {}, "holds 2 series"),
    ],
)
def test_what_is_not_understood_is_refused(carbon_g, text, keys, cause):
    with pytest.raises(InputError, match=cause):
        carbon_g(text, **keys)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"point_time,value\n{TEN},1000", "'value' states no unit, so g/kWh is assumed"),
        (f"time,intensity\n{TEN},0.4", "g/kWh is assumed"),
        ("Local time,ci\n2024-02-14 10:00,100", "UTC is assumed; set timezone"),
        ("Date;Heures;Taux de Co2\n2024-02-14;10:00;30", "set timezone = 'Europe/Paris'"),
        ("Time (CET),ci\n2024-07-14 10:00,100", "CET is read with summer time"),
    ],
)
def test_a_doubtful_assumption_is_stated(write, text, message):
    with pytest.warns(InputWarning, match=message):
        read_carbon(write("c", text), CarbonSettings())


MAPS = {"datetime": TEN, "carbonIntensity": 210, "updatedAt": ELEVEN, "emissionFactorType": "lifecycle"}
POINTS = [{"point_time": ELEVEN, "value": 900}, {"point_time": TEN, "value": 1000}]
META = {"region": "XX", "signal_type": "co2_moer", "units": "lbs_co2_per_mwh"}
RTE = {"date": "2024-02-14", "heure": "11:00", "date_heure": TEN, "consommation": 61000, "taux_co2": 30}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"zone": "XX", "history": [MAPS, {"datetime": ELEVEN, "carbonIntensity": None}]}, 210),
        ({"zone": "XX", "data": [MAPS]}, 210),
        ({"zone": "XX", "forecast": [MAPS], "updatedAt": TEN}, 210),
        ({"zone": "XX", **MAPS}, 210),
        ({"meta": META, "data": POINTS}, 1000 * POUND_KG),
        ({"meta": META, "data": [{"generated_at": TEN, "forecast": POINTS}]}, 1000 * POUND_KG),
        ([{**point, "frequency": 300, "datatype": "MOER"} for point in POINTS], 1000 * POUND_KG),
        ({"total_count": 1, "results": [RTE]}, 30),
        ({"records": [{"recordid": "a", "fields": RTE}]}, 30),
    ],
)
def test_answers_of_apis(carbon_g, answer, expected):
    assert carbon_g(answer) == pytest.approx(expected)


def test_the_download_of_eco2mix(carbon_g):
    # It is tab-separated Windows-1252 in local time, with a value on every other row and a closing sentence.
    others = ["Consommation", "Fioul", "Charbon", "Gaz", "Nucléaire", "Eolien", "Solaire", "Hydraulique"]
    lines = ["\t".join(["Périmètre", "Nature", "Date", "Heures", *others, "Taux de Co2"])]
    for clock, value in (("11:00", 30), ("11:15", ""), ("11:30", 40), ("11:45", "ND")):
        lines.append("\t".join(map(str, ["France", "Données", "2024-02-14", clock, *range(8), value, ""])))
    content = "\n".join([*lines, "RTE ne pourra être tenu responsable, en aucun cas.", ""]).encode("cp1252")
    with pytest.warns(InputWarning, match="'Périmètre', 'Nature', .* and 4 more are not read"):
        assert carbon_g(content, timezone="Europe/Paris") == pytest.approx(35)


def test_the_open_data_export_of_eco2mix(carbon_g):
    text = "Périmètre;Date;Heure;Date et Heure;Taux de CO2 (g/kWh)\nFrance;2024-02-14;11:00;{};30\n"
    assert carbon_g(text.format("2024-02-14T11:00:00+01:00")) == pytest.approx(30)


def test_the_generation_of_entso_e_gives_an_estimate(carbon_g):
    types = {"Fossil Gas": 100, "Wind Onshore": 300, "Hydro Pumped Storage": 50, "Marine": "n/e"}
    wide = "Area,MTU," + ",".join(f"{name}  - Actual Aggregated [MW]" for name in types)
    wide += "\nXX,14.02.2024 11:00 - 14.02.2024 12:00 (CET/CEST)," + ",".join(map(str, types.values()))
    long = "MTU (CET/CEST),Area,Production Type,Generation (MW)\n"
    long += "".join(
        f"14/02/2024 11:00:00 - 14/02/2024 12:00:00,XX,{name},{mw}\n" for name, mw in types.items()
    )
    for text in (wide, long):
        with pytest.warns(InputWarning, match="estimated with the IPCC's"):
            assert carbon_g(text) == pytest.approx((100 * 490 + 300 * 11) / 400)


def test_entso_e_when_the_clocks_go_back(write):
    periods = (
        "01:00:00 - {0}02:00:00 (CEST)",
        "02:00:00 (CEST) - {0}02:00:00 (CET)",
        "02:00:00 (CET) - {0}03:00:00",
    )
    rows = "".join(f"27/10/2024 {period.format('27/10/2024 ')},9\n" for period in periods)
    curve = read_carbon(write("c", f"MTU (CET/CEST),g/kWh\n{rows}"), CarbonSettings())
    midnight_s = datetime(2024, 10, 27, tzinfo=UTC).timestamp()
    assert ((curve.times_s - midnight_s) / 3600).tolist() == [-1, 0, 1, 2]
